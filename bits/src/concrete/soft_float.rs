//! The reference floats: LLVM's APFloat, which shares nothing with the circuits or the host.

use super::{Bv, Lane};
use crate::float::circuit;
use crate::{FloatOp, Format, Rounding, Word};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

impl Bv {
    pub(super) fn evaluate_float(op: FloatOp, format: Format, operands: [Bv; 3]) -> Bv {
        match format {
            Format::F16 => typed::<Half>(op, format, operands),
            Format::Bf16 => typed::<BFloat>(op, format, operands),
            Format::F32 => typed::<Single>(op, format, operands),
            Format::F64 => typed::<Double>(op, format, operands),
        }
    }
}

impl Format {
    /// The bit pattern of this format that is nearest to `value`.
    pub fn encode(self, value: f64) -> u128 {
        Format::F64.of(Bv::new(64, value.to_bits().into())).convert(self).bits.bits()
    }
}

fn encode<F: Float>(value: F, format: Format) -> Bv {
    Bv::new(format.width(), if value.is_nan() { format.nan() } else { value.to_bits() })
}

fn typed<F>(op: FloatOp, format: Format, operands: [Bv; 3]) -> Bv
where
    F: FloatConvert<Half> + FloatConvert<BFloat> + FloatConvert<Single> + FloatConvert<Double>,
{
    let [first, second, _] = operands;
    let [a, b, c] = operands.map(|operand| F::from_bits(operand.resize(format.width()).bits()));
    let convert = |to: Format, round: Round| match to {
        Format::F16 => encode::<Half>(a.convert_r(round, &mut false).value, to),
        Format::Bf16 => encode::<BFloat>(a.convert_r(round, &mut false).value, to),
        Format::F32 => encode::<Single>(a.convert_r(round, &mut false).value, to),
        Format::F64 => encode::<Double>(a.convert_r(round, &mut false).value, to),
    };
    let result = match op {
        FloatOp::Add => (a + b).value,
        FloatOp::Mul => (a * b).value,
        FloatOp::Div => (a / b).value,
        FloatOp::Fma => a.mul_add(b, c).value,
        FloatOp::Round(Rounding::Down) => a.round_to_integral(Round::TowardNegative).value,
        FloatOp::Round(Rounding::Up) => a.round_to_integral(Round::TowardPositive).value,
        FloatOp::Round(Rounding::TowardZero) => a.round_to_integral(Round::TowardZero).value,
        FloatOp::Round(Rounding::NearestEven) => a.round_to_integral(Round::NearestTiesToEven).value,
        FloatOp::FromInt { signed: true } => F::from_i128(first.signed()).value,
        FloatOp::FromInt { signed: false } => F::from_u128(first.bits()).value,
        FloatOp::Scale => a.scalbn(second.signed() as i32),
        FloatOp::Convert(to) => return convert(to, Round::NearestTiesToEven),
        FloatOp::ConvertTowardZero(to) => return convert(to, Round::TowardZero),
        FloatOp::ToInt { signed: true, width } => {
            return Bv::new(128, a.to_i128(128).value as u128).saturate(width.into(), true);
        }
        FloatOp::ToInt { signed: false, width } => return Bv::new(width.into(), a.to_u128(width.into()).value),
        FloatOp::Less => return first.truth(a < b),
        FloatOp::Equal => return first.truth(a == b),
        FloatOp::IsNan => return first.truth(a.is_nan()),
        FloatOp::Min | FloatOp::Max | FloatOp::WithNan | FloatOp::Flush | FloatOp::Underflows => {
            return circuit::define(op, format, operands).expect("only arithmetic has no circuit");
        }
        // APFloat has no square root, and IEEE 754 requires the host's to be correctly rounded.
        FloatOp::Sqrt => {
            let root = Lane::evaluate_float(op, format, [Lane::new(format.width(), first.bits() as u64); 3]);
            F::from_bits(root.bits().into())
        }
    };
    encode(result, format)
}
