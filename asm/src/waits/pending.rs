//! One access that may not have completed.

use super::touched::{BOTH, Halves};
use crate::graph::{Node, Operation};
use lanesmith_isa::{AccessFacts, Class, Counter, Features, Statement, Target, Unit};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Debug)]
pub(super) struct Pending {
    /// Zero for the caller's stores.
    pub line: u32,
    pub unit: Unit,
    pub store: bool,
    pub written: SmallVec<[Halves; 1]>,
    /// The counter of the loads that write their registers in order with this one, if any do.
    pub write_order: Option<Counter>,
    /// The counters that have yet to show it done, each with the number of later accesses that cannot overtake it there.
    pub counters: SmallVec<[(Counter, u32); 2]>,
    /// Whether it may complete before earlier accesses, and after later ones.
    pub is_unordered: bool,
    /// The volatile access of the IR that it is part of.
    pub volatile: Option<usize>,
    pub is_opaque: bool,
}

impl Pending {
    /// The wait on entry to a function leaves out the counter that stores have from gfx10 on.
    pub fn callers_stores(target: &Target) -> Self {
        let counter = if target.has(Features::GFX12) { Counter::Store } else { Counter::Vs };
        Self {
            line: 0,
            unit: Unit::Global,
            store: true,
            written: SmallVec::new(),
            write_order: None,
            counters: smallvec![(counter, 0)],
            is_unordered: false,
            volatile: None,
            is_opaque: false,
        }
    }

    /// The access that an instruction starts, if it starts one.
    pub fn of(node: Node, facts: AccessFacts, target: &Target) -> Option<Self> {
        let (unit, counter, written, may_be_uncounted): (_, _, SmallVec<_>, _) = match node.operation {
            Operation::Modelled(Statement::Wave(wave)) => {
                let Class::Memory(unit) = wave.action.class() else { return None };
                let written = wave.action.writes().into_iter().map(|register| (register, BOTH));
                (unit, Counter::of(unit, false, target), written.collect(), false)
            }
            Operation::Modelled(statement) => {
                let access = statement.access()?;
                let halves = access.half.map_or(BOTH, |half| 1 << half);
                let written = access.writes().into_iter().map(|data| (data, halves));
                (access.unit, access.counter(target)?, written.collect(), access.is_unordered())
            }
            Operation::Opaque(opaque) => {
                let Class::Memory(unit) = opaque.class else { return None };
                // Cache control has no address, and no source says which of those instructions are counted.
                let has_address = opaque
                    .reads
                    .registers
                    .iter()
                    .any(|read| read.index < target.scalar_registers() || read.is_vector());
                let written = opaque.writes.registers.iter().map(|&register| (register, BOTH));
                (unit, *opaque.counters.first()?, written.collect(), !has_address)
            }
        };
        // gfx12 counts its vector loads down in order, but writes their registers in any.
        let writes_in_order = unit == Unit::Shared || counter == Counter::Vm && !facts.may_be_shared;
        let shared = facts.may_be_shared.then(|| Counter::of(Unit::Shared, false, target));
        Some(Self {
            line: node.line,
            unit,
            store: written.is_empty(),
            written,
            write_order: writes_in_order.then_some(counter),
            counters: [counter].into_iter().chain(shared).map(|counter| (counter, 0)).collect(),
            // Before gfx10, a flat access leaves at once the counter that its address does not take.
            is_unordered: unit == Unit::Scalar
                || may_be_uncounted
                || facts.may_be_shared && target.has(Features::GFX8_9),
            volatile: facts.volatile,
            is_opaque: node.statement().is_none(),
        })
    }

    pub fn is_counted_by(&self, wanted: impl Fn(Counter) -> bool) -> bool {
        self.counters.iter().any(|&(counter, _)| wanted(counter))
    }

    /// A volatile access is complete once a counter of vector memory shows it.
    pub fn is_unfinished_volatile(&self) -> bool {
        self.volatile.is_some()
            && self
                .is_counted_by(|counter| matches!(counter, Counter::Vm | Counter::Vs | Counter::Load | Counter::Store))
    }

    /// Adds the same access as another path has it, and says whether it is now further from completion.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = self.counters.clone();
        for &(counter, later) in &other.counters {
            match self.counters.iter_mut().find(|(known, _)| *known == counter) {
                Some((_, known)) => *known = later.min(*known),
                None => self.counters.push((counter, later)),
            }
        }
        self.counters != before
    }

    pub fn describe(&self) -> String {
        let kind = if self.store { "store" } else { "load" };
        if self.line == 0 { "the caller's stores".into() } else { format!("the {kind} on line {}", self.line) }
    }
}
