//! The accesses that an instruction starts. The source is `updateEventWaitcntAfter` in LLVM's `SIInsertWaitcnts.cpp`.

use super::facts::{Addresses, FlatReach};
use super::pending::{Kind, Pending, Queue, Role};
use super::touched::{BOTH, whole};
use crate::graph::{Node, Operation};
use lanesmith_isa::{
    AccessKind, Action, CacheControl, Class, Counter, ExactKind, Features, MemoryAccess, Opaque, Policy, Query,
    Register, Statement, Target, Unit,
};
use smallvec::{SmallVec, smallvec};

/// One access, once for each counter that it raises.
pub(super) type Started = SmallVec<[Pending; 2]>;

pub(super) struct Issuer<'a> {
    pub target: &'a Target,
    pub addresses: &'a Addresses,
    pub reach: FlatReach,
    pub volatile: Option<usize>,
}

/// Whether the instruction reads LDS that another lane or wave may have written.
pub fn reads_lds(access: &MemoryAccess) -> bool {
    access.unit == Unit::Shared && (!access.store || !access.writes().is_empty())
}

impl Issuer<'_> {
    pub fn started_by(&self, node: Node) -> Started {
        let kinds = match node.operation {
            Operation::Modelled(Statement::Wave(wave)) => self.of_action(&wave.action).into_iter().collect(),
            Operation::Modelled(statement) => {
                statement.access().map(|access| self.of_access(access)).unwrap_or_default()
            }
            Operation::Opaque(opaque) => self.of_opaque(opaque),
        };
        let access = node.statement().and_then(Statement::access);
        let writes_lds = |kind: &Kind| {
            let stores = access.is_some_and(|access| access.store);
            kind.role == Role::Dma
                || stores && matches!(kind.counter, Counter::Lgkm | Counter::Ds) && kind.unit != Unit::Scalar
        };
        let pending = |kind: Kind| Pending {
            lds: writes_lds(&kind).then(|| self.addresses.lds_of(node.line)),
            ..Pending::new(kind, node.line)
        };
        kinds.into_iter().map(pending).collect()
    }

    fn of_action(&self, action: &Action) -> Option<Kind> {
        let (unit, queue) = match action {
            Action::Message { .. } | Action::Query(_, Query::Message(_)) => (Unit::Scalar, Some(Queue::Message)),
            Action::Query(..) | Action::Barrier { sets_scc: true, .. } => (Unit::Scalar, None),
            Action::Permute(permute) if permute.uses_lds() => (Unit::Shared, Some(Queue::Lds)),
            _ => return None,
        };
        let registers: SmallVec<_> = whole(&action.writes()).into();
        let role = if registers.is_empty() { Role::Counted } else { Role::Load };
        let write_order = queue.filter(|_| unit == Unit::Shared);
        Some(Kind { registers, write_order, ..Kind::new(Counter::of(unit, false, self.target), role, unit, queue) })
    }

    fn of_access(&self, access: &MemoryAccess) -> SmallVec<[Kind; 2]> {
        let Some(counter) = access.counter(self.target) else { return SmallVec::new() };
        let halves = access.half.map_or(BOTH, |half| 1 << half);
        let registers: SmallVec<_> = access.writes().into_iter().map(|data| (data, halves)).collect();
        let role = match access.kind {
            AccessKind::ToLds { .. } => Role::Dma,
            AccessKind::Cache(CacheControl::WriteBack) if access.unit != Unit::Scalar => Role::WriteBack,
            AccessKind::Cache(_) => Role::Counted,
            _ if registers.is_empty() => Role::Store,
            _ => Role::Load,
        };
        let is_shared = access.unit == Unit::Flat && self.reach == FlatReach::Shared;
        // Before gfx10, a flat access leaves at once the counter that its address does not take.
        let flat_keeps_order = self.target.has(Features::GFX10_UP);
        let queue = if access.unit == Unit::Shared { Queue::Lds } else { Queue::VectorMemory };
        let is_ordered = !access.is_unordered() && (!is_shared || flat_keeps_order);
        let scopes = Policy::ENGINE_SCOPE | Policy::DEVICE_SCOPE | Policy::SYSTEM_SCOPE;
        let kind = Kind {
            registers,
            // gfx12 counts its vector loads down in order, but writes their registers in any.
            write_order: (access.unit == Unit::Shared || counter == Counter::Vm && !is_shared).then_some(queue),
            volatile: self.volatile,
            is_coherent: access.atomic().is_some()
                || access.policy.intersects(Policy::GLC | Policy::SC0 | Policy::SC1 | scopes),
            ..Kind::new(counter, role, access.unit, is_ordered.then_some(queue))
        };
        if access.unit != Unit::Flat || self.reach == FlatReach::NotShared {
            return smallvec![kind];
        }
        let in_lds = Kind {
            counter: Counter::of(Unit::Shared, false, self.target),
            queue: flat_keeps_order.then_some(Queue::Lds),
            is_certain: is_shared,
            ..kind.clone()
        };
        smallvec![kind, in_lds]
    }

    fn of_opaque(&self, opaque: &Opaque) -> SmallVec<[Kind; 2]> {
        let unit = match opaque.class {
            Class::Memory(unit) => unit,
            Class::Export => Unit::Global,
            _ => return SmallVec::new(),
        };
        let exact = opaque.exact.as_ref().map_or(ExactKind::Other, |exact| exact.kind);
        // Cache control has no address, and no source says which of those instructions are counted.
        let has_address =
            opaque.reads.registers.iter().any(|read| read.index < self.target.scalar_registers() || read.is_vector());
        let kind = |&counter: &Counter| {
            let queue = match counter {
                Counter::Exp => Some(Queue::Of(exact)),
                _ if exact == ExactKind::GlobalDataShare => Some(Queue::Of(exact)),
                _ if unit == Unit::Scalar || !has_address => None,
                Counter::Lgkm | Counter::Ds => Some(Queue::Lds),
                _ => Some(Queue::VectorMemory),
            };
            let held = |read: &&Register| read.is_vector() || read.overlaps(Register::EXEC);
            let (role, registers) = match &opaque.writes.registers[..] {
                _ if counter == Counter::Exp && exact != ExactKind::LdsDirect => {
                    (Role::Source, opaque.reads.registers.iter().filter(held).map(|&read| (read, BOTH)).collect())
                }
                [] => (Role::Store, SmallVec::new()),
                written => (Role::Load, whole(written).into()),
            };
            let write_order = match exact {
                _ if !matches!(counter, Counter::Vm | Counter::Lgkm | Counter::Ds | Counter::Exp) => None,
                ExactKind::Sample | ExactKind::RayIntersection => Some(Queue::Of(exact)),
                _ => queue,
            };
            Kind { registers, write_order, is_certain: opaque.is_exact(), ..Kind::new(counter, role, unit, queue) }
        };
        opaque.counters.iter().map(kind).collect()
    }
}

/// The wait on entry to a function leaves out the counter that stores have from gfx10 on.
pub(super) fn callers_stores(target: &Target) -> Pending {
    let counter = if target.has(Features::GFX12) { Counter::Store } else { Counter::Vs };
    Pending::new(Kind::new(counter, Role::Store, Unit::Global, Some(Queue::VectorMemory)), 0)
}

/// The other accesses that a caller may leave in flight, to any register.
pub(super) fn callers_loads(target: &Target, is_certain: bool) -> Vec<Pending> {
    let vectors = [0, 128, 256, 384].map(|first| Register::vector(first).spanning(128));
    let scalars = [Register::scalar(0).spanning(Register::VCC.index as u8 + 2)];
    let mut loads = vec![
        (Counter::of(Unit::Global, false, target), Role::Load, Some(Queue::VectorMemory), vectors.to_vec()),
        (Counter::of(Unit::Shared, false, target), Role::Load, Some(Queue::Lds), vectors.to_vec()),
        (Counter::of(Unit::Scalar, false, target), Role::Load, None, scalars.to_vec()),
    ];
    if target.has(Features::GFX12) {
        let image = |counter| (counter, Role::Load, Some(Queue::VectorMemory), vectors.to_vec());
        loads.extend([Counter::Sample, Counter::Bvh].map(image));
    }
    if !target.has(Features::GFX90A) {
        loads.push((Counter::Exp, Role::Source, None, [&vectors[..], &[Register::EXEC.spanning(2)]].concat()));
    }
    let pending = |(counter, role, queue, registers): (_, _, _, Vec<_>)| {
        let registers = whole(&registers).into();
        Pending::new(Kind { registers, is_certain, ..Kind::new(counter, role, Unit::Global, queue) }, 0)
    };
    loads.into_iter().map(pending).collect()
}
