//! The functions for which a new table gives dearer code than the table it replaces, and the rules that are to blame.

use crate::fragments::Fragments;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_ir::Function;
use lanesmith_isa::{Cost, CostModel, Target};
use lanesmith_patterns::Table;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::sync::{Arc, Mutex};

/// A function whose code got dearer, in the first measure of the recipe's cost.
pub struct Longer {
    /// The first function that has the fragment.
    pub function: String,
    pub processor: &'static str,
    pub before: u32,
    pub after: u32,
    /// The rule that alone makes the difference, if one does.
    pub rule: Option<String>,
    pub reason: String,
}

/// Both tables as one, in which each rule is known by its position.
struct Both<'t> {
    backend: Backend<'t>,
    /// The positions at which the rules of the old and of the new table start.
    starts: [usize; 2],
}

impl Both<'_> {
    /// The cost with the old or the new rules, and with one rule switched the other way; and the rules that matched.
    fn cost(
        &self,
        function: &Function,
        target: &Target,
        is_new: bool,
        switched: Option<usize>,
    ) -> Option<(u32, Vec<usize>)> {
        let (starts, matched) = (self.starts, Arc::new(Mutex::new(FxHashSet::default())));
        let (seen, model) = (matched.clone(), self.backend.model());
        let filter = move |position: usize| {
            seen.lock().expect("a panic has already ended the run").insert(position);
            (position < starts[0] || (position >= starts[1]) == is_new) != (switched == Some(position))
        };
        let program = self.backend.filtered(model, Arc::new(filter)).compile(function, target).ok()?;
        let matched = matched.lock().expect("a panic has already ended the run").iter().copied().sorted().collect();
        Some((model.rank(Cost::of(&program, target))[0], matched))
    }

    fn longer(&self, name: &str, function: &Function, target: &Target) -> Option<Longer> {
        let ((before, old), (after, new)) =
            (self.cost(function, target, false, None)?, self.cost(function, target, true, None)?);
        (after > before).then_some(())?;
        let (rules, [first_old, first_new]) = (&self.backend.table().rules, self.starts);
        let suspects = old
            .into_iter()
            .filter(|position| (first_old..first_new).contains(position))
            .chain(new.into_iter().filter(|&position| position >= first_new));
        let mends = |&position: &usize| {
            self.cost(function, target, true, Some(position)).is_some_and(|(cost, _)| cost <= before)
        };
        let culprit = suspects.into_iter().find(mends).map(|position| (position, &rules[position].record.name));
        let reason = match culprit {
            Some((position, name)) if position >= first_new => format!("`{name}` leads the selector to dearer code"),
            Some((_, name)) if rules[first_new..].iter().any(|rule| rule.record.name == *name) => {
                format!("`{name}` has changed")
            }
            Some((_, name)) => format!("`{name}` is gone"),
            None => "several rules are gone or have changed".into(),
        };
        Some(Longer {
            function: name.into(),
            processor: target.name(),
            before,
            after,
            rule: culprit.map(|(_, name)| name.clone()),
            reason,
        })
    }
}

/// `old` and `new` are generated rules, which are used beside the written ones.
pub(super) fn longer(
    [old, new]: [&Table; 2],
    fragments: &Fragments,
    targets: &[Target],
    model: CostModel,
) -> Vec<Longer> {
    let mut table = Table::written();
    let starts = [table.rules.len(), table.rules.len() + old.rules.len()];
    table.rules.extend(old.rules.iter().chain(&new.rules).cloned());
    let (both, cases) = (
        Both { backend: Backend::new(&table, model), starts },
        fragments.merged.values().cartesian_product(targets).collect_vec(),
    );
    cases
        .par_iter()
        .filter_map(|(fragment, target)| both.longer(&fragment.places[0], &fragment.function, target))
        .collect()
}
