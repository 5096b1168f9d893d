//! A guard with the facts that it implies, and the IR's terms as they are there.

use super::candidates::Candidate;
use super::context::Context;
use super::floats::forms_of;
use super::state::{Prover, ROOT};
use crate::condition::Condition;
use crate::stack::with_enough_stack;
use crate::terms::Meaning;
use itertools::Itertools;
use lanesmith_bits::{Op, Term, Ternary, Unary, Word};

/// Each context keeps its forms of the terms, so only the latest are kept.
const MAX_CONTEXTS: usize = 64;

/// Whether a term is an atom of a condition.
pub(super) fn is_atom(term: Term) -> bool {
    let is_logic = match term.op() {
        Op::Binary(op) => op.is_bitwise(),
        op => matches!(op, Op::Unary(Unary::Not) | Op::Ternary(Ternary::Select) | Op::Constant),
    };
    term.width() == 1 && !is_logic
}

impl<'p> Prover<'p> {
    /// Whether the facts show that a guard never holds.
    pub fn is_excluded(&self, guard: Condition<'p>) -> bool {
        self.facts.under(guard).0.is_false()
    }

    /// The first of some guards that equals this one, given the facts that hold everywhere.
    pub fn equal_guard(
        &self,
        guard: Condition<'p>,
        mut others: impl Iterator<Item = Condition<'p>>,
    ) -> Option<Condition<'p>> {
        let (care, ended) = self.facts.under(self.terms.always());
        let settled = |guard: Condition<'p>| guard.given(self.facts.about(guard, ended)) & care;
        let wanted = settled(guard);
        others.find(|&other| settled(other) == wanted)
    }

    pub(super) fn context(&mut self, guard: Condition<'p>) -> usize {
        if let Some(&known) = self.context_of.get(&guard) {
            return known;
        } else if self.contexts.len() > MAX_CONTEXTS && self.depth == 0 {
            self.contexts.truncate(ROOT + 1);
            self.context_of.clear();
        }
        let context = self.contexts.len();
        self.contexts.push(Context::new(self.facts.under(guard)));
        self.context_of.insert(guard, context);
        let ended = self.known_atoms(context).filter(|&(_, value)| value == Some(true));
        for [round, last] in ended
            .filter_map(|(atom, _)| self.terms.notes.borrow().last_rounds.get(&atom).copied())
            .sorted()
            .collect_vec()
        {
            let last = self.form(last, context);
            self.contexts[context].forms.retain(|term, _| *term < round || *term == last);
            self.contexts[context].forms.insert(round, last);
        }
        guard.atoms().into_iter().for_each(|atom| _ = self.atom_form(atom, context));
        context
    }

    /// Files a form, under which the code's terms may meet a value of the IR.
    pub(super) fn offer(&mut self, form: Term<'p>, value: Term<'p>, context: usize) {
        let forms = match self.terms.meaning(form) {
            Some(Meaning::Allowed(_)) => return,
            Some(Meaning::Relaxed(..) | Meaning::Named) => {
                self.algebra.add(self.terms, form);
                // A form that is named itself is met under that name.
                let forms = forms_of(self.terms, form).into_iter().map(|(form, _)| form);
                forms.filter(|&form| self.terms.meaning(form) != Some(Meaning::Named)).collect()
            }
            _ => vec![form],
        };
        for form in forms.into_iter().filter(|form| form.value().is_none() && (form.width() > 1 || is_atom(*form))) {
            let sample = self.sample(form);
            let candidates =
                if context == ROOT { &mut self.candidates } else { &mut self.contexts[context].candidates };
            candidates.add(Candidate { form, value }, &sample);
            if form != value {
                candidates.values.entry(form).or_insert(value);
            }
        }
    }

    /// An atom of the IR on the forms of its operands.
    pub(super) fn atom_form(&mut self, atom: Term<'p>, context: usize) -> Term<'p> {
        if let Some(&known) = self.contexts[context].atom_forms.get(&atom) {
            return known;
        } else if context == ROOT
            || self.terms.meaning(atom).is_some_and(|meaning| !matches!(meaning, Meaning::Open(_)))
        {
            return atom;
        }
        // A simplified condition among its operands may speak of the atom itself.
        self.contexts[context].atom_forms.insert(atom, atom);
        let operands = self.terms.children(atom).into_iter().map(|operand| self.form(operand, context)).collect();
        let form = self.terms.rebuilt(atom, operands);
        self.contexts[context].atom_forms.insert(atom, form);
        match form.op() {
            _ if form == atom || !self.is_known(atom, context) => {}
            Op::Unary(Unary::Not) => self.offer(form.operand(0), !atom, context),
            _ => self.offer(form, atom, context),
        }
        form
    }

    /// A term of the IR without the selects that the context decides.
    pub(super) fn form(&mut self, term: Term<'p>, context: usize) -> Term<'p> {
        if context == ROOT || term.value().is_some() || self.is_untouched(term, context) {
            return term;
        } else if let Some(&known) = self.contexts[context].forms.get(&term) {
            return known;
        }
        let form = with_enough_stack(|| self.new_form(term, context));
        self.contexts[context].forms.extend([(term, form), (form, form)]);
        if self.terms.notes.borrow().exact.contains(&term) {
            self.terms.notes.borrow_mut().exact.insert(form);
        }
        if form.width() > 1 && !self.is_of_source(form) && self.is_of_source(term) {
            self.origins.entry(form).or_insert(term);
            // The pool may have made more than one new term of it.
            let (source, changed) = (&self.source, &self.contexts[context].changed);
            for part in self
                .terms
                .cone(&[form], |part| part.value().is_none() && !source.contains(&part) && !changed.contains(&part))
            {
                self.contexts[context].changed.insert(part);
                self.offer(part, part, context);
            }
        }
        form
    }

    fn new_form(&mut self, term: Term<'p>, context: usize) -> Term<'p> {
        if term.width() == 1 {
            let condition = self.simplified(self.terms.condition(term), context);
            // Only the IR's atoms must stay as they are, since the guards speak of them.
            let formed = |atom| {
                let form = self.atom_form(atom, context);
                self.terms.condition(if self.is_known(atom, context) { atom } else { form })
            };
            return condition.map(formed).term();
        } else if matches!(self.terms.meaning(term), Some(Meaning::Lanes { .. })) {
            return term;
        }
        let children = self.terms.children(term);
        if term.op() == Op::Ternary(Ternary::Select)
            && let Some(decided) = self.form(children[0], context).value()
        {
            return self.form(children[if decided.is_set() { 1 } else { 2 }], context);
        }
        let operands: Vec<_> = children.iter().map(|&operand| self.form(operand, context)).collect();
        self.rebuilt_in(term, operands, context)
    }

    /// A term on other operands. A bit that is part of a number is no condition there, and follows its word.
    pub(super) fn rebuilt_in(&mut self, term: Term<'p>, mut operands: Vec<Term<'p>>, context: usize) -> Term<'p> {
        for operand in operands.iter_mut().filter(|_| matches!(term.op(), Op::Concat | Op::SignExtend)) {
            if operand.width() == 1 && matches!(operand.op(), Op::Extract(_)) && self.is_of_source(*operand) {
                *operand = self.atom_form(*operand, context);
            }
        }
        if operands == self.terms.children(term) { term } else { self.terms.rebuilt(term, operands) }
    }
}
