//! The memory accesses of one lane: which memory an address lies in, and whether it may be used.

use super::context::{Race, Use};
use super::executor::Executor;
use crate::finding::FindingKind;
use crate::memory::{AccessKind, Conflict, LocalMemory, Name, Region, UndefinedStore, Words, slot};
use crate::shadowed::Shadowed;
use lanesmith_bits::Word;
use lanesmith_isa::{Fault, LaneAccess, Space};
use std::sync::PoisonError;

#[derive(Clone, Copy)]
enum Home<'m> {
    Region(&'m Region),
    Shared,
    Scratch,
}

/// Bytes that exist, and may be accessed.
#[derive(Clone, Copy)]
struct Span<'m> {
    home: Home<'m>,
    offset: usize,
    size: u32,
    lane: Option<u32>,
}

impl Span<'_> {
    /// The offset and size of each word, or part of one.
    fn pieces(self) -> impl Iterator<Item = (usize, u32)> {
        (0..self.size).step_by(4).map(move |at| (self.offset + at as usize, (self.size - at).min(4)))
    }
}

impl<'e> Executor<'e> {
    #[inline]
    pub(super) fn load_words(&mut self, access: LaneAccess<Shadowed>, words: &mut [Shadowed]) -> Result<(), Fault> {
        let Some(span) = self.locate(access, AccessKind::Load)? else {
            words.fill(Shadowed::word(0, 0));
            return Ok(());
        };
        self.record(span, AccessKind::Load, &[]);
        self.read_span(span, words);
        Ok(())
    }

    #[inline]
    pub(super) fn store_words(&mut self, access: LaneAccess<Shadowed>, words: &[Shadowed]) -> Result<(), Fault> {
        if let Some(span) = self.locate(access, AccessKind::Store)? {
            self.record(span, AccessKind::Store, words);
            self.write_span(span, words);
        }
        Ok(())
    }

    pub(super) fn update_words(
        &mut self,
        access: LaneAccess<Shadowed>,
        operation: &dyn Fn(Shadowed) -> Shadowed,
    ) -> Result<Shadowed, Fault> {
        let mut words = [Shadowed::word(0, 0); 2];
        let Some(span) = self.locate(access, AccessKind::Atomic)? else { return Ok(words[0].zext(8 * access.size)) };
        let commutes = !self.running().is_order_sensitive;
        self.record(span, if commutes { AccessKind::Accumulation } else { AccessKind::Atomic }, &[]);
        if let (Home::Region(region), 4, 0) = (span.home, span.size, span.offset % 4) {
            loop {
                self.read_span(span, &mut words);
                let new = operation(words[0]);
                self.note_undefined(region, span, &[new]);
                if region.exchange(span.offset / 4, words[0], new) {
                    return Ok(words[0]);
                }
            }
        }
        let lock = &self.machine.memory.wide_atomics;
        let _held = matches!(span.home, Home::Region(_)).then(|| lock.lock().unwrap_or_else(PoisonError::into_inner));
        self.read_span(span, &mut words);
        let old = words[1].concat(words[0]).low(8 * span.size);
        let new = operation(old).zext(64);
        self.write_span(span, &[new.low(32), new.high(32)]);
        Ok(old)
    }

    /// `None` if the access is not enabled.
    #[inline(always)]
    fn locate(&mut self, access: LaneAccess<Shadowed>, kind: AccessKind) -> Result<Option<Span<'e>>, Fault> {
        let LaneAccess { space, lane, enabled, address, size } = access;
        if enabled.undefined != 0 {
            self.suspect_undefined(Use::Control, lane);
        }
        if enabled.bits() == 0 {
            return Ok(None);
        } else if address.undefined != 0 {
            self.suspect_undefined(Use::Address, lane);
        }
        let (address, memory) = (address.bits(), self.machine.memory);
        let within =
            |local: &mut LocalMemory, offset: u64| local.reach(offset.saturating_add(size.into())).then_some(offset);
        let found = match space {
            // llc may widen a load to the alignment of its variable. The added bytes are unwritten.
            Space::Shared if kind == AccessKind::Load && size.is_power_of_two() && address % u64::from(size) == 0 => {
                self.shared.memory.reach(address + 1).then_some((Home::Shared, address))
            }
            Space::Shared => within(&mut self.shared.memory, address).map(|offset| (Home::Shared, offset)),
            Space::Global if slot::of(address) == slot::SCRATCH => {
                let offset = address.wrapping_sub(slot::address(slot::SCRATCH));
                within(&mut self.wave.scratch, offset).map(|offset| (Home::Scratch, offset))
            }
            Space::Global => memory.nearest(address).and_then(|region| {
                // llc widens a scalar load to the word that holds its bytes.
                let end = if lane.is_none() { 4 * region.words.len() } else { region.size };
                let offset = address.wrapping_sub(region.address);
                let fits = offset < region.size as u64 && offset + u64::from(size) <= end as u64;
                (fits && (kind == AccessKind::Load || region.history.is_some()))
                    .then_some((Home::Region(region), offset))
            }),
        };
        match found {
            Some((home, offset)) => Ok(Some(Span { home, offset: offset as usize, size, lane })),
            None => Err(self.stray(access, kind)),
        }
    }

    #[cold]
    fn stray(
        &mut self,
        LaneAccess { space, lane, address, size, .. }: LaneAccess<Shadowed>,
        kind: AccessKind,
    ) -> Fault {
        let (address, mut blame) = (address.bits(), FindingKind::BadAccess);
        let place = match (space, slot::of(address), self.machine.memory.nearest(address)) {
            (Space::Shared, ..) => {
                format!("at LDS address {address} is out of bounds: the group has {} bytes", self.shared.memory.size)
            }
            (_, slot::SCRATCH, _) => {
                let bytes = self.wave.scratch.size / self.wave.target.wave_size() as usize;
                format!("is out of bounds: a work-item has {bytes} bytes of scratch")
            }
            (_, slot::SERVICES, _) => {
                blame = FindingKind::Unsupported;
                "uses a buffer of the runtime, such as that of printf or the heap, which is not modelled".into()
            }
            (.., Some(Region { name, address: start, size: bytes, .. })) => {
                let offset = address.wrapping_sub(*start) as i64;
                match offset >= 0 && offset + i64::from(size) <= *bytes as i64 {
                    true => format!("at offset {offset} of {name}, which is constant"),
                    false => format!("at offset {offset} of {name} is out of bounds: it has {bytes} bytes"),
                }
            }
            _ => format!("at address {address:#x} is outside every buffer"),
        };
        self.blame = Some((blame, lane));
        Fault::wrong(self.wave.line, format!("the {size}-byte {} {place}", kind.noun()))
    }

    #[inline(always)]
    fn record(&mut self, span: Span, kind: AccessKind, stored: &[Shadowed]) {
        let history = match span.home {
            Home::Region(region) => region.history.as_ref().map(|history| (history, region.size)),
            Home::Shared => self.shared.history.as_ref().map(|history| (history, self.shared.memory.size)),
            Home::Scratch => None,
        };
        let Some((history, end)) = history else { return };
        let is_silent = || {
            span.pieces().zip(stored).all(|((offset, size), word)| {
                let present = match span.home {
                    Home::Region(region) => region.read(offset, size),
                    _ => self.shared.memory.read(offset, size),
                };
                present.bits() == word.low(8 * size).bits()
            })
        };
        let (size, accessor) = (span.size.min((end - span.offset) as u32), self.accessor.on_line(self.wave.line));
        let conflict = {
            let mut recorder = history.recorder(kind, accessor, |_| is_silent());
            recorder.add(span.offset..span.offset + size as usize);
            recorder.conflict
        };
        if let Some((conflict, _)) = conflict {
            let name = if let Home::Region(region) = span.home { Some(&region.name) } else { None };
            self.suspect_race(conflict, kind, name, span.offset, span.lane);
        }
    }

    /// A memory without a name is LDS.
    #[cold]
    pub(super) fn suspect_race(
        &mut self,
        earlier: Conflict,
        kind: AccessKind,
        memory: Option<&Name>,
        offset: usize,
        lane: Option<u32>,
    ) {
        let (line, kinds) = (self.wave.line, [kind, earlier.kind]);
        // A load beside an atomic that returns is how a loop of compare-and-swap starts.
        let is_atomic = kinds.contains(&AccessKind::Atomic) && !kinds.contains(&AccessKind::Store);
        if self.suspicions.wants_race((line, earlier.line), is_atomic) {
            let location = format!("byte {offset} of {}", memory.map_or("LDS".into(), Name::to_string));
            self.suspicions.races.push(Race { kind, line, place: self.place_of(lane), location, earlier, is_atomic });
        }
    }

    #[inline(always)]
    fn read_span(&mut self, span: Span, words: &mut [Shadowed]) {
        let local = if let Home::Shared = span.home { &self.shared.memory } else { &self.wave.scratch };
        for ((offset, size), word) in span.pieces().zip(words) {
            *word =
                if let Home::Region(region) = span.home { region.read(offset, size) } else { local.read(offset, size) };
            if word.undefined != 0 {
                let origin = match span.home {
                    Home::Region(region) => (offset..offset + size as usize)
                        .find_map(|byte| region.undefined_store(byte))
                        .map_or(self.origin, |store| store.origin),
                    _ => local.origin(offset, size),
                };
                self.origin = origin.read_on(self.wave.line);
            }
        }
    }

    #[inline(always)]
    fn write_span(&mut self, span: Span, words: &[Shadowed]) {
        let local = match span.home {
            Home::Region(mut region) => {
                self.note_undefined(region, span, words);
                return span.pieces().zip(words).for_each(|((offset, size), &word)| region.write(offset, size, word));
            }
            Home::Shared => &mut self.shared.memory,
            Home::Scratch => &mut self.wave.scratch,
        };
        local.stored_origin = self.origin;
        span.pieces().zip(words).for_each(|((offset, size), &word)| local.write(offset, size, word));
    }

    #[inline(always)]
    fn note_undefined(&mut self, region: &Region, span: Span, words: &[Shadowed]) {
        if span.pieces().zip(words).any(|((_, size), word)| word.low(8 * size).undefined != 0) {
            self.suspect_undefined(Use::Data, span.lane);
            let store = UndefinedStore { origin: self.origin, line: self.wave.line, place: self.place_of(span.lane) };
            region.expect_undefined(span.offset, span.size, store);
        }
    }
}
