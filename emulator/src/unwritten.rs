//! Storage that nothing wrote: what a run finds in it, and where a value first came from it.

use lanesmith_isa::Register;
use std::fmt;

/// The contents of unwritten registers, LDS and scratch in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fill {
    Word(u32),
    Noise,
}

impl Fill {
    pub const ZEROS: Self = Self::Word(0);
    /// As integers and as floats, these are of both signs, large, and not a number.
    pub const OTHERS: [Self; 4] = [Self::Noise, Self::Word(!0), Self::Word(0x7e7e_7e7e), Self::Word(0xc1c1_c1c1)];

    #[inline(always)]
    pub fn at(self, position: usize) -> u32 {
        match self {
            Fill::Word(word) => word,
            Fill::Noise => fastrand::Rng::with_seed(position as u64).u32(..),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Register(Register),
    Lds,
    Scratch,
    /// The bytes after the last kernel argument.
    Arguments,
}

/// The read that first took a value from unwritten storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub storage: Storage,
    /// Zero until the storage is read.
    pub line: u32,
}

impl Origin {
    pub const fn unread(storage: Storage) -> Self {
        Self { storage, line: 0 }
    }

    pub fn read_on(self, line: u32) -> Self {
        if self.line == 0 { Self { line, ..self } } else { self }
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Storage::Register(register) => write!(out, "the unwritten register {register}"),
            Storage::Lds => out.write_str("unwritten LDS"),
            Storage::Scratch => out.write_str("unwritten scratch"),
            Storage::Arguments => out.write_str("unwritten bytes after the kernel's arguments"),
        }
    }
}
