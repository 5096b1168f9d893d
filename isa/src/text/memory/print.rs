//! Spells a load or store.

use super::mnemonic::WIDTHS;
use crate::text::error::{SyntaxError, invalid};
use crate::{Features, MemoryAccess, Register, Statement, Target, Unit};

impl MemoryAccess {
    /// The instruction that makes this access of one part, at an address in registers, in any memory but a buffer or
    /// scratch. The reader checks it against the operand rules.
    pub fn statement(&self, target: &Target) -> Result<Statement, SyntaxError> {
        let text = self.text(target).ok_or_else(|| invalid("no instruction makes this access"))?;
        match Statement::read(&text, target) {
            Ok(statement) if statement.access() == Some(self) => Ok(statement),
            Ok(_) => Err(invalid(format!("`{text}` makes another access"))),
            Err(error) => Err(SyntaxError { message: format!("`{text}`: {}", error.message), ..error }),
        }
    }

    fn mnemonic(&self, target: &Target) -> Option<String> {
        let (is_renamed, is_shared) = (target.has(Features::GFX11_UP), self.unit == Unit::Shared);
        let unit = match self.unit {
            Unit::Scalar => "s",
            Unit::Shared => "ds",
            Unit::Flat => "flat",
            Unit::Global => "global",
            Unit::Buffer | Unit::Scratch => return None,
        };
        let verb =
            if is_shared && !is_renamed { ["read", "write"] } else { ["load", "store"] }[usize::from(self.store)];
        // A half that is loaded into a half has no sign, and only LDS names it as if it were extended.
        let fills_half = self.half.is_some() && self.size == 2;
        let extends = self.size < 4 && !self.store && (!fills_half || is_shared);
        let (old, new, ..) = WIDTHS.into_iter().find(|&(_, name, size, signed)| {
            (size, signed, !name.starts_with('b')) == (self.size, self.signed && !fills_half, extends)
        })?;
        let width = if is_renamed || is_shared { new } else { old };
        let half = self.half.map_or("", |half| if half == 1 { "_d16_hi" } else { "_d16" });
        Some(match is_renamed && !is_shared {
            true => format!("{unit}_{verb}{half}_{width}"),
            false => format!("{unit}_{verb}_{width}{half}"),
        })
    }

    fn text(&self, target: &Target) -> Option<String> {
        let [(data, offset)] = self.parts[..] else { return None };
        let addends = self.addends.iter().map(|addend| addend.register()).collect::<Option<Vec<Register>>>()?;
        let with_data = |address| if self.store { format!("{address}, {data}") } else { format!("{data}, {address}") };
        let immediate = if offset == 0 { String::new() } else { format!(" offset:{offset}") };
        let operands = match (self.unit, &addends[..]) {
            (Unit::Scalar, &[base]) => format!("{data}, {base}, {offset:#x}"),
            (Unit::Scalar, &[index, base]) => format!("{data}, {base}, {index}{immediate}"),
            (Unit::Global, &[address]) => format!("{}, off{immediate}", with_data(address)),
            (Unit::Global, &[base, index]) => format!("{}, {base}{immediate}", with_data(index)),
            (_, &[address]) => with_data(address) + &immediate,
            _ => return None,
        };
        let policy: String = self.policy.modifiers().flat_map(|modifier| [" ", modifier]).collect();
        Some(format!("{} {operands}{policy}", self.mnemonic(target)?))
    }
}
