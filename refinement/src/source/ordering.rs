//! The waits, cache control and cache bits that LLVM's memory model for AMDGPU asks of atomics and fences. The source is
//! "Memory Model" in LLVM's AMDGPUUsage, with its table for each generation.

use super::trace::Kind;
use super::tracer::Tracer;
use crate::event::{CacheStep, Drained, Operation, Space};
use lanesmith_ir::program::Ordering;
use lanesmith_ir::{Problem, Synchronisation};
use lanesmith_isa::{CacheControl, Features, Policy, Target};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Wave,
    /// A work-group whose waves share their nearest cache.
    NarrowGroup,
    WideGroup,
    Agent,
    System,
}

/// One atomic or fence on one processor.
pub(super) struct Model {
    target: Target,
    scope: Scope,
    ordering: Ordering,
    /// Whether it orders the accesses of global memory.
    global: bool,
    /// Whether it orders those of LDS against others. Among themselves they keep their order anyway.
    shared: bool,
}

impl Model {
    /// `space` is that of the access, and `None` for a fence.
    pub fn new(order: &Synchronisation, space: Option<Space>, target: &Target) -> Option<Self> {
        let name = order.scope.strip_suffix("one-as").map(|name| name.trim_end_matches('-'));
        let is_wide = target.splits_groups() || target.has(Features::GFX10_UP) && !target.is_in_cu_mode();
        let group = if is_wide { Scope::WideGroup } else { Scope::NarrowGroup };
        let scope = match name.unwrap_or(&order.scope) {
            "singlethread" | "wavefront" => Scope::Wave,
            "workgroup" => group,
            "agent" => Scope::Agent,
            "" => Scope::System,
            _ => return None,
        };
        let scope = match space {
            Some(Space::Private) => Scope::Wave,
            Some(Space::Shared) => scope.min(group),
            _ => scope,
        };
        let names = |memory: &str| {
            space.is_some() || order.memories.is_empty() || order.memories.iter().any(|named| named == memory)
        };
        let global = names("global") && (name.is_none() || space != Some(Space::Shared)) && scope >= Scope::WideGroup;
        let shared = names("local") && name.is_none() && scope > Scope::Wave && !target.splits_groups();
        Some(Self { target: *target, scope, ordering: order.ordering, global, shared })
    }

    /// The bits that name the scope on gfx940 and gfx12.
    fn scope_bits(&self) -> Policy {
        match (self.scope, self.target.has(Features::GFX12)) {
            (Scope::Wave, _) | (Scope::NarrowGroup, true) => Policy::empty(),
            (Scope::WideGroup, true) => Policy::ENGINE_SCOPE,
            (Scope::Agent, true) => Policy::DEVICE_SCOPE,
            (Scope::System, true) => Policy::SYSTEM_SCOPE,
            (Scope::NarrowGroup | Scope::WideGroup, false) => Policy::SC0,
            (Scope::Agent, false) => Policy::SC1,
            (Scope::System, false) => Policy::SC0 | Policy::SC1,
        }
    }

    pub fn policy(&self, operation: Operation, space: Space) -> Policy {
        let has = |features| self.target.has(features);
        match operation {
            _ if space == Space::Shared || self.ordering == Ordering::Unordered => Policy::empty(),
            Operation::Update(_) if has(Features::GFX940) && self.scope == Scope::System => Policy::SC1,
            Operation::Update(_) if has(Features::GFX940) => Policy::empty(),
            _ if has(Features::GFX940 | Features::GFX12) => self.scope_bits(),
            Operation::Load if has(Features::GFX10) && self.scope >= Scope::Agent => Policy::GLC | Policy::DLC,
            Operation::Load if self.scope >= Scope::WideGroup => Policy::GLC,
            _ => Policy::empty(),
        }
    }

    fn write_back(&self) -> Option<CacheStep> {
        let has = |features| self.target.has(features);
        let least = if has(Features::GFX940) { Scope::Agent } else { Scope::System };
        let policy = if has(Features::GFX940 | Features::GFX12) { self.scope_bits() } else { Policy::empty() };
        (self.global && self.scope >= least && has(Features::GFX90A | Features::GFX12)).then_some(CacheStep {
            control: CacheControl::WriteBack,
            level: has(Features::GFX90A).into(),
            policy,
        })
    }

    fn invalidations(&self) -> Vec<CacheStep> {
        let has = |features| self.target.has(features);
        let step = |level, policy| CacheStep { control: CacheControl::Invalidate, level, policy };
        let has_second = has(Features::GFX90A) && self.scope == Scope::System
            || has(Features::GFX10_UP) && self.scope >= Scope::Agent;
        match () {
            _ if !self.global => Vec::new(),
            _ if has(Features::GFX940 | Features::GFX12) => vec![step(0, self.scope_bits())],
            _ => (0..=u8::from(has_second)).rev().map(|level| step(level, Policy::empty())).collect(),
        }
    }
}

impl Tracer<'_, '_, '_> {
    pub fn model(&self, order: &Synchronisation, space: Option<Space>) -> Result<Model, Problem> {
        let unknown = || self.flow.step(self.index).place.unsupported(format!("the scope \"{}\"", order.scope));
        Model::new(order, space, self.start.machine.target()).ok_or_else(unknown)
    }

    /// What must precede an access, or begin a fence.
    pub fn release(&mut self, model: &Model, operation: Option<Operation>) {
        let Model { global, shared, ordering, .. } = *model;
        if operation.is_none() || matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst) {
            let writes_back = ordering != Ordering::Acquire && operation != Some(Operation::Load);
            model.write_back().filter(|_| writes_back).into_iter().for_each(|step| self.emit(Kind::Cache(step)));
            self.emit(Kind::Wait(Drained { shared, loads: global, stores: global, updates: false }));
        }
    }

    /// What must follow an access, or end a fence.
    pub fn acquire(&mut self, model: &Model, access: Option<(Operation, Space)>) {
        if !matches!(model.ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst) {
            return;
        }
        match access {
            Some((Operation::Store, _)) => return,
            Some((operation, space)) => {
                let global = model.global && space != Space::Shared;
                let shared = model.shared && space != Space::Global;
                self.emit(Kind::Wait(Drained {
                    shared,
                    loads: global,
                    stores: false,
                    updates: global && operation != Operation::Load,
                }));
            }
            None => {}
        }
        model.invalidations().into_iter().for_each(|step| self.emit(Kind::Cache(step)));
    }
}
