//! The memory of one group or wave: LDS or scratch.

use super::words::Words;
use crate::shadowed::Shadowed;
use crate::unwritten::{Fill, Origin, Storage};

/// Words are made when they are first reached, so a large allocation that is hardly used costs little.
pub(crate) struct LocalMemory {
    pub size: usize,
    storage: Storage,
    fill: Fill,
    pub words: Vec<u32>,
    pub undefined: Vec<u32>,
    pub origins: Vec<Origin>,
    /// The origin of any undefined bits in the next store.
    pub stored_origin: Origin,
}

impl LocalMemory {
    pub fn new(storage: Storage, size: usize, fill: Fill) -> Self {
        let (words, undefined, origins) = Default::default();
        Self { size, storage, fill, words, undefined, origins, stored_origin: Origin::unread(storage) }
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.undefined.clear();
        self.origins.clear();
    }

    /// Makes the bytes below `end` ready for use, up to a multiple of 256, and says whether the memory has that many.
    #[inline(always)]
    pub fn reach(&mut self, end: u64) -> bool {
        let fits = end <= self.size as u64;
        if fits && end as usize > 4 * self.words.len() {
            self.grow((end as usize).div_ceil(4).next_multiple_of(64));
        }
        fits
    }

    fn grow(&mut self, words: usize) {
        let fill = self.fill;
        self.words.extend((self.words.len()..words).map(|index| fill.at(index)));
        self.undefined.resize(words, !0);
        self.origins.resize(words, Origin::unread(self.storage));
    }

    /// The origin of the first undefined word among these bytes.
    pub fn origin(&self, offset: usize, size: u32) -> Origin {
        let index = (offset / 4..(offset + size as usize).div_ceil(4)).find(|&index| self.undefined[index] != 0);
        self.origins[index.unwrap_or(offset / 4)]
    }
}

impl Words for LocalMemory {
    #[inline(always)]
    fn word(&self, index: usize) -> Shadowed {
        Shadowed::word(self.words[index], self.undefined[index])
    }

    #[inline(always)]
    fn set_bits(&mut self, index: usize, value: Shadowed, mask: u32) {
        let undefined = value.undefined as u32 & mask;
        self.words[index] = self.words[index] & !mask | value.bits() as u32 & mask;
        self.undefined[index] = self.undefined[index] & !mask | undefined;
        if undefined != 0 {
            self.origins[index] = self.stored_origin;
        }
    }
}
