//! Operands and lane masks on top of the single words that a wave holds.

use super::state::WaveState;
use crate::{Operand, Register};
use lanesmith_bits::Word;

/// One or two words of a constant or a scalar operand.
pub(super) fn uniform<S: WaveState>(state: &mut S, operand: Operand, count: u8) -> S::Word {
    match operand {
        Operand::Constant(bits) => state.constant(32 * u32::from(count), bits & u64::MAX >> (64 - 32 * count)),
        Operand::Register(register) if register.is_null() => state.constant(32 * u32::from(count), 0),
        Operand::Register(register) if register.is_derived() => derived(state, register),
        Operand::Register(register) => scalars(state, register),
    }
}

/// One or two scalar registers that the wave holds.
pub(super) fn scalars<S: WaveState>(state: &mut S, register: Register) -> S::Word {
    let low = state.scalar(register.word(0));
    if register.count == 1 { low } else { state.scalar(register.word(1)).concat(low) }
}

fn derived<S: WaveState>(state: &mut S, register: Register) -> S::Word {
    match (register.word(0), register.origin(state.target().mask_registers())) {
        (Register::VCCZ | Register::EXECZ, Some(mask)) => scalars(state, mask).is_zero().zext(32),
        // No source says where in its 4 GiB an aperture ends.
        (_, Some(base)) if register.count == 2 => {
            let low = state.unconstrained(state.constant(32, u32::MAX.into()));
            state.scalar(base.word(1)).concat(low)
        }
        _ => state.unconstrained(state.constant(32, 0)),
    }
}

/// One or two words of any operand, as one lane sees it.
pub(super) fn in_lane<S: WaveState>(state: &mut S, operand: Operand, count: u8, lane: u32) -> S::Word {
    match operand {
        Operand::Register(register) if register.is_vector() => vectors(state, register, lane),
        _ => uniform(state, operand, count),
    }
}

pub(super) fn vectors<S: WaveState>(state: &mut S, register: Register, lane: u32) -> S::Word {
    let low = state.vector(register.word(0), lane);
    if register.count == 1 { low } else { state.vector(register.word(1), lane).concat(low) }
}

pub(super) fn set_scalars<S: WaveState>(state: &mut S, register: Register, value: S::Word) {
    for (word, low) in register.words().zip([0, 32]).filter(|_| !register.is_null()) {
        state.set_scalar(word, value.field(low, 32));
    }
}

pub(super) fn set_scc<S: WaveState>(state: &mut S, bit: S::Word) {
    state.set_scalar(Register::SCC, bit.zext(32));
}

/// Writes the lane if the bit `enabled` is set.
pub(super) fn set_lane<S: WaveState>(state: &mut S, register: Register, lane: u32, enabled: S::Word, value: S::Word) {
    let certain = state.known(enabled);
    for (word, low) in register.words().zip([0, 32]).filter(|_| certain != Some(0)) {
        let new = value.field(low, 32);
        let merged = if certain.is_some() { new } else { enabled.select(new, state.vector(word, lane)) };
        state.set_vector(word, lane, merged);
    }
}

/// `value` where the bit `is_fixed` is set, and otherwise an unconstrained value that is nominally the same.
pub(super) fn fixed_if<S: WaveState>(state: &mut S, is_fixed: S::Word, value: S::Word) -> S::Word {
    if state.known(is_fixed) == Some(1) { value } else { is_fixed.select(value, state.unconstrained(value)) }
}

/// EXEC as an instruction found it.
#[derive(Clone, Copy)]
pub(super) struct Exec<W> {
    pub mask: W,
    /// The lanes that are not known to be off.
    possible: u64,
}

impl<W: Word> Exec<W> {
    pub fn of<S: WaveState<Word = W>>(state: &mut S) -> Self {
        let mask = scalars(state, Register::EXEC.spanning(state.target().mask_registers()));
        let by_lane = || (0..mask.width()).map(|lane| state.known(mask.bit(lane)).unwrap_or(1) << lane).sum();
        Self { mask, possible: state.known(mask).unwrap_or_else(by_lane) }
    }

    /// Each lane that may be active, with its bit.
    pub fn lanes(self) -> impl Iterator<Item = (u32, W)> {
        let possible = (0..self.mask.width()).filter(move |lane| self.possible >> lane & 1 != 0);
        possible.map(move |lane| (lane, self.mask.bit(lane)))
    }
}

/// The value that `of_lane` gives for the lane whose number is `index`.
pub(super) fn pick<S: WaveState>(
    state: &mut S,
    index: S::Word,
    of_lane: &mut impl FnMut(&mut S, u32) -> S::Word,
) -> S::Word {
    match state.known(index) {
        Some(lane) => of_lane(state, lane as u32),
        None => pick_by_bits(state, index, index.width(), 0, of_lane),
    }
}

/// Decides the low `bits` of the index. The bits above them are those of `first`.
fn pick_by_bits<S: WaveState>(
    state: &mut S,
    index: S::Word,
    bits: u32,
    first: u32,
    of_lane: &mut impl FnMut(&mut S, u32) -> S::Word,
) -> S::Word {
    let Some(top) = bits.checked_sub(1) else { return of_lane(state, first) };
    let certain = state.known(index.bit(top));
    let mut half = |bit: u64| pick_by_bits(state, index, top, first | (bit as u32) << top, of_lane);
    match certain {
        Some(bit) => half(bit),
        None => index.bit(top).select(half(1), half(0)),
    }
}
