//! Matches the source pattern of one rule against a term, in each order of commutative operands.

use crate::{Dag, Lowering, Rule};
use lanesmith_bits::{Op, Term, Word};
use smallvec::SmallVec;

pub struct Match<'i, 'p> {
    pub rule: &'i Rule,
    pub lowering: &'i Lowering,
    /// The terms of the rule's operands.
    pub operands: SmallVec<[Term<'p>; 4]>,
    /// A bit for each promise that a precondition relies on.
    pub promises: u64,
}

/// Appends the distinct matches of `rule` at the root of `term`.
#[inline]
pub(super) fn add_matches<'i, 'p>(
    rule: &'i Rule,
    lowering: &'i Lowering,
    term: Term<'p>,
    undefined: Term<'p>,
    promises: &[Term<'p>],
    found: &mut Vec<Match<'i, 'p>>,
) {
    let (bindings, deferred) = (SmallVec::from_elem(None, rule.placeholders.len()), SmallVec::new());
    Matcher { rule, lowering, undefined, promises, bindings, deferred, first: found.len(), found }.search(
        &rule.source,
        term,
        None,
    );
}

/// The operation and operands by which a term is matched. A field within one word of a 64-bit term counts as a field of
/// that word.
#[inline]
pub(super) fn shape(term: Term) -> (Op, SmallVec<[Term; 3]>) {
    match word_around(term) {
        Some(start) => (head(term), SmallVec::from_elem(term.operand(0).field(start.into(), 32), 1)),
        None => (term.op(), term.operands()),
    }
}

#[inline]
pub(super) fn head(term: Term) -> Op {
    match term.op() {
        Op::Extract(low) => Op::Extract(low - word_around(term).unwrap_or(0)),
        op => op,
    }
}

fn word_around(term: Term) -> Option<u8> {
    let Op::Extract(low) = term.op() else { return None };
    let is_inside = term.width() < 32 && u32::from(low % 32) + term.width() <= 32;
    (is_inside && term.operand(0).width() == 64).then_some(low / 32 * 32)
}

/// The most matches of one rule on one term, since each commutative operation doubles them.
const MAX_MATCHES: usize = 4;

/// The parts of a pattern that are still to be matched, as a list on the stack.
struct Pending<'s, 'i, 'p>(&'i Dag, Term<'p>, Option<&'s Pending<'s, 'i, 'p>>);

struct Matcher<'f, 'i, 'p> {
    rule: &'i Rule,
    lowering: &'i Lowering,
    undefined: Term<'p>,
    promises: &'f [Term<'p>],
    bindings: SmallVec<[Option<Term<'p>>; 8]>,
    /// The words of 64-bit placeholders, each with the term that it must equal.
    deferred: SmallVec<[(&'i Dag, Term<'p>); 2]>,
    found: &'f mut Vec<Match<'i, 'p>>,
    /// The index in `found` at which the matches of this rule start.
    first: usize,
}

impl<'i, 'p> Matcher<'_, 'i, 'p> {
    fn match_rest(&mut self, rest: Option<&Pending<'_, 'i, 'p>>) {
        match rest {
            Some(&Pending(pattern, term, rest)) => self.search(pattern, term, rest),
            None => self.accept(),
        }
    }

    /// Matches `pattern` and then `rest`, in every possible way.
    fn search(&mut self, pattern: &'i Dag, term: Term<'p>, rest: Option<&Pending<'_, 'i, 'p>>) {
        match pattern {
            _ if self.found.len() - self.first >= MAX_MATCHES => {}
            Dag::Placeholder(index) => {
                let (placeholder, before) = (&self.rule.placeholders[*index], self.bindings[*index]);
                let fits = placeholder.width == term.width()
                    && (!placeholder.is_constant || term.value().is_some())
                    && term != self.undefined;
                if fits && before.is_none_or(|bound| bound == term) {
                    self.bindings[*index] = Some(term);
                    self.match_rest(rest);
                    self.bindings[*index] = before;
                }
            }
            Dag::Number(value) if term.value() == Some(*value) => self.match_rest(rest),
            Dag::Undefined if term == self.undefined => self.match_rest(rest),
            Dag::Node(operator, patterns) if *operator == (head(term), term.width()) => {
                let operands = shape(term).1;
                let last = patterns.get(2).map(|pattern| Pending(pattern, operands[2], rest));
                let rest = last.as_ref().or(rest);
                for first in 0..1 + usize::from(operator.0.is_commutative() && operands[0] != operands[1]) {
                    let second = patterns.get(1).map(|pattern| Pending(pattern, operands[1 - first], rest));
                    self.search(&patterns[0], operands[first], second.as_ref().or(rest));
                }
            }
            // A word of a 64-bit placeholder may be any term, so it is compared once the placeholder is bound.
            Dag::Node((Op::Extract(_), 32), whole) if matches!(whole[0], Dag::Placeholder(_)) && term.width() == 32 => {
                self.deferred.push((pattern, term));
                self.match_rest(rest);
                self.deferred.pop();
            }
            _ => {}
        }
    }

    /// Records the match if the rule's preconditions hold. Only constants, known bits and promises can show that
    /// they do.
    fn accept(&mut self) {
        let mut bindings = SmallVec::<[Term; 8]>::new();
        for binding in &self.bindings {
            let Some(bound) = *binding else { return };
            bindings.push(bound);
        }
        let term = |dag: &Dag| {
            if let Dag::Placeholder(index) = dag { bindings[*index] } else { dag.term(&bindings, self.undefined) }
        };
        let mut promises = 0;
        let mut is_met = |condition: Term<'p>| {
            let promise = || self.promises.iter().position(|&promise| !promise == condition);
            condition.is_constant(1) || promise().inspect(|index| promises |= 1 << index).is_some()
        };
        let holds = self.deferred.iter().all(|&(pattern, matched)| term(pattern) == matched)
            && self.rule.conditions.iter().all(|condition| is_met(term(condition)));
        if holds {
            let mut operands = SmallVec::new();
            self.rule.operands().iter().for_each(|operand| operands.push(term(operand)));
            if !self.found[self.first..].iter().any(|known| known.operands == operands) {
                self.found.push(Match { rule: self.rule, lowering: self.lowering, operands, promises });
            }
        }
    }
}
