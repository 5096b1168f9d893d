//! Decides which rules are worth having, by the code that the backend makes with them.
//!
//! Candidates are taken from the smallest pattern up, so a large one is kept only if it improves on the small ones. Each
//! is first judged as it was found, since making it general and proving it take far longer.

use super::candidate::Candidate;
use super::corpus::{Corpus, REAL, Weighted, sampled};
use super::generalise::{GENERATIONS, everywhere_it_holds, generalised, restricted};
use super::judge::{Gain, Judge};
use crate::cache::{Cache, Stage};
use crate::no_rule::NoRule;
use crate::pattern::has_accidental_constant;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_bits::{Binary, Op, Pool};
use lanesmith_isa::{CostModel, Features, Target};
use lanesmith_patterns::{Dag, Origin, Record, Rule, Table};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::time::Duration;

/// How many candidates are judged at once. The number is fixed, so that the result does not depend on the threads.
const BATCH: usize = 96;
/// How many of the functions in which a rule paid are kept for its last judgement.
const MAX_WINNERS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    /// The existing rules, which a new rule has to beat.
    pub table: &'a Table,
    pub model: CostModel,
    /// The limit on the operations of a pattern.
    pub most_operations: usize,
    pub proof_timeout: Duration,
    pub cache: &'a Cache,
}

/// A rule that has paid, in a form that the cache can keep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Accepted {
    /// The rule for all generations on which it holds.
    pub(super) record: Record,
    /// The bits of the generations on which it is kept.
    generations: u64,
    /// The text and the weight of some functions in which it paid.
    pub(super) winners: Vec<(String, u32)>,
}

impl Accepted {
    pub(super) fn rule(&self) -> Option<Rule> {
        let mut rule = restricted(&self.record, Features::from_bits_retain(self.generations as _)).ok()?;
        // The proof covered all these targets and more.
        rule.record.proof = self.record.proof.clone();
        Some(rule)
    }
}

pub(crate) struct Chooser<'a, 'w> {
    pub(super) terms: Terms<'a>,
    /// The targets to judge on, in order of preference.
    pub(super) targets: Vec<Target>,
    pub(super) corpus: Corpus<'w>,
    /// The existing rules, and then one for each of `accepted`.
    pub table: Table,
    pub(super) accepted: Vec<Accepted>,
    /// The origin of each candidate that would have paid but gave no rule, and the reason.
    pub failures: Vec<(Origin, NoRule)>,
}

/// A rule, and where it can be judged.
pub(super) struct Case {
    /// The instructions of its result, with the arithmetic in their operands.
    pub steps: usize,
    /// For each generation that has the rule, the first such target.
    pub targets: Vec<Target>,
    pub matching: Vec<u32>,
}

impl<'a, 'w> Chooser<'a, 'w> {
    /// The pool must be `Folded`.
    pub fn new(terms: Terms<'a>, pool: &'w Pool, functions: Vec<Weighted>, preferred: &[Target]) -> Self {
        let mut corpus = Corpus::new(pool);
        functions.into_iter().for_each(|function| _ = corpus.add(function));
        let usual = Target::representatives().into_iter().filter_map(|target| Target::new(target.name(), "").ok());
        let targets = preferred.iter().copied().chain(usual).chain(Target::representatives()).unique().collect();
        Self { terms, targets, corpus, table: terms.table.clone(), accepted: Vec::new(), failures: Vec::new() }
    }

    pub(super) fn refresh(&mut self) {
        self.corpus.refresh(&Backend::new(&self.table, self.terms.model), &self.targets[0]);
    }

    /// `None` if no target has the rule.
    pub(super) fn case(&self, rule: &Rule, home: Option<&Target>) -> Option<Case> {
        let in_any_mode = |target: &Target| {
            let modes = itertools::iproduct!([false, true], [false, true]).map(|(flush_f32, flush_f16_f64)| {
                let mut other = *target;
                (other.mode.flush_f32, other.mode.flush_f16_f64) = (flush_f32, flush_f16_f64);
                other
            });
            [*target].into_iter().chain(modes).find_map(|target| Some((target, rule.lowering(&target)?)))
        };
        let (mut targets, mut first) = (Vec::<Target>::new(), None);
        for target in home.into_iter().chain(&self.targets) {
            if !targets.iter().any(|known| known.has(target.features() & Features::ANY))
                && let Some(found) = in_any_mode(target)
            {
                targets.push(*target);
                first.get_or_insert(found);
            }
        }
        let (target, lowering) = first?;
        let steps = lowering.sequence.steps.len() + rule.operands().iter().map(arithmetic).sum::<usize>();
        Some(Case { steps, targets, matching: self.corpus.matching(rule, &target) })
    }

    /// The functions to judge a rule by. A small pattern matches often, and may pay only in a few of those places.
    pub(super) fn witnesses(
        &self,
        rule: &Rule,
        case: &Case,
        sources: impl IntoIterator<Item = u32>,
        scale: usize,
    ) -> Vec<u32> {
        let is_plain = |dag: &Dag| !dag.contains(&|part| matches!(part, Dag::Number(value) if value.bits() != 0));
        let count = match rule.source.size() {
            1 if case.steps <= 1
                && is_plain(&rule.source)
                && rule.operands().iter().all(|operand| operand.size() == 0) =>
            {
                40
            }
            ..=2 if is_plain(&rule.source) || case.steps == 0 => 8,
            _ => 3,
        };
        // In the smallest function, no other rule is likely to hide what this one does.
        let smallest =
            case.matching.iter().copied().min_by_key(|&function| self.corpus.functions[function as usize].text.len());
        sources
            .into_iter()
            .chain(smallest)
            .chain(sampled(&self.corpus.functions, &case.matching, scale * count))
            .unique()
            .collect()
    }

    /// Takes each candidate that pays.
    pub(super) fn consider(&mut self, mut candidates: Vec<Candidate>) {
        candidates.retain(|candidate| candidate.as_found.source.size() <= self.terms.most_operations);
        let mut pending = Candidate::in_order(candidates);
        self.refresh();
        while !pending.is_empty() {
            let paying = self.paying(next_batch(&mut pending));
            let terms = self.terms;
            let proved: Vec<_> = paying.par_iter().map(|candidate| proved(candidate, terms)).collect();
            let mut general = Vec::new();
            for (candidate, record) in paying.into_iter().zip(proved) {
                let origin = candidate.as_found.record.origin.clone();
                match record.and_then(|record| crate::no_rule::read_rule(Record { origin: origin.clone(), ..record })) {
                    // The numbers of a made-up function are only samples.
                    Ok(rule)
                        if has_accidental_constant(&rule.source)
                            && self.corpus.functions[candidate.function as usize].weight < REAL => {}
                    Ok(rule) => general.push((rule, candidate)),
                    Err(NoRule::Refuted) => {}
                    Err(reason) => self.failures.push((origin, reason)),
                }
            }
            self.accept(general);
        }
    }

    /// The candidates that pay as they were found.
    fn paying(&mut self, batch: Vec<Candidate>) -> Vec<Candidate> {
        /// Further generations seldom differ from all of the first few.
        const SCREENS: usize = 3;
        let with_case = |candidate: Candidate| {
            let case = self.case(&candidate.as_found, candidate.home.as_ref())?;
            let witnesses = self.witnesses(&candidate.as_found, &case, [candidate.function], 1);
            Some((candidate, case, witnesses))
        };
        let (cases, count) = (batch.into_iter().filter_map(with_case).collect_vec(), self.table.rules.len());
        self.table.rules.extend(cases.iter().map(|(candidate, ..)| candidate.as_found.clone()));
        let judge = Judge::new(&self.table, count, self.terms.model, &self.corpus.functions);
        let pays = |(index, (candidate, case, witnesses)): (usize, (Candidate, Case, Vec<u32>))| {
            let mut targets = case.targets.iter().take(if candidate.home.is_some() {
                1
            } else {
                SCREENS - usize::from(witnesses.len() <= 4)
            });
            let pays = is_identity(&candidate.as_found)
                || targets.any(|target| judge.gain(count + index, &witnesses, target).pays(case.steps));
            pays.then_some(candidate)
        };
        let paying = cases.into_par_iter().enumerate().filter_map(pays).collect();
        drop(judge);
        self.table.rules.truncate(count);
        paying
    }

    /// Takes each rule that pays on some generation. It is kept from those where it loses, and a sequence also from those
    /// where it makes no difference.
    fn accept(&mut self, rules: Vec<(Rule, Candidate)>) {
        let (count, mut taken) = (self.table.rules.len(), Vec::new());
        self.table.rules.extend(rules.iter().map(|(rule, _)| rule.clone()));
        let mut judge = Judge::new(&self.table, count, self.terms.model, &self.corpus.functions);
        for (position, (rule, candidate)) in (count..).zip(rules) {
            let Some(case) = self.case(&rule, candidate.home.as_ref()) else { continue };
            let witnesses = self.witnesses(&rule, &case, [candidate.function], 2);
            let gains: Vec<Gain> =
                case.targets.par_iter().map(|target| judge.gain(position, &witnesses, target)).collect();
            let Some(best) = gains.iter().find(|gain| gain.pays(case.steps) || is_identity(&rule)) else { continue };
            let is_kept = |gain: &Gain| if case.steps > 1 { gain.rank() > [0; 3] } else { !gain.loses() };
            let kept = case.targets.iter().zip(&gains).filter(|(_, gain)| is_kept(gain));
            let generations =
                GENERATIONS.into_iter().filter(|&generation| kept.clone().any(|(target, _)| target.has(generation)));
            let winner = |&function: &u32| &self.corpus.functions[function as usize];
            let winners = best
                .winners
                .iter()
                .take(MAX_WINNERS)
                .map(winner)
                .map(|winner| (winner.text.clone(), winner.weight))
                .collect();
            let builds_terms = rule.operands().iter().any(|operand| operand.size() > 0);
            judge.switch(position, true);
            let accepted =
                Accepted { record: rule.record, generations: generations.collect::<Features>().bits() as _, winners };
            taken.push((accepted, if builds_terms { case.matching } else { Vec::new() }));
        }
        drop(judge);
        self.table.rules.truncate(count);
        for (accepted, outdated) in taken {
            self.corpus.outdate(&outdated);
            self.add(accepted);
        }
    }

    /// A rule that is there already gains the new generations.
    pub(crate) fn add(&mut self, mut accepted: Accepted) {
        let meaning = |Record { source, when, result, predicates, .. }: &Record| {
            (source.clone(), when.clone(), result.clone(), predicates.clone())
        };
        let is_same = |known: &Accepted| {
            known.record.source == accepted.record.source && meaning(&known.record) == meaning(&accepted.record)
        };
        if let Some(position) = self.accepted.iter().position(is_same) {
            self.table.rules.remove(self.terms.table.rules.len() + position);
            let known = self.accepted.remove(position);
            accepted = Accepted {
                generations: known.generations | accepted.generations,
                winners: [known.winners, accepted.winners].concat(),
                ..known
            };
        }
        if let Some(rule) = accepted.rule() {
            self.table.rules.push(rule);
            self.accepted.push(accepted);
        }
    }
}

/// Whether a rule only drops a change of width that known bits make needless. It pays through the rules that extend their
/// operands, and they through it, so it is judged only at the end.
fn is_identity(rule: &Rule) -> bool {
    let is_bare = rule
        .variants()
        .first()
        .is_some_and(|(lowering, _)| lowering.sequence.steps.is_empty() && lowering.view.is_none());
    let extends = matches!(rule.source, Dag::Node((Op::Concat | Op::SignExtend, _), _));
    extends && !rule.conditions.is_empty() && matches!(rule.operands(), [Dag::Placeholder(_)]) && is_bare
}

/// The operations of an operand that a modifier or an extended argument is unlikely to give for free.
fn arithmetic(dag: &Dag) -> usize {
    let is_masked = |op: Binary| op.is_bitwise() && matches!(dag.operands()[1], Dag::Number(_));
    let is_work = matches!(dag, Dag::Node((Op::Float(..) | Op::Ternary(_) | Op::Unary(_), _), _))
        || matches!(dag, Dag::Node((Op::Binary(op), _), _) if !is_masked(*op));
    usize::from(is_work) + dag.operands().iter().map(arithmetic).sum::<usize>()
}

/// Of candidates that differ only in their constants or results a batch takes one, since its rule may cover the others.
fn next_batch(pending: &mut VecDeque<Candidate>) -> Vec<Candidate> {
    let (mut batch, mut shapes, mut deferred) = (Vec::<Candidate>::new(), FxHashSet::default(), Vec::new());
    // Nor does it take a larger pattern before the smaller ones are settled.
    let size = |candidate: &Candidate| candidate.as_found.source.size().min(6);
    let least = pending.front().map(size);
    while batch.len() < BATCH && pending.front().is_some_and(|next| Some(size(next)) == least) {
        let Some(candidate) = pending.pop_front() else { break };
        if shapes.insert(candidate.shape()) { batch.push(candidate) } else { deferred.push(candidate) }
    }
    deferred.into_iter().rev().for_each(|candidate| pending.push_front(candidate));
    batch
}

fn proved(
    Candidate { draft, as_found, target, .. }: &Candidate,
    Terms { cache, proof_timeout, .. }: Terms,
) -> Result<Record, NoRule> {
    let Record { source, when, result, .. } = &as_found.record;
    let key = format!(
        "rule {source} {when:?} {result:?} {:?} {target:?} {proof_timeout:?}",
        draft.as_ref().map(|draft| &draft.seeds)
    );
    cache.get_or(Stage::Rules, &key, || match draft {
        Some(draft) => generalised(draft, proof_timeout),
        None => everywhere_it_holds(as_found, target, proof_timeout),
    })
}
