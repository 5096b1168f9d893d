//! How a term of the code was computed.

use lanesmith_bits::{Term, Word};
use lanesmith_isa::{Form, Outputs, Target};

/// One run of an instruction. The pool merges a result into the terms that use it, so only this shows where it was.
pub(crate) struct Recipe<'p> {
    pub form: Form,
    /// The sources, the flag and the old destination.
    pub operands: Vec<Term<'p>>,
    pub target: Target,
    /// Whether it is the `v_div_fixup` that ends a whole division, and so gives the quotient of its last two sources.
    pub is_division: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Value,
    Word(u32),
    /// The low 16 bits, of an approximate instruction that gives no more.
    Half,
    Flag,
    InverseFlag,
}

impl Part {
    pub fn of<'p>(self, Outputs { value, flag }: Outputs<Term<'p>>) -> Term<'p> {
        match self {
            Part::Value => value,
            Part::Word(word) => value.field(32 * word, 32),
            Part::Half => value.low(16),
            Part::Flag => flag,
            Part::InverseFlag => !flag,
        }
    }
}
