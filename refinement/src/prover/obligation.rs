//! The questions that pairing asks of the prover. One that does not go through at once is split along the IR's branches,
//! which brings the facts of each path.

use super::local::Effort;
use super::state::{Prover, ROOT};
use crate::condition::Condition;
use lanesmith_bits::{Op, Term, Ternary, Word};
use lanesmith_ir::Element;

/// The most cases of one obligation.
const MAX_CASES: usize = 48;

#[derive(Clone, Copy)]
struct Goal<'p> {
    expected: Term<'p>,
    actual: Term<'p>,
    /// Whether the IR's value is a result, whose NaN and zero the code may choose.
    is_result: bool,
}

impl<'p> Prover<'p> {
    /// Whether the code's term is a value that the IR allows, wherever the guard holds.
    pub fn refines(&mut self, expected: Element<Term<'p>>, actual: Term<'p>, guard: Condition<'p>) -> bool {
        let guard = guard & !self.terms.condition(expected.poison) & !self.terms.unspecified(expected.bits);
        self.settle(Goal { expected: expected.bits, actual, is_result: true }, guard, &mut { MAX_CASES })
    }

    /// Whether the code's term has the IR's very bits, wherever the guard holds.
    pub fn is_identical(&mut self, expected: Term<'p>, actual: Term<'p>, guard: Condition<'p>) -> bool {
        self.settle(Goal { expected, actual, is_result: false }, guard, &mut { MAX_CASES })
    }

    pub fn holds(&mut self, condition: Term<'p>, guard: Condition<'p>) -> bool {
        self.is_identical(condition.truth(true), condition, guard)
    }

    /// Whether a condition of the code holds just where one of the IR does.
    pub fn are_equivalent(&mut self, expected: Condition<'p>, actual: Condition<'p>) -> bool {
        self.translated(actual) == expected
            || self.holds(actual.term(), expected) && self.holds((!actual).term(), !expected)
    }

    fn settle(&mut self, goal: Goal<'p>, guard: Condition<'p>, cases: &mut usize) -> bool {
        if guard.is_false() || self.is_late() {
            return !self.is_late();
        }
        let context = self.context(guard);
        if self.contexts[context].care.is_false() {
            return true;
        }
        let expected = self.form(goal.expected, context);
        // The guesses of a context would often only disguise the parts of an address or of a guard.
        if !goal.is_result && context != ROOT {
            let anywhere = self.swept(goal.actual, ROOT);
            let (here, effort) =
                (self.form(anywhere, context), if expected.width() > 1 { Effort::Algebra } else { Effort::Quick });
            if self.are_equal([expected, here], None, context, effort) {
                return true;
            }
        }
        let actual = self.swept(goal.actual, context);
        if expected == actual || self.are_congruent([expected, actual], context) {
            return true;
        }
        let split = self.open_branch([expected, actual], guard, context).filter(|_| *cases > 1);
        let effort = if split.is_some() { Effort::Quick } else { Effort::Full };
        let is_equal = match goal.is_result {
            true => self.is_allowed(expected, expected, actual, context, effort),
            false => self.are_equal([expected, actual], None, context, effort),
        };
        is_equal
            || split.is_some_and(|atom| {
                *cases -= 1;
                let atom = self.terms.condition(atom);
                self.settle(goal, guard & atom, cases) && self.settle(goal, guard & !atom, cases)
            })
    }

    /// The oldest branch that the context leaves open and that the two terms, or else the guard, depend on where they differ.
    fn open_branch(&self, [expected, actual]: [Term<'p>; 2], guard: Condition<'p>, context: usize) -> Option<Term<'p>> {
        const MAX_TERMS: usize = 2000;
        let (terms, known, mut count) = (self.terms, &self.contexts[context], 0);
        let differing = terms.cone(&[actual], |term| {
            count += 1;
            count < MAX_TERMS && (term.width() == 1 || !self.source.contains(&term) && !known.changed.contains(&term))
        });
        let below = differing.iter().flat_map(|&term| terms.children(term));
        let parts = differing.iter().copied().chain(below).chain([expected, actual]).chain(expected.operands());
        let conditions = parts.filter(|part| part.op() == Op::Ternary(Ternary::Select)).map(|select| select.operand(0));
        let conditions = conditions
            .chain(Some(actual).filter(|actual| actual.width() == 1))
            .map(|condition| terms.condition(condition));
        let is_open = |atom: &Term<'p>| self.forced(*atom, context).is_none() && self.branches.contains(atom);
        conditions.chain([guard]).flat_map(|condition| condition.atoms()).filter(is_open).min()
    }
}
