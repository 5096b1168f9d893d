//! Rebuilds a term of the code from its variables up, and replaces each part that is proved equal to a part of the IR.

use super::candidates::Candidate;
use super::guards::is_atom;
use super::local::Effort;
use super::samples::{COUNT, Sample};
use super::state::{Prover, ROOT};
use crate::condition::Condition;
use crate::expansions::quotient;
use crate::stack::with_enough_stack;
use crate::terms::{Application, Meaning, joined, split};
use itertools::Itertools;
use lanesmith_bits::{FloatOp, Op, Term, Ternary, Word};
use std::cmp::Reverse;

/// How many candidates for one term polynomials are tried on, and the solver.
const MAX_RIVALS: usize = 8;
const MAX_TRIES: usize = 3;
/// The most selects of one nest.
const MAX_NEST: usize = 32;

impl<'p> Prover<'p> {
    /// A condition of the code in the IR's atoms, as far as that needs no facts.
    pub fn translated(&mut self, condition: Condition<'p>) -> Condition<'p> {
        condition.map(|atom| self.terms.condition(self.swept(atom, ROOT)))
    }

    /// The samples of a term of the code, once the approximations in it are the IR's.
    pub fn sample_of_code(&mut self, term: Term<'p>) -> Sample {
        let swept = self.swept(term, ROOT);
        self.sample(swept)
    }

    pub(super) fn is_known(&self, term: Term<'p>, context: usize) -> bool {
        self.is_of_source(term) || self.contexts[context].changed.contains(&term)
    }

    /// A term that equals `term` wherever the context holds, given the definitions and a choice of the IR's freedoms.
    pub(super) fn swept(&mut self, term: Term<'p>, context: usize) -> Term<'p> {
        if term.value().is_some() {
            return term;
        } else if let Some(&known) = self.contexts[context].swept.get(&term) {
            return known;
        }
        let swept = with_enough_stack(|| match (context != ROOT).then(|| self.swept(term, ROOT)) {
            Some(anywhere) if self.is_of_source(anywhere) => self.form(anywhere, context),
            _ => self.rebuilt(term, context),
        });
        *self.contexts[context].swept.entry(term).or_insert(swept)
    }

    fn rebuilt(&mut self, term: Term<'p>, context: usize) -> Term<'p> {
        let terms = self.terms;
        if let Some(&value) = self.definitions.get(&term) {
            return self.swept(value, context);
        } else if term.width() > 1 && self.source.contains(&term) && terms.meaning(term).is_none() {
            return self.replaced(term, context);
        } else if term.width() == 1 && !is_atom(term) {
            let condition = terms.condition(term).map(|atom| terms.condition(self.swept(atom, context)));
            return self.simplified(condition, context).term();
        }
        let recipe = terms.notes.borrow().recipes.get(&term).cloned();
        if let Some((recipe, part)) =
            recipe.filter(|_| !self.source.contains(&term) && self.following.insert((term, context)))
        {
            let mut operands = recipe.operands.clone();
            for (index, operand) in operands.iter_mut().enumerate() {
                let is_integer = recipe.form.opcode.row.sources.get(index).is_some_and(|ty| ty.format().is_none());
                let words = terms.notes.borrow().words.get(operand).copied();
                if let Some(words) = words.filter(|_| self.names_words && is_integer) {
                    *operand = joined(words.map(|word| self.swept(word, context)));
                }
                *operand = self.swept(*operand, context);
            }
            let outputs = match quotient::recognised(terms, &recipe, &operands) {
                Some(division) => division.run_on(terms, &division.operands),
                None => recipe.run_on(terms, &operands),
            };
            recipe.note_nan_tests(terms, &operands);
            let again = self.swept(part.of(outputs), context);
            self.following.remove(&(term, context));
            return again;
        }
        let tested = terms.notes.borrow().nan_tests.get(&term).copied();
        if let Some(float) = tested.filter(|_| self.following.insert((term, context))) {
            let operand = self.swept(float.bits, context);
            let again = self.swept(float.format.of(operand).is_nan(), context);
            self.following.remove(&(term, context));
            return again;
        }
        let children = terms.children(term);
        let rebuilt = match terms.application(term) {
            Some(Application { meaning: Meaning::Relaxed(..) | Meaning::Named | Meaning::Broken, .. }) => {
                return self.form(term, context);
            }
            Some(Application { meaning: Meaning::Any(_), operands }) => {
                let in_lane = self.swept(operands[0], context);
                return self.simplified(terms.condition(in_lane | term), context).term();
            }
            Some(Application { meaning: Meaning::Lanes { .. }, .. }) => self.across_lanes(term),
            _ if term.op() == Op::Ternary(Ternary::Select) && self.swept(children[0], context).value().is_some() => {
                let arm = if self.swept(children[0], context).is_constant(1) { 1 } else { 2 };
                return self.swept(children[arm], context);
            }
            _ => {
                if let Some(alike) = self.as_whole_select(term, context) {
                    return self.replaced(alike, context);
                }
                let operands = children.iter().map(|&operand| self.swept(operand, context)).collect();
                self.rebuilt_in(term, operands, context)
            }
        };
        if self.names_words
            && rebuilt.width() == 64
            && rebuilt.op() == Op::Ternary(Ternary::Select)
            && !self.is_known(rebuilt, context)
        {
            // The pool has merged the selects of two words.
            let words = joined(split(rebuilt, 32).map(|word| self.replaced(word, context)));
            return self.replaced(if self.is_known(words, context) { words } else { rebuilt }, context);
        } else if rebuilt.width() > 1 {
            let rebuilt = self.with_sign_outside(rebuilt, context).unwrap_or(rebuilt);
            return self.replaced(rebuilt, context);
        }
        let condition = terms.condition(rebuilt).map(|atom| terms.condition(self.replaced(atom, context)));
        self.simplified(condition, context).term()
    }

    /// The IR's select for a nest of the code's. The inner ones of a nest seldom have partners, so none is sought for them.
    fn as_whole_select(&mut self, term: Term<'p>, context: usize) -> Option<Term<'p>> {
        (term.op() == Op::Ternary(Ternary::Select) && term.width() > 1).then_some(())?;
        let nest = self.nest(term, context, &mut { MAX_NEST });
        self.alike_select(nest, context)
    }

    fn nest(&mut self, select: Term<'p>, context: usize, budget: &mut usize) -> Term<'p> {
        *budget -= 1;
        let condition = self.swept(select.operand(0), context);
        let mut arm = |index| {
            let arm = select.operand(index);
            let is_new = !self.source.contains(&arm) && !self.contexts[context].swept.contains_key(&arm);
            match arm.op() == Op::Ternary(Ternary::Select) && is_new && *budget > 0 {
                true => self.nest(arm, context, budget),
                false => self.swept(arm, context),
            }
        };
        match condition.value() {
            Some(decided) => arm(if decided.is_set() { 1 } else { 2 }),
            None => condition.select(arm(1), arm(2)),
        }
    }

    /// The IR's product or quotient that this one is the negation of, unless it is a NaN. llc moves a negation into a factor.
    fn opposite(&self, term: Term<'p>, context: usize) -> Option<Term<'p>> {
        let Op::Float(FloatOp::Mul | FloatOp::Div, format) = term.op() else { return None };
        let flipped = |index: usize| {
            let mut operands = term.operands().to_vec();
            operands[index] = format.of(operands[index]).negated().bits;
            self.terms.rebuilt(term, operands)
        };
        (!self.is_known(term, context)).then_some(())?;
        (0..2).map(flipped).find(|&other| self.is_known(other, context))
    }

    fn with_sign_outside(&mut self, term: Term<'p>, context: usize) -> Option<Term<'p>> {
        let Op::Float(FloatOp::WithNan, format) = term.op() else { return None };
        let negated = format.of(term.operand(0)).negated().bits;
        let is_form =
            self.value_of_form(negated, context).is_some() && self.value_of_form(term.operand(0), context).is_none();
        let opposite = if is_form { negated } else { self.opposite(term.operand(0), context)? };
        Some(format.of(self.replaced(opposite, context)).negated().with_nan(format.of(term.operand(1))).bits)
    }

    /// A function of all lanes is the IR's if its operands are equal in every lane that takes part. So only the facts of
    /// those lanes count, and not the guard of the obligation at hand.
    fn across_lanes(&mut self, term: Term<'p>) -> Term<'p> {
        let terms = self.terms;
        let Some(ours) = terms.application(term).filter(|_| !self.source.contains(&term)) else { return term };
        if let Some(&known) = self.across.get(&term) {
            return known;
        }
        let alike = self
            .lane_functions
            .iter()
            .copied()
            .filter(|&other| other.width() == term.width() && terms.meaning(other).as_ref() == Some(&ours.meaning));
        let alike = alike.collect_vec();
        let swept = ours.operands.iter().map(|&operand| self.swept(operand, ROOT)).collect();
        let sample = self.sample(terms.rebuilt(term, swept));
        self.depth += 1;
        let found = alike.into_iter().find(|&other| {
            let theirs = terms.children(other);
            let (active, given) = (terms.condition(theirs[0]), terms.condition(ours.operands[0]));
            (self.sample(other) == sample || !terms.unspecified(theirs[theirs.len() - 1]).is_false())
                && self.are_equivalent(active, given)
                && theirs[1..].iter().zip(&ours.operands[1..]).all(|(&expected, &actual)| {
                    self.is_identical(expected, actual, active & !terms.unspecified(expected))
                })
        });
        self.depth -= 1;
        *self.across.entry(term).or_insert(found.unwrap_or(term))
    }

    fn value_of_form(&self, form: Term<'p>, context: usize) -> Option<Term<'p>> {
        [&self.contexts[context].candidates, &self.candidates]
            .into_iter()
            .find_map(|known| known.values.get(&form).copied())
    }

    /// A term of the IR that is proved to equal this one, or else the term itself.
    fn replaced(&mut self, term: Term<'p>, context: usize) -> Term<'p> {
        let is_exact = self.terms.notes.borrow().exact.contains(&term);
        if let Some(value) =
            self.value_of_form(term, context).filter(|&value| !is_exact && self.may_choose(value, term))
        {
            self.choose(value, term);
            return self.taken_for(term, value, context);
        } else if self.is_known(term, context) {
            return self.form(term, context);
        } else if self.is_late() || matches!(term.op(), Op::Variable(_)) && self.terms.meaning(term).is_none() {
            return term;
        }
        // Such a term is the IR's in all but name, and a value that merely equals it would part it from its users.
        let is_dressed = match term.op() {
            Op::SignExtend => {
                term.operand(0).width() == 1
                    && self.is_known(term.operand(0).as_field().0, context)
                    && term.operand(0).as_field().0.width() > 1
            }
            Op::Float(FloatOp::WithNan, _) => {
                let core = term.operand(0);
                self.is_known(core, context) && !self.terms.children(core).is_empty()
            }
            _ => self.opposite(term, context).is_some(),
        };
        if let Some(relaxed) = self.rearranged(term, context) {
            return relaxed;
        } else if is_dressed {
            return term;
        }
        // The solver takes long over a wrong guess, so polynomials first pick among rivals.
        let likely = self.likely(term, context);
        let by_algebra =
            likely.iter().filter(|_| likely.len() > 1 && term.width() >= 32).map(|guess| (guess, Effort::QuickAlgebra));
        let by_solver = likely.iter().take(MAX_TRIES).map(|guess| (guess, Effort::Quick));
        for (&(Candidate { form, value }, is_negated), effort) in by_algebra.chain(by_solver) {
            let here = if form.width() == 1 { self.atom_form(form, context) } else { self.form(form, context) };
            let signed = |term: Term<'p>| if is_negated { !term } else { term };
            if self.may_choose(value, term) && self.is_allowed(signed(here), value, term, context, effort) {
                self.choose(value, term);
                return signed(self.taken_for(form, value, context));
            }
        }
        term
    }

    /// The best candidates, each with whether it is the term's negation.
    fn likely(&mut self, term: Term<'p>, context: usize) -> Vec<(Candidate<'p>, bool)> {
        let (sample, terms) = (self.sample(term), self.terms);
        let mut found = self.contexts[context].candidates.like(term, &sample, false);
        found.extend(self.candidates.like(term, &sample, context == ROOT));
        if found.is_empty() {
            return Vec::new();
        }
        let near = |root: Term<'p>| {
            let levels = std::iter::successors(Some(vec![root]), |level| {
                Some(level.iter().flat_map(|&part| terms.children(part)).collect())
            });
            levels.take(4).flatten().filter(|part: &Term| part.value().is_none()).sorted().dedup().collect_vec()
        };
        let (ours, is_flat) = (near(term), sample.iter().all_equal());
        let mut ranked = Vec::new();
        for candidate in found.into_iter().unique() {
            let (theirs, is_condition) = (self.sample(candidate.form), term.width() == 1);
            let is_negated = is_condition && theirs[0] != sample[0];
            let agreement = theirs.iter().zip(sample.iter()).filter(|(a, b)| (a == b) != is_negated).count();
            let shared = near(candidate.form).iter().filter(|part| ours.binary_search(part).is_ok()).count();
            // A bit of a known value is better left as it is, unless the IR branches on its like.
            let is_wanted = !is_condition
                || term.as_field().0 == term
                || !self.is_known(term.as_field().0, context)
                || self.is_branch(candidate.value);
            if is_wanted && agreement >= COUNT / 4 && (shared > 0 || !is_flat && !is_condition) {
                ranked.push((Reverse((agreement, candidate.form != candidate.value, shared)), candidate, is_negated));
            }
        }
        ranked.sort_by_key(|(rank, ..)| *rank);
        ranked.into_iter().take(MAX_RIVALS).map(|(_, candidate, is_negated)| (candidate, is_negated)).collect()
    }
}
