//! A wave of concrete values, with memories that read as a pattern until they are written.

use lanesmith_bits::{Bv, Word};
use lanesmith_isa::{Fault, Form, LaneAccess, Mode, Outputs, Register, Space, Statement, Target, WaveState, step};
use rustc_hash::FxHashMap;

pub struct TestWave {
    pub target: Target,
    registers: FxHashMap<(Register, u32), u32>,
    /// The bytes that were written, of global memory and of LDS.
    pub written: [FxHashMap<u64, u8>; 2],
    /// Unconstrained values are the nominal ones with these bits flipped.
    pub flipped: u64,
}

impl TestWave {
    /// All lanes are active, and the other registers are zero.
    pub fn new(target: Target) -> Self {
        let mut wave = Self { target, registers: FxHashMap::default(), written: Default::default(), flipped: 0 };
        wave.set(Register::EXEC.spanning(2), 0, u64::MAX.into());
        wave
    }

    pub fn on(processor: &str) -> Self {
        Self::new(Target::new(processor, "").unwrap())
    }

    /// Scalar registers are in lane 0.
    pub fn set(&mut self, registers: Register, lane: u32, bits: u128) {
        for (register, index) in registers.words().zip(0..) {
            self.registers.insert((register, lane), (bits >> (32 * index)) as u32);
        }
    }

    pub fn get(&self, registers: Register, lane: u32) -> u128 {
        let word = |register| u128::from(self.registers.get(&(register, lane)).copied().unwrap_or(0));
        registers.words().rev().fold(0, |high, register| high << 32 | word(register))
    }

    pub fn fill(&mut self, registers: &str, value: impl Fn(u128) -> u128) {
        (0..64).for_each(|lane| self.set(registers.parse().unwrap(), lane, value(lane.into())));
    }

    pub fn read(&self, space: Space, address: u64, size: u32) -> u128 {
        let byte = |at: u64| self.written[space as usize].get(&at).copied().unwrap_or((at % 251 + 1) as u8);
        (0..size).rev().fold(0, |high, at| high << 8 | u128::from(byte(address.wrapping_add(at.into()))))
    }

    pub fn write(&mut self, space: Space, address: u64, size: u32, bits: u128) {
        let bytes = bits.to_le_bytes().into_iter().zip(0..size);
        self.written[space as usize].extend(bytes.map(|(byte, at)| (address.wrapping_add(at.into()), byte)));
    }

    pub fn try_run(&mut self, line: &str) -> Result<(), Fault> {
        let statement = Statement::read(line, &self.target).unwrap_or_else(|error| panic!("{line}: {error}"));
        step(&statement, self).map(drop)
    }

    pub fn run(&mut self, line: &str) {
        self.try_run(line).unwrap_or_else(|fault| panic!("{line}: {fault}"));
    }
}

impl WaveState for TestWave {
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
        unreachable!("no memory instruction reads the program counter")
    }

    fn constant(&self, width: u32, bits: u64) -> Bv {
        Bv::new(width, bits.into())
    }

    fn known(&self, value: Bv) -> Option<u64> {
        Some(value.bits() as u64)
    }

    fn unconstrained(&mut self, nominal: Bv) -> Bv {
        nominal ^ nominal.of(self.flipped.into())
    }

    fn compute(&mut self, _: &Form, _: [Bv; 3], _: Bv, _: Bv) -> Outputs<Bv> {
        unreachable!("no memory instruction uses the ALU")
    }

    fn scalar(&mut self, register: Register) -> Bv {
        self.vector(register, 0)
    }

    fn set_scalar(&mut self, register: Register, value: Bv) {
        self.set_vector(register, 0, value);
    }

    fn vector(&mut self, register: Register, lane: u32) -> Bv {
        Bv::new(32, self.get(register, lane))
    }

    fn set_vector(&mut self, register: Register, lane: u32, value: Bv) {
        assert_eq!((register.count, value.width()), (1, 32));
        self.set(register, lane, value.bits());
    }

    fn load(&mut self, access: LaneAccess<Bv>, words: &mut [Bv]) -> Result<(), Fault> {
        assert_eq!((words.len() as u32, access.address.width()), (access.size.div_ceil(4), 64));
        for (word, index) in words.iter_mut().zip(0..) {
            let bits =
                self.read(access.space, (access.address.bits() as u64).wrapping_add(4 * index), access.size.min(4));
            *word = Bv::new(32, bits * access.enabled.bits());
        }
        Ok(())
    }

    fn store(&mut self, access: LaneAccess<Bv>, words: &[Bv]) -> Result<(), Fault> {
        assert_eq!(words.len() as u32, access.size.div_ceil(4));
        if access.enabled.is_set() {
            let bits = words.iter().rev().fold(0, |high, word| high << 32 | word.bits());
            self.write(access.space, access.address.bits() as u64, access.size, bits);
        }
        Ok(())
    }

    fn update(&mut self, access: LaneAccess<Bv>, operation: &dyn Fn(Bv) -> Bv) -> Result<Bv, Fault> {
        let address = access.address.bits() as u64;
        let old = Bv::new(8 * access.size, self.read(access.space, address, access.size));
        if access.enabled.is_set() {
            self.write(access.space, address, access.size, operation(old).bits());
        }
        Ok(old)
    }
}
