//! Reads the operands of memory instructions, one after the other.

use crate::text::error::{Parsed, SyntaxError, invalid, unsupported};
use crate::text::operands::{integer, register, register_half, source};
use crate::{Features, Operand, Register, Target, Ty};

fn checked(text: &str, found: Register, vector: bool, count: u32, target: &Target) -> Parsed<Register> {
    let alignment = match vector {
        true => count.min(if target.has(Features::GFX90A) { 2 } else { 1 }),
        false => count.next_power_of_two().min(4),
    };
    let exists = match found.is_null() {
        true => target.has(Features::GFX10_UP),
        false => vector || !found.is_beyond_one_lane() || found.exists_on(target),
    };
    let fits =
        found.is_vector() == vector && u32::from(found.count) == count && u32::from(found.index) % alignment == 0;
    let kind = if vector { "vector" } else { "scalar" };
    match exists && fits {
        true => Ok(found),
        false => Err(invalid(format!("expected {count} aligned {kind} register(s), found `{text}`"))),
    }
}

pub(in crate::text) fn registers(text: &str, vector: bool, count: u32, target: &Target) -> Parsed<Register> {
    match register_half(text)? {
        (found, None) if !found.is_accumulator() => checked(text, found, vector, count, target),
        _ => Err(invalid(format!("this operand cannot be `{text}`"))),
    }
}

/// Vector registers, or accumulation registers if the operand takes those.
pub(in crate::text) fn data_registers(text: &str, count: u32, accumulates: bool, target: &Target) -> Parsed<Register> {
    match register(text) {
        Some(found) if accumulates => checked(text, found, true, count, target),
        _ => registers(text, true, count, target),
    }
}

pub(in crate::text) fn scalar_or_constant(text: &str) -> Parsed<Operand> {
    match source(text, Ty::I32)? {
        (Operand::Register(found), ..) if found.is_derived() => {
            Err(unsupported(format!("the special register `{text}`")))
        }
        (operand, modifiers, None)
            if modifiers == Default::default()
                && operand.register().is_none_or(|register| !register.is_vector() && register.count == 1) =>
        {
            Ok(operand)
        }
        _ => Err(invalid(format!("expected a scalar register or a constant, found `{text}`"))),
    }
}

pub(super) fn mismatch() -> SyntaxError {
    invalid("these are not the operands of this memory instruction")
}

/// The operands that have yet to be read.
pub(super) struct Operands<'t> {
    pub items: std::slice::Iter<'t, &'t str>,
    pub target: &'t Target,
}

impl<'t> Operands<'t> {
    pub fn text(&mut self) -> Parsed<&'t str> {
        self.items.next().copied().ok_or_else(mismatch)
    }

    pub fn scalar(&mut self, count: u32) -> Parsed<Register> {
        registers(self.text()?, false, count, self.target)
    }

    pub fn vector(&mut self, count: u32) -> Parsed<Register> {
        registers(self.text()?, true, count, self.target)
    }

    pub fn data(&mut self, count: u32) -> Parsed<Register> {
        data_registers(self.text()?, count, self.target.has(Features::GFX90A), self.target)
    }

    pub fn unless_off(&mut self, vector: bool, count: u32) -> Parsed<Option<Register>> {
        let text = self.text()?;
        (text != "off").then(|| registers(text, vector, count, self.target)).transpose()
    }

    /// The offset of a scalar instruction: a register, a number or nothing. `immediate` is its `offset:` modifier.
    pub fn scalar_offset(&mut self, immediate: Option<i64>) -> Parsed<(Option<Register>, i64)> {
        match (self.items.next().map(|text| (integer(text), text)), immediate) {
            (Some((Some(offset), _)), None) => Ok((None, offset)),
            (Some((None, text)), _) if immediate.is_none() || self.target.has(Features::GFX9_UP) => {
                Ok((Some(registers(text, false, 1, self.target)?), immediate.unwrap_or(0)))
            }
            (None, None) => Ok((None, 0)),
            _ => Err(mismatch()),
        }
    }

    pub fn finish(mut self) -> Parsed<()> {
        self.items.next().map_or(Ok(()), |_| Err(mismatch()))
    }
}
