//! Guesses what the code carries from round to round, in terms of the IR.
//!
//! A register that grows by a constant step is a function of the round. For any other, both loops are run for a few rounds
//! on samples, and it is taken for the value of the IR that it agrees with.

use super::state::Pairing;
use crate::condition::Condition;
use crate::prover::{COUNT, Sample, Samples, hash};
use crate::terms::{Origin, Terms, split};
use crate::{machine, source};
use itertools::Itertools;
use lanesmith_bits::{Term, Word, ones};
use lanesmith_ir::Element;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::rc::Rc;

const ROUNDS: usize = 3;
/// The fields of a register that may hold a value: the lowest bit, and the width.
const FIELDS: [(u32, u32); 5] = [(0, 32), (0, 16), (16, 16), (0, 8), (0, 1)];
/// The most values beside the phis that a register is compared with.
const MAX_DERIVED: usize = 400;

/// An equation that holds at the start of the first round. It is inductive if `actual` refines `expected`.
pub(super) struct Invariant<'p> {
    pub name: String,
    pub expected: Element<Term<'p>>,
    pub actual: Term<'p>,
}

/// A value of the IR at the start of a round.
#[derive(Clone)]
struct Candidate<'p> {
    name: String,
    current: Term<'p>,
    /// Where the value is poison in the first and in the next round, if it is a part of a variable. The bits of poison
    /// may be anything, and so may be those of one register.
    poison: Option<[Term<'p>; 2]>,
}

/// Made-up memory, whose words are floats near one.
fn content(address: u128, width: u32) -> u128 {
    let byte = |at: u128| (0x3f80_0000 | u128::from(hash((at & !3) as u64)) & 0x7f_ffff) >> (8 * (at & 3)) & 0xff;
    (0..width / 8).map(|index| byte(address.wrapping_add(index.into())) << (8 * index)).sum()
}

fn agree(a: u128, b: u128, width: u32) -> bool {
    let [x, y] = [a, b].map(|bits| f32::from_bits(bits as u32));
    a == b || width == 32 && x.is_normal() && (x - y).abs() <= 1e-4 * x.abs()
}

/// The terms that the code uses at all.
fn roots<'p>(
    events: &[machine::Event<'p, '_>],
    found: &mut Vec<Term<'p>>,
    loops: &mut FxHashMap<Term<'p>, [Term<'p>; 2]>,
) {
    for event in events {
        found.extend([event.guard.term(), event.wave.term()]);
        match &event.kind {
            machine::Kind::Access(access) => {
                found.extend(access.location.resource.iter().chain([&access.location.address]).chain(&access.data))
            }
            machine::Kind::Opaque(opaque) => found.extend(&opaque.operands),
            machine::Kind::Duty(holds, _) => found.push(*holds),
            machine::Kind::Loop(inner) => {
                found.push(inner.back.term());
                loops.extend(inner.carried.iter().map(|carried| (carried.variable, [carried.first, carried.next])));
                roots(&inner.events, found, loops);
            }
            machine::Kind::Point(_) | machine::Kind::Cache(_) => {}
        }
    }
}

/// For each variable that the code's events depend on, through any number of rounds, the bits that they read.
pub(super) fn demanded<'p>(terms: &Terms<'p>, events: &[machine::Event<'p, '_>]) -> FxHashMap<Term<'p>, u128> {
    let (mut pending, mut loops, mut seen, mut read) =
        (Vec::new(), FxHashMap::default(), FxHashSet::default(), FxHashMap::default());
    roots(events, &mut pending, &mut loops);
    while let Some(term) = pending.pop().filter(|_| !terms.must_stop()) {
        let (whole, low) = term.as_field();
        match loops.get(&whole) {
            _ if !seen.insert(term) => {}
            Some(values) => {
                *read.entry(whole).or_insert(0) |= ones(term.width()) << low;
                pending.extend(values.map(|value| value.field(low, term.width())));
            }
            None => pending.extend(terms.children(term)),
        }
    }
    read
}

impl<'p> Pairing<'p, '_> {
    /// Defines the code's variables, and gives what each round must keep.
    pub fn invariants(
        &mut self,
        ours: &machine::Loop<'p, '_>,
        theirs: &source::Loop<'p, '_>,
        entered: Condition<'p>,
    ) -> Vec<Invariant<'p>> {
        let mut open =
            ours.carried.iter().filter(|carried| self.demanded.contains_key(&carried.variable)).collect_vec();
        self.define_induction_variables(ours, &mut open);
        if open.is_empty() {
            return Vec::new();
        }
        let (terms, mut candidates) = (self.prover.terms, self.candidates(theirs));
        let fields = |carried: &machine::Carried<'p>| {
            let variable = carried.variable;
            FIELDS
                .into_iter()
                .filter(move |&(low, width)| low + width <= variable.width())
                .map(move |(low, width)| (low, variable.field(low, width)))
        };
        let watched = open
            .iter()
            .flat_map(|carried| fields(carried))
            .map(|(_, field)| field)
            .chain(candidates.iter().map(|candidate| candidate.current));
        let history = self.simulated(ours, theirs, &open, &watched.collect_vec());
        let variables = || theirs.carried.iter().filter(|carried| carried.current.variable().is_some());
        let at = |round: Term<'p>, of: fn(&source::Carried<'p>) -> Term<'p>| -> FxHashMap<_, _> {
            variables().map(|carried| (carried.current, of(carried))).chain([(theirs.round, round)]).collect()
        };
        let (first, next) = (
            at(theirs.round.of(0), |carried| carried.first.bits),
            at(theirs.round + theirs.round.of(1), |carried| carried.next.bits),
        );
        let mut invariants = Vec::new();
        for carried in open {
            let mut unknown = self.demanded[&carried.variable];
            let mut value = terms.variable(format!("the rest of {}", carried.name), carried.variable.width(), false);
            for (low, field) in fields(carried) {
                let (bits, width) = (ones(field.width()) << low, field.width());
                if unknown & bits == 0
                    || low + width < carried.variable.width()
                        && value.field(low, width).as_field().0.variable().is_none()
                {
                    continue;
                }
                if carried.next.field(low, width) == field {
                    (value, unknown) = (value.with_field(low, carried.first.field(low, width)), unknown & !bits);
                    continue;
                }
                let score = |candidate: &Candidate<'p>| {
                    let pairs = history[&field]
                        .iter()
                        .zip(&history[&candidate.current])
                        .flat_map(|(a, b)| a.iter().zip(b.iter()));
                    pairs.filter(|(a, b)| agree(**a, **b, width)).count()
                };
                let alike = candidates.iter().enumerate().filter(|(_, candidate)| candidate.current.width() == width);
                let ranked = alike
                    .map(|(position, candidate)| (Reverse(score(candidate)), candidate.poison.is_none(), position));
                for (_, _, position) in
                    ranked.filter(|(score, ..)| score.0 >= ROUNDS * COUNT / 3).sorted().take(4).collect_vec()
                {
                    let Candidate { name, current, poison } = candidates[position].clone();
                    let name = format!(
                        "{} equal to {name}",
                        if width < carried.variable.width() {
                            format!("{width} bits of {}", carried.name)
                        } else {
                            carried.name.clone()
                        }
                    );
                    let [first_poison, next_poison] = poison.unwrap_or([terms.pool.truth(false); 2]);
                    let at_first = Element { bits: terms.substitute(current, &first), poison: first_poison };
                    if self.refused.contains(&format!("{} {name}", ours.name))
                        || !self.prover.refines(at_first, carried.first.field(low, width), entered)
                    {
                        continue;
                    }
                    let expected = Element { bits: terms.substitute(current, &next), poison: next_poison };
                    invariants.push(Invariant { name, expected, actual: carried.next.field(low, width) });
                    (value, unknown) = (value.with_field(low, current), unknown & !bits);
                    let whole = |term: Term<'p>| Term::variables(&[term]);
                    let overlapping = candidates.iter_mut().filter(|other| {
                        other.current == current
                            || other.current.width() != width && whole(other.current) == whole(current)
                    });
                    overlapping.filter(|_| poison.is_some()).for_each(|other| other.poison = None);
                    break;
                }
            }
            self.prover.define(carried.variable, value);
        }
        invariants
    }

    /// Defines each register or pair of registers that grows by one step in every round, and takes it out of `open`.
    fn define_induction_variables(&mut self, ours: &machine::Loop<'p, '_>, open: &mut Vec<&machine::Carried<'p>>) {
        let terms = self.prover.terms;
        let words = open.iter().copied().filter(|carried| carried.variable.width() == 32).collect_vec();
        let reads = |user: &machine::Carried<'p>| {
            let cone = terms.cone(&[user.next], |term| term.index() > ours.made.start);
            words.iter().copied().filter(|word| cone.binary_search(&word.variable).is_ok()).collect_vec()
        };
        let groups = words.iter().map(|&word| (word, reads(word))).filter_map(|(word, read)| match read[..] {
            [only] if only.variable == word.variable => Some(vec![word]),
            [a, b] if a.variable == word.variable => Some(vec![b, a]),
            [a, b] if b.variable == word.variable => Some(vec![a, b]),
            _ => None,
        });
        for group in groups.sorted_by_key(|group| Reverse(group.len())) {
            let whole =
                |part: fn(&machine::Carried<'p>) -> Term<'p>| crate::terms::joined(group.iter().map(|word| part(word)));
            let (current, first, next) =
                (whole(|word| word.variable), whole(|word| word.first), whole(|word| word.next));
            let step = terms.substitute(next, &group.iter().map(|word| (word.variable, word.variable.of(0))).collect());
            let is_open = |word: &&machine::Carried<'p>| open.iter().any(|other| other.variable == word.variable);
            if group.iter().all(is_open)
                && terms.is_invariant(step, ours.made.start)
                && self.prover.is_identity([next, current + step])
            {
                let value = first + ours.round.low(current.width()) * step;
                group.iter().zip(split(value, 32)).for_each(|(word, part)| self.prover.define(word.variable, part));
                open.retain(|other| group.iter().all(|word| word.variable != other.variable));
            }
        }
    }

    fn candidates(&self, theirs: &source::Loop<'p, '_>) -> Vec<Candidate<'p>> {
        let (terms, mut found) = (self.prover.terms, Vec::new());
        for carried in &theirs.carried {
            let (value, name) = (carried.current, &carried.name);
            let poison = value.variable().map(|_| [carried.first.poison, carried.next.poison]);
            let parts = match value.width() {
                1 => vec![value, !value, value.zext(32), value.sext(32)],
                width @ ..32 => vec![value, value.zext(32), value.sext(32), value.zext(width.max(16))],
                _ => split(value, 32).chain([value.low(16), value.low(8)]).collect(),
            };
            found.extend(parts.into_iter().unique().enumerate().map(|(form, current)| Candidate {
                name: format!("{name}{}", "'".repeat(form)),
                current,
                poison,
            }));
        }
        let (mut values, mut guards) =
            (theirs.carried.iter().map(|carried| carried.next.bits).collect_vec(), vec![theirs.back]);
        source::gather(&theirs.events, &mut values, &mut guards);
        values.extend(guards.iter().flat_map(|guard| guard.atoms()));
        let mut of_phis: FxHashSet<_> =
            theirs.carried.iter().map(|carried| carried.current).chain([theirs.round]).collect();
        for term in terms.cone(&values, |term| theirs.made.contains(&term.index())) {
            let is_ready = |child: &Term<'p>| {
                of_phis.contains(child) || child.value().is_some() || child.index() < theirs.made.start
            };
            if !term.operands().is_empty()
                && term.operands().iter().all(is_ready)
                && of_phis.insert(term)
                && found.len() < MAX_DERIVED
            {
                let name = |part| format!("a value that the IR computes from its phis ({})", found.len() + part);
                found.extend(
                    split(term, 32)
                        .enumerate()
                        .map(|(part, current)| Candidate { name: name(part), current, poison: None })
                        .collect_vec(),
                );
            }
        }
        found
    }

    /// The samples of some terms at the start of the first rounds, whatever the guards say.
    fn simulated(
        &mut self,
        ours: &machine::Loop<'p, '_>,
        theirs: &source::Loop<'p, '_>,
        open: &[&machine::Carried<'p>],
        watched: &[Term<'p>],
    ) -> FxHashMap<Term<'p>, Vec<Sample>> {
        let terms = self.prover.terms;
        let of_source = theirs.carried.iter().filter(|carried| carried.current.variable().is_some());
        let recurrences = of_source.map(|carried| [carried.current, carried.first.bits, carried.next.bits]);
        let recurrences = recurrences
            .chain(open.iter().map(|carried| [carried.variable, carried.first, carried.next]))
            .chain([[theirs.round, theirs.round.of(0), theirs.round + theirs.round.of(1)]])
            .collect_vec();
        let inner =
            |variable: &Term<'p>| ours.made.contains(&variable.index()) || theirs.made.contains(&variable.index());
        let origins: std::collections::BTreeMap<_, _> = terms
            .notes
            .borrow()
            .origins
            .iter()
            .filter(|(variable, _)| inner(variable))
            .map(|(variable, origin)| (*variable, *origin))
            .collect();
        let mut values = recurrences.iter().map(|&[_, first, _]| self.prover.sample(first)).collect_vec();
        let mut history = FxHashMap::<_, Vec<_>>::default();
        for _ in 0..ROUNDS {
            let mut samples = Samples::new(terms);
            recurrences.iter().zip(values).for_each(|(&[current, ..], sample)| samples.set(current, sample));
            let mut given = |variable: Term<'p>| match (self.prover.definition(variable), origins.get(&variable)) {
                (Some(value), _) | (_, Some(&Origin::Carried { first: value })) if inner(&variable) => Some(Ok(value)),
                _ => Some(Err(self.prover.sample(variable))),
            };
            for (&variable, origin) in &origins {
                if let &Origin::Loaded { address } = origin {
                    let addresses = samples.of(address, &mut given);
                    samples.set(variable, Rc::new(addresses.map(|address| content(address, variable.width()))));
                }
            }
            watched
                .iter()
                .unique()
                .for_each(|&term| history.entry(term).or_default().push(samples.of(term, &mut given)));
            values = recurrences.iter().map(|&[.., next]| samples.of(next, &mut given)).collect();
        }
        history
    }
}
