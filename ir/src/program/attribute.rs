//! Attributes, and the metadata that is attached to instructions and symbols.

use super::operand::{MetadataValue, Operand};
use crate::name::{Name, Text};
use crate::types::Type;
use smol_str::SmolStr;

/// The number of an attribute group, such as `#0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupId(pub u32);

/// An attribute of a value, call or function, or a property of a symbol such as its section.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    /// Such as `noundef` or `hidden`.
    Word(SmolStr),
    /// `"key"` or `"key"="value"`.
    Pair(Text, Option<Text>),
    Group(GroupId),
    Align(u64),
    /// Such as `dereferenceable(8)` or `addrspace(3)`.
    Number(SmolStr, u64),
    /// Such as `byref(i32)`.
    Type(SmolStr, Type),
    /// Such as `section ".text"`.
    Text(SmolStr, Text),
    /// Such as `personality ptr @f`.
    Constant(SmolStr, Box<Operand>),
    /// The lower and the upper bound.
    Range(Box<[Operand; 2]>),
    /// The excluded classes, as a mask for `llvm.is.fpclass`.
    NoFpClass(u16),
    /// Without a name, the comdat has the name of its symbol.
    Comdat(Option<Name>),
    /// Any other attribute, such as `memory(none)`: its name, and the rest as it is written.
    Verbatim(SmolStr, SmolStr),
}

/// Such as `!dbg !7`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attachment {
    pub kind: Name,
    pub node: MetadataValue,
}

/// The names within `nofpclass`, with the wider classes before their parts.
#[rustfmt::skip]
pub(crate) const FLOAT_CLASSES: [(u16, &str); 16] = [
    (0x3ff, "all"), (0x003, "nan"), (0x001, "snan"), (0x002, "qnan"), (0x204, "inf"), (0x004, "ninf"), (0x200, "pinf"),
    (0x060, "zero"), (0x020, "nzero"), (0x040, "pzero"), (0x090, "sub"), (0x010, "nsub"), (0x080, "psub"),
    (0x108, "norm"), (0x008, "nnorm"), (0x100, "pnorm"),
];

impl Attribute {
    pub fn word(word: &str) -> Self {
        Attribute::Word(word.into())
    }

    pub fn pair(key: &str, value: &str) -> Self {
        Attribute::Pair(Text::new(key), Some(Text::new(value)))
    }

    /// The keyword that starts the attribute. A pair and a group have none.
    pub fn keyword(&self) -> Option<&str> {
        Some(match self {
            Attribute::Pair(..) | Attribute::Group(_) => return None,
            Attribute::Align(_) => "align",
            Attribute::Range(_) => "range",
            Attribute::NoFpClass(_) => "nofpclass",
            Attribute::Comdat(_) => "comdat",
            Attribute::Word(word)
            | Attribute::Number(word, _)
            | Attribute::Type(word, _)
            | Attribute::Text(word, _)
            | Attribute::Constant(word, _)
            | Attribute::Verbatim(word, _) => word,
        })
    }

    /// Whether the attribute decides which register holds a value, or how the value is extended there.
    pub fn affects_registers(&self) -> bool {
        matches!(self.keyword(), Some("inreg" | "zeroext" | "signext"))
    }
}
