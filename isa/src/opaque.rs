//! Instructions that have no meaning in the model, described by what they may touch.

use crate::{Counter, Register, Unit};

/// An instruction that is not modelled. Every set here may be too large, but is never too small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opaque {
    pub class: Class,
    pub reads: Places,
    pub writes: Places,
    /// The wait counters that it may raise. An instruction of [`Class::Unknown`] may raise any, and lists none.
    pub counters: Vec<Counter>,
    pub flow: Flow,
    /// The other identifiers among its operands, which include any label whose address it takes.
    pub symbols: Vec<String>,
    /// Present if the processor is known to have this instruction. Its registers and counters are then no mere bounds.
    pub exact: Option<Exact>,
}

/// The facts that waits and hazards need of an instruction whose values are not modelled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exact {
    pub kind: ExactKind,
    /// The size of its encoding. On gfx10 and gfx11, only a list of addresses makes an image longer than 8 bytes.
    pub bytes: u32,
    /// The counts that it waits for by itself, as `wait_exp` and `wait_vdst` ask.
    pub waits: Vec<(Counter, u32)>,
    /// Whether some bits of the written registers may keep their values.
    pub merges: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExactKind {
    /// Each of the three kinds of image instruction writes its registers in order only with its like.
    Image,
    Sample,
    RayIntersection,
    /// An export, which holds its sources until `expcnt` falls. Each kind completes in order with its like.
    PositionExport,
    ParameterExport,
    OtherExport,
    Interpolation,
    /// A parameter or direct load from LDS on gfx11 and gfx12, which `expcnt` counts.
    LdsDirect,
    /// GDS and GWS, which also hold their sources until `expcnt` falls.
    GlobalDataShare,
    Other,
}

/// The part of the processor that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Scalar,
    Vector,
    /// VOPD: two vector instructions.
    VectorPair,
    /// Loads, stores, atomics and cache control. Images count as buffers.
    Memory(Unit),
    Export,
    /// Branches, calls and the end of the wave.
    Control,
    /// A macro, a raw word or a misspelling, which may be any instruction.
    Unknown,
}

/// Where control goes after an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// To this label, or offset.
    Jump(String),
    /// To this label or offset, or else to the next instruction.
    Branch(String),
    /// To another function, and then to the next instruction.
    Call,
    /// To an address in registers, in this function or outside it.
    Indirect,
    /// The wave ends.
    Stop,
}

/// The state that an instruction reads or writes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Places {
    /// The operands, and VCC, EXEC and M0 where they are implicit.
    pub registers: Vec<Register>,
    pub unnamed: Unnamed,
}

bitflags::bitflags! {
    /// State that a [`Register`] cannot name.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Unnamed: u8 {
        const SCC = 1;
        /// The mode register and the other hardware registers.
        const HARDWARE = 1 << 1;
        const ACCUMULATORS = 1 << 2;
        const ANY_VECTOR = 1 << 3;
        const ANY_SCALAR = 1 << 4;
        const MEMORY = 1 << 5;
    }
}

impl Places {
    pub fn may_include(&self, register: Register) -> bool {
        self.unnamed.contains(if register.is_vector() { Unnamed::ANY_VECTOR } else { Unnamed::ANY_SCALAR })
            || register.is_accumulator() && self.unnamed.contains(Unnamed::ACCUMULATORS)
            || self.registers.iter().any(|named| named.overlaps(register))
    }
}

impl Opaque {
    /// An instruction of which nothing is known, except that it is taken to go on to the next.
    pub const UNKNOWN: Self = Self {
        class: Class::Unknown,
        reads: Places { registers: Vec::new(), unnamed: Unnamed::all() },
        writes: Places { registers: Vec::new(), unnamed: Unnamed::all() },
        counters: Vec::new(),
        flow: Flow::Next,
        symbols: Vec::new(),
        exact: None,
    };

    pub fn is_exact(&self) -> bool {
        self.exact.is_some()
    }
}
