//! The registers that a load may still be on its way to. Such a register is no place for a temporary, even if it is dead.

use super::registers::RegisterSet;
use lanesmith_equivalence::{Flow, Function, Role};
use lanesmith_isa::{Counter, Statement, Unit};
use std::collections::BTreeMap;

pub(crate) struct Loads {
    /// For each node, the registers whose loads have arrived by then: the code touches them, or has waited for them all.
    pub arrived: Vec<RegisterSet>,
    /// For each node, the registers that it starts to load.
    pub started: Vec<RegisterSet>,
    /// At the start of each block.
    pub entries: Vec<RegisterSet>,
}

impl Loads {
    pub fn of(function: &Function, flow: &Flow) -> Self {
        let (graph, footprints) = (&function.graph, &flow.outline.footprints);
        let loaded = |index: usize| {
            footprints[index].writes.iter().copied().filter(|_| footprints[index].role == Role::Event).collect()
        };
        let started: Vec<RegisterSet> = (0..footprints.len()).map(loaded).collect();
        let mut by_counter = BTreeMap::<Option<Counter>, RegisterSet>::new();
        for (node, &registers) in graph.nodes.iter().zip(&started) {
            let access = node.statement().and_then(Statement::access).filter(|access| access.unit != Unit::Flat);
            *by_counter.entry(access.and_then(|access| access.counter(&function.context.target))).or_default() |=
                registers;
        }
        let arrived = graph.nodes.iter().zip(footprints).map(|(node, footprint)| match node.statement() {
            Some(Statement::Wait(wait)) => {
                let (mut drained, mut others) = <(RegisterSet, RegisterSet)>::default();
                for (counter, &registers) in &by_counter {
                    *(if counter.is_some_and(|counter| wait.drains(counter)) { &mut drained } else { &mut others }) |=
                        registers;
                }
                drained - others
            }
            _ => footprint.reads.iter().chain(&footprint.writes).copied().collect(),
        });
        let mut loads =
            Self { arrived: arrived.collect(), started, entries: vec![RegisterSet::default(); graph.blocks.len()] };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for block in &flow.outline.order {
                let loading = graph.blocks[block.0]
                    .nodes
                    .clone()
                    .fold(loads.entries[block.0], |loading, node| loads.after(node, loading));
                for next in flow.outline.exits[block.0].successors() {
                    has_changed |= loads.entries[next.0] | loading != loads.entries[next.0];
                    loads.entries[next.0] |= loading;
                }
            }
        }
        loads
    }

    pub fn after(&self, node: usize, loading: RegisterSet) -> RegisterSet {
        (loading - self.arrived[node]) | self.started[node]
    }
}
