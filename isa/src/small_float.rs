//! The conversion of one element to or from a float of eight bits or fewer. The opcode tables and the operations on
//! arrays share it.
//!
//! Rounding and special values on gfx12 follow `conversion.h` of AMD's rocjitsu emulator, and on gfx942 and gfx950 the
//! tables of the MI300 manual. That a scale multiplies a small float is from `scaled_type_convert.hpp` and
//! `mxf8_utils.hpp` of AMD's Composable Kernel.

use crate::Mode;
use lanesmith_bits::{Float, Format, Minifloat, Word};

#[derive(Clone, Copy)]
pub(crate) struct Converted<W> {
    /// The nominal value.
    pub value: W,
    /// One bit: whether a source fixes the value.
    pub is_fixed: W,
}

/// The power of two that an f32 scale stands for, as 32 bits.
#[inline(always)]
fn power_of<W: Word>(scale: Float<W>) -> W {
    scale.exponent().zext(32) - scale.bits.of(Format::F32.bias())
}

/// Whether the exponent is neither the least nor the greatest. No source says what such a scale does.
#[inline(always)]
fn is_normal<W: Word>(value: Float<W>) -> W {
    !value.exponent().is_zero() & !value.exponent().is(-1)
}

/// A source fixes the result if it is exact and not a denormal, and a NaN only where that `is_measured`.
#[inline(always)]
pub(crate) fn widened<W: Word>(
    bits: W,
    from: Minifloat,
    to: Format,
    scale: Option<Float<W>>,
    is_measured: bool,
) -> Converted<W> {
    let value = from.decode(bits);
    let (mut single, mut is_nan, mut has_normal_scale) = (value, value.is_nan(), bits.truth(true));
    if let Some(scale) = scale {
        // An f32 holds even the least product exactly, so the result is rounded only once.
        single = value.scale(power_of(scale));
        (is_nan, has_normal_scale) = (is_nan | scale.exponent().is(-1), is_normal(scale));
    }
    let result = if matches!(to, Format::F32) { single } else { single.convert(to) };
    let is_fixed = is_normal(result) | value.is_zero() | value.is_infinite() | value.is_nan() & bits.truth(is_measured);
    Converted {
        value: result.unless(is_nan, result.pattern(to.nan()).negated()).bits,
        is_fixed: is_fixed & has_normal_scale,
    }
}

/// With `random` bits the rounding is stochastic. Every result is fixed where the conversion `is_measured`.
#[inline(never)]
pub(crate) fn narrowed<W: Word>(
    source: Float<W>,
    to: Minifloat,
    scale: Option<Float<W>>,
    random: Option<W>,
    mode: Mode,
    is_measured: bool,
) -> Converted<W> {
    let value = if source.format == Format::F32 { source } else { source.convert(Format::F32) };
    let power = scale.map_or(value.bits.of(0), |scale| power_of(scale).negated());
    let (sign, saturates) = (source.sign(), mode.saturate_f16);
    let (rounded, overflows) = to.encode(value, power, random);
    let finite = if saturates { rounded } else { overflows.select(to.overflowed(sign), rounded) };
    // The manuals saturate an infinity too, but gfx12 does not.
    let infinite = if saturates && !is_measured { to.saturated(sign) } else { to.overflowed(sign) };
    let nan = if to == Minifloat::Bf8 { rounded.of(0xfe) } else { to.overflowed(sign.truth(true)) };
    let result = value.is_nan().select(nan, value.is_infinite().select(infinite, finite));
    let has_normal_scale = scale.map_or(sign.truth(true), is_normal);
    if is_measured {
        return Converted { value: result, is_fixed: has_normal_scale };
    }
    let [(below, is_beyond), (above, exceeds)] = [0, -1].map(|random| to.encode(value, power, Some(power.of(random))));
    let is_open = [
        // The manual's table does not say whether a value overflows before or after it is rounded.
        (!saturates && to.width() == 8, exceeds & !overflows),
        // Its text and its pseudocode disagree on stochastic rounding.
        (random.is_some(), !below.equals(above) | exceeds & !is_beyond),
        (mode.flushes(source.format), source.is_denormal()),
        (!to.is_fnuz(), value.is_nan()),
        (to.width() < 8, value.is_infinite()),
    ];
    let is_open =
        is_open.into_iter().filter(|(applies, _)| *applies).fold(sign.truth(false), |any, (_, case)| any | case);
    Converted { value: result, is_fixed: !is_open & has_normal_scale }
}
