//! Waits for each load before its registers are touched, and for no more loads than that.

use super::Frame;
use lanesmith_isa::{Features, Movement, Register, Statement, Target, Unit};

/// The most that every processor's counters can be told to wait for.
const MOST_COUNTS: [u32; 3] = [15, 15, 0];

#[derive(Clone, Copy, PartialEq)]
enum Queue {
    Vector,
    Shared,
    /// These return in any order.
    Scalar,
}

struct Load {
    queue: Queue,
    data: Register,
    address: Vec<Register>,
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
    statements: Vec<Statement>,
}

/// `volatile` says which statements must complete before the next.
pub(super) fn with_waits(statements: Vec<(Statement, bool)>, frame: &Frame) -> Vec<Statement> {
    let mut waiter = Waiter {
        target: &frame.target,
        may_be_shared: frame.has_flat_accesses,
        loads: Vec::new(),
        statements: Vec::with_capacity(statements.len() + 2),
    };
    for (statement, volatile) in statements {
        waiter.admit(&statement);
        waiter.issue(statement, volatile);
    }
    if frame.end != Some(Statement::End) {
        waiter.wait(|_| true);
    }
    waiter.statements
}

impl Waiter<'_> {
    fn write(&mut self, text: &str) {
        self.statements.push(Statement::read(text, self.target).expect("the reader takes every wait"));
    }

    fn wait(&mut self, is_needed: impl Fn(&Load) -> bool) {
        let mut counts = [None::<u32>; 3];
        let is_unordered = self.loads.iter().any(|load| load.is_flat);
        for load in self.loads.iter().filter(|load| is_needed(load)) {
            let count = if is_unordered { 0 } else { load.later.min(MOST_COUNTS[load.queue as usize]) };
            for queue in [load.queue].into_iter().chain(load.is_flat.then_some(Queue::Shared)) {
                counts[queue as usize] = Some(counts[queue as usize].map_or(count, |known| known.min(count)));
            }
        }
        if counts == [None; 3] {
            return;
        }
        if self.target.has(Features::GFX12) {
            for (name, count) in
                ["loadcnt", "dscnt", "kmcnt"].iter().zip(counts).filter_map(|(name, count)| Some((name, count?)))
            {
                self.write(&format!("s_wait_{name} {count:#x}"));
            }
        } else {
            // LDS and scalar loads share a counter.
            if counts[2].is_some() || counts[1].is_some() && self.loads.iter().any(|load| load.queue == Queue::Scalar) {
                (counts[1], counts[2]) = (Some(0), Some(0));
            }
            let named = ["vmcnt", "lgkmcnt"]
                .iter()
                .zip(counts)
                .filter_map(|(name, count)| Some(format!(" {name}({})", count?)));
            self.write(&format!("s_waitcnt{}", named.collect::<String>()));
        }
        let is_done = |load: &Load, queue: Queue| {
            counts[queue as usize].is_some_and(|count| count <= load.later && !(load.is_flat && count > 0))
        };
        self.loads.retain(|load| !is_done(load, load.queue) || load.is_flat && !is_done(load, Queue::Shared));
    }

    fn admit(&mut self, statement: &Statement) {
        if self.loads.is_empty() {
            return;
        }
        let (mut touched, mut masks, mut stores) = (Vec::new(), Vec::new(), false);
        match statement {
            Statement::Swap(registers, _) => touched.extend(registers),
            Statement::Transfer(transfer) => {
                touched.extend(transfer.reads().into_iter().chain(transfer.writes()));
                stores = matches!(&transfer.movement, Movement::Memory(access) if access.store && access.unit != Unit::Shared);
            }
            _ => {
                for instruction in statement.instructions() {
                    touched.extend(instruction.reads().chain(instruction.writes()));
                    masks.extend(instruction.writes().filter(|_| instruction.is_vector()));
                }
            }
        }
        // On gfx10.1 the vector unit may overwrite what a scalar load has yet to read.
        let reads_late = self.target.has(Features::GFX10) && !self.target.has(Features::GFX10_3);
        let meets = |some: &[Register], register: &Register| some.iter().any(|own| own.overlaps(*register));
        self.wait(|load| {
            // Nothing orders a scalar load before a vector store.
            meets(&touched, &load.data)
                || load.queue == Queue::Scalar
                    && (stores || reads_late && load.address.iter().any(|own| meets(&masks, own)))
        });
    }

    fn issue(&mut self, statement: Statement, volatile: bool) {
        let access = |statement: &Statement| match statement {
            Statement::Transfer(transfer) => match &transfer.movement {
                Movement::Memory(access) => Some((access.unit, access.store, access.parts[0].0, transfer.reads())),
                _ => None,
            },
            _ => None,
        };
        let Some((unit, store, data, address)) = access(&statement) else { return self.statements.push(statement) };
        let queue = match unit {
            Unit::Scalar => Queue::Scalar,
            Unit::Shared => Queue::Shared,
            _ => Queue::Vector,
        };
        // After a page fault neighbouring accesses are replayed together, so a store must not join loads.
        let joins_load =
            self.statements.last().and_then(access).is_some_and(|(own, stored, ..)| own == unit && !stored);
        if store && joins_load && queue == Queue::Vector && self.target.has(Features::GFX8_9) {
            self.statements.push(Statement::Nop(1));
        }
        self.statements.push(statement);
        let has_own_counter = store && queue == Queue::Vector && self.target.has(Features::GFX10_UP);
        self.loads.iter_mut().filter(|load| load.queue == queue && !has_own_counter).for_each(|load| load.later += 1);
        let is_flat = unit == Unit::Flat && self.may_be_shared;
        self.loads.extend((!store).then_some(Load { queue, data, address, later: 0, is_flat }));
        match (volatile && queue == Queue::Vector, store) {
            (false, _) => {}
            (_, false) => self.wait(|load| load.data == data),
            _ if self.target.has(Features::GFX12) => self.write("s_wait_storecnt 0x0"),
            _ if has_own_counter => self.write("s_waitcnt_vscnt null, 0x0"),
            _ => self.write("s_waitcnt vmcnt(0)"),
        }
    }
}
