//! The instructions that expansions are made of.

use crate::calls::Calls;
use lanesmith_bits::{Float, Format, Term, Word};
use lanesmith_isa::{Assumption, Assumptions, OpcodeId, Target, op};

pub(super) type Number<'s> = Float<Term<'s>>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("a division of more than 64 bits by a variable")]
    LongDivision,
    #[error("`{0}` on {1:?}")]
    Format(String, Format),
    #[error("a correctly rounded `fdiv` where denormals are flushed, whose steps need another float mode")]
    Flushing,
    #[error("an expansion that needs `--assume {}`", .0.name())]
    Assumption(Assumption),
}

pub(crate) struct Expander<'a, 's> {
    pub calls: &'a mut Calls<'s>,
    pub target: &'a Target,
    /// Gains those that the steps rest on.
    pub assumptions: &'a mut Assumptions,
}

/// A constant in the format of `like`.
pub(super) fn constant(like: Number, value: f64) -> Number {
    like.pattern(like.format.encode(value))
}

pub(super) fn is_normal_constant(value: Number) -> bool {
    value.bits.value().is_some() && (value.exponent().is_zero() | value.exponent().is(-1)).is_constant(0)
}

/// `value` times two to the `exponent` if the condition holds.
pub(super) fn scaled_if<'s>(condition: Term<'s>, value: Number<'s>, exponent: i128) -> Number<'s> {
    let zero = condition.constant(32, 0);
    value.scale(condition.select(zero.of(exponent), zero))
}

impl<'s> Expander<'_, 's> {
    pub(super) fn assume(&mut self, assumption: Assumption) -> Result<(), Refusal> {
        *self.assumptions = *self.assumptions | assumption;
        self.target.assumptions().contains(assumption).then_some(()).ok_or(Refusal::Assumption(assumption))
    }

    /// Takes an assumption that only makes the code shorter, if it is on.
    pub(super) fn tries(&mut self, assumption: Assumption) -> bool {
        self.target.assumptions().contains(assumption) && self.assume(assumption).is_ok()
    }

    pub(super) fn flushes(&self, format: Format) -> bool {
        if format == Format::F32 { self.target.mode.flush_f32 } else { self.target.mode.flush_f16_f64 }
    }

    pub(super) fn run(&mut self, opcode: OpcodeId, operands: &[Term<'s>], width: u32) -> Term<'s> {
        self.calls.step(opcode.form(self.target), operands, width)
    }

    /// Runs the one of the opcodes that takes the first operand's format, and gives that format.
    pub(super) fn float(&mut self, opcodes: &[OpcodeId], operands: &[Number<'s>]) -> Number<'s> {
        let (format, bits) = (operands[0].format, Vec::from_iter(operands.iter().map(|operand| operand.bits)));
        format.of(self.run(self.opcode_for(opcodes, format), &bits, format.width()))
    }

    pub(super) fn opcode_for(&self, opcodes: &[OpcodeId], format: Format) -> OpcodeId {
        let fits =
            |id: &OpcodeId| id.opcode().row.sources[0].format() == Some(format) && id.opcode().exists_on(self.target);
        opcodes.iter().copied().find(fits).expect("each expansion names an opcode for the formats that it takes")
    }

    pub(super) fn reciprocal(&mut self, value: Number<'s>) -> Number<'s> {
        if is_normal_constant(value) && is_normal_constant(constant(value, 1.0).over(value)) {
            return constant(value, 1.0).over(value);
        }
        self.float(&[op::v_rcp_f16, op::v_rcp_f32, op::v_rcp_f64], &[value])
    }
}
