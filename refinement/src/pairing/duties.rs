//! What the hardware asks of an access besides the right address: alignment, aperture, cache bits and fresh data.

use super::state::{Pairing, Scope};
use crate::condition::Condition;
use crate::event::{Space, reaches};
use crate::machine;
use crate::source::{Access, Event, Kind};
use crate::terms::base_and_offset;
use lanesmith_bits::Word;
use lanesmith_isa::Unit;

/// Whether an event may write what a load reads. Barriers and fences write nothing.
fn may_clobber<'p, 'f>(event: &Event<'p, 'f>, load: &Access<'p, 'f>) -> bool {
    match &event.kind {
        Kind::Access(other) => other.writes() && !other.is_apart_from(load),
        Kind::Loop(inner) => inner.events.iter().any(|event| may_clobber(event, load)),
        Kind::Opaque(opaque) => opaque.name.starts_with("the call"),
        Kind::Wait(_) | Kind::Cache(_) => false,
    }
}

impl<'p> Pairing<'p, '_> {
    pub fn check_duties<'s>(
        &mut self,
        scope: &Scope<'p, 's>,
        ours: &machine::Access<'p, '_>,
        (index, theirs): (usize, &Access<'p, 's>),
        distance: i64,
        guard: Condition<'p>,
    ) -> Result<(), String> {
        let (instruction, what) = (ours.instruction, scope.source[index].describe());
        let address = theirs.location.address + theirs.location.address.of(distance.into());
        let is_raw = !theirs.location.resource.is_empty();
        let needed = if is_raw {
            1
        } else {
            self.target.needed_alignment(instruction.unit, ours.location.size, theirs.generic.is_some())
        };
        let is_shown = theirs.alignment >= needed.into() && distance % i64::from(needed) == 0;
        if !is_shown && !self.prover.holds((address & address.of(i128::from(needed) - 1)).is_zero(), guard) {
            return Err(format!("the address is not proved to be a multiple of {needed}"));
        } else if !reaches(instruction.policy, theirs.policy) {
            return Err(format!(
                "{what} needs `{}` to go past the caches",
                theirs.policy.modifiers().collect::<Vec<_>>().join(" ")
            ));
        } else if !instruction.store && instruction.policy.is_last_use() && !is_raw && !theirs.is_last_use {
            return Err("a last-use load may discard a line that is dirty".into());
        }
        if let Some(inside) = theirs.generic.as_ref().filter(|_| ours.immediate != 0) {
            // A flat access picks its aperture by its register alone.
            let register = address - address.of(ours.immediate.into());
            let ((base, offset), accessed) = (base_and_offset(register), base_and_offset(theirs.location.address));
            let known = inside
                .iter()
                .map(|&pointer| base_and_offset(pointer))
                .chain([accessed])
                .filter(|(other, _)| *other == base);
            let offsets: Vec<_> = known
                .map(|(_, at)| at)
                .chain((accessed.0 == base).then(|| accessed.1 + i128::from(theirs.location.size) - 1))
                .collect();
            if !(offsets.iter().any(|&at| at <= offset) && offsets.iter().any(|&at| at >= offset)) {
                return Err("a flat access picks its aperture without its offset, and its register may point outside the object".into());
            }
        }
        if instruction.unit == Unit::Scalar && !theirs.is_invariant {
            let earlier = scope.source[..index].iter().filter(|event| event.guard.meets(guard));
            let is_stale =
                self.is_called || earlier.chain(scope.earlier.iter().copied()).any(|event| may_clobber(event, theirs));
            if is_stale || theirs.is_ordered {
                return Err(format!("a scalar load may miss a store that precedes {what}"));
            }
        }
        for (position, event) in
            scope.source[..index].iter().enumerate().filter(|_| theirs.location.space != Space::Shared)
        {
            let Kind::Access(load) = &event.kind else { continue };
            let late = scope.progress[position]
                .made
                .iter()
                .find(|made| ours.overtakes.contains(&scope.machine[made.time].line) && made.guard.meets(guard));
            if let Some(made) = late.filter(|_| !self.are_apart(load, theirs, guard)) {
                return Err(format!("the load on line {} may see this later store", scope.machine[made.time].line));
            }
        }
        Ok(())
    }
}
