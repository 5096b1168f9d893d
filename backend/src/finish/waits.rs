//! Waits for each load before its registers are touched, for volatile accesses, and before a return.

use super::Frame;
use lanesmith_isa::{Counter, Features, Register, Statement, Target, Unit, Wait};

/// For each queue, the highest count that a wait can name on every processor.
const MAX_COUNTS: [u32; 3] = [15, 15, 0];

#[derive(Clone, Copy, PartialEq)]
enum Queue {
    Vector,
    Shared,
    /// Scalar loads return in any order.
    Scalar,
}

struct Load {
    queue: Queue,
    data: Register,
    /// How many accesses have joined its queue since.
    later: u32,
    /// A flat load may return on either of two queues.
    is_flat: bool,
}

struct Waiter<'t> {
    target: &'t Target,
    /// Whether a flat address may lie in LDS.
    may_be_shared: bool,
    loads: Vec<Load>,
    /// For each queue, whether it may hold a store.
    has_stores: [bool; 3],
    /// Whether the counter that vector stores have from gfx10 on may be above zero.
    has_counted_stores: bool,
    statements: Vec<Statement>,
}

/// `volatile` says which statements must complete before the next.
pub(super) fn with_waits(statements: Vec<(Statement, bool)>, frame: &Frame) -> Vec<Statement> {
    let mut waiter = Waiter {
        target: &frame.target,
        may_be_shared: frame.has_flat_accesses,
        loads: Vec::new(),
        has_stores: [false; 3],
        has_counted_stores: frame.callable,
        statements: Vec::with_capacity(statements.len() + 2),
    };
    for (statement, volatile) in statements {
        waiter.admit(&statement);
        waiter.issue(statement, volatile);
    }
    if frame.end != Some(Statement::End) {
        waiter.wait(|_| true, waiter.has_stores);
    }
    waiter.statements
}

impl Waiter<'_> {
    fn write(&mut self, counts: &[(Counter, u32)]) {
        self.statements.push(Statement::Wait(Wait::for_memory(counts, self.target)));
    }

    /// Waits for these loads, and for all that is in the queues that are to be `drained`.
    fn wait(&mut self, is_needed: impl Fn(&Load) -> bool, drained: [bool; 3]) {
        let mut counts = drained.map(|drains| drains.then_some(0u32));
        let is_unordered = self.loads.iter().any(|load| load.is_flat);
        for load in self.loads.iter().filter(|load| is_needed(load)) {
            let count = if is_unordered { 0 } else { load.later.min(MAX_COUNTS[load.queue as usize]) };
            for queue in [load.queue].into_iter().chain(load.is_flat.then_some(Queue::Shared)) {
                counts[queue as usize] = Some(counts[queue as usize].map_or(count, |known| known.min(count)));
            }
        }
        if counts == [None; 3] {
            return;
        }
        if self.target.has(Features::GFX12) {
            let waited = [Counter::Load, Counter::Ds, Counter::Km].into_iter().zip(counts);
            waited.filter_map(|(counter, count)| Some((counter, count?))).for_each(|count| self.write(&[count]));
        } else {
            // LDS and scalar loads share a counter.
            if counts[2].is_some() || counts[1].is_some() && self.loads.iter().any(|load| load.queue == Queue::Scalar) {
                (counts[1], counts[2]) = (Some(0), Some(0));
            }
            let waited = [Counter::Vm, Counter::Lgkm].into_iter().zip(counts);
            self.write(&waited.filter_map(|(counter, count)| Some((counter, count?))).collect::<Vec<_>>());
        }
        self.has_stores.iter_mut().zip(counts).for_each(|(has, count)| *has &= count != Some(0));
        let is_done = |load: &Load, queue: Queue| {
            counts[queue as usize].is_some_and(|count| count <= load.later && !(load.is_flat && count > 0))
        };
        self.loads.retain(|load| !is_done(load, load.queue) || load.is_flat && !is_done(load, Queue::Shared));
    }

    fn admit(&mut self, statement: &Statement) {
        if self.loads.is_empty() {
            return;
        }
        let touched: Vec<_> = statement.registers().collect();
        // Nothing orders a scalar load before a vector store.
        let stores = statement.access().is_some_and(|access| access.store && access.unit != Unit::Shared);
        let is_needed = |load: &Load| {
            touched.iter().any(|register| register.overlaps(load.data)) || load.queue == Queue::Scalar && stores
        };
        self.wait(is_needed, [false; 3]);
    }

    fn wait_for_counted_stores(&mut self) {
        if std::mem::take(&mut self.has_counted_stores) {
            self.write(&[(if self.target.has(Features::GFX12) { Counter::Store } else { Counter::Vs }, 0)]);
        }
    }

    fn issue(&mut self, statement: Statement, volatile: bool) {
        let Some((unit, store, data)) = statement.access().map(|access| (access.unit, access.store, access.parts[0].0))
        else {
            return self.statements.push(statement);
        };
        let queue = match unit {
            Unit::Scalar => Queue::Scalar,
            Unit::Shared => Queue::Shared,
            _ => Queue::Vector,
        };
        let (is_observed, is_flat) = (volatile && queue == Queue::Vector, unit == Unit::Flat && self.may_be_shared);
        // A system-scope store needs the earlier accesses to be done.
        if is_observed && store && self.target.has(Features::GFX12) {
            self.wait(|load| load.queue != Queue::Shared, [false; 3]);
            self.wait_for_counted_stores();
        }
        self.statements.push(statement);
        let is_counted_apart = store && queue == Queue::Vector && self.target.has(Features::GFX10_UP);
        let may_overtake = is_counted_apart || is_flat;
        self.loads.iter_mut().filter(|load| load.queue == queue && !may_overtake).for_each(|load| load.later += 1);
        self.loads.extend((!store).then_some(Load { queue, data, later: 0, is_flat }));
        self.has_counted_stores |= is_counted_apart;
        self.has_stores[queue as usize] |= store && !is_counted_apart;
        self.has_stores[Queue::Shared as usize] |= store && is_flat;
        match store {
            _ if !is_observed => {}
            false => self.wait(|load| load.data == data, [false; 3]),
            true if is_counted_apart => self.wait_for_counted_stores(),
            true => self.wait(|_| false, [true, false, false]),
        }
    }
}
