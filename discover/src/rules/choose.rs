//! Decides which rules are worth having, by the code that the backend makes with them.
//!
//! Drafts are taken from the smallest pattern up, so a large draft is kept only if it improves on the small ones.

use super::draft::Draft;
use super::generalise::{GENERATIONS, generalised, restricted};
use super::localise::drafts;
use super::redundancy::redundancies;
use crate::cache::{Cache, Stage};
use crate::discovery::Discovery;
use crate::no_rule::NoRule;
use itertools::Itertools;
use lanesmith_abi::{Contract, target_for};
use lanesmith_backend::Backend;
use lanesmith_bits::{Bv, Level, Pool, Term};
use lanesmith_ir::Function;
use lanesmith_isa::{Cost, CostModel, Features, Target};
use lanesmith_patterns::{Dag, Index, Origin, Record, Rule, Table};
use rayon::prelude::*;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// How many drafts are generalised at once. The number is fixed, so that the result does not depend on the threads.
const BATCH: usize = 12;
/// How many of the functions in which a rule fires are compiled to see whether the rule pays.
const MAX_WITNESSES: usize = 24;

/// A discovery, and a function that contains its cone.
pub(crate) struct Occurrence<'a> {
    pub discovery: &'a Discovery,
    pub function: &'a Function,
    pub target: Target,
    pub origin: Origin,
}

pub(crate) struct Chooser<'a> {
    /// The existing rules, which a new rule has to beat.
    pub table: &'a Table,
    pub model: CostModel,
    /// Functions that a rule must not make dearer in sum, each with how often it occurs.
    pub corpus: &'a [(Function, u32)],
    /// The limit on the operations of a pattern.
    pub most_operations: usize,
    pub proof_timeout: Duration,
    pub cache: &'a Cache,
}

#[derive(Default)]
pub(crate) struct Chosen {
    /// The new rules, proved and stamped, in the order of their names.
    pub rules: Vec<Rule>,
    /// The origin of each draft that would have paid but gave no rule, and the reason.
    pub failures: Vec<(Origin, NoRule)>,
}

struct Candidate<'l> {
    draft: Draft,
    as_found: Record,
    occurrence: &'l Occurrence<'l>,
}

/// The nodes of a function's word graph, and the graph's term for an undefined upper half.
type Nodes<'w> = (Vec<Term<'w>>, Term<'w>);

struct Progress<'c, 'w> {
    chooser: &'c Chooser<'c>,
    /// The existing rules and the rules chosen so far.
    table: Table,
    /// The word graph of each function of the corpus.
    graphs: Vec<Option<Nodes<'w>>>,
    targets: Vec<Target>,
    /// By name, each chosen rule for all generations on which it holds, and the generations on which it pays.
    chosen: BTreeMap<String, (Record, Features)>,
}

impl Chooser<'_> {
    pub fn choose(&self, occurrences: &[Occurrence]) -> Chosen {
        let Some(first) = occurrences.first() else { return Chosen::default() };
        let pools = self.corpus.iter().map(|_| Pool::new(Level::Folded)).collect_vec();
        let backend = Backend::new(self.table, self.model);
        let graphs = self.corpus.iter().zip(&pools).map(|((function, _), words)| {
            let source = Pool::new(Level::Canonical);
            let graph =
                backend.select(function, &Contract::new(&source, function, &first.target).ok()?, words).ok()?.graph;
            Some((Term::reachable(&graph.outputs), graph.undefined))
        });
        let common = occurrences.iter().map(|occurrence| occurrence.target).counts();
        let targets = occurrences
            .iter()
            .map(|occurrence| occurrence.target)
            .unique()
            .sorted_by_key(|target| std::cmp::Reverse(common[target]));
        let targets = targets.chain(Target::representatives().into_iter().rev()).collect();
        let mut progress = Progress {
            chooser: self,
            table: self.table.clone(),
            graphs: graphs.collect(),
            targets,
            chosen: BTreeMap::new(),
        };
        let (mut pending, mut failures) = (self.candidates(occurrences), Vec::new());
        while !pending.is_empty() {
            let batch = progress.next_batch(&mut pending);
            let general: Vec<_> = batch.par_iter().map(|candidate| self.generalised(candidate)).collect();
            for (Candidate { occurrence, .. }, general) in batch.into_iter().zip(general) {
                match general {
                    Ok(record) => progress.consider(Record { origin: occurrence.origin.clone(), ..record }, occurrence),
                    Err(reason) => failures.push((occurrence.origin.clone(), reason)),
                }
            }
        }
        Chosen { rules: progress.finish(), failures }
    }

    fn candidates<'l>(&self, occurrences: &'l [Occurrence<'l>]) -> VecDeque<Candidate<'l>> {
        let candidates_of = |occurrence: &'l Occurrence<'l>| {
            let mut drafts = drafts(occurrence.discovery, &target_for(occurrence.function, &occurrence.target));
            drafts.retain(|draft| draft.source.size() <= self.most_operations);
            drafts.into_iter().map(move |draft| Candidate { as_found: draft.as_found(), draft, occurrence })
        };
        let all: Vec<_> = occurrences.par_iter().flat_map_iter(candidates_of).collect();
        let text = |Candidate { as_found: record, .. }: &Candidate| {
            (record.source.clone(), record.result.clone(), record.when.clone())
        };
        let counts = all.iter().map(text).counts();
        let order = |candidate: &Candidate| {
            (
                candidate.draft.source.size(),
                candidate.draft.lowering.sequence.steps.len(),
                std::cmp::Reverse(counts[&text(candidate)]),
                text(candidate),
            )
        };
        // A draft may not pay in the first function that contains it, so it gets a second one.
        let mut seen = rustc_hash::FxHashMap::<_, u32>::default();
        let is_early = |candidate: &Candidate| {
            *seen.entry((text(candidate), candidate.occurrence.target)).and_modify(|count| *count += 1).or_default() < 2
        };
        all.into_iter().sorted_by_cached_key(order).filter(is_early).collect()
    }

    fn generalised(&self, Candidate { draft, as_found, .. }: &Candidate) -> Result<Record, NoRule> {
        let key = format!("rule {as_found:?} {:?} {:?} {:?}", draft.seeds, draft.target, self.proof_timeout);
        self.cache.get_or(Stage::Rules, &key, || generalised(draft, self.proof_timeout))
    }
}

fn cost(backend: &Backend, function: &Function, target: &Target) -> Option<i64> {
    Some(backend.model().rank(Cost::of(&backend.compile(function, target).ok()?, target))[0].into())
}

impl Progress<'_, '_> {
    /// The cost that a rule saves on these functions, each weighted by its count.
    fn gain(&mut self, rule: Rule, functions: &[(&Function, u32)], target: &Target, before: &Backend) -> i64 {
        self.table.rules.push(rule);
        let after = Backend::new(&self.table, self.chooser.model);
        let saving = |&(function, count): &(&Function, u32)| {
            let without = cost(before, function, target)?;
            Some(i64::from(count) * (without - cost(&after, function, target).unwrap_or(i64::from(u16::MAX))))
        };
        let gain = functions.iter().filter_map(saving).sum();
        drop(after);
        self.table.rules.pop();
        gain
    }

    /// The next candidates that pay as they were found. Of candidates that differ only in constants the batch takes
    /// one, since its rule may cover the others.
    fn next_batch<'l>(&mut self, pending: &mut VecDeque<Candidate<'l>>) -> Vec<Candidate<'l>> {
        let current = self.table.clone();
        let before = Backend::new(&current, self.chooser.model);
        let shape = |candidate: &Candidate| {
            candidate
                .draft
                .source
                .replacing(&mut |part| matches!(part, Dag::Number(_)).then_some(Dag::Number(Bv::new(1, 0))))
        };
        let (mut batch, mut shapes, mut deferred) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(candidate) = (batch.len() < BATCH).then(|| pending.pop_front()).flatten() {
            let (candidate_shape, Occurrence { function, target, .. }) = (shape(&candidate), candidate.occurrence);
            if shapes.contains(&candidate_shape) {
                deferred.push(candidate);
            } else if Rule::new(candidate.as_found.clone())
                .is_ok_and(|rule| self.gain(rule, &[(function, 1)], target, &before) > 0)
            {
                shapes.push(candidate_shape);
                batch.push(candidate);
            }
        }
        deferred.into_iter().rev().for_each(|candidate| pending.push_front(candidate));
        batch
    }

    /// Takes a rule for each generation on which it pays, provided that it pays on the generation where it was
    /// discovered.
    fn consider(&mut self, record: Record, occurrence: &Occurrence) {
        let Ok(rule) = Rule::new(record.clone()) else { return };
        let (alone, current) = (Table { rules: vec![rule.clone()] }, self.table.clone());
        let (index, before) = (Index::new(&alone, &occurrence.target), Backend::new(&current, self.chooser.model));
        let fires = |(nodes, undefined): &Nodes| nodes.iter().any(|&node| !index.matches(node, *undefined).is_empty());
        let affected =
            self.chooser.corpus.iter().zip(&self.graphs).filter(|(_, graph)| graph.as_ref().is_some_and(fires));
        let affected = affected.map(|((function, count), _)| (function, *count)).collect_vec();
        let stride = affected.len().div_ceil(MAX_WITNESSES).max(1);
        let functions = affected.into_iter().step_by(stride).chain([(occurrence.function, 1)]).collect_vec();
        let mut paying = Features::empty();
        for generation in GENERATIONS.into_iter().sorted_by_key(|&generation| !occurrence.target.has(generation)) {
            let targets = [&occurrence.target].into_iter().chain(&self.targets).copied();
            let target = targets
                .filter(|target| target.has(generation))
                .find(|target| rule.lowering(&target_for(occurrence.function, target)).is_some());
            if target.is_some_and(|target| self.gain(rule.clone(), &functions, &target, &before) > 0) {
                paying |= generation;
            } else if paying.is_empty() {
                return;
            }
        }
        let (record, generations) = self.chosen.entry(record.name.clone()).or_insert((record, paying));
        *generations |= paying;
        restricted(record, *generations).into_iter().for_each(|rule| self.table.insert(rule));
    }

    /// The chosen rules, less any that later rules have made redundant.
    fn finish(self) -> Vec<Rule> {
        let stamped = |(record, generations): &(Record, Features)| {
            // The proof covered all these targets and more.
            let mut rule = restricted(record, *generations).ok()?;
            rule.stamp(record.proof.clone()?.assumptions);
            Some(rule)
        };
        let mut rules = self.chosen.values().filter_map(stamped).collect_vec();
        // The selector is not exact, so a rule may turn out redundant only once another is gone.
        loop {
            let (all, count) = (rules.iter().collect_vec(), rules.len());
            let mut verdicts = redundancies(&all, self.chooser.table, &(0..count).collect_vec()).into_iter();
            rules.retain(|_| verdicts.next().flatten().is_none());
            if rules.len() == count {
                return rules;
            }
        }
    }
}
