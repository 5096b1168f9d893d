//! The loops of the IR, as one arbitrary round or as their first rounds.

use super::counter::{Counter, Growth};
use super::trace::{Carried, Event, Fact, Kind, Loop};
use super::tracer::{State, Tracer};
use crate::condition::Condition;
use crate::stuck::Stuck;
use crate::terms::Origin;
use crate::walk::{Body, Edges, Round, Walker};
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Binary, Term, Word};
use lanesmith_ir::{Element, StepKind};
use lanesmith_proofs::follows_by_algebra;
use rustc_hash::FxHashMap;
use std::time::{Duration, Instant};

/// The most slots of a loop among which one is sought as a function of another.
const MAX_RELATED: usize = 24;

/// A scalar of the frame: the index of its value, and its position in that.
type Slot = (usize, usize);

/// What a round from arbitrary values shows of one scalar.
#[derive(Clone, Copy)]
struct Recurrence<'p> {
    /// What each round adds to the bits, or to the low ones, if that is the same in all.
    step: Option<Term<'p>>,
    /// Another slot that this one is a function of in every round: a term, and its variable for that slot.
    leader: Option<(Slot, [Term<'p>; 2])>,
    may_be_poison: bool,
    /// Whether the sum is poison once it has wrapped, as an unsigned and as a signed number.
    never_wraps: [bool; 2],
    /// How many upper bits are clear in every round.
    clear_bits: u32,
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
        let factor = self.setting.unrolling.factors.get(&body.cut).copied().unwrap_or(1);
        let values =
            header.phis.iter().map(|(phi, _)| *phi).chain(self.flow.value_count() + 1..state.frame.values.len());
        let slots = values
            .flat_map(|value| (0..state.frame.values[value].len()).map(move |scalar| (value, scalar)))
            .collect_vec();
        let (outer_events, outer_round) = (std::mem::take(&mut self.trace.events), self.round);
        let (facts, loops, mark) = (self.trace.facts.clone(), self.trace.loops.len(), terms.mark());
        self.round =
            terms.variable_from(Origin::Carried { first: terms.pool.constant(64, 0) }, "the round".into(), 64, true);
        let unknown =
            Recurrence { step: None, leader: None, may_be_poison: true, never_wraps: [false; 2], clear_bits: 0 };
        let arbitrary = self.at_cut(&state, mark, slots.iter().map(|&slot| (slot, unknown)));
        let has_large_divisor = self.trace.has_large_divisor;
        let trial = self.run_rounds(body, arbitrary.clone(), factor)?.back;
        self.trace.has_large_divisor = has_large_divisor;
        (self.trace.events, self.trace.facts) = (Vec::new(), facts);
        self.trace.loops.truncate(loops);
        self.trace.values.retain(|value| value.index() < mark);
        let recurrence = |&slot: &Slot| match &trial {
            Some(next) => (slot, self.recurrence([&state, &arbitrary, next].map(|state| scalar(state, slot)), mark)),
            None => (slot, unknown),
        };
        let mut recurrences = slots.iter().map(recurrence).collect_vec();
        if let Some(next) = trial.as_ref().filter(|_| slots.len() <= MAX_RELATED) {
            self.find_leaders(&mut recurrences, [&state, next], mark);
            self.find_resized(&mut recurrences, [&state, next]);
        }
        let leaders = recurrences.iter().filter_map(|(_, recurrence)| Some(recurrence.leader?.0)).collect_vec();
        let earlier_facts = self.trace.facts.len();
        let current = self.at_cut(&state, mark, recurrences.into_iter());
        let Round { back, mut exits } = self.run_rounds(body, current.clone(), factor)?;
        let pairs = slots.iter().map(|&slot| [&current, &state].map(|state| scalar(state, slot)));
        let firsts = pairs.flat_map(|[now, first]| [(now.bits, first.bits), (now.poison, first.poison)]);
        let firsts = firsts.filter(|(now, _)| now.variable().is_some() && now.index() > mark);
        self.keep_first_facts(earlier_facts, loops, &firsts.chain([(self.round, self.round.of(0))]).collect(), mark);
        let next = back.unwrap_or(State { guard: terms.never(), ..current.clone() });
        let changing = slots.into_iter().filter(|&slot| scalar(&current, slot).bits != scalar(&state, slot).bits);
        let carried = changing.map(|slot| {
            let (current, ends) = (scalar(&current, slot).bits, [&state, &next].map(|state| scalar(state, slot)));
            // Its clear bits and its followers count even where it is poison, so the code must have its very bits.
            let is_exact = self.narrowed.contains_key(&current) || leaders.contains(&slot);
            let [first, next] = ends.map(|end| if is_exact { Element::defined(end.bits) } else { end });
            Carried { name: self.name_of(slot), current, first, next }
        });
        let (carried, events) = (carried.collect(), std::mem::replace(&mut self.trace.events, outer_events));
        let (number, round) = (self.trace.loops.len(), std::mem::replace(&mut self.round, outer_round));
        let kind = Kind::Loop(Loop {
            header: body.cut,
            number,
            round,
            made: mark..terms.mark(),
            carried,
            events,
            back: next.guard,
        });
        self.trace.events.push(Event { line: header.place.line, block: &header.name, guard: state.guard, kind });
        self.trace.loops.push(state.guard);
        self.bound_rounds([state.guard, next.guard], Counter { round, mark }, loops);
        self.trace.facts.push(Fact { guard: terms.always(), holds: !next.guard, loops: number + 1 });
        exits.iter_mut().for_each(|(_, exit)| self.use_bounds(exit, mark));
        terms.diverge(mark);
        Ok(leaving(exits, state.guard, next.guard))
    }

    /// The promises of the first round hold in all later ones, and llc's strength reduction relies on those that a sum
    /// does not wrap. The round's facts follow the first `earlier`, and speak of no inner loop if they count `loops`.
    fn keep_first_facts(&mut self, earlier: usize, loops: usize, firsts: &FxHashMap<Term<'p>, Term<'p>>, mark: usize) {
        let terms = self.terms;
        let at_first = |term| terms.substitute(term, firsts);
        let of_round = self.trace.facts[earlier.saturating_sub(1)..].iter().filter(|fact| fact.loops == loops);
        let mut found = Vec::new();
        for fact in of_round {
            let forced = fact.holds.forced().into_iter().filter(|&(atom, is_set)| !is_set && atom.index() > mark);
            for (atom, _) in forced {
                let equations = terms.notes.borrow().equations.get(&atom).cloned().unwrap_or_default();
                if equations.is_empty() || terms.is_invariant(atom, mark) || terms.meaning(atom).is_none() {
                    continue;
                }
                let (guard, first) = (at_first(fact.guard.term()), at_first(atom));
                if terms.is_invariant(first, mark)
                    && terms.is_invariant(guard, mark)
                    && terms.condition(guard).atoms().iter().all(|atom| atom.index() < mark)
                {
                    let equations =
                        equations.into_iter().map(|(subject, sides)| (at_first(subject), sides.map(at_first)));
                    let equations = equations.collect_vec();
                    terms.notes.borrow_mut().equations.entry(first).or_insert(equations);
                    found.push(Fact { guard: terms.condition(guard), holds: !terms.condition(first), loops });
                }
            }
        }
        self.trace.facts.extend(found);
    }

    /// After a loop that ends once a value equals its bound, llc uses the bound.
    fn use_bounds(&self, exit: &mut State<'p, 'f>, mark: usize) {
        let equal = exit
            .guard
            .forced()
            .into_iter()
            .filter(|(_, is_set)| *is_set)
            .filter_map(|(atom, _)| self.compared.get(&atom));
        for (value, bound) in equal
            .flat_map(|&[a, b]| [(a, b), (b, a)])
            .filter(|&(value, bound)| value.index() > mark && bound.index() < mark)
        {
            exit.frame
                .values
                .iter_mut()
                .flatten()
                .filter(|element| element.bits == value)
                .for_each(|element| element.bits = bound);
        }
    }

    /// Finds the phis that are a truncation or an extension of another in the first round and in the next.
    fn find_resized(&self, recurrences: &mut [(Slot, Recurrence<'p>)], ends: [&State<'p, 'f>; 2]) {
        let bits = |slot| ends.map(|state| scalar(state, slot).bits);
        for (follower, leader, signed) in iproduct!(0..recurrences.len(), 0..recurrences.len(), [false, true]) {
            let [(ours, led), (theirs, leading)] = [follower, leader].map(|at| recurrences[at]);
            let (width, given) = (bits(ours)[0].width(), bits(theirs)[0].width());
            let resized = |value: Term<'p>| value.extend(width.max(given), signed).low(width);
            let is_leading = recurrences.iter().any(|(_, other)| other.leader.is_some_and(|(slot, _)| slot == ours));
            let is_free = led.step.is_none() && led.leader.is_none() && leading.leader.is_none() && !is_leading;
            if is_free && width != given && width.min(given) >= 8 && bits(theirs).map(resized) == bits(ours) {
                let variable = self.terms.variable("", given, false);
                recurrences[follower].1.leader = Some((theirs, [resized(variable), variable]));
            }
        }
    }

    /// Finds the phis that are one function of another phi in the first round and in the next.
    fn find_leaders(
        &self,
        recurrences: &mut [(Slot, Recurrence<'p>)],
        [first, next]: [&State<'p, 'f>; 2],
        mark: usize,
    ) {
        let terms = self.terms;
        let replaced = |root, old, new| terms.substitute(root, &[(old, new)].into_iter().collect());
        let free = recurrences
            .iter()
            .positions(|(_, recurrence)| recurrence.step.is_none())
            .sorted_by_key(|&at| scalar(next, recurrences[at].0).bits)
            .collect_vec();
        for [leader, follower] in free.into_iter().array_combinations() {
            let ([ours, theirs], led) =
                ([follower, leader].map(|at| recurrences[at].0), [follower, leader].map(|at| recurrences[at].1.leader));
            let (given, value) = (scalar(next, theirs).bits, scalar(next, ours).bits);
            if led.iter().all(Option::is_none) && given.value().is_none() && given.width() > 1 {
                let variable = terms.variable("", given.width(), false);
                let function = replaced(value, given, variable);
                if function != value
                    && terms.is_invariant(function, mark)
                    && replaced(function, variable, scalar(first, theirs).bits) == scalar(first, ours).bits
                {
                    recurrences[follower].1.leader = Some((theirs, [function, variable]));
                }
            }
        }
    }

    fn name_of(&self, (value, _): Slot) -> String {
        match value < self.flow.value_count() {
            true => format!("%{}", self.flow.step(value).name),
            false => "a word of an `alloca`".into(),
        }
    }

    /// The state at the start of the round that `self.round` counts.
    fn at_cut(
        &mut self,
        entry: &State<'p, 'f>,
        mark: usize,
        slots: impl Iterator<Item = (Slot, Recurrence<'p>)>,
    ) -> State<'p, 'f> {
        let (terms, mut state) = (self.terms, entry.clone());
        for (slot, Recurrence { step, leader, may_be_poison, never_wraps, clear_bits }) in
            slots.sorted_by_key(|(_, recurrence)| recurrence.leader.is_some())
        {
            let (first, name) = (scalar(entry, slot), self.name_of(slot));
            let variable =
                |first: Term<'p>, name| terms.variable_from(Origin::Carried { first }, name, first.width(), false);
            let bits = match (step, leader) {
                (_, Some((leader, [function, variable]))) => {
                    terms.substitute(function, &[(variable, scalar(&state, leader).bits)].into_iter().collect())
                }
                (Some(step), _) if step.width() == first.bits.width() => {
                    first.bits + self.round.resize(step.width()) * step
                }
                (Some(step), _) => {
                    variable(first.bits, name.clone()).with_field(0, first.bits.low(32) + self.round.low(32) * step)
                }
                _ => variable(first.bits, name.clone()),
            };
            let poison =
                if may_be_poison { variable(first.poison, format!("the poison of {name}")) } else { first.poison };
            self.poisons.insert(poison);
            if clear_bits > 0 && bits.variable().is_some() && leader.is_none() {
                self.narrowed.insert(bits, bits.low(bits.width() - clear_bits).zext(bits.width()));
                self.assume(entry.guard, terms.condition(bits.high(clear_bits).is_zero()));
            }
            // Such a counter stays poison once it is.
            if may_be_poison && never_wraps.contains(&true) {
                self.assume(entry.guard, terms.condition(poison) | !terms.condition(first.poison));
            }
            for (signed, step) in [false, true].into_iter().cartesian_product(step) {
                if never_wraps[usize::from(signed)] && may_be_poison {
                    let [now, first, step] = [bits, first.bits, step].map(|part| part.extend(64, signed));
                    let equation = (bits, [now, first + self.round * step]);
                    terms.notes.borrow_mut().equations.entry(poison).or_default().push(equation);
                }
            }
            if let Some(step) = step.filter(|step| may_be_poison && step.width() == 32 && bits.width() == 32) {
                let is_positive = never_wraps[1] && (first.bits | step).sign().is_constant(0);
                let growth = Growth {
                    counter: Counter { round: self.round, mark },
                    first: first.bits,
                    step,
                    poison,
                    is_positive,
                };
                self.growths.extend((is_positive || never_wraps[0]).then_some((bits, growth)));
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
        let low = (step.width() == 64)
            .then(|| next.bits.low(32) - current.bits.low(32))
            .filter(|&low| terms.is_invariant(low, mark));
        let step = is_affine.then_some(step).or(low);
        let clear_bits = if step.is_some() || first.poison.is_constant(1) || !self.divides() {
            0
        } else {
            self.clear_bits([first, current, next].map(|value| value.bits))
        };
        Recurrence { step, leader: None, may_be_poison, never_wraps, clear_bits }
    }

    fn divides(&self) -> bool {
        let mut steps =
            (self.flow.function.parameters.len()..self.flow.value_count()).map(|index| self.flow.step(index));
        steps.any(|step| {
            matches!(step.kind, StepKind::Integer(Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem))
        })
    }

    /// The upper bits of an integer that are clear at first, and that a round keeps so.
    fn clear_bits(&self, [first, current, next]: [Term<'p>; 3]) -> u32 {
        const MAX_TRIES: usize = 3;
        let (terms, width) = (self.terms, first.width());
        let mut count = terms.substitute(first, &self.narrowed).known().leading_zeros().min(width - 1);
        for _ in (0..MAX_TRIES).filter(|_| !terms.notes.borrow().floats.contains_key(&current)) {
            let narrow = [(current, current.low(width - count).zext(width))].into_iter().collect();
            match if count == 0 { 0 } else { terms.substitute(next, &narrow).known().leading_zeros() } {
                kept if kept >= count => return count,
                kept => count = kept,
            }
        }
        0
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
