//! The calling convention of one function, as the backend needs it.

use lanesmith_abi::{Contract, is_callable, is_preserved, largest_group};
use lanesmith_ir::{Convention, Function};
use lanesmith_isa::{Counter, Features, Register, Statement, Target, Wait};
use lanesmith_patterns::{Bank, Step, Value};

/// The registers that a function's code starts from, ends in and may use.
#[derive(Clone)]
pub struct Frame {
    pub target: Target,
    pub inputs: Vec<Register>,
    pub outputs: Vec<Register>,
    pub(crate) callable: bool,
    pub(crate) has_flat_accesses: bool,
    /// The registers that the code must leave alone.
    pub(crate) preserved: Vec<Register>,
    pub(crate) prologue: Vec<Statement>,
    pub(crate) end: Option<Statement>,
}

impl Frame {
    pub fn new(function: &Function, contract: &Contract) -> Self {
        let (target, callable) = (*contract.machine.target(), is_callable(function));
        let all = (0..256).map(Register::vector).chain((0..target.scalar_registers()).map(Register::scalar));
        let vectors = match function.convention {
            Convention::Kernel => target.vector_registers_for_group(largest_group(function)),
            _ => 256,
        };
        // VCC and flat scratch take the last six SGPRs of a fixed allocation.
        let scalars = target.fixed_scalar_allocation().map_or(u16::MAX, |total| total - 6);
        let is_beyond = |register: Register| register.index >= if register.is_vector() { vectors } else { scalars };
        Self {
            target,
            inputs: contract.inputs.iter().map(|(register, _)| *register).collect(),
            outputs: contract.results.iter().map(|result| result.register).collect(),
            callable,
            has_flat_accesses: function.accesses(crate::record::FLAT),
            preserved: all
                .filter(|&register| is_beyond(register) || is_preserved(function, &target, register))
                .collect(),
            prologue: if callable { waits_on_entry(&target) } else { Vec::new() },
            end: match callable {
                true => Some(Statement::Return(Register::scalar(30).spanning(2))),
                false => contract.results.is_empty().then_some(Statement::End),
            },
        }
    }

    /// The frame of a window within other code. It may use only the registers that `is_free` accepts, and its outputs.
    pub fn of_window(
        target: &Target,
        inputs: Vec<Register>,
        outputs: Vec<Register>,
        is_free: impl Fn(Register) -> bool,
    ) -> Self {
        let all = (0..256).map(Register::vector).chain((0..target.scalar_registers()).map(Register::scalar));
        let all = all.chain(Register::VCC.spanning(2).words());
        let preserved = all.filter(|register| !is_free(*register) && !outputs.contains(register)).collect();
        // As in a callee, hazard padding cannot know what earlier code has read.
        let (target, callable) = (*target, true);
        Self { target, inputs, outputs, callable, has_flat_accesses: false, preserved, prologue: Vec::new(), end: None }
    }

    pub fn bank_of(&self, value: Value, steps: &[Step]) -> Bank {
        match value {
            Value::Input(index) if self.inputs[index as usize].is_vector() => Bank::Vector,
            Value::Exec => Bank::Mask,
            _ => value.step().map_or(Bank::Scalar, |step| steps[step].bank_of(value)),
        }
    }
}

/// The waits with which a callable function starts, since its caller's loads may be in flight.
fn waits_on_entry(target: &Target) -> Vec<Statement> {
    use Counter::*;
    let instructions: &[&[_]] = match target.has(Features::GFX12) {
        true => &[&[(Load, 0), (Ds, 0)], &[(Exp, 0)], &[(Sample, 0)], &[(Bvh, 0)], &[(Km, 0)]],
        false => &[&[(Vm, 0), (Exp, 0), (Lgkm, 0)]],
    };
    instructions.iter().map(|counts| Statement::Wait(Wait::for_memory(counts, target))).collect()
}
