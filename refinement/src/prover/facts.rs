//! The facts that may be used under a guard.
//!
//! Most facts give one atom its value everywhere. Those are kept apart, and only join a condition that has their atom, so
//! that a guard does not grow with the whole function.

use crate::condition::Condition;
use crate::source::Fact;
use crate::terms::Terms;
use lanesmith_bits::Term;
use std::collections::BTreeMap;

pub(super) struct Facts<'p> {
    terms: &'p Terms<'p>,
    /// Each atom's value, and how many loops must have ended for it.
    literals: BTreeMap<Term<'p>, (bool, usize)>,
    others: Vec<Fact<'p>>,
    /// For each loop of the IR that has not ended yet, where it is entered.
    open_loops: Vec<Option<Condition<'p>>>,
}

/// How many loops have ended, or are not entered, where a guard holds. `None` allows no fact at all.
pub(super) type Ended = Option<usize>;

impl<'p> Facts<'p> {
    pub fn new(terms: &'p Terms<'p>, facts: &[Fact<'p>], loops: &[Condition<'p>]) -> Self {
        let open_loops = loops.iter().copied().map(Some).collect();
        let mut this = Self { terms, literals: BTreeMap::new(), others: Vec::new(), open_loops };
        for &Fact { guard, holds, loops } in facts {
            let guard = guard.given(this.about(guard, Some(loops)));
            for (atom, value) in holds.forced().into_iter().filter(|_| guard.is_true()) {
                this.literals.entry(atom).or_insert((value, loops));
            }
            let holds = holds.given(this.about(holds, Some(loops)));
            this.others.extend((!holds.is_true()).then_some(Fact { guard, holds, loops }));
        }
        this
    }

    pub fn end_loop(&mut self, number: usize) {
        self.open_loops[number] = None;
    }

    pub fn literal(&self, atom: Term<'p>, ended: Ended) -> Option<bool> {
        self.literals.get(&atom).filter(|&&(_, loops)| Some(loops) <= ended).map(|&(value, _)| value)
    }

    /// The oldest is first.
    pub fn literals(&self, ended: Ended) -> impl Iterator<Item = (Term<'p>, bool)> {
        let usable = self.literals.iter().filter(move |&(_, &(_, loops))| Some(loops) <= ended);
        usable.map(|(&atom, &(value, _))| (atom, value))
    }

    /// The literals of a condition's atoms.
    pub fn about(&self, condition: Condition<'p>, ended: Ended) -> Condition<'p> {
        let atoms = ended.map(|_| condition.atoms()).unwrap_or_default();
        let literal = |atom: Term<'p>| {
            let is_set = self.terms.condition(atom);
            self.literal(atom, ended).map(|value| if value { is_set } else { !is_set })
        };
        atoms.into_iter().filter_map(literal).fold(self.terms.always(), |all, literal| all & literal)
    }

    /// The guard with the facts that may be used under it. A fact that follows a loop speaks of its last round, so the
    /// loop must have ended, unless the guard keeps the lane out of it.
    pub fn under(&self, guard: Condition<'p>) -> (Condition<'p>, Ended) {
        let ended =
            self.open_loops.iter().take_while(|entered| entered.is_none_or(|entered| !entered.meets(guard))).count();
        let usable = self.others.iter().filter(|fact| fact.loops <= ended);
        let start = guard & self.about(guard, Some(ended));
        let care = usable.fold(start, |care, fact| if care.implies(fact.guard) { care & fact.holds } else { care });
        (care & self.about(care, Some(ended)), Some(ended))
    }
}
