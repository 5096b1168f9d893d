//! The operations that a target may have to expand.

use super::attributes::Accuracy;
use super::operation::{Arithmetic, Instruction, Operation};
use crate::intrinsic::stem;
use lanesmith_bits::{Binary, Format};

const FUNCTIONS: [&str; 9] = ["sqrt", "exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos"];

const DIVISIONS: [(&str, Binary); 4] =
    [("udiv", Binary::UDiv), ("urem", Binary::URem), ("sdiv", Binary::SDiv), ("srem", Binary::SRem)];

/// An operation that takes several instructions, some of them approximate.
#[derive(Clone, Copy, Debug)]
pub struct Expandable {
    /// The opcode of a division, or the stem of an intrinsic such as `sqrt` or `exp2`.
    pub name: &'static str,
    /// `None` for integers.
    pub format: Option<Format>,
    pub accuracy: Accuracy,
}

impl Expandable {
    /// The name, if it is that of such an operation.
    pub fn name(name: &str) -> Option<&'static str> {
        DIVISIONS.map(|(name, _)| name).into_iter().chain(["fdiv"]).chain(FUNCTIONS).find(|&known| known == name)
    }

    pub fn is_on_integers(name: &str) -> bool {
        DIVISIONS.iter().any(|&(known, _)| known == name)
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.name, "sdiv" | "srem")
    }

    pub fn arity(&self) -> usize {
        if FUNCTIONS.contains(&self.name) { 1 } else { 2 }
    }

    pub(crate) fn of(instruction: &Instruction) -> Option<Self> {
        let name = match (&instruction.operation, &instruction.operands[..]) {
            (Operation::Integer(op), _) => DIVISIONS.into_iter().find(|(_, known)| known == op)?.0,
            (Operation::Float(Arithmetic::Divide), _) => "fdiv",
            (Operation::Intrinsic(name), [operand]) if operand.ty == instruction.ty => {
                FUNCTIONS.into_iter().find(|&known| known == stem(name))?
            }
            _ => return None,
        };
        let format = instruction.ty.format();
        (format.is_some() != Self::is_on_integers(name)).then(|| Self {
            name,
            format,
            accuracy: instruction.accuracy(),
        })
    }
}
