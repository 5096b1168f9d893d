//! What is known where a guard holds.

use super::candidates::Candidates;
use crate::condition::Condition;
use lanesmith_bits::Term;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Context<'p> {
    pub care: Condition<'p>,
    pub forced: FxHashMap<Term<'p>, bool>,
    /// The atoms of `care`.
    pub atoms: FxHashSet<Term<'p>>,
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
    pub fn new(care: Condition<'p>) -> Self {
        let (forms, atom_forms, changed, candidates, swept, unequal) = Default::default();
        let (forced, atoms) = (care.forced().into_iter().collect(), care.atoms().into_iter().collect());
        Self { care, forced, atoms, forms, atom_forms, changed, candidates, swept, unequal }
    }

    pub fn simplified(&self, condition: Condition<'p>) -> Condition<'p> {
        if condition.atoms().iter().any(|atom| self.atoms.contains(atom)) {
            condition.canonical_given(self.care)
        } else {
            condition
        }
    }
}
