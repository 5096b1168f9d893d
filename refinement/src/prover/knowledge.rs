//! What a context and the literals of the facts together say of an atom, a condition or a term.

use super::state::{Prover, ROOT};
use crate::condition::Condition;
use itertools::Itertools;
use lanesmith_bits::Term;

impl<'p> Prover<'p> {
    /// The value that an atom has wherever the context holds.
    pub(super) fn forced(&self, atom: Term<'p>, context: usize) -> Option<bool> {
        let known = &self.contexts[context];
        known.forced.get(&atom).copied().or_else(|| self.facts.literal(atom, known.ended))
    }

    /// Each atom of which the context speaks, with its value if that is forced. The oldest is first.
    pub(super) fn known_atoms(&self, context: usize) -> impl Iterator<Item = (Term<'p>, Option<bool>)> {
        let known = &self.contexts[context];
        let literals = self.facts.literals(known.ended).map(|(atom, value)| (atom, Some(value)));
        known.atoms.iter().map(|&atom| (atom, known.forced.get(&atom).copied())).merge(literals).dedup()
    }

    /// Whether a context says nothing of any part of a term. That spares each guard a walk through all that precedes it.
    pub(super) fn is_untouched(&self, term: Term<'p>, context: usize) -> bool {
        self.contexts[context].atoms.first().is_none_or(|&oldest| term < oldest) && self.plain.contains(&term)
    }

    /// All that the context says of a condition.
    fn care_for(&self, condition: Condition<'p>, context: usize) -> Condition<'p> {
        self.contexts[context].care & self.facts.about(condition, self.contexts[context].ended)
    }

    pub(super) fn is_possible(&self, condition: Condition<'p>, context: usize) -> bool {
        condition.meets(self.care_for(condition, context))
    }

    pub(super) fn simplified(&self, condition: Condition<'p>, context: usize) -> Condition<'p> {
        let known = &self.contexts[context];
        let is_known =
            |&atom: &Term<'p>| known.atoms.binary_search(&atom).is_ok() || self.forced(atom, context).is_some();
        match context != ROOT && condition.atoms().iter().any(is_known) {
            true => condition.canonical_given(self.care_for(condition, context)),
            false => condition,
        }
    }
}
