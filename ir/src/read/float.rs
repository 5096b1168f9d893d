//! Float literals, in the spellings of LLVM 14 to 23.

use super::lexer::{Kind, Lexer};
use lanesmith_bits::{Bv, Format, Word, ones};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, Round};
use std::borrow::Cow;

fn hex(digits: &str) -> Option<u128> {
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+')).map(u128::from)
}

/// The bits of a literal, or `None` if it is none of this format.
pub(super) fn literal(text: &str, format: Format) -> Option<u128> {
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

/// A decimal or C99 hexadecimal number, rounded once. As in LLVM, one that rounds to infinity or to zero is an error.
fn rounded<F: Float>(text: &str) -> Option<u128> {
    let parsed = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
    let is_lost = parsed.value.is_infinite() || parsed.value.is_zero() && !parsed.status.is_empty();
    (!is_lost).then(|| parsed.value.to_bits())
}

fn older_spelling(bits: u128, format: Format) -> String {
    let value = format.of(Bv::new(format.width(), bits));
    match format {
        Format::F16 => format!("0xH{bits:04X}"),
        Format::Bf16 => format!("0xR{bits:04X}"),
        // A conversion would quiet it.
        Format::F32 if value.is_nan().is_set() => {
            format!("0x{:016X}", value.sign().bits() << 63 | 0x7ff << 52 | value.fraction().bits() << 29)
        }
        Format::F32 => format!("0x{:016X}", value.convert(Format::F64).bits.bits()),
        Format::F64 => format!("0x{bits:016X}"),
    }
}

/// IR with the literals that only LLVM 23 and later read respelled as every LLVM reads them.
pub fn with_older_literals(text: &str) -> Cow<'_, str> {
    let (mut lexer, mut format, mut result, mut copied) = (Lexer::new(text), None, String::new(), 0);
    let tokens = std::iter::repeat_with(|| lexer.next()).take_while(|token| token.kind != Kind::End);
    // The type of a literal is the last float type before it.
    for token in tokens.filter(|token| token.kind == Kind::Word) {
        format = match token.text {
            "half" => Some(Format::F16),
            "bfloat" => Some(Format::Bf16),
            "float" => Some(Format::F32),
            "double" => Some(Format::F64),
            "fp128" | "x86_fp80" | "ppc_fp128" => None,
            _ => format,
        };
        // `inf`, `nan` and `qnan` without a sign are classes of `nofpclass`.
        let may_be_literal =
            token.text.starts_with(['+', '-']) || token.text.starts_with("f0x") || token.text.contains('.');
        let Some(format) = format.filter(|&format| may_be_literal && older_literal(token.text, format).is_none())
        else {
            continue;
        };
        if let Some(bits) = newer_literal(token.text, format) {
            result = result + &text[copied..token.offset] + &older_spelling(bits, format);
            copied = token.offset + token.text.len();
        }
    }
    if copied == 0 { text.into() } else { (result + &text[copied..]).into() }
}
