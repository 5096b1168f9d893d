//! One line that is being read, with the checks on its operands.

use crate::encoding::check_register;
use crate::text::error::{Parsed, SyntaxError, invalid, unsupported};
use crate::text::operands::{integer, register_half, source, split};
use crate::{Action, Features, Flow, Operand, Register, Target, Ty, WaveInstruction};
use std::ops::RangeInclusive;

pub(super) type Read = Parsed<WaveInstruction>;

pub(super) struct Words<'t> {
    pub mnemonic: &'t str,
    pub operands: &'t str,
    pub target: &'t Target,
}

impl<'t> Words<'t> {
    /// The instruction of this size, which goes on to the next.
    pub fn instruction(&self, bytes: u32, action: Action) -> WaveInstruction {
        let text = format!("{} {}", self.mnemonic, self.operands).trim_end().to_owned();
        WaveInstruction { text, bytes, flow: Flow::Next, action }
    }

    pub fn invalid(&self, reason: impl std::fmt::Display) -> SyntaxError {
        invalid(format!("`{}`: {reason}", self.mnemonic))
    }

    /// Fails unless the processor has one of these features.
    pub fn needs(&self, any_of: Features) -> Parsed<()> {
        match self.target.has(any_of) {
            true => Ok(()),
            false => Err(invalid(format!("{} does not have `{}`", self.target.name(), self.mnemonic))),
        }
    }

    /// The first `N` operands, and the modifiers after them.
    pub fn with_modifiers<const N: usize>(&self) -> Parsed<([&'t str; N], Vec<&'t str>)> {
        let items = split(self.operands);
        let (operands, modifiers) =
            items.split_first_chunk().ok_or_else(|| invalid(format!("`{}` takes {N} operands", self.mnemonic)))?;
        Ok((*operands, modifiers.to_vec()))
    }

    pub fn exactly<const N: usize>(&self) -> Parsed<[&'t str; N]> {
        let (operands, modifiers) = self.with_modifiers()?;
        modifiers.first().map_or(Ok(operands), |item| Err(self.unknown_modifier(item)))
    }

    /// A modifier, or the rest of an expression, that the assembler may know.
    pub fn unknown_modifier(&self, item: &str) -> SyntaxError {
        unsupported(format!("`{}` with `{item}`", self.mnemonic))
    }

    fn checked(&self, register: Register, count: u8) -> Parsed<Register> {
        check_register(register, count, self.target).map(|()| register).map_err(|reason| self.invalid(reason))
    }

    pub fn scalar(&self, text: &str, count: u8) -> Parsed<Register> {
        match register_half(text)? {
            (register, None) if !register.is_vector() => self.checked(register, count),
            _ => Err(self.invalid(format_args!("`{text}` is not a scalar register"))),
        }
    }

    pub fn vector(&self, text: &str) -> Parsed<Register> {
        match register_half(text)? {
            (register, None) if register.is_vector() => self.checked(register, 1),
            _ => Err(self.invalid(format_args!("`{text}` is not a vector register"))),
        }
    }

    pub fn accumulator(&self, text: &str) -> Parsed<Register> {
        match register_half(text)? {
            (register, None) if register.is_accumulator() && register.count == 1 => Ok(register),
            _ => Err(self.invalid(format_args!("`{text}` is not an accumulation register"))),
        }
    }

    /// A register of either file, or a constant.
    pub fn source(&self, text: &str, ty: Ty) -> Parsed<Operand> {
        match source(text, ty)? {
            (_, modifiers, half) if modifiers != Default::default() || half.is_some() => {
                Err(self.unknown_modifier(text))
            }
            (Operand::Register(register), ..) if register.is_derived() => Err(self.unknown_modifier(text)),
            (Operand::Register(register), ..) => self.checked(register, ty.registers()).map(Operand::Register),
            (constant, ..) => Ok(constant),
        }
    }

    pub fn scalar_source(&self, text: &str, ty: Ty) -> Parsed<Operand> {
        let operand = self.source(text, ty)?;
        if operand.is_vector() { Err(self.invalid(format_args!("`{text}` is not a scalar"))) } else { Ok(operand) }
    }

    pub fn number(&self, text: &str, range: RangeInclusive<i64>) -> Parsed<i64> {
        let number = integer(text.trim()).ok_or_else(|| self.unknown_modifier(text))?;
        if range.contains(&number) { Ok(number) } else { Err(self.invalid(format_args!("`{text}` is out of range"))) }
    }

    /// The one operand, as 16 bits of either sign.
    pub fn immediate(&self) -> Parsed<u16> {
        self.number(self.operands, -0x8000..=0xffff).map(|number| number as u16)
    }
}

/// The bytes of the literal that the operand needs.
pub(super) fn literal_bytes(operand: Operand, ty: Ty) -> u32 {
    4 * u32::from(matches!(operand, Operand::Constant(bits) if !ty.is_inline(bits)))
}

/// The arguments in `name(a, b, c)`.
pub(super) fn arguments<'t>(text: &'t str, name: &str) -> Option<Vec<&'t str>> {
    let inner = text.strip_prefix(name)?.trim_start().strip_prefix('(')?.strip_suffix(')')?;
    Some(inner.split(',').map(str::trim).collect())
}
