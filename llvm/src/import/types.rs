//! The types that registers hold, and sets of them.

use lanesmith_bits::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub lanes: u32,
    /// The width of one lane.
    pub width: u32,
    pub format: Option<Format>,
}

const fn integer(lanes: u32, width: u32) -> Type {
    Type { lanes, width, format: None }
}

const fn float(lanes: u32, format: Format) -> Type {
    Type { lanes, width: format.width(), format: Some(format) }
}

#[rustfmt::skip]
const LEGAL: [(&str, Type); 16] = {
    use Format::*;
    [
        ("i1", integer(1, 1)), ("i16", integer(1, 16)), ("i32 p2 p3 p5 p6", integer(1, 32)), ("i64 p0 p1 p4", integer(1, 64)),
        ("f16", float(1, F16)), ("bf16", float(1, Bf16)), ("f32", float(1, F32)), ("f64", float(1, F64)),
        ("v2i16", integer(2, 16)), ("v2f16", float(2, F16)), ("v2bf16", float(2, Bf16)), ("v2i32", integer(2, 32)),
        ("v2f32", float(2, F32)), ("v4i16", integer(4, 16)), ("v4f16", float(4, F16)), ("v4bf16", float(4, Bf16)),
    ]
};

impl Type {
    pub const WORD: Self = integer(1, 32);

    pub fn named(name: &str) -> Option<Self> {
        LEGAL.iter().find(|(names, _)| names.split(' ').any(|known| known == name)).map(|(_, ty)| *ty)
    }

    pub fn bits(self) -> u32 {
        self.lanes * self.width
    }

    pub fn element(self) -> Self {
        Self { lanes: 1, ..self }
    }
}

/// The types that a node may still have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeSet(u16);

impl TypeSet {
    pub const ANY: Self = Self(u16::MAX);

    pub fn iter(self) -> impl Iterator<Item = Type> {
        LEGAL.iter().enumerate().filter(move |(index, _)| self.0 >> index & 1 == 1).map(|(_, (_, ty))| *ty)
    }

    pub fn keeping(self, is_kept: impl Fn(Type) -> bool) -> Self {
        Self(self.0 & LEGAL.iter().rev().fold(0, |bits, (_, ty)| bits << 1 | u16::from(is_kept(*ty))))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn only(self) -> Option<Type> {
        self.iter().next().filter(|_| self.0.count_ones() == 1)
    }
}
