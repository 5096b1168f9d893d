//! Integer and float literals, in the spellings of LLVM 14 to 23.

use lanesmith_bits::{Bv, Format, Word, ones};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, Round};

/// The low 128 bits of an integer literal.
pub(crate) fn integer(text: &str) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("u0x") {
        return u128::from_str_radix(digits, 16).ok();
    }
    if let Some(digits) = text.strip_prefix("s0x") {
        // LLVM takes the top set bit as the sign.
        let bits = u128::from_str_radix(digits, 16).ok()?;
        return Some(Bv::new((128 - bits.leading_zeros()).max(1), bits).signed() as u128);
    }
    text.parse::<i128>().map(|value| value as u128).or_else(|_| text.parse()).ok()
}

fn hex(digits: &str) -> Option<u128> {
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+')).map(u128::from)
}

/// The bits of a float literal, or `None` if the text spells no value of this format.
pub(crate) fn float(text: &str, format: Format) -> Option<u128> {
    older_literal(text, format).or_else(|| newer_literal(text, format))
}

/// Up to LLVM 22, a literal is the bits of a 16-bit float, or a double that the format holds exactly.
fn older_literal(text: &str, format: Format) -> Option<u128> {
    let double = match (text.get(..3), text.strip_prefix("0x"), format) {
        (Some("0xH"), _, Format::F16) | (Some("0xR"), _, Format::Bf16) => {
            return hex(&text[3..]).filter(|&bits| bits <= ones(16));
        }
        (_, Some(digits), _) => hex(digits)?,
        _ => text.parse::<f64>().ok().filter(|value| value.is_finite())?.to_bits().into(),
    };
    let wide = Format::F64.of(Bv::new(64, double));
    let narrow = wide.convert(format);
    if wide.is_nan().is_set() {
        let payload = wide.fraction().high(format.fraction_width());
        return Some(narrow.with_sign(wide.sign()).bits.with_field(0, payload).bits());
    }
    (narrow.convert(Format::F64).bits == wide.bits).then_some(narrow.bits.bits())
}

fn newer_literal(text: &str, format: Format) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("f0x") {
        return hex(digits).filter(|&bits| bits <= ones(format.width()));
    }
    let (magnitude, quiet) = (text.strip_prefix(['+', '-']).unwrap_or(text), 1 << (format.fraction_width() - 1));
    let payload =
        |opening: &str| hex(magnitude.strip_prefix(opening)?.strip_suffix(')')?).filter(|&payload| payload < quiet);
    let special = match magnitude {
        "inf" => Some(0),
        "qnan" | "nan" => Some(quiet),
        _ => payload("nan(0x").map(|bits| bits | quiet).or(payload("snan(0x").filter(|&bits| bits != 0)),
    };
    let (sign, exponent) = (u128::from(text.starts_with('-')), ones(format.exponent_width()));
    match (special, format) {
        (Some(fraction), _) => Some(sign << (format.width() - 1) | exponent << format.fraction_width() | fraction),
        _ if !magnitude.starts_with(|first: char| first.is_ascii_digit()) || !magnitude.contains('.') => None,
        (_, Format::F16) => rounded::<Half>(text),
        (_, Format::Bf16) => rounded::<BFloat>(text),
        (_, Format::F32) => rounded::<Single>(text),
        (_, Format::F64) => rounded::<Double>(text),
    }
}

/// A decimal or C99 hexadecimal number, rounded once. As in LLVM, a number that rounds to infinity or to zero is an error.
fn rounded<F: Float>(text: &str) -> Option<u128> {
    let parsed = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
    let is_lost = parsed.value.is_infinite() || parsed.value.is_zero() && !parsed.status.is_empty();
    (!is_lost).then(|| parsed.value.to_bits())
}

/// A float as LLVM 22 prints it, which every version reads: in decimal if six digits are exact, and else as bits.
pub(crate) fn spell_float(bits: u128, format: Format) -> String {
    let double = match format {
        Format::F16 => return format!("0xH{bits:04X}"),
        Format::Bf16 => return format!("0xR{bits:04X}"),
        // A conversion would quiet a signalling NaN.
        Format::F32 if f32::from_bits(bits as u32).is_nan() => {
            (bits >> 31 << 63 | 0x7ff << 52 | (bits & ones(23)) << 29) as u64
        }
        Format::F32 => f64::from(f32::from_bits(bits as u32)).to_bits(),
        Format::F64 => bits as u64,
    };
    let decimal = format!("{:.5e}", f64::from_bits(double));
    let parts = decimal.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)));
    match parts.filter(|_| decimal.parse().map(f64::to_bits) == Ok(double)) {
        Some((digits, exponent)) => format!("{digits}0e{exponent:+03}"),
        None => format!("0x{double:016X}"),
    }
}
