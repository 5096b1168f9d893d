//! What is known where a guard holds.

use super::candidates::Candidates;
use super::facts::Ended;
use crate::condition::Condition;
use lanesmith_bits::Term;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Context<'p> {
    /// The guard and its facts, but for the literals of other atoms.
    pub care: Condition<'p>,
    pub ended: Ended,
    pub forced: FxHashMap<Term<'p>, bool>,
    /// The atoms of `care`, in order.
    pub atoms: Vec<Term<'p>>,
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
