//! The values of the pseudocode. Floats use the host's arithmetic, and none of the model's.

use lanesmith_bits::{Format, ones};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub bits: u128,
    pub width: u32,
    pub kind: Kind,
}

impl Value {
    pub fn new(bits: u128, width: u32, kind: Kind) -> Self {
        Self { bits: bits & ones(width), width, kind }
    }

    pub fn unsigned(bits: u128, width: u32) -> Self {
        Self::new(bits, width, Kind::Unsigned)
    }

    pub fn signed(value: i128, width: u32) -> Self {
        Self::new(value as u128, width, Kind::Signed)
    }

    pub fn truth(holds: bool) -> Self {
        Self::unsigned(holds.into(), 1)
    }

    pub fn pattern(bits: u128, format: Format) -> Self {
        Self::new(bits, format.width(), Kind::Float(format))
    }

    pub fn float(value: f64, format: Format) -> Self {
        Self::rounded(value, format, false)
    }

    pub fn rounded(value: f64, format: Format, toward_zero: bool) -> Self {
        let magnitude = match format {
            _ if value.is_nan() => return Self::pattern(format.nan(), format),
            _ if value.is_infinite() => format.infinity(),
            Format::F64 => value.abs().to_bits().into(),
            _ => {
                let (bias, fraction) = (format.bias() as i32, format.fraction_width());
                let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(1 - bias);
                let scaled = value.abs() * 2f64.powi(fraction as i32 - exponent);
                let significand = if toward_zero { scaled.trunc() } else { scaled.round_ties_even() };
                let bits = (((exponent + bias - 1) as u128) << fraction) + significand as u128;
                bits.min(format.infinity() - u128::from(toward_zero))
            }
        };
        Self::pattern(u128::from(value.is_sign_negative()) << (format.width() - 1) | magnitude, format)
    }

    pub fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind { Some(format) } else { None }
    }

    pub fn sign(self) -> bool {
        self.bits >> (self.width - 1) == 1
    }

    pub fn integer(self) -> i128 {
        let extension = if self.kind == Kind::Signed && self.sign() { !ones(self.width) } else { 0 };
        (self.bits | extension) as i128
    }

    pub fn exponent(self) -> i32 {
        self.format().map_or(0, |format| (self.bits >> format.fraction_width() & ones(format.exponent_width())) as i32)
    }

    pub fn real(self) -> f64 {
        let Some(format) = self.format() else { return self.integer() as f64 };
        let (width, fraction) = (format.fraction_width(), self.bits & ones(format.fraction_width()));
        let magnitude = match self.exponent() {
            _ if format == Format::F64 => return f64::from_bits(self.bits as u64),
            top if top as u128 == ones(format.exponent_width()) => {
                [f64::INFINITY, f64::NAN][usize::from(fraction != 0)]
            }
            exponent => {
                let significand = fraction | u128::from(exponent > 0) << width;
                significand as f64 * 2f64.powi(exponent.max(1) - format.bias() as i32 - width as i32)
            }
        };
        if self.sign() { -magnitude } else { magnitude }
    }

    pub fn is_signalling(self) -> bool {
        self.real().is_nan() && self.format().is_some_and(|format| self.bits & format.quiet_bit() == 0)
    }

    /// The same number in another format. A NaN keeps its payload, and stays signalling if it is.
    pub fn converted(self, to: Format) -> Self {
        let Some(from) = self.format().filter(|_| self.real().is_nan()) else { return Self::float(self.real(), to) };
        let payload = (self.bits & ones(from.fraction_width())) << to.fraction_width() >> from.fraction_width();
        Self::pattern(u128::from(self.sign()) << (to.width() - 1) | to.infinity() | payload.max(1), to)
    }

    pub fn quieted(self) -> Self {
        let quiet = self.format().filter(|_| self.real().is_nan()).map_or(0, Format::quiet_bit);
        Self { bits: self.bits | quiet, ..self }
    }

    /// A float converts to another float; anything else keeps its bits, extended by its own sign.
    pub fn cast(self, width: u32, kind: Kind) -> Self {
        match (self.kind, kind) {
            (Kind::Float(_), Kind::Float(to)) => self.converted(to),
            _ => Self::new(self.integer() as u128, width, kind),
        }
    }

    /// As in C, integers narrower than 32 bits are widened first.
    pub fn binary(self, operator: &str, other: Self) -> Option<Self> {
        let format = self.format().into_iter().chain(other.format()).max_by_key(|format| format.width());
        let order = match format {
            Some(_) => self.real().partial_cmp(&other.real()),
            None => Some(self.integer().cmp(&other.integer())),
        };
        let relation = |holds: fn(std::cmp::Ordering) -> bool| Some(Self::truth(order.is_some_and(holds)));
        let (x, y, a, b) = (self.real(), other.real(), self.integer(), other.integer());
        let bits = match (operator, format) {
            ("==", _) => return relation(|order| order.is_eq()),
            ("!=", _) => return Some(Self::truth(order.is_none_or(|order| order.is_ne()))),
            ("<>", _) => return relation(|order| order.is_ne()),
            ("<", _) => return relation(|order| order.is_lt()),
            ("<=", _) => return relation(|order| order.is_le()),
            (">", _) => return relation(|order| order.is_gt()),
            (">=", _) => return relation(|order| order.is_ge()),
            ("&&", _) => return Some(Self::truth(a != 0 && b != 0)),
            ("||", _) => return Some(Self::truth(a != 0 || b != 0)),
            ("**", _) => return Some(Self::float(x.powf(y), Format::F64)),
            ("+", Some(format)) => return Some(Self::float(x + y, format)),
            ("-", Some(format)) => return Some(Self::float(x - y, format)),
            ("*", Some(format)) => return Some(Self::float(x * y, format)),
            ("/", Some(format)) => return Some(Self::float(x / y, format)),
            ("<<", _) => return Some(Self::new((a << b.min(127)) as u128, self.width.max(32), self.kind)),
            (">>", _) => return Some(Self::new((a >> b.min(127)) as u128, self.width.max(32), self.kind)),
            ("+", _) => a.wrapping_add(b),
            ("-", _) => a.wrapping_sub(b),
            ("*", _) => a.wrapping_mul(b),
            ("/", _) => a.checked_div(b)?,
            ("%", _) => a.checked_rem(b)?,
            ("&", _) => a & b,
            ("|", _) => a | b,
            ("^", _) => a ^ b,
            _ => return None,
        };
        let kind = if self.kind == other.kind { self.kind } else { Kind::Unsigned };
        Some(Self::new(bits as u128, self.width.max(other.width).max(32), kind))
    }
}
