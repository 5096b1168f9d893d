//! The kinds of access that are sure to be complete at each instruction.

use crate::event::Drained;
use lanesmith_asm::{Dataflow, Graph, Node, solve};
use lanesmith_isa::{AccessKind, Action, CacheControl, Counter, Features, Flow, Idle, Statement, Target, Unit};
use std::collections::BTreeSet;

#[derive(Clone, PartialEq)]
pub(super) struct Drains {
    target: Target,
    pub drained: Drained,
    /// The lines of the scalar loads in flight.
    scalar_loads: BTreeSet<u32>,
    /// The lines of the vector loads that XNACK would replay together with the next vector access.
    replayed: BTreeSet<u32>,
}

impl Drains {
    /// The state before each node. A caller may leave its stores in flight.
    pub fn of(graph: &Graph, target: &Target, is_called: bool) -> Vec<Option<Self>> {
        let drained = if is_called { Drained { updates: true, ..Drained::default() } } else { Drained::ALL };
        let entry = Self { target: *target, drained, scalar_loads: BTreeSet::new(), replayed: BTreeSet::new() };
        let mut before = Vec::new();
        for (block, mut state) in graph.blocks.iter().zip(solve(graph, entry)) {
            for &node in graph.nodes_of(block) {
                before.push(state.clone());
                state.iter_mut().for_each(|state| state.advance(node));
            }
        }
        before
    }

    /// The lines of the loads that may yet read memory after a vector store here.
    pub fn late_loads(&self) -> Vec<u32> {
        self.scalar_loads.union(&self.replayed).copied().collect()
    }
}

impl Dataflow for Drains {
    fn join(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.drained.shared &= other.drained.shared;
        self.drained.loads &= other.drained.loads;
        self.drained.stores &= other.drained.stores;
        self.drained.updates &= other.drained.updates;
        self.scalar_loads.extend(&other.scalar_loads);
        self.replayed.extend(&other.replayed);
        *self != before
    }

    fn advance(&mut self, node: Node) {
        let (target, statement) = (&self.target, node.statement());
        let access = statement.and_then(Statement::access);
        if !access.is_some_and(|access| access.unit.is_vector_memory()) {
            self.replayed.clear();
        }
        match (statement, access) {
            // An image operation counts as a load and as a store.
            (None, _) => self.drained = Drained { shared: self.drained.shared, ..Drained::default() },
            (Some(Statement::Wait(wait)), _) => {
                let drains = |unit, store| wait.drains(Counter::of(unit, store, target));
                self.drained.shared |= drains(Unit::Shared, false);
                self.drained.loads |= drains(Unit::Global, false);
                self.drained.stores |= drains(Unit::Global, true);
                self.drained.updates |= drains(Unit::Global, true);
                self.scalar_loads.retain(|_| !drains(Unit::Scalar, false));
            }
            (_, Some(access)) if access.unit == Unit::Scalar => _ = self.scalar_loads.insert(node.line),
            // Nothing waits for an invalidation.
            (_, Some(access)) if matches!(access.kind, AccessKind::Cache(control) if control != CacheControl::WriteBack) =>
                {}
            (_, Some(access)) => {
                let (is_load, is_vector) = (!access.writes().is_empty(), access.unit.is_vector_memory());
                self.drained.shared &= !matches!(access.unit, Unit::Shared | Unit::Flat);
                self.drained.loads &= !(is_vector && is_load);
                self.drained.stores &= !is_vector || is_load;
                self.drained.updates &= !is_vector || is_load || access.atomic().is_none();
                let is_replayed = is_vector && !access.store && target.may_replay() && target.has(Features::GFX8_9);
                self.replayed.extend(is_replayed.then_some(node.line));
            }
            (Some(statement), _) if statement.action() == Some(&Action::Idle(Idle::WaitForAll)) => {
                self.drained = Drained::ALL
            }
            _ if *node.flow() == Flow::Call => {
                let stores = !target.has(Features::GFX10_UP);
                self.drained = Drained { stores, updates: stores || self.drained.updates, ..Drained::ALL };
                self.scalar_loads.clear();
            }
            _ => {}
        }
    }
}
