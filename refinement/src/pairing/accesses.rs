//! Pairs each byte that the code loads or stores with a byte of the IR.

use super::state::{Made, Pairing, Scope};
use crate::condition::Condition;
use crate::event::{Operation, Space};
use crate::prover::COUNT;
use crate::terms::joined;
use crate::{machine, source};
use itertools::Itertools;
use lanesmith_bits::{Bv, Term, Word};
use std::cmp::Reverse;
use std::ops::Range;

/// An access of the IR that samples suggest to overlap the code's.
struct Overlap {
    index: usize,
    /// From the start of the IR's access to that of the code's.
    distance: i64,
    /// On how many samples the distance is that.
    votes: usize,
}

/// The code's access while it is being paired.
struct Parts<'p> {
    /// For each byte, where it has no partner yet.
    rest: Vec<Condition<'p>>,
    /// For each byte, where it lies in an aligned block with one that has.
    readable: Vec<Condition<'p>>,
    /// For each byte, what the IR loads there.
    values: Vec<Vec<(Condition<'p>, Term<'p>)>>,
}

fn may_serve(ours: &machine::Access, theirs: &source::Access) -> bool {
    let is_reached = match (ours.location.space, theirs.location.space) {
        (Space::Flat, Space::Global) => true,
        (Space::Global, Space::Flat) => theirs.generic.is_none(),
        (a, b) => a == b,
    };
    let (here, there) = (&ours.location, &theirs.location);
    is_reached
        && ours.operation == theirs.operation
        && (here.resource.len(), here.format) == (there.resource.len(), there.format)
}

impl<'p> Pairing<'p, '_> {
    fn overlaps(
        &mut self,
        scope: &Scope<'p, '_>,
        ours: &machine::Access<'p, '_>,
        guard: Condition<'p>,
    ) -> Vec<Overlap> {
        let (address, mut found) = (ours.location.address, Vec::new());
        let sample = self.prover.sample_of_code(address);
        for (index, event) in scope.source.iter().enumerate() {
            let source::Kind::Access(theirs) = &event.kind else { continue };
            if !may_serve(ours, theirs) {
                continue;
            }
            let (given, reach) = (
                self.prover.sample(theirs.location.address),
                1 - i128::from(ours.location.size)..theirs.location.size.into(),
            );
            let distances =
                sample.iter().zip(given.iter()).map(|(a, b)| Bv::new(address.width(), a.wrapping_sub(*b)).signed());
            let best = distances
                .filter(|distance| reach.contains(distance))
                .counts()
                .into_iter()
                .max_by_key(|&(distance, votes)| (votes, Reverse(distance.abs()), distance));
            let best = best.filter(|&(_, votes)| votes >= COUNT / 6 && event.guard.meets(guard));
            found.extend(best.map(|(distance, votes)| Overlap { index, distance: distance as i64, votes }));
        }
        let is_made =
            |overlap: &Overlap| scope.progress[overlap.index].covered.iter().all(|&covered| guard.implies(covered));
        found.sort_by_key(|overlap| {
            (Reverse(overlap.votes), is_made(overlap), scope.source[overlap.index].guard != guard, overlap.index)
        });
        found
    }

    pub fn pair_access(
        &mut self,
        scope: &mut Scope<'p, '_>,
        event: &machine::Event<'p, '_>,
        ours: &machine::Access<'p, '_>,
    ) -> Result<(), String> {
        let (guard, size, terms) = (self.guard_of(event.guard, scope), ours.location.size as usize, self.prover.terms);
        let mut parts =
            Parts { rest: vec![guard; size], readable: vec![terms.never(); size], values: vec![Vec::new(); size] };
        let (mut overlaps, mut reason) = (self.overlaps(scope, ours, guard), None);
        // Neighbours that one instruction serves are taken in the IR's order, and one that fails may pass after another.
        for _ in 0..2 {
            let count = overlaps.len();
            overlaps.retain(|overlap| match self.pair_overlap(scope, ours, overlap, &mut parts) {
                Err((failure, may_pass)) => {
                    reason = reason.take().or(Some(failure));
                    may_pass
                }
                Ok(()) => false,
            });
            if overlaps.len() == count {
                break;
            }
        }
        let may_read_more = ours.operation == Operation::Load
            && matches!(ours.location.space, Space::Shared | Space::Buffer | Space::ScalarBuffer);
        let unpaired =
            parts.rest.iter().zip(&parts.readable).map(|(rest, readable)| *rest & !*readable).unique().collect_vec();
        let is_useless = parts.values.iter().all(Vec::is_empty);
        if (!may_read_more || is_useless && reason.is_some())
            && !unpaired.into_iter().all(|rest| self.is_impossible(rest))
        {
            return Err(reason.unwrap_or("no access of the IR is found at this address".into()));
        }
        // Where the code does not load, its variable stands for nothing, and so may be the IR's.
        let byte = |values: &Vec<(Condition<'p>, Term<'p>)>, rest: &Condition<'p>| {
            let free = || terms.variable("a byte that the IR does not load", 8, false);
            let (others, last) = match values.split_last() {
                Some((last, others))
                    if rest.is_false()
                        || !may_read_more && parts.readable.iter().all(|readable| !readable.meets(*rest)) =>
                {
                    (others, last.1)
                }
                _ => (&values[..], free()),
            };
            others.iter().rfold(last, |later, (guard, value)| guard.term().select(*value, later))
        };
        let bytes = parts.values.iter().zip(&parts.rest).map(|(values, rest)| byte(values, rest)).collect_vec();
        for (&variable, bytes) in ours.loaded.iter().zip(bytes.chunks(4)) {
            self.prover.define(variable, joined(bytes.iter().copied()));
        }
        Ok(())
    }

    /// A failure says whether another pairing may mend it.
    fn pair_overlap(
        &mut self,
        scope: &mut Scope<'p, '_>,
        ours: &machine::Access<'p, '_>,
        &Overlap { index, distance, .. }: &Overlap,
        parts: &mut Parts<'p>,
    ) -> Result<(), (String, bool)> {
        let event = &scope.source[index];
        let source::Kind::Access(theirs) = &event.kind else { return Ok(()) };
        let (here, there) = (&ours.location, &theirs.location);
        let shared: Range<usize> =
            distance.max(0) as usize..(distance + i64::from(here.size)).min(there.size.into()) as usize;
        let in_ours = |at: usize| (at as i64 - distance) as usize;
        let is_once = theirs.writes() || theirs.is_ordered;
        let open = |at: usize| {
            let guard = event.guard & parts.rest[in_ours(at)];
            if is_once { guard & !scope.progress[index].covered[at] } else { guard }
        };
        let runs = shared.clone().map(|at| (open(at), at)).chunk_by(|(guard, _)| *guard);
        let runs =
            runs.into_iter().map(|(guard, run)| (guard, run.map(|(_, at)| at).minmax().into_option())).collect_vec();
        for (guard, (first, last)) in
            runs.into_iter().filter_map(|(guard, run)| Some((guard, run?))).filter(|(guard, _)| !guard.is_false())
        {
            let failure = |what: &str| Err((format!("{what} of {}", event.describe()), false));
            let is_whole = distance == 0 && here.size == there.size && (first, last + 1) == (0, there.size as usize);
            let is_rounded = there.space == Space::ScalarBuffer && (distance % 4 != 0 || here.size.min(there.size) < 4);
            if (theirs.is_indivisible || is_rounded) && !is_whole {
                return failure("the size is not that");
            }
            let expected = there.resource.iter().copied().chain([there.address + there.address.of(distance.into())]);
            if !expected
                .zip(here.resource.iter().chain([&here.address]))
                .all(|(expected, &actual)| self.prover.is_identical(expected, actual, guard))
            {
                return failure("the address is not proved to be that");
            }
            let bits = if is_whole { 0..u32::MAX } else { 8 * first as u32..8 * (last as u32 + 1) };
            if !self.refines(&theirs.data, bits, (&ours.data, 8 * distance), guard) {
                return failure("the value is not proved to be that");
            }
            self.check_duties(scope, ours, (index, theirs), distance, guard).map_err(|reason| (reason, false))?;
            self.check_order(scope, index, guard).map_err(|reason| (reason, true))?;
            scope.record(index, first..last + 1, Made { guard, time: scope.time });
            for at in first..=last {
                parts.rest[in_ours(at)] = parts.rest[in_ours(at)] & !guard;
                parts.values[in_ours(at)].extend(theirs.loaded.get(at).map(|&byte| (guard, byte)));
            }
            // An aligned block never spans two pages.
            let blocks = 0..i64::from(there.size).saturating_add(theirs.alignment.min(1 << 12) as i64 - 1)
                & !(theirs.alignment.min(1 << 12) as i64 - 1);
            for (at, readable) in (distance..).zip(&mut parts.readable).filter(|_| !theirs.writes()) {
                if blocks.contains(&at) && !(first..=last).contains(&(at as usize)) {
                    *readable = *readable | guard;
                }
            }
        }
        Ok(())
    }
}
