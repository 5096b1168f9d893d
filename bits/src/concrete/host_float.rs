//! Float arithmetic for SIMD lanes, on the host's floating-point unit.

use super::Lane;
use crate::float::circuit;
use crate::{FloatOp, Format, Word};

impl Lane {
    /// Only the commonest operations inline: a copy of the circuits in every kernel takes the compiler
    /// many minutes and gigabytes.
    #[inline(always)]
    pub(super) fn evaluate_float(op: FloatOp, format: Format, operands: [Lane; 3]) -> Lane {
        let single = |index: usize| f32::from_bits(operands[index].bits() as u32);
        let result = match (op, format) {
            (FloatOp::IsNan, _) => return circuit::is_nan(format.of(operands[0])),
            (FloatOp::Add, Format::F32) => single(0) + single(1),
            (FloatOp::Mul, Format::F32) => single(0) * single(1),
            _ => return outlined(op, format, operands),
        };
        Lane::new(32, if result.is_nan() { format.nan() as u64 } else { result.to_bits().into() })
    }
}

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
        _ if format == Format::F64 => a.mul_add(b, c),
        _ => sum_rounded_to_odd(a * b, c),
    };
    let result = match format {
        Format::F64 => Lane::new(64, wide.to_bits()),
        Format::F32 => Lane::new(32, (wide as f32).to_bits().into()),
        _ => convert(Lane::new(64, wide.to_bits()), Format::F64, format),
    };
    circuit::canonical(format.of(result), result)
}

#[inline(always)]
fn convert(value: Lane, from: Format, to: Format) -> Lane {
    circuit::define(FloatOp::Convert(to), from, [value; 3]).unwrap_or(value)
}

#[inline(always)]
fn widen(value: Lane, format: Format) -> f64 {
    let single = match format {
        Format::F64 => return f64::from_bits(value.bits()),
        Format::F32 => value,
        Format::Bf16 => value.concat(value.of(0)),
        Format::F16 => convert(value, format, Format::F32),
    };
    f32::from_bits(single.bits() as u32).into()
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
