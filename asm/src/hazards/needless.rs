//! Finds the no-ops and ALU waits that no hazard needs.
//!
//! Each is tried in turn. The code is followed from there with it and without it, until the two states agree or the
//! second runs into a hazard that the first does not. A trial that succeeds is kept for those that follow, so the
//! findings hold together. A trial has a fixed budget, which keeps the time linear.

use super::event::Event;
use super::finding::Finding;
use super::kinds::Is;
use super::state::Hazards;
use crate::dataflow::{Dataflow, solve};
use crate::graph::{Graph, Node, Operation};
use lanesmith_isa::{Action, Counter, Features, Flow, HintKind, Statement, Target, Wait};
use rustc_hash::FxHashMap;

/// The instructions and edges that one trial may follow before the padding is taken to be needed.
const MAX_TRIAL_STEPS: usize = 200;
/// The instructions after `s_getpc_b64` whose offsets may count the bytes of the padding.
const MAX_ADDRESS_SEQUENCE: usize = 6;
/// The hardware register with which gfx12 leaves more dependences to the code.
const SCHEDULING_MODE: u8 = 26;
const HAZARD_COUNTERS: [Counter; 5] =
    [Counter::SaSdst, Counter::VaVcc, Counter::VmVsrc, Counter::VaSdst, Counter::VaVdst];

/// A no-op or an ALU wait that can go, or be shorter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NeedlessPadding {
    pub line: u32,
    /// The instruction that would do in its place, if one is needed at all.
    pub instead: Option<String>,
}

/// Padding that can all be dropped or shortened at once, without a hazard that is even suspected. A function with an
/// unknown instruction has none.
pub fn needless_padding(graph: &Graph, target: &Target, is_called: bool) -> Vec<NeedlessPadding> {
    let is_beyond_rules = |node: &Node| match node.operation {
        Operation::Opaque(opaque) => !opaque.is_exact(),
        Operation::Modelled(statement) => {
            matches!(statement.action(), Some(Action::SetHardware(field, _)) if field.id == SCHEDULING_MODE)
                && target.has(Features::GFX12)
        }
    };
    let candidates = candidates(&graph.nodes);
    if !candidates.contains(&true) || graph.nodes.iter().any(is_beyond_rules) {
        return Vec::new();
    }
    let entries = solve(graph, Hazards::of_graph(graph, target, is_called));
    let (mut search, mut found) = (Search { graph, target, entries, replaced: FxHashMap::default() }, Vec::new());
    for (block, nodes) in graph.blocks.iter().map(|block| block.nodes.clone()).enumerate() {
        let Some(last) = nodes.clone().rfind(|&index| candidates[index]) else { continue };
        let Some(mut state) = search.entries[block].clone() else { continue };
        for (index, &is_candidate) in (nodes.start..).zip(&candidates[nodes.start..=last]) {
            if is_candidate {
                search.shorten(block, index, &mut state);
                found.extend(search.replaced.get(&index).map(|instead| NeedlessPadding {
                    line: graph.nodes[index].line,
                    instead: instead.as_ref().map(|statement| statement.print(target)),
                }));
            }
            search.event(index).inspect(|event| state.issue(event));
        }
    }
    found
}

/// Whether each instruction is padding that serves nothing but the hazards that `Hazards` follows.
fn candidates(nodes: &[Node]) -> Vec<bool> {
    let hint = |index: usize| match nodes.get(index)?.statement()? {
        Statement::Hint(hint) => Some(hint.kind),
        _ => None,
    };
    let mut pinned_until = 0;
    let is_candidate = |(index, node): (usize, &Node)| {
        let pinned = match (node.statement().and_then(Statement::action), hint(index), node.operation) {
            (Some(Action::GetAddress(_)), ..) => MAX_ADDRESS_SEQUENCE,
            (_, Some(HintKind::Clause(length)), _) => length.into(),
            // LLVM follows an export on gfx11.5, and GDS at the end of a wave, with waits and no-ops.
            (.., Operation::Opaque(_)) if Event::of(*node).is(Is::EXPORT | Is::SENDS_M0) => 4,
            _ => 0,
        };
        pinned_until = pinned_until.max(index + pinned + usize::from(pinned > 0));
        let is_padding = match node.statement() {
            Some(Statement::Nop(_)) => hint(index + 1) != Some(HintKind::ReleaseVectors),
            Some(Statement::Wait(wait)) => {
                wait.is_for_alu() && !wait.drains(Counter::VaSsrc) && !wait.drains(Counter::Hold)
            }
            Some(Statement::Wave(_)) => Event::of(*node).is(Is::VECTOR_NOP),
            _ => false,
        };
        is_padding && index >= pinned_until
    };
    nodes.iter().enumerate().map(is_candidate).collect()
}

struct Search<'a> {
    graph: &'a Graph<'a>,
    target: &'a Target,
    /// The state at the start of each block, with the replacements so far.
    entries: Vec<Option<Hazards>>,
    replaced: FxHashMap<usize, Option<Statement>>,
}

fn has_new(with: &[Finding], without: &[Finding]) -> bool {
    let is_as_bad =
        |old: &Finding, new: &Finding| old.about == new.about && old.padding == new.padding && old.need >= new.need;
    without.iter().any(|new| !with.iter().any(|old| is_as_bad(old, new)))
}

impl Search<'_> {
    fn event(&self, index: usize) -> Option<Event<'_>> {
        let node = self.graph.nodes[index];
        match self.replaced.get(&index) {
            Some(instead) => Some(Event::of(Node { operation: Operation::Modelled(instead.as_ref()?), ..node })),
            None => Some(Event::of(node)),
        }
    }

    fn shorten(&mut self, block: usize, index: usize, state: &mut Hazards) {
        let (target, statement) = (self.target, self.graph.nodes[index].statement());
        let mut can_be = |instead| self.try_replacing(block, index, state, instead);
        match statement {
            _ if can_be(None) => {}
            Some(Statement::Nop(states)) => _ = (1..*states).rev().all(|fewer| can_be(Some(Statement::Nop(fewer)))),
            Some(Statement::Wait(wait)) => {
                let mut kept: Vec<_> = HAZARD_COUNTERS.into_iter().filter(|&counter| wait.drains(counter)).collect();
                for counter in kept.clone() {
                    let fewer: Vec<_> = kept.iter().copied().filter(|&other| other != counter).collect();
                    if !fewer.is_empty() && can_be(Some(Statement::Wait(Wait::for_alu(&fewer, target)))) {
                        kept = fewer;
                    }
                }
            }
            _ => {}
        }
    }

    /// `state` lies before the padding, and grows if a loop carries the change back to it.
    fn try_replacing(&mut self, block: usize, index: usize, state: &mut Hazards, instead: Option<Statement>) -> bool {
        let (mut with, mut without) = (state.clone(), state.clone());
        self.event(index).inspect(|event| with.issue(event));
        let before = self.replaced.insert(index, instead);
        self.event(index).inspect(|event| without.issue(event));
        let mut around = state.clone();
        let Some(grown) = self.follow(block, index, [with, without], &mut around) else {
            match before {
                Some(before) => self.replaced.insert(index, before),
                None => self.replaced.remove(&index),
            };
            return false;
        };
        grown.into_iter().for_each(|(block, entry)| self.entries[block] = Some(entry));
        *state = around;
        true
    }

    /// The entries that the change enlarges, unless it may lead to a hazard.
    fn follow(
        &self,
        block: usize,
        at: usize,
        states: [Hazards; 2],
        around: &mut Hazards,
    ) -> Option<FxHashMap<usize, Hazards>> {
        let (mut grown, mut steps) = (FxHashMap::default(), 0..MAX_TRIAL_STEPS);
        let mut walks = vec![(block, at + 1, states)];
        'walks: while let Some((block, start, [mut with, mut without])) = walks.pop() {
            let block = &self.graph.blocks[block];
            for index in start..block.nodes.end {
                if !with.clone().join(&without) {
                    continue 'walks;
                }
                steps.next()?;
                if index == at {
                    around.join(&without);
                }
                let Some(event) = self.event(index) else { continue };
                // The padding may be meant for the function that runs next.
                if event.is(Is::LEAVES) || has_new(&with.findings(&event), &without.findings(&event)) {
                    return None;
                }
                with.issue(&event);
                without.issue(&event);
            }
            let stops = self.graph.nodes_of(block).last().is_some_and(|last| *last.flow() == Flow::Stop);
            if block.successors.is_empty() && !stops && with.join(&without) {
                return None;
            }
            for successor in block.successors.iter().map(|successor| successor.0) {
                steps.next()?;
                let old: Hazards = grown.get(&successor).or(self.entries[successor].as_ref())?.clone();
                let mut new = old.clone();
                if new.join(&without) {
                    grown.insert(successor, new.clone());
                    walks.push((successor, self.graph.blocks[successor].nodes.start, [old, new]));
                }
            }
        }
        Some(grown)
    }
}
