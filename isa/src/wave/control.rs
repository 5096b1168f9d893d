//! Branches, calls, and the forms that save EXEC.

use super::registers::{scalars, set_scalars, set_scc, uniform};
use super::state::{Next, WaveState};
use crate::{Callee, Condition, MaskLogic, Operand, Register, SaveExec};
use lanesmith_bits::Word;

pub(super) fn branch<S: WaveState>(condition: Condition, state: &mut S) -> Next<S::Word> {
    Next::Branch(match condition {
        Condition::Always => state.constant(1, 1),
        Condition::Zero(register) => scalars(state, register).is_zero(),
        Condition::NonZero(register) => !scalars(state, register).is_zero(),
        Condition::Debugged => state.unconstrained(state.constant(1, 0)),
    })
}

pub(super) fn jump<S: WaveState>(address: Register, state: &mut S) -> Next<S::Word> {
    Next::Jump(uniform(state, Operand::Register(address), 2))
}

pub(super) fn save_address<S: WaveState>(to: Register, state: &mut S) {
    let address = state.next_address();
    set_scalars(state, to, address);
}

pub(super) fn call<S: WaveState>(link: Register, callee: &Callee, state: &mut S) -> Next<S::Word> {
    let next = match callee {
        Callee::Address(address) => jump(*address, state),
        Callee::Label(_) => branch(Condition::Always, state),
    };
    save_address(link, state);
    next
}

pub(super) fn save_exec<S: WaveState>(save: &SaveExec, state: &mut S) {
    let (source, old) = (uniform(state, save.from, save.exec.count), scalars(state, save.exec));
    let new = match save.logic {
        MaskLogic::And => source & old,
        MaskLogic::Or => source | old,
        MaskLogic::Xor => source ^ old,
        MaskLogic::Nand => !(source & old),
        MaskLogic::Nor => !(source | old),
        MaskLogic::Xnor => !(source ^ old),
        MaskLogic::AndNotSource => !source & old,
        MaskLogic::OrNotSource => !source | old,
        MaskLogic::AndNotExec => source & !old,
        MaskLogic::OrNotExec => source | !old,
    };
    set_scalars(state, save.exec, new);
    set_scalars(state, save.to, if save.saves_new { new } else { old });
    // The destination may be EXEC itself.
    let is_empty = scalars(state, save.exec).is_zero();
    set_scc(state, !is_empty);
}
