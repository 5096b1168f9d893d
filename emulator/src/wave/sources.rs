//! Reads the operands of a vector instruction for all lanes at once.

use super::lanes::Lanes;
use super::registers::Registers;
use crate::decoded::{Reading, Source, VectorOperation};
use lanesmith_bits::Lane;
use lanesmith_isa::{Operand, Ty};

#[inline(always)]
pub(super) fn mask_in(operation: &VectorOperation, registers: &Registers) -> (u64, u64) {
    match operation.mask_in {
        Some(Operand::Register(mask)) => registers.scalars.read(mask),
        Some(Operand::Constant(bits)) => (bits, 0),
        None => (0, 0),
    }
}

/// The low and high words of an operand with its modifiers applied, and whether an active lane has undefined bits in it.
#[inline(always)]
pub(super) fn fetch<'r, const N: usize>(
    source: &Source,
    is_mixed: bool,
    counts_from: Option<u32>,
    registers: &'r Registers,
    exec: u64,
    [low, high]: &'r mut [Lanes; 2],
) -> ([&'r [u32; 64]; 2], bool) {
    let is_undefined;
    let is_wide = source.ty.registers() == 2;
    let read = |bits: u64| read_lane(source, is_mixed, bits);
    match source.operand {
        Operand::Register(register) if register.is_vector() => {
            let (first, last) = (usize::from(register.index), usize::from(register.index) + usize::from(is_wide));
            let raw = [&registers.vectors[first].0, &registers.vectors[last].0];
            is_undefined = (registers.shadows[first].lanes | registers.shadows[last].lanes) & exec != 0;
            match source.reading {
                Reading::Plain if counts_from.is_none() => return (raw, is_undefined),
                Reading::Signs { keep, flip } => {
                    for (words, half) in [(&mut *low, 0), (&mut *high, 1)] {
                        for (word, raw) in words.0[..N].iter_mut().zip(raw[half]) {
                            *word = raw & (keep >> (32 * half)) as u32 ^ (flip >> (32 * half)) as u32;
                        }
                    }
                }
                Reading::Field { low: shift, width, signed } => {
                    let (spare, extension) = (32 - width, if signed { !0 } else { !0 >> (32 - width) });
                    for (word, raw) in low.0[..N].iter_mut().zip(raw[0]) {
                        *word = ((raw >> shift << spare) as i32 >> spare) as u32 & extension;
                    }
                }
                _ => read_moved::<N>(source, is_mixed, raw, [&mut *low, &mut *high]),
            }
        }
        uniform => {
            let (bits, undefined) = match uniform {
                Operand::Register(register) => registers.scalars.read(register),
                Operand::Constant(bits) => (bits, 0),
            };
            let bits = if source.reading == Reading::Plain { bits } else { read(bits) };
            is_undefined = undefined != 0;
            low.0[..N].fill(bits as u32);
            if is_wide {
                high.0[..N].fill((bits >> 32) as u32);
            }
        }
    }
    if let Some(first) = counts_from {
        for lane in 0..N {
            low.0[lane] &= lanes_below(lane, first);
        }
    }
    ([&low.0, &high.0], is_undefined)
}

pub(super) fn lanes_below(lane: usize, first: u32) -> u32 {
    (!(!0u64 << lane) >> first) as u32
}

#[inline(never)]
fn read_lane(source: &Source, is_mixed: bool, bits: u64) -> u64 {
    source.modifiers.read(Lane::new(32 * u32::from(source.ty.registers()), bits), source.ty, is_mixed).bits()
}

#[inline(always)]
fn read_moved<const N: usize>(source: &Source, is_mixed: bool, raw: [&[u32; 64]; 2], [low, high]: [&mut Lanes; 2]) {
    // With the type fixed, the compiler takes the tests of the modifiers out of the loop.
    macro_rules! as_type {
        ($ty:expr) => {
            for lane in 0..N {
                let whole =
                    Lane::new(32 * u32::from($ty.registers()), u64::from(raw[1][lane]) << 32 | u64::from(raw[0][lane]));
                let bits = source.modifiers.read(whole, $ty, false).bits();
                (low.0[lane], high.0[lane]) = (bits as u32, (bits >> 32) as u32);
            }
        };
    }
    match (source.ty.is_packed(), source.ty.width()) {
        _ if is_mixed => (0..N).for_each(|lane| low.0[lane] = read_lane(source, true, raw[0][lane].into()) as u32),
        (true, 64) => as_type!(Ty::PackedI32),
        (true, _) => as_type!(Ty::PackedI16),
        (false, 16) => as_type!(Ty::I16),
        (false, _) => as_type!(Ty::I32),
    }
}
