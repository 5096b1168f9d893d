//! The stated meanings of the complex patterns that fold source modifiers.
//!
//! Each matches a value, and gives a register and the modifiers through which an instruction reads that value from it.

use super::types::Type;
use crate::pseudo::{ABS_OR_NEG_HI, NEG, OP_SEL_0, OP_SEL_1};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folding {
    /// Gives the value itself, and zero for all its other operands.
    Nothing,
    /// Folds `fneg` and `fabs`, or with `false` only `fneg`.
    Signs(bool),
    /// Folds negations and swaps of the two halves.
    Packed,
    /// Folds an extension from either half, and signs. With `true` the extension must be there.
    Mixed(bool),
    /// Turns a constant that says whether a dot product's source is signed into its modifiers.
    Signedness,
}

impl Folding {
    pub fn of(function: &str, ty: Type) -> Option<Self> {
        let is_float = ty.format.is_some();
        Some(match function.strip_prefix("Select")? {
            // These also fold the masks that change the sign bit of an integer.
            "VOP3ModsNonCanonicalizing" if ty.lanes == 1 && ty.width > 1 => Self::Signs(true),
            "VOP3Mods" | "VOP3Mods0" | "VOP3OpSelMods" if is_float && ty.lanes == 1 => Self::Signs(true),
            "VOP3BMods" | "VOP3BMods0" if is_float && ty.lanes == 1 => Self::Signs(false),
            "VOP3Mods" | "VOP3Mods0" | "VOP3OpSelMods" if !is_float => Self::Nothing,
            "VOP3NoMods" | "VOP3OMods" | "VOP3OpSel" => Self::Nothing,
            "VOP3PMods" | "VOP3PModsDOT" if ty.lanes == 2 || !is_float && ty.lanes == 1 => Self::Packed,
            "VOP3PMadMixMods" if is_float && ty.bits() == 32 && ty.lanes == 1 => Self::Mixed(false),
            "VOP3PMadMixModsExt" if is_float && ty.bits() == 32 && ty.lanes == 1 => Self::Mixed(true),
            "VOP3PModsNeg" if ty.width == 1 => Self::Signedness,
            _ => return None,
        })
    }

    /// The values of the modifiers to check. Where they always travel with their register, `are_paired`, signs and
    /// swaps do on both sides what some other register would, so they add nothing.
    pub fn values(self, ty: Type, are_paired: bool) -> Vec<u32> {
        let signs = |all: &[u32]| if are_paired { vec![0] } else { all.to_vec() };
        let crossed = |a: Vec<u32>, b: Vec<u32>| a.iter().flat_map(|a| b.iter().map(move |b| a | b)).collect();
        let both = [0, NEG, ABS_OR_NEG_HI, NEG | ABS_OR_NEG_HI];
        match self {
            Self::Nothing => vec![0],
            Self::Signs(has_abs) => signs(&both[..if has_abs { 4 } else { 2 }]),
            Self::Packed if are_paired || ty.lanes == 1 => vec![OP_SEL_1],
            Self::Packed => {
                let negations = if ty.format.is_some() { both.to_vec() } else { vec![0] };
                crossed(vec![OP_SEL_1, 0, OP_SEL_0, OP_SEL_0 | OP_SEL_1], negations)
            }
            Self::Mixed(is_extended) => {
                let parts = [0, OP_SEL_1, OP_SEL_1 | OP_SEL_0];
                crossed(parts[is_extended.into()..if are_paired { 2 } else { 3 }].to_vec(), signs(&both))
            }
            Self::Signedness => vec![OP_SEL_1, OP_SEL_1 | NEG],
        }
    }

    /// A formula for the matched value, in which `$0` is the register.
    pub fn formula(self, ty: Type, modifiers: u32) -> String {
        let has = |bit: u32| modifiers & bit != 0;
        let signed = |value: String, width: u32, is_absolute: bool, is_negated: bool| {
            let sign = 1_u64 << (width - 1);
            let value = if is_absolute { format!("(and {value}, {:#x})", sign - 1) } else { value };
            if is_negated { format!("(xor {value}, {sign:#x})") } else { value }
        };
        let half = |width: u32, is_high: bool| format!("({}:i{width} $0)", if is_high { "high" } else { "trunc" });
        match self {
            Self::Packed if modifiers != OP_SEL_1 => {
                let high = signed(half(ty.width, has(OP_SEL_1)), ty.width, false, has(ABS_OR_NEG_HI));
                format!("(concat {high}, {})", signed(half(ty.width, has(OP_SEL_0)), ty.width, false, has(NEG)))
            }
            Self::Mixed(_) if has(OP_SEL_1) => {
                format!("(fpcast:f32:f16 {})", signed(half(16, has(OP_SEL_0)), 16, has(ABS_OR_NEG_HI), has(NEG)))
            }
            Self::Signedness => format!("i1:{}", modifiers & NEG),
            _ => signed("$0".into(), ty.width, has(ABS_OR_NEG_HI), has(NEG)),
        }
    }
}
