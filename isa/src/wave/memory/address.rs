//! Finds the bytes that each lane of an access addresses.

use super::buffer::{self, Buffer};
use super::path::{Interleave, Path, Room, value};
use crate::wave::state::{Space, WaveState};
use crate::{AccessKind, Fault, Features, MemoryAccess, Operand, Register, Unit};
use lanesmith_bits::Word;

/// A flat address lies in one of three memories. Those that are known to be missed are left out.
pub(super) type Paths<W> = [Option<Path<W>>; 3];

/// What all lanes of a vector access share.
pub(super) struct Addressing<'a, W> {
    access: &'a MemoryAccess,
    /// The scalar part of the address, or zero.
    uniform: W,
    varying: Option<Register>,
    buffer: Option<Buffer<W>>,
}

/// The bytes of a scalar access, which ignores the low bits of each addend apart.
pub(super) fn scalar_path<S: WaveState>(state: &mut S, access: &MemoryAccess, immediate: i64) -> Path<S::Word> {
    let ignored = if access.descriptor.is_some() { 0 } else { u64::from(access.size.min(4)) - 1 };
    let mut sum = state.constant(64, immediate as u64 & !ignored);
    for &addend in &access.addends {
        sum = sum + (value(state, addend, 0) & state.constant(64, !ignored));
    }
    match access.descriptor {
        Some(descriptor) => buffer::scalar_path(state, descriptor, sum, access.size),
        None => Path::linear(Space::Global, None, sum.truth(true), sum),
    }
}

/// The bytes of LDS at the low word of `address`. On gfx8 they end at M0.
fn shared_path<S: WaveState>(state: &mut S, lane: u32, enabled: S::Word, address: S::Word, size: u32) -> Path<S::Word> {
    let address = address.low(32).zext(64);
    let limit = state.target().has(Features::GFX8).then(|| state.scalar(Register::M0).zext(64));
    // Only the start of each word is checked, and -1 lifts the bound.
    let limit = limit.filter(|&limit| state.known(limit) != Some(u32::MAX.into()));
    let room = limit.map(|limit| Room { sure: limit - address + limit.of((size.min(4) - 1).into()), possible: None });
    Path { room, ..Path::linear(Space::Shared, Some(lane), enabled, address) }
}

fn scratch_path<S: WaveState>(state: &mut S, lane: u32, enabled: S::Word, offset: S::Word) -> Path<S::Word> {
    let pair = |state: &mut S, first: Register| value(state, Operand::Register(first.spanning(2)), lane);
    let base = match state.target().has(Features::GFX8) {
        true => {
            pair(state, Register::SCRATCH_POOL) + state.scalar(Register::FLAT_SCRATCH.word(1)).zext(64) * offset.of(256)
        }
        false => pair(state, Register::FLAT_SCRATCH),
    };
    let interleave = Some(Interleave { element: 2, lanes: state.target().wave_size().ilog2() });
    Path { offset, interleave, ..Path::linear(Space::Global, Some(lane), enabled, base + base.of((4 * lane).into())) }
}

impl<'a, W: Word> Addressing<'a, W> {
    pub fn new<S: WaveState<Word = W>>(state: &mut S, access: &'a MemoryAccess) -> Result<Self, Fault> {
        let uniform = match access.addends.iter().find(|addend| !addend.is_vector()) {
            Some(&addend) => value(state, addend, 0),
            None if access.kind == AccessKind::ByLane && access.unit == Unit::Shared => {
                state.scalar(Register::M0).low(16).zext(64)
            }
            None => state.constant(64, 0),
        };
        let varying = access.addends.iter().filter_map(|addend| addend.register()).find(|addend| addend.is_vector());
        let buffer =
            access.descriptor.map(|descriptor| Buffer::read(state, access, descriptor, uniform)).transpose()?;
        Ok(Self { access, uniform, varying, buffer })
    }

    pub fn paths<S: WaveState<Word = W>>(
        &self,
        state: &mut S,
        lane: u32,
        active: W,
        immediate: i64,
    ) -> Result<Paths<W>, Fault> {
        let (access, uniform) = (self.access, self.uniform);
        let (by_lane, immediate) = (access.kind == AccessKind::ByLane, uniform.of(immediate.into()));
        let varying = match self.varying {
            Some(register) => value(state, Operand::Register(register), lane),
            None => uniform.of(if by_lane { 4 * lane } else { 0 }.into()),
        };
        let path = match (access.unit, &self.buffer) {
            (_, Some(buffer)) => {
                let index = access.index.map_or(uniform.of(0), |index| state.vector(index, lane).zext(64));
                buffer.path(state, lane, active, index, (varying + immediate).low(32).zext(64))
            }
            (Unit::Flat, _) => return Ok(self.flat(state, lane, active, varying, immediate)),
            (Unit::Shared, _) => shared_path(state, lane, active, uniform + varying + immediate, access.size),
            (Unit::Scratch, _) => {
                let offset = self.scratch_offset(state, active, varying, immediate)?;
                scratch_path(state, lane, active, offset)
            }
            _ => Path::linear(Space::Global, Some(lane), active, uniform + varying + immediate),
        };
        Ok([Some(path), None, None])
    }

    fn scratch_offset<S: WaveState<Word = W>>(
        &self,
        state: &S,
        active: W,
        varying: W,
        immediate: W,
    ) -> Result<W, Fault> {
        let target = state.target();
        // See `checkFlatScratchSVSSwizzleBug` in LLVM.
        if target.has(Features::GFX11) && self.access.addends.len() == 2 {
            let carries = varying.low(2).add_overflows((self.uniform + immediate).low(2), false);
            if state.known(active & carries) != Some(0) {
                let reason = "a scratch address whose two registers may carry out of bit 1, which gfx11 gets wrong";
                return Err(Fault::unsupported(state.line(), reason));
            }
        }
        // The registers are signed only from gfx12 on.
        let extended = |register: W| register.low(32).extend(64, target.has(Features::GFX12));
        Ok(extended(self.uniform) + extended(varying) + immediate)
    }

    /// The register picks the aperture without the offset.
    fn flat<S: WaveState<Word = W>>(&self, state: &mut S, lane: u32, active: W, pointer: W, immediate: W) -> Paths<W> {
        let [is_shared, is_private] = [Register::SHARED_BASE, Register::PRIVATE_BASE]
            .map(|aperture| pointer.high(32).equals(state.scalar(aperture.word(1))));
        let [global, shared, private] = [!(is_shared | is_private), is_shared, is_private]
            .map(|inside| Some(active & inside).filter(|&enabled| state.known(enabled) != Some(0)));
        let address = pointer + immediate;
        let in_global = if self.access.drops_global_offset { pointer } else { address };
        [
            global.map(|enabled| Path::linear(Space::Global, Some(lane), enabled, in_global)),
            shared.map(|enabled| shared_path(state, lane, enabled, address, self.access.size)),
            private.map(|enabled| scratch_path(state, lane, enabled, address.low(32).zext(64))),
        ]
    }
}
