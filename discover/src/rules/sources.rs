//! Where a chooser's candidates come from: the instruction set, the search's discoveries, and its own rules.

use super::candidate::Candidate;
use super::choose::{Accepted, Chooser};
use super::corpus::{REAL, Weighted};
use super::draft::Draft;
use super::identities::identities;
use super::lift::{Primitive, primitives, with_extended_operands};
use super::localise::drafts;
use super::opcodes::{Occurrence, derived_discoveries};
use super::redundancy::{example, normal_text};
use super::{cuts, index, widths};
use crate::fragments::read_fragment;
use crate::pattern::{has_arbitrary_constant, reads_all};
use itertools::Itertools;
use lanesmith_abi::target_for;
use lanesmith_backend::Backend;
use lanesmith_isa::Target;
use lanesmith_patterns::{Origin, Rule, Table};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// New rules build new terms, whose patterns are looked up in the next round.
const ROUNDS: usize = 3;

impl Chooser<'_, '_> {
    /// Takes the rules that the instructions of these targets give, alone or on small operands.
    pub fn derive(&mut self, targets: &[Target]) -> Vec<Accepted> {
        let base = Table::shipped(true);
        let (primitives, mut known) = (primitives(&base), FxHashSet::default());
        let meanings = derived_discoveries(targets, &Backend::new(&base, self.terms.model));
        let mut waiting = self.candidates(meanings, &primitives);
        self.refresh();
        // The index has all patterns of one operation. A meaning with sample constants counts only if code has its like.
        let is_wanted = |Rule { source, conditions, .. }: &Rule| {
            (source.size() > 1 || !conditions.is_empty())
                && (!has_arbitrary_constant(source) || self.corpus.has_shape(source))
        };
        waiting.retain(|candidate| is_wanted(&candidate.as_found));
        waiting.iter_mut().for_each(|candidate| candidate.home = None);
        let existing: FxHashSet<_> = base.rules.iter().map(normal_text).collect();
        for _ in 0..ROUNDS {
            self.refresh();
            let patterns = cuts::patterns(&self.corpus, &mut known);
            let of_draft = |(draft, function): (Draft, u32)| {
                let steps = &draft.lowering.sequence.steps;
                let origin = Origin::Derived(steps.first().map_or("operands", |step| &step.form.opcode.name).into());
                Candidate::of_draft(draft, &origin, function, None, &primitives)
            };
            let is_real = patterns
                .iter()
                .map(|&(_, function)| self.corpus.functions[function as usize].weight >= REAL)
                .collect_vec();
            let drafts = index::drafts(&patterns.iter().map(|(pattern, _)| pattern).collect_vec(), &is_real, targets);
            let drafts = drafts.into_iter().map(|(position, draft)| (draft, patterns[position].1));
            let drafts = drafts.chain(identities(&self.corpus, &targets[0])).collect_vec();
            let mut candidates: Vec<_> = drafts.into_par_iter().flat_map_iter(of_draft).collect();
            candidates.append(&mut waiting);
            // A pattern that ignores an operand is no code that an optimizer leaves.
            let is_new = |Candidate { as_found: rule, .. }: &Candidate| {
                reads_all(&rule.source, &rule.placeholders) && !existing.contains(&normal_text(rule))
            };
            self.consider(candidates.into_par_iter().filter(is_new).collect());
        }
        self.accepted.clone()
    }

    /// Goes on from the rules that [`derive`](Self::derive) gave.
    pub fn resume(&mut self, derived: Vec<Accepted>) {
        derived.into_iter().for_each(|accepted| self.add(accepted));
    }

    /// Takes the rules that these discoveries give. For a table that is regenerated, they are also lifted and tried at
    /// other widths.
    pub fn discover(&mut self, occurrences: Vec<Occurrence>, is_regenerating: bool) {
        let primitives = if is_regenerating { primitives(&Table::shipped(true)) } else { Vec::new() };
        let candidates = self.candidates(occurrences, &primitives);
        self.consider(candidates);
        if is_regenerating {
            let rules = self.table.rules[self.terms.table.rules.len()..].par_iter();
            let variants = rules.flat_map_iter(widths::variants).filter_map(|rule| Some((example(&rule)?, rule)));
            let candidate = |((text, target), as_found): ((String, Target), Rule)| {
                let function =
                    self.corpus.add_example(Weighted { function: read_fragment(&text).ok()?, text, weight: REAL });
                Some(Candidate { as_found, draft: None, target, home: None, function })
            };
            let variants = variants.collect::<Vec<_>>().into_iter().filter_map(candidate).collect();
            self.consider(variants);
        }
    }

    fn candidates(&mut self, occurrences: Vec<Occurrence>, primitives: &[Primitive]) -> Vec<Candidate> {
        let functions =
            occurrences.iter().map(|occurrence| self.corpus.add_example(occurrence.function.clone())).collect_vec();
        let of_occurrence = |(Occurrence { discovery, function, target, origin }, position): (&Occurrence, u32)| {
            let drafts =
                drafts(discovery, &target_for(&function.function, target)).into_iter().map(with_extended_operands);
            drafts
                .flat_map(|draft| Candidate::of_draft(draft, origin, position, Some(*target), primitives))
                .collect_vec()
        };
        occurrences.par_iter().zip(functions).flat_map_iter(of_occurrence).collect()
    }
}
