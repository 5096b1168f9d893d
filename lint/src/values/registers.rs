//! The abstract value of a register, and a file of them that blocks can share.

use lanesmith_isa::Register;
use std::rc::Rc;

const CHUNK: usize = 16;
const VECTORS: usize = Register::MAX_INDEX as usize;
const CHUNKS: usize = (VECTORS + 256) / CHUNK;

/// The read from which stray bits come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub line: u32,
    pub register: Register,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    None,
    /// On some path it comes from the aperture of LDS.
    Aperture,
    /// On every path it is the last word of the buffer descriptor for scratch.
    ScratchDescriptor,
    /// A callee may have left anything in it. The origin has the line of the call.
    Clobbered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Value {
    pub ones: u32,
    pub unknown: u32,
    /// The bits that on every path depend on a register that was never written.
    pub stray: u32,
    /// `None` for such a register itself.
    pub origin: Option<Origin>,
    pub mark: Mark,
    /// Whether inactive lanes may have other bits than the known ones.
    pub is_masked: bool,
}

impl Value {
    pub const ANY: Self =
        Self { ones: 0, unknown: u32::MAX, stray: 0, origin: None, mark: Mark::None, is_masked: false };
    pub const UNWRITTEN: Self = Self { stray: u32::MAX, ..Self::ANY };

    pub fn constant(bits: u32) -> Self {
        Self { ones: bits, unknown: 0, ..Self::ANY }
    }

    pub fn most(self) -> u32 {
        self.ones | self.unknown
    }

    pub fn without_bounds(self) -> Self {
        Self { ones: 0, unknown: u32::MAX, is_masked: false, ..self }
    }

    /// The value as this line reads it from the register.
    pub fn read_at(self, line: u32, register: Register) -> Self {
        Self { origin: self.origin.or((self.stray != 0).then_some(Origin { line, register })), ..self }
    }

    pub fn either(self, other: Self) -> Self {
        let (unknown, stray) = (self.unknown | other.unknown | (self.ones ^ other.ones), self.stray & other.stray);
        let mark = match (self.mark, other.mark) {
            (Mark::Aperture, _) | (_, Mark::Aperture) => Mark::Aperture,
            (mark, others) if mark == others => mark,
            _ => Mark::None,
        };
        let origin = self.origin.or(other.origin).filter(|_| stray != 0);
        Self { ones: self.ones & !unknown, unknown, stray, origin, mark, is_masked: self.is_masked || other.is_masked }
    }
}

/// A value for each word. A copy shares the chunks that neither side has written since.
#[derive(Clone)]
pub(super) struct Registers([Rc<[Value; CHUNK]>; CHUNKS]);

fn position(word: Register) -> usize {
    usize::from(word.index) + if word.is_vector() { 0 } else { VECTORS }
}

impl Registers {
    pub fn filled(value: Value) -> Self {
        let chunk = Rc::new([value; CHUNK]);
        Self(std::array::from_fn(|_| chunk.clone()))
    }

    pub fn get(&self, word: Register) -> Value {
        let at = position(word);
        self.0.get(at / CHUNK).map_or(Value::ANY, |chunk| chunk[at % CHUNK])
    }

    pub fn set(&mut self, word: Register, value: Value) {
        let at = position(word);
        if let Some(chunk) = self.0.get_mut(at / CHUNK).filter(|chunk| chunk[at % CHUNK] != value) {
            Rc::make_mut(chunk)[at % CHUNK] = value;
        }
    }

    pub fn fill(&mut self, register: Register, value: Value) {
        register.words().for_each(|word| self.set(word, value));
    }

    /// Changes each word that `is_chosen` picks.
    pub fn change(&mut self, is_chosen: impl Fn(&Value) -> bool, change: impl Fn(Value) -> Value) {
        for chunk in self.0.iter_mut().filter(|chunk| chunk.iter().any(&is_chosen)) {
            Rc::make_mut(chunk).iter_mut().filter(|value| is_chosen(value)).for_each(|value| *value = change(*value));
        }
    }

    /// Says whether anything changed. With `widens`, known or stray bits that change are given up, so that loops settle.
    pub fn join(&mut self, other: &Self, widens: bool) -> bool {
        let mut has_changed = false;
        for (chunk, others) in self.0.iter_mut().zip(&other.0).filter(|(chunk, others)| !Rc::ptr_eq(chunk, others)) {
            for at in 0..CHUNK {
                let (old, mut new) = (chunk[at], others[at]);
                if old == new {
                    continue;
                }
                new = old.either(new);
                if widens && new.unknown != old.unknown {
                    new = new.without_bounds();
                }
                if widens && new.stray != old.stray {
                    (new.stray, new.origin) = (0, None);
                }
                if new != old {
                    (Rc::make_mut(chunk)[at], has_changed) = (new, true);
                }
            }
        }
        has_changed
    }
}
