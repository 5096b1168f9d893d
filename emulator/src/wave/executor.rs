//! One wave as the model sees it.

use super::alu;
use super::context::{Machine, SharedMemory, Suspicions, UndefinedUse, Use, Wave};
use crate::decoded::Decoded;
use crate::finding::{FindingKind, Place};
use crate::memory::Accessor;
use crate::shadowed::Shadowed;
use crate::unwritten::{Origin, Storage};
use lanesmith_bits::Word;
use lanesmith_isa::{Fault, Features, Form, LaneAccess, Mode, Outputs, Register, Statement, Target, Unit, WaveState};

/// So that a loop that waits for a clock ends.
const TICKS_PER_READING: u64 = 1000;

pub(crate) struct Executor<'e> {
    pub(super) machine: &'e Machine<'e>,
    pub(super) wave: &'e mut Wave,
    pub(super) shared: &'e mut SharedMemory,
    pub(super) suspicions: &'e mut Suspicions,
    place: Place,
    pub(super) accessor: Accessor,
    /// The origin of the undefined bits that the instruction read last, which its results inherit.
    pub(super) origin: Origin,
    /// What kind of fault a memory access met, and in which lane.
    pub(super) blame: Option<(FindingKind, Option<u32>)>,
    /// Whether the float mode keeps denormals, and is one in which every SIMD loop is right.
    pub(super) has_default_mode: bool,
    /// Whether the instruction ends the wave's turn.
    pub(super) gives_way: bool,
    noise: Option<fastrand::Rng>,
}

fn is_default(mode: Mode) -> bool {
    Mode { ieee: true, ..mode } == Mode::COMPUTE
}

impl<'e> Executor<'e> {
    /// `group_number` counts the groups of the grid in one row.
    pub fn new(
        machine: &'e Machine<'e>,
        wave: &'e mut Wave,
        shared: &'e mut SharedMemory,
        suspicions: &'e mut Suspicions,
        (place, group_number): (Place, u64),
    ) -> Self {
        let (accessor, origin) = (Accessor::new(group_number, wave.epoch, place.wave), Origin::unread(Storage::Lds));
        let noise = machine.open_results.map(|seed| fastrand::Rng::with_seed(seed << 32 | wave.next as u64));
        let has_default_mode = is_default(wave.target.mode);
        Self {
            machine,
            wave,
            shared,
            suspicions,
            place,
            accessor,
            origin,
            blame: None,
            has_default_mode,
            gives_way: false,
            noise,
        }
    }

    /// Without a lane, the first active one stands for the wave.
    pub fn place_of(&self, lane: Option<u32>) -> Place {
        Place { lane: lane.unwrap_or_else(|| self.wave.exec().0.trailing_zeros() % 64), ..self.place }
    }

    pub(super) fn running(&self) -> &'e Decoded<'e> {
        &self.machine.program.code[self.wave.next - 1]
    }

    #[cold]
    pub(super) fn suspect_undefined(&mut self, kind: Use, lane: Option<u32>) {
        let (origin, line, place) = (self.origin, self.wave.line, self.place_of(lane));
        self.suspicions.add_use(UndefinedUse { kind, origin, line, place });
    }

    /// LLVM's AMDGPUUsage has M0 bound a flat access to LDS on gfx8, yet llc never sets it for one.
    #[cold]
    fn lifts_bound_of_flat_access(&mut self, lane: u32) -> bool {
        let access = self.running().placed.statement.as_ref().ok().and_then(Statement::access);
        let is_flat = access.is_some_and(|access| access.unit == Unit::Flat && self.wave.target.has(Features::GFX8));
        if is_flat && self.suspicions.unbounded_flat_access.is_none() {
            self.suspicions.unbounded_flat_access = Some((self.wave.line, self.place_of(Some(lane))));
        }
        is_flat
    }

    #[inline(always)]
    fn read(&mut self, register: Register, lane: u32) -> Shadowed {
        let value = self.wave.registers.word(register, lane as usize);
        if value.undefined != 0 {
            if register == Register::M0 && self.lifts_bound_of_flat_access(lane) {
                return Shadowed::word(!0, 0);
            }
            self.origin = self.wave.registers.origin(register).read_on(self.wave.line);
        }
        value
    }
}

impl WaveState for Executor<'_> {
    type Word = Shadowed;

    #[inline(always)]
    fn target(&self) -> &Target {
        &self.wave.target
    }

    fn set_mode(&mut self, mode: Mode) {
        (self.wave.target.mode, self.has_default_mode) = (mode, is_default(mode));
    }

    fn line(&self) -> u32 {
        self.wave.line
    }

    fn next_address(&mut self) -> Shadowed {
        let next = self.machine.program.code.get(self.wave.next);
        Shadowed::new(64, next.map_or(0, |next| next.placed.address), 0)
    }

    #[inline(always)]
    fn constant(&self, width: u32, bits: u64) -> Shadowed {
        Shadowed::new(width, bits, 0)
    }

    #[inline(always)]
    fn known(&self, value: Shadowed) -> Option<u64> {
        value.certain()
    }

    fn unconstrained(&mut self, nominal: Shadowed) -> Shadowed {
        if self.running().reads_clock && self.noise.is_none() {
            self.wave.clock += TICKS_PER_READING;
            return Shadowed::new(nominal.width(), self.wave.clock, 0);
        }
        self.noise.as_mut().map_or(nominal, |noise| Shadowed::new(nominal.width(), noise.u64(..), nominal.undefined))
    }

    fn compute(&mut self, form: &Form, sources: [Shadowed; 3], flag: Shadowed, old: Shadowed) -> Outputs<Shadowed> {
        let operands = alu::Operands { sources, flag, old };
        let (value, flag) = operands.values(form, &self.wave.target, self.noise.as_mut().map(|noise| noise.u64(..)));
        let (undefined, undefined_flag) = operands.undefined_bits(form, &self.wave.target);
        Outputs {
            value: Shadowed::new(value.width(), value.bits() as u64, undefined),
            flag: Shadowed::new(1, flag.into(), undefined_flag.into()),
        }
    }

    #[inline(always)]
    fn scalar(&mut self, register: Register) -> Shadowed {
        self.read(register, 0)
    }

    #[inline(always)]
    fn set_scalar(&mut self, register: Register, value: Shadowed) {
        self.wave.registers.set_scalar(register, value, self.origin);
    }

    #[inline(always)]
    fn vector(&mut self, register: Register, lane: u32) -> Shadowed {
        self.wave.registers.reach(usize::from(register.index) + 1);
        self.read(register, lane)
    }

    #[inline(always)]
    fn set_vector(&mut self, register: Register, lane: u32, value: Shadowed) {
        let (registers, index) = (&mut self.wave.registers, usize::from(register.index));
        registers.reach(index + 1);
        registers.vectors[index].0[lane as usize] = value.bits() as u32;
        registers.shadows[index].set(1 << lane, value.undefined as u32, self.origin);
    }

    fn load(&mut self, access: LaneAccess<Shadowed>, words: &mut [Shadowed]) -> Result<(), Fault> {
        self.load_words(access, words)
    }

    fn store(&mut self, access: LaneAccess<Shadowed>, words: &[Shadowed]) -> Result<(), Fault> {
        self.store_words(access, words)
    }

    fn update(
        &mut self,
        access: LaneAccess<Shadowed>,
        operation: &dyn Fn(Shadowed) -> Shadowed,
    ) -> Result<Shadowed, Fault> {
        self.update_words(access, operation)
    }
}
