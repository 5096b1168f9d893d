//! Takes the code's events in their order.

use super::state::{Blame, Made, Outcome, Pairing, Scope};
use crate::condition::Condition;
use crate::event::Piece;
use crate::prover::Prover;
use crate::stuck::Stuck;
use crate::terms::{Terms, joined};
use crate::{machine, source};
use itertools::Itertools;
use lanesmith_bits::{Term, Word};
use lanesmith_ir::Element;
use lanesmith_isa::Target;
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::Instant;

/// How many of the IR's guards are tried for one of the code's that has other atoms.
const MAX_GUARDS: usize = 4;

pub(crate) fn pair<'p>(
    terms: &'p Terms<'p>,
    (source, machine): (&source::Trace<'p, '_>, &machine::Trace<'p, '_>),
    (target, is_called): (&Target, bool),
    (refused, reverses): (&FxHashSet<String>, bool),
    deadline: Instant,
) -> Result<Outcome, (Stuck, Blame)> {
    let (mut values, mut guards) = (source.values.clone(), Vec::new());
    source::gather(&source.events, &mut values, &mut guards);
    guards.extend(source.facts.iter().map(|fact| fact.guard));
    let mut prover =
        Prover::new(terms, (&values, &guards), (&source.facts, &source.loops), target.quiets_nans(), deadline);
    source.spellings.iter().for_each(|&[spelling, value]| prover.add_spelling(spelling, value));
    prover.define(machine.is_started, terms.pool.truth(true));
    machine.traps.iter().for_each(|&[any, value]| prover.define(any, value));
    if prover.is_excluded(terms.always()) {
        return Err((Stuck::Unproved("the function is undefined on every input".into()), Blame::default()));
    }
    let mut pairing = Pairing {
        prover,
        target: *target,
        is_called,
        reverses,
        refused,
        demanded: super::invariants::demanded(terms, &machine.events),
        guards: FxHashMap::default(),
        blame: Blame { lacks_loops: super::loops::lacks_loops(source, machine), ..Blame::default() },
    };
    match pairing.pair_scope(Scope::new(&source.events, &machine.events, Vec::new())) {
        _ if pairing.prover.is_late() => Err((Stuck::Late, pairing.blame)),
        Ok(()) => Ok(Outcome { method: pairing.prover.method, freedoms: pairing.prover.freedoms }),
        Err(reason) => Err((Stuck::Unproved(reason), pairing.blame)),
    }
}

/// The bits of a sequence of equally wide parts, from `low` on.
pub(super) fn field_of<'p>(parts: &[Term<'p>], low: u32, width: u32) -> Option<Term<'p>> {
    let size = parts.first()?.width();
    let part = |index: u32| {
        let (start, end) = (low.max(index * size), (low + width).min((index + 1) * size));
        Some(parts.get(index as usize)?.field(start - index * size, end - start))
    };
    (low / size..(low + width).div_ceil(size)).map(part).collect::<Option<Vec<_>>>().map(joined)
}

impl<'p> Pairing<'p, '_> {
    pub fn pair_scope(&mut self, mut scope: Scope<'p, '_>) -> Result<(), String> {
        for (time, event) in scope.machine.iter().enumerate() {
            scope.time = time;
            let paired = match &event.kind {
                _ if self.prover.is_late() => Err(String::new()),
                machine::Kind::Point(_) | machine::Kind::Cache(_) => continue,
                machine::Kind::Access(access) => self.pair_access(&mut scope, event, access),
                machine::Kind::Opaque(opaque) => self.pair_opaque(&mut scope, event, opaque),
                machine::Kind::Loop(inner) => self.pair_loop(&mut scope, event, inner),
                machine::Kind::Duty(holds, statement) => {
                    let guard = self.guard_of(event.guard, &scope);
                    self.prover
                        .holds(*holds, guard)
                        .then_some(())
                        .ok_or_else(|| format!("it is not proved that {statement}"))
                }
            };
            if let Err(reason) = paired {
                // A loop that starts at the wrong point leaves events before it that the IR has within.
                let next = scope.machine[time..]
                    .iter()
                    .find_map(|event| if let machine::Kind::Loop(next) = &event.kind { Some(next) } else { None });
                self.blame.loops.extend(next.filter(|next| next.has_other_cuts).map(|next| next.name));
                return Err(if reason.starts_with("line ") {
                    reason
                } else {
                    format!("line {}: {reason}", event.line)
                });
            }
            self.blame.progress += 1;
        }
        scope.time = scope.machine.len();
        (0..scope.source.len()).try_for_each(|index| self.check_made(&mut scope, index))
    }

    /// A guard of the code in the IR's atoms, where that can be proved.
    pub fn guard_of(&mut self, guard: Condition<'p>, scope: &Scope<'p, '_>) -> Condition<'p> {
        if let Some(&known) = self.guards.get(&guard) {
            return known;
        }
        let (translated, all) = (self.prover.translated(guard), || scope.source.iter().map(|event| event.guard));
        let mut found =
            all().find(|&given| given == translated).or_else(|| self.prover.equal_guard(translated, all().unique()));
        if found.is_none() && !translated.atoms().into_iter().all(|atom| self.prover.is_branch(atom)) {
            let sample = self.prover.sample(translated.term());
            let is_due = |(event, progress): (&source::Event<'p, '_>, &super::state::Progress<'p>)| {
                progress.made.is_empty().then_some(event.guard)
            };
            let due = scope
                .source
                .iter()
                .zip(&scope.progress)
                .filter_map(is_due)
                .unique()
                .filter(|given| given.meets(translated))
                .collect_vec();
            let ranked = due.into_iter().sorted_by_cached_key(|given| {
                self.prover.sample(given.term()).iter().zip(sample.iter()).filter(|(a, b)| a != b).count()
            });
            found = ranked.take(MAX_GUARDS).find(|&given| self.prover.are_equivalent(given, guard));
        }
        *self.guards.entry(guard).or_insert(found.unwrap_or(translated))
    }

    /// Whether the pieces of the IR that lie in these bits are refined by the code's parts, which start at bit `start`.
    pub fn refines(
        &mut self,
        pieces: &[Piece<'p>],
        bits: std::ops::Range<u32>,
        (parts, start): (&[Term<'p>], i64),
        guard: Condition<'p>,
    ) -> bool {
        pieces.iter().all(|Piece { low, value }| {
            let (from, to) = (bits.start.max(*low), bits.end.min(low + value.bits.width()));
            from >= to
                || field_of(parts, (i64::from(from) - start) as u32, to - from).is_some_and(|actual| {
                    self.prover.refines(
                        Element { bits: value.bits.field(from - low, to - from), ..*value },
                        actual,
                        guard,
                    )
                })
        })
    }

    /// Defines the code's results as those of the IR's events that it is paired with.
    pub fn define_results(&mut self, variables: &[Term<'p>], given: &[(Condition<'p>, Vec<Term<'p>>)]) {
        for (index, &variable) in variables.iter().enumerate() {
            let value = given
                .iter()
                .rev()
                .map(|(guard, results)| (*guard, results[index]))
                .reduce(|(_, rest), (guard, value)| (guard, guard.term().select(value, rest)));
            value.into_iter().for_each(|(_, value)| self.prover.define(variable, value));
        }
    }

    fn pair_opaque(
        &mut self,
        scope: &mut Scope<'p, '_>,
        event: &machine::Event<'p, '_>,
        ours: &machine::Opaque<'p>,
    ) -> Result<(), String> {
        let (mut rest, mut results) = (self.guard_of(event.guard, scope), Vec::new());
        let mut reason = format!("the IR does not have {} here", ours.name.lines().next().unwrap_or_default());
        let is_twin = |event: &source::Event| matches!(&event.kind, source::Kind::Opaque(theirs) if theirs.name == ours.name && !theirs.has_effects && theirs.operands.is_empty());
        let (has_twins, mut candidates) = (
            scope.source.iter().filter(|event| is_twin(event)).count() > 1,
            scope.source.iter().enumerate().collect_vec(),
        );
        self.blame.has_twins |= has_twins;
        if has_twins && self.reverses {
            candidates.reverse();
        }
        for (index, candidate) in candidates {
            let source::Kind::Opaque(theirs) = &candidate.kind else { continue };
            let guard = rest & candidate.guard & !scope.progress[index].covered[0];
            // The lanes that come to it together in the IR must do so in the code.
            let is_split =
                scope.progress[index].made.iter().any(|made| scope.machine[made.time].wave.meets(event.wave));
            if theirs.name != ours.name || theirs.results.len() != ours.results.len() || guard.is_false() || is_split {
                continue;
            }
            match self.refines(&theirs.operands, 0..u32::MAX, (&ours.operands, 0), guard) {
                false => reason = format!("the operands are not proved to be those of {}", candidate.describe()),
                true => match self.check_order(scope, index, guard) {
                    Err(misplaced) => reason = misplaced,
                    Ok(()) => {
                        scope.record(index, 0..1, Made { guard, time: scope.time });
                        results.push((guard, theirs.results.clone()));
                        rest = rest & !guard;
                    }
                },
            }
        }
        self.define_results(&ours.results, &results);

        self.is_impossible(rest).then_some(()).ok_or(reason)
    }

    pub fn is_impossible(&mut self, condition: Condition<'p>) -> bool {
        condition.is_false() || self.prover.holds((!condition).term(), self.prover.terms.always())
    }

    /// Fails unless the code has made an event of the IR wherever the IR must.
    fn check_made(&mut self, scope: &mut Scope<'p, '_>, index: usize) -> Result<(), String> {
        let event = &scope.source[index];
        self.place_points(scope, index + 1, event.guard);
        let missing = self.missing(scope, index).into_iter().map(|(_, missing)| missing).unique().collect_vec();
        match missing.into_iter().all(|missing| self.prover.is_excluded(missing) || self.is_impossible(missing)) {
            true => Ok(()),
            false => Err(format!("the code is not proved to make {}", event.describe())),
        }
    }
}
