//! Follows the integers that grow by one step in each round and never wrap. llc's strength reduction extends the first
//! value and the step of such an integer, in place of each of its values.

use super::counter::Growth;
use super::tracer::Tracer;
use crate::terms::Meaning;
use lanesmith_bits::{Binary, Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_ir::{Element, Step, StepKind};

impl<'p> Tracer<'p, '_, '_> {
    /// Notes the growth of an instruction's result, or what follows from that of the operand that it extends.
    pub fn follow_growth(&mut self, step: &Step, result: Element<Term<'p>>, operands: &[Term<'p>]) {
        match (step.kind, operands) {
            (StepKind::Integer(op), &[a, b]) if a.width() == 32 => {
                let growth = self.grown(op, step.accuracy.flags, [a, b], result.poison);
                growth.into_iter().for_each(|growth| _ = self.growths.entry(result.bits).or_insert(growth));
            }
            (StepKind::Resize, &[word]) if result.bits.width() == 64 => _ = self.note_extension(word),
            _ => {}
        }
    }

    fn grown(&self, op: Binary, flags: Flags, operands: [Term<'p>; 2], poison: Term<'p>) -> Option<Growth<'p>> {
        let known = operands.iter().filter_map(|operand| self.growths.get(operand));
        let counter = known.map(|growth| growth.counter).max_by_key(|counter| counter.mark)?;
        let [a, b] = operands.map(|value| match self.growths.get(&value) {
            Some(&growth) if growth.counter.round == counter.round => Some(growth),
            _ => self.terms.is_invariant(value, counter.mark).then(|| {
                let (step, poison, is_positive) = (value.of(0), value.truth(false), value.sign().is_constant(0));
                Growth { counter, first: value, step, poison, is_positive }
            }),
        });
        let (a, b) = a.zip(b)?;
        let is_constant = |growth: Growth| growth.step.is_constant(0);
        let (first, step) = match op {
            Binary::Add => (a.first + b.first, a.step + b.step),
            Binary::Or if flags.contains(Flags::DISJOINT) => (a.first + b.first, a.step + b.step),
            Binary::Mul if is_constant(a) => (a.first * b.first, a.first * b.step),
            Binary::Mul | Binary::Shl if is_constant(b) => (a.first.binary(op, b.first), a.step.binary(op, b.first)),
            _ => return None,
        };
        let is_positive = a.is_positive && b.is_positive && (flags.contains(Flags::NSW) || op == Binary::Or);
        let poison = poison | a.poison | b.poison;
        (is_positive || flags.contains(Flags::NUW) || op == Binary::Or).then_some(Growth {
            counter,
            first,
            step,
            poison,
            is_positive,
        })
    }

    fn note_extension(&mut self, word: Term<'p>) -> Option<()> {
        let (terms, &Growth { counter, first, step, poison, .. }) = (self.terms, self.growths.get(&word)?);
        // A counter has this equation already.
        (poison.variable().is_none() || terms.meaning(poison).is_some()).then_some(())?;
        let sides = [word.zext(64), first.zext(64) + counter.round * step.zext(64)];
        let is_broken = terms.apply(Meaning::Broken, vec![!sides[0].equals(sides[1])], 1);
        terms.notes.borrow_mut().equations.insert(is_broken, vec![(word, sides)]);
        self.trace.values.extend([first, step]);
        self.assume(self.guard, terms.condition(poison) | !terms.condition(is_broken));
        Some(())
    }
}
