//! Float arithmetic for SIMD lanes, on the host's floating-point unit.

use super::Lane;
use crate::float::circuit;
use crate::{FloatOp, Format, Rounding, Word};

impl Lane {
    /// Only what takes a few instructions inlines: a copy of the circuits in every kernel takes the compiler many
    /// minutes and gigabytes.
    #[inline(always)]
    pub(super) fn evaluate_float(op: FloatOp, format: Format, operands: [Lane; 3]) -> Lane {
        let [first, second, third] = operands;
        let (a, b, c) = (first.bits(), second.bits(), third.bits());
        match (op, format) {
            (FloatOp::IsNan, Format::F16 | Format::Bf16) => circuit::is_nan(format.of(first)),
            (FloatOp::Flush, _) => Lane::new(format.width(), flushed(a, format)),
            (FloatOp::FromInt { signed }, Format::F32) if first.width() <= 32 => {
                single::lane(if signed { first.signed() as i32 as f32 } else { a as u32 as f32 })
            }
            (FloatOp::FromInt { signed }, Format::F64) if first.width() <= 32 => {
                double::lane(if signed { (first.signed() as i32).into() } else { (a as u32).into() })
            }
            (FloatOp::ToInt { signed, width: 32 }, Format::F32) => to_word(single::of(a).into(), signed),
            (FloatOp::ToInt { signed, width: 32 }, Format::F64) => to_word(double::of(a), signed),
            (FloatOp::Convert(Format::F64), Format::F32) => double::lane(single::of(a).into()),
            (FloatOp::Convert(Format::F32), Format::F64) => single::lane(double::of(a) as f32),
            (FloatOp::Convert(Format::F32), Format::F16) => single::lane(from_half(a as u32)),
            (FloatOp::Convert(Format::F16), Format::F32) => Lane::new(16, to_half(a as u32).into()),
            // A double holds the product exactly, so it is rounded once.
            (FloatOp::Scale, Format::F32) => {
                single::lane((f64::from(single::of(a)) * power_of_two((b as i32).clamp(-400, 400))) as f32)
            }
            (FloatOp::Scale, Format::F64) => double::lane(scaled(double::of(a), b as i32)),
            (FloatOp::Add | FloatOp::Mul | FloatOp::Fma, Format::F16) => half_arithmetic(op, a, b, c),
            (
                FloatOp::Convert(_) | FloatOp::ConvertTowardZero(_) | FloatOp::FromInt { .. } | FloatOp::ToInt { .. },
                _,
            )
            | (_, Format::F16 | Format::Bf16) => outlined(op, format, operands),
            (_, Format::F32) => single::evaluate(op, a, b, c),
            (_, Format::F64) => double::evaluate(op, a, b, c),
        }
    }
}

/// The operations that stay in one format, for each format of the host.
macro_rules! host_formats {
    ($($name:ident $float:ident $bits:ident $format:ident),*) => {$(
        mod $name {
            use super::{FloatOp, Format, Lane, Rounding};

            const FORMAT: Format = Format::$format;

            #[inline(always)]
            pub fn of(bits: u64) -> $float {
                $float::from_bits(bits as $bits)
            }

            #[inline(always)]
            pub fn lane(value: $float) -> Lane {
                Lane::new($bits::BITS, if value.is_nan() { FORMAT.nan() as $bits } else { value.to_bits() }.into())
            }

            #[inline(always)]
            pub fn evaluate(op: FloatOp, first: u64, second: u64, third: u64) -> Lane {
                let (a, b, c) = (of(first), of(second), of(third));
                let truth = |holds: bool| Lane::new(1, holds.into());
                lane(match op {
                    FloatOp::Add => a + b,
                    FloatOp::Mul => a * b,
                    FloatOp::Div => a / b,
                    FloatOp::Fma => a.mul_add(b, c),
                    FloatOp::Sqrt => a.sqrt(),
                    FloatOp::Round(Rounding::Down) => a.floor(),
                    FloatOp::Round(Rounding::Up) => a.ceil(),
                    FloatOp::Round(Rounding::TowardZero) => a.trunc(),
                    FloatOp::Round(Rounding::NearestEven) => a.round_ties_even(),
                    // Equal values differ at most in the sign of a zero.
                    FloatOp::Min => if a == b { of(first | second) } else if (b < a) | a.is_nan() { b } else { a },
                    FloatOp::Max => if a == b { of(first & second) } else if (b > a) | a.is_nan() { b } else { a },
                    FloatOp::Less => return truth(a < b),
                    FloatOp::Equal => return truth(a == b),
                    FloatOp::IsNan => return truth(a.is_nan()),
                    FloatOp::Underflows => {
                        let (result, twice) = (a.mul_add(b, c).abs(), (a + a).mul_add(b, c + c).abs());
                        return truth((result == $float::MIN_POSITIVE) & (twice < 2.0 * $float::MIN_POSITIVE));
                    }
                    // `evaluate_float` leaves only `WithNan`.
                    _ => {
                        let has_payload = second << (64 - FORMAT.fraction_width()) != 0;
                        let nan = second | if has_payload { FORMAT.infinity() } else { FORMAT.nan() } as u64;
                        return Lane::new($bits::BITS, if a.is_nan() { nan } else { first });
                    }
                })
            }
        }
    )*};
}
host_formats!(single f32 u32 F32, double f64 u64 F64);

#[inline(always)]
fn flushed(bits: u64, format: Format) -> u64 {
    if bits & format.infinity() as u64 == 0 { bits & 1 << (format.width() - 1) } else { bits }
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits((exponent.wrapping_add(1023) as u64) << 52)
}

/// Scales in three steps. A step downward stops 53 bits short, so that only the last one that matters rounds.
#[inline(always)]
fn scaled(value: f64, exponent: i32) -> f64 {
    #[inline(always)]
    fn step(left: i32) -> i32 {
        if left > 1023 { 1023 } else { i32::from(left < -1022) * -969 }
    }
    let first = step(exponent);
    let second = step(exponent - first);
    value * power_of_two(first) * power_of_two(second) * power_of_two((exponent - first - second).clamp(-1022, 1023))
}

/// Rust's saturating cast does not vectorise. Adding 1.5 times 2^52 leaves a whole number in the low bits.
#[inline(always)]
fn to_word(value: f64, signed: bool) -> Lane {
    let (least, most) = if signed { (i32::MIN.into(), i32::MAX.into()) } else { (0.0, u32::MAX.into()) };
    let number = if value.is_nan() { 0.0 } else { value };
    let raised = if number < least { least } else { number };
    let whole = if raised > most { most } else { raised }.trunc();
    Lane::new(32, (whole + 1.5 * power_of_two(52)).to_bits())
}

/// The difference between the biases of f32 and f16, in the place of the exponent.
const REBIAS: u32 = 112 << 23;

#[inline(always)]
fn from_half(half: u32) -> f32 {
    let magnitude = half & 0x7fff;
    let denormal = (magnitude as i32 as f32 / (1 << 24) as f32).to_bits();
    let normal = (magnitude << 13) + if magnitude >= 0x7c00 { 2 * REBIAS } else { REBIAS };
    f32::from_bits(if magnitude < 0x400 { denormal } else { normal } | (half & 0x8000) << 16)
}

#[inline(always)]
fn to_half(single: u32) -> u32 {
    let magnitude = single & 0x7fff_ffff;
    // Beside 0.5, the last digit of an f32 has the weight of the least f16.
    let denormal = (f32::from_bits(magnitude) + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = (magnitude.wrapping_sub(REBIAS).wrapping_add(0xfff + (magnitude >> 13 & 1)) >> 13).min(0x7c00);
    let number = if magnitude < REBIAS + (1 << 23) { denormal } else { normal } | single >> 16 & 0x8000;
    if magnitude > 0x7f80_0000 { Format::F16.nan() as u32 } else { number }
}

/// An f32 has over twice the digits of an f16, so it holds a product, and rounding a sum twice changes nothing.
#[inline(never)]
fn half_arithmetic(op: FloatOp, first: u64, second: u64, third: u64) -> Lane {
    let (a, b) = (from_half(first as u32), from_half(second as u32));
    let single = match op {
        FloatOp::Add => (a + b).to_bits(),
        FloatOp::Mul => (a * b).to_bits(),
        _ => {
            // The sum lies in the normal range of an f32, which cutting it and marking the loss rounds to odd.
            let wide = sum_rounded_to_odd((a * b).into(), from_half(third as u32).into()).to_bits();
            let lost = wide & 0x1fff_ffff;
            (f64::from_bits(wide - lost) as f32).to_bits() | u32::from(lost != 0)
        }
    };
    Lane::new(16, to_half(single).into())
}

/// The circuits, and the rest of the arithmetic on 16 bits.
#[inline(never)]
fn outlined(op: FloatOp, format: Format, operands: [Lane; 3]) -> Lane {
    if let Some(result) = circuit::define(op, format, operands) {
        return result;
    }
    let (a, b, c) = (widen(operands[0], format), widen(operands[1], format), widen(operands[2], format));
    // A double has over twice the digits of the narrower formats, so rounding twice changes nothing,
    // except in a fused multiply-add.
    let wide = match op {
        FloatOp::Add => a + b,
        FloatOp::Mul => a * b,
        FloatOp::Div => a / b,
        FloatOp::Sqrt => a.sqrt(),
        _ => sum_rounded_to_odd(a * b, c),
    };
    let wide = Lane::new(64, wide.to_bits());
    circuit::define(FloatOp::Convert(format), Format::F64, [wide; 3]).unwrap_or(wide)
}

#[inline(always)]
fn widen(value: Lane, format: Format) -> f64 {
    let bits = value.bits() as u32;
    if format == Format::F16 { from_half(bits) } else { f32::from_bits(bits << 16) }.into()
}

/// The sum rounded to odd, which makes a second rounding to a narrower format correct.
#[inline(always)]
fn sum_rounded_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let seen = sum - a;
    let error = (a - (sum - seen)) + (b - seen);
    let inexact = error.abs() > 0.0;
    let overshot = inexact & ((error < 0.0) != (sum < 0.0));
    f64::from_bits(sum.to_bits().wrapping_sub(overshot.into()) | u64::from(inexact))
}
