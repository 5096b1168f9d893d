//! The IR's loads and stores.

use super::state::{Addressing, Byte, Event, Memory, Region};
use crate::{AccessError, Effects};
use lanesmith_bits::{Role, Term, Variable, Word};
use lanesmith_ir::{Access, Element, Function, Origin, Scalar, Type};
use std::ops::Range;
use std::rc::Rc;

/// The bytes of one variable or one claim: an element where that is whole bytes.
fn step(ty: &Type) -> usize {
    ty.scalar().map(Scalar::width).filter(|width| width % 8 == 0).map_or(4, |width| width as usize / 8)
}

/// The variables in which the checker holds the bytes of a load: the offsets of each, and its name in a counterexample.
pub fn loaded_parts(access: &Access) -> Vec<(Range<usize>, String)> {
    let (step, size) = (step(access.ty), access.size as usize);
    let part = |first: usize| {
        let index = if size <= step { String::new() } else { format!("[{}]", first / step) };
        (first..size.min(first + step), format!("the memory behind %{}{index}", access.name))
    };
    (0..size).step_by(step).map(part).collect()
}

fn is_observed(access: &Access) -> bool {
    matches!(access.address_space, 0 | 1) && !access.invariant
}

impl<'p> Memory<'p> {
    fn region(&mut self, base: Term<'p>, is_undef: bool, argument: Option<(usize, bool)>) -> usize {
        let is_same = |region: &Region| (region.base, region.is_undef, region.argument) == (base, is_undef, argument);
        self.regions.iter().position(is_same).unwrap_or_else(|| {
            self.regions.push(Region { is_undef, argument, ..Region::new(base) });
            self.regions.len() - 1
        })
    }

    fn note_inside(&mut self, region: usize, pointer: Term<'p>) {
        let (base, offset) = self.split(pointer);
        let (least, greatest) = self.regions[region].inside.entry(base).or_insert((offset, offset));
        (*least, *greatest) = (offset.min(*least), offset.max(*greatest));
    }

    /// Finds the region of an access, and notes what the access shows about it.
    fn enter(
        &mut self,
        function: &Function,
        access: &Access<'p, '_>,
        store: bool,
    ) -> Result<(usize, i64), AccessError> {
        match access.address_space {
            3 if function.accesses(0) => return Err(AccessError::FlatAndLds),
            0 | 1 | 3 | 4 => {}
            5 => return Err(AccessError::PrivateMemory),
            space => return Err(AccessError::AddressSpace(space)),
        }
        let (base, offset) = self.split(access.address);
        let parameter = if let Origin::Parameter(index) = access.origin {
            Some((index, &function.parameters[index]))
        } else {
            None
        };
        let argument = parameter
            .filter(|(_, parameter)| {
                parameter.attributes.by_reference.is_none() && matches!(self.addressing, Addressing::Symbolic { .. })
            })
            .map(|(index, parameter)| (index, parameter.attributes.noalias));
        let index = self.region(base, access.origin == Origin::Undef, argument);
        self.budget.spend(self.regions.len()).map_err(|error| AccessError::OverBudget(error.into()))?;
        for pointer in [access.address].iter().chain(access.inbounds_bases).filter(|_| access.is_generic) {
            self.note_inside(index, *pointer);
        }
        let (region, aliasing) =
            (&mut self.regions[index], access.aliasing.map(|known| (Rc::new(known.clone()), store)));
        for at in offset..offset + access.size as i64 {
            *region.generic.entry(at).or_insert(true) &= access.is_generic;
            if let Some(new) = &aliasing {
                let known = region.aliasing.entry(at).or_default();
                known.extend((!known.contains(new)).then(|| new.clone()));
            }
        }
        region.aligned.push((offset, access.alignment));
        region.readable.push(offset..offset + access.size.next_multiple_of(access.alignment.min(1 << 12)) as i64);
        Ok((index, offset))
    }

    /// Notes what the attributes of a pointer argument promise.
    pub(crate) fn promise(&mut self, function: &Function, index: usize, pointer: Term<'p>) {
        let attributes = &function.parameters[index].attributes;
        if attributes.alignment.is_some() || attributes.dereferenceable > 0 {
            let (base, offset) = self.split(pointer);
            let argument =
                matches!(self.addressing, Addressing::Symbolic { .. }).then_some((index, attributes.noalias));
            let index = self.region(base, false, argument);
            self.regions[index].aligned.push((offset, attributes.alignment.unwrap_or(1)));
            self.regions[index].readable.push(offset..offset + attributes.dereferenceable.min(1 << 30) as i64);
            if attributes.dereferenceable > 0 {
                self.note_inside(index, pointer);
            }
        }
    }
}

impl<'p> Effects<'p> for Memory<'p> {
    fn hold_arguments(&mut self, pointer: Term<'p>, bytes: Vec<(i64, Term<'p>)>, size: u64) {
        let (base, start) = self.split(pointer);
        let index = self.region(base, false, None);
        let region = &mut self.regions[index];
        region.aligned.push((start, 16));
        region.readable.push(start..start + size.next_multiple_of(16) as i64);
        region.initial.extend(bytes.iter().map(|&(offset, byte)| (start + offset, byte)));
        region.accessed.extend(bytes.iter().map(|(offset, _)| start + offset));
        region.invariant.extend(start..start + size as i64);
    }

    fn load(&mut self, function: &Function, access: Access<'p, '_>) -> Result<Vec<Byte<'p>>, AccessError> {
        let ((index, offset), size) = (self.enter(function, &access, false)?, access.size as usize);
        let mut fresh = Vec::new();
        for (bytes, name) in loaded_parts(&access) {
            let per_lane = access.address.is_per_lane() || access.origin == Origin::Undef;
            let count = bytes.len() as u32;
            let variable = self.pool.declare(Variable { name, role: Role::Input, per_lane }, 8 * count);
            self.loaded.push((variable, access.address));
            fresh.extend((0..count).map(|byte| variable.field(8 * byte, 8)));
        }
        if access.volatile {
            let bytes: Vec<_> = fresh.into_iter().map(Element::defined).collect();
            let (line, performed) = (access.place.line, Some(vec![None; size]));
            self.events.push(Event {
                line,
                store: false,
                region: index,
                offset,
                bytes: bytes.clone(),
                step: step(access.ty),
                is_observed: is_observed(&access),
                performed,
            });
            return Ok(bytes);
        }
        let (region, span) = (&mut self.regions[index], offset..offset + size as i64);
        region.accessed.extend(span.clone());
        for at in span.clone().filter(|at| !region.stored.contains(at)) {
            region.read_first.entry(at).or_insert(self.events.len());
        }
        region.invariant.extend(span.clone().filter(|_| access.invariant || access.address_space == 4));
        let initial: Vec<_> =
            span.clone().zip(fresh).map(|(at, byte)| *region.initial.entry(at).or_insert(byte)).collect();
        let bytes =
            span.zip(initial).map(|(at, byte)| self.source_log.read(self, index, at, || Element::defined(byte)));
        bytes.collect::<Result<_, _>>().map_err(|error| AccessError::OverBudget(error.into()))
    }

    fn store(&mut self, function: &Function, access: Access<'p, '_>, bytes: Vec<Byte<'p>>) -> Result<(), AccessError> {
        let (index, offset) = self.enter(function, &access, true)?;
        let region = &mut self.regions[index];
        for (at, &byte) in (offset..).zip(&bytes) {
            self.source_log.record(index, at, byte);
            region.last_store.insert(at, self.events.len());
            if !access.volatile {
                region.accessed.insert(at);
                region.stored.insert(at);
            }
        }
        self.undef_bytes_left += if region.is_undef { bytes.len() } else { 0 };
        let (line, performed) = (access.place.line, access.volatile.then(|| vec![None; bytes.len()]));
        self.events.push(Event {
            line,
            store: true,
            region: index,
            offset,
            bytes,
            step: step(access.ty),
            is_observed: is_observed(&access),
            performed,
        });
        Ok(())
    }
}
