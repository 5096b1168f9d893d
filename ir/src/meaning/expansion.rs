//! Offers a host the operations that no instruction computes, so that a compiler can put its own steps in their place.

use super::element::{Element, Value, any_poison, lane_of};
use super::evaluator::Evaluator;
use crate::function::expandable::Expandable;
use crate::function::operation::Instruction;
use lanesmith_bits::Term;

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
