//! From SSA steps to a program: operand rules, order, registers, waits, pairing, padding, entry and return.

mod allocate;
mod in_place;
mod interleave;
mod operands;
mod pair;
mod registers;
mod schedule;
mod shapes;
mod transfer;
mod waits;

pub(crate) use in_place::merge_halves;
pub(crate) use operands::{move_cost, plan};
pub(crate) use shapes::{FormKey, is_usable};

use crate::code::Code;
use crate::error::CodegenError;
use lanesmith_abi::{Contract, is_callable, is_preserved, largest_group};
use lanesmith_ir::{Convention, Function};
use lanesmith_isa::{Cost, CostModel, Hazards, Line, Register, Statement, Target, Wait};
use lanesmith_patterns::{Bank, Sequence, Step, Value};
use operands::estimate;

/// The registers that a function's code starts from, ends in and may use.
#[derive(Clone)]
pub struct Frame {
    pub target: Target,
    pub inputs: Vec<Register>,
    pub outputs: Vec<Register>,
    callable: bool,
    has_flat_accesses: bool,
    /// The registers that the code must leave alone.
    preserved: Vec<Register>,
    prologue: Vec<Statement>,
    end: Option<Statement>,
}

impl Frame {
    pub(crate) fn new(function: &Function, contract: &Contract) -> Self {
        let (target, callable) = (*contract.machine.target(), is_callable(function));
        let all = (0..256).map(Register::vector).chain((0..target.scalar_registers()).map(Register::scalar));
        let vectors = match function.convention {
            Convention::Kernel => target.vector_registers_for_group(largest_group(function)),
            _ => 256,
        };
        // VCC and flat scratch take the last six of a fixed allocation.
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
            prologue: if callable { Wait::on_entry(&target) } else { Vec::new() },
            end: match callable {
                true => Some(Statement::Return(Register::scalar(30).spanning(2))),
                false => contract.results.is_empty().then_some(Statement::End),
            },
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

    /// The whole body of the function.
    pub fn finish(&self, sequence: &Sequence) -> Result<Vec<Line>, CodegenError> {
        self.program(&self.repaired(Code::of(sequence))?)
    }

    /// As `finish`, in an order with fewer stalls if that costs no more.
    pub(crate) fn finish_code(&self, code: Code, model: CostModel) -> Result<Vec<Line>, CodegenError> {
        let code = self.repaired(code)?;
        let (plain, rank) = (self.program(&code)?, |program: &[Line]| model.rank(Cost::of(program, &self.target)));
        let other = interleave::interleaved(&code, &self.target).and_then(|code| self.program(&code).ok());
        Ok(other.filter(|other| rank(other) <= rank(&plain)).unwrap_or(plain))
    }

    fn repaired(&self, code: Code) -> Result<Code, CodegenError> {
        operands::repaired(&schedule::relieved(&code).unwrap_or(code), self)
    }

    fn program(&self, code: &Code) -> Result<Vec<Line>, CodegenError> {
        let body = pair::paired(waits::with_waits(allocate::allocate(code, self)?, self), &self.target);
        let statements = self.prologue.iter().cloned().chain(body).chain(self.end.clone());
        Ok(Line::numbered(Hazards::new(&self.target, self.callable).pad(statements)))
    }
}
