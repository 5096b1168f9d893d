//! Finds the relaxed float of the IR that a term of the code may stand for.

use super::algebra::{allows, format_of, keeps_zero_sign, signless};
use super::state::Prover;
use crate::terms::{Licence, Meaning, Terms};
use lanesmith_bits::{FloatOp, Op, Term};
use lanesmith_ir::program::Flags;

/// The terms that a relaxed or named value may be.
pub(super) fn forms_of<'p>(terms: &Terms<'p>, value: Term<'p>) -> Vec<(Term<'p>, Option<Licence>)> {
    let forms = |operand| match terms.meaning(operand) {
        Some(Meaning::Allowed(licence)) => {
            terms.children(operand).into_iter().map(|form| (form, Some(licence))).collect()
        }
        _ => vec![(operand, None)],
    };
    terms.children(value).into_iter().flat_map(forms).collect()
}

impl<'p> Prover<'p> {
    /// A float of the IR that its flags let the code compute as this term.
    pub(super) fn rearranged(&mut self, term: Term<'p>, context: usize) -> Option<Term<'p>> {
        let (terms, format) = (self.terms, format_of(self.terms, term).filter(|_| !self.algebra.relaxed.is_empty())?);
        let polynomial = self.algebra.of(terms, term, format);
        let alike = self.algebra.relaxed.get(&signless(&polynomial))?;
        let is_current =
            |relaxed: &Term<'p>| self.source.contains(relaxed) || self.contexts[context].changed.contains(relaxed);
        let &(found, _) = alike.iter().filter(|(relaxed, _)| is_current(relaxed)).find(|(relaxed, known)| {
            matches!(terms.meaning(*relaxed), Some(Meaning::Relaxed(flags, its)) if its == format
                && (flags.contains(Flags::NSZ) || keeps_zero_sign(known) && known.len() == polynomial.len()))
                && self.may_choose(*relaxed, term)
                && allows(known, &polynomial, format)
        })?;
        self.choose(found, term);
        self.freedoms.insert("reassoc");
        Some(self.form(found, context))
    }

    /// What takes the place of a form of a value of the IR. It notes what lets the value be that form.
    pub(super) fn taken_for(&mut self, form: Term<'p>, value: Term<'p>, context: usize) -> Term<'p> {
        let (terms, here) = (self.terms, self.form(value, context));
        let Some(Meaning::Relaxed(flags, format)) = terms.meaning(value) else { return here };
        match forms_of(terms, value).into_iter().find(|(known, _)| *known == form) {
            Some((_, Some(Licence::Freedom(name)))) => _ = self.freedoms.insert(name),
            Some((_, Some(Licence::Assumption(assumption)))) => {
                _ = terms.notes.borrow_mut().assumptions.insert(assumption)
            }
            Some((_, None)) => self.note_flag(form, value, flags),
            None => return here,
        }
        // A form that ends in a select or a negation has the bits of its NaN already.
        let is_bare = matches!(form.op(), Op::Float(..) | Op::Variable(_)) || form == terms.children(value)[0];
        if is_bare { here } else { terms.computed(format.of(here)) }
    }

    fn note_flag(&mut self, form: Term<'p>, value: Term<'p>, flags: Flags) {
        let is_approximate =
            |term: &Term<'p>| matches!(self.terms.meaning(*term), Some(Meaning::Reciprocal(_) | Meaning::Open(_)));
        let first = self.terms.children(value)[0];
        let is_exact =
            form == first && matches!(first.op(), Op::Float(..)) && !first.operands().iter().any(is_approximate);
        self.freedoms.extend(match (form.op(), first.op()) {
            (Op::Float(FloatOp::Fma, _), Op::Float(FloatOp::Add | FloatOp::Fma, _)) => {
                flags.contains(Flags::CONTRACT).then_some("contract")
            }
            _ if is_exact || matches!(first.op(), Op::Float(FloatOp::Add | FloatOp::Fma, _)) => None,
            _ => flags.contains(Flags::AFN).then_some("afn"),
        });
    }
}
