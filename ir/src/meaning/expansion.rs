//! Offers a host the operations that no instruction computes, so that a compiler can put its own steps in their place.

use super::element::{Element, Value, any_poison, lane_of};
use super::evaluator::Evaluator;
use crate::function::attributes::Accuracy;
use crate::function::operation::{Arithmetic, Instruction, Operation};
use crate::intrinsic::stem;
use lanesmith_bits::{Binary, Format, Term};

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

    fn of(instruction: &Instruction) -> Option<Self> {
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

impl<'p> Evaluator<'p, '_> {
    /// The host's value of an instruction. `None` if the host expands none of its lanes.
    pub(super) fn expanded(&mut self, instruction: &Instruction, operands: &[Value<'p>]) -> Option<Value<'p>> {
        let operation = Expandable::of(instruction)?;
        let mut lanes = Vec::new();
        for lane in 0..instruction.ty.count() {
            let given = lane_of(operands, lane);
            let bits: Vec<Term> = given.iter().map(|operand| operand.bits).collect();
            let result = self.host.expansion(operation, &bits);
            lanes.push(result.map(|bits| Element { bits, poison: any_poison(bits, &given) }));
        }
        if lanes.iter().all(Option::is_none) {
            return None;
        }
        self.has_read_mode |= operation.format.is_some();
        // Only a division is expanded in some lanes alone, where the others have a constant divisor.
        let whole = |(lane, expanded): (usize, Option<_>)| {
            expanded.unwrap_or_else(|| self.lane(instruction, lane, &lane_of(operands, lane)))
        };
        Some(lanes.into_iter().enumerate().map(whole).collect())
    }
}
