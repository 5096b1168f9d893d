//! The order that waits give to memory accesses.
//!
//! A wait may be a fence, and the text does not say. So at each event, the new function must have at most as many
//! accesses in flight as the old. Whether a register is ready when it is read is a matter for lint.

use lanesmith_asm::Node;
use lanesmith_isa::{AccessKind, Counter, MemoryAccess, Statement, Target, Unit};

const UNBOUNDED: u8 = u8::MAX;
const COUNTERS: [Counter; 10] = {
    use Counter::*;
    [Vm, Vs, Lgkm, Exp, Load, Store, Sample, Bvh, Ds, Km]
};

/// The accesses that one counter may be counting.
#[derive(Clone, Copy)]
struct Pending {
    bound: u8,
    /// Their unit, if they are all plain loads that return in order.
    loads_of: Option<Unit>,
}

impl Pending {
    fn with(self, other: Self, bound: u8) -> Self {
        let loads_of = match (self.bound, other.bound) {
            (0, _) => other.loads_of,
            (_, 0) => self.loads_of,
            _ => self.loads_of.filter(|&unit| other.loads_of == Some(unit)),
        };
        Self { bound, loads_of }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct InFlight([Pending; COUNTERS.len()]);

fn unit_of_plain_load(access: &MemoryAccess) -> Option<Unit> {
    let is_plain = access.kind == AccessKind::Plain && !access.store && access.policy.is_empty();
    (is_plain && access.unit != Unit::Flat && !access.is_unordered()).then_some(access.unit)
}

impl InFlight {
    pub const NOTHING: Self = Self([Pending { bound: 0, loads_of: None }; COUNTERS.len()]);
    pub const ANYTHING: Self = Self([Pending { bound: UNBOUNDED, loads_of: None }; COUNTERS.len()]);

    fn pending(&mut self, counter: Counter) -> Option<&mut Pending> {
        COUNTERS.iter().position(|&known| known == counter).map(|index| &mut self.0[index])
    }

    pub fn either(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| {
            self.0[index].with(other.0[index], self.0[index].bound.max(other.0[index].bound))
        }))
    }

    pub fn pass_wait(&mut self, node: &Node) {
        let Some(Statement::Wait(wait)) = node.statement() else { return };
        for &(counter, count) in &wait.counts {
            self.pending(counter)
                .into_iter()
                .for_each(|pending| pending.bound = pending.bound.min(count.try_into().unwrap_or(UNBOUNDED)));
        }
    }

    pub fn pass_event(&mut self, node: &Node, target: &Target) {
        let access = node.statement().and_then(Statement::access);
        let Some((access, counter)) = access.and_then(|access| Some((access, access.counter(target)?))) else {
            *self = Self::ANYTHING;
            return;
        };
        let (shared, added) = (
            (access.unit == Unit::Flat).then(|| Counter::of(Unit::Shared, false, target)),
            Pending { bound: 1, loads_of: unit_of_plain_load(access) },
        );
        for counter in shared.into_iter().chain([counter]) {
            self.pending(counter)
                .into_iter()
                .for_each(|pending| *pending = pending.with(added, pending.bound.saturating_add(1)));
        }
    }

    /// A counter that may be higher than in `old`, before an event or at the end of a block. A plain load need not wait
    /// for plain loads of its own unit, which return in order.
    pub fn excess_over(&self, old: &Self, event: Option<&Node>) -> Option<Counter> {
        let unit = event.and_then(Node::statement).and_then(Statement::access).and_then(unit_of_plain_load);
        let is_higher = |new: &Pending, old: Pending| new.bound > old.bound && (unit.is_none() || new.loads_of != unit);
        COUNTERS
            .iter()
            .zip(self.0.iter().zip(old.0))
            .find(|(_, (new, old))| is_higher(new, *old))
            .map(|(&counter, _)| counter)
    }
}
