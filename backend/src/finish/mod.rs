//! From SSA steps to a program: operand rules, registers, pairing, padding, entry and return.

mod allocate;
mod operands;
mod pair;
mod registers;

pub(crate) use operands::estimate;

use lanesmith_abi::{Contract, is_callable, is_preserved};
use lanesmith_ir::Function;
use lanesmith_isa::{Cost, Hazards, Line, Register, Statement, Target, Wait};
use lanesmith_patterns::{Bank, Sequence, Step, Value};

/// The registers that a function's code starts from, ends in and may use.
#[derive(Clone)]
pub struct Frame {
    pub target: Target,
    pub inputs: Vec<Register>,
    pub outputs: Vec<Register>,
    callable: bool,
    preserved: Vec<Register>,
    prologue: Vec<Statement>,
}

impl Frame {
    pub(crate) fn new(function: &Function, contract: &Contract) -> Self {
        let (target, callable) = (*contract.machine.target(), is_callable(function));
        let all = (0..256).map(Register::vector).chain((0..target.scalar_registers()).map(Register::scalar));
        Self {
            target,
            inputs: contract.inputs.iter().map(|(register, _)| *register).collect(),
            outputs: contract.results.iter().map(|result| result.register).collect(),
            callable,
            preserved: all.filter(|&register| is_preserved(function, &target, register)).collect(),
            prologue: if callable { Wait::on_entry(&target) } else { Vec::new() },
        }
    }

    pub fn bank_of(&self, value: Value, steps: &[Step]) -> Bank {
        match value {
            Value::Input(index) if self.inputs[index as usize].is_vector() => Bank::Vector,
            Value::Exec => Bank::Mask,
            _ => value.step().map_or(Bank::Scalar, |step| steps[step].bank_of(value)),
        }
    }

    /// What a step costs with the moves that its operands need; `None` if no instruction can do it.
    pub fn estimate(&self, step: &Step, earlier: &[Step]) -> Option<Cost> {
        estimate(step, &|value| self.bank_of(value, earlier), &self.target)
    }

    /// The whole body of the function. An error is the reason why there is none.
    pub fn finish(&self, sequence: &Sequence) -> Result<Vec<Line>, String> {
        let body = pair::paired(allocate::allocate(&operands::repaired(sequence, self)?, self)?, &self.target);
        let end = match self.callable {
            true => Some(Statement::Return(Register::scalar(30).spanning(2))),
            false => self.outputs.is_empty().then_some(Statement::End),
        };
        let statements = self.prologue.iter().cloned().chain(body).chain(end);
        Ok(Line::numbered(Hazards::new(&self.target, self.callable).pad(statements)))
    }
}
