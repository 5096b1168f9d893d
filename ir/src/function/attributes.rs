//! The attributes of values.

use super::aliasing::Aliasing;
use crate::types::Type;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    #[default]
    None,
    Zero,
    Sign,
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
}
