//! An `atomicrmw` as a loop that computes the new value, and offers it with a `cmpxchg` until memory still has the old one.

use super::trace::{Access, Carried, Event, Fact, Kind, Loop};
use super::tracer::Tracer;
use crate::event::{Location, Operation, Piece, Space, atomic_operation};
use crate::expansions::Symbolic;
use crate::terms::{Origin, joined, split};
use lanesmith_bits::{Format, Term, Word};
use lanesmith_ir::program::Update;
use lanesmith_ir::{Element, Problem, Synchronisation, Type};
use lanesmith_isa::{self as isa, AtomicOperation, AtomicUpdate};

/// An `atomicrmw` on four or eight bytes.
pub(super) struct Retried<'p, 'r> {
    pub update: Update,
    pub order: &'r Synchronisation,
    pub ty: &'r Type,
    pub location: Location<'p>,
    pub operand: &'r [Element<Term<'p>>],
    /// For a value of less than a word, its lowest bit in the word.
    pub shift: Option<Term<'p>>,
}

impl Retried<'_, '_> {
    /// The type of all the bytes that are exchanged.
    fn word_type(&self) -> Type {
        if self.shift.is_some() { Type::int(32) } else { self.ty.clone() }
    }
}

pub(super) fn in_word<'p>(part: Term<'p>, shift: Term<'p>) -> Term<'p> {
    part.zext(32).shl(shift)
}

/// Whether the new value can be computed here.
pub(super) fn can_retry(update: Update, ty: &Type) -> bool {
    match ty.format() {
        Some(format) => {
            format != Format::Bf16 && matches!(update, Update::FAdd | Update::FSub | Update::FMax | Update::FMin)
        }
        None => update == Update::Nand || atomic_operation(Some(update), ty).is_some(),
    }
}

impl<'p, 'f> Tracer<'p, 'f, '_> {
    fn updated(&self, &Retried { update, ty, .. }: &Retried, old: Term<'p>, operand: Term<'p>) -> Term<'p> {
        let (terms, target) = (self.terms, self.start.requested);
        let Some(format) = ty.format() else {
            let Some(operation) = atomic_operation(Some(update), ty) else { return !(old & operand) };
            let free = terms.variable("what an atomic leaves open", old.width(), false);
            return AtomicUpdate { operation, operand, second: operand, free, space: isa::Space::Global, target }
                .apply(old);
        };
        let steps = Symbolic::steps(terms, &target, format);
        let [a, b] = [old, operand]
            .map(|bits| if target.mode.flushes(format) { format.of(bits).flushed() } else { format.of(bits) });
        match update {
            Update::FAdd => steps.plus(old, operand),
            Update::FSub => steps.plus(old, steps.negated(operand)),
            Update::FMax => terms.computed(a.max(b)),
            _ => terms.computed(a.min(b)),
        }
    }

    /// One round, which gives what memory had.
    fn offer(&mut self, retried: &Retried<'p, '_>, old: Term<'p>) -> Result<Term<'p>, Problem> {
        let width = retried.ty.element_width();
        let new = match retried.shift {
            Some(shift) => {
                let parts =
                    split(old.lshr(shift).low(width * retried.operand.len() as u32), width).zip(retried.operand);
                let part = joined(parts.map(|(old, operand)| self.updated(retried, old, operand.bits)));
                vec![Element::defined(old & !in_word(part.of(-1), shift) | in_word(part, shift))]
            }
            None => {
                let parts = split(old, width).zip(retried.operand);
                parts
                    .map(|(old, operand)| Element { bits: self.updated(retried, old, operand.bits), ..*operand })
                    .collect()
            }
        };
        let data = Piece::of(&[&new[..], &[Element::defined(old)]].concat(), 0);
        let access =
            self.atomic_access(retried.location.clone(), AtomicOperation::CompareSwap, data, &retried.word_type());
        let found = joined(access.loaded.iter().copied());
        self.perform(access, Some(retried.order)).map(|()| found)
    }

    /// Makes the loop, and gives the value that the successful round has replaced.
    pub fn retried(&mut self, retried: &Retried<'p, '_>) -> Result<Term<'p>, Problem> {
        let (terms, entered, location) = (self.terms, self.guard, retried.location.clone());
        // The first guess may be any value, so its load has no order.
        let mut load = Access {
            alignment: location.size.into(),
            is_invariant: true,
            generic: (location.space == Space::Flat).then(Vec::new),
            ..Access::plain(location, Operation::Load)
        };
        load.loaded = self.fresh_bytes(&load, &retried.word_type());
        let first = joined(load.loaded.iter().copied());
        self.perform(load, None)?;
        if let Some(count) = self.setting.rounds {
            let mut old = first;
            for _ in 0..count {
                let found = self.offer(retried, old)?;
                let is_running = self.guard.canonical_given(entered).term();
                self.guard = self.guard & !terms.condition(found.equals(old));
                old = is_running.select(found, old);
            }
            self.trace.is_cut_short = true;
            self.assume(terms.always(), !self.guard);
            self.guard = entered;
            return Ok(old);
        }
        let (outer_events, mark) = (std::mem::take(&mut self.trace.events), terms.mark());
        let round =
            terms.variable_from(Origin::Carried { first: terms.pool.constant(64, 0) }, "the round".into(), 64, true);
        let name = format!("the guess for %{}", self.flow.step(self.index).name);
        let current = terms.variable_from(Origin::Carried { first }, name.clone(), first.width(), false);
        let found = self.offer(retried, current)?;
        let back = entered & !terms.condition(found.equals(current));
        let carried = vec![Carried { name, current, first: Element::defined(first), next: Element::defined(found) }];
        let (events, number) = (std::mem::replace(&mut self.trace.events, outer_events), self.trace.loops.len());
        let kind =
            Kind::Loop(Loop { header: self.block, number, round, made: mark..terms.mark(), carried, events, back });
        self.trace.events.push(Event {
            line: self.line,
            block: &self.flow.blocks[self.block].name,
            guard: entered,
            kind,
        });
        self.trace.loops.push(entered);
        self.trace.facts.push(Fact { guard: terms.always(), holds: !back, loops: number + 1 });
        terms.diverge(mark);
        Ok(found)
    }
}
