//! The effect of each statement on a wave.

use super::registers::{set_scalars, set_scc};
use super::state::{Next, WaveState};
use super::{alu, control, elementwise, hardware, matrix, memory, permute, relative};
use crate::{Action, Class, Fault, Movement, Operand, Statement};

/// The trap of `llvm.debugtrap`, from which the handler returns at once if there is no debugger (LLVM's AMDGPUUsage).
const DEBUG_TRAP: u16 = 3;

/// Runs one statement. A load completes at once, so the caller must check the waits.
pub fn step<S: WaveState>(statement: &Statement, state: &mut S) -> Result<Next<S::Word>, Fault> {
    if is_vector_alu(statement) && relative::may_index(state) {
        let Statement::Alu(instruction) = statement else { return Err(relative::unknown_in_index_mode(state.line())) };
        alu::run(&relative::indexed(instruction, state)?, None, false, state);
        return Ok(Next::Continue);
    }
    match statement {
        Statement::Alu(instruction) => alu::run(instruction, None, false, state),
        Statement::Dual(pair) => alu::run_pair(pair, state),
        Statement::Swap(registers, halves) => alu::swap(*registers, *halves, state),
        Statement::Transfer(transfer) => match transfer.movement {
            Movement::ReadLane { to, from, lane } => {
                permute::read_lane(to, from, Operand::Constant(lane.into()), state)
            }
            Movement::WriteLane { to, from, lane } => {
                permute::write_lane(to, from, Operand::Constant(lane.into()), state)
            }
            Movement::ScratchAddress { .. } => {
                return Err(Fault::unsupported(state.line(), "the scratch address, which a loader fills in"));
            }
            Movement::Memory(ref access) => memory::run(access, state)?,
        },
        Statement::Wave(wave) => return act(&wave.action, state),
        Statement::Symbolic(_) => return Err(Fault::unsupported(state.line(), "a symbol that has no address yet")),
        Statement::Wait(_) | Statement::Nop(_) | Statement::Hint(_) => {}
        Statement::Return(address) => return Ok(control::jump(*address, state)),
        Statement::End => return Ok(Next::End),
    }
    Ok(Next::Continue)
}

/// Whether the index mode applies to its operands.
fn is_vector_alu(statement: &Statement) -> bool {
    match statement {
        Statement::Alu(instruction) => instruction.is_vector(),
        Statement::Swap(..) => true,
        Statement::Transfer(transfer) => {
            matches!(transfer.movement, Movement::ReadLane { .. } | Movement::WriteLane { .. })
        }
        Statement::Wave(wave) => wave.action.class() == Class::Vector && !matches!(wave.action, Action::Idle(_)),
        _ => false,
    }
}

fn act<S: WaveState>(action: &Action, state: &mut S) -> Result<Next<S::Word>, Fault> {
    match action {
        Action::Branch(condition) => return Ok(control::branch(*condition, state)),
        Action::GetAddress(to) => control::save_address(*to, state),
        Action::Jump(address) => return Ok(control::jump(*address, state)),
        Action::Call { link, callee } => return Ok(control::call(*link, callee, state)),
        Action::End => return Ok(Next::End),
        Action::Trap(DEBUG_TRAP) | Action::Halt(false) | Action::Message { halts: false, .. } | Action::Idle(_) => {}
        Action::Trap(_) | Action::Halt(true) | Action::Message { halts: true, .. } => return Ok(Next::Trap),
        &Action::Barrier { signals, waits, sets_scc } => {
            if sets_scc {
                let is_first = state.unconstrained(state.constant(1, 0));
                set_scc(state, is_first);
            }
            return Ok(Next::Barrier { signals, waits });
        }
        Action::Query(to, _) => {
            let answer = state.unconstrained(state.constant(32 * u32::from(to.count), 0));
            set_scalars(state, *to, answer);
        }
        Action::Matrix(operation) => matrix::run(operation, state)?,
        Action::Elementwise(instruction) => elementwise::run(instruction, state),
        Action::SaveExec(save) => control::save_exec(save, state),
        Action::Alu(alu) => alu::run(&alu.instruction, alu.dpp.as_ref(), alu.sets_exec, state),
        &Action::ReadLane { to, from, lane } => permute::read_lane(to, from, lane, state),
        &Action::WriteLane { to, from, lane } => permute::write_lane(to, from, lane, state),
        Action::Permute(pattern) => permute::run(pattern, state),
        &Action::MoveAccumulator { to, from } => relative::copy(to, from, state),
        Action::MoveRelative(moved) => relative::run(moved, state)?,
        Action::SetIndexMode(mode) => relative::set_index_mode(mode, state),
        &Action::GetHardware(to, field) => hardware::get(to, field, state),
        &Action::SetHardware(field, from) => hardware::set(field, from, state)?,
        &Action::SetFloatMode(field, bits) => hardware::set(field, Operand::Constant(bits.into()), state)?,
    }
    Ok(Next::Continue)
}
