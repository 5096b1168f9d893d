//! A float that may be computed in several ways still has one value, so all its uses must see the same way.

use super::samples::hash;
use super::state::Prover;
use crate::stack::with_enough_stack;
use crate::terms::Meaning;
use itertools::Itertools;
use lanesmith_bits::{FloatOp, Op, Term};
use rustc_hash::FxHashMap;

impl<'p> Prover<'p> {
    /// The term of the IR that this one is a form of.
    fn origin(&self, term: Term<'p>) -> Term<'p> {
        self.origins.get(&term).copied().unwrap_or(term)
    }

    /// A hash of the operations that lead from the IR's values to a term. It is the same in each context.
    fn way(&self, term: Term<'p>, known: &mut FxHashMap<Term<'p>, u64>) -> u64 {
        let mut of_operand = |operand: Term<'p>| match known.get(&operand) {
            Some(&way) => way,
            None if self.is_of_source(self.origin(operand)) || self.terms.children(operand).is_empty() => {
                hash(self.origin(operand).index())
            }
            None => {
                let way = with_enough_stack(|| self.way(operand, known));
                *known.entry(operand).or_insert(way)
            }
        };
        let mut operands = self.terms.children(term).into_iter().map(&mut of_operand).collect_vec();
        if matches!(term.op(), Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma, _)) {
            operands[..2].sort_unstable();
        }
        hash((term.op(), self.terms.meaning(term), operands))
    }

    /// Whether `value` may be computed as `term`, given the choices so far.
    pub(super) fn may_choose(&self, value: Term<'p>, term: Term<'p>) -> bool {
        self.chosen
            .get(&self.origin(value))
            .is_none_or(|&way| way == self.way(self.origin(term), &mut FxHashMap::default()))
    }

    /// What a proof may take a value for without a licence: the exact result of a relaxed float, unless the code has made
    /// another choice, or the first form of a named value that agrees with the choices.
    pub(super) fn plainest_form(&self, value: Term<'p>) -> Option<Term<'p>> {
        let count = if self.terms.meaning(value) == Some(Meaning::Named) { usize::MAX } else { 1 };
        self.terms.children(value).into_iter().take(count).find(|&form| self.may_choose(value, form))
    }

    pub(super) fn choose(&mut self, value: Term<'p>, term: Term<'p>) {
        let meaning = self.terms.meaning(value);
        if matches!(meaning, Some(Meaning::Relaxed(..)))
            || meaning == Some(Meaning::Named) && self.terms.children(value).len() > 1
        {
            self.chosen.insert(self.origin(value), self.way(self.origin(term), &mut FxHashMap::default()));
        }
    }
}
