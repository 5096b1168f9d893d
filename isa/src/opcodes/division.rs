//! The three steps around the Newton iteration of a float division.
//!
//! The pseudocode of the first two does not divide: it leaves a result unwritten, and its scales do not cancel. These
//! functions follow `division.h` of AMD's rocjitsu emulator, which was checked on gfx1100 and gfx1201. On older
//! processors they give only the nominal value.

use super::vocabulary::*;

#[inline(always)]
fn is_settled<W: Word>(inputs: &Inputs<W>) -> bool {
    inputs.is_nominal() || inputs.is_measured() && !inputs.is_coarse()
}

/// The power of two by which operands are scaled, and the gap between exponents from which the quotient is.
#[inline(always)]
fn limits(format: Format) -> (i128, i128) {
    if format == Format::F32 { (64, 96) } else { (128, 768) }
}

/// `v_div_scale`: one of the two operands, moved away from the ends of the range, and whether that scales the quotient.
#[inline(always)]
pub(super) fn scaled_operand<W: Word>(
    value: Float<W>,
    divisor: Float<W>,
    dividend: Float<W>,
    inputs: &Inputs<W>,
) -> (W, W) {
    let (format, free) = (value.format, inputs.free);
    if !is_settled(inputs) {
        return (free.low(format.width()), free.sign());
    }
    let (below, above, (step, far)) = (divisor.exponent().zext(32), dividend.exponent().zext(32), limits(format));
    let (gap, is_divisor) = (above - below, value.bits.equals(divisor.bits));
    let (up, down, stay) = (gap.of(step), gap.of(-step), gap.of(0));
    let (is_large, is_small) = (gap.of(far - 1).slt(gap), gap.slt(gap.of(1 - far)));
    let has_huge_divisor = gap.of(2 * format.bias() - 2).slt(below);
    let has_tiny_operand = below.is_zero() | above.slt(gap.of(i128::from(format.fraction_width()) + 2));
    let if_small = has_huge_divisor.select(is_divisor.select(down, stay), is_divisor.select(stay, up));
    let otherwise = has_huge_divisor.select(down, has_tiny_operand.select(up, stay));
    let power = is_large.select(is_divisor.select(up, stay), is_small.select(if_small, otherwise));
    let scaled =
        inputs.scaled(value, power).unless(divisor.is_zero() | dividend.is_zero(), value.pattern(format.nan()));
    let result = match inputs.is_nominal() {
        true => inputs.computed(scaled, &[value], 0),
        // The manuals require the first operand to be one of the others.
        false => {
            let is_either = is_divisor | value.bits.equals(dividend.bits);
            let anything = format.of(free.low(format.width()));
            anything.unless(is_either, scaled.with_nan(anything))
        }
    };
    (result.bits, is_large | is_small)
}

/// `v_div_fmas`: a fused multiply-add that undoes the scale of the quotient before its one rounding, if the flag is set.
#[inline(always)]
pub(super) fn scaled_fma<W: Word>(a: Float<W>, b: Float<W>, c: Float<W>, inputs: Inputs<W>) -> Float<W> {
    let format = a.format;
    if !is_settled(&inputs) {
        let is_open = inputs.flag | a.is_denormal() | b.is_denormal() | c.is_denormal();
        return inputs.fused(a, b, c).unless(is_open, format.of(inputs.free.low(format.width())));
    }
    let Some(unit) = inputs.mode else { return a.fma(b, c) };
    // Unlike other results, this one is flushed only if it is still a denormal after rounding.
    let (keeping, exponent, step) = (unit.mode.flushing(false), c.exponent().zext(32), limits(format).0);
    let power = exponent.of(format.bias()).slt(exponent).select(exponent.of(step), exponent.of(-step));
    let scaled = keeping.round(Exact::fused(a, b, c, keeping.rounding(format)).scaled(power), format);
    inputs.under(|_| keeping).fused(a, b, c).unless(inputs.flag, scaled)
}

/// `v_div_fixup`: the quotient with its sign, or the result of a special case.
#[inline(always)]
pub(super) fn fixed_up<W: Word>(
    quotient: Float<W>,
    divisor: Float<W>,
    dividend: Float<W>,
    inputs: &Inputs<W>,
) -> Float<W> {
    let (format, sign) = (quotient.format, divisor.sign() ^ dividend.sign());
    let gap = divisor.exponent().zext(16) - dividend.exponent().zext(16);
    let underflows = gap.of(format.bias() + i128::from(format.fraction_width())).slt(gap);
    let invalid = divisor.is_zero() & dividend.is_zero() | divisor.is_infinite() & dividend.is_infinite();
    let (infinity, is_directed) =
        (quotient.pattern(format.infinity()), inputs.rounding(format) != Rounding::NearestEven);
    let ordinary = if is_settled(inputs) {
        let (mut huge, mut tiny) = (infinity, quotient.pattern(0));
        if let (true, Some(away)) = (is_directed, inputs.rounding(format).moves_away(sign)) {
            huge = quotient.pattern(format.infinity() - 1).unless(away, huge);
            tiny = inputs.result(tiny.unless(away, quotient.pattern(1)));
        }
        let has_shortcut = sign.truth(format != Format::F16);
        quotient.unless(quotient.exponent().is(-1), huge).unless(underflows & has_shortcut, tiny).with_sign(sign)
    } else {
        // The pseudocode names the results of underflow and overflow without defining them, and leaves out flushing.
        let is_open = underflows | if is_directed { quotient.exponent().is(-1) } else { quotient.is_nan() };
        let flushes = matches!(inputs.mode, Some(unit) if unit.mode.flushes(format));
        let either = if flushes { quotient.flushed().unless(inputs.free.bit(0), quotient) } else { quotient };
        either.with_sign(sign).unless(is_open, format.of(inputs.free.low(format.width())))
    };
    let mut nan = quotient.pattern(format.nan());
    if inputs.is_nominal() {
        nan = nan.negated().unless(divisor.is_nan(), divisor).unless(dividend.is_nan(), dividend).quieted();
    }
    ordinary
        .unless(divisor.is_infinite() | dividend.is_zero(), quotient.pattern(0).with_sign(sign))
        .unless(divisor.is_zero() | dividend.is_infinite(), infinity.with_sign(sign))
        .unless(invalid | divisor.is_nan() | dividend.is_nan(), nan)
}
