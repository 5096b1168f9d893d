//! Rules from the instruction set, by meaning: every form of every opcode runs on sample values, and is looked up among
//! the patterns of the corpus by its results.
//!
//! A source is a placeholder, a small expression of one, or a common constant, so a match may be a short sequence. A view
//! or a bare operand can match too, and so can an expression (`rewrites`). Samples only suggest a rule; it is proved later.

mod forms;
mod lookup;
mod operands;
mod ranking;
mod rewrites;
mod samples;

use super::cuts::Pattern;
use super::draft::Draft;
use forms::Slot;
use itertools::Itertools;
use lanesmith_isa::Target;
use lookup::{Lookup, Match};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use samples::{Samples, Signature};

/// For each pattern, by its position, the plainest drafts that pass the samples, on the first targets that have them.
/// Only the patterns that real code has are worth the many expressions that may rewrite them.
pub(super) fn drafts(patterns: &[&Pattern], is_real: &[bool], targets: &[Target]) -> Vec<(usize, Draft)> {
    let choices = forms::choices(targets);
    let groups = (0..patterns.len()).into_group_map_by(|&index| Signature::of(patterns[index]));
    let groups = groups.into_iter().sorted().collect_vec();
    let of_group = |(signature, members): &(Signature, Vec<usize>)| {
        let samples = Samples::new(signature);
        let lookup = Lookup::new(members.iter().map(|&index| (index, patterns[index])), &samples);
        let slots = choices.iter().filter(|choice| choice.suits(signature)).flat_map(|choice| &choice.slots).unique();
        let operands: FxHashMap<&Slot, _> = slots.map(|slot| (slot, operands::of_slot(slot, &samples))).collect();
        let suited = choices.iter().filter(|choice| choice.suits(signature)).collect_vec();
        let matches = suited.par_iter().flat_map_iter(|choice| {
            lookup.matches(choice, &choice.slots.iter().map(|slot| &operands[slot][..]).collect_vec(), &samples)
        });
        let matches =
            matches.collect::<Vec<_>>().into_iter().into_group_map().into_iter().sorted_by_key(|(index, _)| *index);
        let plainest = |(index, matches): (usize, Vec<Match>)| {
            ranking::plainest(patterns[index], matches, targets).into_iter().map(move |draft| (index, draft))
        };
        let real = Lookup::new(
            members.iter().filter(|&&index| is_real[index]).map(|&index| (index, patterns[index])),
            &samples,
        );
        let rewritten = rewrites::rewrites(signature, &real, &samples).into_par_iter();
        let rewritten =
            rewritten.filter_map(|(index, dag)| Some((index, rewrites::draft(patterns[index], dag, &targets[0])?)));
        matches.collect_vec().into_par_iter().flat_map_iter(plainest).chain(rewritten).collect::<Vec<_>>()
    };
    groups.par_iter().flat_map_iter(of_group).collect()
}
