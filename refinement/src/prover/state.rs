//! All that the prover knows.

use super::algebra::Algebra;
use super::candidates::Candidates;
use super::context::Context;
use super::facts::Facts;
use super::samples::{Sample, Samples};
use crate::condition::Condition;
use crate::source::Fact;
use crate::terms::{Meaning, Terms};
use lanesmith_bits::{Op, Term, Ternary, Word};
use lanesmith_proofs::Method;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::time::Instant;

/// The context that assumes nothing.
pub(super) const ROOT: usize = 0;

pub(crate) struct Prover<'p> {
    pub terms: &'p Terms<'p>,
    pub(super) deadline: Instant,
    pub(super) facts: Facts<'p>,
    /// The value of each variable of the code that has been paired with the IR.
    pub(super) definitions: FxHashMap<Term<'p>, Term<'p>>,
    pub(super) samples: Samples<'p>,
    /// The terms of the IR.
    pub(super) source: FxHashSet<Term<'p>>,
    /// Those of them in which no literal of the facts and no last round of a loop has a part.
    pub(super) plain: FxHashSet<Term<'p>>,
    /// The atoms that the IR's paths depend on.
    pub(super) branches: FxHashSet<Term<'p>>,
    pub(super) candidates: Candidates<'p>,
    /// For each value of the IR, the selects that may choose it.
    pub(super) selects: FxHashMap<Term<'p>, Vec<Term<'p>>>,
    pub(super) algebra: Algebra<'p>,
    pub(super) contexts: Vec<Context<'p>>,
    pub(super) context_of: FxHashMap<Condition<'p>, usize>,
    /// The pairs that were proved equal, each with the literals that the proof was given.
    pub(super) lemmas: FxHashMap<[Term<'p>; 2], Vec<(Term<'p>, bool)>>,
    /// The terms of the code on which the solver has run out of time.
    pub(super) hard: FxHashSet<Term<'p>>,
    /// The IR's functions of all lanes, and the one that each of the code's is.
    pub(super) lane_functions: Vec<Term<'p>>,
    pub(super) across: FxHashMap<Term<'p>, Term<'p>>,
    /// For each form, the term of the IR that it was made from.
    pub(super) origins: FxHashMap<Term<'p>, Term<'p>>,
    /// For each relaxed float, the way in which the code computes it.
    pub(super) chosen: FxHashMap<Term<'p>, u64>,
    /// The terms whose recipes are being followed, each with the context.
    pub(super) following: FxHashSet<(Term<'p>, usize)>,
    /// How many proofs are waiting for the one at hand, and so need their contexts kept.
    pub(super) depth: usize,
    /// Whether the IR has named the words of wide values, so that those of the code are swept one by one.
    pub(super) names_words: bool,
    /// Whether arithmetic gives only quiet NaNs.
    pub(super) quiets_nans: bool,
    pub method: Method,
    /// The fast-math flags and the like that a proof has used.
    pub freedoms: BTreeSet<&'static str>,
}

impl<'p> Prover<'p> {
    /// `values` are the terms of the IR that the code may compute, and `guards` the conditions of its paths.
    pub fn new(
        terms: &'p Terms<'p>,
        (values, guards): (&[Term<'p>], &[Condition<'p>]),
        (facts, loops): (&[Fact<'p>], &[Condition<'p>]),
        quiets_nans: bool,
        deadline: Instant,
    ) -> Self {
        let (definitions, source, candidates, algebra, context_of, lemmas) = Default::default();
        let mut prover = Self {
            terms,
            deadline,
            facts: Facts::new(terms, facts, loops),
            definitions,
            samples: Samples::new(terms),
            source,
            plain: FxHashSet::default(),
            branches: guards.iter().flat_map(|guard| guard.atoms()).collect(),
            candidates,
            selects: FxHashMap::default(),
            algebra,
            contexts: vec![Context::new((terms.always(), None))],
            context_of,
            lemmas,
            hard: FxHashSet::default(),
            lane_functions: Vec::new(),
            across: FxHashMap::default(),
            origins: FxHashMap::default(),
            chosen: FxHashMap::default(),
            following: FxHashSet::default(),
            depth: 0,
            names_words: false,
            quiets_nans,
            method: Method::Rewrite,
            freedoms: BTreeSet::new(),
        };
        let roots: Vec<_> = values.iter().chain(&prover.branches).copied().collect();
        let rounds: FxHashSet<_> = terms.notes.borrow().last_rounds.values().map(|&[round, _]| round).collect();
        for term in terms.cone(&roots, |term| term.value().is_none() && terms.meaning(term) != Some(Meaning::Broken)) {
            prover.source.insert(term);
            prover.offer(term, term, ROOT);
            let is_plain = |part: &Term<'p>| part.value().is_some() || prover.plain.contains(part);
            let is_settled = rounds.contains(&term) || prover.facts.literal(term, Some(usize::MAX)).is_some();
            if !is_settled && terms.children(term).iter().all(is_plain) {
                prover.plain.insert(term);
            }
            if term.op() == Op::Ternary(Ternary::Select) && term.width() > 1 {
                [1, 2].into_iter().for_each(|arm| prover.selects.entry(term.operand(arm)).or_default().push(term));
            }
            prover.names_words |= term.width() == 64
                && term.op() == Op::Concat
                && term.operands().iter().all(|&word| terms.meaning(word) == Some(Meaning::Named));
            prover.lane_functions.extend(matches!(terms.meaning(term), Some(Meaning::Lanes { .. })).then_some(term));
        }
        prover
    }

    /// Lets the code's terms meet a value of the IR in another spelling, which equals it everywhere.
    pub fn add_spelling(&mut self, spelling: Term<'p>, value: Term<'p>) {
        if !self.is_of_source(spelling) {
            self.offer(spelling, value, ROOT);
        }
    }

    pub fn define(&mut self, variable: Term<'p>, value: Term<'p>) {
        self.definitions.insert(variable, value);
    }

    pub fn definition(&self, variable: Term<'p>) -> Option<Term<'p>> {
        self.definitions.get(&variable).copied()
    }

    pub fn is_branch(&self, atom: Term<'p>) -> bool {
        self.branches.contains(&atom)
    }

    /// From now on, the facts that follow this loop may be used.
    pub fn end_loop(&mut self, number: usize) {
        self.facts.end_loop(number);
        self.contexts.truncate(ROOT + 1);
        self.context_of.clear();
    }

    pub fn is_late(&self) -> bool {
        self.terms.must_stop() || Instant::now() > self.deadline
    }

    pub fn is_of_source(&self, term: Term<'p>) -> bool {
        term.value().is_some() || self.source.contains(&term)
    }

    pub fn sample(&mut self, term: Term<'p>) -> Sample {
        let definitions = &self.definitions;
        self.samples.of(term, &mut |variable| definitions.get(&variable).copied().map(Ok))
    }
}
