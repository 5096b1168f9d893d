//! Renews the `s_delay_alu` hints that the edits bear on. A wrong hint costs time, but changes no result.
//!
//! The hints are decoded into the delays of each instruction. An instruction keeps its delays unless it is new, its
//! dependences have changed, or an edit lies within the distance that a delay counts. Only the hints that then say the
//! wrong thing are encoded again.

mod hint;
mod issue;
mod pipeline;
mod reach;
mod schedule;

use super::changes::Changes;
use super::walk::map_nodes;
use crate::edited::Edited;
use crate::pinned::{Place, places};
use hint::{DelayHint, Delays, MAX_SKIP};
use lanesmith_asm::Graph;
use lanesmith_equivalence::Function;
use reach::{Edit, Reach};
use schedule::{Schedule, is_hint};

/// A function without hints gets none.
pub(super) fn renewed(original: &Function, edited: &Edited) -> Changes {
    if !original.graph.nodes.iter().any(is_hint) {
        return Changes::default();
    }
    let whole = Graph::of_lines(&edited.lines, 0);
    let (new, places) = (Schedule::of(&whole, &edited.lines, 0), places(&edited.lines, &whole));
    let mut edits = vec![Edit::None; edited.lines.len()];
    let mut wanted = wanted_delays(original, edited, &new, &mut edits);
    let instructions = whole.nodes.iter().zip(&places).filter(|(node, _)| !is_hint(node));
    let instruction_places: Vec<_> = instructions.map(|(_, place)| *place).collect();
    // No hint is made for pinned code, as LLVM makes none for a bundle or for inline assembly.
    for (index, _) in instruction_places.iter().enumerate().filter(|(_, place)| place.is_pinned) {
        wanted[index].retain(|delay| new.hinted[index].contains(delay));
    }
    let (mut changes, mut standing) = (Changes::default(), vec![Standing::Nothing; wanted.len()]);
    let mut is_covered = vec![false; wanted.len()];
    for placed in &new.hints {
        let (line, span) = (whole.nodes[placed.node].line as usize, placed.span.clone());
        let is_near_edit =
            |index: usize| new.graph.nodes.get(index).is_none_or(|node| edits[node.line as usize] != Edit::None);
        let is_stale = span.clone().any(|index| wanted[index] != new.hinted[index])
            || placed.leaves_block && (span.start..=span.end).any(is_near_edit);
        let is_pinned = places[placed.node].is_pinned;
        let stands = if is_stale && !is_pinned {
            changes.replace(line, None);
            Standing::Removed(line)
        } else {
            is_covered[span.clone()].fill(true);
            Standing::Kept((placed.hint.second.is_none() && !is_pinned).then_some((line, placed.hint)))
        };
        if !span.is_empty() {
            standing[span.start] = stands;
        }
    }
    wanted.iter_mut().zip(is_covered).filter(|(_, is_covered)| *is_covered).for_each(|(delays, _)| delays.clear());
    for block in &new.graph.blocks {
        let nodes = block.nodes.clone();
        encode(&wanted[nodes.clone()], &standing[nodes.clone()], &instruction_places[nodes], &mut changes);
    }
    changes
}

/// The delays that each instruction of the new code is to have. `edits` is filled in for the line of each.
fn wanted_delays(original: &Function, edited: &Edited, new: &Schedule, edits: &mut [Edit]) -> Vec<Delays> {
    let (target, old) = (&original.context.target, Schedule::of(&original.graph, original.lines, original.first_line));
    let (mut old_nodes, mut expected) = (Vec::with_capacity(new.graph.nodes.len()), 0);
    for node in &new.graph.nodes {
        let origin = edited.origins[node.line as usize];
        let line = original.first_line + origin.index as u32;
        let index = old.graph.nodes.binary_search_by_key(&line, |node| node.line).ok().filter(|_| !origin.is_new);
        edits[node.line as usize] = match index {
            None => Edit::New,
            Some(index) if std::mem::replace(&mut expected, index + 1) == index => Edit::None,
            Some(_) => Edit::Gap,
        };
        old_nodes.push(index);
    }
    let unchanged = map_nodes(&new.graph, Reach::new(edits, target), Reach::pass);
    let (needed_before, mut wanted) = (old.needed(target), new.needed(target));
    for ((needed, index), unchanged) in wanted.iter_mut().zip(old_nodes).zip(unchanged) {
        if let Some(index) = index
            && *needed == needed_before[index]
            && old.hinted[index].iter().all(|&delay| unchanged.covers(delay))
        {
            needed.clone_from(&old.hinted[index]);
        }
    }
    wanted
}

/// The hint just before an instruction.
#[derive(Clone, Copy)]
enum Standing {
    Nothing,
    /// With the index of its line, and its content, if it has room for another delay.
    Kept(Option<(usize, DelayHint)>),
    /// With the index of its line, which can take a new hint.
    Removed(usize),
}

/// Encodes the delays of one block that no hint gives yet. A single delay joins the hint before it if it can.
fn encode(missing: &[Delays], standing: &[Standing], places: &[Place], changes: &mut Changes) {
    struct Slot {
        index: usize,
        line: usize,
        hint: DelayHint,
        is_inserted: bool,
        has_changed: bool,
    }
    let (mut slots, mut has_room) = (Vec::<Slot>::new(), false);
    for (index, delays) in missing.iter().enumerate() {
        if let Standing::Kept(open) = standing[index] {
            slots.extend(open.map(|(line, hint)| Slot { index, line, hint, is_inserted: false, has_changed: false }));
            has_room = open.is_some();
        }
        let Some(&first) = delays.first() else { continue };
        if let Some(last) =
            slots.last_mut().filter(|last| has_room && delays.len() == 1 && index - last.index <= MAX_SKIP)
        {
            (last.hint.skip, last.hint.second, last.has_changed, has_room) =
                (index - last.index, Some(first), true, false);
            continue;
        }
        let (line, is_inserted) = match (standing[index], places[index].opening) {
            (Standing::Removed(line), _) => (line, false),
            (_, Some(line)) => (line, true),
            _ => continue,
        };
        let hint = DelayHint { first: Some(first), skip: 0, second: delays.get(1).copied() };
        slots.push(Slot { index, line, hint, is_inserted, has_changed: true });
        has_room = hint.second.is_none();
    }
    for Slot { line, hint, is_inserted, .. } in slots.into_iter().filter(|slot| slot.has_changed) {
        match is_inserted {
            true => changes.insert_before(line, hint.to_string()),
            false => changes.replace(line, Some(hint.to_string())),
        }
    }
}
