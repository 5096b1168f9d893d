//! Checks that the code keeps the order of the IR's events wherever that matters, and finds its waits and cache control.

use super::state::{Made, Pairing, Scope};
use crate::condition::Condition;
use crate::event::{Drained, reaches};
use crate::machine;
use crate::source::{Access, Event, Kind};
use lanesmith_bits::Word;
use lanesmith_isa::CacheControl;

fn is_point(event: &Event) -> bool {
    matches!(event.kind, Kind::Wait(_) | Kind::Cache(_))
}

fn serves(given: &machine::Kind, wanted: &Kind) -> bool {
    match (given, wanted) {
        (machine::Kind::Point(drained), Kind::Wait(needed)) => Drained::includes(*drained, *needed),
        (machine::Kind::Cache(given), Kind::Cache(needed)) => {
            let does = given.control == needed.control || given.control == CacheControl::WriteBackAndInvalidate;
            does && given.level == needed.level && reaches(given.policy, needed.policy)
        }
        _ => false,
    }
}

impl<'p> Pairing<'p, '_> {
    /// The parts of an event that the code must make, each with where it has not yet.
    pub fn missing(&self, scope: &Scope<'p, '_>, index: usize) -> Vec<(usize, Condition<'p>)> {
        let (event, terms) = (&scope.source[index], self.prover.terms);
        let needed = |part: usize| match &event.kind {
            Kind::Access(access) if access.is_ordered => event.guard,
            Kind::Access(access) if !access.writes() || access.dead[part] => terms.never(),
            Kind::Access(access) => {
                let low = 8 * part as u32;
                let piece = access.data.iter().rfind(|piece| piece.low <= low).expect("a store has data for each byte");
                event.guard
                    & !terms.condition(piece.value.poison)
                    & !terms.unspecified(piece.value.bits.field(low - piece.low, 8))
            }
            Kind::Opaque(opaque) if !opaque.has_effects => terms.never(),
            _ => event.guard,
        };
        let open =
            scope.progress[index].covered.iter().enumerate().filter(|(_, covered)| !event.guard.implies(**covered));
        open.map(|(part, covered)| (part, needed(part) & !*covered))
            .filter(|(_, missing)| !missing.is_false())
            .collect()
    }

    /// Whether two accesses do not overlap.
    pub fn are_apart(&mut self, a: &Access<'p, '_>, b: &Access<'p, '_>, guard: Condition<'p>) -> bool {
        let (here, there) = (&a.location, &b.location);
        a.is_apart_from(b)
            || (here.space, &here.resource, here.format) == (there.space, &there.resource, there.format) && {
                let (distance, size) = (there.address - here.address, |size: u32| here.address.of(size.into()));
                self.prover.holds(!distance.ult(size(here.size)) & !distance.negated().ult(size(there.size)), guard)
            }
    }

    /// Whether two events may change places.
    fn are_independent(&mut self, a: &Event<'p, '_>, b: &Event<'p, '_>, guard: Condition<'p>) -> bool {
        match (&a.kind, &b.kind) {
            (Kind::Loop(inner), _) => inner.events.iter().all(|event| self.are_independent(event, b, guard)),
            (_, Kind::Loop(_)) => self.are_independent(b, a, guard),
            (Kind::Access(x), Kind::Access(y)) => {
                let is_sequenced = x.is_ordered && y.is_ordered && x.location.space == y.location.space;
                !is_sequenced && (!x.writes() && !y.writes() || self.are_apart(x, y, guard))
            }
            (Kind::Opaque(opaque), _) | (_, Kind::Opaque(opaque)) if !opaque.has_effects => true,
            (Kind::Access(access), _) | (_, Kind::Access(access)) => access.is_invariant,
            // The invalidations of one acquire have no order.
            (Kind::Cache(x), Kind::Cache(y)) => x.control == y.control,
            _ => false,
        }
    }

    /// Fails if the code may make this event now, under the guard, out of its order.
    pub fn check_order(&mut self, scope: &mut Scope<'p, '_>, index: usize, guard: Condition<'p>) -> Result<(), String> {
        let event = &scope.source[index];
        if !matches!(&event.kind, Kind::Access(access) if access.is_invariant) {
            self.place_points(scope, index, guard);
        }
        for (position, other) in scope.source.iter().enumerate().filter(|&(position, _)| position != index) {
            let crossed = match position < index {
                true => {
                    self.missing(scope, position).into_iter().map(|(_, missing)| missing).reduce(|any, next| any | next)
                }
                false => scope.progress[position]
                    .made
                    .iter()
                    .filter(|made| made.time != scope.time)
                    .map(|made| made.guard)
                    .reduce(|any, next| any | next),
            };
            let Some(crossed) = crossed.map(|crossed| crossed & guard).filter(|crossed| !crossed.is_false()) else {
                continue;
            };
            if !self.are_independent(event, other, crossed)
                && !self.prover.is_excluded(crossed)
                && !self.is_impossible(crossed)
            {
                let place = if position < index { "before" } else { "after" };
                return Err(format!("{} may come {place} {}", event.describe(), other.describe()));
            }
        }
        Ok(())
    }

    /// Pairs the waits and the cache control before `end`, within the guard, each with the first point of the code so far
    /// that follows all that it must follow.
    pub fn place_points(&mut self, scope: &mut Scope<'p, '_>, end: usize, guard: Condition<'p>) {
        let (source, terms) = (scope.source, self.prover.terms);
        for (index, wanted) in source[..end].iter().enumerate().filter(|(_, event)| is_point(event)) {
            let mut rest = guard & wanted.guard & !scope.progress[index].covered[0];
            if rest.is_false() {
                continue;
            }
            let mut before = Vec::new();
            for (position, earlier) in
                source[..index].iter().enumerate().filter(|(_, earlier)| earlier.guard.meets(wanted.guard))
            {
                if !self.are_independent(earlier, wanted, terms.always()) {
                    before.extend(scope.progress[position].made.iter().copied());
                    rest = self.missing(scope, position).into_iter().fold(rest, |rest, (_, missing)| rest & !missing);
                }
            }
            for (time, point) in
                scope.machine[..scope.time].iter().enumerate().filter(|(_, point)| serves(&point.kind, &wanted.kind))
            {
                let open = before.iter().filter(|made| made.time > time).fold(rest, |open, made| open & !made.guard);
                let mut reached = open & self.prover.translated(point.wave);
                if reached != open {
                    reached = reached | open & self.guard_of(point.guard, scope);
                }
                // Only where the wave is sure to pass the point.
                let reached = !(!reached).projected(|atom| self.prover.is_branch(atom));
                if !reached.is_false() {
                    scope.record(index, 0..1, Made { guard: reached, time });
                    rest = rest & !reached;
                }
            }
        }
    }
}
