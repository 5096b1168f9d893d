//! Proves two terms equal from their tops alone. The parts that both share are taken as arbitrary, a few more layers of
//! them being opened each time that this is too coarse.

use super::abstraction::{Abstraction, is_claim};
use super::state::Prover;
use crate::terms::{Meaning, negation_of, without_nan_bits};
use itertools::Itertools;
use lanesmith_bits::{Binary, FloatOp, Format, Level, Op, Pool, Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_proofs::{Answer, follows_by_algebra, satisfy};
use rustc_hash::FxHashMap;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// For a guess, of which a proof needs only some.
    Quick,
    Full,
    /// Polynomials alone.
    Algebra,
    /// The same for a guess.
    QuickAlgebra,
}

/// In what a term of the code may differ from a float that the IR computes.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    format: Format,
    allows_other_zero: bool,
}

/// The time for a guess.
const QUICK: Duration = Duration::from_millis(250);
/// The most terms that a hypothesis adds.
const MAX_HYPOTHESIS: usize = 32;

impl<'p> Prover<'p> {
    /// Whether the IR allows `actual` for a value that is `expected` if it makes no use of its freedom.
    pub(super) fn is_allowed(
        &mut self,
        expected: Term<'p>,
        value: Term<'p>,
        actual: Term<'p>,
        context: usize,
        effort: Effort,
    ) -> bool {
        let unsigned = negation_of(value).unwrap_or(value);
        let tolerance = match (self.terms.meaning(without_nan_bits(unsigned)), unsigned.op()) {
            (Some(Meaning::Relaxed(flags, format)), _) => {
                Some(Tolerance { format, allows_other_zero: flags.contains(Flags::NSZ) })
            }
            (_, Op::Float(FloatOp::WithNan, format)) => Some(Tolerance { format, allows_other_zero: false }),
            _ => None,
        };
        let is_exact = self.are_equal(
            [expected, actual],
            tolerance.map(|given| Tolerance { allows_other_zero: false, ..given }),
            context,
            effort,
        );
        let is_signless = !is_exact
            && tolerance.is_some_and(|given| given.allows_other_zero)
            && self.is_proved([expected, actual], tolerance, context, effort).is_some();
        self.freedoms.extend(is_signless.then_some("nsz"));
        is_exact || is_signless
    }

    /// Whether polynomials show two terms of one side to be equal everywhere.
    pub fn is_identity(&mut self, sides: [Term<'p>; 2]) -> bool {
        sides[0] == sides[1] || self.is_proved(sides, None, super::state::ROOT, Effort::Algebra).is_some()
    }

    pub(super) fn are_equal(
        &mut self,
        sides: [Term<'p>; 2],
        tolerance: Option<Tolerance>,
        context: usize,
        effort: Effort,
    ) -> bool {
        let is_given = |literals: &Vec<(Term<'p>, bool)>| {
            literals.iter().all(|&(atom, value)| self.forced(atom, context) == Some(value))
        };
        if sides[0] == sides[1] || self.lemmas.get(&sides).is_some_and(is_given) {
            return true;
        } else if effort == Effort::Quick && !self.contexts[context].unequal.insert(sides) {
            return false;
        }
        if let Some(is_alike) =
            self.choose_alike(sides, context).filter(|&is_alike| is_alike || effort == Effort::Quick)
        {
            if is_alike {
                self.contexts[context].unequal.remove(&sides);
            }
            return is_alike;
        }
        let proof = self.is_proved(sides, tolerance, context, effort);
        let is_proved = proof.is_some();
        self.lemmas.extend(proof.flatten().filter(|_| tolerance.is_none()).map(|literals| (sides, literals)));
        if is_proved {
            self.contexts[context].unequal.remove(&sides);
        }
        is_proved
    }

    /// For a proof, the literals that it was given, unless it was given more than literals.
    fn is_proved(
        &mut self,
        sides: [Term<'p>; 2],
        tolerance: Option<Tolerance>,
        context: usize,
        effort: Effort,
    ) -> Option<Option<Vec<(Term<'p>, bool)>>> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        let (layers, most, time): (&[usize], _, _) = match effort {
            // Guards are paired only through their conditions, so those are worth more time.
            Effort::Quick if sides[0].width() == 1 => (&[0, 1, 3], 120, (left / 32).clamp(QUICK, 4 * QUICK)),
            Effort::Quick => (&[0, 1, 3], 120, QUICK),
            Effort::QuickAlgebra => (&[0, 1], 120, QUICK),
            Effort::Full | Effort::Algebra => (&[0, 1, 2, 4, 8], 4000, left / 8),
        };
        let (deadline, pool) = (self.deadline.min(Instant::now() + time), Pool::new(Level::Algebraic));
        let mut abstractions = Vec::<Abstraction>::new();
        for &count in layers.iter().chain(is_claim(sides).then_some(&most)) {
            if abstractions.last().is_some_and(|last| !last.is_coarse) || Instant::now() > deadline {
                break;
            }
            let mut abstraction = Abstraction::new(self, &pool, (sides, context), count, most);
            let goal = sides.map(|side| abstraction.copies[&side]);
            if goal[0] == goal[1] {
                self.choose_exact(&abstraction);
                return Some(Some(Vec::new()));
            } else if abstraction.has_arithmetic() {
                let (equations, literals) = self.equations(&mut abstraction, goal, context);
                if follows_by_algebra(goal, &equations, deadline) {
                    self.choose_exact(&abstraction);
                    return Some(Some(literals));
                }
            }
            abstractions.push(abstraction);
        }
        // The solver seldom settles a guess about several rounded floats, or one around a guess that it has not.
        let is_worth = |abstraction: &Abstraction| {
            let is_hard = abstraction.interior.iter().any(|&term| term != sides[1] && self.hard.contains(&term));
            effort == Effort::Full || effort == Effort::Quick && abstraction.roundings() <= 2 && !is_hard
        };
        for mut abstraction in abstractions.into_iter().filter(is_worth).collect_vec() {
            let [expected, actual] = sides.map(|side| abstraction.copies[&side]);
            let mut differs = !expected.equals(actual);
            if let Some(Tolerance { format, allows_other_zero }) = tolerance {
                let [expected, actual] = [expected, actual].map(|bits| format.of(bits));
                let is_quiet_nan = actual.is_nan() & (!actual.is_signalling() | actual.bits.truth(!self.quiets_nans));
                differs = differs
                    & !(expected.is_nan() & is_quiet_nan)
                    & !(expected.is_zero() & actual.is_zero() & actual.bits.truth(allows_other_zero));
            }
            let (given, literals) = self.hypotheses(&mut abstraction, context, effort);
            for (query, literals) in
                [(differs, Some(Vec::new())), (differs & given, literals)].into_iter().dedup_by(|a, b| a.0 == b.0)
            {
                match satisfy(query, deadline) {
                    Answer::Never(method) => {
                        self.method = self.method.max(method);
                        self.choose_exact(&abstraction);
                        return Some(literals);
                    }
                    Answer::When(_) => {}
                    Answer::Unknown(_) => {
                        self.hard.extend((!self.is_of_source(sides[1])).then_some(sides[1]));
                        return None;
                    }
                }
            }
        }
        None
    }

    /// Notes the forms that a proof has taken for the relaxed and named values that it opened.
    fn choose_exact(&mut self, abstraction: &Abstraction<'p, '_>) {
        for &term in abstraction.interior.iter().filter(|term| term.operands().is_empty()) {
            self.plainest_form(term).into_iter().for_each(|form| self.choose(term, form));
        }
    }

    /// The equations of the promises that hold, for the terms that were opened and the terms that those equations open.
    fn equations<'s>(
        &mut self,
        abstraction: &mut Abstraction<'p, 's>,
        goal: [Term<'s>; 2],
        context: usize,
    ) -> (Vec<[Term<'s>; 2]>, Vec<(Term<'p>, bool)>) {
        let terms = self.terms;
        let kept = self.known_atoms(context).filter(|&(_, is_broken)| is_broken == Some(false));
        let kept = kept.map(|(atom, _)| atom).collect_vec();
        let (mut equations, mut literals) = (Vec::new(), Vec::new());
        // The promises of a loop's first round are younger than the equations that open their terms.
        for &atom in kept.iter().chain(&kept).rev() {
            if literals.contains(&(atom, false)) {
                continue;
            }
            let known = terms.notes.borrow().equations.get(&atom).cloned().unwrap_or_default();
            for (subject, sides) in known {
                // The pool may have taken a shifted value apart.
                let subject = self.form(subject, context);
                let is_there = |part: &Term<'p>| part.value().is_none() && abstraction.copies.contains_key(part);
                if is_there(&subject) || subject.pieces().iter().any(is_there) {
                    let sides = sides.map(|side| self.form(side, context));
                    equations.extend(
                        sides
                            .map(|side| abstraction.copy(side, &mut { MAX_HYPOTHESIS }, true))
                            .into_iter()
                            .flatten()
                            .collect_array::<2>(),
                    );
                    literals.push((atom, false));
                }
            }
        }
        equations.reverse();
        // Elimination does not look inside a product, so an equation of a factor is multiplied out.
        let parts = equations.iter().map(|&[_, exact]| exact).chain(Term::reachable(&goal)).unique();
        let products = parts.filter_map(|part| part.as_binary(Binary::Mul)).flat_map(|(a, b)| [(a, b), (b, a)]);
        let multiplied = products.cartesian_product(&equations).filter(|((factor, _), sides)| sides[0] == *factor);
        let multiplied = multiplied.map(|((_, other), sides)| sides.map(|side| side * other)).collect_vec();
        equations.extend(multiplied);
        (equations, literals)
    }

    /// What the context says of the parts that are there. The literals are given if it says no more than those.
    fn hypotheses<'s>(
        &mut self,
        abstraction: &mut Abstraction<'p, 's>,
        context: usize,
        effort: Effort,
    ) -> (Term<'s>, Option<Vec<(Term<'p>, bool)>>) {
        let (terms, care) = (self.terms, self.contexts[context].care);
        let (mut given, mut literals, mut copies) =
            (abstraction.pool.truth(true), Some(Vec::new()), FxHashMap::default());
        let has_product = |copy: Term| {
            Term::reachable(&[copy]).iter().any(|part| {
                part.width() > 32 && part.as_binary(Binary::Mul).is_some_and(|(_, factor)| factor.value().is_none())
            })
        };
        // The bound of a round matters to it, and so does what the context says of that bound's variables.
        let atoms = self.known_atoms(context).collect_vec();
        let bounds = atoms.iter().filter_map(|(atom, _)| terms.notes.borrow().round_bounds.get(atom).copied());
        for [_, last] in
            bounds.filter(|[round, _]| effort == Effort::Full && abstraction.copies.contains_key(round)).collect_vec()
        {
            Term::variables(&[last]).into_iter().for_each(|variable| _ = abstraction.copy(variable, &mut 0, true));
        }
        for (atom, value) in atoms {
            let direct = abstraction.copies.get(&atom).copied().filter(|_| !abstraction.interior.contains(&atom));
            let mut parts = vec![match terms.meaning(atom) {
                _ if direct.is_some() => atom,
                _ if value.is_none() && effort == Effort::Quick => continue,
                Some(Meaning::Broken) => self.form(terms.children(atom)[0], context),
                _ => self.atom_form(atom, context),
            }];
            // A promise that holds may have parts that speak of other terms.
            while let Some(part) = parts.pop() {
                match (part.as_binary(Binary::Or).filter(|_| value == Some(false)), value) {
                    (Some((a, b)), _) => parts.extend([a, b]),
                    (None, value) => match (
                        abstraction.copy(part, &mut { MAX_HYPOTHESIS }, false).filter(|&copy| !has_product(copy)),
                        value,
                    ) {
                        (Some(copy), Some(value)) => {
                            given = given & if value { copy } else { !copy };
                            literals.iter_mut().for_each(|literals| literals.push((atom, value)));
                        }
                        (Some(copy), None) => _ = copies.insert(atom, copy),
                        (None, _) => {}
                    },
                }
            }
        }
        if copies.len() > 1 {
            let projected = care.projected(|atom| copies.contains_key(&atom));
            if !projected.is_true() {
                given = given & projected.translate(given, &copies);
                literals = None;
            }
        }
        (given, literals)
    }
}
