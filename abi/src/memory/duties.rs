//! The hardware's requirements on an access besides the right address: alignment, aperture, cache policy and order.

use super::placing::Placement;
use super::state::{Addressing, Cell, Memory};
use lanesmith_bits::{Term, Word};
use lanesmith_isa::{Fault, Policy, Request, Unit};

impl<'p> Memory<'p> {
    /// The value of a condition, where it has only one.
    fn settled(&self, condition: Term<'p>) -> Option<bool> {
        match self.addressing {
            Addressing::Concrete(_) => self.value_of(condition).map(|bits| bits == 1),
            Addressing::Symbolic { .. } => condition.value().map(|value| value.is_set()),
        }
    }

    /// The code is wrong on any input on which the condition fails.
    fn require(&mut self, condition: Term<'p>, line: u32, reason: impl FnOnce() -> String) -> Result<(), Fault> {
        match self.settled(condition) {
            Some(true) => {}
            Some(false) => return Err(Fault::wrong(line, reason())),
            None => self.demand(format!("line {line}: {}", reason()), condition.truth(true), condition),
        }
        Ok(())
    }

    /// Nothing is proved unless the condition holds, and an input on which it fails refutes nothing.
    pub(super) fn suspect(&mut self, condition: Term<'p>, reason: String) {
        match (self.settled(condition), self.addressing) {
            (Some(true), _) => {}
            (_, Addressing::Concrete(_)) => self.ambiguity = Some(reason),
            _ => self.demand(reason, condition.truth(true), condition),
        }
    }

    pub(super) fn check_alignment(
        &mut self,
        request: &Request<'p>,
        address: Term<'p>,
        placements: &[Placement],
        is_generic: bool,
    ) -> Result<(), Fault> {
        if placements.iter().any(|placement| self.regions[placement.region].is_undef) {
            return Ok(());
        }
        let (line, size) = (request.line, request.size);
        let is_aligned = |memory: &Self, alignment: u32| {
            let shows =
                |placement: &Placement| memory.regions[placement.region].shows_alignment(placement.offset, alignment);
            if placements.iter().any(shows) { address.truth(true) } else { is_multiple(address, alignment) }
        };
        let needed = self.target.needed_alignment(request.unit, size, is_generic);
        self.require(is_aligned(self, needed), line, || {
            format!(
                "an access of {size} bytes needs an address that is a multiple of {needed} here, and may get another"
            )
        })?;
        if request.may_replay_in_part && size > 4 {
            self.require(is_aligned(self, size.next_power_of_two()), line, || {
                "with XNACK, a scalar load that may cross a page must not overwrite its own address".into()
            })?;
        }
        Ok(())
    }

    /// The rules are in "Scalar Memory Addressing" of AMD's instruction set manuals.
    pub(super) fn check_scalar_offset(&mut self, request: &Request<'p>) -> Result<(), Fault> {
        let offset = request.scalar_offset.unwrap_or(self.pool.constant(32, 0));
        if request.immediate < 0 {
            self.require(!offset.ult(offset.of((-request.immediate).into())), request.line, || {
                "the immediate and the offset register of a scalar load may sum to less than zero".into()
            })?;
        }
        let reason =
            "a scalar load drops the low bits of its base and of its offset register apart, and they may be set";
        if request.size < 4 {
            // The manuals say so only of words.
            self.suspect(is_multiple(offset, request.size), format!("line {}: {reason}", request.line));
            return Ok(());
        }
        self.require(is_multiple(offset, 4), request.line, || reason.into())
    }

    /// A flat access picks global memory, LDS or scratch by its register alone, which must therefore point into the object.
    pub(super) fn check_aperture(&mut self, request: &Request<'p>, placement: Placement) -> Result<(), Fault> {
        let region = &self.regions[placement.region];
        let register = region.at(placement.offset - request.immediate);
        let block = u32::try_from(request.immediate + 1).map_or(1 << 31, u32::next_power_of_two);
        let is_aligned = region.shows_alignment(placement.offset - request.immediate, block)
            || is_multiple(register, block).is_constant(1);
        if request.immediate > 0 && is_aligned {
            return Ok(());
        }
        let reaches = |(base, offsets): (&Term<'p>, &(i64, i64))| match request.immediate > 0 {
            true => !(register - (*base + base.of(offsets.0.into()))).sign(),
            false => !(*base + base.of(offsets.1.into()) - register).sign(),
        };
        let is_inside = region.inside.iter().map(reaches).fold(self.pool.truth(false), |any, one| any | one);
        self.require(is_inside, request.line, || {
            "a flat access picks its aperture without its offset, and its register may point outside the object".into()
        })
    }

    pub(super) fn check_volatile(&self, request: &Request<'p>, event: usize) -> Result<(), Fault> {
        let (event, line) = (&self.events[event], request.line);
        let missing: Vec<_> = (Policy::of_volatile(event.store, &self.target) - request.policy).modifiers().collect();
        match request.unit {
            Unit::Scalar if !request.policy.is_empty() => Err(Fault::unsupported(line, "a volatile scalar load")),
            _ if missing.is_empty() => Ok(()),
            _ => Err(Fault::wrong(
                line,
                format!(
                    "the volatile access on line {} of the IR needs `{}` to go past the caches",
                    event.line,
                    missing.join(" ")
                ),
            )),
        }
    }

    /// The scalar cache is cleared when a kernel or shader starts, but not for a call.
    pub(super) fn check_scalar_cache(
        &mut self,
        request: &Request<'p>,
        exposed: &[Cell],
        unplaced: usize,
    ) -> Result<(), Fault> {
        let reason = "a scalar load may miss what the function's caller has stored";
        match exposed.iter().find(|(region, _)| *region != unplaced) {
            _ if !self.is_called || exposed.is_empty() => {}
            Some(_) => return Err(Fault::wrong(request.line, reason)),
            None if self
                .regions
                .iter()
                .all(|region| region.read_first.keys().all(|at| region.invariant.contains(at))) => {}
            None => self.suspect(self.pool.truth(false), format!("line {}: {reason}", request.line)),
        }
        Ok(())
    }

    /// A load that XNACK replays, or a scalar load in flight, may see a later store. LLVM waits for the scalar load only
    /// if the two have one pointer, so two pointers that may be equal leave the verdict open.
    pub(super) fn check_overtaken(&mut self, request: &Request<'p>, stored: &[Cell]) -> Result<(), Fault> {
        for (line, is_replayed) in &request.overtakes {
            let reason = || format!("the load on line {line} may see the later store on line {}", request.line);
            let (mut meets, loaded) =
                (self.pool.truth(false), self.loads_by_line.get(line).map_or(&[][..], Vec::as_slice));
            self.budget.spend_on_bytes(loaded.len() * stored.len()).map_err(|error| error.on_line(request.line))?;
            for (&(region, offset), &(other, other_offset)) in
                loaded.iter().flat_map(|load| stored.iter().map(move |store| (load, store)))
            {
                let (region, other) = (&self.regions[region], &self.regions[other]);
                // A load that follows the store in the IR is meant to see it.
                let times = region.read_first.get(&offset).zip(other.last_store.get(&other_offset));
                if times.is_none_or(|(load, store)| load <= store)
                    && region.shares_space_with(other)
                    && !region.is_shielded(offset, other, other_offset)
                {
                    meets = meets | region.meets(offset, other, other_offset);
                }
            }
            match *is_replayed || meets.is_constant(1) && matches!(self.addressing, Addressing::Symbolic { .. }) {
                true => self.require(!meets, request.line, reason)?,
                false => self.suspect(!meets, format!("{} if their pointers overlap", reason())),
            }
        }
        Ok(())
    }
}

fn is_multiple(value: Term, of: u32) -> Term {
    (value & value.of(i128::from(of) - 1)).is_zero()
}
