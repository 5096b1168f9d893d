//! Turns the needs of an instruction into violations, each with the weakest wait that mends it.

use super::lane::first_fault;
use super::needs::{Need, Reason};
use super::pending::{Role, highest_count};
use super::state::InFlight;
use crate::dataflow::Dataflow;
use crate::graph::{Node, Operation};
use crate::violation::{Mend, Mending, Violation};
use lanesmith_isa::{Class, Counter, Fault, Features, Statement, Target, Unit, Wait};

const PASS: &str = "SIInsertWaitcnts";
const MEMORY_MODEL: &str = "AMDGPUUsage, Memory Model";

type Counts = Vec<(Counter, u32)>;

/// The name of the rule and its source.
fn rule_of(Need { access, reason, .. }: &Need) -> (&'static str, &'static str) {
    match reason {
        _ if access.line == 0 => ("wait-entry", PASS),
        Reason::Read(_) | Reason::Indexed(_) => ("wait-read", PASS),
        Reason::Overwritten(_) if access.kind.role == Role::Source => ("wait-export", PASS),
        Reason::Overwritten(_) => ("wait-overwrite", PASS),
        Reason::Return => ("wait-return", PASS),
        Reason::LdsRead | Reason::LdsWrite => ("wait-lds-dma", PASS),
        Reason::GeometryDone | Reason::Deallocation => ("wait-message", PASS),
        Reason::Barrier => ("wait-barrier", MEMORY_MODEL),
        Reason::Acquire => ("wait-acquire", MEMORY_MODEL),
        Reason::Release => ("wait-release", MEMORY_MODEL),
    }
}

/// The instructions that wait for these counts, one a line.
fn spelled(counts: &[(Counter, u32)], target: &Target) -> String {
    let is_apart = |&(counter, _): &(Counter, u32)| target.has(Features::GFX12) || counter == Counter::Vs;
    let (apart, mut together): (Counts, Counts) = counts.iter().copied().partition(is_apart);
    together.sort_by_key(|(counter, _)| {
        [Counter::Vm, Counter::Exp, Counter::Lgkm].iter().position(|known| known == counter)
    });
    let groups = [&together[..]].into_iter().filter(|group| !group.is_empty()).chain(apart.chunks(1));
    let wait = |group| Statement::Wait(Wait::for_memory(group, target)).print(target);
    groups.map(wait).collect::<Vec<_>>().join("\n")
}

impl InFlight {
    fn count_for(&self, need: &Need) -> (Counter, u32) {
        let counter = need.access.kind.counter;
        (counter, need.access.later.min(highest_count(counter, &self.target) - 1))
    }

    /// Whether so many accesses have followed that the counter would overflow if this one were not done. No manual says
    /// that the hardware then stalls, so LLVM still waits.
    fn has_overflowed(&self, Need { access, .. }: &Need) -> bool {
        access.later >= highest_count(access.kind.counter, &self.target)
    }

    /// The wait goes before a clause that holds the line, unless the access is in that clause too.
    fn wait_before(&self, line: u32, counts: &Counts, access: u32) -> Mend {
        let Some(clause) = self.clause.filter(|clause| !(clause.line..line).contains(&access)) else {
            return Mend { instruction: spelled(counts, &self.target), before: line };
        };
        let earlier = |&(counter, count): &(Counter, u32)| {
            (counter, count.saturating_sub(clause.issued[counter as usize].into()))
        };
        Mend { instruction: spelled(&Counts::from_iter(counts.iter().map(earlier)), &self.target), before: clause.line }
    }

    fn violation(&self, need: &Need, counts: &Counts, line: u32) -> Violation {
        let ((rule, source), Need { access, reason, is_certain }) = (rule_of(need), need);
        let is_for_lds = access.kind.unit == Unit::Flat && matches!(access.kind.counter, Counter::Lgkm | Counter::Ds);
        let condition = match reason {
            _ if *is_certain => "",
            _ if self.has_overflowed(need) => ", unless the full counter has held the wave up",
            _ if is_for_lds => ", if its flat address lies in LDS",
            Reason::Barrier | Reason::LdsRead => ", if that writes the bytes that are read",
            Reason::LdsWrite => ", if that writes the same bytes",
            _ => "",
        };
        Violation {
            line,
            earlier: (access.line > 0).then_some(access.line),
            message: format!("{reason} before a wait for {}{condition}", access.describe()),
            rule,
            source,
            mend: Some(self.wait_before(line, counts, access.line)),
            is_certain: *is_certain,
        }
    }

    /// The needs that no other one implies, each with the counts of its wait. Those of one access share a wait.
    fn strictest<'a>(&'a self, mut needs: Vec<Need<'a>>) -> Vec<(Need<'a>, Counts)> {
        let mut groups: Vec<(Need, Counts)> = Vec::new();
        needs.sort_by_key(|need| (!need.is_certain, need.access.later));
        for need in needs {
            let (counter, count) = self.count_for(&need);
            let covers = |counts: &Counts| counts.iter().any(|&(known, most)| known == counter && most <= count);
            if groups.iter().any(|(_, counts)| covers(counts)) {
                continue;
            }
            match groups.iter_mut().find(|(first, _)| first.access.line == need.access.line) {
                Some((_, counts)) => counts.push((counter, count)),
                // One wait on entry settles all that the caller has left.
                None if need.access.line == 0 => {
                    let callers = self.due_at_return().filter(|access| access.line == 0);
                    let mut counts: Counts = callers.map(|access| (access.kind.counter, 0)).collect();
                    counts.dedup();
                    groups.push((need, counts));
                }
                None => groups.push((need, vec![(counter, count)])),
            }
        }
        groups
    }
}

impl Dataflow for InFlight {
    fn join(&mut self, other: &Self) -> bool {
        self.unite(other)
    }

    fn advance(&mut self, node: Node) {
        self.advance_knowing(node, None);
    }

    fn check(&self, node: Node) -> Result<(), Fault> {
        let checked = first_fault(node.line, &self.needs(node));
        checked.map_err(|fault| Fault { unsupported: fault.unsupported || is_vague(node), ..fault })
    }
}

/// Whether only bounds are known of the instruction's registers.
fn is_vague(node: Node) -> bool {
    matches!(node.operation, Operation::Opaque(opaque) if !opaque.is_exact())
}

impl Mending for InFlight {
    fn mend(&mut self, node: Node) -> Vec<Violation> {
        if matches!(node.operation, Operation::Opaque(opaque) if opaque.class == Class::Unknown) {
            return Vec::new();
        }
        let mut needs = self.needs(node);
        for need in &mut needs {
            need.is_certain &= !is_vague(node) && !self.has_overflowed(need);
        }
        // An access that is in doubt itself is reported once. Any other stays, since a later fault may be certain.
        let is_spent = |need: &&Need| !need.access.kind.is_certain || self.has_overflowed(need);
        let spent: Vec<_> =
            needs.iter().filter(is_spent).map(|need| (need.access.line, need.access.kind.counter)).collect();
        let groups = self.strictest(needs);
        let found = groups.iter().map(|(need, counts)| self.violation(need, counts, node.line)).collect();
        let certain = groups.into_iter().filter(|(need, _)| need.is_certain);
        self.wait(&certain.flat_map(|(_, counts)| counts).collect::<Counts>());
        if !spent.is_empty() {
            let is_spent =
                |line, counter| spent.iter().any(|&spent| spent == (line, counter) || spent.0 == 0 && line == 0);
            self.pending.retain(|access| !is_spent(access.line, access.kind.counter));
        }
        found
    }
}
