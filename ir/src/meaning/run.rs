//! Runs a function on terms, one instruction after another.

use super::element::{Element, Value, lane_of};
use super::evaluator::Evaluator;
use super::host::Host;
use super::{integer, memory, vector};
use crate::function::Function;
use crate::function::operation::{Cast, Instruction, Operation};
use crate::problem::Problem;
use lanesmith_bits::{Pool, Term, Word};

pub struct Outcome<'p> {
    pub result: Vec<Element<Term<'p>>>,
    /// The scalars of each of [`Function::values`].
    pub values: Vec<Vec<Element<Term<'p>>>>,
    /// Set on inputs for which the function has undefined behaviour.
    pub undefined: Term<'p>,
    /// Why other results than these may be right too, in which case a mismatch refutes nothing.
    pub open_ended: Option<String>,
}

#[doc(hidden)]
impl Function {
    /// `arguments` holds the scalars of each parameter.
    pub fn evaluate<'p>(
        &self,
        pool: &'p Pool,
        arguments: &[Vec<Term<'p>>],
        host: &mut dyn Host<'p>,
    ) -> Result<Outcome<'p>, Problem> {
        let mut evaluator = Evaluator::new(pool, self, host, Vec::new());
        evaluator.from_undef = vec![(false, false); arguments.len()];
        let has_freeze = self.body.iter().any(|instruction| matches!(instruction.operation, Operation::Freeze));
        for (parameter, scalars) in self.parameters.iter().zip(arguments) {
            let value = scalars.iter().copied().map(Element::defined).collect();
            let mut value = evaluator.constrained(value, parameter.ty.scalar(), &parameter.attributes);
            // Only `freeze` can show the bits of an argument that is outside its range.
            if parameter.attributes.noundef || !has_freeze {
                evaluator.bound(&mut value, &parameter.attributes);
            }
            evaluator.host.observe(&mut value);
            evaluator.values.push(value);
        }
        for instruction in &self.body {
            let mut value = evaluator.constrained_instruction(instruction)?;
            evaluator.host.observe(&mut value);
            let from_undef = !matches!(instruction.operation, Operation::Freeze | Operation::Load { .. })
                && instruction.operands.iter().any(|operand| evaluator.reaches_undef(operand));
            evaluator.from_undef.push((from_undef, false));
            evaluator.host.computed(instruction.place, &value);
            evaluator.values.push(value);
        }
        let result = self.returned.as_ref().map_or(Vec::new(), |operand| evaluator.operand(operand));
        let result = evaluator.constrained(result, self.result.scalar(), &self.result_attributes);
        Ok(Outcome {
            result,
            values: evaluator.values,
            undefined: evaluator.undefined,
            open_ended: evaluator.open_ended,
        })
    }
}

impl<'p> Evaluator<'p, '_> {
    pub(super) fn constrained_instruction(&mut self, instruction: &Instruction) -> Result<Value<'p>, Problem> {
        let had_read_mode = self.has_read_mode;
        let value = self.instruction(instruction)?;
        if let Some(reason) =
            (self.has_read_mode && !had_read_mode).then(|| self.function.unmodelled_float_mode()).flatten()
        {
            return Err(instruction.place.unsupported(reason));
        }
        let Some(attributes) = &instruction.attributes else { return Ok(value) };
        let mut value = self.constrained(value, instruction.ty.scalar(), attributes);
        // Another load of the same bytes may lack the range, so it holds for them only if a breach is undefined.
        if attributes.noundef {
            self.bound(&mut value, attributes);
        }
        Ok(value)
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<Value<'p>, Problem> {
        let operands: Vec<_> = instruction.operands.iter().map(|operand| self.operand(operand)).collect();
        if let Some(value) = self.expanded(instruction, &operands) {
            return Ok(value);
        }
        let width = instruction.ty.element_width();
        Ok(match &instruction.operation {
            Operation::Effect => return Err(instruction.place.unsupported("an instruction with an effect")),
            Operation::Bitcast => vector::regroup(&operands[0], width),
            Operation::ExtractElement => vec![vector::extract(&operands[0], operands[1][0])],
            Operation::InsertElement => vector::insert(&operands[0], operands[1][0], operands[2][0]),
            Operation::Shuffle => vector::shuffle(&operands[0], &operands[1], &operands[2]),
            Operation::ExtractValue(first) => operands[0][*first..][..instruction.ty.count()].to_vec(),
            Operation::InsertValue(first) => {
                [&operands[0][..*first], &operands[1], &operands[0][first + operands[1].len()..]].concat()
            }
            Operation::Load { .. } | Operation::Store { .. } => self.access(instruction, &operands)?,
            Operation::Intrinsic(name) => self.intrinsic(name, instruction, &operands)?,
            Operation::Cast(Cast::AddressSpace) if width != 64 || operands[0][0].bits.width() != 64 => {
                return Err(instruction.place.unsupported("a cast between address spaces of different memories"));
            }
            _ => (0..instruction.ty.count())
                .map(|lane| self.lane(instruction, lane, &lane_of(&operands, lane)))
                .collect(),
        })
    }

    /// One lane of an operation that treats its lanes alike.
    pub(super) fn lane(
        &mut self,
        instruction: &Instruction,
        lane: usize,
        operands: &[Element<Term<'p>>],
    ) -> Element<Term<'p>> {
        let (flags, a, b) = (instruction.flags, operands[0], operands[operands.len() - 1]);
        let width = instruction.ty.element_width();
        match &instruction.operation {
            Operation::Integer(op) => {
                self.undefined_if(integer::division_is_undefined(*op, a, b));
                integer::binary(*op, flags, a, b)
            }
            Operation::IntegerCompare(comparison) => integer::compare(*comparison, flags, a, b),
            Operation::Cast(Cast::Resize | Cast::AddressSpace) => integer::resize(flags, a, width),
            Operation::Cast(Cast::SignExtend) => Element { bits: a.bits.sext(width), poison: a.poison },
            Operation::Select => {
                let chosen = Element::select(a.bits, operands[1], b).poisoned_if(a.poison);
                self.selected(instruction, chosen)
            }
            Operation::Freeze => {
                let roots = if self.undefs.is_empty() { &[][..] } else { &[a.bits, a.poison] };
                Term::variables(roots).iter().for_each(|variable| _ = self.undefs.remove(variable));
                Element::defined(a.poison.select(self.choice("freeze", a.bits.width()), a.bits))
            }
            Operation::Address { strides, offset } => memory::address(flags, operands, strides, *offset),
            _ => self.float_lane(instruction, lane, operands),
        }
    }
}
