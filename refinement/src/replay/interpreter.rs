//! Runs the IR for each work-item of a launch. A value that is not a constant term is one that the IR leaves open.

use super::memory::{Accessor, Cell, Initial, Memory, Object, Region, Stored, Use};
use crate::prover::hash;
use itertools::Itertools;
use lanesmith_bits::{Bv, Pool, Sampler, Term, Word};
use lanesmith_ir::{Access, Effect, Element, Exit, Flow, Frame, Host, HostError, Scalar, StepKind, Type};
use lanesmith_isa::Machine;
use std::time::Instant;

pub(super) type Value<'p> = Vec<Element<Term<'p>>>;

/// The instructions of all work-items together.
const MAX_STEPS: usize = 400_000;
/// The bytes of each pointer to dynamic LDS.
pub(super) const DYNAMIC_LDS_BYTES: u32 = 8192;
/// Each object has a slot of the addresses, and the first slot has none.
const SLOT_BITS: u32 = 20;
/// The upper word of the address of an object in global memory.
const OBJECT_APERTURE: u64 = 0x7f00;

pub(super) struct Item {
    pub arguments: Vec<Vec<Bv>>,
    pub ids: [u32; 3],
    pub group_ids: [u32; 3],
    /// Counted through the launch.
    pub group: usize,
    pub wave: usize,
    pub lane: u32,
}

pub(super) struct Launch<'f> {
    pub flow: &'f Flow,
    pub target: lanesmith_isa::Target,
    /// In the order of their groups, waves and lanes.
    pub items: Vec<Item>,
    /// The results of the intrinsics that point into the dispatch.
    pub pointers: Vec<(&'static str, u64)>,
    /// Whether the launch has its LDS to itself, and no callee that does nothing can be given to it.
    pub is_dispatch: bool,
    pub deadline: Instant,
}

pub(super) struct Thread<'p, 'f> {
    pub frame: Frame<'p, 'f>,
    block: usize,
    /// The instruction that runs next.
    pub next: usize,
    /// Set once it has returned.
    pub result: Option<Value<'p>>,
}

pub(super) struct Interpreter<'p, 'f, 'i> {
    pub pool: &'p Pool,
    pub launch: &'f Launch<'f>,
    pub initial: &'i mut Initial,
    pub memory: Memory<'p>,
    /// Knows the target's intrinsics.
    pub machine: Machine<'p>,
    /// Makes the choices of this run.
    pub choices: Sampler,
    /// The first run makes no error in any float.
    pub variant: u32,
    pub is_inexact: bool,
    /// A hash of the blocks and the addresses so far.
    pub path: u64,
    pub accessor: Accessor,
    pub step: usize,
    time: usize,
    objects: Vec<(usize, Object)>,
}

impl<'p, 'f, 'i> Interpreter<'p, 'f, 'i> {
    pub fn new(pool: &'p Pool, launch: &'f Launch, initial: &'i mut Initial, variant: u32) -> Self {
        let machine = Machine::new(pool, &launch.target, lanesmith_isa::Wave::full(pool, &launch.target));
        let (accessor, choices) = (Accessor { item: 0, group: 0, epoch: 0 }, Sampler::new(variant.into()));
        let (memory, objects) = Default::default();
        Self {
            pool,
            launch,
            initial,
            memory,
            machine,
            choices,
            variant,
            is_inexact: false,
            path: 0,
            accessor,
            step: 0,
            time: 0,
            objects,
        }
    }

    /// The result of each work-item. `None` if the run is undefined, or not certain, or cannot be followed.
    pub fn run(&mut self) -> Option<Vec<Value<'p>>> {
        let (launch, mut results) = (self.launch, Vec::new());
        for group in launch.items.chunk_by(|a, b| a.group == b.group) {
            let mut threads: Vec<_> = group.iter().map(|item| self.thread(item)).collect::<Option<_>>()?;
            (self.accessor.group, self.accessor.epoch) = (group[0].group, 0);
            while threads.iter().any(|thread| thread.result.is_none()) {
                let (mut first, mut rest) = (results.len(), &mut threads[..]);
                for wave in group.chunk_by(|a, b| a.wave == b.wave) {
                    self.run_wave(first, rest.split_off_mut(..wave.len())?)?;
                    first += wave.len();
                }
                // All work-items must come to one barrier, or none.
                threads.iter().map(|thread| thread.result.is_none().then_some(thread.next)).all_equal().then_some(())?;
                threads.iter_mut().for_each(|thread| thread.next += 1);
                self.accessor.epoch += 1;
            }
            results.extend(threads.into_iter().flat_map(|thread| thread.result));
        }
        Some(results)
    }

    fn thread(&mut self, item: &Item) -> Option<Thread<'p, 'f>> {
        let (flow, mut arguments) = (self.launch.flow, Vec::new());
        for (index, (parameter, scalars)) in flow.function.parameters.iter().zip(&item.arguments).enumerate() {
            arguments.push(match parameter.ty {
                Type::Scalar(Scalar::Pointer(3)) if self.launch.is_dispatch => {
                    let alignment = parameter.attributes.alignment.unwrap_or(1).max(4);
                    vec![self.object(index, 3, [DYNAMIC_LDS_BYTES.into(), alignment], None)?]
                }
                _ => scalars.iter().map(|scalar| self.pool.constant(scalar.width(), scalar.bits())).collect(),
            });
        }
        let (frame, undefined) = Frame::new(flow, self.pool, &arguments);
        undefined.is_constant(0).then(|| Thread { frame, block: 0, next: flow.blocks[0].steps.start, result: None })
    }

    /// The address of the object with this key.
    pub fn object(
        &mut self,
        key: usize,
        address_space: u32,
        [size, alignment]: [u64; 2],
        bytes: Option<&[u8]>,
    ) -> Option<Term<'p>> {
        let width = if matches!(address_space, 3 | 5) { 32 } else { 64 };
        if let Some((_, known)) = self.objects.iter().find(|(other, _)| *other == key) {
            return Some(self.pool.constant(width, known.address.into()));
        }
        let (slot, offset) = (self.objects.len() as u64 + 1, u64::from(self.choices.below(256)) * alignment);
        (offset.saturating_add(size) < 1 << SLOT_BITS && slot < 1 << 10).then_some(())?;
        let address = if width == 32 { 0 } else { OBJECT_APERTURE << 32 } + (slot << SLOT_BITS) + offset;
        self.objects.push((key, Object { address_space, address, size, bytes: bytes.map(<[u8]>::to_vec) }));
        Some(self.pool.constant(width, address.into()))
    }

    /// Runs the lanes until each has returned or come to a barrier.
    fn run_wave(&mut self, first: usize, threads: &mut [Thread<'p, 'f>]) -> Option<()> {
        loop {
            for (item, thread) in (first..).zip(threads.iter_mut()) {
                self.accessor.item = item;
                self.advance(thread)?;
            }
            let waiting = threads.iter().filter(|thread| thread.result.is_none() && !self.is_barrier(thread.next));
            let Some(step) = waiting.map(|thread| thread.next).min() else { return Some(()) };
            self.meet(step, first, threads)?;
        }
    }

    /// Runs one work-item until it needs others.
    fn advance(&mut self, thread: &mut Thread<'p, 'f>) -> Option<()> {
        let flow = self.launch.flow;
        while thread.result.is_none() {
            self.time += 1;
            (self.time < MAX_STEPS && (!self.time.is_multiple_of(256) || Instant::now() < self.launch.deadline))
                .then_some(())?;
            if thread.next == flow.blocks[thread.block].steps.end {
                self.leave_block(thread)?;
            } else if self.is_barrier(thread.next) || self.reads_lanes(thread.next) {
                break;
            } else {
                self.step = thread.next;
                thread.frame.values[self.step] = self.value(&mut thread.frame)?;
                thread.next += 1;
            }
        }
        Some(())
    }

    fn leave_block(&mut self, thread: &mut Thread<'p, 'f>) -> Option<()> {
        let (blocks, frame) = (&self.launch.flow.blocks, &mut thread.frame);
        let to = match &blocks[thread.block].exit {
            Exit::Unreachable => return None,
            Exit::Return(operand) => {
                let (value, undefined) =
                    operand.as_ref().map_or((Vec::new(), self.pool.truth(false)), |operand| frame.returned(operand));
                thread.result = Some(value);
                return undefined.is_constant(0).then_some(());
            }
            Exit::Branch { value: None, default, .. } => *default,
            Exit::Branch { value: Some(value), cases, default } => {
                let value = certain(frame.read(value)[0])?.bits();
                cases.iter().find(|(case, _)| *case == value).map_or(*default, |(_, block)| *block)
            }
        };
        let incoming = blocks[to]
            .phis
            .iter()
            .filter_map(|(phi, values)| Some((*phi, &values.iter().find(|(from, _)| *from == thread.block)?.1)));
        let values = incoming.map(|(phi, value)| (phi, frame.read(value))).collect_vec();
        values.into_iter().for_each(|(phi, value)| frame.values[phi] = value);
        (thread.block, thread.next, self.path) = (to, blocks[to].steps.start, hash((self.path, to)));
        Some(())
    }

    fn value(&mut self, frame: &mut Frame<'p, 'f>) -> Option<Value<'p>> {
        let (index, step) = (self.step, self.launch.flow.step(self.step));
        let outside = match (step.effect, step.kind) {
            (Some(Effect::Atomic(_)), _) => None,
            (Some(effect), _) => Some(self.effect(effect, &frame.operands(index))?),
            (_, StepKind::Intrinsic(name)) if name.starts_with("amdgcn.") => {
                self.intrinsic(name, &frame.operands(index))?
            }
            _ => None,
        };
        if outside.is_some() {
            return outside;
        }
        let elementary = self.elementary(&step, frame).map(|value| (value, self.pool.truth(false)));
        let (value, undefined) = elementary.or_else(|| frame.evaluate(index, self).ok())?;
        undefined.is_constant(0).then_some(())?;
        let mut value = value.into_iter().map(|element| self.chosen(element)).collect_vec();
        self.blur(&step, frame, &mut value);
        Some(value)
    }

    /// The first byte of an access, once all its bytes have been noted.
    pub fn locate(&mut self, address_space: u32, address: Term<'p>, size: u64, kind: Use) -> Option<Cell> {
        let (address, Accessor { item, group, .. }) = (address.value()?.bits() as u64, self.accessor);
        let slot = (address as u32 >> SLOT_BITS) as usize;
        let first = match address_space {
            3 if slot == 0 => (!self.launch.is_dispatch && address >= 0x8000 && address + size <= 0x10000)
                .then_some((Region::Shared, address))?,
            0 | 1 | 4 if address >> 32 != OBJECT_APERTURE => {
                (address.checked_add(size)? >> 47 == 0).then_some((Region::Global, address))?
            }
            _ => {
                let (_, object) = self.objects.get(slot.checked_sub(1)?)?;
                let offset = address.checked_sub(object.address).filter(|offset| offset + size <= object.size)?;
                let owner = match (address_space, object.address_space) {
                    (3, 3) => group,
                    (5, 5) => item,
                    (0 | 1 | 4, 0 | 1 | 4) if kind == Use::Read => 0,
                    _ => return None,
                };
                (Region::Object(slot - 1, owner), offset)
            }
        };
        self.path = hash((self.path, first));
        for cell in (first.1..first.1 + size).map(|at| (first.0, at)).filter(|_| address_space != 5) {
            (kind == Use::Read || self.initial.is_writable(cell)).then_some(())?;
            self.memory.note(cell, kind, self.accessor, self.initial)?;
        }
        Some(first)
    }

    pub fn read(&mut self, (region, start): Cell, ty: &Type) -> Option<Value<'p>> {
        if !matches!(region, Region::Object(..)) {
            self.initial.fill((region, start), ty);
        }
        let constant = |byte: u8| Element::defined(self.pool.constant(8, byte.into()));
        let byte = |at: u64| match (self.memory.stored.get(&(region, at)), region) {
            (Some(stored), _) => Some(stored.byte),
            (_, Region::Object(position, _)) => {
                let given = self.objects[position].1.bytes.as_ref().and_then(|bytes| bytes.get(at as usize));
                Some(given.map_or_else(|| self.open(8), |&byte| constant(byte)))
            }
            _ => self.initial.bytes.get(&(region, at)).map(|&byte| constant(byte)),
        };
        (start..start + ty.store_size()).map(byte).collect()
    }

    pub fn write(&mut self, (region, start): Cell, bytes: Value<'p>, ty: &Type) {
        for (offset, byte) in (0..).zip(bytes) {
            let format = ty.format().filter(|format| offset % u64::from(format.width() / 8) == 0);
            let is_fixed = self.initial.contended.get(&(region, start + offset)).copied().unwrap_or(true);
            let byte = if is_fixed { byte } else { self.open(8) };
            self.memory.stored.insert(
                (region, start + offset),
                Stored { byte, item: self.accessor.item, step: self.step, time: self.time, format },
            );
        }
    }

    /// What an atomic gives: nothing certain, where the order of the work-items decides it.
    pub fn observed(&self, first: Cell, bytes: Value<'p>) -> Value<'p> {
        let is_contended = (first.1..).take(bytes.len()).any(|at| self.initial.contended.contains_key(&(first.0, at)));
        if is_contended { bytes.iter().map(|_| self.open(8)).collect() } else { bytes }
    }

    fn is_atomic(&self) -> bool {
        self.launch.flow.step(self.step).effect.is_some()
    }
}

pub(super) fn certain(element: Element<Term>) -> Option<Bv> {
    element.bits.value().filter(|_| element.poison.is_constant(0))
}

impl<'p> Host<'p> for Interpreter<'p, '_, '_> {
    fn load(&mut self, access: Access<'p, '_>) -> Result<Value<'p>, HostError> {
        let kind = if self.is_atomic() { Use::Atomic(None) } else { Use::Read };
        let first = self.locate(access.address_space, access.address, access.size, kind).ok_or(HostError::Load)?;
        let bytes = self.read(first, access.ty).ok_or(HostError::Load)?;
        // A store to what is promised to be invariant is undefined.
        let is_changed = access.invariant && self.memory.stored.contains_key(&first);
        (!is_changed).then(|| if self.is_atomic() { self.observed(first, bytes) } else { bytes }).ok_or(HostError::Load)
    }

    fn store(&mut self, access: Access<'p, '_>, bytes: Value<'p>) -> Result<(), HostError> {
        let kind = if self.is_atomic() { Use::Atomic(Some(lanesmith_isa::AtomicOperation::Swap)) } else { Use::Write };
        let first = self.locate(access.address_space, access.address, access.size, kind).ok_or(HostError::Store)?;
        self.write(first, bytes, access.ty);
        Ok(())
    }

    fn target_intrinsic(&mut self, name: &str, arguments: &[Term<'p>], width: u32) -> Result<Term<'p>, HostError> {
        self.of_target(name, arguments, width)
            .filter(|value| value.width() == width)
            .ok_or_else(|| HostError::Intrinsic(name.into()))
    }
}
