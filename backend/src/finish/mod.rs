//! The passes from SSA steps to a program: scheduling, operand legalisation, register allocation, waits, VOPD pairing,
//! hazard padding, and the entry and return.

mod allocate;
mod encodings;
mod half_loads;
mod in_place;
mod interleave;
mod mode_switches;
mod operands;
mod padding;
mod pair;
mod registers;
mod schedule;
mod transfer;
mod waits;

pub(crate) use encodings::{FormKey, is_usable};
pub(crate) use in_place::merge_halves;
pub(crate) use operands::{move_cost, plan};

use crate::code::Code;
use crate::error::CodegenError;
use crate::frame::Frame;
use allocate::Clauses;
use lanesmith_asm::Hazards;
use lanesmith_isa::{Cost, CostModel, Line};
use lanesmith_patterns::{Sequence, Step};
use operands::estimate;

impl Frame {
    /// The cost of a step with the copies that its operands need; `None` if no encoding takes it.
    pub fn estimate(&self, step: &Step, earlier: &[Step]) -> Option<Cost> {
        estimate(step, &|value| self.bank_of(value, earlier), &self.target)
    }

    /// The whole body of the function that computes a sequence.
    pub fn finish(&self, sequence: &Sequence) -> Result<Vec<Line>, CodegenError> {
        self.program(&self.with_legal_operands(&Code::of(sequence))?, Clauses::Kept)
    }

    /// As `finish`, with loads into halves if they save something, and in an order with fewer stalls if that costs no
    /// more.
    pub(crate) fn finish_code(&self, code: &Code, model: CostModel) -> Result<Vec<Line>, CodegenError> {
        let rank = |program: &[Line]| model.rank(Cost::of(program, &self.target));
        let scheduled = |code: &Code| {
            let code = self.with_legal_operands(code)?;
            let in_order = self.program(&code, Clauses::Kept)?;
            let interleaved =
                interleave::interleaved(&code, &self.target).map(|code| self.program(&code, Clauses::Kept));
            let best =
                interleaved.and_then(Result::ok).filter(|other| rank(other) <= rank(&in_order)).unwrap_or(in_order);
            // Only results have to end where addresses came in.
            let may_gain = self.target.may_replay() && !code.outputs.is_empty() && code.accesses().count() > 1;
            let broken = may_gain.then(|| self.program(&code, Clauses::Broken).ok()).flatten();
            Ok(broken.filter(|broken| rank(broken) < rank(&best)).unwrap_or(best))
        };
        let (plain, merged) = (scheduled(code)?, half_loads::with_half_loads(code, self));
        Ok(merged.and_then(|code| scheduled(&code).ok()).filter(|merged| rank(merged) < rank(&plain)).unwrap_or(plain))
    }

    fn with_legal_operands(&self, code: &Code) -> Result<Code, CodegenError> {
        operands::with_legal_operands(schedule::with_less_pressure(code).as_ref().unwrap_or(code), self)
    }

    fn program(&self, code: &Code, clauses: Clauses) -> Result<Vec<Line>, CodegenError> {
        let grouped = mode_switches::grouped(code);
        let code = grouped.as_ref().unwrap_or(code);
        let body = pair::paired(waits::with_waits(allocate::allocate(code, self, clauses)?, self), &self.target);
        let statements = self.prologue.iter().cloned().chain(body).chain(self.end.clone());
        Ok(padding::padded(statements, Hazards::new(&self.target, self.callable)))
    }
}
