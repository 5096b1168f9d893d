//! The values that each instruction writes, and what it does to the levels of lanes.

use lanesmith_equivalence::{Flow, Function, Machine, Role, State, ValueId};
use lanesmith_isa::Register;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone)]
pub(crate) struct Traced {
    /// The last level before the instruction, the last of those that it keeps, and the last after it.
    pub levels: [usize; 3],
    /// The condition that a lane is active before it.
    pub exec: ValueId,
    pub knows_mode: bool,
    pub written: SmallVec<[(Register, ValueId); 3]>,
    /// Whether no value can be followed past it in its register: it wakes other lanes, or may touch any register.
    pub is_barrier: bool,
}

pub(crate) struct Trace {
    /// One for each node that is reached.
    pub nodes: Vec<Option<Traced>>,
    /// The state after each barrier.
    pub after_barriers: FxHashMap<usize, State>,
    /// The last level at the end of each block.
    pub depths: Vec<usize>,
}

impl Trace {
    pub fn of(function: &Function, Flow { outline, layout, values, entries }: &mut Flow) -> Self {
        let graph = &function.graph;
        let mut trace = Self {
            nodes: vec![None; graph.nodes.len()],
            after_barriers: FxHashMap::default(),
            depths: vec![0; entries.len()],
        };
        for (block, mut state) in entries.iter().cloned().enumerate().filter_map(|(block, state)| Some((block, state?)))
        {
            for index in graph.blocks[block].nodes.clone() {
                let (node, footprint, before) = (&graph.nodes[index], &outline.footprints[index], state.depth);
                let (exec, sweep) = (state.exec(layout), &mut |_: &_, value| value);
                let mut machine = Machine { function, layout, values, state: &mut state, sweep, kept_level: before };
                let knows_mode = machine.unknown_mode().is_none();
                match footprint.role {
                    Role::Event => machine.complete(node, footprint, index),
                    _ => machine.execute(node, footprint),
                }
                let words = footprint.writes.iter().flat_map(|register| register.words());
                let written = words.map(|word| (word, machine.read(word))).collect();
                let levels = [before, machine.kept_level, state.depth];
                let is_barrier = levels[1] < before || footprint.is_unbounded;
                trace.after_barriers.extend(is_barrier.then(|| (index, state.clone())));
                trace.nodes[index] = Some(Traced { levels, exec, knows_mode, written, is_barrier });
            }
            trace.depths[block] = state.depth;
        }
        trace
    }

    pub fn node(&self, index: usize) -> &Traced {
        self.nodes[index].as_ref().expect("the node is reached")
    }
}
