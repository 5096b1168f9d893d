//! Reads and prints the waits for ALU counters, which LLVM has spelled in two ways.

use lanesmith_equivalence::Function;
use lanesmith_isa::{Counter, Statement, Target, Wait, integer};

/// In the order in which LLVM prints them.
const COUNTERS: [Counter; 6] =
    [Counter::SaSdst, Counter::VaVdst, Counter::VaSdst, Counter::VaSsrc, Counter::VaVcc, Counter::VmVsrc];
/// The bits of the operand that belong to no counter.
const UNUSED_BITS: i64 = 0x60;

#[derive(Clone, Copy)]
pub(super) struct Spelling {
    target: Target,
    /// Whether the operand is a number, as before LLVM 22, and not a list of counters.
    is_numeric: bool,
}

impl Spelling {
    /// The spelling of the function's first such wait.
    pub fn of(function: &Function) -> Self {
        let first = function.graph.nodes.iter().filter_map(|node| node.statement()).find(|it| alu_wait(it).is_some());
        let target = function.context.target;
        Self { target, is_numeric: first.is_some_and(|wait| operand(&wait.print(&target)).is_some()) }
    }

    /// One wait that drains these counters.
    pub fn print(self, counters: &[Counter]) -> String {
        let numeric = self.numeric(counters);
        match numeric.split_once(' ').filter(|_| !self.is_numeric) {
            None => numeric,
            Some((mnemonic, _)) => {
                let named = COUNTERS.iter().filter(|counter| counters.contains(counter));
                named.fold(mnemonic.into(), |text, counter| format!("{text} depctr_{counter}(0)"))
            }
        }
    }

    /// The ALU counters that the statement drains, if it is a wait that does nothing else.
    pub fn drained_by(self, statement: &Statement) -> Option<Vec<Counter>> {
        let wait = alu_wait(statement)?;
        let drained: Vec<_> = COUNTERS.into_iter().filter(|&counter| wait.drains(counter)).collect();
        let does_no_more = match operand(&statement.print(&self.target)) {
            Some(bits) => Some(bits | UNUSED_BITS) == operand(&self.numeric(&drained)),
            None => wait.counts.len() == drained.len(),
        };
        does_no_more.then_some(drained)
    }

    fn numeric(self, counters: &[Counter]) -> String {
        Statement::Wait(Wait::for_alu(counters, &self.target)).print(&self.target)
    }
}

fn alu_wait(statement: &Statement) -> Option<&Wait> {
    match statement {
        Statement::Wait(wait) if wait.is_for_alu() => Some(wait),
        _ => None,
    }
}

fn operand(code: &str) -> Option<i64> {
    integer(code.split_once(' ')?.1.trim())
}
