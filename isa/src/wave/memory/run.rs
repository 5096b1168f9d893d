//! Moves the data of an access, lane by lane in rising order.

use super::address::{Addressing, Paths, scalar_path};
use super::atomic::AtomicUpdate;
use super::path::{MAX_WORDS, Path, disputed, value};
use super::transpose::{Row, transposed};
use crate::wave::registers::{Exec, in_lane, set_lane, set_scalars};
use crate::wave::state::{LaneAccess, Space, WaveState};
use crate::{AccessKind, Atomic, Fault, Features, MemoryAccess, Operand, Register, Unit};
use lanesmith_bits::Word;

pub(in crate::wave) fn run<S: WaveState>(access: &MemoryAccess, state: &mut S) -> Result<(), Fault> {
    if let AccessKind::Cache(_) = access.kind {
        return Ok(());
    }
    let immediate = |part: usize| match access.kind {
        AccessKind::ToLds { offset } => offset,
        _ => access.parts[part].1,
    };
    if access.unit == Unit::Scalar {
        let paths = [Some(scalar_path(state, access, immediate(0))), None, None];
        return Lane { access, number: 0, active: state.constant(1, 1), state }.transfer(&[paths]);
    }
    let exec = Exec::of(state);
    if state.known(exec.mask) == Some(0) {
        return Ok(());
    }
    let addressing = Addressing::new(state, access)?;
    match access.kind {
        AccessKind::Append { consumes } => return append(access, state, exec, consumes),
        AccessKind::Transposed(bits) => return transpose(access, state, &addressing, exec.mask, bits),
        _ => {}
    }
    for (number, active) in exec.lanes() {
        let first = addressing.paths(state, number, active, immediate(0))?;
        if access.parts.len() == 2 {
            let second = addressing.paths(state, number, active, immediate(1))?;
            Lane { access, state, number, active }.transfer(&[first, second])?;
        } else {
            Lane { access, state, number, active }.transfer(std::slice::from_ref(&first))?;
        }
    }
    Ok(())
}

/// One lane of an access, or the scalar unit.
struct Lane<'a, S: WaveState> {
    access: &'a MemoryAccess,
    state: &'a mut S,
    number: u32,
    active: S::Word,
}

impl<S: WaveState> Lane<'_, S> {
    /// `paths` has the bytes of each part.
    fn transfer(mut self, paths: &[Paths<S::Word>]) -> Result<(), Fault> {
        let access = self.access;
        match access.kind {
            AccessKind::Atomic(atomic) => self.atomic(atomic, paths),
            AccessKind::ToLds { offset } => self.load_to_lds(&paths[0], offset),
            AccessKind::Block => self.block(&paths[0]),
            _ => access.parts.iter().zip(paths).try_for_each(|(&(data, _), paths)| match access.store {
                true => self.store(paths, data, access.size),
                false => self.load(paths, data, access.size),
            }),
        }
    }

    fn write(&mut self, register: Register, value: S::Word) {
        match register.is_vector() {
            true => set_lane(self.state, register, self.number, self.active, value),
            false => set_scalars(self.state, register, value),
        }
    }

    /// Loads into `words`, which start as zero. A narrow value is extended.
    fn fetch(&mut self, paths: &Paths<S::Word>, size: u32, words: &mut [S::Word]) -> Result<(), Fault> {
        for (position, path) in paths.iter().flatten().enumerate() {
            if position == 0 {
                path.load(self.state, size, words)?;
                continue;
            }
            let mut others = [words[0]; MAX_WORDS];
            path.load(self.state, size, &mut others[..words.len()])?;
            words.iter_mut().zip(others).for_each(|(word, other)| *word = *word | other);
        }
        if self.access.signed {
            words[0] = words[0].low(8 * size).sext(32);
        }
        Ok(())
    }

    fn load(&mut self, paths: &Paths<S::Word>, data: Register, size: u32) -> Result<(), Fault> {
        let words = &mut [self.state.constant(32, 0); MAX_WORDS][..data.count.into()];
        self.fetch(paths, size, words)?;
        if let Some(half) = self.access.half {
            let other = match self.state.target().d16_loads_keep_other_half() {
                true => self.state.vector(data, self.number),
                false => self.state.unconstrained(words[0].of(0)),
            };
            words[0] = other.with_field(16 * u32::from(half), words[0].low(16));
        }
        data.words().zip(words).for_each(|(register, value)| self.write(register, *value));
        Ok(())
    }

    fn store(&mut self, paths: &Paths<S::Word>, data: Register, size: u32) -> Result<(), Fault> {
        let words = &mut [self.state.constant(32, 0); 4][..data.count.into()];
        data.words()
            .zip(words.iter_mut())
            .for_each(|(register, slot)| *slot = in_lane(self.state, Operand::Register(register), 1, self.number));
        if size < 4 {
            words[0] = words[0].field(16 * u32::from(self.access.half.unwrap_or(0)), 8 * size).zext(32);
        }
        paths.iter().flatten().try_for_each(|path| path.store(self.state, size, words))
    }

    /// Each lane has a word of LDS, or four if it loads more than one.
    fn load_to_lds(&mut self, paths: &Paths<S::Word>, offset: i64) -> Result<(), Fault> {
        let size = self.access.size;
        let words = &mut [self.state.constant(32, 0); 4][..size.div_ceil(4) as usize];
        self.fetch(paths, size, words)?;
        let width = if self.state.target().has(Features::GFX950) { 18 } else { 16 };
        let base = self.state.scalar(Register::M0).low(width).zext(32);
        let address = base + base.of(i128::from(offset) + i128::from(self.number * if size > 4 { 16 } else { 4 }));
        Path::linear(Space::Shared, Some(self.number), self.active, address.zext(64)).store(
            self.state,
            size.max(4),
            words,
        )
    }

    fn block(&mut self, paths: &Paths<S::Word>) -> Result<(), Fault> {
        let (mask, active) = (self.state.scalar(Register::M0), self.active);
        for (data, index) in self.access.parts[0].0.words().zip(0..) {
            self.active = active & mask.bit(index);
            if self.state.known(self.active) != Some(0) {
                let paths = paths.map(|path| path.map(|path| Path { enabled: self.active, ..path.after(4 * index) }));
                if self.access.store { self.store(&paths, data, 4) } else { self.load(&paths, data, 4) }?;
            }
        }
        Ok(())
    }

    fn atomic(&mut self, Atomic { operation, second, result }: Atomic, paths: &[Paths<S::Word>]) -> Result<(), Fault> {
        let (access, target) = (self.access, *self.state.target());
        let zero = self.state.constant(8 * access.size, 0);
        let mut olds = [zero; 2];
        for ((&(data, _), paths), old) in access.parts.iter().zip(paths).zip(&mut olds) {
            let [operand, second] = [Some(data), second].map(|data| {
                data.map_or(zero, |data| value(self.state, Operand::Register(data), self.number).low(zero.width()))
            });
            let free = if operation.is_float() { self.state.unconstrained(zero) } else { zero };
            for path in paths.iter().flatten() {
                if !path.is_contiguous(self.state, 0, access.size) {
                    return Err(Fault::unsupported(
                        self.state.line(),
                        "an atomic that may span interleaved words of scratch",
                    ));
                }
                let path = path.checked_whole(self.state, access.size);
                let update = AtomicUpdate { operation, operand, second, free, space: path.space, target };
                let found = self.state.update(path.access(path.enabled, 0, access.size), &|old| update.apply(old))?;
                *old = path.enabled.select(found, *old);
            }
        }
        let words = olds.into_iter().flat_map(|old| (0..old.width()).step_by(32).map(move |low| old.field(low, 32)));
        result
            .into_iter()
            .flat_map(Register::words)
            .zip(words)
            .for_each(|(register, value)| self.write(register, value));
        Ok(())
    }
}

fn append<S: WaveState>(
    access: &MemoryAccess,
    state: &mut S,
    exec: Exec<S::Word>,
    consumes: bool,
) -> Result<(), Fault> {
    let (data, offset) = access.parts[0];
    // llc puts the counter's address in M0, but the manuals take no address from the low half of that.
    let offset = state.constant(32, offset as u64);
    let with_m0 = state.scalar(Register::M0) + offset;
    let address = disputed(state, with_m0, offset).zext(64);
    let count = exec.lanes().fold(offset.of(0), |count, (_, active)| count + active.zext(32));
    let lane = exec.lanes().next().map(|(first, _)| first);
    let counter = LaneAccess { space: Space::Shared, lane, enabled: !exec.mask.is_zero(), address, size: 4 };
    let old = state.update(counter, &|old| if consumes { old - count } else { old + count })?;
    exec.lanes().for_each(|(lane, active)| set_lane(state, data, lane, active, old));
    Ok(())
}

fn transpose<S: WaveState>(
    access: &MemoryAccess,
    state: &mut S,
    addressing: &Addressing<S::Word>,
    exec: S::Word,
    bits: u32,
) -> Result<(), Fault> {
    let (lanes, (data, offset)) = (state.target().wave_size(), access.parts[0]);
    if state.known(exec.is(-1)) != Some(1) {
        return Err(Fault::unsupported(state.line(), "a transposing load while some lanes may be inactive"));
    }
    let (active, zero) = (exec.truth(true), state.constant(32, 0));
    let mut loaded: [Row<S::Word>; 64] = [[zero; 4]; 64];
    for number in 0..if access.unit == Unit::Shared { lanes } else { 32 } {
        let paths = addressing.paths(state, number, active, offset)?;
        let row = &mut loaded[number as usize][..access.size as usize / 4];
        Lane { access, state, number, active }.fetch(&paths, access.size, row)?;
    }
    for lane in 0..lanes {
        let row = transposed(&loaded, access.unit, access.size, bits, lane, data.count.into());
        data.words().zip(row).for_each(|(register, value)| state.set_vector(register, lane, value));
    }
    Ok(())
}
