//! The last judgement on the chosen rules: those that later ones have made needless go, and the rest get their names.

use super::choose::{Case, Chooser};
use super::corpus::{Weighted, sampled};
use super::judge::{Gain, Judge};
use super::names::{named, pattern_key};
use super::redundancy::redundancies;
use crate::fragments::read_fragment;
use itertools::Itertools;
use lanesmith_patterns::{Rule, Table};
use rayon::prelude::*;

/// The most functions over which a rule's saving is added up.
const MAX_COUNTED: usize = 200;

impl Chooser<'_, '_> {
    /// The rules that make their own patterns cheaper, proved, stamped and named.
    pub fn into_rules(self) -> Vec<Rule> {
        let mut rules = stamped(&self.table.rules[self.terms.table.rules.len()..]);
        // The selector is not exact, so a rule may turn out redundant only once another is gone.
        loop {
            let (all, count) = (rules.iter().collect_vec(), rules.len());
            let mut verdicts = redundancies(&all, self.terms.table, &(0..count).collect_vec()).into_iter();
            rules.retain(|_| verdicts.next().flatten().is_none());
            if rules.len() == count {
                return named(rules, self.terms.table);
            }
        }
    }

    /// The rules without which the corpus gets dearer, each with what it saves.
    pub fn into_table(mut self) -> Table {
        let (count, accepted) = (self.terms.table.rules.len(), std::mem::take(&mut self.accepted));
        // The order of a table breaks the selector's ties, so the rules are judged in their last one.
        let chosen = self.table.rules.split_off(count).into_iter().zip(accepted);
        let (rules, accepted): (Vec<_>, Vec<_>) =
            chosen.sorted_by_cached_key(|(rule, _)| (rule.source.size(), pattern_key(rule))).unzip();
        self.table.rules.extend(rules);
        let mut function = |(text, weight): (String, u32)| {
            Some(self.corpus.add_example(Weighted { function: read_fragment(&text).ok()?, text, weight }))
        };
        let winners = accepted
            .into_iter()
            .map(|accepted| accepted.winners.into_iter().filter_map(&mut function).collect_vec())
            .collect_vec();
        self.refresh();
        let with_case = |(position, winners): (usize, Vec<u32>)| {
            let case = self.case(&self.table.rules[position], None)?;
            Some((position, self.witnesses(&self.table.rules[position], &case, winners, 2), case))
        };
        let mut cases = (count..).zip(winners).filter_map(with_case).collect_vec();
        let mut judge = Judge::new(&self.table, self.table.rules.len(), self.terms.model, &self.corpus.functions);
        let best_target = |judge: &Judge, (position, witnesses, case): &(usize, Vec<u32>, Case)| {
            // The few functions that are sampled may all be ones in which the selector slips.
            let is_kept = |gain: Gain| gain.pays(case.steps.min(1)) || case.steps == 1 && gain.is_decisive;
            case.targets.iter().copied().find(|target| is_kept(judge.gain(*position, witnesses, target)))
        };
        let mut targets: Vec<_> = cases.par_iter().map(|case| best_target(&judge, case)).collect();
        // Two rules may each be needless only because of the other.
        for (case, target) in cases.iter_mut().zip(&mut targets).rev().filter(|(_, target)| target.is_none()) {
            // One instruction for one operation matches in thousands of functions, and may pay in few of them.
            if self.table.rules[case.0].source.size() == 1 && case.2.steps == 1 {
                case.1 = self.witnesses(&self.table.rules[case.0], &case.2, case.1.clone(), 20);
            }
            *target = best_target(&judge, case);
            judge.switch(case.0, target.is_some());
        }
        let (functions, rules) = (&self.corpus.functions, &self.table.rules);
        let with_saving = |((position, witnesses, case), target): (&(usize, Vec<u32>, Case), Option<_>)| {
            let (mut rule, target) = (rules[*position].clone(), target?);
            let all =
                witnesses.iter().copied().chain(sampled(functions, &case.matching, MAX_COUNTED)).unique().collect_vec();
            rule.record.saves = Some(judge.gain(*position, &all, &target).saving);
            Some(rule)
        };
        let kept: Vec<_> = cases.par_iter().zip(targets).filter_map(with_saving).collect();
        Table::from(named(stamped(&kept), &Table::shipped(false)))
    }
}

fn stamped(rules: &[Rule]) -> Vec<Rule> {
    let stamped = |rule: &Rule| {
        let mut rule = rule.clone();
        rule.stamp(rule.assumptions().iter());
        rule
    };
    rules.par_iter().map(stamped).collect()
}
