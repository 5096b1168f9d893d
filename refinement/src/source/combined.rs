//! An atomic on one address as llc makes it: once for the wave, with the lanes taken in their order.

use super::trace::Access;
use super::tracer::Tracer;
use crate::event::{Operation, Piece};
use crate::terms::{joined, split};
use lanesmith_bits::{Binary, Format, Term, Word};
use lanesmith_ir::{Element, Problem, Synchronisation};
use lanesmith_isa::AtomicOperation;

impl<'p, 'f> Tracer<'p, 'f, '_> {
    /// Makes the atomic, and gives the old value that this lane gets.
    pub fn atomic(&mut self, access: Access<'p, 'f>, order: Option<&Synchronisation>) -> Result<Term<'p>, Problem> {
        use AtomicOperation::*;
        let (lanes, terms, old) = (self.lanes(), self.terms, joined(access.loaded.iter().copied()));
        let (operand, location) = (access.data[0].value.bits, &access.location);
        let is_one_address = location.resource.iter().chain([&location.address]).all(|&part| terms.is_uniform(part));
        let operation = match access.operation {
            _ if !self.setting.combines_atomics
                || !is_one_address
                || access.data.len() > 1
                || access.generic.is_some() =>
            {
                None
            }
            Operation::Update(FloatAdd(Format::F32)) if terms.is_uniform(operand) => Some(None),
            _ if operand.width() > 32 && !terms.is_uniform(operand) => None,
            Operation::Update(Add | Subtract) => Some(Some(Binary::Add)),
            Operation::Update(And) => Some(Some(Binary::And)),
            Operation::Update(Or) => Some(Some(Binary::Or)),
            Operation::Update(Xor) => Some(Some(Binary::Xor)),
            Operation::Update(SignedMin) => Some(Some(Binary::SMin)),
            Operation::Update(SignedMax) => Some(Some(Binary::SMax)),
            Operation::Update(UnsignedMin) => Some(Some(Binary::UMin)),
            Operation::Update(UnsignedMax) => Some(Some(Binary::UMax)),
            _ => None,
        };
        let Some(operation) = operation else { return self.perform(access, order).map(|()| old) };
        let (is_first, everyone) = (lanes.rank().is_zero(), self.guard);
        let first = joined(split(old, 32).map(|word| lanes.first(is_first.select(word, terms.undef(32)))));
        let (total, result) = match operation {
            Some(operation) => {
                let before = lanes.prefix(operation, operand);
                let result = if access.operation == Operation::Update(Subtract) {
                    first - before
                } else {
                    first.binary(operation, before)
                };
                (lanes.reduction(operation, operand), result)
            }
            None => {
                // A product is not rounded as the sum of as many terms is, so the proof names this step.
                self.trace.multiplies_floats = true;
                let (format, flushes) = (Format::F32, self.start.requested.mode.flush_f32);
                let times = |count: Term<'p>| format.of(operand).times(format.from_int(count, false));
                let computed = |value: lanesmith_bits::Float<Term<'p>>| {
                    terms.computed(if flushes { value.flushed() } else { value })
                };
                (
                    computed(times(lanes.population())),
                    is_first.select(first, computed(format.of(first).plus(times(lanes.rank())))),
                )
            }
        };
        self.guard = everyone & terms.condition(is_first);
        self.perform(Access { data: Piece::of(&[Element::defined(total)], 0), ..access }, order)?;
        self.guard = everyone;
        Ok(result)
    }
}
