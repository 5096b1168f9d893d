//! Finds where two traces differ.

use super::trace::{Kind, Trace};
use crate::function::Function;
use lanesmith_emulator::Shadowed;
use lanesmith_isa::{Flow, Register};
use std::collections::BTreeSet;

/// LLVM's callers keep nothing in the scalar registers below this that the callee writes.
const FIRST_SAVED_SCALAR: u16 = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aspect {
    Kind,
    Address,
    Data,
}

#[derive(Clone, Copy)]
pub(super) enum Difference {
    Event {
        lane: u32,
        position: usize,
        aspect: Aspect,
    },
    /// At the return.
    Register {
        register: Register,
        lane: u32,
    },
}

fn differ([old, new]: [Shadowed; 2]) -> bool {
    (old.bits() ^ new.bits()) & !(old.undefined | new.undefined) != 0
}

fn aspect(traces: &[Trace; 2], lane: u32, position: usize) -> Option<Aspect> {
    let [old, new] = traces.each_ref().map(|trace| trace.events[lane as usize].get(position));
    let (old, new) = (old?, new?);
    match old.kind {
        kind if kind != new.kind => Some(Aspect::Kind),
        _ if differ([old.address, new.address]) => Some(Aspect::Address),
        Kind::Load(..) => None,
        _ => differ([old.data, new.data]).then_some(Aspect::Data),
    }
}

/// The scalar registers that no caller of the old function reads after it returns.
pub(super) fn dead_scalars(old: &Function) -> BTreeSet<Register> {
    if !old.context.is_compiled {
        return BTreeSet::new();
    }
    let nodes = &old.graph.nodes;
    let mut dead: BTreeSet<_> = match nodes.iter().any(|node| matches!(node.flow(), Flow::Call | Flow::Indirect)) {
        true => (0..FIRST_SAVED_SCALAR).map(Register::scalar).collect(),
        false => nodes
            .iter()
            .filter_map(|node| node.statement())
            .flat_map(|statement| statement.writes())
            .flat_map(Register::words)
            .collect(),
    };
    dead.retain(|register| !register.is_vector() && register.index < FIRST_SAVED_SCALAR);
    dead.extend(Register::VCC.spanning(2).words().chain([Register::SCC]));
    dead
}

impl Difference {
    /// The earliest in the old run. Where a run ends early, only the events that both have had count.
    pub fn first(traces: &[Trace; 2], dead: &BTreeSet<Register>) -> Option<Self> {
        let [old, new] = traces;
        let in_lanes = (0..old.events.len() as u32).filter_map(|lane| {
            let events = &old.events[lane as usize];
            let (position, aspect) =
                (0..events.len()).find_map(|position| Some((position, aspect(traces, lane, position)?)))?;
            let steps = (events[position].step, new.events[lane as usize][position].step);
            Some((steps, Self::Event { lane, position, aspect }))
        });
        in_lanes.min_by_key(|(steps, _)| *steps).map(|(_, difference)| difference).or_else(|| {
            let touched: BTreeSet<_> = traces
                .iter()
                .flat_map(|trace| &trace.registers.touched)
                .map(|(&register, words)| (register, words.len()))
                .collect();
            let live = touched.into_iter().filter(|(register, _)| !dead.contains(register));
            let mut words =
                live.flat_map(|(register, lanes)| (0..lanes as u32).map(move |lane| Self::Register { register, lane }));
            words.find(|difference| difference.shows_in(traces))
        })
    }

    pub fn shows_in(self, traces: &[Trace; 2]) -> bool {
        match self {
            Self::Event { lane, position, aspect: found } => aspect(traces, lane, position) == Some(found),
            Self::Register { register, lane } => {
                traces.iter().all(|trace| trace.has_returned)
                    && differ(traces.each_ref().map(|trace| trace.registers.get(register, lane)))
            }
        }
    }
}
