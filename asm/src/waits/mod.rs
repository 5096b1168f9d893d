//! The accesses that may not have completed, and the waits that say they have.

mod pending;
mod touched;

use crate::dataflow::Dataflow;
use crate::graph::{Node, Operation};
use lanesmith_isa::{
    AccessFacts, Action, Class, Counter, Fault, Features, Flow, Idle, Places, Statement, Target, Unit, Wait,
};
use pending::Pending;
use touched::{BOTH, Halves, touched};

/// No counter goes higher, so the hardware holds an access back until those this much older are done.
const MAX_COUNT: u32 = 64;

/// The accesses in flight at one point of a function. Accumulation registers and the sources of exports are not followed.
#[derive(Clone, Debug)]
pub struct InFlight {
    target: Target,
    /// On one path, the oldest is first.
    pending: Vec<Pending>,
}

impl InFlight {
    /// The state on entry. A function that is called may have its caller's stores in flight.
    pub fn new(target: &Target, is_called: bool) -> Self {
        Self { target: *target, pending: is_called.then(|| Pending::callers_stores(target)).into_iter().collect() }
    }

    /// The lines of the scalar loads in flight.
    pub(crate) fn scalar_loads(&self) -> impl Iterator<Item = u32> {
        self.pending.iter().filter(|pending| pending.unit == Unit::Scalar).map(|pending| pending.line)
    }

    /// Fails if a return on this line leaves an access in flight that the caller takes as done. With `loads_only`, stores
    /// are excused.
    pub fn check_return(&self, line: u32, loads_only: bool) -> Result<(), Fault> {
        let is_due = |pending: &&Pending| {
            let is_excused = !pending.is_counted_by(|counter| !matches!(counter, Counter::Vs | Counter::Store));
            !(pending.store && loads_only) && (!is_excused || pending.is_unfinished_volatile())
        };
        self.pending.iter().find(is_due).map_or(Ok(()), |access| Err(too_early(line, "the function returns", access)))
    }

    /// Fails if the instruction touches a register that a load has yet to fill. A `d16` load may write back the other
    /// half as it found it, so that half can be read but not written.
    pub(crate) fn check_registers(&self, node: Node) -> Result<(), Fault> {
        if self.pending.iter().all(|pending| pending.store) {
            return Ok(());
        }
        let (mut read, written) = touched(node.operation);
        // A callee waits on entry, so a call may leave any register in flight but its own operands.
        if let Operation::Opaque(opaque) = node.operation
            && opaque.class != Class::Control
        {
            let loaded = self.pending.iter().flat_map(|pending| &pending.written);
            read.extend(loaded.filter(|(register, _)| opaque.reads.may_include(*register)));
        }
        first_clash(self.pending.iter(), &read, node.line, "read")?;
        first_clash(self.pending.iter(), &written, node.line, "overwritten")?;
        // A relative move may touch any register of its file.
        let (reads, writes) = node.statement().and_then(Statement::action).map(Action::unnamed).unwrap_or_default();
        let indexed = Places { registers: Vec::new(), unnamed: reads | writes };
        let loaded = self.pending.iter().flat_map(|pending| &pending.written);
        let exposed: Vec<_> = loaded.filter(|(register, _)| indexed.may_include(*register)).copied().collect();
        first_clash(self.pending.iter(), &exposed, node.line, "indexed")
            .map_err(|fault| Fault { unsupported: true, ..fault })
    }

    /// Fails if the instruction starts an access before one that must precede it is done. The orders between accesses
    /// are those of LLVM's memory model for AMDGPU.
    pub(crate) fn check_issue(&self, node: Node, facts: AccessFacts) -> Result<(), Fault> {
        let Some(access) = Pending::of(node, facts, &self.target) else { return Ok(()) };
        let is_other_volatile =
            |earlier: &&Pending| earlier.is_unfinished_volatile() && earlier.volatile != access.volatile;
        if let Some(earlier) = access.volatile.and_then(|_| self.pending.iter().find(is_other_volatile)) {
            return Err(too_early(node.line, "a volatile access is made", earlier));
        }
        let has_system_scope =
            node.statement().and_then(Statement::access).is_some_and(|made| made.policy.is_system_scope());
        if access.store
            && has_system_scope
            && let Some(earlier) =
                self.pending.iter().rfind(|earlier| earlier.is_counted_by(|counter| counter != Counter::Ds))
        {
            return Err(too_early(node.line, "a system-scope store is made", earlier));
        }
        let may_finish_later =
            |earlier: &&Pending| access.write_order.is_none() || earlier.write_order != access.write_order;
        let written: Vec<_> = access.written.iter().map(|&(register, _)| (register, BOTH)).collect();
        first_clash(self.pending.iter().filter(may_finish_later), &written, node.line, "overwritten")
    }

    pub(crate) fn advance_knowing(&mut self, node: Node, facts: AccessFacts) {
        if let Some(Statement::Wait(wait)) = node.statement() {
            self.wait(wait);
        } else if node.statement().and_then(Statement::action) == Some(&Action::Idle(Idle::WaitForAll)) {
            self.pending.clear();
        } else if *node.flow() == Flow::Call {
            *self = Self::new(&self.target, true);
        } else if let Some(access) = Pending::of(node, facts, &self.target) {
            self.issue(access);
        }
    }

    fn issue(&mut self, access: Pending) {
        let also_counts_as_shared = access.unit == Unit::Flat && self.target.has(Features::GFX10_UP);
        let shared = also_counts_as_shared.then(|| Counter::of(Unit::Shared, false, &self.target));
        for earlier in self.pending.iter_mut().filter(|earlier| !earlier.is_unordered && !access.is_unordered) {
            for (counter, later) in &mut earlier.counters {
                *later += u32::from(*counter == access.counters[0].0 || Some(*counter) == shared);
            }
        }
        // A younger access stands for an old one in every later check, which keeps long runs linear.
        let is_covered = |old: &Pending| {
            let has_same_counters = !old.is_counted_by(|counter| !access.is_counted_by(|other| other == counter));
            let is_like = has_same_counters && old.written == access.written && old.volatile.is_none();
            match old.is_unordered {
                true => is_like && old.store && access.is_unordered,
                false => (old.store || is_like) && old.counters.iter().all(|&(_, later)| later > MAX_COUNT),
            }
        };
        self.pending.retain(|old| !is_covered(old));
        self.pending.push(access);
    }

    fn wait(&mut self, wait: &Wait) {
        for Pending { counters, .. } in &mut self.pending {
            counters.retain(|(counter, later)| {
                !wait.counts.iter().any(|(waited, count)| waited == counter && count <= later)
            });
        }
        self.pending.retain(|pending| !pending.counters.is_empty());
    }

    /// Without the IR, any flat address may lie in LDS, and no access is known to be volatile.
    fn assumed_facts(&self, node: Node) -> AccessFacts {
        let is_flat = match node.operation {
            Operation::Modelled(statement) => statement.access().is_some_and(|access| access.unit == Unit::Flat),
            Operation::Opaque(opaque) => opaque.class == Class::Memory(Unit::Flat),
        };
        AccessFacts { may_be_shared: is_flat && !self.target.splits_groups(), volatile: None }
    }
}

impl Dataflow for InFlight {
    fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for access in &other.pending {
            match self.pending.iter_mut().find(|known| known.line == access.line) {
                Some(known) => has_changed |= known.join(access),
                None => {
                    self.pending.push(access.clone());
                    has_changed = true;
                }
            }
        }
        has_changed
    }

    fn advance(&mut self, node: Node) {
        // In a loop a line meets its own earlier access, which is nearer to completion than the new one.
        self.pending.retain(|earlier| earlier.line != node.line);
        self.advance_knowing(node, self.assumed_facts(node));
    }

    fn check(&self, node: Node) -> Result<(), Fault> {
        let checked = match node.statement() {
            Some(Statement::Return(_)) => self.check_return(node.line, false),
            _ => self.check_registers(node).and_then(|()| self.check_issue(node, self.assumed_facts(node))),
        };
        checked.map_err(|fault| Fault { unsupported: fault.unsupported || node.statement().is_none(), ..fault })
    }
}

fn too_early(line: u32, what: &str, access: &Pending) -> Fault {
    Fault { line, reason: format!("{what} before a wait for {}", access.describe()), unsupported: access.is_opaque }
}

fn first_clash<'a>(
    pending: impl Iterator<Item = &'a Pending>,
    touched: &[Halves],
    line: u32,
    how: &str,
) -> Result<(), Fault> {
    for load in pending {
        let clashes = |(register, halves): &&Halves| {
            load.written.iter().any(|(filled, filled_halves)| filled.overlaps(*register) && filled_halves & halves != 0)
        };
        if let Some((register, _)) = touched.iter().find(clashes) {
            return Err(too_early(line, &format!("{register} is {how}"), load));
        }
    }
    Ok(())
}
