//! Registers, operand types, and which constants an instruction word can hold.

use lanesmith_bits::{Format, ones};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    Vector,
    Scalar,
}

/// One or more consecutive 32-bit registers. The special scalar ones are numbered after the general ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register {
    pub file: File,
    pub index: u16,
    pub count: u8,
}

impl Register {
    pub const VCC: Register = Register::scalar(106);
    pub const M0: Register = Register::scalar(124);
    /// Reads as zero and discards what is written.
    pub const NULL: Register = Register::scalar(120);
    pub const EXEC: Register = Register::scalar(126);
    /// From gfx12 on, the x of the work-group's id, and its y and z.
    pub const GROUP_X: Register = Register::TTMP.word(9);
    pub const GROUP_YZ: Register = Register::TTMP.word(7);
    pub const FLAT_SCRATCH: Register = Register::scalar(108);

    /// The state below has no operand number, or none that the model uses for anything else. SCC is 0 or 1.
    pub const SCC: Register = Register::scalar(253);
    pub const MODE: Register = Register::scalar(200);
    /// The pair that holds the address from which gfx8 counts FLAT_SCRATCH.
    pub const SCRATCH_POOL: Register = Register::scalar(202);
    /// The pairs that hold the first flat addresses of LDS and of scratch. Each aperture spans 4 GiB.
    pub const SHARED_BASE: Register = Register::scalar(204);
    pub const PRIVATE_BASE: Register = Register::scalar(206);
    /// Every register's index lies below this, in either file.
    pub const MAX_INDEX: u16 = 512;
    /// Accumulation registers are numbered after the 256 vector registers.
    pub const FIRST_ACCUMULATOR: u16 = 256;

    pub(crate) const NAMED: [(&'static str, Register); 14] = [
        ("vcc", Self::VCC.spanning(2)),
        ("vcc_lo", Self::VCC),
        ("vcc_hi", Self::VCC.word(1)),
        ("exec", Self::EXEC.spanning(2)),
        ("exec_lo", Self::EXEC),
        ("exec_hi", Self::EXEC.word(1)),
        ("flat_scratch", Self::FLAT_SCRATCH.spanning(2)),
        ("flat_scratch_lo", Self::FLAT_SCRATCH),
        ("flat_scratch_hi", Self::FLAT_SCRATCH.word(1)),
        ("xnack_mask", Self::XNACK_MASK.spanning(2)),
        ("xnack_mask_lo", Self::XNACK_MASK),
        ("xnack_mask_hi", Self::XNACK_MASK.word(1)),
        ("m0", Self::M0),
        ("null", Self::NULL),
    ];

    pub const fn vector(index: u16) -> Self {
        Self { file: File::Vector, index, count: 1 }
    }

    pub const fn accumulator(index: u16) -> Self {
        Self::vector(Self::FIRST_ACCUMULATOR + index)
    }

    pub const fn scalar(index: u16) -> Self {
        Self { file: File::Scalar, index, count: 1 }
    }

    pub const fn spanning(self, count: u8) -> Self {
        Self { count, ..self }
    }

    pub const fn word(self, offset: u8) -> Self {
        Self { file: self.file, index: self.index + offset as u16, count: 1 }
    }

    pub fn words(self) -> impl DoubleEndedIterator<Item = Register> {
        (0..self.count).map(move |offset| self.word(offset))
    }

    pub fn is_vector(self) -> bool {
        self.file == File::Vector
    }

    pub fn is_accumulator(self) -> bool {
        self.is_vector() && self.index >= Self::FIRST_ACCUMULATOR
    }

    pub fn is_null(self) -> bool {
        self.word(0) == Self::NULL
    }

    pub fn overlaps(self, other: Register) -> bool {
        let end = |register: Register| register.index + u16::from(register.count);
        self.file == other.file && self.index < end(other) && other.index < end(self) && !self.is_null()
    }
}

impl fmt::Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (letter, first) = match self.file {
            File::Vector if self.is_accumulator() => ("a", self.index - Self::FIRST_ACCUMULATOR),
            File::Vector => ("v", self.index),
            File::Scalar if self.is_trap_temporary() => ("ttmp", self.index.saturating_sub(Self::TTMP.index)),
            File::Scalar => ("s", self.index),
        };
        let named = Self::NAMED.iter().find(|(_, named)| named == self || named.is_null() && self.is_null());
        let read_only = Self::READ_ONLY.iter().find(|(_, known, _)| known.word(0) == self.word(0));
        match named.map(|(name, _)| name).or(read_only.map(|(name, ..)| name)) {
            Some(name) => out.write_str(name),
            None if self.count == 1 => write!(out, "{letter}{first}"),
            None => write!(out, "{letter}[{first}:{}]", first + u16::from(self.count) - 1),
        }
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(Register),
    /// The 32 or 64 bits that the instruction reads, however they are encoded.
    Constant(u64),
}

impl Operand {
    pub fn register(self) -> Option<Register> {
        if let Operand::Register(register) = self { Some(register) } else { None }
    }

    pub fn is_vector(self) -> bool {
        self.register().is_some_and(Register::is_vector)
    }
}

/// How an instruction reads an operand or writes its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    I16,
    I32,
    /// A literal is zero-extended.
    U64,
    /// A literal is sign-extended.
    I64,
    F16,
    Bf16,
    F32,
    F64,
    PackedI16,
    PackedF16,
    PackedBf16,
    PackedI32,
    PackedF32,
}

/// The float inline constants as they are written.
pub(crate) const INLINE_FLOATS: [(&str, f64); 9] = [
    ("0.5", 0.5),
    ("-0.5", -0.5),
    ("1.0", 1.0),
    ("-1.0", -1.0),
    ("2.0", 2.0),
    ("-2.0", -2.0),
    ("4.0", 4.0),
    ("-4.0", -4.0),
    ("0.15915494", 0.15915494),
];

impl Ty {
    #[inline(always)]
    pub const fn width(self) -> u32 {
        match self {
            Ty::I16 | Ty::F16 | Ty::Bf16 => 16,
            Ty::I32 | Ty::F32 | Ty::PackedI16 | Ty::PackedF16 | Ty::PackedBf16 => 32,
            Ty::U64 | Ty::I64 | Ty::F64 | Ty::PackedI32 | Ty::PackedF32 => 64,
        }
    }

    pub const fn registers(self) -> u8 {
        self.width().div_ceil(32) as u8
    }

    /// The format of the value, or of each half of a packed one.
    #[inline(always)]
    pub const fn format(self) -> Option<Format> {
        match self {
            Ty::F16 | Ty::PackedF16 => Some(Format::F16),
            Ty::Bf16 | Ty::PackedBf16 => Some(Format::Bf16),
            Ty::F32 | Ty::PackedF32 => Some(Format::F32),
            Ty::F64 => Some(Format::F64),
            _ => None,
        }
    }

    #[inline(always)]
    pub const fn is_packed(self) -> bool {
        matches!(self, Ty::PackedI16 | Ty::PackedF16 | Ty::PackedBf16 | Ty::PackedI32 | Ty::PackedF32)
    }

    /// The format in which a float constant reaches this operand.
    pub(crate) fn constant_format(self) -> Format {
        self.format().unwrap_or(if matches!(self, Ty::U64 | Ty::I64) { Format::F64 } else { Format::F32 })
    }

    /// The bits of an integer constant, which is sign-extended to the whole operand unless that is two 32-bit halves.
    pub(crate) fn integer(self, value: i64) -> u64 {
        value as u64 & ones(self.constant_format().width().max(32)) as u64
    }

    pub(crate) fn inline_floats(self) -> [u64; 9] {
        let (half, one_over_two_pi) = match self.constant_format() {
            Format::F16 => (0x3800, 0x3118),
            Format::Bf16 => (0x3f00, 0x3e22),
            Format::F32 => (0x3f00_0000, 0x3e22_f983),
            Format::F64 => (0x3fe0 << 48, 0x3fc4_5f30_6dc9_c882),
        };
        let format = self.constant_format();
        let power = |index: usize| {
            half + ((index as u64 / 2) << format.fraction_width()) + ((index as u64 % 2) << (format.width() - 1))
        };
        std::array::from_fn(|index| if index == 8 { one_over_two_pi } else { power(index) })
    }

    /// Every constant that costs no literal.
    pub fn inline_constants(self) -> impl Iterator<Item = u64> {
        (0..=64).chain((-16..0).rev()).map(move |value| self.integer(value)).chain(self.inline_floats())
    }

    pub(crate) fn inline_integer(self, bits: u64) -> Option<i64> {
        [bits as i64, (bits as i32).into()]
            .into_iter()
            .find(|&value| (-16..=64).contains(&value) && self.integer(value) == bits)
    }

    pub fn is_inline(self, bits: u64) -> bool {
        self.inline_integer(bits).is_some() || self.inline_floats().contains(&bits)
    }

    /// The bits that the instruction reads when it is given this literal.
    pub(crate) fn expand_literal(self, literal: u32) -> u64 {
        match self {
            Ty::F64 => u64::from(literal) << 32,
            Ty::I64 => i64::from(literal as i32) as u64,
            _ => literal.into(),
        }
    }

    /// The literal that gives these bits, if one does.
    pub fn literal(self, bits: u64) -> Option<u32> {
        let literal = if self == Ty::F64 { bits >> 32 } else { bits } as u32;
        (self.expand_literal(literal) == bits && (self.width() > 16 || literal <= 0xffff)).then_some(literal)
    }
}
