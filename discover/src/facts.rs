//! The known bits and the uniformity of a value.

use lanesmith_bits::{Bv, Level, Pool, Role, Term, Variable, Word, ones};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Facts {
    /// The bits that are known to be clear.
    pub zeros: u64,
    /// How many of the top bits are copies of the bit below them.
    pub copies: u8,
    pub uniform: bool,
}

impl Facts {
    pub fn of(term: Term) -> Self {
        Self { zeros: term.known().zeros() as u64, copies: (term.sign_bits() - 1) as u8, uniform: !term.is_per_lane() }
    }

    /// The nearest value for which the facts hold.
    pub fn imposed_on<W: Word>(self, value: W) -> W {
        let width = value.width();
        let kept = value.low(width.saturating_sub(self.copies.into()).max(1)).sext(width);
        kept & value.constant(width, !u128::from(self.zeros) & ones(width))
    }

    /// A new variable with these facts. The pool must be `Folded`.
    pub fn variable(self, pool: &Pool, width: u32) -> Term<'_> {
        let apart = Pool::new(Level::Folded);
        let free = apart.declare(Variable { name: String::new(), role: Role::Input, per_lane: !self.uniform }, width);
        pool.stand_in("", self.imposed_on(free))
    }

    /// The facts as conditions of a rule on the placeholder `name`.
    pub fn conditions(self, name: &str, width: u32) -> Vec<String> {
        let masked = (self.zeros != 0).then(|| format!("(eq (and {name}, {:#x}), 0)", self.zeros));
        let narrow = width.saturating_sub(self.copies.into());
        let is_signed = self.copies > 0 && !Bv::new(width, self.zeros.into()).sign().is_set();
        let extended = is_signed.then(|| format!("(eq (sext:i{width} (trunc:i{narrow} {name})), {name})"));
        masked.into_iter().chain(extended).collect()
    }
}
