//! The moves between lanes.

use super::registers::{Exec, fixed_if, pick, set_lane, set_scalars, uniform};
use super::state::WaveState;
use crate::{Operand, Pattern, Permute, Register};
use lanesmith_bits::Word;
use smallvec::{SmallVec, smallvec};

type PerLane<T> = SmallVec<[T; 64]>;

/// The hardware reads only the bits of a lane's number that the wave needs.
fn lane_number<S: WaveState>(lane: Operand, state: &mut S) -> S::Word {
    uniform(state, lane, 1).low(state.target().wave_size().ilog2())
}

/// `v_readlane_b32` and `v_writelane_b32` ignore EXEC.
pub(super) fn read_lane<S: WaveState>(to: Register, from: Register, lane: Operand, state: &mut S) {
    let lane = lane_number(lane, state);
    let value = pick(state, lane, &mut |state, lane| state.vector(from, lane));
    set_scalars(state, to, value);
}

pub(super) fn write_lane<S: WaveState>(to: Register, from: Operand, lane: Operand, state: &mut S) {
    let (value, chosen) = (uniform(state, from, 1), lane_number(lane, state));
    let lanes = state.known(chosen).map_or(0..state.target().wave_size(), |lane| lane as u32..lane as u32 + 1);
    for lane in lanes {
        set_lane(state, to, lane, chosen.is(lane.into()), value);
    }
}

pub(super) fn run<S: WaveState>(permute: &Permute, state: &mut S) {
    let bits = state.target().wave_size().ilog2();
    let number = |state: &S, lane: u32| state.constant(bits, lane.into());
    let in_row =
        |state: &S, lane: u32, crosses: bool, place| number(state, lane ^ u32::from(crosses) << 4).with_field(0, place);
    match permute.pattern {
        Pattern::Row { crosses, selectors } => {
            let nibbles = uniform(state, selectors[1], 1).concat(uniform(state, selectors[0], 1));
            gather(permute, state, |state, lane| in_row(state, lane, crosses, nibbles.field(4 * (lane % 16), 4)));
        }
        Pattern::RowByLane { crosses, selector } => gather(permute, state, |state, lane| {
            let place = state.vector(selector, lane).low(4);
            in_row(state, lane, crosses, place)
        }),
        Pattern::OtherHalf if bits == 5 => {}
        Pattern::OtherHalf => gather(permute, state, |state, lane| number(state, lane ^ 32)),
        Pattern::SwapBlocks { lanes } => swap_blocks(permute, lanes.into(), state),
        Pattern::Swizzle(swizzle) => gather(permute, state, |state, lane| number(state, swizzle.source_lane(lane))),
        Pattern::Addressed { scatters, address, offset, reach } => {
            let other = |state: &mut S, lane| {
                let byte = state.vector(address, lane) + state.constant(32, offset.into());
                number(state, lane).with_field(0, byte.field(2, reach.ilog2()))
            };
            if scatters { scatter(permute, state, other) } else { gather(permute, state, other) }
        }
    }
}

/// Each active lane reads the lane that `source_of` gives it.
fn gather<S: WaveState>(permute: &Permute, state: &mut S, source_of: impl Fn(&mut S, u32) -> S::Word) {
    let (Permute { to, from, fetch, .. }, exec) = (*permute, Exec::of(state));
    let read = |(lane, active): (u32, S::Word)| {
        let source = source_of(state, lane);
        let is_valid = match fetch.reads_inactive {
            true => active.truth(true),
            false => pick(state, source, &mut |_, source| exec.mask.bit(source)),
        };
        let value = pick(state, source, &mut |state, source| state.vector(from, source));
        (lane, active & (is_valid | active.truth(fetch.fills_zero)), is_valid.select(value, value.of(0)))
    };
    for (lane, enabled, value) in exec.lanes().map(read).collect::<PerLane<_>>() {
        set_lane(state, to, lane, enabled, value);
    }
}

/// Each active lane sends its value. The highest sender wins, and a lane that gets nothing has zero.
fn scatter<S: WaveState>(permute: &Permute, state: &mut S, receiver_of: impl Fn(&mut S, u32) -> S::Word) {
    let exec = Exec::of(state);
    let mut received: PerLane<_> = smallvec![state.constant(32, 0); exec.mask.width() as usize];
    for (lane, active) in exec.lanes() {
        let (receiver, value) = (receiver_of(state, lane), state.vector(permute.from, lane));
        for other in state.known(receiver).map_or(0..received.len(), |only| only as usize..only as usize + 1) {
            received[other] = (active & receiver.is(other as i128)).select(value, received[other]);
        }
    }
    for (lane, active) in exec.lanes() {
        set_lane(state, permute.to, lane, active, received[lane as usize]);
    }
}

/// The pseudocode ignores EXEC and AMD's emulator masks the writes, so only an exchange between active lanes is fixed.
fn swap_blocks<S: WaveState>(permute: &Permute, lanes: u32, state: &mut S) {
    let exec = Exec::of(state).mask;
    for even in (0..exec.width()).filter(|lane| lane & lanes == 0) {
        let places = [(permute.from, even), (permute.to, even + lanes)];
        let old = places.map(|(register, lane)| state.vector(register, lane));
        for (index, (register, lane)) in places.into_iter().enumerate() {
            let has_source = exec.bit(lane ^ lanes) | exec.truth(permute.fetch.reads_inactive);
            let value = fixed_if(state, exec.bit(lane) & has_source, exec.bit(lane).select(old[1 - index], old[index]));
            state.set_vector(register, lane, value);
        }
    }
}
