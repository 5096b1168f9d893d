//! The fast path of memory accesses: all lanes lie aligned in one memory, at addresses that are defined.

use super::executor::Executor;
use super::lanes::{Lanes, ZEROS, lanes_of};
use super::registers::Registers;
use super::transfer::Transfer;
use crate::decoded::{Addressing, PlainAccess};
use crate::memory::{Region, slot};
use lanesmith_bits::{Kernel, Simd};
use lanesmith_isa::{Operand, Register, Space};
use std::ops::Range;

/// The offsets of one instruction's lanes from some start, with the bits that any has, the least and the greatest.
struct Offsets<'o> {
    varying: [&'o [u32; 64]; 2],
    /// The sum of the uniform parts of the address, less the start.
    uniform: u64,
    exec: u64,
    offsets: &'o mut Lanes,
}

impl Kernel for Offsets<'_> {
    type Output = (u64, Range<u32>);

    #[inline(always)]
    fn run(self) -> (u64, Range<u32>) {
        let (Self { varying: [low, high], uniform, exec, offsets }, mut active) = (self, Lanes::default());
        active.spread::<64>(exec, !0);
        let (mut low_bits, mut high_bits, mut least, mut most) = (0, 0, u32::MAX, 0);
        for lane in 0..64 {
            let (sum, carries) = low[lane].overflowing_add(uniform as u32);
            offsets.0[lane] = sum & active.0[lane];
            high_bits |= high[lane].wrapping_add((uniform >> 32) as u32).wrapping_add(carries.into()) & active.0[lane];
            least = least.min(sum | !active.0[lane]);
            (low_bits, most) = (low_bits | offsets.0[lane], most.max(offsets.0[lane]));
        }
        (u64::from(high_bits) << 32 | u64::from(low_bits), least..most)
    }
}

impl<'e> Executor<'e> {
    /// Says whether it could.
    #[inline(never)]
    pub(super) fn try_plain_access(&mut self, access: &PlainAccess, simd: Simd) -> bool {
        let (exec, undefined_exec) = self.wave.exec();
        self.wave.registers.reach(access.vectors);
        let mut offsets = Lanes::default();
        let located = || self.locate_lanes(access, exec, simd, &mut offsets);
        let Some((region, span, end)) = (undefined_exec == 0 && exec != 0).then(located).flatten() else {
            return false;
        };
        let (lanes, line) = (self.wave.target.wave_size(), self.wave.line);
        let is_scratch = !matches!(access.addressing, Addressing::Global | Addressing::Shared);
        let transfer = Transfer {
            access,
            exec,
            offsets: &offsets,
            span,
            stride: if is_scratch { lanes as usize } else { 1 },
            accessor: self.accessor.on_line(line),
            line,
            space: if access.addressing == Addressing::Shared { Space::Shared } else { Space::Global },
            target: &self.wave.target,
        };
        let (registers, shared) = (&mut self.wave.registers, &mut *self.shared);
        let conflict = match region {
            Some(mut region) if end <= region.size as u64 && transfer.stores_only_defined(registers) => {
                let history = region.history.as_ref();
                transfer.run(&mut region, history, registers)
            }
            None if is_scratch && self.wave.scratch.reach(end) => transfer.run(&mut self.wave.scratch, None, registers),
            None if !is_scratch && shared.memory.reach(end) && transfer.suits(&shared.memory, registers) => {
                transfer.run(&mut shared.memory, shared.history.as_ref(), registers)
            }
            _ => return false,
        };
        if let Some((conflict, offset, lane)) = conflict {
            let kind = transfer.kind();
            self.suspect_race(conflict, kind, region.map(|region| &region.name), offset, Some(lane as u32));
        }
        true
    }

    /// Finds each lane's offset in its memory. Gives the region, if that memory is one, the span of the
    /// offsets, and the end of the last access.
    #[inline(always)]
    fn locate_lanes(
        &self,
        access: &PlainAccess,
        exec: u64,
        simd: Simd,
        offsets: &mut Lanes,
    ) -> Option<(Option<&'e Region>, Range<usize>, u64)> {
        let registers = &self.wave.registers;
        let uniform = match access.uniform {
            Operand::Register(register) => defined(registers, register)?,
            Operand::Constant(bits) => bits,
        };
        let mut varying = [&ZEROS; 2];
        for (words, word) in varying.iter_mut().zip(access.varying.into_iter().flat_map(Register::words)) {
            let index = usize::from(word.index);
            *words = (registers.shadows[index].lanes & exec == 0).then_some(&registers.vectors[index].0)?;
        }
        let (first, sum) = (exec.trailing_zeros() as usize % 64, uniform.wrapping_add(access.immediate as u64));
        // The scalar offset of a buffer is added after the lanes are interleaved.
        let (region, from_start, skipped) = match access.addressing {
            Addressing::Global => {
                let address = sum.wrapping_add(u64::from(varying[1][first]) << 32 | u64::from(varying[0][first]));
                let is_usable =
                    |region: &&Region| region.is_all_defined() && (!access.store || region.history.is_some());
                let region = self.machine.memory.nearest(address).filter(is_usable)?;
                (Some(region), sum.wrapping_sub(region.address), 0)
            }
            Addressing::Shared => (None, sum, 0),
            Addressing::Scratch => {
                let is_set_up = defined(registers, Register::FLAT_SCRATCH.spanning(2))? == slot::address(slot::SCRATCH);
                // gfx11 gets a carry between the two registers wrong.
                (is_set_up && (access.varying.is_none() || sum % 4 == 0)).then_some((None, sum, 0))?
            }
            Addressing::ScratchBuffer(descriptor, words) => {
                let is_runtimes =
                    descriptor.words().zip(words).all(|(word, bits)| defined(registers, word) == Some(bits.into()));
                (is_runtimes && uniform % 4 == 0 && uniform >> 30 == 0).then_some((
                    None,
                    access.immediate as u64,
                    uniform as u32,
                ))?
            }
        };
        let (any_bits, mut span) = simd.run(Offsets { varying, uniform: from_start, exec, offsets });
        let mut end =
            u64::from(span.end) + u64::from(access.size + access.parts.iter().fold(0, |most, part| part.1.max(most)));
        if !matches!(access.addressing, Addressing::Global | Addressing::Shared) {
            let row = 4 * self.wave.target.wave_size();
            end = u64::from(skipped) + end.div_ceil(4) * u64::from(row);
            let interleaved = |offset: u32, lane: usize| {
                (offset / 4).wrapping_mul(row).wrapping_add(skipped + 4 * lane as u32 + offset % 4)
            };
            for lane in lanes_of(exec) {
                offsets.0[lane] = interleaved(offsets.0[lane], lane);
            }
            span = interleaved(span.start, 0)..interleaved(span.end, row as usize / 4 - 1);
        }
        (any_bits >> 31 == 0 && any_bits & u64::from(access.size.min(4) - 1) == 0).then_some((
            region,
            span.start as usize..span.end as usize,
            end,
        ))
    }
}

#[inline(always)]
fn defined(registers: &Registers, scalar: Register) -> Option<u64> {
    let (bits, undefined) = registers.scalars.read(scalar);
    (undefined == 0).then_some(bits)
}
