//! The result side of a pattern: an example's instructions as a tree.
//!
//! Each part of the text is written together with its value, so the proof is of the tree and not of the instruction
//! sequence. The two differ: a tree repeats shared values, and each `IMPLICIT_DEF` has separate undefined bits.

use super::expr::Expr;
use super::machine_code::MachineCode;
use super::source::{Context, Source};
use crate::export::ExportError;
use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::spelling::{Slot, Spelling, selected, spelling};
use itertools::Itertools;
use lanesmith_bits::{Role, Term, Word};
use lanesmith_isa::{Encoding, Features, Flag, Form, Machine, Part, Traits, Ty, op};
use lanesmith_patterns::{Sequence, Step, Value};

/// The most nodes of a tree, which grows exponentially with sharing.
const MAX_NODES: usize = 150;

pub struct Tree<'p> {
    pub expr: Expr,
    pub value: Term<'p>,
    /// The register or the number that has it in the machine code.
    operand: String,
    /// Whether its instruction has a second result, such as SCC, which a cast cannot name.
    has_two_results: bool,
}

impl<'p> Tree<'p> {
    fn new(expr: Expr, value: Term<'p>, operand: String) -> Self {
        Self { expr, value, operand, has_two_results: false }
    }

    /// The same value, with a parameter in this operand class.
    fn in_class(mut self, class: &str) -> Self {
        if let Expr::Named(known, _) = &mut self.expr {
            *known = class.into();
        }
        self
    }
}

pub struct Writer<'w, 'c, 'p> {
    pub example: &'w Example,
    pub code: &'w ExampleCode,
    pub source: &'w Source<'w>,
    pub context: &'w mut Context<'c>,
    pub machine: &'w mut Machine<'p>,
    pub machine_code: &'w mut MachineCode,
    /// The value of each placeholder.
    pub bindings: &'w [Term<'p>],
}

impl<'p> Writer<'_, '_, 'p> {
    pub fn write(mut self) -> Result<Tree<'p>, ExportError> {
        let root = match *self.code.sequence.outputs.as_slice() {
            [word] if self.has_half_registers() && self.source.gives_half() => self.half(word, Part::Whole)?,
            [word] => self.register(word)?,
            [low, high] => self.pair([low, high])?,
            _ => return Err(ExportError::ResultTooWide),
        };
        self.machine_code.finish(&root.operand, root.value.width());
        // The root takes its type from the source.
        let expr = match root.expr {
            Expr::Node(cast, mut inner) if ["i16", "i32", "i64"].contains(&cast.as_str()) => inner.remove(0),
            node @ Expr::Node(..) => node,
            leaf => Expr::node("COPY", [leaf]),
        };
        Ok(Tree { expr, ..root })
    }

    fn undefined(&self, width: u32) -> Term<'p> {
        self.machine.scc.pool().lane_variable("undefined", width, Role::UndefinedContents)
    }

    fn implicit_def(&mut self, width: u32) -> Tree<'p> {
        let operand = self.machine_code.define(vec![self.machine_code.class(width)], "IMPLICIT_DEF".into());
        Tree::new(Expr::word("(IMPLICIT_DEF)").cast(format!("i{width}")), self.undefined(width), operand)
    }

    fn parameter(&mut self, placeholder: usize) -> Result<Tree<'p>, ExportError> {
        let (whole, is_half) =
            (self.bindings[placeholder], self.has_half_registers() && self.source.is_half(placeholder));
        let (words, code) = (self.code.words.iter().positions(|word| word.0 == placeholder), &mut *self.machine_code);
        let word = |word| if is_half { code.half_parameter(word) } else { code.parameter(word) };
        let operand = match &words.map(word).collect_vec()[..] {
            [low, high] => code.sequence(64, [(low, "sub0"), (high, "sub1")]),
            words => words.concat(),
        };
        Ok(Tree::new(self.source.parameter(placeholder)?, if is_half { whole.low(16) } else { whole }, operand))
    }

    /// Whether the DAG's 16-bit values live in halves of registers.
    fn has_half_registers(&self) -> bool {
        self.example.target.has(Features::TRUE16) && !self.example.is_scalar
    }

    /// The half that a step writes, if its result is a half register.
    fn written_half(&self, step: u32) -> Option<Part> {
        let form = &self.code.sequence.steps[step as usize].form;
        let names_halves = selected(form, &self.example.target).is_ok_and(|spelling| spelling.names_halves);
        (names_halves && form.opcode.row.result?.width() == 16).then_some(form.destination.part)
    }

    /// The class of the registers that hold this many bits in the example's unit.
    fn class(&self, width: u32) -> &'static str {
        [["VGPR_32", "VReg_64"], ["SReg_32", "SReg_64"]][usize::from(self.example.is_scalar)][usize::from(width > 32)]
    }

    /// A part of a register. It needs a class, so an instruction with two results is copied to one.
    fn as_register(&self, tree: Tree<'p>) -> Expr {
        let (class, ty) = (self.class(tree.value.width()), format!("i{}", tree.value.width()));
        if tree.has_two_results {
            Expr::node("COPY_TO_REGCLASS", [tree.expr, Expr::word(class)]).cast(ty)
        } else {
            tree.expr
        }
    }

    fn extracted(&mut self, whole: Tree<'p>, index: &str, low: u32, width: u32) -> Tree<'p> {
        let operand = self.machine_code.copy(width, &format!("{}.{index}", whole.operand));
        let (value, class) = (whole.value.resize(64).field(low, width), self.class(2 * width));
        let expr = Expr::node("EXTRACT_SUBREG", [self.as_register(whole.in_class(class)), Expr::word(index)]);
        Tree::new(expr.cast(format!("i{width}")), value, operand)
    }

    fn sequence(&mut self, [low, high]: [Tree<'p>; 2], indices: [&str; 2], width: u32) -> Tree<'p> {
        let operand = self.machine_code.sequence(width, [(&low.operand, indices[0]), (&high.operand, indices[1])]);
        let value = high.value.concat(low.value);
        let parts =
            [low, high].into_iter().zip(indices).flat_map(|(part, index)| [self.as_register(part), Expr::word(index)]);
        let expr = Expr::node("REG_SEQUENCE", [Expr::word(self.class(width))].into_iter().chain(parts));
        Tree::new(expr.cast(format!("i{width}")), value, operand)
    }

    /// A half of a word, as a half register.
    fn half(&mut self, value: Value, part: Part) -> Result<Tree<'p>, ExportError> {
        let index = u8::from(part == Part::Half(1));
        let parameter =
            if let Value::Input(word) = value { self.code.words.get(word as usize).map(|word| word.0) } else { None };
        match (value, parameter.filter(|&placeholder| self.source.is_half(placeholder))) {
            (_, Some(parameter)) if index == 0 => self.parameter(parameter),
            (_, Some(_)) | (Value::Undefined, _) => Ok(self.implicit_def(16)),
            (Value::Word(step, _), _) if self.written_half(step) == Some(Part::Half(index)) => self.step(step as usize),
            (Value::Word(step, _), _) if self.written_half(step).is_some() => {
                self.half(self.code.sequence.steps[step as usize].old, part)
            }
            _ => {
                let whole = self.register(value)?;
                Ok(self.extracted(whole, ["lo16", "hi16"][usize::from(index)], 16 * u32::from(index), 16))
            }
        }
    }

    fn joined(&mut self, value: Value) -> Result<Tree<'p>, ExportError> {
        let halves = [self.half(value, Part::Half(0))?, self.half(value, Part::Half(1))?];
        Ok(self.sequence(halves, ["lo16", "hi16"], 32))
    }

    /// A constant or a transform, and whether it is an inline constant.
    fn immediate(&mut self, value: Value) -> Result<Option<(Tree<'p>, bool)>, ExportError> {
        let pool = self.machine.scc.pool();
        let bits = match value {
            Value::Constant(bits) => bits,
            Value::Input(index) if index as usize >= self.code.words.len() => {
                let dag = &self.code.immediates[index as usize - self.code.words.len()];
                let sample = self.example.value_of(dag).bits() as u32;
                if let Some(expr) = self.source.transform(dag, self.context)? {
                    return Ok(Some((
                        Tree::new(expr, dag.term(self.bindings, pool.constant(16, 0)), (sample as i32).to_string()),
                        false,
                    )));
                }
                sample
            }
            _ => return Ok(None),
        };
        let is_inline = (-16..=64).contains(&(bits as i32));
        let expr = Expr::word(if is_inline { (bits as i32).to_string() } else { format!("{bits:#x}") }).cast("i32");
        Ok(Some((Tree::new(expr, pool.constant(32, bits.into()), (bits as i32).to_string()), is_inline)))
    }

    fn moved(&mut self, immediate: Tree<'p>, is_scalar: bool) -> Result<Tree<'p>, ExportError> {
        let opcode = if is_scalar { op::s_mov_b32 } else { op::v_mov_b32 }.opcode();
        let (form, target) = (Form::plain(opcode, &self.example.target), &self.example.target);
        let spelling = spelling(&form, Encoding::Short, target)?;
        self.context.prelude.instruction(&spelling, &Step::new(form, &[]));
        let (class, implicit) = if is_scalar { ("sreg_32", "") } else { ("vgpr_32", ", implicit $exec") };
        let operand =
            self.machine_code.define(vec![class], format!("{} {}{implicit}", spelling.name, immediate.operand));
        Ok(Tree::new(Expr::node(spelling.name, [immediate.expr]).cast("i32"), immediate.value, operand))
    }

    /// A word in a register of the example's unit.
    fn register(&mut self, value: Value) -> Result<Tree<'p>, ExportError> {
        match self.immediate(value)? {
            Some((immediate, _)) => self.moved(immediate, self.example.is_scalar),
            None => self.word(value),
        }
    }

    fn pair(&mut self, words: [Value; 2]) -> Result<Tree<'p>, ExportError> {
        match words {
            [Value::Word(step, 0), Value::Word(same, 1)] if step == same => self.step(step as usize),
            [Value::Input(low), Value::Input(high)]
                if high == low + 1 && self.code.words.get(high as usize).is_some_and(|word| word.1 == 1) =>
            {
                self.parameter(self.code.words[low as usize].0)
            }
            [low, high] => {
                let words = [self.register(low)?, self.register(high)?];
                Ok(self.sequence(words, ["sub0", "sub1"], 64))
            }
        }
    }

    fn word(&mut self, value: Value) -> Result<Tree<'p>, ExportError> {
        let (whole, word) = match value {
            Value::Input(index)
                if self.has_half_registers() && self.source.is_half(self.code.words[index as usize].0) =>
            {
                return self.joined(value);
            }
            Value::Word(step, _) if self.written_half(step).is_some() => return self.joined(value),
            Value::Input(index) => {
                (self.parameter(self.code.words[index as usize].0)?, self.code.words[index as usize].1)
            }
            Value::Word(step, word) => (self.step(step as usize)?, word.into()),
            Value::Flag(step) if self.code.sequence.steps[step as usize].form.opcode.row.result.is_none() => {
                return self.step(step as usize);
            }
            Value::Flag(_) => return Err(ExportError::PassesCarry),
            Value::Undefined => return Ok(self.implicit_def(32)),
            Value::Constant(_) | Value::Exec => return Err(ExportError::ConstantLaneMask),
        };
        Ok(if whole.value.width() == 64 {
            self.extracted(whole, ["sub0", "sub1"][word as usize], 32 * word, 32)
        } else {
            whole
        })
    }

    /// `bus` is the number of scalar registers that the instruction may still read.
    fn operand(
        &mut self,
        step: &Step,
        index: usize,
        instruction: &Spelling,
        bus: &mut u32,
    ) -> Result<Tree<'p>, ExportError> {
        let is_sdwa = instruction.name.ends_with("_sdwa");
        let (row, words) = (&step.form.opcode.row, step.sources[index]);
        let class = |width: u32| format!("{}Src_b{width}", if row.is_scalar() { 'S' } else { 'V' });
        if step.on_masks {
            return self.word(words[0]);
        }
        if step.source_words(index) == 2 {
            return match words {
                [Value::Constant(small @ 0..=64), Value::Constant(0)] if !row.sources[index].is_packed() => {
                    Ok(Tree::new(
                        Expr::word(small).cast("i64"),
                        self.machine.scc.constant(64, small.into()),
                        small.to_string(),
                    ))
                }
                _ => Ok(self.pair(words)?.in_class(&class(64))),
            };
        }
        let needs_vector = is_sdwa || row.is(Traits::TIED) && index + 1 == row.sources.len() && !row.is_scalar();
        let is_whole =
            step.form.sources[index] == Default::default() && !matches!(row.sources[index], Ty::Bf16 | Ty::PackedBf16);
        let is_half = instruction.reads_half(row, index);
        match self.immediate(words[0])? {
            Some((constant, true)) if is_half && is_whole && !needs_vector => {
                Ok(Tree { expr: Expr::word(&constant.operand).cast("i16"), ..constant })
            }
            _ if is_half => {
                // The instruction is given this half alone.
                let (part, other) = (step.form.sources[index].part, self.undefined(16));
                let mut half = self.half(words[0], part)?;
                if matches!(half.expr, Expr::Named(..)) {
                    half.operand = self.machine_code.copy(16, &half.operand);
                }
                Ok(Tree {
                    value: if part == Part::Half(1) { half.value.concat(other) } else { other.concat(half.value) },
                    ..half
                })
            }
            Some((constant, _)) if row.immediate == Some(index) => Ok(constant),
            Some((constant, true)) if is_whole && !needs_vector && !row.is(Traits::TIED) => Ok(constant),
            // SIFoldOperands makes a literal of it where the encoding has room.
            Some((constant, _)) => {
                let is_scalar = row.is_scalar() || !needs_vector && *bus > 0;
                *bus = bus.saturating_sub(1);
                self.moved(constant, is_scalar)
            }
            None if is_sdwa && matches!(words[0], Value::Input(_)) => {
                let word = self.word(words[0])?;
                Ok(Tree {
                    expr: Expr::node("COPY_TO_REGCLASS", [word.expr, Expr::word("VGPR_32")]).cast("i32"),
                    ..word
                })
            }
            None => Ok(self.word(words[0])?.in_class(&class(32))),
        }
    }

    /// The result of one instruction on the operands that were written for it. Any other operand is undefined.
    fn value_of(&mut self, step: &Step, operands: &[(Slot, Term<'p>)], width: u32) -> Term<'p> {
        let mut bare = Step { on_masks: step.on_masks, ..Step::new(step.form, &[]) };
        let mut inputs = Vec::new();
        for &(slot, value) in operands {
            let mut input = |value: Term<'p>| {
                inputs.push(value);
                Value::Input(inputs.len() as u32 - 1)
            };
            match slot {
                Slot::Source(index) if step.on_masks => bare.sources[index][0] = input(value.low(1)),
                Slot::Source(index) => bare.sources[index] = [0, 32].map(|low| input(value.resize(64).field(low, 32))),
                Slot::Mask => bare.flag = input(value.low(1)),
                Slot::Old => bare.old = input(value),
                Slot::Field(..) => {}
            }
        }
        let outputs = match step.result_words() {
            0 => vec![Value::Flag(0)],
            words => (0..words).map(|word| Value::Word(0, word)).collect(),
        };
        let words = Sequence { steps: vec![bare], outputs }.evaluate(self.machine, &inputs);
        let whole = words.into_iter().reduce(|low, high| high.concat(low)).expect("an instruction has a result");
        if width == 16 {
            whole.field(if step.form.destination.part == Part::Half(1) { 16 } else { 0 }, 16)
        } else {
            whole
        }
    }

    /// The modifiers that the source has matched with the parameter that goes with this operand.
    fn matched_modifiers(&self, step: &Step, operand: &str) -> Option<Expr> {
        let index: usize = operand.strip_prefix("src")?.strip_suffix("_modifiers")?.parse().ok()?;
        let Value::Input(word) = step.sources.get(index)?[0] else { return None };
        self.source.modifiers(self.code.words.get(word as usize)?.0)
    }

    fn step(&mut self, index: usize) -> Result<Tree<'p>, ExportError> {
        let (step, target) = (&self.code.sequence.steps[index], &self.example.target);
        let (row, instruction) = (&step.form.opcode.row, selected(&step.form, target)?);
        let is_half = self.written_half(index as u32).is_some();
        super::obstacles::in_step(step, &instruction, is_half, target)?;
        let (name, formals) = self.context.vocabulary.instruction(&instruction, row.sources.len())?;
        let mut bus = (1 + u32::from(target.has(Features::GFX10_UP) && !row.is(Traits::NARROW_BUS)))
            - u32::from(row.reads.is_some());
        let (mut exprs, mut operands, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for formal in &formals {
            let tree = match formal.slot {
                Slot::Source(index) => self.operand(step, index, &instruction, &mut bus)?,
                Slot::Mask => self.word(step.flag)?,
                Slot::Old => self.register(step.old)?,
                Slot::Field(_, value) => {
                    let written = Expr::Field(formal.name.clone(), value.to_string());
                    exprs.extend(
                        (!formal.is_implied).then(|| self.matched_modifiers(step, &formal.name).unwrap_or(written)),
                    );
                    operands.push(value.to_string());
                    continue;
                }
            };
            exprs.push(tree.expr);
            operands.push(tree.operand);
            values.push((formal.slot, tree.value));
        }
        self.context.prelude.instruction(&instruction, step);
        let width = row.result.filter(|_| !step.on_masks).map_or(1, |ty| if is_half { 16 } else { ty.width().max(32) });
        let has_two_results = row.result.is_some() && row.writes.is_some();
        let mask = if target.wave_size() == 64 { "sreg_64_xexec" } else { "sreg_32_xm0_xexec" };
        let first = if width == 1 {
            mask
        } else if row.is_scalar() == self.example.is_scalar {
            self.machine_code.class(width)
        } else {
            ["sreg_32", "sreg_64"][usize::from(width == 64)]
        };
        let classes = [first].into_iter().chain((has_two_results && row.writes == Some(Flag::Mask)).then_some(mask));
        let implicit = [
            (row.writes == Some(Flag::Scc), "implicit-def dead $scc"),
            (row.involves_floats() || row.is(Traits::DOT_PRODUCT), "implicit $mode"),
            (!row.is_scalar(), "implicit $exec"),
        ];
        operands.extend(implicit.iter().filter(|(is_present, _)| *is_present).map(|(_, text)| (*text).to_owned()));
        let operand = self.machine_code.define(classes.collect(), format!("{name} {}", operands.join(", ")));
        let expr =
            if has_two_results { Expr::Node(name, exprs) } else { Expr::Node(name, exprs).cast(format!("i{width}")) };
        (expr.parts().len() <= MAX_NODES).then_some(()).ok_or(ExportError::TreeTooLarge)?;
        Ok(Tree { expr, value: self.value_of(step, &values, width), operand, has_two_results })
    }
}
