//! Runs one wave, and records its events.

use super::memory::{Memory, Reader, is_in_image};
use super::start::Start;
use super::trace::{Event, Kind, Registers, SCALAR_UNIT, Trace};
use crate::function::Function;
use crate::mismatch::Suspect;
use lanesmith_asm::{AssemblyFile, Image};
use lanesmith_bits::Word;
use lanesmith_emulator::{Shadowed, WaveStart};
use lanesmith_isa::{
    Fault, Flow, Form, Item, LaneAccess, Mode, Next, Outputs, Register, Statement, Target, WaveState, step,
};
use std::time::Instant;

const MAX_EVENTS: usize = 1 << 18;

/// What to run, and for how long.
#[derive(Clone, Copy)]
pub(super) struct Run<'r> {
    pub image: &'r Image,
    pub file: &'r AssemblyFile,
    pub function: &'r Function<'r>,
    pub start: &'r Start,
    /// The values that loads should find, by their lines.
    pub suspects: &'r [Suspect],
    /// Whether the addresses of code and data lie in the shadow. Their nominal bits then lead jumps and loads, whatever
    /// else has come into the shadow with them, so a run without this must confirm the result.
    pub hides_addresses: bool,
    pub most_steps: usize,
    pub deadline: Instant,
}

struct Wave<'r, 'm> {
    run: Run<'r>,
    trace: Trace<'r>,
    memory: Memory<'m>,
    target: Target,
    event_count: usize,
}

impl<'r> Run<'r> {
    /// The trace ends early where the run meets anything that is not certain or not modelled.
    pub fn trace(self, memory: Memory) -> Trace<'r> {
        let trace = Trace {
            image: self.image,
            events: vec![Vec::new(); SCALAR_UNIT as usize + 1],
            path: Vec::new(),
            registers: Registers { start: self.start, touched: Default::default() },
            has_returned: false,
            has_followed_address: false,
        };
        let mut wave = Wave { run: self, trace, memory, target: self.start.wave.target, event_count: 0 };
        let mut next = Some(self.start.entry);
        while let Some(index) =
            next.filter(|_| wave.trace.path.len() < self.most_steps && wave.event_count < MAX_EVENTS)
        {
            next = wave
                .advance(index)
                .filter(|_| !wave.trace.path.len().is_multiple_of(64) || Instant::now() < self.deadline);
        }
        wave.trace
    }
}

impl Wave<'_, '_> {
    /// Runs the instruction with this index, and gives that of the next.
    fn advance(&mut self, index: usize) -> Option<usize> {
        let (placed, code) = (self.run.image.code.get(index)?, &self.run.image.code);
        let source = &self.run.file.listing.lines[placed.line as usize - 1];
        let exec = self.scalar(Register::EXEC.word(1)).concat(self.scalar(Register::EXEC));
        self.trace.path.push((index, exec.bits()));
        let Ok(statement) = &placed.statement else {
            // The entry after the last instruction has that one's line. An excerpt returns there.
            let (function, previous) = (self.run.function, &code[index.checked_sub(1)?]);
            let is_excerpt = !function.context.is_kernel && !function.context.is_compiled;
            let is_past_end = previous.line == placed.line && function.graph.nodes.last()?.line == placed.line;
            self.trace.has_returned = is_excerpt && is_past_end;
            return self.trace.has_returned.then(|| self.announce(Kind::Return, exec.hidden())).and(None);
        };
        let next = step(statement, self).ok()?;
        if self.run.hides_addresses && matches!(source.item, Item::Statement(Statement::Symbolic(_))) {
            self.hide_results(statement)?;
        }
        let nowhere = Shadowed::new(64, 0, 0);
        match next {
            Next::Continue => {}
            Next::Branch(is_taken) if self.known(is_taken)? != 0 => return placed.destination,
            Next::Branch(_) => {}
            Next::Jump(address) if address.bits() >> 32 == Image::BASE >> 32 && self.can_follow(address) => {
                return code.binary_search_by_key(&address.bits(), |placed| placed.address).ok();
            }
            Next::Jump(address) => {
                let leaves = !self.run.function.context.is_kernel && *source.flow() != Flow::Call;
                self.trace.has_returned = leaves && address.undefined == 0;
                return self.trace.has_returned.then(|| self.announce(Kind::Return, address)).and(None);
            }
            Next::Barrier { signals, waits } => {
                let kinds = signals.then_some(Kind::Signal).into_iter().chain(waits.then_some(Kind::Barrier));
                kinds.for_each(|kind| self.announce(kind, nowhere));
            }
            Next::End | Next::Trap => {
                self.announce(if matches!(next, Next::End) { Kind::End } else { Kind::Trap }, nowhere);
                return None;
            }
        }
        Some(index + 1)
    }

    /// Puts the results of an instruction with a symbol into the shadow. Only an ALU instruction has no other effect.
    fn hide_results(&mut self, statement: &Statement) -> Option<()> {
        let scc = statement.instructions().iter().any(|half| half.writes_scc()).then_some(Register::SCC);
        for register in statement.writes().into_iter().flat_map(Register::words).chain(scc) {
            for lane in 0..if register.is_vector() { self.target.wave_size() } else { 1 } {
                let word = self.trace.registers.word(register, lane);
                *word = word.hidden();
            }
        }
        statement.instructions().first().map(drop)
    }

    fn can_follow(&mut self, address: Shadowed) -> bool {
        self.trace.has_followed_address |= address.undefined != 0;
        address.undefined == 0 || self.run.hides_addresses
    }

    fn record(&mut self, lane: u32, kind: Kind, address: Shadowed, data: Shadowed) {
        self.event_count += 1;
        self.trace.events[lane as usize].push(Event { kind, address, data, step: self.trace.path.len() - 1 });
    }

    /// Records an event of the whole wave.
    fn announce(&mut self, kind: Kind, address: Shadowed) {
        (0..self.target.wave_size())
            .chain([SCALAR_UNIT])
            .for_each(|lane| self.record(lane, kind, address, Shadowed::word(0, 0)));
    }

    /// `None` if the lane is off, and else whether its address is certain.
    fn admit(&mut self, access: &LaneAccess<Shadowed>) -> Result<Option<bool>, Fault> {
        let enabled = self
            .known(access.enabled)
            .ok_or_else(|| Fault::unsupported(self.line(), "an access that may not happen"))?;
        let address = access.address;
        Ok((enabled != 0)
            .then(|| address.undefined == 0 || is_in_image(access.space, address.bits()) && self.can_follow(address)))
    }

    /// The suspect for the next word that the lane loads.
    fn wish(&self, lane: u32) -> Option<u32> {
        let (step, line) = (self.trace.path.len() - 1, Some(self.line()));
        let mut suspects = self.run.suspects.iter().filter(|suspect| suspect.line == line).peekable();
        suspects.peek()?;
        let loaded = self.trace.placed(step).statement.as_ref().ok()?.writes();
        let register = loaded.into_iter().flat_map(Register::words).nth(self.trace.events_at(lane, step).len())?;
        suspects.find(|suspect| suspect.register == register).map(|suspect| suspect.bits)
    }

    fn read(&mut self, access: &LaneAccess<Shadowed>, offset: u32, is_certain: bool) -> Shadowed {
        let reader = Reader { is_uniform: access.lane.is_none(), wish: self.wish(access.lane.unwrap_or(SCALAR_UNIT)) };
        let (address, size) = (access.address.bits().wrapping_add(offset.into()), (access.size - offset).min(4));
        let word = self.memory.read(access.space, address, size, reader);
        if is_certain { word } else { word.low(8 * size).hidden().zext(32) }
    }

    fn write(&mut self, access: &LaneAccess<Shadowed>, offset: u32, is_certain: bool, word: Shadowed) {
        let (address, size) = (access.address.bits().wrapping_add(offset.into()), (access.size - offset).min(4));
        if is_certain { self.memory.write(access.space, address, size, word) } else { self.memory.spoil(access.space) }
    }

    fn record_word(&mut self, access: &LaneAccess<Shadowed>, offset: u32, is_store: bool, word: Shadowed) {
        let (size, address) = ((access.size - offset).min(4), access.address + access.address.of(offset.into()));
        let kind = if is_store { Kind::Store(access.space, size) } else { Kind::Load(access.space, size) };
        // A callee saves its caller's registers in scratch, even those that are dead.
        let in_callee =
            self.line().wrapping_sub(self.run.function.first_line) as usize >= self.run.function.lines.len();
        let may_be_saved = is_store && in_callee && address.bits() >> 32 == WaveStart::SCRATCH >> 32;
        let data = if may_be_saved { word.hidden() } else { word };
        self.record(access.lane.unwrap_or(SCALAR_UNIT), kind, address, data.low(8 * size));
    }
}

impl WaveState for Wave<'_, '_> {
    lanesmith_emulator::shadow_open_values!();

    fn target(&self) -> &Target {
        &self.target
    }

    fn set_mode(&mut self, mode: Mode) {
        self.target.mode = mode;
    }

    fn line(&self) -> u32 {
        self.trace.placed(self.trace.path.len() - 1).line
    }

    fn next_address(&mut self) -> Shadowed {
        let next = self.trace.path.last().and_then(|(index, _)| self.run.image.code.get(index + 1));
        Shadowed::new(64, next.map_or(0, |next| next.address), if self.run.hides_addresses { u64::MAX } else { 0 })
    }

    fn compute(&mut self, form: &Form, sources: [Shadowed; 3], flag: Shadowed, old: Shadowed) -> Outputs<Shadowed> {
        Shadowed::compute(form, sources, flag, old, &self.target)
    }

    fn scalar(&mut self, register: Register) -> Shadowed {
        *self.trace.registers.word(register, 0)
    }

    fn set_scalar(&mut self, register: Register, value: Shadowed) {
        *self.trace.registers.word(register, 0) = value;
    }

    fn vector(&mut self, register: Register, lane: u32) -> Shadowed {
        *self.trace.registers.word(register, lane)
    }

    fn set_vector(&mut self, register: Register, lane: u32, value: Shadowed) {
        *self.trace.registers.word(register, lane) = value;
    }

    fn load(&mut self, access: LaneAccess<Shadowed>, words: &mut [Shadowed]) -> Result<(), Fault> {
        words.fill(Shadowed::word(0, 0));
        let Some(is_certain) = self.admit(&access)? else { return Ok(()) };
        for (word, offset) in words.iter_mut().zip((0..access.size).step_by(4)) {
            *word = self.read(&access, offset, is_certain);
            self.record_word(&access, offset, false, *word);
        }
        Ok(())
    }

    fn store(&mut self, access: LaneAccess<Shadowed>, words: &[Shadowed]) -> Result<(), Fault> {
        let Some(is_certain) = self.admit(&access)? else { return Ok(()) };
        for (&word, offset) in words.iter().zip((0..access.size).step_by(4)) {
            self.write(&access, offset, is_certain, word);
            self.record_word(&access, offset, true, word);
        }
        Ok(())
    }

    fn update(
        &mut self,
        access: LaneAccess<Shadowed>,
        operation: &dyn Fn(Shadowed) -> Shadowed,
    ) -> Result<Shadowed, Fault> {
        let Some(is_certain) = self.admit(&access)? else { return Ok(Shadowed::new(8 * access.size, 0, 0)) };
        let low = self.read(&access, 0, is_certain);
        let old = if access.size == 8 { self.read(&access, 4, is_certain).concat(low) } else { low };
        let new = operation(old);
        (0..access.size)
            .step_by(4)
            .for_each(|offset| self.write(&access, offset, is_certain, new.field(8 * offset, 32)));
        self.record(access.lane.unwrap_or(SCALAR_UNIT), Kind::Atomic(access.space, access.size), access.address, new);
        Ok(old)
    }
}
