//! The checks of one lane's straight-line code, for which the IR says which accesses are volatile or may reach LDS.

use super::needs::Need;
use super::pending::{Pending, Role};
use super::state::InFlight;
use crate::graph::Node;
use lanesmith_isa::{AccessFacts, Counter, Fault, Statement};
use std::fmt::Display;

fn too_early(line: u32, what: impl Display, access: &Pending) -> Fault {
    let place = if access.line == 0 { String::new() } else { format!(" on line {}", access.line) };
    let reason = format!("{what} before a wait for {}{place}", access.describe());
    Fault { line, reason, unsupported: !access.kind.is_certain }
}

/// Fails with the first of the needs.
pub(super) fn first_fault(line: u32, needs: &[Need]) -> Result<(), Fault> {
    let fault = |need: &Need| Fault { unsupported: !need.is_certain, ..too_early(line, need.reason, need.access) };
    needs.first().map(fault).map_or(Ok(()), Err)
}

impl InFlight {
    /// Fails if a return on this line leaves an access in flight that the caller takes as done. With `loads_only`, stores
    /// are excused.
    pub fn check_return(&self, line: u32, loads_only: bool) -> Result<(), Fault> {
        let due = self.due_at_return().find(|pending| pending.kind.role == Role::Load || !loads_only);
        due.map_or(Ok(()), |access| Err(too_early(line, "the function returns", access)))
    }

    /// Fails if the instruction touches a register that a load has yet to fill.
    pub(crate) fn check_registers(&self, node: Node) -> Result<(), Fault> {
        first_fault(node.line, &self.register_needs(node))
    }

    /// Fails if the instruction starts an access before one that must precede it is done. The orders between accesses
    /// are those of LLVM's memory model for AMDGPU.
    pub(crate) fn check_issue(&self, node: Node, facts: AccessFacts) -> Result<(), Fault> {
        let Some(access) = node.statement().and_then(Statement::access) else { return Ok(()) };
        let is_other_volatile =
            |earlier: &&Pending| earlier.is_unfinished_volatile() && earlier.kind.volatile != facts.volatile;
        if let Some(earlier) = facts.volatile.and_then(|_| self.pending.iter().find(is_other_volatile)) {
            return Err(too_early(node.line, "a volatile access is made", earlier));
        }
        if access.store
            && access.policy.is_system_scope()
            && let Some(earlier) = self.pending.iter().rfind(|earlier| earlier.kind.counter != Counter::Ds)
        {
            return Err(too_early(node.line, "a system-scope store is made", earlier));
        }
        first_fault(node.line, &self.overtaken_by(&self.started_by(node, Some(facts))))
    }
}
