//! What one run did.

use super::start::Start;
use lanesmith_asm::{Image, Placed};
use lanesmith_emulator::Shadowed;
use lanesmith_isa::{Register, Space};
use std::collections::BTreeMap;

/// The scalar unit's events come after those of the lanes.
pub(super) const SCALAR_UNIT: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Each with the number of bytes.
    Load(Space, u32),
    Store(Space, u32),
    Atomic(Space, u32),
    Signal,
    Barrier,
    Trap,
    End,
    /// A jump to an address outside the file.
    Return,
}

/// A load or a store has one for each word, so that wider or narrower instructions may do the same.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub kind: Kind,
    pub address: Shadowed,
    /// What is loaded, or what memory holds afterwards.
    pub data: Shadowed,
    /// An index into [`Trace::path`].
    pub step: usize,
}

/// The registers of a wave. Those that it has not touched are as they were on entry.
pub(super) struct Registers<'r> {
    pub start: &'r Start,
    /// A scalar register has one word, and a vector register one for each lane.
    pub touched: BTreeMap<Register, Vec<Shadowed>>,
}

impl Registers<'_> {
    pub fn get(&self, register: Register, lane: u32) -> Shadowed {
        self.touched.get(&register).map_or_else(|| self.start.value(register, lane), |words| words[lane as usize])
    }

    pub fn word(&mut self, register: Register, lane: u32) -> &mut Shadowed {
        let start = self.start;
        let lanes = if register.is_vector() { start.wave.target.wave_size() } else { 1 };
        let words = self
            .touched
            .entry(register)
            .or_insert_with(|| (0..lanes).map(|lane| start.value(register, lane)).collect());
        &mut words[lane as usize]
    }
}

pub(super) struct Trace<'t> {
    pub image: &'t Image,
    /// Each lane's events in their order. No order holds between the lanes, so two branches may change places.
    pub events: Vec<Vec<Event>>,
    /// For each instruction that ran, its index in the image's code, and EXEC before it.
    pub path: Vec<(usize, u64)>,
    pub registers: Registers<'t>,
    pub has_returned: bool,
    /// Whether it went by the nominal bits of an address of code or data.
    pub has_followed_address: bool,
}

impl<'t> Trace<'t> {
    pub fn placed(&self, step: usize) -> &'t Placed {
        &self.image.code[self.path[step].0]
    }

    /// The events that one instruction had in a lane.
    pub fn events_at(&self, lane: u32, step: usize) -> &[Event] {
        let events = &self.events[lane as usize];
        let earlier = &events[..events.partition_point(|event| event.step <= step)];
        &earlier[earlier.partition_point(|event| event.step < step)..]
    }
}
