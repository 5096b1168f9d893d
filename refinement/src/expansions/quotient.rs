//! Float division. A correctly rounded one ends in `v_div_fixup`, which has both operands, so it is recognised there.

use super::steps::{GREATER, Steps, Symbolic, Unit};
use crate::recipe::Recipe;
use crate::terms::{Terms, without_nan_bits};
use itertools::iproduct;
use lanesmith_bits::{Format, Term, Word};
use lanesmith_isa::{Assumption, Mode, OpcodeId, Outputs, op};

/// One round of Newton's method.
pub(super) fn improved<W: Word>(steps: Steps<impl Unit<Word = W>>, divisor: W, reciprocal: W) -> W {
    steps.fma(steps.residual(divisor, reciprocal, steps.number(divisor, 1.0)), reciprocal, reciprocal)
}

/// The operands of the multiply-add that gives the quotient.
pub(super) fn iterated<W: Word>(steps: Steps<impl Unit<Word = W>>, [dividend, divisor]: [W; 2], estimate: W) -> [W; 3] {
    let (is_single, first) = (steps.format == Format::F32, improved(steps, divisor, estimate));
    let reciprocal = if is_single { first } else { improved(steps, divisor, first) };
    let mut quotient = steps.times(dividend, reciprocal);
    if is_single {
        quotient = steps.fma(steps.residual(divisor, quotient, dividend), reciprocal, quotient);
    }
    [steps.residual(divisor, quotient, dividend), reciprocal, quotient]
}

/// What `v_div_fixup` gets for an f32 or an f64. The iteration keeps denormals.
pub(super) fn scaled<W: Word>(steps: Steps<impl Unit<Word = W>>, [dividend, divisor]: [W; 2]) -> W {
    let [scale, finish] = match steps.format {
        Format::F32 => [op::v_div_scale_f32, op::v_div_fmas_f32],
        _ => [op::v_div_scale_f64, op::v_div_fmas_f64],
    };
    let scale = |value| steps.unit.outputs(scale, &[value, divisor, dividend], value.truth(false), steps.mode);
    let (below, Outputs { value: above, flag }) = (scale(divisor).value, scale(dividend));
    let keeping = Steps { mode: Mode { flush_f32: false, ..steps.mode }, ..steps };
    let last =
        iterated(if steps.format == Format::F32 { keeping } else { steps }, [above, below], steps.reciprocal(below));
    steps.unit.outputs(finish, &last, flag, steps.mode).value
}

/// The quotient of two halves as an f32, from the dividend, the negated divisor and the divisor's reciprocal. Without
/// an opcode for them, the multiply-adds are two instructions each.
pub(super) fn of_halves<W: Word>(steps: Steps<impl Unit<Word = W>>, mad: Option<OpcodeId>, operands: [W; 3]) -> W {
    const SIGN_AND_EXPONENT: i128 = 0xff80_0000;
    let ([dividend, negated, reciprocal], steps) = (operands, steps.single());
    let mad = |a, b, c| mad.map_or_else(|| steps.plus(steps.times(a, b), c), |opcode| steps.run(opcode, &[a, b, c]));
    let error = |quotient| mad(negated, quotient, dividend);
    let first = steps.times(dividend, reciprocal);
    let second = mad(error(first), reciprocal, first);
    steps.plus(steps.times(error(second), reciprocal) & first.of(SIGN_AND_EXPONENT), second)
}

/// The instruction's result, and for a constant the rounded reciprocal, to which llc may fold it.
pub(crate) fn reciprocals<'p>(steps: Steps<Symbolic<'p, '_>>, value: Term<'p>) -> Vec<Term<'p>> {
    let folded = steps.format.of(steps.number(value, 1.0)).over(steps.format.of(value));
    let is_normal = |bits: Term| {
        (steps.format.of(bits).exponent().is_zero() | steps.format.of(bits).exponent().is(-1)).is_constant(0)
    };
    let is_folded = value.value().is_some() && is_normal(value) && is_normal(folded.bits);
    [steps.reciprocal(value)].into_iter().chain(is_folded.then_some(folded.bits)).collect()
}

/// llc's quotients of f32 under `!fpmath`, each with its error in units of the last place. That of a reciprocal is at
/// most 2^-23 of it, which is two units of a product, and the product's rounding adds a half. Scaling by a power of two
/// adds nothing.
pub(crate) fn bounded<'p>(
    steps: Steps<Symbolic<'p, '_>>,
    [dividend, divisor]: [Term<'p>; 2],
    may_invert: bool,
) -> Vec<(f32, Term<'p>)> {
    let parts = |value| [op::v_frexp_mant_f32, op::v_frexp_exp_i32_f32].map(|opcode| steps.run(opcode, &[value]));
    let (number, flushes) = (|value| steps.number(divisor, value), steps.mode.flush_f32);
    let inverses = |value| {
        let [fraction, exponent] = parts(value);
        let scaled = reciprocals(steps, fraction).into_iter().map(|inverse| steps.scaled(inverse, exponent.negated()));
        if flushes { reciprocals(steps, value) } else { scaled.collect() }
    };
    let ([above, raised], [below, lowered]) = (parts(dividend), parts(divisor));
    let of_fractions = |inverse| (2.5, steps.scaled(steps.times(above, inverse), raised - lowered));
    let mut found: Vec<_> = reciprocals(steps, below).into_iter().map(of_fractions).collect();
    if dividend == number(1.0) || dividend == number(-1.0) {
        let signed = if dividend == number(1.0) { divisor } else { steps.negated(divisor) };
        found.extend(inverses(signed).into_iter().map(|inverse| (1.0, inverse)));
    } else if may_invert {
        found.extend(inverses(divisor).into_iter().map(|inverse| (1.0, steps.times(dividend, inverse))));
    }
    if flushes {
        let is_huge = steps.compare(Format::F32.of(divisor).abs().bits, GREATER, 2f64.powi(96));
        let scale = is_huge.select(number(2f64.powi(-32)), number(1.0));
        if is_huge.is_constant(0) {
            found.extend(reciprocals(steps, divisor).into_iter().map(|inverse| (2.5, steps.times(dividend, inverse))));
        }
        let rescaled = |inverse| (2.5, steps.times(scale, steps.times(dividend, inverse)));
        found.extend(reciprocals(steps, steps.times(divisor, scale)).into_iter().map(rescaled));
    }
    found
}

/// llc's quotients under `afn`.
pub(crate) fn fast<'p>(steps: Steps<Symbolic<'p, '_>>, [dividend, divisor]: [Term<'p>; 2]) -> Vec<Term<'p>> {
    let quotient = |estimate| match steps.format {
        Format::F64 => {
            let [residual, reciprocal, quotient] = iterated(steps, [dividend, divisor], estimate);
            steps.fma(residual, reciprocal, quotient)
        }
        _ => steps.times(dividend, estimate),
    };
    let mut found: Vec<_> = reciprocals(steps, divisor).into_iter().map(quotient).collect();
    found.extend(plain_reciprocal(steps, [dividend, divisor]).filter(|_| steps.format != Format::F64));
    found
}

/// The one instruction for a dividend of 1 or -1.
pub(crate) fn plain_reciprocal<'p>(
    steps: Steps<Symbolic<'p, '_>>,
    [dividend, divisor]: [Term<'p>; 2],
) -> Option<Term<'p>> {
    let signed = [(1.0, divisor), (-1.0, steps.negated(divisor))];
    signed
        .into_iter()
        .find(|&(one, _)| dividend == steps.number(divisor, one))
        .map(|(_, value)| steps.reciprocal(value))
}

/// The recipe of a whole division, if this one is its last step.
pub(crate) fn recognised<'p>(terms: &Terms<'p>, recipe: &Recipe<'p>, operands: &[Term<'p>]) -> Option<Recipe<'p>> {
    let Recipe { form, target, is_division: false, .. } = recipe else { return None };
    let format = match form.opcode.id {
        _ if form.scale != 0 || !target.mode.is_ordinary() => return None,
        op::v_div_fixup_f32 => Format::F32,
        _ if target.mode.flush_f16_f64 => return None,
        op::v_div_fixup_f16 | op::v_div_fixup_legacy_f16 => Format::F16,
        op::v_div_fixup_f64 => Format::F64,
        _ => return None,
    };
    let read =
        |index: usize| terms.resolved(form.sources[index].read(operands[index], form.opcode.row.sources[index], false));
    let ([given, divisor, dividend], steps) = ([0, 1, 2].map(read), Symbolic::steps(terms, target, format));
    let is_given = |quotient| without_nan_bits(quotient) == without_nan_bits(given);
    let is_whole = if format == Format::F16 {
        let [above, below] = [dividend, divisor].map(|half| steps.widened(half));
        let negations = [steps.widened(steps.negated(divisor)), steps.single().negated(below)];
        iproduct!([Some(op::v_fma_f32), Some(op::v_mad_f32), None], negations, reciprocals(steps.single(), below)).any(
            |(mad, negated, reciprocal)| is_given(steps.narrowed(of_halves(steps, mad, [above, negated, reciprocal]))),
        )
    } else {
        is_given(scaled(steps, [dividend, divisor]))
    };
    is_whole.then_some(())?;
    let assumptions = &mut terms.notes.borrow_mut().assumptions;
    assumptions.insert(Assumption::DivisionStepsAreExact);
    assumptions.extend((format == Format::F64).then_some(Assumption::DoubleIterationsRoundCorrectly));
    // The quotient no longer depends on the steps.
    let operands = [&operands[1..2], &operands[1..]].concat();
    Some(Recipe { form: *form, operands, target: *target, is_division: true })
}
