//! Bounds the rounds of a loop by the tests of its induction variables. llc's strength reduction relies on that bound when
//! it tests or extends another variable in their place.

use super::counter::Counter;
use super::trace::Fact;
use super::tracer::Tracer;
use crate::condition::Condition;
use crate::terms::Meaning;
use lanesmith_bits::{Binary, Op, Term, Word};
use lanesmith_proofs::follows_by_algebra;
use std::time::{Duration, Instant};

impl<'p> Tracer<'p, '_, '_> {
    /// The value in the first round and the step of a term that grows by a constant.
    fn linear(&self, value: Term<'p>, Counter { round, mark }: Counter<'p>) -> Option<(Term<'p>, i128)> {
        let at = |count: i128| self.terms.substitute(value, &[(round, round.of(count))].into_iter().collect());
        let (first, values) = (at(0), [0, 1].map(|count| Term::evaluate(&[at(count)], |_| 0)[0]));
        let step = Some((values[1] - values[0]).signed()).filter(|&step| step != 0 && value.width() <= 64)?;
        let sides = [value, first + round.low(value.width()) * first.of(step)];
        let is_linear = || follows_by_algebra(sides, &[], Instant::now() + Duration::from_secs(1));
        (self.terms.is_invariant(first, mark) && is_linear()).then_some((first, step))
    }

    /// The low bits of the rounds in which an equation holds, and whether it holds in all those.
    fn solved(&self, atom: Term<'p>, counter: Counter<'p>) -> Option<(Term<'p>, bool)> {
        let (left, right) = atom.as_binary(Binary::Eq)?;
        let (first, step) = self.linear(left - right, counter)?;
        let (zeros, size) = (step.trailing_zeros(), step.unsigned_abs());
        let distance = if step > 0 { first.negated() } else { first };
        let rounds = match distance.value().filter(|distance| distance.bits() % size == 0) {
            Some(distance) => first.constant(first.width() - zeros, distance.bits() / size),
            None => size.is_power_of_two().then(|| distance.high(first.width() - zeros))?,
        };
        Some((rounds, first.known().zeros().trailing_ones() >= zeros))
    }

    /// The first round in which a comparison with a bound fails, if the variable cannot wrap before that.
    fn first_beyond(&self, atom: Term<'p>, holds: bool, counter: Counter<'p>) -> Option<Term<'p>> {
        let Op::Binary(op @ (Binary::Ult | Binary::Slt)) = atom.op() else { return None };
        let sign = atom.operand(0).of(i128::from(op == Binary::Slt) << (atom.operand(0).width() - 1).min(64));
        // The loop goes on while `lesser` is below `greater`, or for a test that fails no higher.
        let [lesser, greater] = if holds { [0, 1] } else { [1, 0] }.map(|index| atom.operand(index));
        let (start, step, bound) = match [lesser, greater].map(|side| self.terms.is_invariant(side, counter.mark)) {
            [false, true] => self.linear(lesser, counter).map(|(first, step)| (first ^ sign, step, greater ^ sign))?,
            [true, false] => {
                self.linear(greater, counter).map(|(first, step)| (!(first ^ sign), -step, !(lesser ^ sign)))?
            }
            _ => return None,
        };
        let (width, step) = (start.width(), u128::try_from(step).ok()?);
        if let Some((start, bound)) = start.value().zip(bound.value()) {
            let rounds = (bound.bits() + u128::from(!holds)).saturating_sub(start.bits()).div_ceil(step);
            return ((start.bits() + rounds * step) >> width == 0).then(|| counter.round.of(rounds as i128));
        }
        (step == 1 && holds).then(|| bound.binary(Binary::USubSat, start))
    }

    /// Notes what the tests on the way back to the header say of the round. No run goes past a round in which one of them
    /// fails. The facts speak of no loop beyond the first `loops`.
    pub fn bound_rounds(&mut self, [entered, back]: [Condition<'p>; 2], counter: Counter<'p>, loops: usize) {
        let (terms, round, forced) = (self.terms, counter.round, back.forced());
        for atom in back.atoms().into_iter().filter(|atom| atom.index() > counter.mark) {
            let (needed, solved) = (forced.iter().find(|(known, _)| *known == atom), self.solved(atom, counter));
            if let Some((rounds, _)) = solved {
                terms.notes.borrow_mut().last_rounds.insert(atom, [round, round.with_field(0, rounds)]);
            }
            let last = match (needed, solved) {
                (Some((_, false)), Some((rounds, true))) => Some(rounds),
                (Some(&(_, holds)), None) => self.first_beyond(atom, holds, counter),
                _ => None,
            };
            let Some(last) = last.map(|last| last.zext(64)) else { continue };
            let is_past = terms.apply(Meaning::Broken, vec![last.ult(round)], 1);
            if last.known().leading_zeros() >= 32 {
                terms.notes.borrow_mut().equations.insert(is_past, vec![(round, [round.low(32).zext(64), round])]);
            }
            terms.notes.borrow_mut().round_bounds.insert(is_past, [round, last]);
            self.trace.facts.push(Fact { guard: entered, holds: !terms.condition(is_past), loops });
        }
    }
}
