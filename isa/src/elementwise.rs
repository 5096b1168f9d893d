//! The ALU opcodes on arrays that are not rows of the opcode tables: those with operands longer than two registers,
//! and the roundings to small floats that are stochastic or scaled. Only a whole wave runs them, and the search never
//! sees them.

use crate::{Features, Modifiers, Operand, Register, Target, Ty};
use lanesmith_bits::{Format, Minifloat};
use smallvec::SmallVec;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayElement {
    /// gfx942 reads the formats of eight bits [as its own](Minifloat::fnuz).
    Small(Minifloat),
    Float(Format),
}

impl ArrayElement {
    pub fn width(self) -> u32 {
        match self {
            ArrayElement::Small(format) => format.width(),
            ArrayElement::Float(format) => format.width(),
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Conversion: u8 {
        /// The elements come from two sources in turn.
        const INTERLEAVED = 1;
        /// The next source holds random bits.
        const STOCHASTIC = 1 << 1;
        /// The last source is an f32 whose exponent is the scale.
        const SCALED = 1 << 2;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementOperation {
    Convert {
        from: ArrayElement,
        to: ArrayElement,
        count: u32,
        kind: Conversion,
    },
    /// Four products of these formats, added to an f32.
    Dot([Minifloat; 2]),
    /// `v_mqsad_u32_u8`.
    MaskedDistances,
}

#[derive(Debug, PartialEq, Eq)]
pub struct ElementOpcode {
    pub name: String,
    pub operation: ElementOperation,
    on: Features,
}

type Named = &'static [(&'static str, ArrayElement)];
const SINGLE: Named = &[("f32", ArrayElement::Float(Format::F32))];
const HALVES: Named = &[("f16", ArrayElement::Float(Format::F16)), ("bf16", ArrayElement::Float(Format::Bf16))];
const FLOATS: Named = &[SINGLE[0], HALVES[0], HALVES[1]];
const EIGHT: Named = &[("fp8", ArrayElement::Small(Minifloat::Fp8)), ("bf8", ArrayElement::Small(Minifloat::Bf8))];
const SIX: Named = &[("fp6", ArrayElement::Small(Minifloat::Fp6)), ("bf6", ArrayElement::Small(Minifloat::Bf6))];
const FOUR: Named = &[("fp4", ArrayElement::Small(Minifloat::Fp4))];
const PAIRED: Named = &[EIGHT[0], EIGHT[1], FOUR[0]];
const FP8_PROCESSORS: Features = Features::GFX940.union(Features::GFX12);
const PLAIN: Conversion = Conversion::empty();

/// The middle of a name, its result and source formats, the number of elements, and the kind.
type Conversions = (&'static str, Named, Named, u32, Conversion);
const UNSCALED: [(Conversions, Features); 2] = [
    (("sr_", EIGHT, SINGLE, 1, Conversion::STOCHASTIC), FP8_PROCESSORS),
    (("sr_", HALVES, SINGLE, 1, Conversion::STOCHASTIC), Features::GFX950),
];
const SCALED: [Conversions; 8] = [
    ("pk_", PAIRED, SINGLE, 2, Conversion::INTERLEAVED),
    ("pk_", PAIRED, HALVES, 2, PLAIN),
    ("sr_", EIGHT, FLOATS, 1, Conversion::STOCHASTIC),
    ("sr_pk_", FOUR, FLOATS, 2, Conversion::STOCHASTIC),
    ("pk32_", FLOATS, SIX, 32, PLAIN),
    ("pk32_", SIX, HALVES, 32, PLAIN),
    ("2xpk16_", SIX, SINGLE, 32, Conversion::INTERLEAVED),
    ("sr_pk32_", SIX, FLOATS, 32, Conversion::STOCHASTIC),
];

static ALL: LazyLock<Vec<ElementOpcode>> = LazyLock::new(|| {
    let mut all = Vec::new();
    let scaled = SCALED
        .map(|(stem, to, from, count, kind)| ((stem, to, from, count, kind | Conversion::SCALED), Features::GFX950));
    for ((stem, results, sources, count, kind), on) in UNSCALED.into_iter().chain(scaled) {
        let scale = if kind.contains(Conversion::SCALED) { "scalef32_" } else { "" };
        for &(result, to) in results {
            all.extend(sources.iter().map(|&(source, from)| ElementOpcode {
                name: format!("v_cvt_{scale}{stem}{result}_{source}"),
                operation: ElementOperation::Convert { from, to, count, kind },
                on,
            }));
        }
    }
    let factors = [("fp8", Minifloat::Fp8), ("bf8", Minifloat::Bf8)];
    for (first, a) in factors {
        all.extend(factors.map(|(second, b)| ElementOpcode {
            name: format!("v_dot4_f32_{first}_{second}"),
            operation: ElementOperation::Dot([a, b]),
            on: Features::GFX12,
        }));
    }
    let (name, operation) = ("v_mqsad_u32_u8".into(), ElementOperation::MaskedDistances);
    all.push(ElementOpcode { name, operation, on: Features::ANY });
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
});

impl ElementOpcode {
    /// In the order of their names.
    pub fn all() -> &'static [ElementOpcode] {
        &ALL
    }

    pub(crate) fn named(name: &str) -> Option<&'static ElementOpcode> {
        ALL.binary_search_by(|opcode| opcode.name.as_str().cmp(name)).ok().map(|index| &ALL[index])
    }

    pub fn exists_on(&self, target: &Target) -> bool {
        target.has(self.on)
    }

    /// The bits that it writes. Fewer than 32 leave the rest of their register as it was.
    pub fn result_width(&self) -> u32 {
        match self.operation {
            ElementOperation::Convert { to, count, .. } => to.width() * count,
            ElementOperation::Dot(_) => 32,
            ElementOperation::MaskedDistances => 128,
        }
    }

    /// The bits that it reads of each source, and the type that gives a constant its bits.
    pub fn sources(&self) -> SmallVec<[(u32, Ty); 3]> {
        let (word, single) = ((32, Ty::I32), (32, Ty::F32));
        match self.operation {
            ElementOperation::Convert { from, count, kind, .. } => {
                let arrays = 1 + u32::from(kind.contains(Conversion::INTERLEAVED));
                let ty = match (from, count > 1) {
                    (ArrayElement::Float(Format::F16), false) => Ty::F16,
                    (ArrayElement::Float(Format::F16), true) => Ty::PackedF16,
                    (ArrayElement::Float(Format::Bf16), false) => Ty::Bf16,
                    (ArrayElement::Float(Format::Bf16), true) => Ty::PackedBf16,
                    (ArrayElement::Float(_), _) => Ty::F32,
                    (ArrayElement::Small(_), _) => Ty::I32,
                };
                let others = [(Conversion::STOCHASTIC, word), (Conversion::SCALED, single)];
                let others = others.into_iter().filter_map(|(flag, source)| kind.contains(flag).then_some(source));
                (0..arrays).map(|_| (from.width() * count / arrays, ty)).chain(others).collect()
            }
            ElementOperation::Dot(_) => [word, word, single].into(),
            ElementOperation::MaskedDistances => [(64, Ty::U64), word, (128, Ty::I32)].into(),
        }
    }
}

/// An instruction with an [`ElementOpcode`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Elementwise {
    pub opcode: &'static ElementOpcode,
    pub destination: Register,
    /// Only `neg` and `abs` are among the modifiers, and only on a source that is one float.
    pub sources: SmallVec<[(Operand, Modifiers); 3]>,
    /// The lowest bit that it writes.
    pub result_offset: u32,
    /// Whether LLVM avoids this form for a fault of the hardware, so that its result is unconstrained.
    pub is_unreliable: bool,
}

impl Elementwise {
    pub fn reads(&self) -> Vec<Register> {
        self.sources.iter().filter_map(|(source, _)| source.register()).filter(|source| !source.is_null()).collect()
    }

    /// Whether it writes a byte or a half, and keeps the rest of its destination.
    pub fn keeps_destination(&self) -> bool {
        self.opcode.result_width() < 32
    }

    pub fn is_dot_product(&self) -> bool {
        matches!(self.opcode.operation, ElementOperation::Dot(_))
    }

    /// Whether an emulator's result may differ from the hardware's on ordinary operands.
    pub fn is_approximate(&self, target: &Target) -> bool {
        match self.opcode.operation {
            ElementOperation::Convert { kind, .. } => {
                kind.contains(Conversion::STOCHASTIC) && !target.has(Features::GFX12)
            }
            _ => self.is_dot_product(),
        }
    }
}
