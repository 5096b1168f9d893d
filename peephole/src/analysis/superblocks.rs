//! Cuts a function into superblocks: paths with one entry, along which EXEC only narrows.
//!
//! A value that is computed on such a path is good in every lane that is active later on it.

use super::liveness::Liveness;
use super::loads::Loads;
use super::registers::RegisterSet;
use super::trace::Trace;
use crate::pinned::places;
use lanesmith_asm::BlockId;
use lanesmith_equivalence::{Exit, Flow, Function, State, Unsupported};
use lanesmith_isa::Register;
use rustc_hash::FxHashMap;

pub(crate) enum Waypoint {
    Node(usize, BlockId),
    /// The registers that are read elsewhere as they are here: past a branch, or in lanes that fall inactive.
    Live(RegisterSet),
}

pub(crate) struct Superblock {
    pub entry: State,
    pub live_in: RegisterSet,
    /// The registers that a load may still be on its way to.
    pub loading: RegisterSet,
    pub path: Vec<Waypoint>,
}

pub(crate) struct Analysis<'a> {
    pub function: &'a Function<'a>,
    pub flow: Flow,
    pub trace: Trace,
    pub loads: Loads,
    pub is_frozen: Vec<bool>,
    pub superblocks: Vec<Superblock>,
    /// For each block, the indices of the loops around it, from the outermost in.
    pub loops_around: Vec<Vec<usize>>,
    /// For each block, the registers that are live or being loaded at its end.
    pub busy_at_end: Vec<RegisterSet>,
}

/// Whether each node must stay as it is. Some waves skip the prologue of a kernel with preloaded arguments.
fn frozen(function: &Function) -> Vec<bool> {
    // A line that opens or closes a comment cannot be read alone.
    let is_in_comment = |node: usize| {
        let text = function.line(function.graph.nodes[node].line).to_string();
        text.matches("/*").count() != text.matches("*/").count()
    };
    let prologue = if function.context.has_second_entry { function.graph.blocks[0].nodes.end } else { 0 };
    places(function.lines, &function.graph)
        .iter()
        .enumerate()
        .map(|(node, place)| place.is_pinned || node < prologue || is_in_comment(node))
        .collect()
}

impl<'a> Analysis<'a> {
    /// `dead_on_return` is that of the original function, which is what its callers go by. The first analysis fills it in.
    pub fn of(function: &'a Function, dead_on_return: &mut Option<Vec<Register>>) -> Result<Self, Unsupported> {
        let mut flow = Flow::of(function)?;
        flow.outline.dead_on_return = dead_on_return.get_or_insert(flow.outline.dead_on_return).clone();
        let trace = Trace::of(function, &mut flow);
        let (liveness, loads) = (Liveness::of(function, &flow, &trace), Loads::of(function, &flow));
        let (mut superblocks, mut continued) = (Vec::<Superblock>::new(), FxHashMap::<BlockId, usize>::default());
        let mut busy_at_end = vec![RegisterSet::default(); flow.entries.len()];
        for &block in &flow.outline.order {
            let (nodes, mut live) = (function.graph.blocks[block.0].nodes.clone(), liveness.at_end(block));
            let (live_out, mut around) = (live.active(), FxHashMap::default());
            for node in nodes.clone().rev() {
                let (traced, after) = (trace.node(node), live.active());
                let falling_inactive = (traced.levels[2] > traced.levels[0]).then(|| live.at(traced.levels[0]));
                liveness.pass_backward(node, &mut live);
                match traced.is_barrier {
                    true => around.extend([(node, [live.active(), after])]),
                    false => around.extend(falling_inactive.map(|set| (node, [set, after]))),
                }
            }
            let mut loading = loads.entries[block.0];
            let start = |superblocks: &mut Vec<_>, entry: &State, live_in, loading| {
                superblocks.push(Superblock { entry: entry.clone(), live_in, loading, path: Vec::new() });
                superblocks.len() - 1
            };
            let entry = flow.entries[block.0].as_ref().expect("the block is reached");
            let mut current =
                continued.remove(&block).unwrap_or_else(|| start(&mut superblocks, entry, live.active(), loading));
            for node in nodes {
                superblocks[current].path.extend(around.get(&node).map(|&[before, _]| Waypoint::Live(before)));
                loading = loads.after(node, loading);
                match trace.after_barriers.get(&node) {
                    Some(state) => current = start(&mut superblocks, state, around[&node][1], loading),
                    None => superblocks[current].path.push(Waypoint::Node(node, block)),
                }
            }
            let exit = flow.outline.exits[block.0];
            let next = exit.successors().find(|&next| !flow.outline.is_join(next));
            let elsewhere = match (exit, next) {
                (_, None) => live_out,
                (Exit::Branch { taken, next: other }, Some(next)) => {
                    liveness.on_edge(block, if next == taken { other } else { Some(taken) }).active()
                }
                _ => RegisterSet::default(),
            };
            superblocks[current].path.push(Waypoint::Live(elsewhere));
            continued.extend(next.map(|next| (next, current)));
            busy_at_end[block.0] = live_out | loading;
        }
        let mut loops_around = vec![Vec::new(); flow.entries.len()];
        for (index, cycle) in flow.outline.loops.iter().enumerate() {
            cycle.blocks.iter().for_each(|block| loops_around[block.0].push(index));
        }
        Ok(Self { function, is_frozen: frozen(function), flow, trace, loads, superblocks, loops_around, busy_at_end })
    }
}
