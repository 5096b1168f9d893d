//! The accesses that must be done before an instruction runs.

use super::facts::overlap;
use super::issue::{Started, reads_lds};
use super::pending::{Pending, Queue, Role};
use super::state::{InFlight, waits_of};
use super::touched::{BOTH, touched};
use crate::graph::{Node, Operation};
use lanesmith_isa::{
    AccessKind, Action, CacheControl, Class, Counter, Features, HintKind, MemoryAccess, Register, Statement, Unit,
};
use std::fmt;
use std::ops::Range;

/// `MSG_GS_DONE`, in the low four bits of a message before gfx11.
const GEOMETRY_DONE: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    Read(Register),
    Overwritten(Register),
    /// A relative move may touch the register.
    Indexed(Register),
    Return,
    Barrier,
    LdsRead,
    LdsWrite,
    Acquire,
    Release,
    GeometryDone,
    Deallocation,
}

/// An access that is in flight too long.
#[derive(Clone, Copy)]
pub(super) struct Need<'a> {
    pub access: &'a Pending,
    pub reason: Reason,
    pub is_certain: bool,
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reason::Read(register) => write!(out, "{register} is read"),
            Reason::Overwritten(register) => write!(out, "{register} is overwritten"),
            Reason::Indexed(register) => write!(out, "{register} is indexed"),
            Reason::Return => out.write_str("the function returns"),
            Reason::Barrier => out.write_str("the barrier lets other waves read LDS"),
            Reason::LdsRead => out.write_str("LDS is read"),
            Reason::LdsWrite => out.write_str("LDS is written"),
            Reason::Acquire => out.write_str("the cache is invalidated"),
            Reason::Release => out.write_str("a release is made"),
            Reason::GeometryDone => out.write_str("the geometry is declared done"),
            Reason::Deallocation => out.write_str("the vector registers are given up"),
        }
    }
}

fn invalidates_vector_cache(access: &MemoryAccess) -> bool {
    matches!(access.kind, AccessKind::Cache(CacheControl::Invalidate | CacheControl::WriteBackAndInvalidate))
        && access.unit != Unit::Scalar
}

/// Whether the bytes of a write are known, and hold all the others.
fn covers(written: &Range<u32>, bytes: &Range<u32>) -> bool {
    *written != (0..u32::MAX) && written.start <= bytes.start && bytes.end <= written.end
}

fn need(access: &Pending, reason: Reason) -> Need<'_> {
    Need { access, reason, is_certain: access.kind.is_certain }
}

impl InFlight {
    fn in_role(&self, role: Role) -> impl Iterator<Item = &Pending> {
        self.pending.iter().filter(move |pending| pending.kind.role == role)
    }

    /// Every need that shows without the IR.
    pub(super) fn needs(&self, node: Node) -> Vec<Need<'_>> {
        if self.pending.iter().all(|pending| pending.line == 0 && pending.kind.role == Role::Store) {
            return Vec::new();
        }
        let (mut needs, started) = (self.register_needs(node), self.started_by(node, None));
        // A flat load that goes to global memory keeps its order with later loads, and its other counter covers LDS.
        let is_in_order = |Need { access, .. }: &Need| {
            (access.kind.unit, access.kind.counter) == (Unit::Flat, Counter::Vm)
                && started[0].kind.write_order == Some(Queue::VectorMemory)
        };
        needs.extend(self.overtaken_by(&started).into_iter().filter(|need| !is_in_order(need)));
        self.add_order_needs(node, &started, &mut needs);
        let is_met = |Need { access, .. }: &Need| {
            waits_of(node).iter().any(|&(counter, count)| counter == access.kind.counter && count <= access.later)
        };
        needs.retain(|need| !is_met(need));
        needs
    }

    /// The accesses that a caller takes as done. From gfx10 on, plain vector stores are excused.
    pub(super) fn due_at_return(&self) -> impl Iterator<Item = &Pending> {
        self.pending.iter().filter(|pending| {
            !matches!(pending.kind.counter, Counter::Vs | Counter::Store) || pending.is_unfinished_volatile()
        })
    }

    /// The loads that have yet to fill a register that the instruction touches, and the exports that have yet to read
    /// one that it writes. A `d16` load may write back the other half as it found it, so that half can only be read.
    pub(super) fn register_needs(&self, node: Node) -> Vec<Need<'_>> {
        let holders = || self.pending.iter().filter(|pending| !pending.kind.registers.is_empty());
        if holders().next().is_none() {
            return Vec::new();
        }
        let (mut read, written) = touched(node.operation);
        let loaded = || self.in_role(Role::Load).flat_map(|load| load.kind.registers.iter().copied());
        // A callee waits on entry, so a call may leave any register in flight but its own operands.
        if let Operation::Opaque(opaque) = node.operation
            && opaque.class != Class::Control
            && !opaque.is_exact()
        {
            read.extend(loaded().filter(|(register, _)| opaque.reads.may_include(*register)));
        }
        let reads = self.in_role(Role::Load).filter_map(|load| Some(need(load, Reason::Read(load.clash(&read)?))));
        let writes = holders().filter_map(|holder| Some(need(holder, Reason::Overwritten(holder.clash(&written)?))));
        let mut needs: Vec<_> = reads.chain(writes).collect();
        // A relative move may touch any register from its operand up.
        if let Some(Action::MoveRelative(relative)) = node.statement().and_then(Statement::action) {
            let bases = [relative.to_index.map(|_| relative.to), relative.from_index.and(relative.from.register())];
            let is_above = |held: Register| {
                bases
                    .iter()
                    .flatten()
                    .any(|base| base.file == held.file && base.index < held.index && !held.is_accumulator())
            };
            needs.extend(self.in_role(Role::Load).filter_map(|load| {
                let &(register, _) = load.kind.registers.iter().find(|(held, _)| is_above(*held))?;
                Some(Need { is_certain: false, ..need(load, Reason::Indexed(register)) })
            }));
        }
        needs
    }

    /// The accesses that may touch the destination of a new load after it has arrived.
    pub(super) fn overtaken_by(&self, started: &Started) -> Vec<Need<'_>> {
        let Some(Pending { kind, .. }) = started.first().filter(|load| load.kind.role == Role::Load) else {
            return Vec::new();
        };
        let written: Vec<_> = kind.registers.iter().map(|&(register, _)| (register, BOTH)).collect();
        let may_finish_later =
            |earlier: &&Pending| kind.write_order.is_none() || earlier.kind.write_order != kind.write_order;
        let earlier = self.pending.iter().filter(may_finish_later);
        earlier.filter_map(|earlier| Some(need(earlier, Reason::Overwritten(earlier.clash(&written)?)))).collect()
    }

    fn add_order_needs<'a>(&'a self, node: Node, started: &Started, needs: &mut Vec<Need<'a>>) {
        let Some(statement) = node.statement() else { return };
        let mut add = |reason, is_due: &dyn Fn(&Pending) -> bool| {
            needs.extend(self.pending.iter().filter(|pending| is_due(pending)).map(|pending| need(pending, reason)));
        };
        match (statement, statement.action(), statement.access()) {
            (Statement::Return(_), ..) => needs.extend(self.due_at_return().map(|access| Need {
                is_certain: access.kind.is_certain && self.is_bound,
                ..need(access, Reason::Return)
            })),
            (Statement::Hint(hint), ..) if hint.kind == HintKind::ReleaseVectors => {
                add(Reason::Deallocation, &|store| store.kind.role == Role::Store && store.kind.unit == Unit::Scratch);
            }
            (_, Some(Action::Message { id, .. }), _)
                if id & 15 == GEOMETRY_DONE && !self.target.has(Features::GFX11_UP) =>
            {
                add(Reason::GeometryDone, &|store| store.kind.role == Role::Store && store.kind.counter == Counter::Vm);
            }
            (_, Some(Action::Barrier { signals: true, .. }), _) => {
                let read = self.addresses.read_after.get(&node.line);
                needs.extend(read.into_iter().flat_map(|read| self.writes_of(read, Reason::Barrier)));
            }
            // The wave's own accesses of LDS keep their order, but a load to LDS takes another path.
            (.., Some(access)) if reads_lds(access) => {
                let read = self.addresses.lds_of(node.line);
                needs.extend(self.writes_of(&read, Reason::LdsRead).filter(|need| need.access.kind.role == Role::Dma));
            }
            // The load may land later, but a store may also fill just the lanes that the load leaves out.
            (.., Some(access)) if access.unit == Unit::Shared => {
                let stored = self.addresses.lds_of(node.line);
                let is_over = |load: &&Pending| load.lds.as_ref().is_some_and(|loaded| covers(loaded, &stored));
                let loads = self.in_role(Role::Dma).filter(is_over);
                needs.extend(loads.map(|load| Need { is_certain: false, ..need(load, Reason::LdsWrite) }));
            }
            // An invalidation straight after a coherent read has no purpose but to acquire what that read saw.
            (.., Some(access)) if invalidates_vector_cache(access) => {
                add(Reason::Acquire, &|Pending { kind, is_latest, .. }| {
                    let is_vector =
                        kind.unit.is_vector_memory() && !matches!(kind.counter, Counter::Lgkm | Counter::Ds);
                    *is_latest && kind.is_coherent && is_vector && matches!(kind.role, Role::Load | Role::Store)
                });
            }
            (.., Some(access))
                if access.store && access.unit.is_vector_memory() && started.iter().any(|new| new.kind.is_coherent) =>
            {
                add(Reason::Release, &|earlier| earlier.kind.role == Role::WriteBack);
            }
            _ => {}
        }
    }

    /// The writes of LDS that a read of these bytes may miss. Loads to LDS are often left in flight on purpose while
    /// another buffer is read, so one is certain only if it covers the bytes, or if LDS holds nothing else.
    fn writes_of<'a>(&'a self, read: &Range<u32>, reason: Reason) -> impl Iterator<Item = Need<'a>> {
        self.pending.iter().filter_map(move |write| {
            let written = write.lds.as_ref().filter(|written| overlap(written, read))?;
            let is_meant = write.kind.role != Role::Dma || covers(written, read) || write.finds_lds_empty;
            Some(Need { access: write, reason, is_certain: write.kind.is_certain && is_meant })
        })
    }
}
