//! The order that waits give to memory accesses.
//!
//! A wait may be a fence, and the text does not say. So at each event, the new function must have at most as many
//! accesses in flight as the old. Whether a register is ready when it is read is a matter for lint.

use lanesmith_asm::Node;
use lanesmith_isa::{AccessKind, Counter, Statement, Target, Unit};

const UNBOUNDED: u8 = u8::MAX;
const COUNTERS: [Counter; 10] = {
    use Counter::*;
    [Vm, Vs, Lgkm, Exp, Load, Store, Sample, Bvh, Ds, Km]
};

/// An upper bound of each counter.
#[derive(Clone, Copy)]
pub(crate) struct InFlight([u8; COUNTERS.len()]);

impl InFlight {
    pub const NOTHING: Self = Self([0; COUNTERS.len()]);
    pub const ANYTHING: Self = Self([UNBOUNDED; COUNTERS.len()]);

    fn change(&mut self, counter: Counter, change: impl Fn(u8) -> u8) {
        if let Some(index) = COUNTERS.iter().position(|&known| known == counter) {
            self.0[index] = change(self.0[index]);
        }
    }

    pub fn either(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].max(other.0[index])))
    }

    pub fn pass_wait(&mut self, node: &Node) {
        let Some(Statement::Wait(wait)) = node.statement() else { return };
        for &(counter, count) in &wait.counts {
            self.change(counter, |bound| bound.min(count.try_into().unwrap_or(UNBOUNDED)));
        }
    }

    pub fn pass_event(&mut self, node: &Node, target: &Target) {
        let access = node.statement().and_then(Statement::access);
        let Some((access, counter)) = access.and_then(|access| Some((access, access.counter(target)?))) else {
            *self = Self::ANYTHING;
            return;
        };
        let shared = (access.unit == Unit::Flat).then(|| Counter::of(Unit::Shared, false, target));
        shared.into_iter().chain([counter]).for_each(|counter| self.change(counter, |bound| bound.saturating_add(1)));
    }

    /// A counter that may be higher than in `old`, before an event or at the end of a block. Plain loads of one
    /// in-order kind need no wait between them.
    pub fn excess_over(&self, old: &Self, event: Option<&Node>, target: &Target) -> Option<Counter> {
        let access = event.and_then(Node::statement).and_then(Statement::access);
        let is_in_order = access.filter(|access| {
            access.kind == AccessKind::Plain && !access.store && access.policy.is_empty() && access.unit != Unit::Flat
        });
        let excused = is_in_order.filter(|access| !access.is_unordered()).and_then(|access| access.counter(target));
        let higher = COUNTERS.iter().zip(self.0.iter().zip(old.0)).filter(|(_, (new, old))| *new > old);
        higher.map(|(&counter, _)| counter).find(|&counter| Some(counter) != excused)
    }
}
