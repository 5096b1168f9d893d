//! A memory without bounds, whose words are drawn when they are first read.

use super::draw::Draw;
use super::start::Start;
use lanesmith_asm::Image;
use lanesmith_bits::Word;
use lanesmith_emulator::Shadowed;
use lanesmith_isa::Space;
use rustc_hash::{FxHashMap, FxHashSet};

/// Whether it lies in LDS, and its address, which is a multiple of four.
type Cell = (bool, u64);

/// The words that both runs of a round start with.
pub(super) struct Initial {
    words: FxHashMap<Cell, u32>,
    /// The words of arguments that a suspect may still replace, since no run has read them.
    free: FxHashSet<u64>,
    draw: Draw,
}

impl Initial {
    pub fn new(start: &Start, draw: Draw) -> Self {
        let words = start.wave.memory.iter().map(|(&address, &bits)| ((false, address), bits)).collect();
        let free =
            start.free_arguments.iter().flat_map(|addresses| addresses.clone().map(|address| address & !3)).collect();
        Self { words, free, draw }
    }

    fn word(&mut self, cell: Cell, Reader { is_uniform, wish }: Reader) -> u32 {
        if self.free.remove(&cell.1) && wish.is_some() {
            self.words.remove(&cell);
        }
        let position = cell.1 ^ u64::from(cell.0) << 63;
        *self.words.entry(cell).or_insert_with(|| wish.unwrap_or_else(|| self.draw.word(position, is_uniform)))
    }
}

/// Who reads a word, which decides it if it has no value yet.
#[derive(Clone, Copy, Default)]
pub(super) struct Reader {
    pub is_uniform: bool,
    /// The bits of a suspect.
    pub wish: Option<u32>,
}

/// The memory of one run.
pub(super) struct Memory<'m> {
    initial: &'m mut Initial,
    /// Its data counts only if no address lies in it, which would differ between the files.
    image: Option<&'m Image>,
    written: FxHashMap<Cell, Shadowed>,
    /// For global memory and for LDS, whether a store went to an address that is not certain.
    is_spoilt: [bool; 2],
}

pub(super) fn is_in_image(space: Space, address: u64) -> bool {
    space == Space::Global && address >> 32 == Image::BASE >> 32
}

impl<'m> Memory<'m> {
    pub fn new(initial: &'m mut Initial, image: Option<&'m Image>) -> Self {
        Self { initial, image, written: FxHashMap::default(), is_spoilt: [false; 2] }
    }

    fn image_byte(&self, address: u64) -> Option<u8> {
        let data = &self.image?.data;
        let section = &data[data.partition_point(|section| section.address <= address).checked_sub(1)?];
        section.bytes.get((address - section.address) as usize).copied().filter(|_| section.name != ".got")
    }

    fn word(&mut self, space: Space, address: u64, reader: Reader) -> Shadowed {
        let cell = (space == Space::Shared, address);
        match self.written.get(&cell) {
            Some(&word) => word,
            None if is_in_image(space, address) => (0..4).fold(Shadowed::word(0, 0), |word, byte| {
                let found = self.image_byte(address + u64::from(byte));
                word.with_field(
                    8 * byte,
                    found.map_or(Shadowed::new(8, 0, 0xff), |bits| Shadowed::new(8, bits.into(), 0)),
                )
            }),
            None => Shadowed::word(self.initial.word(cell, reader), 0),
        }
    }

    /// One to four bytes, zero-extended.
    pub fn read(&mut self, space: Space, address: u64, size: u32, reader: Reader) -> Shadowed {
        let (start, low) = (address & !3, (address % 4 * 8) as u32);
        let first = self.word(space, start, Reader { wish: reader.wish.map(|bits| bits << low), ..reader });
        let second = if low + 8 * size > 32 { self.word(space, start.wrapping_add(4), reader) } else { first };
        let value = second.concat(first).field(low, 8 * size);
        let undefined = if self.is_spoilt[usize::from(space == Space::Shared)] { u64::MAX } else { value.undefined };
        Shadowed::new(8 * size, value.bits(), undefined).zext(32)
    }

    pub fn write(&mut self, space: Space, address: u64, size: u32, value: Shadowed) {
        if size == 4 && address.is_multiple_of(4) {
            self.written.insert((space == Space::Shared, address), value);
            return;
        }
        for byte in 0..size {
            let address = address.wrapping_add(byte.into());
            let word = self
                .word(space, address & !3, Reader::default())
                .with_field((address % 4 * 8) as u32, value.field(8 * byte, 8));
            self.written.insert((space == Space::Shared, address & !3), word);
        }
    }

    pub fn spoil(&mut self, space: Space) {
        self.is_spoilt[usize::from(space == Space::Shared)] = true;
    }
}
