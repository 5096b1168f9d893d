//! Reads registers, constants and source modifiers.

use super::error::{Parsed, invalid, unsupported};
use crate::operand::INLINE_FLOATS;
use crate::{Modifiers, Operand, Part, Register, Ty};
use lanesmith_bits::{Bv, Word};

/// A decimal, hexadecimal, binary or octal number.
pub fn integer(text: &str) -> Option<i64> {
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let magnitude = match digits.get(..2) {
        Some("0x" | "0X") => u64::from_str_radix(&digits[2..], 16),
        Some("0b") => u64::from_str_radix(&digits[2..], 2),
        Some(_) if digits.starts_with('0') => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    magnitude.ok().map(|magnitude| if negative { (magnitude as i64).wrapping_neg() } else { magnitude as i64 })
}

pub(super) fn register(text: &str) -> Option<Register> {
    if let Some((_, register)) = Register::NAMED.iter().find(|(name, _)| *name == text) {
        return Some(*register);
    }
    let files = [
        ("v", Register::vector(0), Register::FIRST_ACCUMULATOR),
        ("s", Register::scalar(0), Register::VCC.index),
        ("ttmp", Register::TTMP, 16),
        ("acc", Register::accumulator(0), 256),
        ("a", Register::accumulator(0), 256),
    ];
    let (range, start, size) =
        files.into_iter().find_map(|(prefix, start, size)| Some((text.strip_prefix(prefix)?, start, size)))?;
    let range = range.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(range);
    let (first, last) = range.split_once(':').unwrap_or((range, range));
    let (first, last) = (first.trim().parse::<u8>().ok()?, last.trim().parse::<u8>().ok()?);
    Some(start.word(first).spanning(last.checked_sub(first)?.checked_add(1)?)).filter(|_| u16::from(last) < size)
}

/// A source such as `src_scc`, at the width of its use.
fn read_only_register(text: &str, ty: Ty) -> Option<Parsed<Register>> {
    let is_named = |name: &str| name == text || name.strip_prefix("src_") == Some(text);
    let (_, widest, _) = Register::READ_ONLY.into_iter().find(|(name, ..)| is_named(name))?;
    Some(match ty.registers() {
        count if count == 1 || count == widest.count && !ty.is_packed() => Ok(widest.spanning(count)),
        _ => Err(unsupported(format!("the special register `{text}` as an operand of this width"))),
    })
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a register")]
pub struct UnknownRegister(String);

impl std::str::FromStr for Register {
    type Err = UnknownRegister;

    fn from_str(text: &str) -> Result<Self, UnknownRegister> {
        register(text).ok_or_else(|| UnknownRegister(text.into()))
    }
}

/// The first word of a line, and the rest.
pub(super) fn first_word(code: &str) -> (&str, &str) {
    code.split_once(char::is_whitespace).map_or((code, ""), |(word, rest)| (word, rest.trim()))
}

/// A register, and which half of it if the text says.
pub(super) fn register_half(text: &str) -> Parsed<(Register, Option<u8>)> {
    let (name, half) = match text.rsplit_once('.') {
        Some((name, half @ ("l" | "h"))) if name.starts_with('v') => (name, Some(u8::from(half == "h"))),
        _ => (text, None),
    };
    let special = ["src_", "ttmp", "tba", "tma", "scc", "vccz", "execz", "lds_direct", "a"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    match register(name) {
        Some(register) => Ok((register, half)),
        None if special => Err(unsupported(format!("the special register `{name}`"))),
        None => Err(invalid(format!("`{text}` is not a register or a constant"))),
    }
}

/// Splits at commas and spaces, but not inside brackets or bars.
pub(super) fn split(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut in_bars) = (Vec::new(), 0, 0, false);
    for (at, character) in text.char_indices().chain([(text.len(), ' ')]) {
        depth += i32::from("([".contains(character)) - i32::from(")]".contains(character));
        in_bars ^= character == '|';
        if at == text.len() || depth == 0 && !in_bars && (character == ',' || character.is_whitespace()) {
            items.extend(Some(&text[start..at]).filter(|item| !item.is_empty()));
            start = at + character.len_utf8();
        }
    }
    items
}

/// A source with its modifiers, and which half it names if it does.
pub(super) type Source = (Operand, Modifiers, Option<u8>);

pub(super) fn source(text: &str, ty: Ty) -> Parsed<Source> {
    let (mut text, mut modifiers) = (text, Modifiers::default());
    let mut unwrap = |open: &str, close: &str| {
        let inner = text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
        let is_number =
            open == "-" && inner.is_some_and(|inner| inner.starts_with(|first: char| first.is_ascii_digit()));
        inner.filter(|_| !is_number).inspect(|inner| text = inner.trim()).is_some()
    };
    modifiers.sext = unwrap("sext(", ")");
    modifiers.neg = unwrap("neg(", ")") || unwrap("-", "");
    modifiers.abs = unwrap("abs(", ")") || unwrap("|", "|");
    if text.starts_with(|first: char| first.is_ascii_digit() || first == '-') {
        return Ok((Operand::Constant(constant(text, ty)?), modifiers, None));
    }
    if let Some(register) = read_only_register(text, ty) {
        return Ok((Operand::Register(register?), modifiers, None));
    }
    if text.contains('@') || text.starts_with("lit") {
        return Err(unsupported(format!("the operand `{text}`")));
    }
    let (register, half) = register_half(text)?;
    modifiers.part = if half == Some(1) { Part::Half(1) } else { Part::Whole };
    Ok((Operand::Register(register), modifiers, half))
}

fn constant(text: &str, ty: Ty) -> Parsed<u64> {
    let too_wide = || invalid(format!("`{text}` does not fit the operand"));
    let Some(value) = integer(text) else {
        let value: f64 = text.parse().map_err(|_| invalid(format!("`{text}` is not a number")))?;
        let bits = ty.constant_format().encode(value) as u64;
        let inline = INLINE_FLOATS.iter().position(|(_, known)| *known == value && ty.width() < 64);
        return match (inline, ty) {
            (Some(index), _) => Ok(ty.inline_floats()[index]),
            _ if ty.is_inline(bits) => Ok(bits),
            (_, Ty::F64) => Ok(bits & !0xffff_ffff),
            (_, Ty::I16) => Err(unsupported(format!("the float `{text}` as a 16-bit integer"))),
            (_, Ty::U64 | Ty::I64) => Err(too_wide()),
            _ => Ok(bits),
        };
    };
    if ty.width() == 64 && !ty.is_packed() && ty.is_inline(value as u64) {
        return Ok(value as u64);
    }
    let width = ty.width().min(32);
    let truncated = Bv::new(width, value as u128);
    if truncated.signed() != value.into() && truncated.bits() != value as u128 {
        return Err(too_wide());
    }
    let extended = truncated.sext(32).bits() as u32;
    // The assembler takes 0xffff for the inline -1 only where the operand is a float.
    let inline = width == 16 && ty.inline_integer(extended.into()).is_some() && (ty != Ty::I16 || value < 0);
    let literal = if inline { extended } else { truncated.bits() as u32 };
    let bits = ty.expand_literal(literal);
    match ty == Ty::I64 && ty.is_inline(bits) {
        true => Err(unsupported(format!("the literal `{text}`, which extends to an inline constant"))),
        false => Ok(bits),
    }
}
