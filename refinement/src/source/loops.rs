//! The loops of the IR, as one arbitrary round or as their first rounds.

use super::trace::{Carried, Event, Fact, Kind, Loop};
use super::tracer::{State, Tracer};
use crate::condition::Condition;
use crate::stuck::Stuck;
use crate::terms::Origin;
use crate::walk::{Body, Edges, Round, Walker};
use itertools::Itertools;
use lanesmith_bits::{Term, Word};
use lanesmith_ir::Element;
use lanesmith_proofs::follows_by_algebra;
use std::time::{Duration, Instant};

/// A scalar of the frame: the index of its value, and its position in that.
type Slot = (usize, usize);

/// What a round from arbitrary values shows of one scalar.
#[derive(Clone, Copy)]
struct Recurrence<'p> {
    /// What each round adds, if that is the same in all.
    step: Option<Term<'p>>,
    may_be_poison: bool,
    /// Whether the sum is poison once it has wrapped, as an unsigned and as a signed number.
    never_wraps: [bool; 2],
}

impl<'p, 'f> Tracer<'p, 'f, '_> {
    pub fn unrolled(&mut self, body: &Body, state: State<'p, 'f>, count: u32) -> Result<Edges<State<'p, 'f>>, Stuck> {
        let entered = state.guard;
        let Round { back, exits } = self.run_rounds(body, state, count)?;
        let Some(back) = back else { return Ok(exits) };
        self.trace.is_cut_short = true;
        self.assume(self.terms.always(), !back.guard);
        Ok(leaving(exits, entered, back.guard))
    }

    pub fn summarised(&mut self, body: &Body, state: State<'p, 'f>) -> Result<Edges<State<'p, 'f>>, Stuck> {
        let (terms, header) = (self.terms, &self.flow.blocks[body.cut]);
        let values =
            header.phis.iter().map(|(phi, _)| *phi).chain(self.flow.value_count() + 1..state.frame.values.len());
        let slots = values
            .flat_map(|value| (0..state.frame.values[value].len()).map(move |scalar| (value, scalar)))
            .collect_vec();
        let (outer_events, outer_round) = (std::mem::take(&mut self.trace.events), self.round);
        let (facts, loops, mark) = (self.trace.facts.clone(), self.trace.loops.len(), terms.mark());
        self.round =
            terms.variable_from(Origin::Carried { first: terms.pool.constant(64, 0) }, "the round".into(), 64, true);
        let unknown = Recurrence { step: None, may_be_poison: true, never_wraps: [false; 2] };
        let arbitrary = self.at_cut(&state, slots.iter().map(|&slot| (slot, unknown)));
        let trial = self.run_round(body, arbitrary.clone())?.back;
        (self.trace.events, self.trace.facts) = (Vec::new(), facts);
        self.trace.loops.truncate(loops);
        let recurrence = |&slot: &Slot| match &trial {
            Some(next) => (slot, self.recurrence([&state, &arbitrary, next].map(|state| scalar(state, slot)), mark)),
            None => (slot, unknown),
        };
        let current = self.at_cut(&state, slots.iter().map(recurrence).collect_vec().into_iter());
        let Round { back, exits } = self.run_round(body, current.clone())?;
        let next = back.unwrap_or(State { guard: terms.never(), ..current.clone() });
        let changing = slots.into_iter().filter(|&slot| scalar(&current, slot).bits != scalar(&state, slot).bits);
        let carried = changing.map(|slot| Carried {
            name: self.name_of(slot),
            current: scalar(&current, slot).bits,
            first: scalar(&state, slot),
            next: scalar(&next, slot),
        });
        let (carried, events) = (carried.collect(), std::mem::replace(&mut self.trace.events, outer_events));
        let (number, round) = (self.trace.loops.len(), std::mem::replace(&mut self.round, outer_round));
        let kind = Kind::Loop(Loop { number, round, made: mark..terms.mark(), carried, events, back: next.guard });
        self.trace.events.push(Event { line: header.place.line, block: &header.name, guard: state.guard, kind });
        self.trace.loops.push(state.guard);
        self.trace.facts.push(Fact { guard: terms.always(), holds: !next.guard, loops: number + 1 });
        terms.diverge(mark);
        Ok(leaving(exits, state.guard, next.guard))
    }

    fn name_of(&self, (value, _): Slot) -> String {
        match value < self.flow.value_count() {
            true => format!("%{}", self.flow.step(value).name),
            false => "a word of an `alloca`".into(),
        }
    }

    /// The state at the start of the round that `self.round` counts.
    fn at_cut(&mut self, entry: &State<'p, 'f>, slots: impl Iterator<Item = (Slot, Recurrence<'p>)>) -> State<'p, 'f> {
        let (terms, mut state) = (self.terms, entry.clone());
        for (slot, Recurrence { step, may_be_poison, never_wraps }) in slots {
            let (first, name) = (scalar(entry, slot), self.name_of(slot));
            let variable =
                |first: Term<'p>, name| terms.variable_from(Origin::Carried { first }, name, first.width(), false);
            let width = first.bits.width();
            let bits = step.map_or_else(
                || variable(first.bits, name.clone()),
                |step| first.bits + self.round.resize(width) * step,
            );
            let poison =
                if may_be_poison { variable(first.poison, format!("the poison of {name}")) } else { first.poison };
            self.poisons.insert(poison);
            for (signed, step) in [false, true].into_iter().cartesian_product(step) {
                if never_wraps[usize::from(signed)] && may_be_poison {
                    let [now, first, step] = [bits, first.bits, step].map(|part| part.extend(64, signed));
                    let equation = (bits, [now, first + self.round * step]);
                    terms.notes.borrow_mut().equations.entry(poison).or_default().push(equation);
                }
            }
            state.frame.values[slot.0][slot.1] = Element { bits, poison };
            if slot.0 < self.flow.value_count() {
                let scalar = self.flow.step(slot.0).ty.scalars()[slot.1];
                terms.notes.borrow_mut().floats.extend(scalar.format().map(|format| (bits, format)));
            }
        }
        state
    }

    fn recurrence(&self, [first, current, next]: [Element<Term<'p>>; 3], mark: usize) -> Recurrence<'p> {
        let (terms, step) = (self.terms, next.bits - current.bits);
        let is_affine = (2..=64).contains(&step.width()) && terms.is_invariant(step, mark) || step.is_constant(0);
        let is_clean = !terms.condition(next.poison);
        let forced = is_clean.forced();
        let equations =
            |&(atom, _): &(Term<'p>, bool)| terms.notes.borrow().equations.get(&atom).cloned().unwrap_or_default();
        let hypotheses =
            forced.iter().filter(|(_, value)| !value).flat_map(equations).map(|(_, sides)| sides).collect_vec();
        let never_wraps = [false, true].map(|signed| {
            is_affine && step.width() < 64 && forced.contains(&(current.poison, false)) && {
                let [next, current, step] = [next.bits, current.bits, step].map(|part| part.extend(64, signed));
                follows_by_algebra([next, current + step], &hypotheses, Instant::now() + Duration::from_secs(1))
            }
        });
        let may_be_poison = !(first.poison.is_constant(0) && is_clean.with_atom(current.poison, false).is_true());
        Recurrence { step: is_affine.then_some(step), may_be_poison, never_wraps }
    }
}

fn scalar<'p>(state: &State<'p, '_>, (value, position): Slot) -> Element<Term<'p>> {
    state.frame.values[value][position]
}

/// The exits with their guards as they are once no further round follows.
fn leaving<'p, 'f>(
    mut exits: Edges<State<'p, 'f>>,
    entered: Condition<'p>,
    back: Condition<'p>,
) -> Edges<State<'p, 'f>> {
    exits.iter_mut().for_each(|(_, state)| state.guard = entered & state.guard.given(entered & !back));
    exits
}
