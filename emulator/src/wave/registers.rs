//! The registers of a wave, with a shadow of their undefined bits.

use super::lanes::{Lanes, lanes_of};
use crate::memory::slot;
use crate::shadowed::Shadowed;
use crate::unwritten::{Fill, Origin, Storage};
use lanesmith_bits::Word;
use lanesmith_isa::{Operand, Register};

/// The undefined bits of a vector register. The lanes that have any mostly have the same ones.
pub(crate) struct VectorShadow {
    /// The lanes that have undefined bits.
    pub lanes: u64,
    common: u32,
    /// Each lane's bits, in place of `common`, once they differ.
    by_lane: Option<Box<[u32; 64]>>,
    pub origin: Origin,
}

impl VectorShadow {
    #[inline(always)]
    pub fn in_lane(&self, lane: usize) -> u32 {
        match &self.by_lane {
            _ if self.lanes >> lane & 1 == 0 => 0,
            Some(bits) => bits[lane],
            None => self.common,
        }
    }

    /// The undefined bits, if they are plainly the same in all these lanes.
    pub fn common_to(&self, lanes: u64) -> Option<u32> {
        match self.lanes & lanes {
            0 => Some(0),
            undefined => (undefined == lanes && self.by_lane.is_none()).then_some(self.common),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, lanes: u64, undefined: u32, origin: Origin) {
        self.lanes &= !lanes;
        if undefined != 0 {
            self.add(lanes, undefined, origin);
        }
    }

    fn add(&mut self, lanes: u64, undefined: u32, origin: Origin) {
        if self.lanes == 0 {
            (self.common, self.by_lane) = (undefined, None);
        } else if self.by_lane.is_some() || self.common != undefined {
            let bits = self.by_lane.get_or_insert_with(|| Box::new([self.common; 64]));
            lanes_of(lanes).for_each(|lane| bits[lane] = undefined);
        }
        (self.lanes, self.origin) = (self.lanes | lanes, origin);
    }
}

const SCALARS: usize = Register::MAX_INDEX as usize;

#[derive(Clone)]
pub(crate) struct Scalars {
    pub values: [u32; SCALARS],
    pub undefined: [u32; SCALARS],
}

impl Scalars {
    /// Only the hardware's own registers are defined.
    pub fn at_start(fill: Fill, mode: u32) -> Self {
        let mut scalars = Self { values: std::array::from_fn(|index| fill.at(!index)), undefined: [!0; SCALARS] };
        let scc = usize::from(Register::SCC.index);
        (scalars.values[scc], scalars.undefined[scc]) = (scalars.values[scc] & 1, 1);
        scalars.define(Register::NULL.spanning(2), 0);
        scalars.define(Register::MODE, mode.into());
        scalars.define(Register::SCRATCH_POOL.spanning(2), slot::address(slot::SCRATCH));
        scalars.define(Register::SHARED_BASE.spanning(2), slot::address(slot::SHARED_APERTURE));
        scalars.define(Register::PRIVATE_BASE.spanning(2), slot::address(slot::PRIVATE_APERTURE));
        scalars
    }

    /// Writes one or two words, of which none is undefined.
    #[inline(always)]
    pub fn define(&mut self, register: Register, bits: u64) {
        let index = usize::from(register.index);
        (self.values[index], self.undefined[index]) = (bits as u32, 0);
        if register.count > 1 {
            (self.values[index + 1], self.undefined[index + 1]) = ((bits >> 32) as u32, 0);
        }
    }

    /// One or two words, and their undefined bits.
    #[inline(always)]
    pub fn read(&self, register: Register) -> (u64, u64) {
        let index = usize::from(register.index);
        let pair = |words: &[u32; SCALARS]| match register.count {
            1 => u64::from(words[index]),
            _ => u64::from(words[index + 1]) << 32 | u64::from(words[index]),
        };
        (pair(&self.values), pair(&self.undefined))
    }
}

pub(crate) struct Registers {
    pub scalars: Scalars,
    /// The origins of the undefined values that were written to scalar registers.
    scalar_origins: Vec<(Register, Origin)>,
    /// Registers are made when they are first reached, so a wave costs only as much as it uses.
    pub vectors: Vec<Lanes>,
    pub shadows: Vec<VectorShadow>,
    fill: Fill,
}

impl Registers {
    pub fn new(fill: Fill) -> Self {
        let (scalar_origins, vectors, shadows) = Default::default();
        Self { scalars: Scalars::at_start(fill, 0), scalar_origins, vectors, shadows, fill }
    }

    pub fn reset(&mut self, scalars: &Scalars) {
        self.scalars.clone_from(scalars);
        self.scalar_origins.clear();
        self.vectors.clear();
        self.shadows.clear();
    }

    /// Makes the first `count` vector registers ready for use.
    #[inline(always)]
    pub fn reach(&mut self, count: usize) {
        if count > self.vectors.len() {
            self.grow(count);
        }
    }

    fn grow(&mut self, count: usize) {
        for index in self.vectors.len()..count {
            self.vectors.push(Lanes(match self.fill {
                Fill::Word(word) => [word; 64],
                noise => std::array::from_fn(|lane| noise.at(1 << 30 | index << 6 | lane)),
            }));
            let origin = Origin::unread(Storage::Register(Register::vector(index as u16)));
            self.shadows.push(VectorShadow { lanes: !0, common: !0, by_lane: None, origin });
        }
    }

    /// One word of a register that has been reached.
    #[inline(always)]
    pub fn word(&self, register: Register, lane: usize) -> Shadowed {
        let index = usize::from(register.index);
        match register.is_vector() {
            true => Shadowed::word(self.vectors[index].0[lane], self.shadows[index].in_lane(lane)),
            false => Shadowed::word(self.scalars.values[index], self.scalars.undefined[index]),
        }
    }

    pub fn operand(&self, operand: Operand, words: u8, lane: usize) -> Shadowed {
        match operand {
            Operand::Constant(bits) => Shadowed::new(32 * u32::from(words), bits, 0),
            Operand::Register(register) if words == 1 => self.word(register, lane),
            Operand::Register(register) => self.word(register.word(1), lane).concat(self.word(register, lane)),
        }
    }

    /// The origin of the undefined bits of one word.
    pub fn origin(&self, register: Register) -> Origin {
        if register.is_vector() {
            return self.shadows[usize::from(register.index)].origin;
        }
        let written = self.scalar_origins.iter().find(|(written, _)| *written == register);
        written.map_or(Origin::unread(Storage::Register(register)), |(_, origin)| *origin)
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, register: Register, value: Shadowed, origin: Origin) {
        if register.is_null() || register == Register::NULL.word(1) {
            return;
        }
        let index = usize::from(register.index);
        (self.scalars.values[index], self.scalars.undefined[index]) = (value.bits() as u32, value.undefined as u32);
        if value.undefined != 0 {
            self.scalar_origins.retain(|(written, _)| *written != register);
            self.scalar_origins.push((register, origin));
        }
    }
}
