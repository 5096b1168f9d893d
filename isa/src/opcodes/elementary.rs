//! The elementary functions of an f64 that holds an f16 or an f32, from their Taylor series.
//!
//! Each is right to about 36 bits, so it rounds to the nearest f32 in all but one case in thousands. Being written in
//! the operations of a domain, they give the same bits on every host, and they vectorise.

use super::vocabulary::*;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, TAU};

/// The coefficients of every `stride`-th power in the series of e to the `rate` times x, from the power `first` on.
/// With a stride of two their signs alternate, which makes the series that of a sine.
const fn taylor<const TERMS: usize>(rate: f64, first: usize, stride: usize) -> [f64; TERMS] {
    let (mut coefficients, mut term, mut power) = ([0.0; TERMS], 1.0, 0);
    while power < first + stride * TERMS {
        if power >= first && (power - first).is_multiple_of(stride) {
            let index = (power - first) / stride;
            coefficients[index] = if stride == 2 && index % 2 == 1 { -term } else { term };
        }
        power += 1;
        term *= rate / power as f64;
    }
    coefficients
}

const EXP2: [f64; 10] = taylor(LN_2, 0, 1);
const SINE: [f64; 8] = taylor(TAU, 1, 2);
/// Of the inverse hyperbolic tangent, in the square of its argument.
const ATANH: [f64; 8] = [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0, 1.0 / 15.0];

/// The even and the odd powers are summed apart, which halves the chain of dependent operations.
#[inline(always)]
fn polynomial<W: Word, const TERMS: usize>(coefficients: [f64; TERMS], x: Float<W>) -> Float<W> {
    let square = x.times(x);
    let (mut even, mut odd) = (x.double(coefficients[TERMS - 2]), x.double(coefficients[TERMS - 1]));
    for pair in 2..TERMS / 2 + 1 {
        even = even.fma(square, x.double(coefficients[TERMS - 2 * pair]));
        odd = odd.fma(square, x.double(coefficients[TERMS - 2 * pair + 1]));
    }
    odd.fma(x, even)
}

#[inline(always)]
pub(super) fn exp2<W: Word>(x: Float<W>) -> Float<W> {
    // Beyond these limits every f32 result is zero or infinite.
    let (least, most) = (x.double(-200.0), x.double(200.0));
    let limited = x.unless(x.less(least), least).unless(most.less(x), most);
    // The sum with 1.5 times 2^52 has the nearest whole number in its low bits.
    let shifter = x.double((3_u64 << 51) as f64);
    let shifted = limited.plus(shifter);
    let fraction = limited.plus(shifter.plus(shifted.negated()));
    let power = (shifted.bits + x.bits.of(x.format.bias())).shl(x.bits.of(52));
    polynomial(EXP2, fraction).times(x.format.of(power))
}

#[inline(always)]
pub(super) fn log2<W: Word>(x: Float<W>) -> Float<W> {
    // Taking out this power of two leaves a factor between the square roots of a half and of two.
    let exponent = (x.bits - x.double(FRAC_1_SQRT_2).bits).ashr(x.bits.of(52));
    let factor = x.format.of(x.bits - exponent.shl(x.bits.of(52)));
    let ratio = factor.plus(x.double(-1.0)).over(factor.plus(x.double(1.0)));
    let half_natural = ratio.times(polynomial(ATANH, ratio.times(ratio)));
    half_natural
        .fma(x.double(2.0 / LN_2), x.format.from_int(exponent.low(32), true))
        .unless(x.exponent().is(-1), x)
        .unless(x.sign(), x.pattern(x.format.nan()))
        .unless(x.is_zero(), x.double(f64::NEG_INFINITY))
}

/// What is left of an angle in turns without the nearest whole number.
#[inline(always)]
fn reduced<W: Word>(turns: Float<W>) -> Float<W> {
    turns.plus(turns.round(Rounding::NearestEven).negated())
}

/// The sine of up to a quarter turn. A zero comes out positive.
#[inline(always)]
fn near_sine<W: Word>(turns: Float<W>) -> Float<W> {
    turns.fma(polynomial(SINE, turns.times(turns)), turns.pattern(0))
}

#[inline(always)]
pub(super) fn sine<W: Word>(turns: Float<W>) -> Float<W> {
    let angle = reduced(turns);
    let folded = angle.abs().min(turns.double(0.5).plus(angle.abs().negated()));
    near_sine(folded.with_sign(angle.sign())).unless(turns.is_zero(), turns)
}

#[inline(always)]
pub(super) fn cosine<W: Word>(turns: Float<W>) -> Float<W> {
    near_sine(turns.double(0.25).plus(reduced(turns).abs().negated()))
}

/// The first 1,201 bits of 2 over pi, which is as many as the pseudocode gives the hardware.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// `v_trig_preop_f64`: a segment of 53 bits of 2 over pi, counted from the first bit that matters in a product with `x`.
#[inline(never)]
pub(super) fn two_over_pi<W: Word>(x: Float<W>, segment: W) -> Float<W> {
    let (exponent, zero) = (x.exponent().zext(32), x.bits.of(0));
    let skipped = segment.low(5).zext(32) * exponent.of(53) + exponent.binary(Binary::USubSat, exponent.of(1077));
    let word = |index: W| {
        (0..).zip(TWO_OVER_PI).fold(zero, |other, (at, bits)| index.is(at).select(zero.of(bits.into()), other))
    };
    let (first, within) = (skipped.lshr(skipped.of(6)), skipped.low(6).zext(64));
    let window = word(first).shl(within) | word(first + first.of(1)).lshr(zero.of(1)).lshr(!within);
    let raised = exponent.ult(exponent.of(1968)).select(exponent.of(0), exponent.of(128));
    Exact::integer(window.high(53), false)
        .scaled(raised - skipped - skipped.of(53))
        .rounded(x.format, Rounding::TowardZero)
}
