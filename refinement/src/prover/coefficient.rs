//! A constant of a polynomial under `reassoc`, with what folding it has hidden.
//!
//! Over the real numbers `(x + c) - c` is `x`, and so is `x * c / c`. In floats such a detour loses `x`, so the code may
//! cancel no more than the IR does.

use lanesmith_bits::Format;
use std::ops::{Add, Mul};

const DOUBLE_PRECISION: u32 = f64::MANTISSA_DIGITS;

#[derive(Clone, Copy, Default)]
pub(super) struct Coefficient {
    pub value: f64,
    /// The value if no summand were negative.
    magnitude: f64,
    /// The powers of two by which its factors undo each other.
    cancelled: f64,
    /// The most significant bits that a step of the folding needs.
    precision: u32,
}

fn precision_of(value: f64, residual: f64) -> u32 {
    let unused = value.to_bits().trailing_zeros().min(DOUBLE_PRECISION - 1);
    if residual == 0.0 { DOUBLE_PRECISION - unused } else { DOUBLE_PRECISION + 1 }
}

impl Coefficient {
    pub fn new(value: f64) -> Self {
        Self { value, magnitude: value.abs(), ..Self::default() }
    }

    pub fn inverse(self) -> Self {
        let value = 1.0 / self.value;
        let precision = self.precision.max(precision_of(value, value.mul_add(self.value, -1.0)));
        Self { value, magnitude: value.abs(), precision, ..self }
    }

    /// Whether the code may have this other one. It may be off by two units in the last place only if the IR's rounds.
    pub fn allows(self, code: Self, format: Format) -> bool {
        let error = 2f64.powi(1 - format.fraction_width() as i32);
        let is_rounded = self.precision > format.fraction_width() + 1;
        (self.value - code.value).abs() <= if is_rounded { error * self.value.abs() } else { 0.0 }
            && code.magnitude <= self.magnitude * (1.0 + error)
            && code.cancelled <= self.cancelled + 0.01
    }
}

impl Add for Coefficient {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let value = self.value + other.value;
        let residual = (value - self.value - other.value).abs() + (value - other.value - self.value).abs();
        Self {
            value,
            magnitude: self.magnitude + other.magnitude,
            cancelled: self.cancelled.max(other.cancelled),
            precision: self.precision.max(other.precision).max(precision_of(value, residual)),
        }
    }
}

impl Mul for Coefficient {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let value = self.value * other.value;
        let [a, b] = [self, other].map(|factor| if factor.magnitude == 0.0 { 0.0 } else { factor.magnitude.log2() });
        let residual = self.value.mul_add(other.value, -value);
        Self {
            value,
            magnitude: self.magnitude * other.magnitude,
            cancelled: self.cancelled + other.cancelled + (a.abs() + b.abs() - (a + b).abs()),
            precision: self.precision.max(other.precision).max(precision_of(value, residual)),
        }
    }
}
