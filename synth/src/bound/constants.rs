//! Decides whether some 32-bit literal makes a template pass all examples. Partly known bits settle
//! most cases in a few steps, and Z3 is asked for the rest.

use crate::limits::Clock;
use lanesmith_bits::{Known, Level, Pool, Role, Word};
use lanesmith_isa::Domain;
use lanesmith_proofs::{Answer, satisfy};

pub(super) enum Literal {
    Is(u32),
    None,
    Undecided,
}

/// Something with one unknown literal, and numbered examples.
pub(super) trait Template {
    fn examples(&self) -> usize;
    /// The bits in which the result on an example is wrong.
    fn error<W: Domain>(&self, literal: W, example: usize) -> W;
}

/// Branches on bits beyond which the solver is the quicker.
const MOST_BRANCHES: u32 = 400;

struct Descent<'t, T> {
    template: &'t T,
    /// The examples that have refuted something so far; only they are tried on partial literals.
    telling: Vec<usize>,
    from_top: bool,
    branches: u32,
}

impl<T: Template> Descent<'_, T> {
    fn refutes(&self, literal: Known, example: usize) -> bool {
        self.template.error(literal, example).ones != 0
    }

    /// An example that a whole literal fails becomes a telling one.
    fn passes_all(&mut self, bits: u32) -> bool {
        let failed =
            (0..self.template.examples()).find(|&example| self.refutes(Known::new(32, bits.into(), 0), example));
        self.telling.extend(failed.filter(|example| !self.telling.contains(example)));
        failed.is_none()
    }

    fn below(&mut self, literal: Known) -> Literal {
        if self.telling.iter().rev().any(|&example| self.refutes(literal, example)) {
            return Literal::None;
        }
        if literal.unknown == 0 {
            return if self.passes_all(literal.ones as u32) { Literal::Is(literal.ones as u32) } else { Literal::None };
        }
        self.branches += 1;
        let bit = 1 << if self.from_top { literal.unknown.ilog2() } else { literal.unknown.trailing_zeros() };
        for value in [0, bit] {
            match (self.branches > MOST_BRANCHES, Known::new(32, literal.ones | value, literal.unknown & !bit)) {
                (true, _) => return Literal::Undecided,
                (_, narrowed) => match self.below(narrowed) {
                    Literal::None if self.telling.last().is_some_and(|&newest| self.refutes(literal, newest)) => break,
                    Literal::None => {}
                    decided => return decided,
                },
            }
        }
        Literal::None
    }
}

/// `unknown` holds the bits of the literal that the template can read; the others are zero.
pub(super) fn solve(template: &impl Template, unknown: u32, clock: &Clock) -> Literal {
    let mut descent =
        Descent { template, telling: (0..template.examples().min(6)).collect(), from_top: false, branches: 0 };
    for from_top in [false, true] {
        (descent.from_top, descent.branches) = (from_top, 0);
        match descent.below(Known::new(32, 0, unknown.into())) {
            Literal::Undecided => clock.spend(u64::from(MOST_BRANCHES) << 12),
            decided => return decided,
        }
    }
    let pool = Pool::new(Level::Algebraic);
    let variable = pool.variable("literal", 32, Role::Input);
    let literal = variable & variable.of(unknown.into());
    while clock.must_abandon().is_none() {
        let fits = descent
            .telling
            .iter()
            .fold(pool.truth(true), |fits, &example| fits & template.error(literal, example).is_zero());
        clock.spend(1 << 24);
        let bits = match satisfy(fits, clock.deadline(0.1)) {
            Answer::When(model) => model.get(&variable).map_or(0, |&bits| bits as u32 & unknown),
            Answer::Never(_) => return Literal::None,
            Answer::Unknown(_) => break,
        };
        if descent.passes_all(bits) {
            return Literal::Is(bits);
        }
    }
    Literal::Undecided
}
