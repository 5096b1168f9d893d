//! The moves of whole registers, and the registers that M0 selects.

use super::alu;
use super::registers::{Exec, in_lane, set_lane, set_scalars, uniform};
use super::state::WaveState;
use crate::{Fault, Features, IndexMode, Instruction, Operand, Register, RelativeMove};
use lanesmith_bits::Word;

/// Copies a word to the active lanes of a vector register.
pub(super) fn copy<S: WaveState>(to: Register, from: Operand, state: &mut S) {
    for (lane, active) in Exec::of(state).lanes() {
        let value = in_lane(state, from, 1, lane);
        set_lane(state, to, lane, active, value);
    }
}

fn bits_of_m0<S: WaveState>((low, width): (u8, u8), state: &mut S) -> Result<u32, Fault> {
    let bits = state.scalar(Register::M0).field(low.into(), width.into());
    let unknown = || Fault::unsupported(state.line(), "a register index that is not a constant");
    state.known(bits).map(|bits| bits as u32).ok_or_else(unknown)
}

fn selected<S: WaveState>(base: Register, index: Option<(u8, u8)>, state: &mut S) -> Result<Register, Fault> {
    let Some(index) = index else { return Ok(base) };
    let available = if base.is_vector() { Register::FIRST_ACCUMULATOR } else { state.target().scalar_registers() };
    let offset = bits_of_m0(index, state)?;
    let register = base.offset_by(offset, available).filter(|register| register.index % u16::from(base.count) == 0);
    register.ok_or_else(|| {
        Fault::unsupported(state.line(), format!("the index {offset} from {base}, which selects no register"))
    })
}

pub(super) fn run<S: WaveState>(relative: &RelativeMove, state: &mut S) -> Result<(), Fault> {
    // Without an active lane, the index need not be in range.
    if relative.to.is_vector() && Exec::of(state).lanes().next().is_none() {
        return Ok(());
    }
    let to = selected(relative.to, relative.to_index, state)?;
    let from = match relative.from {
        Operand::Register(from) => Operand::Register(selected(from, relative.from_index, state)?),
        constant => constant,
    };
    match from {
        Operand::Register(from) if relative.swaps => alu::swap([to, from], None, state),
        _ if to.is_vector() => copy(to, from, state),
        _ => {
            let value = uniform(state, from, to.count);
            set_scalars(state, to, value);
        }
    }
    Ok(())
}

pub(super) fn set_index_mode<S: WaveState>(mode: &IndexMode, state: &mut S) {
    let index = mode.index.map(|index| uniform(state, index, 1).low(8));
    let parts = [
        (Register::M0, 0, index),
        (Register::M0, 12, mode.operands.map(|bits| state.constant(4, bits.into()))),
        (Register::MODE, IndexMode::BIT, mode.enable.map(|is_on| state.constant(1, is_on.into()))),
    ];
    for (register, low, part) in parts {
        if let Some(part) = part {
            let whole = state.scalar(register).with_field(low, part);
            state.set_scalar(register, whole);
        }
    }
}

/// Whether the index mode may be on.
pub(super) fn may_index<S: WaveState>(state: &mut S) -> bool {
    state.target().has(Features::GFX8_9) && {
        let is_on = state.scalar(Register::MODE).bit(IndexMode::BIT);
        state.known(is_on) != Some(0)
    }
}

pub(super) fn unknown_in_index_mode(line: u32) -> Fault {
    Fault::unsupported(line, "this instruction or index in the mode that `s_set_gpr_idx_on` sets")
}

/// The vector instruction that runs in place of this one while the index mode may be on.
pub(super) fn indexed<S: WaveState>(instruction: &Instruction, state: &mut S) -> Result<Instruction, Fault> {
    let m0 = bits_of_m0((12, 4), state)? << 12 | bits_of_m0((0, 8), state)?;
    let is_on = state.scalar(Register::MODE).bit(IndexMode::BIT);
    state.known(is_on).and_then(|_| instruction.indexed(m0)).ok_or_else(|| unknown_in_index_mode(state.line()))
}
