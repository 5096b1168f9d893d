//! The attributes of values.

use super::aliasing::Aliasing;
use crate::program::Flags;
use crate::types::Type;
use lanesmith_bits::{Bv, Word};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    #[default]
    None,
    Zero,
    Sign,
}

/// The freedom that one instruction has in its result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Accuracy {
    pub flags: Flags,
    /// The error that `!fpmath` allows, in units of the last place.
    pub ulps: f32,
}

/// The attributes of a parameter or a result, or the metadata of an instruction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    pub extension: Extension,
    pub inreg: bool,
    pub noalias: bool,
    pub alignment: Option<u64>,
    /// The bytes behind a pointer that may be read.
    pub dereferenceable: u64,
    /// The type behind a `byref` kernel argument.
    pub by_reference: Option<Type>,
    pub is_read_only: bool,
    pub is_write_only: bool,
    pub(crate) aliasing: Option<Box<Aliasing>>,
    pub(crate) noundef: bool,
    pub(crate) nonnull: bool,
    /// Half-open ranges that may wrap. A value outside all of them is poison.
    pub(crate) ranges: Vec<(u128, u128)>,
    /// The float classes that are poison.
    pub(crate) excluded_classes: u16,
    /// Of the flags, only the `INEXACT` ones that are written.
    pub(crate) accuracy: Accuracy,
}

impl Attributes {
    /// The fewest low bits of which each value in the ranges is an extension, and whether with its sign. `None` if that
    /// is all `width`.
    pub(crate) fn significant_bits(&self, width: u32) -> Option<(u32, bool)> {
        let needed = |is_signed: bool| {
            let of_range = |&(low, end): &(u128, u128)| {
                let (low, high) = (Bv::new(width, low), Bv::new(width, end.wrapping_sub(1)));
                let magnitude = |bound: Bv| if is_signed && bound.sign().is_set() { !bound } else { bound }.bits();
                let bits = u128::BITS - (magnitude(low) | magnitude(high)).leading_zeros() + u32::from(is_signed);
                if high.less(low, is_signed).is_set() { width } else { bits.max(1) }
            };
            Some((self.ranges.iter().map(of_range).max()?, is_signed))
        };
        needed(false).min(needed(true)).filter(|&(bits, _)| bits < width)
    }
}
