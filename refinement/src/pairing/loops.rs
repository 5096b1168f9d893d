//! Pairs a loop of the code with one of the IR, and proves by induction that they keep in step.

use super::invariants::Invariant;
use super::state::{Made, Pairing, Scope};
use crate::{machine, source};

/// The factors that are tried for a loop whose accesses suggest none.
const USUAL_FACTORS: [u32; 4] = [2, 4, 8, 3];

pub(super) fn lacks_loops(source: &source::Trace, machine: &machine::Trace) -> bool {
    fn count(events: &[machine::Event]) -> usize {
        events
            .iter()
            .map(|event| if let machine::Kind::Loop(inner) = &event.kind { 1 + count(&inner.events) } else { 0 })
            .sum()
    }
    count(&machine.events) < source.loops.len()
}

/// How many rounds of the IR one of the code may stand for, by the bytes that each accesses.
fn likely_factors(ours: &machine::Loop, theirs: &source::Loop) -> Vec<u32> {
    let of_code =
        |event: &machine::Event| if let machine::Kind::Access(access) = &event.kind { access.location.size } else { 0 };
    let of_source =
        |event: &source::Event| if let source::Kind::Access(access) = &event.kind { access.location.size } else { 0 };
    match (ours.events.iter().map(of_code).sum::<u32>(), theirs.events.iter().map(of_source).sum::<u32>()) {
        (0, 0) => USUAL_FACTORS.into(),
        (more, fewer) => more.checked_div(fewer).filter(|&factor| factor > 1).into_iter().collect(),
    }
}

impl<'p> Pairing<'p, '_> {
    pub fn pair_loop<'s>(
        &mut self,
        scope: &mut Scope<'p, 's>,
        event: &machine::Event<'p, '_>,
        ours: &'s machine::Loop<'p, 's>,
    ) -> Result<(), String> {
        let guard = self.guard_of(event.guard, scope);
        if self.prover.is_excluded(guard) {
            return Ok(());
        }
        let unpaired = scope.source.iter().enumerate().filter(|(index, _)| scope.progress[*index].made.is_empty());
        let mut loops = unpaired.filter_map(|(index, event)| {
            if let source::Kind::Loop(theirs) = &event.kind { Some((index, event, theirs)) } else { None }
        });
        let found = loops.find(|(_, theirs, _)| {
            theirs.guard == guard || theirs.guard.meets(guard) && self.prover.are_equivalent(theirs.guard, event.guard)
        });
        let (index, partner, theirs) = found.ok_or("no loop of the IR is proved to be entered where this one is")?;
        self.check_order(scope, index, partner.guard)?;
        scope.record(index, 0..1, Made { guard: partner.guard, time: scope.time });
        self.pair_rounds(scope, index, ours, theirs).inspect_err(|_| {
            self.blame.unrolled.get_or_insert_with(|| Box::new((theirs.header, likely_factors(ours, theirs))));
        })
    }

    /// `index` is that of the IR's loop among the scope's events.
    fn pair_rounds<'s>(
        &mut self,
        scope: &Scope<'p, 's>,
        index: usize,
        ours: &'s machine::Loop<'p, 's>,
        theirs: &'s source::Loop<'p, 's>,
    ) -> Result<(), String> {
        let partner = &scope.source[index];
        self.prover.define(ours.round, theirs.round);
        ours.is_staying
            .into_iter()
            .for_each(|is_staying| self.prover.define(is_staying, self.prover.terms.pool.truth(true)));
        let invariants = self.invariants(ours, theirs, partner.guard);
        let earlier = scope.source[..=index].iter().filter(|earlier| earlier.guard.meets(partner.guard));
        self.pair_scope(Scope::new(
            &theirs.events,
            &ours.events,
            earlier.chain(scope.earlier.iter().copied()).collect(),
        ))?;
        if !self.prover.are_equivalent(theirs.back, ours.back) {
            return Err(format!("the loop is not proved to go on just where {} does", partner.describe()));
        }
        for Invariant { name, expected, actual } in invariants {
            if !self.prover.refines(expected, actual, theirs.back) {
                let reason = format!("a round of {} is not proved to keep {name}", partner.describe());
                self.blame.invariant = Some(format!("{} {name}", ours.name));
                return Err(reason);
            }
        }
        self.prover.end_loop(theirs.number);
        Ok(())
    }
}
