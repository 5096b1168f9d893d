//! Decides which rules are worth having, by what the backend makes of them.
//!
//! Drafts are taken from the smallest pattern up, so that a large one is kept only for what the small ones leave.

use super::draft::Draft;
use super::generalise::{GENERATIONS, generalised, restricted};
use super::localise::drafts;
use super::redundancy::redundancies;
use crate::finds::{Cache, Find, Stage};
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

/// Drafts that are made general at once. It is fixed, so that the result does not depend on the number of threads.
const BATCH: usize = 12;
/// Of the functions in which a rule fires, how many are compiled to see whether it pays.
const MOST_WITNESSES: usize = 24;

/// A find, and a function that has its cone.
pub struct Lead<'a> {
    pub find: &'a Find,
    pub function: &'a Function,
    pub target: Target,
    pub origin: Origin,
}

pub struct Chooser<'a> {
    /// The rules that there are already.
    pub table: &'a Table,
    pub model: CostModel,
    /// Functions that a rule must not make dearer in sum, each with how often it occurs.
    pub corpus: &'a [(Function, u32)],
    /// In a pattern.
    pub most_operations: usize,
    /// For each proof.
    pub patience: Duration,
    pub cache: &'a Cache,
}

#[derive(Default)]
pub struct Choice {
    /// Proved and stamped, in the order of their names.
    pub rules: Vec<Rule>,
    /// The origin of each draft that would have paid but gave no rule, and why.
    pub failures: Vec<(Origin, String)>,
}

struct Candidate<'l> {
    draft: Draft,
    as_found: Record,
    lead: &'l Lead<'l>,
}

/// The nodes of a function's word graph, and its term for an upper half that holds nothing.
type Nodes<'w> = (Vec<Term<'w>>, Term<'w>);

struct Progress<'c, 'w> {
    chooser: &'c Chooser<'c>,
    /// With the rules that are chosen so far.
    table: Table,
    graphs: Vec<Option<Nodes<'w>>>,
    targets: Vec<Target>,
    /// Each chosen rule wherever it holds, and the generations on which it pays.
    chosen: BTreeMap<String, (Record, Features)>,
}

impl Chooser<'_> {
    pub fn choose(&self, leads: &[Lead]) -> Choice {
        let Some(first) = leads.first() else { return Choice::default() };
        let pools = self.corpus.iter().map(|_| Pool::new(Level::Folded)).collect_vec();
        let backend = Backend::new(self.table, self.model);
        let graphs = self.corpus.iter().zip(&pools).map(|((function, _), words)| {
            let source = Pool::new(Level::Canonical);
            let graph =
                backend.select(function, &Contract::new(&source, function, &first.target).ok()?, words).ok()?.graph;
            Some((Term::reachable(&graph.outputs), graph.undefined))
        });
        let common = leads.iter().map(|lead| lead.target).counts();
        let targets = leads.iter().map(|lead| lead.target).unique().sorted_by_key(|own| std::cmp::Reverse(common[own]));
        let targets = targets.chain(Target::representatives().into_iter().rev()).collect();
        let mut progress = Progress {
            chooser: self,
            table: self.table.clone(),
            graphs: graphs.collect(),
            targets,
            chosen: BTreeMap::new(),
        };
        let (mut pending, mut failures) = (self.candidates(leads), Vec::new());
        while !pending.is_empty() {
            let batch = progress.next_batch(&mut pending);
            let general: Vec<_> = batch.par_iter().map(|candidate| self.generalised(candidate)).collect();
            for (Candidate { lead, .. }, general) in batch.into_iter().zip(general) {
                match general {
                    Ok(record) => progress.consider(Record { origin: lead.origin.clone(), ..record }, lead),
                    Err(reason) => failures.push((lead.origin.clone(), reason)),
                }
            }
        }
        Choice { rules: progress.finish(), failures }
    }

    fn candidates<'l>(&self, leads: &'l [Lead<'l>]) -> VecDeque<Candidate<'l>> {
        let of_lead = |lead: &'l Lead<'l>| {
            let mut drafts = drafts(lead.find, &target_for(lead.function, &lead.target));
            drafts.retain(|draft| draft.source.size() <= self.most_operations);
            drafts.into_iter().map(move |draft| Candidate { as_found: draft.as_found(), draft, lead })
        };
        let all: Vec<_> = leads.par_iter().flat_map_iter(of_lead).collect();
        let text =
            |Candidate { as_found: own, .. }: &Candidate| (own.source.clone(), own.result.clone(), own.when.clone());
        let counts = all.iter().map(text).counts();
        let order = |own: &Candidate| {
            (
                own.draft.source.size(),
                own.draft.lowering.sequence.steps.len(),
                std::cmp::Reverse(counts[&text(own)]),
                text(own),
            )
        };
        // A draft may not show its worth in the first function that has it.
        let mut seen = rustc_hash::FxHashMap::<_, u32>::default();
        let is_early = |own: &Candidate| {
            *seen.entry((text(own), own.lead.target)).and_modify(|count| *count += 1).or_default() < 2
        };
        all.into_iter().sorted_by_cached_key(order).filter(is_early).collect()
    }

    fn generalised(&self, Candidate { draft, as_found, .. }: &Candidate) -> Result<Record, String> {
        let key = format!("rule {as_found:?} {:?} {:?} {:?}", draft.seeds, draft.target, self.patience);
        self.cache.get_or(Stage::Rules, &key, || generalised(draft, self.patience))
    }
}

fn cost(backend: &Backend, function: &Function, target: &Target) -> Option<i64> {
    Some(backend.model().rank(Cost::of(&backend.compile(function, target).ok()?, target))[0].into())
}

impl Progress<'_, '_> {
    /// What a rule saves on these functions.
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

    /// The next candidates that pay as they were found. Of those that differ only in constants it takes one, whose
    /// rule may make the others needless.
    fn next_batch<'l>(&mut self, pending: &mut VecDeque<Candidate<'l>>) -> Vec<Candidate<'l>> {
        let current = self.table.clone();
        let before = Backend::new(&current, self.chooser.model);
        let shape = |own: &Candidate| {
            own.draft.source.replacing(&mut |part| matches!(part, Dag::Number(_)).then_some(Dag::Number(Bv::new(1, 0))))
        };
        let (mut batch, mut shapes, mut deferred) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(candidate) = (batch.len() < BATCH).then(|| pending.pop_front()).flatten() {
            let (own, Lead { function, target, .. }) = (shape(&candidate), candidate.lead);
            if shapes.contains(&own) {
                deferred.push(candidate);
            } else if Rule::new(candidate.as_found.clone())
                .is_ok_and(|rule| self.gain(rule, &[(function, 1)], target, &before) > 0)
            {
                shapes.push(own);
                batch.push(candidate);
            }
        }
        deferred.into_iter().rev().for_each(|candidate| pending.push_front(candidate));
        batch
    }

    /// Takes a rule for the generations on which it pays, if that of its find is one.
    fn consider(&mut self, record: Record, lead: &Lead) {
        let Ok(rule) = Rule::new(record.clone()) else { return };
        let (alone, current) = (Table { rules: vec![rule.clone()] }, self.table.clone());
        let (index, before) = (Index::new(&alone, &lead.target), Backend::new(&current, self.chooser.model));
        let fires = |(nodes, undefined): &Nodes| nodes.iter().any(|&node| !index.matches(node, *undefined).is_empty());
        let affected =
            self.chooser.corpus.iter().zip(&self.graphs).filter(|(_, graph)| graph.as_ref().is_some_and(fires));
        let affected = affected.map(|((function, count), _)| (function, *count)).collect_vec();
        let stride = affected.len().div_ceil(MOST_WITNESSES).max(1);
        let functions = affected.into_iter().step_by(stride).chain([(lead.function, 1)]).collect_vec();
        let mut paying = Features::empty();
        for generation in GENERATIONS.into_iter().sorted_by_key(|&own| !lead.target.has(own)) {
            let targets = [&lead.target].into_iter().chain(&self.targets).copied();
            let target = targets
                .filter(|own| own.has(generation))
                .find(|own| rule.lowering(&target_for(lead.function, own)).is_some());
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

    /// The chosen rules without those that later ones have made needless.
    fn finish(self) -> Vec<Rule> {
        let stamped = |(record, generations): &(Record, Features)| {
            // It was proved on all these targets and more.
            let mut rule = restricted(record, *generations).ok()?;
            rule.stamp(record.proof.clone()?.assumptions);
            Some(rule)
        };
        let mut rules = self.chosen.values().filter_map(stamped).collect_vec();
        // The selector is not exact, so a rule may turn out needless only once another is gone.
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
