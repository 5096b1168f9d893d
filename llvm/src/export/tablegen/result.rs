//! The result side of a pattern: an example's instructions as a tree.
//!
//! Each part of the text is written together with its value, so the proof is of the tree and not of the instruction
//! sequence. The two differ: a tree repeats shared values, and each `IMPLICIT_DEF` has separate undefined bits.

use super::prelude::Prelude;
use super::source::Source;
use crate::export::ExportError;
use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::spelling::{Slot, Spelling, selected, spelling};
use itertools::Itertools;
use lanesmith_bits::{Role, Term, Word};
use lanesmith_isa::{Encoding, Features, Flag, Form, Machine, Part, Traits, Ty, op};
use lanesmith_patterns::{Sequence, Step, Value};

/// The longest text of a tree, which grows exponentially with sharing.
const MAX_CHARACTERS: usize = 20_000;

pub struct Tree<'p> {
    pub text: String,
    pub value: Term<'p>,
}

impl Tree<'_> {
    /// The same value under a node that only copies it.
    fn wrapped(self, wrap: impl FnOnce(&str) -> String) -> Self {
        Self { text: wrap(&self.text), ..self }
    }
}

pub struct Writer<'w, 'a, 'p> {
    pub example: &'w Example,
    pub code: &'w ExampleCode,
    pub source: &'w mut Source<'a>,
    pub prelude: &'w mut Prelude,
    pub machine: &'w mut Machine<'p>,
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
        // The root takes its type from the source.
        Ok(root.wrapped(|text| match ["(i16 ", "(i32 ", "(i64 "].iter().find_map(|cast| text.strip_prefix(cast)) {
            Some(inner) => inner[..inner.len() - 1].into(),
            None if text.starts_with('(') => text.into(),
            None => format!("(COPY {text})"),
        }))
    }

    fn undefined(&self, width: u32) -> Term<'p> {
        self.machine.scc.pool().lane_variable("undefined", width, Role::UndefinedContents)
    }

    fn implicit_def(&self, width: u32) -> Tree<'p> {
        Tree { text: format!("(i{width} (IMPLICIT_DEF))"), value: self.undefined(width) }
    }

    fn parameter(&self, placeholder: usize) -> Result<Tree<'p>, ExportError> {
        let (whole, is_half) =
            (self.bindings[placeholder], self.has_half_registers() && self.source.is_half(placeholder));
        Ok(Tree { text: self.source.parameter(placeholder)?, value: if is_half { whole.low(16) } else { whole } })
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
                let Tree { text, value } = self.register(value)?;
                let text = format!("(i16 (EXTRACT_SUBREG {text}, {}))", ["lo16", "hi16"][usize::from(index)]);
                Ok(Tree { text, value: value.resize(32).field(16 * u32::from(index), 16) })
            }
        }
    }

    fn joined(&mut self, value: Value) -> Result<Tree<'p>, ExportError> {
        let (low, high) = (self.half(value, Part::Half(0))?, self.half(value, Part::Half(1))?);
        let text = format!("(i32 (REG_SEQUENCE VGPR_32, {}, lo16, {}, hi16))", low.text, high.text);
        Ok(Tree { text, value: high.value.concat(low.value) })
    }

    /// A constant or a transform, and whether it is an inline constant.
    fn immediate(&mut self, value: Value) -> Result<Option<(Tree<'p>, bool)>, ExportError> {
        let pool = self.machine.scc.pool();
        let bits = match value {
            Value::Constant(bits) => bits,
            Value::Input(index) if index as usize >= self.code.words.len() => {
                let number = index as usize - self.code.words.len();
                let dag = &self.code.immediates[number];
                match self.source.transform(number, dag)? {
                    Some(text) => {
                        return Ok(Some((Tree { text, value: dag.term(self.bindings, pool.constant(16, 0)) }, false)));
                    }
                    None => self.example.value_of(dag).bits() as u32,
                }
            }
            _ => return Ok(None),
        };
        let is_inline = (-16..=64).contains(&(bits as i32));
        let text = if is_inline { format!("(i32 {})", bits as i32) } else { format!("(i32 {bits:#x})") };
        Ok(Some((Tree { text, value: pool.constant(32, bits.into()) }, is_inline)))
    }

    fn moved(&mut self, immediate: Tree<'p>, is_scalar: bool) -> Result<Tree<'p>, ExportError> {
        let opcode = if is_scalar { op::s_mov_b32 } else { op::v_mov_b32 }.opcode();
        let (form, target) = (Form::plain(opcode, &self.example.target), &self.example.target);
        let spelling = spelling(&form, Encoding::Short, target)?;
        self.prelude.instruction(&spelling, &Step::new(form, &[]));
        Ok(immediate.wrapped(|text| format!("(i32 ({} {text}))", spelling.name)))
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
                let class = if self.example.is_scalar { "SReg_64" } else { "VReg_64" };
                let (low, high) = (self.register(low)?, self.register(high)?);
                let text = format!("(i64 (REG_SEQUENCE {class}, {}, sub0, {}, sub1))", low.text, high.text);
                Ok(Tree { text, value: high.value.concat(low.value) })
            }
        }
    }

    fn word(&mut self, value: Value) -> Result<Tree<'p>, ExportError> {
        let part = |whole: Tree<'p>, word: u32| Tree {
            text: format!("(i32 (EXTRACT_SUBREG {}, sub{word}))", whole.text),
            value: whole.value.field(32 * word, 32),
        };
        match value {
            Value::Input(index)
                if self.has_half_registers() && self.source.is_half(self.code.words[index as usize].0) =>
            {
                self.joined(value)
            }
            Value::Word(step, _) if self.written_half(step).is_some() => self.joined(value),
            Value::Input(index) => {
                let (placeholder, word) = self.code.words[index as usize];
                let whole = self.parameter(placeholder)?;
                Ok(if self.example.placeholders[placeholder].width == 64 { part(whole, word) } else { whole })
            }
            Value::Word(step, word) if self.code.sequence.steps[step as usize].result_words() == 2 => {
                Ok(part(self.step(step as usize)?, word.into()))
            }
            Value::Word(step, _) => self.step(step as usize),
            Value::Flag(step) if self.code.sequence.steps[step as usize].form.opcode.row.result.is_none() => {
                self.step(step as usize)
            }
            Value::Flag(_) => Err(ExportError::PassesCarry),
            Value::Undefined => Ok(self.implicit_def(32)),
            Value::Constant(_) | Value::Exec => Err(ExportError::ConstantLaneMask),
        }
    }

    fn operand(&mut self, step: &Step, index: usize, instruction: &Spelling) -> Result<Tree<'p>, ExportError> {
        let is_sdwa = instruction.name.ends_with("_sdwa");
        let (row, words) = (&step.form.opcode.row, step.sources[index]);
        if step.on_masks {
            return self.word(words[0]);
        }
        if step.source_words(index) == 2 {
            return match words {
                [Value::Constant(small @ 0..=64), Value::Constant(0)] if !row.sources[index].is_packed() => {
                    Ok(Tree { text: format!("(i64 {small})"), value: self.machine.scc.constant(64, small.into()) })
                }
                _ => self.pair(words),
            };
        }
        let needs_vector = is_sdwa || row.is(Traits::TIED) && index + 1 == row.sources.len() && !row.is_scalar();
        let is_whole =
            step.form.sources[index] == Default::default() && !matches!(row.sources[index], Ty::Bf16 | Ty::PackedBf16);
        let is_half = instruction.reads_half(row, index);
        match self.immediate(words[0])? {
            Some((constant, true)) if is_half && is_whole && !needs_vector => {
                Ok(constant.wrapped(|text| text.replacen("i32", "i16", 1)))
            }
            _ if is_half => {
                // The instruction is given this half alone.
                let (part, other) = (step.form.sources[index].part, self.undefined(16));
                let Tree { text, value } = self.half(words[0], part)?;
                Ok(Tree { text, value: if part == Part::Half(1) { value.concat(other) } else { other.concat(value) } })
            }
            Some((constant, _)) if row.immediate == Some(index) => Ok(constant),
            Some((constant, true)) if is_whole && !needs_vector && !row.is(Traits::TIED) => Ok(constant),
            // SIFoldOperands makes a literal of it where the encoding has room.
            Some((constant, _)) => self.moved(constant, !needs_vector),
            None if is_sdwa && matches!(words[0], Value::Input(_)) => {
                Ok(self.word(words[0])?.wrapped(|text| format!("(i32 (COPY_TO_REGCLASS {text}, VGPR_32))")))
            }
            None => self.word(words[0]),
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

    fn step(&mut self, index: usize) -> Result<Tree<'p>, ExportError> {
        let step = &self.code.sequence.steps[index];
        let (row, instruction) = (&step.form.opcode.row, selected(&step.form, &self.example.target)?);
        let is_sdwa = instruction.name.ends_with("_sdwa");
        if row.reads == Some(Flag::Scc) || row.result.is_none() && row.is_scalar() {
            return Err(ExportError::PassesScc);
        }
        if row.reads.is_some() && !instruction.slots.contains(&Slot::Mask)
            || is_sdwa && row.result.is_none() && self.example.target.has(Features::GFX8)
        {
            return Err(ExportError::ImplicitVcc(instruction.name));
        }
        let is_half = self.written_half(index as u32).is_some();
        if step.form.keeps_destination()
            && !is_half
            && !instruction.slots.contains(&Slot::Old)
            && (is_sdwa || step.old != Value::Undefined)
        {
            return Err(ExportError::ImplicitOldValue(instruction.name));
        }
        let (mut operands, mut values) = (Vec::new(), Vec::new());
        for &slot in &instruction.slots {
            let Tree { text, value } = match slot {
                Slot::Source(index) => self.operand(step, index, &instruction)?,
                Slot::Mask => self.word(step.flag)?,
                Slot::Old => self.register(step.old)?,
                Slot::Field(name, value) => {
                    operands.push(format!("/*{name}*/ {value}"));
                    continue;
                }
            };
            operands.push(text);
            values.push((slot, value));
        }
        self.prelude.instruction(&instruction, step);
        let width = row.result.filter(|_| !step.on_masks).map_or(1, |ty| if is_half { 16 } else { ty.width().max(32) });
        let text = format!("({} {})", instruction.name, operands.iter().join(", "));
        // A cast cannot name the types of two results.
        let text = if row.result.is_some() && row.writes == Some(Flag::Mask) && !is_sdwa {
            text
        } else {
            format!("(i{width} {text})")
        };
        if text.len() > MAX_CHARACTERS {
            Err(ExportError::TreeTooLarge)
        } else {
            Ok(Tree { text, value: self.value_of(step, &values, width) })
        }
    }
}
