//! Moves the data of an access whose lanes are known to lie aligned inside one memory.

use super::lanes::{Lanes, lanes_of};
use super::registers::{Registers, VectorShadow};
use crate::decoded::PlainAccess;
use crate::memory::{AccessKind, Accessor, Conflict, History, LocalMemory, Region};
use lanesmith_bits::Lane;
use lanesmith_isa::{Atomic, AtomicUpdate, Register, Space, Target};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// The words of a memory, apart from their shadow.
pub(super) trait Plain {
    fn get(&self, index: usize) -> u32;
    /// Gives the old word.
    fn change(&mut self, index: usize, operation: impl Fn(u32) -> u32) -> u32;
    fn set(&mut self, index: usize, word: u32);
    /// A region on this path has no undefined bits, and gets none.
    fn shadowed(&mut self) -> Option<&mut LocalMemory>;
}

impl Plain for &Region {
    #[inline(always)]
    fn get(&self, index: usize) -> u32 {
        self.words[index].load(Relaxed)
    }

    #[inline(always)]
    fn change(&mut self, index: usize, operation: impl Fn(u32) -> u32) -> u32 {
        self.words[index].fetch_update(Relaxed, Relaxed, |old| Some(operation(old))).unwrap_or_else(|old| old)
    }

    #[inline(always)]
    fn set(&mut self, index: usize, word: u32) {
        self.words[index].store(word, Relaxed);
    }

    fn shadowed(&mut self) -> Option<&mut LocalMemory> {
        None
    }
}

impl Plain for LocalMemory {
    #[inline(always)]
    fn get(&self, index: usize) -> u32 {
        self.words[index]
    }

    #[inline(always)]
    fn change(&mut self, index: usize, operation: impl Fn(u32) -> u32) -> u32 {
        let old = self.words[index];
        self.words[index] = operation(old);
        old
    }

    #[inline(always)]
    fn set(&mut self, index: usize, word: u32) {
        self.words[index] = word;
    }

    fn shadowed(&mut self) -> Option<&mut LocalMemory> {
        Some(self)
    }
}

pub(super) struct Transfer<'t> {
    pub access: &'t PlainAccess,
    pub exec: u64,
    pub offsets: &'t Lanes,
    /// From the least offset to the greatest.
    pub span: Range<usize>,
    /// The words from one word of a lane's data to its next.
    pub stride: usize,
    pub accessor: Accessor,
    pub line: u32,
    pub space: Space,
    pub target: &'t Target,
}

/// Where up to four bytes lie in a register, and how they are extended.
#[derive(Clone, Copy)]
struct Field {
    /// The bits of a word that the access does not have.
    spare: u32,
    shift: u32,
    /// The bits of the register that a load leaves alone.
    kept: u32,
    signed: bool,
}

impl Field {
    /// The register after a load from the word that holds the byte `offset`.
    #[inline(always)]
    fn loaded(self, old: u32, word: u32, offset: usize) -> u32 {
        let top = word >> (offset % 4 * 8) << self.spare;
        let value = if self.signed { (top as i32 >> self.spare) as u32 } else { top >> self.spare };
        old & self.kept | value << self.shift & !self.kept
    }

    /// The word that holds the byte `offset` after a store.
    #[inline(always)]
    fn stored(self, old: u32, register: u32, offset: usize) -> u32 {
        old ^ (old ^ register >> self.shift << (offset % 4 * 8)) & !0 >> self.spare << (offset % 4 * 8)
    }
}

impl Transfer<'_> {
    pub fn kind(&self) -> AccessKind {
        match self.access {
            PlainAccess { is_order_sensitive: true, .. } => AccessKind::Atomic,
            PlainAccess { atomic: Some(_), .. } => AccessKind::Accumulation,
            PlainAccess { store: true, .. } => AccessKind::Store,
            _ => AccessKind::Load,
        }
    }

    fn field(&self) -> Field {
        let PlainAccess { size, signed, half, .. } = *self.access;
        let shift = 16 * u32::from(half.unwrap_or(0));
        Field { spare: 32 - 8 * size.min(4), shift, kept: half.map_or(0, |_| !(0xffff << shift)), signed }
    }

    pub fn stores_only_defined(&self, registers: &Registers) -> bool {
        let (field, words) = (self.field(), self.access.size.div_ceil(4) as usize);
        let is_defined = |index: usize| {
            registers.shadows[index].common_to(self.exec).is_some_and(|undefined| field.stored(0, undefined, 0) == 0)
        };
        let second = self.access.atomic.and_then(|atomic| atomic.second).map(|second| second.index.into());
        !self.access.store
            || self.access.parts.iter().flat_map(|&(first, _)| first..first + words).chain(second).all(is_defined)
    }

    /// An atomic stays on this path only while all its operands are defined.
    pub fn suits(&self, memory: &LocalMemory, registers: &Registers) -> bool {
        self.access.atomic.is_none()
            || self.stores_only_defined(registers)
                && lanes_of(self.exec).all(|lane| memory.undefined[self.offsets.0[lane] as usize / 4] == 0)
    }

    /// Gives the first conflict, with its offset and its lane.
    #[inline(always)]
    pub fn run(
        &self,
        memory: &mut impl Plain,
        history: Option<&History>,
        registers: &mut Registers,
    ) -> Option<(Conflict, usize, usize)> {
        let (field, words, mut conflict) = (self.field(), self.access.size.div_ceil(4) as usize, None);
        for &(first, distance) in &self.access.parts {
            if let Some(history) = history {
                conflict = conflict.or(self.record(history, distance as usize, memory, &registers.vectors[first..]));
            }
            match self.access.atomic {
                Some(atomic) => self.update(atomic, first, memory, registers),
                None => (0..words).for_each(|word| {
                    let (data, shadow) = (&mut registers.vectors[first + word].0, &mut registers.shadows[first + word]);
                    let skipped = distance as usize + 4 * word * self.stride;
                    self.move_word(field, skipped, memory, data);
                    match (memory.shadowed(), self.access.store) {
                        (Some(local), true) => self.store_shadow(field, skipped, local, shadow),
                        (None, true) => {}
                        (local, false) => self.load_shadow(field, skipped, local, shadow),
                    }
                }),
            }
        }
        conflict
    }

    /// Lanes that access neighbouring or equal bytes are recorded together.
    #[inline(always)]
    fn record(
        &self,
        history: &History,
        skipped: usize,
        memory: &impl Plain,
        data: &[Lanes],
    ) -> Option<(Conflict, usize, usize)> {
        let (field, size) = (self.field(), self.access.size as usize);
        let lanes_at = |bytes: Range<usize>| {
            let spans = lanes_of(self.exec).map(|lane| (lane, self.offsets.0[lane] as usize + skipped));
            spans.filter(move |&(_, offset)| offset < bytes.end && bytes.start < offset + size)
        };
        let is_silent = |(lane, offset): (usize, usize)| {
            let present = |word: usize| memory.get(offset / 4 + word);
            (0..size.div_ceil(4)).all(|word| field.stored(present(word), data[word].0[lane], offset) == present(word))
        };
        let mut recorder = history.recorder(self.kind(), self.accessor, |bytes| lanes_at(bytes).all(is_silent));
        let first = self.offsets.0[self.exec.trailing_zeros() as usize % 64] as usize + skipped;
        let mut run = first..first;
        self.each_lane(
            skipped,
            #[inline(always)]
            |_, offset| {
                if offset < run.start || offset > run.end {
                    recorder.add(std::mem::replace(&mut run, offset..offset));
                }
                run.end = run.end.max(offset + size);
            },
        );
        recorder.add(run);
        let (conflict, offset) = recorder.conflict?;
        let (lane, offset) = lanes_at(offset..offset + 4).next().unwrap_or((0, offset));
        Some((conflict, offset, lane))
    }

    #[inline(always)]
    fn each_lane(&self, skipped: usize, mut visit: impl FnMut(usize, usize)) {
        for lane in lanes_of(self.exec) {
            visit(lane, self.offsets.0[lane] as usize + skipped);
        }
    }

    #[inline(always)]
    fn move_word(&self, field: Field, skipped: usize, memory: &mut impl Plain, data: &mut [u32; 64]) {
        match (self.access.store, field.spare) {
            (true, 0) => self.each_lane(skipped, |lane, at| memory.set(at / 4, data[lane])),
            (false, 0) => self.each_lane(skipped, |lane, at| data[lane] = memory.get(at / 4)),
            (true, _) => {
                self.each_lane(skipped, |lane, at| _ = memory.change(at / 4, |old| field.stored(old, data[lane], at)))
            }
            (false, _) => {
                self.each_lane(skipped, |lane, at| data[lane] = field.loaded(data[lane], memory.get(at / 4), at))
            }
        }
    }

    fn store_shadow(&self, field: Field, skipped: usize, memory: &mut LocalMemory, shadow: &VectorShadow) {
        if field.spare == 0 && shadow.lanes & self.exec == 0 {
            return self.each_lane(skipped, |_, at| memory.undefined[at / 4] = 0);
        }
        self.each_lane(skipped, |lane, at| {
            memory.undefined[at / 4] = field.stored(memory.undefined[at / 4], shadow.in_lane(lane), at);
            if field.stored(0, shadow.in_lane(lane), at) != 0 {
                memory.origins[at / 4] = shadow.origin.read_on(self.line);
            }
        });
    }

    fn load_shadow(&self, field: Field, skipped: usize, memory: Option<&mut LocalMemory>, shadow: &mut VectorShadow) {
        let mut any = 0;
        if let Some(LocalMemory { undefined, .. }) = memory.as_deref() {
            // One pass over all that the lanes span is vectorised, and mostly finds nothing.
            let spanned = &undefined[(self.span.start + skipped) / 4..=(self.span.end + skipped) / 4];
            if spanned.len() > 512 || spanned.iter().fold(0, |all, word| all | word) != 0 {
                self.each_lane(skipped, |_, at| any |= undefined[at / 4]);
            }
        }
        match shadow.common_to(self.exec).or((field.kept == 0).then_some(0)) {
            Some(old) if any == 0 => shadow.set(self.exec, old & field.kept, shadow.origin),
            _ => self.each_lane(skipped, |lane, at| {
                let (word, origin) = memory
                    .as_ref()
                    .map_or((0, shadow.origin), |memory| (memory.undefined[at / 4], memory.origins[at / 4]));
                let origin = if field.loaded(0, word, at) != 0 { origin.read_on(self.line) } else { shadow.origin };
                shadow.set(1 << lane, field.loaded(shadow.in_lane(lane), word, at), origin);
            }),
        }
    }

    #[inline(never)]
    fn update(
        &self,
        Atomic { operation, second, result }: Atomic,
        first: usize,
        memory: &mut impl Plain,
        registers: &mut Registers,
    ) {
        let (index, word) = (|register: Register| usize::from(register.index), |bits: u32| Lane::new(32, bits.into()));
        let (zero, space, target) = (word(0), self.space, *self.target);
        let mut update = AtomicUpdate { operation, operand: zero, second: zero, free: zero, space, target };
        self.each_lane(0, |lane, at| {
            update.operand = word(registers.vectors[first].0[lane]);
            update.second = word(registers.vectors[second.map_or(first, index)].0[lane]);
            let old = memory.change(at / 4, |old| update.apply(word(old)).bits() as u32);
            result.into_iter().for_each(|result| registers.vectors[index(result)].0[lane] = old);
        });
        result.into_iter().for_each(|result| registers.shadows[index(result)].lanes &= !self.exec);
    }
}
