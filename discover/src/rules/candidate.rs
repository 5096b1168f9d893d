//! A rule that is waiting to be judged.

use super::draft::Draft;
use super::lift::{Primitive, lifted};
use super::widths::on_both_halves;
use itertools::Itertools;
use lanesmith_bits::Bv;
use lanesmith_isa::Target;
use lanesmith_patterns::{Dag, Origin, Record, Rule};
use std::cmp::Reverse;
use std::collections::VecDeque;

pub(super) struct Candidate {
    /// The rule with its concrete constants and all that was known of its values.
    pub as_found: Rule,
    /// The draft to make general. Without one, the rule is proved as it is.
    pub draft: Option<Draft>,
    /// A target on which it passed the samples, in its float mode.
    pub target: Target,
    /// The target on which it has to pay, if it is the cheapest code there.
    pub home: Option<Target>,
    /// The position in the corpus of a function that has its pattern.
    pub function: u32,
}

impl Candidate {
    /// The candidates of a draft: lifted, if that changes it, as it is, and for a packed word.
    pub fn of_draft(
        draft: Draft,
        origin: &Origin,
        function: u32,
        home: Option<Target>,
        primitives: &[Primitive],
    ) -> Vec<Self> {
        let candidate = |draft: Draft| {
            let as_found = Rule::new(Record { origin: origin.clone(), ..draft.as_found() }).ok()?;
            Some(Self { as_found, target: draft.target, draft: Some(draft), home, function })
        };
        let portable = (!primitives.is_empty()).then(|| lifted(&draft, primitives)).flatten();
        let mut all = portable.into_iter().chain([draft]).filter_map(candidate).collect_vec();
        let packed = |one: &Self| Some(Self { as_found: on_both_halves(&one.as_found)?, draft: None, ..*one });
        let packed = all.iter().filter(|_| !primitives.is_empty()).filter_map(packed).collect_vec();
        all.extend(packed);
        all
    }

    /// The pattern without its constants.
    pub fn shape(&self) -> (Dag, u32) {
        let blank = |part: &Dag| matches!(part, Dag::Number(_)).then_some(Dag::Number(Bv::new(1, 0)));
        let widths =
            self.as_found.placeholders.iter().fold(0u32, |all, placeholder| all.wrapping_mul(67) + placeholder.width);
        (self.as_found.source.replacing(&mut { blank }), widths)
    }

    /// Small patterns come first, and of their results those with the fewest conditions and instructions. A candidate may
    /// not pay in the first function that has it, so it is tried in a second.
    pub fn in_order(all: Vec<Self>) -> VecDeque<Self> {
        let text = |Self { as_found: Rule { record, .. }, .. }: &Self| {
            (record.source.clone(), record.result.clone(), record.when.clone())
        };
        let counts = all.iter().map(text).counts();
        let order = |candidate: &Self| {
            let Self { as_found: rule, draft, .. } = candidate;
            let steps = draft.as_ref().map_or(0, |draft| draft.lowering.sequence.steps.len());
            let is_view = draft.as_ref().is_some_and(|draft| draft.lowering.view.is_some());
            (rule.source.size(), !is_view, rule.conditions.len(), steps, Reverse(counts[&text(candidate)]))
        };
        let mut seen = rustc_hash::FxHashMap::<_, u32>::default();
        let is_early = |candidate: &Self| {
            let count = seen.entry((text(candidate), candidate.home)).or_default();
            *count += 1;
            *count <= 1 + u32::from(candidate.home.is_some())
        };
        all.into_iter().sorted_by_cached_key(order).filter(is_early).collect()
    }
}
