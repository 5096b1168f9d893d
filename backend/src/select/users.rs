//! How often each term of the graph is used, which says how its cost may be shared.

use crate::legalise::{Graph, Source};
use lanesmith_bits::{Binary, Op, Term, Word};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Users {
    /// The number of uses, by the index of the term.
    counts: Vec<u32>,
    /// The number of uses of each constant, by its low word whatever its width.
    constants: FxHashMap<u32, u32>,
}

impl Users {
    /// Counts the uses. A term that occurs only in other spellings is counted within those.
    pub fn new<'w>(graph: &Graph<'w>, roots: Vec<Term<'w>>) -> Self {
        let mut users = Self::default();
        let spellings = users.count(graph, roots, &[]);
        users.count(graph, spellings, &users.counts.clone());
        users
    }

    /// Counts below `pending` without changing the counts that are `settled`, and gives the other spellings of the
    /// terms it met.
    fn count<'w>(&mut self, graph: &Graph<'w>, mut pending: Vec<Term<'w>>, settled: &[u32]) -> Vec<Term<'w>> {
        let mut spellings = Vec::new();
        while let Some(term) = pending.pop() {
            if settled.get(term.index()).is_some_and(|&count| count > 0) {
                continue;
            }
            if let Some(value) = term.value() {
                *self.constants.entry(value.bits() as u32).or_default() += 1;
            }
            self.counts.resize(self.counts.len().max(term.index() + 1), 0);
            self.counts[term.index()] += 1;
            if self.counts[term.index()] == 1 {
                pending.extend(term.operands());
                match graph.sources.get(&term) {
                    Some(Source::Call(_, operands)) => pending.extend(operands),
                    _ if matches!(term.op(), Op::Variable(_)) => pending.extend(graph.given_spellings(term).first()),
                    _ => {}
                }
                spellings.extend(graph.given_spellings(term));
            }
        }
        spellings
    }

    /// A lower bound on the number of terms in the pool.
    pub fn terms(&self) -> usize {
        self.counts.len()
    }

    /// The number of uses, which is zero for a term that a rule has built.
    pub fn of(&self, term: Term) -> u32 {
        self.counts.get(term.index()).copied().unwrap_or(0)
    }

    /// The expected number of uses. A term that a rule has built around others is shared as much as they are.
    pub fn expected(&self, term: Term) -> u32 {
        match self.of(term) {
            0 if matches!(term.op(), Op::Concat | Op::SignExtend) => {
                let parts = term.operands().into_iter().filter(|part| part.value().is_none());
                parts.map(|part| self.expected(part)).min().unwrap_or(1)
            }
            // Its two words are read apart.
            0 if term.width() == 64 && matches!(term.op(), Op::Binary(Binary::Mul | Binary::Add)) => 2,
            count => count.max(1),
        }
    }

    pub fn of_constant(&self, bits: u32) -> u32 {
        let narrowed = [bits, bits & 0xffff, bits & 0xff].into_iter().zip([
            bits as i32,
            (bits as i16).into(),
            (bits as i8).into(),
        ]);
        let same = narrowed.filter(|&(narrow, extended)| narrow == bits || extended as u32 == bits);
        same.filter_map(|(narrow, _)| self.constants.get(&narrow).copied()).max().unwrap_or(1)
    }
}
