//! The loads and stores of the IR.

use super::trace::{Access, Kind};
use super::tracer::{Tracer, Value};
use crate::event::{Drained, Location, Operation, Piece, Space};
use crate::layout::frame_address;
use crate::stuck::Stuck;
use crate::terms::{Origin, base_and_offset, joined, split};
use itertools::Itertools;
use lanesmith_bits::{Term, Word};
use lanesmith_ir::{self as ir, Effect, Element, Frame, HostError, Scalar, Synchronisation, Type};
use lanesmith_isa::{AtomicOperation, Policy};

/// An `alloca` is kept as values, so a larger one is not followed.
const MAX_ALLOCA_BYTES: u64 = 4096;
/// How many earlier events an access is compared with for a value that is known already.
const LOOKBACK: usize = 256;

pub(super) fn space_of(address_space: u32) -> Option<Space> {
    Some(match address_space {
        0 => Space::Flat,
        1 | 4 => Space::Global,
        3 => Space::Shared,
        5 => Space::Private,
        _ => return None,
    })
}

impl<'p, 'f> Access<'p, 'f> {
    pub(super) fn plain(location: Location<'p>, operation: Operation) -> Self {
        let (data, loaded, dead, policy, generic, object, aliasing) = Default::default();
        let [is_ordered, is_indivisible, is_invariant, is_last_use] = [false; 4];
        Self {
            location,
            operation,
            data,
            loaded,
            dead,
            alignment: 1,
            policy,
            is_ordered,
            is_indivisible,
            is_invariant,
            is_last_use,
            generic,
            object,
            aliasing,
        }
    }

    /// The value of a byte after the access, unless it may be poison.
    fn byte(&self, at: usize) -> Option<Element<Term<'p>>> {
        let low = 8 * at as u32;
        let piece = self.data.iter().find(|piece| (piece.low..piece.low + piece.value.bits.width()).contains(&low));
        let stored = piece.map(|piece| Element { bits: piece.value.bits.field(low - piece.low, 8), ..piece.value });
        stored.or(self.loaded.get(at).copied().map(Element::defined))
    }
}

impl<'p, 'f> Tracer<'p, 'f, '_> {
    pub fn access(&mut self, index: usize, frame: &mut Frame<'p, 'f>) -> Result<Value<'p>, Stuck> {
        self.private = frame.values.split_off(self.flow.value_count() + 1);
        let evaluated = frame.evaluate(index, self);
        frame.values.append(&mut self.private);
        let (value, undefined) = evaluated?;
        self.undefined_if(undefined);
        Ok(value)
    }

    pub fn allocate(&mut self, size: u64, alignment: u64, frame: &mut Frame<'p, 'f>) -> Result<Term<'p>, Stuck> {
        let step = self.flow.step(self.index);
        let offset = frame_address(self.start)
            .zip(self.setting.layout.allocas[self.allocas.len()].as_ref().map(|bytes| bytes.start));
        if size > MAX_ALLOCA_BYTES && offset.is_none() || step.ty.element_width() != 32 {
            return Err(step
                .place
                .unsupported(format!("an `alloca` of more than {MAX_ALLOCA_BYTES} bytes, or outside private memory"))
                .into());
        }
        let address = offset.map_or_else(
            || self.terms.variable(format!("%{}", step.name), 32, true),
            |(frame, offset)| frame + frame.of(offset.into()),
        );
        self.allocas.push(offset.is_none().then_some(address));
        self.undefined_if(!(address & address.of(i128::from(alignment) - 1)).is_zero());
        frame.values.push(
            (0..if offset.is_none() { size.div_ceil(4) } else { 0 })
                .map(|_| Element::defined(self.terms.undef(32)))
                .collect(),
        );
        Ok(address)
    }

    /// The `alloca` that an access of so many bytes lies in, and its offset there.
    fn in_alloca(&mut self, address: Term<'p>, size: u64) -> Option<(usize, Term<'p>)> {
        let object = self.flow.object_of(self.index).filter(|&object| object >= self.flow.function.parameters.len())?;
        let is_alloca = |index: &usize| matches!(self.flow.step(*index).effect, Some(Effect::Alloca { .. }));
        let number = Some(object)
            .filter(is_alloca)
            .map(|end| (self.flow.function.parameters.len()..end).filter(is_alloca).count())?;
        let offset = address - self.allocas[number].filter(|_| address.width() == 32)?;
        if let Some(last) =
            (4 * self.private[number].len() as u64).checked_sub(size).filter(|_| offset.value().is_none())
        {
            self.undefined_if(offset.of(last.into()).ult(offset));
        }
        Some((number, offset))
    }

    /// The bytes of an `alloca` that one byte of an access may be, each with the condition.
    fn reached(&self, alloca: usize, offset: Term<'p>, byte: u64, alignment: u64) -> Vec<(usize, Term<'p>)> {
        let size = 4 * self.private[alloca].len() as u64;
        let starts = match base_and_offset(offset) {
            (base, start) if base.is_constant(0) => Vec::from_iter(u64::try_from(start).ok()),
            _ => (0..size).step_by(alignment.min(4) as usize).collect(),
        };
        let inside = starts.into_iter().filter(|start| start + byte < size);
        inside.map(|start| ((start + byte) as usize, offset.is(start.into()))).collect()
    }

    fn described(&self, access: &ir::Access<'p, '_>, operation: Operation) -> Result<Access<'p, 'f>, HostError> {
        let unknown = || HostError::Memory(format!("an access in address space {}", access.address_space).into());
        let (space, step) = (space_of(access.address_space).ok_or_else(unknown)?, self.flow.step(self.index));
        let (address, size) = (self.terms.resolved(access.address), access.size as u32);
        let is_observed = access.volatile && matches!(access.address_space, 0 | 1) && !access.invariant;
        let policy = Policy::of_volatile(operation == Operation::Store, self.start.machine.target());
        Ok(Access {
            alignment: access.alignment,
            policy: if is_observed && step.effect.is_none() { policy } else { Policy::empty() },
            is_last_use: step.is_last_use,
            is_ordered: access.volatile || step.effect.is_some(),
            is_indivisible: step.effect.is_some(),
            is_invariant: (access.invariant || access.address_space == 4) && operation == Operation::Load,
            generic: access.is_generic.then(|| access.inbounds_bases.to_vec()),
            object: self.object(),
            aliasing: step.aliasing(),
            ..Access::plain(Location { space, address, size, resource: Vec::new(), format: None }, operation)
        })
    }

    /// Only parameters and variables are objects. A pointer that is loaded may be based on either.
    fn object(&self) -> Option<(usize, bool)> {
        let (object, function) = (self.flow.object_of(self.index)?, &self.flow.function);
        match function.parameters.get(object) {
            Some(parameter) => Some((object, parameter.attributes.noalias)),
            None => match self.flow.step(object).effect? {
                Effect::Alloca { .. } => Some((object, true)),
                // The pointers that a kernel is given to LDS are dynamic, and all dynamic variables have one address.
                &Effect::Address(variable) => {
                    let variable = &self.flow.variables[variable];
                    let is_static = variable.address_space == 3 && variable.size > 0;
                    is_static.then_some((object, true))
                }
                _ => None,
            },
        }
    }

    /// A variable for each element of a loaded value, as bytes.
    pub fn fresh_bytes(&self, access: &Access<'p, 'f>, ty: &Type) -> Vec<Term<'p>> {
        let (Location { address, size, resource, .. }, name) = (&access.location, self.flow.step(self.index).name);
        let is_uniform = !access.writes() && resource.iter().chain([address]).all(|&part| self.terms.is_uniform(part));
        let step = ty.scalar().map(Scalar::width).filter(|width| width % 8 == 0).unwrap_or(32) / 8;
        let element = |first: u32| {
            let origin = Origin::Loaded { address: *address + address.of(first.into()) };
            let is_uniform = is_uniform && access.location.space != Space::Private && access.generic.is_none();
            let variable = self.terms.variable_from(
                origin,
                format!("%{name}[{}]", first / step),
                8 * step.min(size - first),
                is_uniform,
            );
            self.terms.notes.borrow_mut().floats.extend(ty.format().map(|format| (variable, format)));
            split(variable, 8)
        };
        (0..*size).step_by(step as usize).flat_map(element).collect()
    }

    /// The bytes that earlier accesses show a plain load to find.
    fn known_bytes(&self, load: &Access<'p, 'f>) -> Vec<Option<Element<Term<'p>>>> {
        let mut bytes = vec![None; load.location.size as usize];
        for event in self.trace.events.iter().rev().take(LOOKBACK).filter(|event| event.guard.meets(self.guard)) {
            let earlier = match &event.kind {
                Kind::Access(earlier) if !earlier.is_ordered && self.guard.implies(event.guard) => Some(earlier),
                _ => None,
            };
            match earlier.and_then(|earlier| Some((earlier, earlier.distance_to(load)?))) {
                Some((earlier, distance)) => {
                    for (at, byte) in
                        (distance..).zip(&mut bytes).filter(|(at, _)| (0..earlier.location.size.into()).contains(at))
                    {
                        *byte = byte.or_else(|| earlier.byte(at as usize));
                    }
                }
                None if event.may_interfere_with(load) => break,
                None => {}
            }
        }
        bytes
    }

    /// Marks the bytes of earlier stores that this one overwrites before anything can read them.
    fn bury(&mut self, store: &Access<'p, 'f>) {
        let guard = self.guard;
        for event in self.trace.events.iter_mut().rev().take(LOOKBACK).filter(|event| event.guard.meets(guard)) {
            let interferes = event.may_interfere_with(store);
            match &mut event.kind {
                Kind::Access(earlier) if earlier.operation == Operation::Store && !earlier.is_ordered => {
                    let distance = store.distance_to(earlier).filter(|_| event.guard == guard);
                    for (at, is_dead) in distance.into_iter().flat_map(|distance| distance..).zip(&mut earlier.dead) {
                        *is_dead |= (0..store.location.size.into()).contains(&at);
                    }
                }
                _ if interferes => break,
                _ => {}
            }
        }
    }

    pub fn atomic_access(
        &self,
        location: Location<'p>,
        operation: AtomicOperation,
        data: Vec<Piece<'p>>,
        ty: &Type,
    ) -> Access<'p, 'f> {
        let access = Access {
            data,
            alignment: location.size.into(),
            is_ordered: true,
            is_indivisible: true,
            generic: (location.space == Space::Flat).then(Vec::new),
            object: self.object(),
            ..Access::plain(location, Operation::Update(operation))
        };
        Access { loaded: self.fresh_bytes(&access, ty), ..access }
    }

    /// Emits an access with what its ordering asks for around it.
    pub fn perform(&mut self, mut access: Access<'p, 'f>, order: Option<&Synchronisation>) -> Result<(), ir::Problem> {
        let (operation, space) = (access.operation, access.location.space);
        access.dead = vec![false; access.location.size as usize];
        let Some(model) = order.map(|order| self.model(order, Some(space))).transpose()? else {
            let is_observed = access.is_ordered && matches!(space, Space::Flat | Space::Global) && !access.is_invariant;
            self.emit(Kind::Access(access));
            if is_observed {
                let is_load = operation == Operation::Load;
                self.emit(Kind::Wait(Drained { loads: is_load, stores: !is_load, ..Drained::default() }));
            }
            return Ok(());
        };
        access.policy = model.policy(operation, space);
        self.release(&model, Some(operation));
        self.emit(Kind::Access(access));
        self.acquire(&model, Some((operation, space)));
        Ok(())
    }

    fn perform_plain(&mut self, access: Access<'p, 'f>) -> Result<(), HostError> {
        let order =
            if let Some(Effect::Atomic(order)) = self.flow.step(self.index).effect { Some(order) } else { None };
        self.perform(access, order).map_err(|problem| HostError::Memory(problem.message.into()))
    }

    pub fn load_bytes(&mut self, given: ir::Access<'p, '_>) -> Result<Value<'p>, HostError> {
        let address = self.terms.resolved(given.address);
        if let Some((alloca, offset)) = self.in_alloca(address, given.size) {
            let held = |at: usize| self.private[alloca][at / 4].bits.field(8 * (at % 4) as u32, 8);
            let byte = |byte| {
                let mut cases = self.reached(alloca, offset, byte, given.alignment).into_iter();
                let first = cases.next().map_or_else(|| self.terms.undef(8), |(at, _)| held(at));
                Element::defined(cases.fold(first, |rest, (at, is_there)| is_there.select(held(at), rest)))
            };
            return Ok((0..given.size).map(byte).collect());
        }
        self.start.note_load(address, given.size);
        let mut access = self.described(&given, Operation::Load)?;
        if let Some(bytes) = self.surroundings.read(address, access.location.size, Some(given.alignment)) {
            return Ok(bytes.into_iter().map(Element::defined).collect());
        }
        let known = if access.is_ordered { Vec::new() } else { self.known_bytes(&access) };
        let fresh = self.fresh_bytes(&access, given.ty).into_iter().enumerate();
        let bytes =
            fresh.map(|(at, byte)| known.get(at).copied().flatten().unwrap_or(Element::defined(byte))).collect_vec();
        access.loaded = bytes.iter().map(|byte| byte.bits).collect();
        self.perform_plain(access).map(|()| bytes)
    }

    pub fn store_bytes(&mut self, given: ir::Access<'p, '_>, bytes: Value<'p>) -> Result<(), HostError> {
        let bytes = self.resolved(bytes);
        if let Some((alloca, offset)) = self.in_alloca(self.terms.resolved(given.address), given.size) {
            for (byte, value) in (0..).zip(bytes) {
                for (at, is_there) in self.reached(alloca, offset, byte, given.alignment) {
                    let (word, low) = (&mut self.private[alloca][at / 4].bits, 8 * (at % 4) as u32);
                    *word = word.with_field(low, is_there.select(value.bits, word.field(low, 8)));
                }
            }
            return Ok(());
        }
        let step = given.ty.scalar().map(Scalar::width).filter(|width| width % 8 == 0).unwrap_or(32) / 8;
        let runs = bytes.chunks(step as usize).flat_map(|element| element.chunk_by(|a, b| a.poison == b.poison));
        let whole = |run: &[Element<Term<'p>>]| Element {
            bits: joined(run.iter().map(|byte| byte.bits)),
            poison: run[0].poison,
        };
        let access =
            Access { data: Piece::of(&runs.map(whole).collect_vec(), 0), ..self.described(&given, Operation::Store)? };
        if !access.is_ordered {
            self.bury(&access);
        }
        self.perform_plain(access)
    }
}
