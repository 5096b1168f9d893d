//! Chooses the sources of one form of an instruction, one at a time, until each choice is ruled out.

use super::attempt::{Attempt, FEW, Source};
use super::problem::Problem;
use crate::bound::forms::{Inline, inline_constants};
use crate::bound::verdict::{SOLVER_SHARE, Verdict, first_open};
use crate::constants::bit_search::Constants;
use crate::constants::exact;
use crate::space::views;
use itertools::iproduct;
use lanesmith_bits::{Known, ones};
use lanesmith_isa::{Encoding, Flag, Form, Instruction, Modifiers, Operand, Part, Register, Traits, Ty};
use lanesmith_patterns::{Sequence, Step, Value};

/// The registers, modifiers and inline constants that one source of an opcode can have.
pub(super) struct Options {
    registers: Vec<Register>,
    views: Vec<Modifiers>,
    inline: Vec<Inline>,
}

impl Options {
    pub fn new(plain: &Form, index: usize, problem: &Problem) -> Self {
        let (row, views) = (&plain.opcode.row, views(plain, index, &problem.frame.target));
        let inline = inline_constants(plain, index, &views);
        Self { registers: problem.registers(row.sources[index], row.is_scalar()), views, inline }
    }
}

impl<'a> Attempt<'a> {
    pub fn search(
        problem: &'a Problem<'a>,
        form: Form,
        destination: Register,
        flag: Register,
        options: &[Options],
    ) -> Verdict {
        let attempt = Self { problem, form, destination, sources: [Source::Unknown; 3], flag };
        if attempt.is_out_of_range() { Verdict::RuledOut } else { attempt.choose_registers(0, options) }
    }

    /// Decides for each source from `index` on whether it is a register, and which, or a constant.
    fn choose_registers(mut self, index: usize, options: &[Options]) -> Verdict {
        let (problem, row) = (self.problem, &self.form.opcode.row);
        if !self.can_read_enough(index, row.sources[index..].iter().map(|ty| u32::from(ty.registers())).sum()) {
            return Verdict::RuledOut;
        }
        if problem.is_late() {
            return Verdict::Open;
        }
        if index == row.sources.len() {
            return self.choose_constants(options);
        }
        if index > 0 && self.sources[index - 1] != Source::Unknown && self.is_refuted(2) {
            return Verdict::RuledOut;
        }
        let is_tied = row.is(Traits::TIED) && index + 1 == row.sources.len();
        let tied = [self.destination];
        let registers = if is_tied { &tied[..] } else { &options[index].registers };
        let halves = [Modifiers::default(), Modifiers::part(Part::Half(1))];
        let views = if is_tied { &halves[..] } else { &options[index].views };
        let named = iproduct!(registers, views).map(|(&register, &view)| (Source::Register(register), view));
        first_open(named.chain((!is_tied).then_some((Source::Unknown, Modifiers::default()))).map(|(source, view)| {
            (self.sources[index], self.form.sources[index]) = (source, view);
            self.choose_registers(index + 1, options)
        }))
    }

    /// Fills the unknown sources with each inline constant, and with the literal.
    fn choose_constants(mut self, options: &[Options]) -> Verdict {
        let sources = &self.sources[..self.form.opcode.row.sources.len()];
        if self.is_refuted(2)
            || self.instruction(0x1234).is_none()
            || self.selects_from_too_few()
            || self.is_no_dot_product()
        {
            return Verdict::RuledOut;
        }
        let Some(index) = sources.iter().position(|&source| source == Source::Unknown) else {
            return self.choose_literal();
        };
        let (has_literal, is_last) =
            (sources.contains(&Source::Literal), !sources[index + 1..].contains(&Source::Unknown));
        let is_batched = is_last && !has_literal && self.is_exact_in_kernels();
        if !is_batched && self.is_refuted(FEW) {
            return Verdict::RuledOut;
        }
        if !is_last && !has_literal && self.fails_with_any_constants() {
            return Verdict::RuledOut;
        }
        let options_here = &options[index];
        let inline = if is_batched { self.surviving(index, &options_here.inline) } else { options_here.inline.clone() };
        // A literal that is read once needs no modifier, since that would give just another literal.
        let may_be_shared = has_literal || !is_last || self.form.opcode.row.sources[index].width() == 64;
        let literal = options_here
            .views
            .iter()
            .take(if may_be_shared { usize::MAX } else { 1 })
            .map(|&view| (Source::Literal, view));
        first_open(inline.iter().map(|inline| (Source::Inline(inline.bits), inline.view)).chain(literal).map(
            |(source, view)| {
                (self.sources[index], self.form.sources[index]) = (source, view);
                if self.problem.is_late() { Verdict::Open } else { self.choose_constants(options) }
            },
        ))
    }

    fn choose_literal(self) -> Verdict {
        let types = self.form.opcode.row.sources;
        let widths = types
            .iter()
            .zip(self.sources)
            .filter(|(_, source)| *source == Source::Literal)
            .map(|(ty, _)| ty.width().min(32));
        let literal = Known::new(32, 0, widths.max().map_or(0, ones));
        match exact::solve(&self, &[literal], &mut self.problem.telling.borrow_mut(), self.problem.clock, SOLVER_SHARE)
        {
            Constants::None => Verdict::RuledOut,
            Constants::Undecided => Verdict::Open,
            Constants::Are(values) => self.sequence(values[0] as u32).map_or(Verdict::Open, Verdict::Passes),
        }
    }

    /// The instruction, or `None` if no encoding takes these operands. An unknown source counts as the constant that is
    /// easiest to encode.
    fn instruction(&self, literal: u32) -> Option<Instruction> {
        let row = &self.form.opcode.row;
        let operand = |(index, ty): (usize, &Ty)| match self.sources[index] {
            Source::Register(register) => Operand::Register(register),
            Source::Inline(bits) => Operand::Constant(bits),
            Source::Unknown if row.immediate != Some(index) => Operand::Constant(0),
            _ if *ty == Ty::F64 => Operand::Constant(u64::from(literal) << 32),
            _ if *ty == Ty::I64 => Operand::Constant(i64::from(literal as i32) as u64),
            _ => Operand::Constant(literal.into()),
        };
        let vcc = Register::VCC.spanning(self.problem.frame.target.mask_registers());
        let (mask_out, mask_in) = (
            (row.writes == Some(Flag::Mask)).then_some(vcc),
            (row.reads == Some(Flag::Mask)).then_some(Operand::Register(self.flag)),
        );
        let sources = row.sources.iter().enumerate().map(operand).collect();
        Instruction {
            form: self.form,
            encoding: Encoding::Short,
            destination: Some(self.destination),
            sources,
            mask_out,
            mask_in,
        }
        .encoded(&self.problem.frame.target)
        .ok()
    }

    /// The instruction as a sequence. `None` if it reads a mask, which a sequence cannot take from an input.
    fn sequence(&self, literal: u32) -> Option<Sequence> {
        let (problem, instruction) =
            (self.problem, self.instruction(literal).filter(|_| self.form.opcode.row.reads.is_none())?);
        let held = |word: Register| problem.input(word).map_or(Value::Undefined, |input| Value::Input(input as u32));
        let mut step = Step {
            old: if self.form.keeps_destination() { held(self.destination) } else { Value::Undefined },
            ..Step::new(self.form, &[])
        };
        for (index, operand) in instruction.sources.iter().enumerate() {
            for word in 0..step.source_words(index) {
                step.sources[index][word] = match *operand {
                    Operand::Register(register) => Some(held(register.word(word as u8)))
                        .filter(|&value| value != Value::Undefined)
                        .unwrap_or(Value::Constant(0)),
                    Operand::Constant(bits) => Value::Constant((bits >> (32 * word)) as u32),
                };
            }
        }
        let output = |&register: &Register| {
            self.destination
                .words()
                .position(|word| word == register)
                .map_or(held(register), |word| Value::Word(0, word as u8))
        };
        Some(Sequence { steps: vec![step], outputs: problem.frame.outputs.iter().map(output).collect() })
    }
}
