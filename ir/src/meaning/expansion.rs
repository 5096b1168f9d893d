//! Offers a host the operations that no instruction computes, so that a compiler can put its own steps in their place.

use super::element::{Element, Value, any_poison, lane_of};
use super::evaluator::Evaluator;
use super::host::Expansion;
use crate::function::operation::{Arithmetic, Instruction, Operation};
use crate::intrinsic::stem;
use crate::problem::Problem;
use lanesmith_bits::{Binary, Term};

const FUNCTIONS: [&str; 9] = ["sqrt", "exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos"];

fn expansion_of(instruction: &Instruction) -> Option<Expansion<'_>> {
    let name = match (&instruction.operation, &instruction.operands[..]) {
        (&Operation::Integer(op @ (Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem)), _) => {
            return Some(Expansion::Division(op));
        }
        (Operation::Float(Arithmetic::Divide), _) => "fdiv",
        (Operation::Intrinsic(name), [operand]) if operand.ty == instruction.ty && FUNCTIONS.contains(&stem(name)) => {
            stem(name)
        }
        _ => return None,
    };
    Some(Expansion::Float { name, format: instruction.ty.format()?, accuracy: instruction.accuracy() })
}

impl<'p> Evaluator<'p, '_> {
    /// The host's value of an instruction. `None` if the host expands none of its lanes.
    pub(super) fn expanded(
        &mut self,
        instruction: &Instruction,
        operands: &[Value<'p>],
    ) -> Result<Option<Value<'p>>, Problem> {
        let Some(expansion) = expansion_of(instruction) else { return Ok(None) };
        let mut lanes = Vec::new();
        for lane in 0..instruction.ty.count() {
            let given = lane_of(operands, lane);
            let bits: Vec<Term> = given.iter().map(|operand| operand.bits).collect();
            let result = self.host.expansion(expansion, &bits);
            let result = result.map_err(|error| instruction.place.unsupported(error.to_string()))?;
            lanes.push(result.map(|bits| Element { bits, poison: any_poison(bits, &given) }));
        }
        if lanes.iter().all(Option::is_none) {
            return Ok(None);
        }
        self.has_read_mode |= matches!(expansion, Expansion::Float { .. });
        // Only a division is expanded in some lanes alone, where the others have a constant divisor.
        let whole = |(lane, expanded): (usize, Option<_>)| {
            expanded.unwrap_or_else(|| self.lane(instruction, lane, &lane_of(operands, lane)))
        };
        Ok(Some(lanes.into_iter().enumerate().map(whole).collect()))
    }
}
