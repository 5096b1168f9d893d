//! The machine's loads and stores, each byte paired with one of the IR's.

use super::budget::OverBudget;
use super::placing::Placement;
use super::state::{Event, Memory, Region};
use lanesmith_bits::{Role, Term, Variable, Word};
use lanesmith_ir::Element;
use lanesmith_isa::{Fault, Outcome, Request, Unit};

#[derive(Clone, Copy)]
enum Pairing {
    /// Matches this byte of a volatile access.
    Volatile {
        event: usize,
        byte: usize,
    },
    Plain {
        region: usize,
        offset: i64,
    },
    /// Matches no IR access, but is dereferenceable.
    Dereferenceable,
    /// Lies in no known region.
    Unplaced,
}

impl Event<'_> {
    fn byte_at(&self, region: usize, offset: i64) -> Option<usize> {
        usize::try_from(offset - self.offset).ok().filter(|&byte| region == self.region && byte < self.bytes.len())
    }

    pub(super) fn first_missing(&self) -> Option<usize> {
        self.performed.as_ref()?.iter().position(Option::is_none)
    }
}

impl Region<'_> {
    fn has(&self, offset: i64, store: bool) -> bool {
        if store { self.stored.contains(&offset) } else { self.accessed.contains(&offset) }
    }

    /// An aligned block never spans two pages, so one readable byte makes all of it readable.
    fn is_readable(&self, offset: i64) -> bool {
        let block = |&(at, alignment): &(i64, u64)| {
            let size = alignment.min(1 << 12) as i64;
            let start = offset - (offset - at).rem_euclid(size);
            start..start + size
        };
        let mut blocks = self.aligned.iter().map(block);
        blocks.any(|block| self.readable.iter().any(|range| range.start.max(block.start) < range.end.min(block.end)))
    }
}

impl<'p> Memory<'p> {
    /// Any address will do for `undef`, so an access goes there if it is due and fits nowhere else.
    fn placement_at_undef(
        &mut self,
        request: &Request,
        width: u32,
        store: bool,
        due: Option<usize>,
    ) -> Option<Placement> {
        let is_undef = |region: &Region| region.is_undef && region.base.width() == width;
        let due = due.map(|event| &self.events[event]).filter(|event| is_undef(&self.regions[event.region]));
        let (region, offset, whole) = match due {
            Some(event) => {
                let is_missing = |byte: &usize| {
                    event.performed.as_ref().is_some_and(|moved| moved.get(*byte).is_some_and(Option::is_none))
                };
                let byte = usize::try_from(request.immediate).ok().filter(is_missing).or(event.first_missing())?;
                (event.region, event.offset + byte as i64, event.bytes.len())
            }
            None => {
                let region =
                    self.regions.iter().position(|region| is_undef(region) && region.has(request.immediate, store))?;
                (region, request.immediate, self.regions[region].accessed.len())
            }
        };
        if whole > request.size as usize {
            self.ambiguity =
                Some("an access to an `undef` address is split, and its parts cannot be told apart".into());
        }
        Some(Placement { region, offset, is_guess: false })
    }

    fn pair(
        &mut self,
        request: &Request<'p>,
        address: Term<'p>,
        store: bool,
    ) -> Result<(Vec<Pairing>, Outcome<'p>), Fault> {
        let (line, span) = (request.line, 0..i64::from(request.size));
        let next = self.events.iter().position(|event| event.first_missing().is_some());
        let due = next.filter(|&event| self.events[event].store == store);
        let mut placements = self.placements(address, request.size).map_err(|error: OverBudget| error.on_line(line))?;
        let is_due = |placement: &Placement, at| {
            due.is_some_and(|due| self.events[due].byte_at(placement.region, placement.offset + at).is_some())
        };
        let fits = |placement: &Placement| {
            span.clone()
                .any(|at| is_due(placement, at) || self.regions[placement.region].has(placement.offset + at, store))
        };
        if !placements.iter().any(fits)
            && let Some(undef) = self.placement_at_undef(request, address.width(), store, due)
        {
            placements = vec![undef];
        }
        let (mut pairings, mut used, mut untimely) = (Vec::new(), Vec::new(), None);
        for at in span {
            let first = |pairing: &dyn Fn(usize, i64) -> Option<Pairing>| {
                placements
                    .iter()
                    .find_map(|placement| Some((*placement, pairing(placement.region, placement.offset + at)?)))
            };
            let volatile = first(&|region, offset| {
                let (event, byte) = (due?, self.events[due?].byte_at(region, offset)?);
                self.events[event].performed.as_ref()?[byte].is_none().then_some(Pairing::Volatile { event, byte })
            });
            let plain = first(&|region, offset| {
                self.regions[region].has(offset, store).then_some(Pairing::Plain { region, offset })
            });
            let dereferenceable = || {
                first(&|region, offset| {
                    (!store && self.regions[region].is_readable(offset)).then_some(Pairing::Dereferenceable)
                })
            };
            if volatile.is_some() && plain.is_some() {
                self.ambiguity =
                    Some(format!("line {line} may be a volatile access or a plain one to the same address"));
            }
            if volatile.or(plain).is_none() {
                let touches = |event: &&Event| {
                    placements.iter().any(|placement| event.byte_at(placement.region, placement.offset + at).is_some())
                };
                let mut volatile = self.events.iter().filter(|event| event.performed.is_some() && event.store == store);
                untimely = untimely.or(volatile.rfind(touches).map(|event| event.line));
            }
            let found = volatile.or(plain).or_else(dereferenceable);
            used.extend(found.map(|(placement, _)| placement).filter(|placement| !used.contains(placement)));
            pairings.push(found.map_or(Pairing::Unplaced, |(_, pairing)| pairing));
        }
        let is_useful =
            pairings.iter().any(|pairing| matches!(pairing, Pairing::Volatile { .. } | Pairing::Plain { .. }));
        if let Some(source_line) = untimely.filter(|_| store || !is_useful) {
            return Err(Fault::wrong(
                line,
                format!("the volatile access on line {source_line} of the IR is repeated or out of order"),
            ));
        }
        let is_generic_byte = |placement: &Placement| {
            let bytes = placement.offset..placement.offset + i64::from(request.size);
            self.regions[placement.region].generic.range(bytes).any(|(_, &is_generic)| is_generic)
        };
        let generic = used.iter().copied().find(is_generic_byte);
        if generic.is_some() && request.unit != Unit::Flat {
            return Err(Fault::wrong(line, "a flat pointer, which may point into LDS, is used as a global one"));
        }
        self.demand_placements(request, address, &used, store)?;
        let may_be_shared = generic.is_some() || used.is_empty() && self.regions.iter().any(Region::has_generic_bytes);
        self.check_alignment(request, address, &used, may_be_shared)?;
        if request.unit == Unit::Scalar {
            self.check_scalar_offset(request)?;
        }
        match generic {
            _ if request.unit != Unit::Flat || request.immediate == 0 || !may_be_shared => {}
            Some(placement) => self.check_aperture(request, placement)?,
            // An address that lies in no region may be wrong in any case, so this is no reason to stop.
            None => self.suspect(
                self.pool.truth(false),
                format!("line {line} adds an offset to a flat address of unknown aperture"),
            ),
        }
        let observed = |pairing: &Pairing| match *pairing {
            Pairing::Volatile { event, .. } => self.events[event].is_observed.then_some(event),
            _ => None,
        };
        let volatile = pairings.iter().find_map(observed);
        volatile.map_or(Ok(()), |event| self.check_volatile(request, event))?;
        Ok((pairings, Outcome { bytes: Vec::new(), may_be_shared, volatile }))
    }

    fn demand_placements(
        &mut self,
        request: &Request<'p>,
        address: Term<'p>,
        used: &[Placement],
        store: bool,
    ) -> Result<(), Fault> {
        let line = request.line;
        for placement in used.iter().filter(|placement| placement.is_guess) {
            self.demand(
                format!("the address on line {line}"),
                self.regions[placement.region].at(placement.offset),
                address,
            );
        }
        if store && used.iter().any(|placement| self.regions[placement.region].is_undef) {
            let left = self.undef_bytes_left.checked_sub(request.size as usize);
            self.undef_bytes_left = left.ok_or_else(|| Fault::wrong(line, "a store that the IR does not make"))?;
        }
        Ok(())
    }

    /// A new region for an access that is not placed, with the demand that the IR allows these bytes.
    fn unplaced(
        &mut self,
        request: &Request<'p>,
        address: Term<'p>,
        pairings: &[Pairing],
        store: bool,
    ) -> Result<usize, Fault> {
        let bytes: Vec<_> =
            (0..).zip(pairings).filter(|(_, pairing)| matches!(pairing, Pairing::Unplaced)).map(|(at, _)| at).collect();
        if bytes.is_empty() {
            return Ok(self.regions.len());
        }
        let accessed = Region::new(address);
        // An access that is placed in part has passed as a global one, so no flat pointer allows its other bytes.
        let is_global = request.unit != Unit::Flat && bytes.len() < pairings.len();
        let others = || {
            let neighbours = self.regions.iter().filter(|other| accessed.shares_space_with(other));
            neighbours.filter(|other| !(is_global && other.has_generic_bytes()))
        };
        if request.unit != Unit::Flat && others().any(Region::has_generic_bytes) {
            return Err(Fault::unsupported(
                request.line,
                "a global access that may stand for one through a flat pointer",
            ));
        }
        let mut ranges = Vec::new();
        for other in others() {
            let mut allowed =
                if store { other.stored.iter().map(|&at| at..at + 1).collect() } else { other.readable.clone() };
            allowed.dedup_by(|next, last| (last.end == next.start).then(|| last.end = next.end).is_some());
            ranges.extend(
                allowed.into_iter().map(|range| (other.at(range.start), address.of((range.end - range.start).into()))),
            );
        }
        self.budget
            .spend_on_bytes(ranges.len() * bytes.len())
            .map_err(|error: OverBudget| error.on_line(request.line))?;
        // A load may take the rest of a word in which it is allowed a byte.
        let is_allowed = |at: i64| {
            let byte = accessed.at(at);
            ranges.iter().fold(self.pool.truth(false), |any, &(start, size)| {
                let same_word = byte.high(byte.width() - 2).equals(start.high(byte.width() - 2)) & !size.is_zero();
                any | (byte - start).ult(size) | same_word & byte.truth(!store)
            })
        };
        let inside = bytes.into_iter().fold(self.pool.truth(true), |all, at| all & is_allowed(at));
        let verb = if store { "writes" } else { "reads" };
        self.demand(
            format!("whether line {} {verb} only where the IR {verb}", request.line),
            inside.truth(true),
            inside,
        );
        self.regions.push(accessed);
        Ok(self.regions.len() - 1)
    }

    fn undefined_byte(&self, request: &Request, what: String) -> Term<'p> {
        let name = format!("{what} that line {} reads", request.line);
        self.pool.declare(Variable { name, role: Role::UndefinedContents, per_lane: request.unit != Unit::Scalar }, 8)
    }

    /// The initial value of a byte that lies in no known region.
    fn initial_byte(&self, accessed: &Region<'p>, offset: i64, otherwise: Term<'p>) -> Result<Term<'p>, OverBudget> {
        self.budget.spend_on_bytes(self.regions.iter().map(|region| region.initial.len()).sum())?;
        let others = self.regions.iter().filter(|other| accessed.shares_space_with(other));
        let bytes = others
            .flat_map(|other| other.initial.iter().map(move |(&at, &byte)| (accessed.meets(offset, other, at), byte)));
        Ok(bytes.fold(otherwise, |rest, (meets, byte)| meets.select(byte, rest)))
    }
}

impl<'p> lanesmith_isa::Memory<'p> for Memory<'p> {
    fn load(&mut self, request: Request<'p>) -> Result<Outcome<'p>, Fault> {
        let Some(address) = self.address(&request)? else {
            return Ok(Outcome { bytes: self.reload(&request)?, ..Outcome::default() });
        };
        let (pairings, mut outcome) = self.pair(&request, address, false)?;
        let (unplaced, mut bytes) = (self.unplaced(&request, address, &pairings, false)?, Vec::new());
        outcome.may_be_shared |= unplaced < self.regions.len() && self.regions.iter().any(Region::has_generic_bytes);
        let unsupported = |error: OverBudget| error.on_line(request.line);
        let mut exposed = Vec::new();
        for (at, pairing) in (0..).zip(pairings) {
            let other = || self.undefined_byte(&request, format!("byte {} of those", request.immediate + at));
            let (region, offset, initial) = match pairing {
                Pairing::Dereferenceable => {
                    bytes.push(other());
                    continue;
                }
                Pairing::Volatile { event, byte } => {
                    bytes.push(self.events[event].bytes[byte].bits);
                    self.events[event].performed.iter_mut().for_each(|moved| moved[byte] = bytes.last().copied());
                    continue;
                }
                Pairing::Plain { region, offset } => {
                    (region, offset, self.regions[region].initial.get(&offset).copied().unwrap_or_else(other))
                }
                Pairing::Unplaced => {
                    (unplaced, at, self.initial_byte(&self.regions[unplaced], at, other()).map_err(unsupported)?)
                }
            };
            let read = &self.regions[region];
            if region == unplaced || read.read_first.contains_key(&offset) && !read.invariant.contains(&offset) {
                exposed.push((region, offset));
            }
            let current =
                self.machine_log.read(self, region, offset, || Element::defined(initial)).map_err(unsupported)?.bits;
            // The scalar cache does not see vector stores.
            let is_stale = || self.undefined_byte(&request, format!("the age of byte {at} of those")).bit(0);
            bytes.push(if request.unit == Unit::Scalar && current != initial {
                is_stale().select(initial, current)
            } else {
                current
            });
        }
        if request.unit == Unit::Scalar {
            self.check_scalar_cache(&request, &exposed, unplaced)?;
        }
        self.loads_by_line.insert(request.line, exposed);
        Ok(Outcome { bytes, ..outcome })
    }

    fn store(&mut self, request: Request<'p>, bytes: Vec<Term<'p>>) -> Result<Outcome<'p>, Fault> {
        let Some(address) = self.address(&request)? else {
            return self.spill(&request, bytes).map(|()| Outcome::default());
        };
        let (pairings, mut outcome) = self.pair(&request, address, true)?;
        let (unplaced, mut stored) = (self.unplaced(&request, address, &pairings, true)?, Vec::new());
        outcome.may_be_shared |= unplaced < self.regions.len() && self.regions.iter().any(Region::has_generic_bytes);
        for ((at, pairing), value) in (0..).zip(pairings).zip(bytes) {
            let (region, offset) = match pairing {
                Pairing::Volatile { event, byte } => {
                    let event = &mut self.events[event];
                    event.performed.iter_mut().for_each(|moved| moved[byte] = Some(value));
                    (event.region, event.offset + byte as i64)
                }
                Pairing::Plain { region, offset } => (region, offset),
                Pairing::Dereferenceable | Pairing::Unplaced => (unplaced, at),
            };
            self.machine_log.record(region, offset, Element::defined(value));
            stored.push((region, offset));
        }
        self.check_overtaken(&request, &stored).map(|()| outcome)
    }

    fn scratch_address(&mut self, line: u32, word: u8) -> Result<Term<'p>, Fault> {
        let address = self
            .scratch
            .relocated
            .ok_or_else(|| Fault::unsupported(line, "a scratch address that this system does not fill in"))?;
        Ok(address.field(32 * u32::from(word), 32))
    }
}
