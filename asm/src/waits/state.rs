//! The accesses in flight at one point of a function, and how instructions and joins change them.

use super::facts::{Addresses, FlatReach, Start, coarse_hull};
use super::issue::{Issuer, Started, callers_loads, callers_stores};
use super::pending::{Pending, Queue, Role, highest_count};
use crate::graph::{Node, Operation};
use lanesmith_isa::{
    AccessFacts, Action, Class, Counter, ExactKind, Features, Flow, Hint, HintKind, Idle, Register, Statement, Target,
    Unit, Unnamed,
};
use std::sync::Arc;

/// No counter goes higher, so the hardware holds an access back until those this much older are done.
const MAX_COUNT: u32 = 64;
/// Past this many writes of LDS, one entry holds the bytes of several.
const MAX_LDS_WRITES: usize = 32;
/// The counters of memory come first in [`Counter`].
const COUNTERS: usize = Counter::Km as usize + 1;

/// A hard clause that has begun. No wait may stand inside it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clause {
    pub line: u32,
    /// The instructions that it has yet to cover.
    left: u8,
    /// The accesses that it has started, by counter.
    pub issued: [u8; COUNTERS],
}

/// The accesses in flight at one point of a function.
#[derive(Clone, Debug)]
pub struct InFlight {
    pub(super) target: Target,
    pub(super) addresses: Arc<Addresses>,
    /// On one path, the oldest is first.
    pub(super) pending: Vec<Pending>,
    /// Whether a return must leave nothing in flight.
    pub(super) is_bound: bool,
    /// The highest value that each counter can have.
    ceilings: [u8; COUNTERS],
    /// Whether on some path no write of LDS can be complete.
    is_lds_empty: bool,
    pub(super) clause: Option<Clause>,
}

impl InFlight {
    /// The state after the wait on entry, where any flat address may lie in LDS. A function that is called may have its
    /// caller's stores in flight.
    pub fn new(target: &Target, is_called: bool) -> Self {
        let mut state = Self::at(Start::Kernel, target, Addresses::default());
        if is_called {
            state.return_from_call();
        }
        state
    }

    /// The state before the first instruction.
    pub fn at(start: Start, target: &Target, addresses: Addresses) -> Self {
        let pending = match start {
            Start::Called { is_bound } => [callers_loads(target, is_bound), vec![callers_stores(target)]].concat(),
            _ => Vec::new(),
        };
        Self {
            target: *target,
            addresses: addresses.into(),
            pending,
            is_bound: start != Start::Called { is_bound: false },
            ceilings: [if start == Start::Kernel { 0 } else { u8::MAX }; COUNTERS],
            is_lds_empty: !matches!(start, Start::Called { .. }),
            clause: None,
        }
    }

    /// The lines of the scalar loads in flight.
    pub(crate) fn scalar_loads(&self) -> impl Iterator<Item = u32> {
        self.pending.iter().filter(|pending| pending.kind.unit == Unit::Scalar).map(|pending| pending.line)
    }

    /// Whether a wait for this count of a memory counter can hold the wave up.
    pub(super) fn may_exceed(&self, counter: Counter, count: u32) -> bool {
        let ceiling = self.ceilings.get(counter as usize).map_or(u32::MAX, |&ceiling| ceiling.into());
        ceiling.min(highest_count(counter, &self.target)) > count
    }

    /// `facts` are those of the IR, if there is any.
    pub(super) fn started_by(&self, node: Node, facts: Option<AccessFacts>) -> Started {
        let reach = match facts {
            Some(facts) if facts.may_be_shared => FlatReach::Shared,
            None if !self.target.splits_groups() => *self.addresses.flat.get(&node.line).unwrap_or(&FlatReach::Shared),
            _ => FlatReach::NotShared,
        };
        let volatile = facts.and_then(|facts| facts.volatile);
        Issuer { target: &self.target, addresses: &self.addresses, reach, volatile }.started_by(node)
    }

    pub(crate) fn advance_knowing(&mut self, node: Node, facts: Option<AccessFacts>) {
        self.wait(waits_of(node));
        match (node.operation, node.statement().and_then(Statement::action)) {
            _ if *node.flow() == Flow::Call => self.return_from_call(),
            (_, Some(Action::Idle(Idle::WaitForAll))) => {
                self.pending.clear();
                (self.ceilings, self.is_lds_empty) = ([0; COUNTERS], false);
            }
            // The barrier's answer in SCC has come when the barrier opens.
            (_, Some(Action::Barrier { waits: true, .. })) => {
                self.pending.retain(|pending| pending.kind.registers.iter().all(|&(held, _)| held != Register::SCC));
            }
            (Operation::Opaque(opaque), _) if !opaque.is_exact() => {
                let may_wait = opaque.class == Class::Scalar && opaque.writes.unnamed.contains(Unnamed::MEMORY);
                if may_wait || opaque.class == Class::Unknown {
                    self.doubt_all();
                }
                (self.ceilings, self.is_lds_empty) = ([u8::MAX; COUNTERS], false);
            }
            _ => {}
        }
        let started = self.started_by(node, facts);
        if !started.is_empty() {
            self.issue(started, facts.is_some());
        } else if node.statement().and_then(Statement::access).is_some() {
            // No source says whether cache control is counted, so a wait after it may have a purpose.
            self.ceilings = [u8::MAX; COUNTERS];
        }
        self.clause = match node.statement() {
            Some(&Statement::Hint(Hint { kind: HintKind::Clause(left), .. })) => {
                Some(Clause { line: node.line, left, issued: [0; COUNTERS] })
            }
            _ => self.clause.filter(|clause| clause.left > 1).map(|clause| Clause { left: clause.left - 1, ..clause }),
        };
    }

    /// A callee waits for all but stores before it returns.
    fn return_from_call(&mut self) {
        let stores = callers_stores(&self.target);
        (self.ceilings, self.is_lds_empty) = ([0; COUNTERS], false);
        self.ceilings[stores.kind.counter as usize] = u8::MAX;
        self.pending = vec![stores];
    }

    fn doubt_all(&mut self) {
        for mut pending in std::mem::take(&mut self.pending) {
            pending.kind.is_certain = false;
            self.add(&pending, 0);
        }
    }

    /// With `keeps_oldest`, a fault names the first of several like accesses, and not the last.
    fn issue(&mut self, started: Started, keeps_oldest: bool) {
        let mut raised: Vec<_> = started.iter().map(|access| (access.kind.counter, access.kind.queue)).collect();
        if let [Pending { kind, .. }] = &started[..]
            && kind.unit == Unit::Flat
        {
            let queue = self.target.has(Features::GFX10_UP).then_some(Queue::Lds);
            raised.push((Counter::of(Unit::Shared, false, &self.target), queue));
        }
        for &(counter, _) in &raised {
            self.ceilings[counter as usize] = self.ceilings[counter as usize].saturating_add(1);
            self.clause.iter_mut().for_each(|clause| clause.issued[counter as usize] += 1);
        }
        for Pending { kind, later, is_latest, .. } in &mut self.pending {
            let is_followed = kind.queue.is_some() && raised.contains(&(kind.counter, kind.queue));
            (*later, *is_latest) = ((*later + u32::from(is_followed)).min(MAX_COUNT + 1), false);
        }
        // An export waits in hardware while its counter is full.
        let most_exports = highest_count(Counter::Exp, &self.target);
        self.pending.retain(|old| old.kind.counter != Counter::Exp || old.later < most_exports);
        for mut access in started.into_iter().filter(|access| access.kind.role != Role::Counted) {
            if access.lds.is_some() && access.kind.role != Role::Dma {
                self.fill_lds();
            }
            access.finds_lds_empty = self.is_lds_empty && access.kind.role == Role::Dma;
            // A younger access stands for an old one in every later check, which keeps long runs linear.
            let is_worth_naming = |old: &Pending| keeps_oldest && old.kind.queue.is_some() && old.later <= MAX_COUNT;
            self.pending.retain(|old| old.kind != access.kind || old.lds != access.lds || is_worth_naming(old));
            match keeps_oldest {
                true => self.pending.push(access),
                false => _ = self.add(&access, 0),
            }
        }
    }

    fn fill_lds(&mut self) {
        self.is_lds_empty = false;
        self.pending.iter_mut().for_each(|pending| pending.finds_lds_empty = false);
    }

    pub(super) fn wait(&mut self, counts: &[(Counter, u32)]) {
        for &(counter, count) in counts.iter().filter(|(counter, _)| (*counter as usize) < COUNTERS) {
            let is_waited = |pending: &Pending| pending.kind.counter == counter;
            if self.may_exceed(counter, count) && self.pending.iter().any(|dma| is_waited(dma) && dma.lds.is_some()) {
                self.fill_lds();
            }
            // A GDS access that is done has read its registers.
            let is_released = |pending: &Pending| {
                (counter, count) == (Counter::Lgkm, 0)
                    && pending.kind.queue == Some(Queue::Of(ExactKind::GlobalDataShare))
            };
            self.pending.retain(|pending| !(is_waited(pending) && count <= pending.later || is_released(pending)));
            let ceiling = &mut self.ceilings[counter as usize];
            *ceiling = count.min((*ceiling).into()) as u8;
        }
    }

    /// Adds an access, and says whether that changed anything. Its like is looked for first at `hint`.
    fn add(&mut self, access: &Pending, hint: usize) -> bool {
        let is_like = |known: &Pending| known.kind == access.kind && known.lds == access.lds;
        let found = self.pending.get(hint).is_some_and(is_like).then_some(hint);
        if let Some(index) = found.or_else(|| self.pending.iter().position(is_like)) {
            return self.pending[index].join(access);
        }
        if let Some(bytes) = &access.lds
            && self.pending.iter().filter(|known| known.lds.is_some()).count() >= MAX_LDS_WRITES
            && let Some(known) = self.pending.iter_mut().find(|known| known.kind == access.kind)
        {
            let both = known.lds.as_ref().map(|known| coarse_hull(known, bytes));
            return (std::mem::replace(&mut known.lds, both) != known.lds) | known.join(access);
        }
        self.pending.push(access.clone());
        true
    }

    pub(super) fn unite(&mut self, other: &Self) -> bool {
        let mut has_changed = other.is_lds_empty && !std::mem::replace(&mut self.is_lds_empty, true);
        for (ceiling, &others) in self.ceilings.iter_mut().zip(&other.ceilings) {
            // A ceiling that grew by one in each round of a loop would take long to settle.
            if others > *ceiling {
                (*ceiling, has_changed) = (u8::MAX, true);
            }
        }
        for (index, access) in other.pending.iter().enumerate() {
            has_changed |= self.add(access, index);
        }
        has_changed
    }
}

/// The counts that an instruction waits for before it runs.
pub(super) fn waits_of<'a>(node: Node<'a>) -> &'a [(Counter, u32)] {
    match node.operation {
        Operation::Modelled(Statement::Wait(wait)) => &wait.counts,
        Operation::Opaque(opaque) => opaque.exact.as_ref().map_or(&[], |exact| &exact.waits),
        Operation::Modelled(_) => &[],
    }
}
