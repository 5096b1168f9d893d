//! A row of the opcode tables: an opcode's types, processors, spellings and traits.

use crate::{Assumption, Features, Ty};
use lanesmith_bits::Format;

/// Identifies a row of the opcode tables. The constants in [`op`](crate::op) are the only way to make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OpcodeId(u64);

impl OpcodeId {
    /// The FNV-1a hash of the row's name, which makes a handle a constant without numbering the tables.
    pub(crate) const fn of(name: &str) -> Self {
        let (mut hash, mut bytes) = (0xcbf2_9ce4_8422_2325_u64, name.as_bytes());
        while let [byte, rest @ ..] = bytes {
            (hash, bytes) = ((hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3), rest);
        }
        Self(hash)
    }
}

/// The set of relations that a comparison accepts: less (1), equal (2), greater (4) and unordered (8).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    Less = 1,
    Equal = 2,
    LessOrEqual = 3,
    Greater = 4,
    /// Spelled `ne` or `lg`. It fails on a NaN.
    NotEqual = 5,
    GreaterOrEqual = 6,
    /// Neither float is a NaN.
    Ordered = 7,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// SOP1, SOP2 and SOPC.
    Scalar,
    /// SOPK: one source is a 16-bit immediate.
    ScalarImmediate,
    /// VOP1, VOP2 and VOPC, which also have a VOP3 form and mostly an SDWA one.
    Short,
    Vop3,
    Vop3p,
}

/// A condition bit that an instruction reads or writes beside its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flag {
    Scc,
    /// This lane's bit of a lane mask.
    Mask,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u64 {
        /// The first two sources may change places.
        const COMMUTES = 1;
        /// The last source is the destination, and is not written in assembly.
        const TIED = 1 << 1;
        /// `clamp` saturates the integer result.
        const SATURATES = 1 << 2;
        /// Has VOP3 `op_sel` before true16.
        const OP_SEL = 1 << 3;
        const NO_SDWA = 1 << 4;
        /// Has no VOP3 form.
        const ONLY_SHORT = 1 << 5;
        /// Treats each bit alike, so it can combine lane masks.
        const BITWISE = 1 << 6;
        /// Part of the result is unconstrained, and comes from `Inputs::free`.
        const LOOSE = 1 << 7;
        /// The opcode's function fixes which NaN it gives.
        const DEFINES_NAN = 1 << 8;
        /// Each source is an f32, or an f16 half that is converted first.
        const MIXED = 1 << 9;
        /// Takes `neg` and `abs` although it only moves bits.
        const SIGN_MODIFIERS = 1 << 10;
        /// Takes a `bitop3` table.
        const TRUTH_TABLE = 1 << 11;
        /// `neg_lo` says which sources are signed.
        const SIGNEDNESS = 1 << 12;
        const ZEROES_UPPER = 1 << 13;
        const WRITES_HIGH = 1 << 14;
        /// Reads or crosses other lanes, so the machine runs it and the search leaves it out.
        const CROSS_LANE = 1 << 15;
        /// The destination must not overlap a source.
        const EARLY_CLOBBER = 1 << 16;
        /// May be one half of a VOPD pair: either half, or only the second.
        const DUAL = 1 << 17;
        const DUAL_SECOND = 1 << 18;
        /// Sees denormals as they are in every mode.
        const NEVER_FLUSHES = 1 << 19;
        /// Always reads VCC, which assembly does not show.
        const IMPLICIT_VCC = 1 << 20;
        /// The immediate is zero-extended.
        const UNSIGNED_IMMEDIATE = 1 << 21;
        const DOT_PRODUCT = 1 << 22;
        /// May read only one scalar value even where others may read two.
        const NARROW_BUS = 1 << 23;
        /// A vector instruction whose destination is a scalar register.
        const SCALAR_RESULT = 1 << 24;
        /// The flag is unconstrained, whatever the result is, on the processors where it was not measured.
        const OPEN_FLAG = 1 << 25;
        /// A float minimum, maximum or median, which on gfx8 keeps denormals in every mode.
        const EXTREMUM = 1 << 26;
        /// No source says, or sources disagree on, what gfx9 does to the upper half of its result.
        const OPEN_UPPER = 1 << 27;
        /// Assembles with `clamp`, although no source says what that does.
        const OPEN_CLAMP = 1 << 28;
        /// Lacks a modifier that other opcodes on floats have.
        const NO_CLAMP = 1 << 29;
        const NO_SCALE = 1 << 30;
        /// The last source is a shift amount, which true16 may name as a half.
        const HALF_AMOUNT = 1 << 31;
        /// The pseudocode passes a signalling NaN through, so it may stay signalling.
        const MAY_SIGNAL = 1 << 32;
        /// A move: the result is the only source.
        const COPIES = 1 << 33;
        /// The result is a signed integer. Needed where SDWA can narrow a saturated result, and on 16-bit conversions.
        const SIGNED_RESULT = 1 << 34;
        /// Its nominal value is another than `Inputs::free` gives with all bits clear.
        const NOMINAL = 1 << 35;
        /// Its nominal value may differ from the hardware's in the last digits.
        const APPROXIMATE = 1 << 36;
        /// The result is unconstrained unless the mode is ordinary.
        const ORDINARY_MODES = 1 << 37;
        /// Converts to or from floats of eight bits or fewer. Its function gives the final bits in every mode.
        const SMALL_FLOATS = 1 << 38;
        /// Has only the SDWA form. Its mnemonic in the other encodings is another row.
        const ONLY_SDWA = 1 << 39;
    }
}

/// The scheduling classes that differ in latency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rate {
    Full,
    Wide,
    Multiply,
    Convert,
    Transcendental,
    Double,
    DoubleConvert,
    DoubleTranscendental,
    UniformTranscendental,
    Quarter,
    DivisionStep,
    DoubleDivisionStep,
}

/// A row that stands for one opcode for each predicate, with the name after `cmp_` or `cmpk_`.
pub(crate) type Predicates = &'static [(&'static str, u8)];

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub family: Family,
    pub result: Option<Ty>,
    pub sources: &'static [Ty],
    pub reads: Option<Flag>,
    pub writes: Option<Flag>,
    pub traits: Traits,
    /// The source that is always a constant in the instruction.
    pub immediate: Option<usize>,
    /// The format of the two floats that a conversion packs into its 32-bit result.
    pub packs: Option<Format>,
    /// How many low bits of the first source hold small floats. [`Modifiers::part`](crate::Modifiers) selects another
    /// byte or half of that width.
    pub small_source: Option<u32>,
    /// The opcode that takes the first two sources in the other order.
    pub(crate) mirror: Option<OpcodeId>,
    pub(crate) on: Features,
    pub(crate) except: Features,
    pub(crate) vop3_only_on: Features,
    /// The processors on which AMD's rocjitsu emulator has measured that the opcode departs from the pseudocode.
    pub(crate) measured_on: Features,
    /// Other names, the last that fits the target being the one in use.
    pub(crate) spellings: [(Features, &'static str); 3],
    pub(crate) rate: Rate,
    pub(crate) assumption: Option<Assumption>,
    pub(crate) clamp_assumption: Option<Assumption>,
    pub(crate) predicates: Predicates,
}

impl Row {
    pub(crate) const fn new(family: Family, result: Option<Ty>, sources: &'static [Ty]) -> Self {
        Self {
            family,
            result,
            sources,
            reads: None,
            writes: None,
            traits: Traits::empty(),
            immediate: None,
            packs: None,
            small_source: None,
            mirror: None,
            on: Features::ANY,
            except: Features::empty(),
            vop3_only_on: Features::empty(),
            measured_on: Features::empty(),
            spellings: [(Features::empty(), ""); 3],
            rate: Rate::Full,
            assumption: None,
            clamp_assumption: None,
            predicates: &[],
        }
    }

    #[inline(always)]
    pub const fn is(&self, any_of: Traits) -> bool {
        self.traits.intersects(any_of)
    }

    /// Whether the meaning is that of one half, and runs on both.
    #[inline(always)]
    pub const fn is_lanewise(&self) -> bool {
        match (self.result, self.sources) {
            (Some(result), [first, ..]) => result.is_packed() && result as u8 == *first as u8,
            _ => false,
        }
    }

    /// Whether it reads or writes a float.
    pub const fn involves_floats(&self) -> bool {
        // No opcode has a float only in a later source.
        matches!(self.sources.first(), Some(ty) if ty.format().is_some())
            || matches!(self.result, Some(ty) if ty.format().is_some())
    }

    pub fn is_transcendental(&self) -> bool {
        matches!(self.rate, Rate::Transcendental | Rate::DoubleTranscendental)
    }

    /// Whether an emulator's result may differ from the hardware's on ordinary operands.
    pub fn is_approximate(&self) -> bool {
        self.is(Traits::APPROXIMATE)
    }

    pub const fn is_scalar(&self) -> bool {
        matches!(self.family, Family::Scalar | Family::ScalarImmediate)
    }

    pub(crate) const fn on(self, on: Features) -> Self {
        Self { on, ..self }
    }

    pub(crate) const fn except(self, except: Features) -> Self {
        Self { except, ..self }
    }

    pub(crate) const fn vop3_only_on(self, vop3_only_on: Features) -> Self {
        Self { vop3_only_on, ..self }
    }

    /// On the other processors the opcode may give either result.
    pub(crate) const fn measured_on(self, measured_on: Features) -> Self {
        Self { measured_on, ..self.with(Traits::LOOSE) }
    }

    pub(crate) const fn with(self, traits: Traits) -> Self {
        Self { traits: self.traits.union(traits), ..self }
    }

    pub(crate) const fn spelled(self, on: Features, name: &'static str) -> Self {
        Self { spellings: [self.spellings[1], self.spellings[2], (on, name)], ..self }
    }

    /// A name that the assembler also takes from gfx11 on.
    pub(crate) const fn alias(self, name: &'static str) -> Self {
        self.spelled(Features::empty(), name)
    }

    pub(crate) const fn reads(self, flag: Flag) -> Self {
        Self { reads: Some(flag), ..self }
    }

    pub(crate) const fn writes(self, flag: Flag) -> Self {
        Self { writes: Some(flag), ..self }
    }

    pub(crate) const fn immediate(self, source: usize) -> Self {
        Self { immediate: Some(source), ..self }
    }

    pub(crate) const fn packs(self, format: Format) -> Self {
        Self { packs: Some(format), ..self }
    }

    pub(crate) const fn reads_small_floats(self, width: u32) -> Self {
        Self { small_source: Some(width), ..self }
    }

    pub(crate) const fn mirrors(self, other: OpcodeId) -> Self {
        Self { mirror: Some(other), ..self }
    }

    pub(crate) const fn rate(self, rate: Rate) -> Self {
        Self { rate, ..self }
    }

    pub(crate) const fn assuming(self, assumption: Assumption) -> Self {
        Self { assumption: Some(assumption), ..self }
    }

    /// Takes `clamp`, but the pseudocode does not say at which step it saturates.
    pub(crate) const fn clamps(self, assumption: Assumption) -> Self {
        Self { clamp_assumption: Some(assumption), ..self.with(Traits::SATURATES) }
    }

    pub(crate) const fn predicates(self, predicates: Predicates) -> Self {
        Self { predicates, ..self }
    }
}
