//! The accesses that may not have completed, and the waits that say they have.

use super::Fault;
use crate::{Features, Instruction, MemoryAccess, Movement, Part, Register, Statement, Target, Unit, Wait};
use smallvec::{SmallVec, smallvec};
use std::collections::VecDeque;

/// No counter goes higher, so the hardware holds an access back until those this much older are done.
const MOST_COUNTED: u32 = 64;

/// Accesses that are counted together. Two queues may share a counter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    /// Before gfx10, stores too.
    VectorLoads,
    VectorStores,
    Shared,
    /// These complete in any order.
    Scalar,
}

/// A register, and which of its halves as a mask.
type Halves = (Register, u8);
const BOTH: u8 = 3;

#[derive(Clone)]
struct Pending {
    /// Zero for the caller's stores.
    line: u32,
    store: bool,
    written: SmallVec<[Halves; 1]>,
    /// The one queue through which a load writes its registers, unless its address decides that.
    writer: Option<Queue>,
    /// The queues that have yet to show it done, each with the number of later accesses that cannot overtake it there.
    queues: SmallVec<[(Queue, u32); 2]>,
    is_overtaken: bool,
    /// The volatile access of the IR that it is part of.
    volatile: Option<usize>,
}

#[derive(Clone, Default)]
pub(super) struct InFlight {
    pending: VecDeque<Pending>,
}

impl Queue {
    fn counter(self, target: &Target) -> &'static str {
        let names = match target.has(Features::GFX12) {
            true => ["loadcnt", "storecnt", "dscnt", "kmcnt"],
            false => ["vmcnt", "vscnt", "lgkmcnt", "lgkmcnt"],
        };
        names[self as usize]
    }
}

impl Pending {
    fn is_in(&self, wanted: impl Fn(Queue) -> bool) -> bool {
        self.queues.iter().any(|&(queue, _)| wanted(queue))
    }

    /// A volatile access is complete once the vector memory queue shows it.
    fn is_unfinished_volatile(&self) -> bool {
        self.volatile.is_some() && self.is_in(|queue| matches!(queue, Queue::VectorLoads | Queue::VectorStores))
    }

    fn describe(&self) -> String {
        let kind = if self.store { "store" } else { "load" };
        if self.line == 0 { "the caller's stores".into() } else { format!("the {kind} on line {}", self.line) }
    }
}

impl InFlight {
    /// A function's wait on entry leaves out the counter that stores have from gfx10 on.
    pub fn inherit_stores(&mut self) {
        self.pending.push_back(Pending {
            line: 0,
            store: true,
            written: SmallVec::new(),
            writer: None,
            queues: smallvec![(Queue::VectorStores, 0)],
            is_overtaken: false,
            volatile: None,
        });
    }

    pub fn issue(
        &mut self,
        access: &MemoryAccess,
        may_be_shared: bool,
        volatile: Option<usize>,
        line: u32,
        target: &Target,
    ) -> Result<(), Fault> {
        self.check_order(access, volatile, line, target)?;
        let queue = match access.unit {
            Unit::Scalar => Queue::Scalar,
            Unit::Shared => Queue::Shared,
            _ if access.store && target.has(Features::GFX10_UP) => Queue::VectorStores,
            _ => Queue::VectorLoads,
        };
        let halves = access.half.map_or(BOTH, |half| 1 << half);
        let written: SmallVec<_> =
            access.parts.iter().filter(|_| !access.store).map(|(data, _)| (*data, halves)).collect();
        // gfx12 counts its vector loads down in order, but writes their registers in any.
        let writes_in_order = queue == Queue::Shared || queue == Queue::VectorLoads && !target.has(Features::GFX12);
        let writer = (!may_be_shared).then_some(queue);
        let precedes = |earlier: &Pending| writes_in_order && writer.is_some() && earlier.writer == writer;
        let whole: Vec<_> = written.iter().map(|&(register, _)| (register, BOTH)).collect();
        first_clash(self.pending.iter().filter(|earlier| !precedes(earlier)), &whole, line, "overwritten")?;
        // Before gfx10, a flat access leaves at once the queue that its address does not take.
        let is_overtaken = queue == Queue::Scalar || may_be_shared && target.has(Features::GFX8_9);
        let also_counts_as_shared = access.unit == Unit::Flat && target.has(Features::GFX10_UP);
        for earlier in self.pending.iter_mut().filter(|earlier| !earlier.is_overtaken && !is_overtaken) {
            for (joined, later) in &mut earlier.queues {
                *later += u32::from(*joined == queue || *joined == Queue::Shared && also_counts_as_shared);
            }
        }
        // A younger store stands for an old one in every later check, and long runs stay linear.
        let is_stale = |old: &Pending| match old.is_overtaken {
            true => old.store && access.store && is_overtaken && old.volatile.is_none(),
            false => old.store && old.queues.iter().all(|&(_, later)| later > MOST_COUNTED),
        };
        self.pending.retain(|old| !is_stale(old));
        let queues =
            [queue].into_iter().chain(may_be_shared.then_some(Queue::Shared)).map(|queue| (queue, 0)).collect();
        self.pending.push_back(Pending { line, store: access.store, written, writer, queues, is_overtaken, volatile });
        Ok(())
    }

    /// The waits that LLVM's memory model for AMDGPU puts between accesses.
    fn check_order(
        &self,
        access: &MemoryAccess,
        volatile: Option<usize>,
        line: u32,
        target: &Target,
    ) -> Result<(), Fault> {
        let before = |what: &str, earlier: &Pending| {
            Err(Fault::wrong(line, format!("{what} is made before a wait for {}", earlier.describe())))
        };
        let is_other_volatile = |earlier: &&Pending| earlier.is_unfinished_volatile() && earlier.volatile != volatile;
        if let Some(earlier) = self.pending.iter().filter(|_| volatile.is_some()).find(is_other_volatile) {
            return before("a volatile access", earlier);
        }
        let is_system_store = access.store && target.has(Features::GFX12) && access.policy.is_system_scope();
        let earlier = self
            .pending
            .iter()
            .filter(|_| is_system_store)
            .rfind(|earlier| earlier.is_in(|queue| queue != Queue::Shared));
        earlier.map_or(Ok(()), |earlier| before("a system-scope store", earlier))
    }

    pub fn wait(&mut self, wait: &Wait, target: &Target) {
        for Pending { queues, .. } in &mut self.pending {
            queues.retain(|(queue, later)| {
                !wait.counts.iter().any(|(name, count)| name == queue.counter(target) && count <= later)
            });
        }
        self.pending.retain(|pending| !pending.queues.is_empty());
    }

    /// Fails if the statement touches a register that a load has yet to fill. A `d16` load may write back the other half
    /// as it found it, so that half can be read but not written.
    pub fn admit(&self, statement: &Statement, line: u32) -> Result<(), Fault> {
        if self.pending.iter().all(|pending| pending.store) {
            return Ok(());
        }
        let whole =
            |registers: Vec<Register>| registers.into_iter().map(|register| (register, BOTH)).collect::<Vec<_>>();
        let (read, written) = match statement {
            Statement::Swap(registers, _) => (whole(registers.to_vec()), Vec::new()),
            Statement::Transfer(transfer) => match &transfer.movement {
                Movement::Memory(access) => {
                    let mut read = whole(transfer.reads());
                    if let Some(data) = read.last_mut().filter(|_| access.store && access.size <= 2) {
                        data.1 = 1 << access.half.unwrap_or(0);
                    }
                    (read, Vec::new())
                }
                _ => (whole(transfer.reads()), whole(transfer.writes())),
            },
            _ => {
                let instructions = statement.instructions().iter();
                let written = whole(instructions.clone().flat_map(Instruction::writes).collect());
                (instructions.flat_map(halves_read).collect(), written)
            }
        };
        first_clash(self.pending.iter(), &read, line, "read")?;
        first_clash(self.pending.iter(), &written, line, "overwritten")
    }

    /// The lines of the scalar loads in flight.
    pub fn scalar_loads(&self) -> impl Iterator<Item = u32> {
        self.pending.iter().filter(|pending| pending.writer == Some(Queue::Scalar)).map(|pending| pending.line)
    }

    /// An access that a caller would take as done. With `loads_only`, stores are excused.
    pub fn unfinished(&self, loads_only: bool) -> Option<String> {
        let is_due = |pending: &&Pending| match pending.store {
            true if loads_only => false,
            _ => pending.is_in(|queue| queue != Queue::VectorStores) || pending.is_unfinished_volatile(),
        };
        self.pending.iter().find(is_due).map(Pending::describe)
    }
}

fn halves_read(instruction: &Instruction) -> Vec<Halves> {
    let form = &instruction.form;
    let sources = instruction.sources.iter().zip(form.opcode.row.sources).zip(form.sources);
    let named = sources.filter_map(|((operand, ty), modifiers)| {
        let (low, width) = modifiers.part.span();
        let halves = match modifiers.part {
            _ if ty.is_packed() => BOTH,
            Part::Whole if ty.width() == 16 => 1,
            _ => u8::from(low < 16) | u8::from(low + width > 16) << 1,
        };
        Some((operand.register()?, halves))
    });
    named.chain(instruction.mask_in.and_then(|mask| Some((mask.register()?, BOTH)))).collect()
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
            return Err(Fault::wrong(line, format!("{register} is {how} before a wait for {}", load.describe())));
        }
    }
    Ok(())
}
