//! The choices that the IR leaves to the code. Each run fuses some products. The other choices seldom change a result, and
//! runs that made them by chance could all miss the code's, so they are followed both ways.

use super::interpreter::{Interpreter, certain};
use itertools::Itertools;
use lanesmith_bits::{Role, Term, Word};
use lanesmith_ir::Element;

/// The name of a choice between the two values that earlier choices have left.
const EITHER: &str = "either";
const MAX_FOLLOWED: usize = 8;
/// The runs that fuse nothing, and everything.
const UNFUSED: u32 = 3;
const FUSED: u32 = 4;

fn choices<'p>(roots: &[Term<'p>], names: &[&str]) -> Vec<Term<'p>> {
    let is_named = |term: &Term| term.variable().is_some_and(|choice| names.contains(&&*choice.name));
    Term::variables(roots).into_iter().filter(is_named).collect()
}

/// What the roots may be. `None` if that depends on too many choices, or on other variables.
fn outcomes<'p>(roots: &[Term<'p>]) -> Option<Vec<Vec<Term<'p>>>> {
    let followed = choices(roots, &[EITHER, "flush", "zero sign", "signal"]);
    (followed.len() <= MAX_FOLLOWED).then_some(())?;
    let outcome = |bits: i128| {
        let made = followed.iter().zip(0..).map(|(&choice, at)| (choice, choice.of(bits >> at & 1))).collect();
        Some(Term::substitute(roots, &made)).filter(|all| all.iter().all(|term| term.value().is_some()))
    };
    let all: Option<Vec<_>> = (0..1 << followed.len()).map(outcome).collect();
    Some(all?.into_iter().unique().collect())
}

impl<'p> Interpreter<'p, '_, '_> {
    pub fn open(&self, width: u32) -> Element<Term<'p>> {
        Element::defined(self.pool.variable("", width, Role::Choice))
    }

    /// The element as a constant, as one of two constants, or with one variable for all that is open.
    pub fn chosen(&mut self, element: Element<Term<'p>>) -> Element<Term<'p>> {
        if certain(element).is_some() {
            return element;
        }
        let roots = [element.bits, element.poison];
        let mut fuses = || match self.variant {
            UNFUSED => 0,
            FUSED => 1,
            _ => self.choices.below(2),
        };
        let made =
            choices(&roots, &["fuse", "fuse bfloat"]).into_iter().map(|choice| (choice, choice.of(fuses().into())));
        let roots = Term::substitute(&roots, &made.collect());
        match outcomes(&roots).as_deref() {
            Some([only]) => return Element { bits: only[0], poison: only[1] },
            Some([a, b]) => {
                let either = self.pool.variable(EITHER, 1, Role::Choice);
                return Element { bits: either.select(a[0], b[0]), poison: either.select(a[1], b[1]) };
            }
            _ => {}
        }
        let (bits, poison) = (roots[0], roots[1]);
        let (known, mask) = (bits.known(), |bits: u128| element.bits.of(bits as i128));
        let open = self.open(bits.width()).bits & mask(known.unknown) | mask(known.most() & !known.unknown);
        Element {
            bits: if bits.value().is_some() { bits } else { open },
            poison: if poison.value().is_some() { poison } else { self.open(1).bits },
        }
    }
}
