//! The fast path of vector ALU instructions: all lanes at once, by the SIMD loops of their opcodes.

use super::lanes::{Lanes, ZEROS, mask_of};
use super::registers::Registers;
use super::results::Results;
use super::sources::{fetch, mask_in};
use crate::decoded::VectorOperation;
use crate::shadowed::Shadowed;
use lanesmith_bits::{Format, Kernel, Simd};
use lanesmith_isa::{Operand, Part, Register, Target, Traits, Ty};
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
            for (word, old) in low.0[..N].iter_mut().zip(old) {
                *word = *word << shift & written | old & kept;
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
