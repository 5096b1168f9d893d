//! Expands division, roots and transcendental functions around the approximate instructions.
//!
//! The steps are those that the checker of whole functions has lemmas or assumptions for. Rules select all but the
//! approximate ones.

mod division;
mod elementary;
mod quotient;
mod root;
mod steps;

pub(crate) use steps::{Expander, Refusal};

use crate::powers::exact_reciprocal;
use lanesmith_bits::{Format, Term};
use lanesmith_ir::Expansion;

impl<'s> Expander<'_, 's> {
    /// `None` where the plain operation needs no approximate instruction.
    pub fn expand(&mut self, operation: Expansion, operands: &[Term<'s>]) -> Result<Option<Term<'s>>, Refusal> {
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        let is_constant = first.value().is_some() && last.value().is_some();
        let result = match operation {
            Expansion::Division(_) if last.value().is_some() => return Ok(None),
            Expansion::Division(op) => return self.division(op, [first, last]).map(Some),
            Expansion::Float { name: "fdiv" | "sqrt", .. } if is_constant => return Ok(None),
            Expansion::Float { name: "fdiv", format, .. } if exact_reciprocal(format, last).is_some() => {
                return Ok(None);
            }
            Expansion::Float { name, format: format @ Format::Bf16, .. } => Err(Refusal::Format(name.into(), format)),
            Expansion::Float { name: "fdiv", format, accuracy } => {
                self.quotient(format.of(first), format.of(last), accuracy)
            }
            Expansion::Float { name: "sqrt", format, accuracy } => {
                self.root(format.of(first), accuracy).inspect(|root| self.calls.note_root(root.bits, first, accuracy))
            }
            Expansion::Float { name, format, accuracy } => self.elementary(name, format.of(first), accuracy),
        };
        result.map(|number| Some(number.bits))
    }
}
