//! A wave on single values, in which everything that is unconstrained is zero.

use fastrand::Rng;
use lanesmith_bits::{Bv, Word};
use lanesmith_isa::{
    Fault, Form, LaneAccess, Mode, Next, Outputs, Register, Signals, Statement, Target, WaveState, step,
};
use std::collections::{BTreeMap, BTreeSet};

/// MODE as compute code starts with it.
pub const COMPUTE_MODE: u32 = 0x3f0;
pub const NEXT_ADDRESS: u64 = 0x12_3456_7894;

#[derive(Clone)]
pub struct Concrete {
    pub target: Target,
    /// By register and lane. A scalar has only lane 0, and a register that is missing holds zero.
    pub words: BTreeMap<(Register, u32), u32>,
    /// The one word of memory, which every atomic updates.
    pub cell: u32,
    pub read: BTreeSet<Register>,
    pub written: BTreeSet<Register>,
    pub has_open_value: bool,
}

impl Concrete {
    /// All lanes are active.
    pub fn new(target: &Target) -> Self {
        let (words, read, written) = Default::default();
        let mut wave = Self { target: *target, words, cell: 0, read, written, has_open_value: false };
        wave.set(Register::MODE, COMPUTE_MODE.into());
        wave.set(wave.exec(), u64::MAX);
        wave
    }

    /// Random values in the first eight registers of each file and in the special ones, and a small index in M0.
    pub fn random(target: &Target, random: &mut Rng) -> Self {
        let mut wave = Self::new(target);
        for index in 0..8 {
            wave.set(Register::scalar(index), random.u64(..));
            wave.fill(Register::vector(index), |_| if random.u8(..4) == 0 { random.u32(..3) } else { random.u32(..) });
        }
        wave.fill(Register::accumulator(0), |_| random.u32(..));
        for mask in [wave.exec(), Register::VCC.spanning(target.mask_registers())] {
            let (some, others) = (random.u64(..), random.u64(..));
            wave.set(mask, [0, u64::MAX, some, some | others, some & others, some << 40][random.usize(..6)]);
        }
        for pair in [Register::SHARED_BASE, Register::PRIVATE_BASE, Register::FLAT_SCRATCH, Register::TTMP] {
            wave.set(pair.spanning(2), random.u64(..));
        }
        wave.set(Register::SCC, random.u64(..2));
        wave.set(Register::M0, 2 * random.u64(..2));
        wave
    }

    pub fn exec(&self) -> Register {
        Register::EXEC.spanning(self.target.mask_registers())
    }

    pub fn lane(&self, register: Register, lane: u32) -> u32 {
        self.words.get(&(register, lane)).copied().unwrap_or(0)
    }

    pub fn get(&self, scalars: Register) -> u64 {
        scalars.words().rev().fold(0, |high, word| high << 32 | u64::from(self.lane(word, 0)))
    }

    pub fn set(&mut self, scalars: Register, bits: u64) {
        self.words.extend(scalars.words().zip([bits, bits >> 32]).map(|(word, bits)| ((word, 0), bits as u32)));
    }

    pub fn fill(&mut self, register: Register, mut of_lane: impl FnMut(u32) -> u32) {
        self.words.extend((0..self.target.wave_size()).map(|lane| ((register, lane), of_lane(lane))));
    }

    pub fn run(&mut self, text: &str) -> Result<Next<Bv>, Fault> {
        step(&Statement::read(text, &self.target).unwrap_or_else(|error| panic!("{text}: {error}")), self)
    }
}

impl WaveState for Concrete {
    type Word = Bv;

    fn target(&self) -> &Target {
        &self.target
    }

    fn set_mode(&mut self, mode: Mode) {
        self.target.mode = mode;
    }

    fn line(&self) -> u32 {
        1
    }

    fn next_address(&mut self) -> Bv {
        self.constant(64, NEXT_ADDRESS)
    }

    fn constant(&self, width: u32, bits: u64) -> Bv {
        Bv::new(width, bits.into())
    }

    fn known(&self, value: Bv) -> Option<u64> {
        Some(value.bits() as u64)
    }

    fn unconstrained(&mut self, nominal: Bv) -> Bv {
        self.has_open_value = true;
        nominal.of(0)
    }

    fn compute(&mut self, form: &Form, sources: [Bv; 3], flag: Bv, old: Bv) -> Outputs<Bv> {
        form.evaluate(Signals { sources, flag, old, free: Bv::new(64, 0) }, form.opcode.mode(&self.target))
    }

    fn scalar(&mut self, register: Register) -> Bv {
        self.vector(register, 0)
    }

    fn set_scalar(&mut self, register: Register, value: Bv) {
        self.set_vector(register, 0, value);
    }

    fn vector(&mut self, register: Register, lane: u32) -> Bv {
        self.read.insert(register);
        self.constant(32, self.lane(register, lane).into())
    }

    fn set_vector(&mut self, register: Register, lane: u32, value: Bv) {
        assert!(register.count == 1 && value.width() == 32 && lane < self.target.wave_size());
        self.written.insert(register);
        self.words.insert((register, lane), value.bits() as u32);
    }

    fn load(&mut self, _: LaneAccess<Bv>, _: &mut [Bv]) -> Result<(), Fault> {
        Err(Fault::unsupported(1, "a load"))
    }

    fn store(&mut self, _: LaneAccess<Bv>, _: &[Bv]) -> Result<(), Fault> {
        Err(Fault::unsupported(1, "a store"))
    }

    fn update(&mut self, access: LaneAccess<Bv>, operation: &dyn Fn(Bv) -> Bv) -> Result<Bv, Fault> {
        let old = self.constant(32, self.cell.into());
        self.cell = access.enabled.select(operation(old), old).bits() as u32;
        Ok(old)
    }
}
