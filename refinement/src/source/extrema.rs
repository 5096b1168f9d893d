//! A select by a comparison of its own two floats. Without NaNs and signed zeros, it is their minimum or maximum.

use super::tracer::Tracer;
use crate::terms::{Meaning, without_nan_bits};
use lanesmith_bits::{Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_ir::{Element, Step};

/// The predicates that hold where the first operand is less, as [`Float::compare`](lanesmith_bits::Float::compare) has them.
const LESS: [u8; 4] = [1, 3, 9, 11];

impl<'p> Tracer<'p, '_, '_> {
    /// Notes an `fcmp` that orders its operands, and is poison for a NaN.
    pub fn note_ordering(&mut self, step: &Step, result: Element<Term<'p>>, operands: &[Term<'p>]) {
        let format = step.operand_types().next().and_then(|ty| ty.format());
        let (Some(format), &[a, b], 1) = (format, operands, result.bits.width()) else { return };
        if step.accuracy.flags.contains(Flags::NNAN) && a.width() == b.width() && step.effect.is_none() {
            let orders = |&[low, high]: &[Term<'p>; 2]| {
                LESS.iter().any(|&less| format.of(low).compare(format.of(high), less) == result.bits)
            };
            self.orderings
                .extend([[a, b], [b, a]].into_iter().find(orders).map(|pair| ([result.bits, result.poison], pair)));
        }
    }

    /// The value of a select, if the code may make it an extremum.
    pub fn extremum(&self, step: &Step, bits: Term<'p>, operands: &[Element<Term<'p>>]) -> Option<Term<'p>> {
        let (&[condition, if_set, if_clear], format) = (operands, step.ty.format()?) else { return None };
        (step.accuracy.flags.contains(Flags::NSZ) && !self.start.requested.mode.flushes(format)).then_some(())?;
        let &[low, high] = self.orderings.get(&[condition.bits, condition.poison])?;
        let extremum = match [if_set.bits, if_clear.bits] {
            arms if arms == [low, high] => format.of(low).min(format.of(high)),
            arms if arms == [high, low] => format.of(low).max(format.of(high)),
            _ => return None,
        };
        let forms = [extremum.bits, bits].map(without_nan_bits).into();
        Some(self.terms.computed(format.of(self.terms.apply(
            Meaning::Relaxed(Flags::NSZ, format),
            forms,
            format.width(),
        ))))
    }
}
