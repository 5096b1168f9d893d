//! The fast path of vector ALU instructions: all lanes at once, by the SIMD loops of their opcodes.

use super::alu::Operands;
use super::lanes::{Lanes, lanes_of, mask_of};
use super::registers::Registers;
use crate::decoded::{Reading, Source, VectorOperation};
use crate::shadowed::Shadowed;
use crate::unwritten::{Origin, Storage};
use lanesmith_bits::{Format, Kernel, Lane, Simd, Word};
use lanesmith_isa::{Operand, Part, Register, Target, Traits, Ty, op};
use lanesmith_simd::{Wanted, compute, compute_pair};

/// Room for the operands and results of one instruction, which a thread uses again and again.
#[derive(Default)]
pub(crate) struct Workspace {
    /// The low and high words of each source that is not simply a vector register.
    sources: [[Lanes; 2]; 3],
    flags: Lanes,
    /// The second is for the other half of a pair.
    results: [Results; 2],
}

struct Results {
    words: [Lanes; 2],
    mask: u64,
    /// Sets of lanes, each with the undefined bits of its result. Empty if all are defined.
    undefined: Vec<(u64, u64)>,
    undefined_mask: u64,
    origin: Origin,
}

impl Default for Results {
    fn default() -> Self {
        let origin = Origin::unread(Storage::Lds);
        Self { words: Default::default(), mask: 0, undefined: Vec::new(), undefined_mask: 0, origin }
    }
}

/// One instruction, or the two of a pair, on a wave of `N` lanes whose EXEC is defined.
pub(super) struct OnLanes<'o, const N: usize> {
    pub operations: &'o [VectorOperation],
    pub exec: u64,
    pub has_default_mode: bool,
    pub line: u32,
    pub simd: Simd,
    pub target: &'o Target,
    pub registers: &'o mut Registers,
    pub workspace: &'o mut Workspace,
}

impl<const N: usize> Kernel for OnLanes<'_, N> {
    type Output = ();

    #[inline(always)]
    fn run(mut self) {
        if let [operation @ VectorOperation { is_bare: true, .. }] = self.operations
            && (self.has_default_mode || !operation.uses_floats)
            && self.try_bare(operation)
        {
            return;
        }
        // Both halves of a pair read before either writes.
        for (slot, operation) in self.operations.iter().enumerate() {
            self.registers.reach(operation.vectors);
            self.evaluate(operation, slot);
        }
        for (slot, operation) in self.operations.iter().enumerate() {
            self.retire(operation, slot);
        }
    }
}

/// The lanes that hold a NaN, and if the mode `flushes`, those that hold a denormal or the least normal number.
#[inline(always)]
fn special_lanes<const N: usize>([low, high]: [&[u32; 64]; 2], ty: Ty, flushes: bool) -> u64 {
    let Some(format) = ty.format() else { return 0 };
    let (infinity, least) = (format.infinity() as u64, if flushes { 1u64 << format.fraction_width() } else { 0 });
    let is_special = |magnitude: u32| (magnitude > infinity as u32) | (magnitude.wrapping_sub(1) < least as u32);
    match (format, ty.is_packed()) {
        (Format::F64, _) => mask_of::<N>(|lane| {
            let magnitude = u64::from(high[lane] & !0 >> 1) << 32 | u64::from(low[lane]);
            (magnitude > infinity) | (magnitude.wrapping_sub(1) < least)
        }),
        (Format::F32, false) => mask_of::<N>(|lane| is_special(low[lane] & !0 >> 1)),
        (Format::F32, true) => mask_of::<N>(|lane| is_special(low[lane] & !0 >> 1) | is_special(high[lane] & !0 >> 1)),
        (_, packed) => {
            mask_of::<N>(|lane| is_special(low[lane] & 0x7fff) | packed & is_special(low[lane] >> 16 & 0x7fff))
        }
    }
}

impl<const N: usize> OnLanes<'_, N> {
    /// Most instructions need nothing of what follows this function. It declines an undefined operand or a NaN result.
    #[inline(always)]
    fn try_bare(&mut self, operation: &VectorOperation) -> bool {
        self.registers.reach(operation.vectors);
        let (Registers { scalars, vectors, shadows, .. }, exec) = (&mut *self.registers, self.exec);
        let Workspace { sources: spare, results: [Results { words: [result, _], .. }, _], .. } = &mut *self.workspace;
        let (mut words, mut undefined) = ([&ZEROS[..N]; 3], 0);
        for ((words, source), [spare, _]) in words.iter_mut().zip(&operation.sources).zip(spare) {
            let bits = match source.operand {
                Operand::Register(register) if register.is_vector() => {
                    *words = &vectors[usize::from(register.index)].0[..N];
                    undefined |= shadows[usize::from(register.index)].lanes & exec;
                    continue;
                }
                Operand::Register(register) => {
                    undefined |= u64::from(scalars.undefined[usize::from(register.index)]);
                    scalars.values[usize::from(register.index)]
                }
                Operand::Constant(bits) => bits as u32,
            };
            spare.0[..N].fill(bits);
            *words = &spare.0[..N];
        }
        let Some(index) = operation.destination.filter(|_| undefined == 0).map(|to| usize::from(to.index)) else {
            return false;
        };
        compute(self.simd, &operation.form, Wanted::Low, &lanesmith_simd::Operands::narrow(words), &mut result.0[..N]);
        if operation.form.opcode.row.result.is_some_and(|ty| special_lanes::<N>([&result.0; 2], ty, false) & exec != 0)
        {
            return false;
        }
        vectors[index].blend::<N>(result, exec);
        shadows[index].lanes &= !exec;
        true
    }

    #[inline(always)]
    fn evaluate(&mut self, operation: &VectorOperation, slot: usize) {
        let (form, row, exec) = (&operation.form, &operation.form.opcode.row, self.exec);
        let (registers, Workspace { sources: spare, flags, results }) = (&*self.registers, &mut *self.workspace);
        let (results, mut has_undefined) = (&mut results[slot], false);
        let mut words = [[&ZEROS; 2]; 3];
        for (index, (source, spare)) in operation.sources.iter().zip(spare).enumerate() {
            let counts_from = operation.counts_from.filter(|_| index == 0);
            let is_undefined;
            (words[index], is_undefined) =
                fetch::<N>(source, row.is(Traits::MIXED), counts_from, registers, exec, spare);
            has_undefined |= is_undefined;
        }
        let (mask, undefined_mask) = mask_in(operation, registers);
        if operation.mask_in.is_some() {
            flags.spread::<N>(mask, 1);
        }
        let operands = lanesmith_simd::Operands {
            low: [&words[0][0][..N], &words[1][0][..N], &words[2][0][..N]],
            high: [&words[0][1][..N], &words[1][1][..N], &words[2][1][..N]],
            flag: &flags.0[..N],
        };
        let [low, high] = &mut results.words;
        if operation.mask_out.is_some() || operation.writes_exec {
            compute(self.simd, form, Wanted::Flag, &operands, &mut low.0[..N]);
            results.mask = mask_of::<N>(|lane| low.0[lane] != 0);
        }
        match operation.destination.map(|destination| destination.count) {
            Some(1) => compute(self.simd, form, Wanted::Low, &operands, &mut low.0[..N]),
            Some(_) => compute_pair(self.simd, form, &operands, &mut low.0[..N], &mut high.0[..N]),
            None => {}
        }
        // The SIMD loops know neither NaN payloads nor flushing.
        let (flushes, mut inexact) = (
            !self.has_default_mode
                && operation.uses_floats
                && (self.target.mode.flush_f32 || self.target.mode.flush_f16_f64),
            0,
        );
        if flushes || operation.picks_nans {
            for (source, words) in operation.sources.iter().zip(words) {
                inexact |= special_lanes::<N>(words, source.ty, flushes);
            }
        }
        inexact |= row.result.map_or(0, |ty| special_lanes::<N>([&low.0, &high.0], ty, flushes));
        if let Some(destination) = operation.destination.filter(|_| form.destination.part != Part::Whole) {
            let ((shift, width), index) = (form.destination.part.span(), usize::from(destination.index));
            let (written, old) = (!0u32 >> (32 - width) << shift, &registers.vectors[index].0);
            let kept = if form.keeps_destination() { !written } else { 0 };
            for lane in 0..N {
                low.0[lane] = low.0[lane] << shift & written | old[lane] & kept;
            }
            has_undefined |= kept != 0 && registers.shadows[index].lanes & exec != 0;
        }
        results.undefined.clear();
        results.undefined_mask = 0;
        if inexact & exec != 0 {
            results.recompute(operation, registers, self.target, inexact & exec);
        }
        if has_undefined || undefined_mask & exec != 0 {
            results.spread_undefined(operation, registers, self.target, exec, self.line);
        }
    }

    #[inline(always)]
    fn retire(&mut self, operation: &VectorOperation, slot: usize) {
        let (results, registers, exec) = (&self.workspace.results[slot], &mut *self.registers, self.exec);
        for (word, register) in operation.destination.into_iter().flat_map(Register::words).enumerate() {
            let index = usize::from(register.index);
            registers.vectors[index].blend::<N>(&results.words[word % 2], exec);
            let shadow = &mut registers.shadows[index];
            shadow.lanes &= !exec;
            for &(lanes, undefined) in &results.undefined {
                shadow.set(lanes, (undefined >> (32 * word)) as u32, results.origin);
            }
        }
        let exec_register = operation.writes_exec.then_some(Register::EXEC.spanning((N / 32) as u8));
        for mask in operation.mask_out.into_iter().chain(exec_register) {
            for word in 0..(N / 32) as u8 {
                let [bits, undefined] =
                    [results.mask & exec, results.undefined_mask].map(|all| (all >> (32 * word)) as u32);
                registers.set_scalar(mask.word(word), Shadowed::word(bits, undefined), results.origin);
            }
        }
    }
}

static ZEROS: [u32; 64] = [0; 64];

#[inline(always)]
fn mask_in(operation: &VectorOperation, registers: &Registers) -> (u64, u64) {
    match operation.mask_in {
        Some(Operand::Register(mask)) => registers.scalars.read(mask),
        Some(Operand::Constant(bits)) => (bits, 0),
        None => (0, 0),
    }
}

/// The low and high words of an operand with its modifiers applied, and whether an active lane has undefined bits in it.
#[inline(always)]
fn fetch<'r, const N: usize>(
    source: &Source,
    is_mixed: bool,
    counts_from: Option<u32>,
    registers: &'r Registers,
    exec: u64,
    [low, high]: &'r mut [Lanes; 2],
) -> ([&'r [u32; 64]; 2], bool) {
    let is_undefined;
    let is_wide = source.ty.registers() == 2;
    let read = |bits: u64| read_lane(source, is_mixed, bits);
    match source.operand {
        Operand::Register(register) if register.is_vector() => {
            let (first, last) = (usize::from(register.index), usize::from(register.index) + usize::from(is_wide));
            let raw = [&registers.vectors[first].0, &registers.vectors[last].0];
            is_undefined = (registers.shadows[first].lanes | registers.shadows[last].lanes) & exec != 0;
            match source.reading {
                Reading::Plain if counts_from.is_none() => return (raw, is_undefined),
                Reading::Signs { keep, flip } => {
                    for lane in 0..N {
                        low.0[lane] = raw[0][lane] & keep as u32 ^ flip as u32;
                        high.0[lane] = raw[1][lane] & (keep >> 32) as u32 ^ (flip >> 32) as u32;
                    }
                }
                Reading::Field { low: shift, width, signed } => {
                    let (spare, extension) = (32 - width, if signed { !0 } else { !0 >> (32 - width) });
                    for (word, raw) in low.0[..N].iter_mut().zip(raw[0]) {
                        *word = ((raw >> shift << spare) as i32 >> spare) as u32 & extension;
                    }
                }
                _ => read_moved::<N>(source, is_mixed, raw, [&mut *low, &mut *high]),
            }
        }
        uniform => {
            let (bits, undefined) = match uniform {
                Operand::Register(register) => registers.scalars.read(register),
                Operand::Constant(bits) => (bits, 0),
            };
            let bits = if source.reading == Reading::Plain { bits } else { read(bits) };
            is_undefined = undefined != 0;
            low.0[..N].fill(bits as u32);
            if is_wide {
                high.0[..N].fill((bits >> 32) as u32);
            }
        }
    }
    if let Some(first) = counts_from {
        for lane in 0..N {
            low.0[lane] &= lanes_below(lane, first);
        }
    }
    ([&low.0, &high.0], is_undefined)
}

fn lanes_below(lane: usize, first: u32) -> u32 {
    (!(!0u64 << lane) >> first) as u32
}

#[inline(never)]
fn read_lane(source: &Source, is_mixed: bool, bits: u64) -> u64 {
    source.modifiers.read(Lane::new(32 * u32::from(source.ty.registers()), bits), source.ty, is_mixed).bits()
}

#[inline(always)]
fn read_moved<const N: usize>(source: &Source, is_mixed: bool, raw: [&[u32; 64]; 2], [low, high]: [&mut Lanes; 2]) {
    // With the type fixed, the compiler takes the tests of the modifiers out of the loop.
    macro_rules! as_type {
        ($ty:expr) => {
            for lane in 0..N {
                let whole =
                    Lane::new(32 * u32::from($ty.registers()), u64::from(raw[1][lane]) << 32 | u64::from(raw[0][lane]));
                let bits = source.modifiers.read(whole, $ty, false).bits();
                (low.0[lane], high.0[lane]) = (bits as u32, (bits >> 32) as u32);
            }
        };
    }
    match (source.ty.is_packed(), source.ty.width()) {
        _ if is_mixed => (0..N).for_each(|lane| low.0[lane] = read_lane(source, true, raw[0][lane].into()) as u32),
        (true, 64) => as_type!(Ty::PackedI32),
        (true, _) => as_type!(Ty::PackedI16),
        (false, 16) => as_type!(Ty::I16),
        (false, _) => as_type!(Ty::I32),
    }
}

impl Results {
    /// Replaces the results of these lanes by those of the reference domain.
    #[cold]
    fn recompute(&mut self, operation: &VectorOperation, registers: &Registers, target: &Target, lanes: u64) {
        for lane in lanes_of(lanes) {
            let (value, flag) = operands_in(operation, registers, lane).values(&operation.form, target, None);
            (self.words[0].0[lane], self.words[1].0[lane]) = (value.bits() as u32, (value.bits() >> 32) as u32);
            self.mask = self.mask & !(1 << lane) | u64::from(flag) << lane;
        }
    }

    /// Finds the undefined bits of the results. One lane stands for all that are sure to have the same.
    #[inline(never)]
    fn spread_undefined(
        &mut self,
        operation: &VectorOperation,
        registers: &Registers,
        target: &Target,
        exec: u64,
        line: u32,
    ) {
        let (form, row) = (&operation.form, &operation.form.opcode.row);
        let kept = operation.destination.filter(|_| form.keeps_destination());
        let named = operation
            .sources
            .iter()
            .map(|source| source.operand)
            .chain(operation.mask_in)
            .filter_map(Operand::register);
        let (mut affected, mut is_alike) = (0, true);
        let (mask, undefined_mask) = mask_in(operation, registers);
        for word in kept.into_iter().chain(named).flat_map(Register::words) {
            let index = usize::from(word.index);
            let lanes = match word.is_vector() {
                true => registers.shadows[index].lanes & exec,
                false => {
                    if registers.scalars.undefined[index] != 0 {
                        exec
                    } else {
                        0
                    }
                }
            };
            if lanes != 0 {
                (affected, self.origin) = (affected | lanes, registers.origin(word).read_on(line));
                is_alike &= !word.is_vector() || registers.shadows[index].common_to(exec).is_some();
            }
        }
        let mut spread = |lanes: u64| {
            let operands = operands_in(operation, registers, lanes.trailing_zeros() as usize);
            let (undefined, is_flag_undefined) = operands.undefined_bits(form, target);
            self.undefined.push((lanes, undefined));
            self.undefined_mask |= if is_flag_undefined { lanes } else { 0 };
        };
        let ignores_values = row.involves_floats()
            || row.is(Traits::COPIES)
            || matches!(form.opcode.id, op::v_cndmask_b32 | op::v_cndmask_b16 | op::v_xor_b32)
            || matches!(form.opcode.id, op::v_mad_u64_u32 | op::v_mad_i64_i32)
                && only_top_of_addend(operation, registers, exec)
            || !operands_in(operation, registers, exec.trailing_zeros() as usize % 64).reach_opcode(form);
        match is_alike && ignores_values && undefined_mask & exec == 0 {
            true => [exec & mask, exec & !mask].into_iter().filter(|&lanes| lanes != 0).for_each(spread),
            false => lanes_of(affected).for_each(|lane| spread(1 << lane)),
        }
    }
}

/// llc adds 32-bit values with a 64-bit multiply-add, and leaves the top of the addend unwritten.
fn only_top_of_addend(operation: &VectorOperation, registers: &Registers, exec: u64) -> bool {
    let sources = operands_in(operation, registers, exec.trailing_zeros() as usize % 64).sources;
    sources.map(|source| source.undefined) == [0, 0, !0 << 32]
}

fn operands_in(operation: &VectorOperation, registers: &Registers, lane: usize) -> Operands {
    let mut sources = [Shadowed::word(0, 0); 3];
    for (value, source) in sources.iter_mut().zip(&operation.sources) {
        *value = registers.operand(source.operand, source.ty.registers(), lane);
    }
    if let Some(first) = operation.counts_from {
        sources[0] = sources[0] & Shadowed::word(lanes_below(lane, first), 0);
    }
    let (mask, undefined) = mask_in(operation, registers);
    let old = operation.destination.map_or(sources[0].low(32), |register| registers.word(register.word(0), lane));
    Operands { sources, flag: Shadowed::new(1, mask >> lane, undefined >> lane), old }
}
