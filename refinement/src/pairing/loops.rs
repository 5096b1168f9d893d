//! Pairs a loop of the code with one of the IR, and proves by induction that they keep in step.

use super::invariants::Invariant;
use super::state::{Made, Pairing, Scope};
use crate::{machine, source};

impl<'p> Pairing<'p, '_> {
    pub fn pair_loop(
        &mut self,
        scope: &mut Scope<'p, '_>,
        event: &machine::Event<'p, '_>,
        ours: &machine::Loop<'p, '_>,
    ) -> Result<(), String> {
        let guard = self.guard_of(event.guard, scope);
        if self.prover.care(guard).is_false() {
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
