//! What is known where a guard holds.

use super::candidates::Candidates;
use super::facts::Ended;
use super::state::{Prover, ROOT};
use crate::condition::Condition;
use itertools::Itertools;
use lanesmith_bits::Term;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Context<'p> {
    /// The guard and its facts, but for the literals of other atoms.
    pub care: Condition<'p>,
    ended: Ended,
    forced: FxHashMap<Term<'p>, bool>,
    /// The atoms of `care`, in order.
    atoms: Vec<Term<'p>>,
    /// The IR's terms without the selects that `care` decides. An atom stays as it is.
    pub forms: FxHashMap<Term<'p>, Term<'p>>,
    /// Each atom on the forms of its operands.
    pub atom_forms: FxHashMap<Term<'p>, Term<'p>>,
    /// The forms that differ from their terms.
    pub changed: FxHashSet<Term<'p>>,
    pub candidates: Candidates<'p>,
    /// What each term of the code has become.
    pub swept: FxHashMap<Term<'p>, Term<'p>>,
    pub unequal: FxHashSet<[Term<'p>; 2]>,
}

impl<'p> Context<'p> {
    pub fn new((care, ended): (Condition<'p>, Ended)) -> Self {
        let (forms, atom_forms, changed, candidates, swept, unequal) = Default::default();
        let (forced, atoms) = (care.forced().into_iter().collect(), care.atoms());
        Self { care, ended, forced, atoms, forms, atom_forms, changed, candidates, swept, unequal }
    }
}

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
