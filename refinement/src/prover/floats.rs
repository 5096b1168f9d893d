//! Finds the relaxed float of the IR that a term of the code may stand for.

use super::algebra::{are_close, format_of, keeps_zero_sign, signless};
use super::state::Prover;
use crate::terms::Meaning;
use lanesmith_bits::{FloatOp, Op, Term};
use lanesmith_ir::program::Flags;

impl<'p> Prover<'p> {
    /// A float of the IR that its flags let the code compute as this term.
    pub(super) fn rearranged(&mut self, term: Term<'p>, context: usize) -> Option<Term<'p>> {
        let (terms, format) = (self.terms, format_of(self.terms, term).filter(|_| !self.algebra.relaxed.is_empty())?);
        let polynomial = self.algebra.of(terms, term, format);
        let alike = self.algebra.relaxed.get(&signless(&polynomial).keys().cloned().collect::<Vec<_>>())?.clone();
        let is_current =
            |relaxed: &Term<'p>| self.source.contains(relaxed) || self.contexts[context].changed.contains(relaxed);
        let found = alike.into_iter().filter(is_current).find(|&relaxed| {
            let (known, Some(Meaning::Relaxed(flags, its))) = (&self.algebra.known[&relaxed], terms.meaning(relaxed))
            else {
                return false;
            };
            its == format
                && self.may_choose(relaxed, term)
                && (flags.contains(Flags::NSZ) || keeps_zero_sign(known))
                && (are_close(known, &polynomial, format)
                    || flags.contains(Flags::NSZ) && are_close(&signless(known), &signless(&polynomial), format))
        })?;
        self.choose(found, term);
        self.freedoms.insert("reassoc");
        Some(self.form(found, context))
    }

    /// Notes the flag that lets a value of the IR be this form.
    pub(super) fn note_use(&mut self, form: Term<'p>, value: Term<'p>) {
        let Some(Meaning::Relaxed(flags, _)) = self.terms.meaning(value) else { return };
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
            _ if flags.contains(Flags::AFN) => Some("afn"),
            _ => Some("fpmath"),
        });
    }
}
