//! Integer division by a variable, in the steps that llc expands it into, so that the code's terms meet the IR's.
//!
//! `docs/kernels.md` has the lemmas by which the steps give the quotient, and the assumption that large divisors need.
//! Division by zero is undefined in the IR, so the steps may give anything there.

use super::tracer::Tracer;
use crate::expansions::word_division::{EXACT_BITS, NARROW_BITS, magnitudes, narrow, wide};
use crate::expansions::{Symbolic, long_division};
use crate::terms::{Meaning, joined, split, without_nan_bits};
use lanesmith_bits::{Binary, Format, Op, Term, Word};
use lanesmith_isa::op::{v_fma_f32, v_mad_f32, v_trunc_f32};

impl<'p> Tracer<'p, '_, '_> {
    /// `exact` is the result as a plain operation.
    pub fn expanded_division(&mut self, op: Binary, operands: &[Term<'p>], exact: Term<'p>) -> Option<Term<'p>> {
        let (Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem, &[dividend, divisor]) = (op, operands) else {
            return None;
        };
        let (terms, width, is_signed) = (self.terms, divisor.width(), matches!(op, Binary::SDiv | Binary::SRem));
        if exact.op() == Op::Binary(op)
            && divisor.value().is_some_and(|bits| bits.bits() != 0)
            && matches!(op, Binary::URem | Binary::SRem)
        {
            // llc takes the remainder by a constant from the quotient.
            let quotient = dividend.binary(if is_signed { Binary::SDiv } else { Binary::UDiv }, divisor);
            self.trace.values.push(quotient);
            self.trace.spellings.push([dividend - quotient * divisor, exact]);
        }
        (divisor.value().is_none() && exact.value().is_none()).then_some(())?;
        let bounded = [dividend, divisor].map(|operand| terms.substitute(operand, &self.narrowed));
        // A signed quotient needs a bit more than its operands.
        let fits = |operand: &Term| {
            if is_signed { operand.sign_bits() > width - 31 } else { operand.known().leading_zeros() >= width - 32 }
        };
        if width > 32 && !bounded.iter().all(fits) {
            let operands = (width <= 64).then(|| [dividend, divisor].map(|operand| operand.extend(64, is_signed)))?;
            return Some(self.long_division(op, operands).low(width));
        }
        let [operands @ [above, below], bounded] = [[dividend, divisor], bounded]
            .map(|operands| operands.map(|operand| operand.extend(width.max(32), is_signed).low(32)));
        let steps = Symbolic::steps(terms, &self.start.requested, Format::F32);
        let named = |value| terms.apply(Meaning::Named, vec![value], 32);
        let spare_bits =
            |operand: &Term| if is_signed { operand.sign_bits() - 1 } else { operand.known().leading_zeros() };
        let is_narrow = self.setting.opcodes.contains(&v_trunc_f32)
            && bounded.iter().all(|operand| spare_bits(operand) > 32 - NARROW_BITS);
        let [quotient, rest] = if is_narrow {
            let opcode = if self.setting.opcodes.contains(&v_mad_f32) { v_mad_f32 } else { v_fma_f32 };
            let quotient = named(narrow(steps, operands, is_signed, opcode));
            [quotient, above - quotient * below]
        } else {
            let magnitude = |value: Term<'p>| {
                if value.sign().is_constant(0) { value } else { terms.named(magnitudes(value).into()) }
            };
            wide(steps, operands, is_signed.then_some(&magnitude)).map(named)
        };
        let [spare_above, spare_below] = bounded.each_ref().map(spare_bits);
        self.trace.has_large_divisor |= spare_below < 32 - EXACT_BITS;
        let (result, clear_bits) = match op {
            Binary::UDiv | Binary::SDiv => (quotient, spare_above),
            _ => (rest, spare_above.max(spare_below)),
        };
        // The code may rely on the bits that the operation leaves clear.
        if !is_signed && clear_bits > 0 {
            self.undefined_if(!result.high(clear_bits).is_zero());
        }
        Some(result.extend(width.max(32), is_signed).low(width))
    }

    /// `a * b + c` for a product that is exact, so that the code may fuse it or not.
    fn exact_sum(&self, [a, b, c]: [Term<'p>; 3]) -> Term<'p> {
        let (terms, steps) = (self.terms, Symbolic::steps(self.terms, &self.start.requested, Format::F32));
        let forms = [steps.fma(a, b, c), steps.run(v_mad_f32, &[a, b, c]), steps.plus(steps.times(a, b), c)];
        if a.is_constant(0) {
            c
        } else {
            terms.computed(Format::F32.of(terms.named(forms.map(without_nan_bits).into())))
        }
    }

    /// Each word of the result is named with and without llc's branch to a division of 32 bits for small operands.
    fn long_division(&mut self, op: Binary, operands @ [dividend, divisor]: [Term<'p>; 2]) -> Term<'p> {
        self.trace.has_large_divisor = true;
        let (terms, is_signed) = (self.terms, matches!(op, Binary::SDiv | Binary::SRem));
        let either = |forms| terms.named(forms);
        let named = |value: Term<'p>| match value.width() {
            1 => terms.condition(value).term(),
            _ => joined(split(value, 32).map(|word| either(vec![word]))),
        };
        let steps = Symbolic::steps(terms, &self.start.requested, Format::F32);
        let sum = |operands| self.exact_sum(operands);
        let sign = |value: Term<'p>| value.sign().sext(64) & value.of(-i128::from(is_signed));
        let magnitude =
            |value| if sign(value).is_constant(0) { value } else { named((value + sign(value)) ^ sign(value)) };
        let [above, below] = operands.map(magnitude);
        let results = long_division::divided([above, below], long_division::estimate(steps, below, sum), named);
        let part = usize::from(matches!(op, Binary::URem | Binary::SRem));
        let flip = if part == 0 { sign(dividend) ^ sign(divisor) } else { sign(dividend) };
        let unsigned = joined([0, 32].map(|low| either(results[part].map(|spelling| spelling.field(low, 32)).into())));
        let long = if flip.is_constant(0) { unsigned } else { named((unsigned ^ flip) - flip) };
        let short = either(vec![wide(steps, operands.map(|operand| operand.low(32)), None)[part]]);
        let is_short = (dividend.high(32) | divisor.high(32)).is_zero();
        // A divisor beyond the dividend leaves all of that as the remainder.
        let (is_beyond, of_beyond) = (dividend.ult(divisor), [short.of(0), dividend.low(32)][part]);
        let is_small = !is_signed && dividend.high(32).is_constant(0);
        let word = |(long, (short, of_beyond)): (Term<'p>, _)| {
            let without_long = [is_short.select(short, of_beyond), is_beyond.select(of_beyond, short)];
            let forms = without_long.into_iter().filter(|_| is_small).chain([long, is_short.select(short, long)]);
            either(forms.collect())
        };
        joined(split(long, 32).zip([(short, of_beyond), (short.of(0), short.of(0))]).map(word))
    }
}
