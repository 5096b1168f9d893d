//! Adds the no-ops and waits that the hazards of the new code need.

use super::alu_wait::Spelling;
use super::changes::Changes;
use super::walk::map_nodes;
use crate::edited::Edited;
use crate::pinned::{Place, places};
use lanesmith_asm::{Dataflow, Graph, Hazards, Mending, Node, Operation, solve};
use lanesmith_equivalence::Function;
use lanesmith_isa::{Hint, HintKind, Item, SourceLine, Statement, Target};
use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use std::ops::Range;

/// The most wait states that one `s_nop` gives on every processor.
const MAX_NOP_STATES: u8 = 16;
/// The most waits and no-ops to look back over for one that can be extended.
const MAX_NEIGHBOURS: usize = 4;

/// A hazard that an instruction runs into.
struct Demand {
    /// `None` stands for all the rules at once, with those that are too doubtful to be reported.
    rule: Option<&'static str>,
    is_certain: bool,
    padding: Statement,
}

/// The demands of the node, in the order in which they are to be met.
fn demands(state: &Hazards, node: Node, target: &Target) -> Vec<Demand> {
    let reported = state.clone().mend(node).into_iter().filter_map(|violation| {
        let Item::Statement(padding) = SourceLine::read(violation.mend?.instruction.lines().next()?, 0, target).item
        else {
            return None;
        };
        Some(Demand { rule: Some(violation.rule), is_certain: violation.is_certain, padding })
    });
    let cautious = node.statement().and_then(|statement| state.needed_before(statement));
    reported.chain(cautious.map(|padding| Demand { rule: None, is_certain: false, padding })).collect()
}

struct Padder<'a> {
    original: &'a Function<'a>,
    edited: &'a Edited,
    graph: &'a Graph<'a>,
    places: Vec<Place>,
    spelling: Spelling,
    /// The hazards that the original left open, each with the index of its later line.
    inherited: OnceCell<FxHashSet<(usize, Option<&'static str>)>>,
    changes: Changes,
}

/// Fails with the index of an original line before which padding is needed but must not go.
pub(super) fn missing(original: &Function, edited: &Edited, spelling: Spelling) -> Result<Changes, usize> {
    let graph = &Graph::of_lines(&edited.lines, 0);
    let (places, inherited, changes) = (places(&edited.lines, graph), OnceCell::new(), Changes::default());
    let mut padder = Padder { original, edited, graph, places, spelling, inherited, changes };
    let (order, mut is_done) = (graph.reverse_postorder(), vec![false; graph.blocks.len()]);
    let entry = entry_state(original, graph);
    // Padding only closes hazards, so the states of the unpadded code hold all that a back edge can bring.
    let mut unpadded = solve(graph, entry.clone());
    let mut entries = vec![None; graph.blocks.len()];
    entries[0] = Some(entry);
    for block in &order {
        is_done[block.0] = true;
        for header in graph.blocks[block.0].successors.iter().filter(|next| is_done[next.0]) {
            entries[header.0] = unpadded[header.0].take().or(entries[header.0].take());
        }
    }
    for id in order {
        let (block, Some(mut state)) = (&graph.blocks[id.0], entries[id.0].take()) else { continue };
        let mut start = block.nodes.start;
        while start < block.nodes.end {
            let end = (start + 1..block.nodes.end).find(|&index| padder.starts_run(index)).unwrap_or(block.nodes.end);
            let padding = padder.padding_before(start..end, &mut state)?;
            if let Some(opening) = padder.places[start].opening.filter(|_| !padding.is_empty()) {
                padder.add(&padding, block.nodes.start..start, opening);
            }
            start = end;
        }
        for next in &block.successors {
            entries[next.0].get_or_insert_with(|| state.clone()).join(&state);
        }
    }
    Ok(padder.changes)
}

fn entry_state(original: &Function, graph: &Graph) -> Hazards {
    Hazards::of_graph(graph, &original.context.target, !original.context.is_kernel)
}

impl Padder<'_> {
    /// Whether padding may go just before the node. A delay hint stays next to its instruction.
    fn starts_run(&self, index: usize) -> bool {
        let previous = self.graph.nodes[index - 1].statement();
        let follows_hint = matches!(previous, Some(Statement::Hint(Hint { kind: HintKind::Delay, .. })));
        self.places[index].opening.is_some() && !(follows_hint && self.places[index - 1].opening.is_some())
    }

    /// The padding that must go before a run of nodes which takes none inside. The state moves past both.
    fn padding_before(&self, run: Range<usize>, state: &mut Hazards) -> Result<Vec<Statement>, usize> {
        let (mut padding, mut last) = (Vec::new(), None);
        loop {
            let mut after = state.clone();
            let unmet = run.clone().find_map(|index| {
                let demand = self.first_demand(&after, index);
                after.advance(self.graph.nodes[index]);
                Some((index, demand?))
            });
            let Some((index, demand)) = unmet.clone() else {
                *state = after;
                return Ok(padding);
            };
            // A demand that padding before the run did not change comes from within the run.
            if unmet == last || self.places[run.start].opening.is_none() {
                return Err(self.origin(index));
            }
            state.advance(Node { line: self.graph.nodes[run.start].line, operation: Operation::Modelled(&demand) });
            padding.push(demand);
            last = unmet;
        }
    }

    fn origin(&self, index: usize) -> usize {
        self.edited.origins[self.graph.nodes[index].line as usize].index
    }

    /// A hazard that the original had too is left open if it is doubtful, or lies where nothing may change.
    fn first_demand(&self, state: &Hazards, index: usize) -> Option<Statement> {
        let may_stay = |demand: &Demand| {
            (!demand.is_certain || self.places[index].is_pinned)
                && self.inherited.get_or_init(|| self.open_in_original()).contains(&(self.origin(index), demand.rule))
        };
        let demands = demands(state, self.graph.nodes[index], &self.original.context.target);
        demands.into_iter().find(|demand| !may_stay(demand)).map(|demand| demand.padding)
    }

    fn open_in_original(&self) -> FxHashSet<(usize, Option<&'static str>)> {
        let (original, mut open) = (self.original, FxHashSet::default());
        map_nodes(&original.graph, entry_state(original, &original.graph), |state, node| {
            let index = (node.line - original.first_line) as usize;
            open.extend(demands(state, node, &original.context.target).iter().map(|demand| (index, demand.rule)));
            state.advance(node);
        });
        open
    }

    /// Puts the padding before the line `opening`, or into the padding at the end of the `earlier` nodes.
    fn add(&mut self, padding: &[Statement], earlier: Range<usize>, opening: usize) {
        let target = &self.original.context.target;
        let neighbours = earlier.rev().take(MAX_NEIGHBOURS).map_while(|index| {
            let node = self.graph.nodes[index];
            let statement = node.statement().filter(|it| matches!(it, Statement::Nop(_) | Statement::Wait(_)))?;
            (!self.places[index].is_pinned).then_some((node.line as usize, statement))
        });
        let neighbours: Vec<_> = neighbours.collect();
        let (mut states, mut counters, mut others) = (0, Vec::new(), Vec::new());
        for statement in padding {
            match (statement, self.spelling.drained_by(statement)) {
                (Statement::Nop(more), _) => states += more,
                (_, Some(more)) => counters.extend(more),
                _ => others.push(statement.print(target)),
            }
        }
        if !counters.is_empty() {
            match neighbours.iter().find_map(|&(line, wait)| Some((line, self.spelling.drained_by(wait)?))) {
                Some((line, old)) => self.changes.replace(line, Some(self.spelling.print(&[old, counters].concat()))),
                None => self.changes.insert_before(opening, self.spelling.print(&counters)),
            }
        }
        others.into_iter().for_each(|code| self.changes.insert_before(opening, code));
        for (line, statement) in neighbours {
            if let Statement::Nop(old @ ..MAX_NOP_STATES) = *statement
                && states > 0
            {
                let more = states.min(MAX_NOP_STATES - old);
                self.changes.replace(line, Some(Statement::Nop(old + more).print(target)));
                states -= more;
            }
        }
        for first in (0..states).step_by(MAX_NOP_STATES.into()) {
            self.changes.insert_before(opening, Statement::Nop(MAX_NOP_STATES.min(states - first)).print(target));
        }
    }
}
