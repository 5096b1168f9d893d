//! Each opcode's meaning, compiled as a SIMD loop.
//!
//! It takes a form and slices of operands, and gives a slice of results. The lanes are examples of one candidate, or
//! candidates on one example, or the lanes of a wave. Start reading at [`compute`].
//!
//! This is a separate crate because it takes far longer to compile than the search and the emulator that use it.
//! Its interface serves them, and is free to change.
//!
//! ```
//! use lanesmith_bits::Simd;
//! use lanesmith_isa::{Target, op};
//! use lanesmith_simd::{Operands, Wanted, compute};
//!
//! let form = op::v_bfi_b32.form(&Target::new("gfx900", "").unwrap());
//! let operands = Operands::narrow([&[0xff00, 0x00ff], &[0x1234; 2], &[0xabcd; 2]]);
//! let mut results = [0; 2];
//! compute(Simd::detect(), &form, Wanted::Low, &operands, &mut results);
//! assert_eq!(results, [0x12cd, 0xab34]);
//! ```

mod kernel;
mod operands;

use kernel::{Call, run};
use lanesmith_bits::{Bv, Kernel, Simd};
use lanesmith_isa::{FloatUnit, Form, Signals, Traits, Ty};
pub use operands::{Operands, Wanted};

/// Computes the bare result with `clamp`, before it is written to a part of a register. What the model leaves open has
/// its nominal value.
///
/// The result is that of [`Form::evaluate`] in an ordinary mode and without `omod`, except in a lane with a NaN among
/// its operands or result, or with a tiny one that the mode flushes.
pub fn compute(simd: Simd, form: &Form, wanted: Wanted, operands: &Operands, results: &mut [u32]) {
    run(simd, form, Call { operands, wanted, is_coarse: false, results: &mut *results, upper: &mut [] });
    finish(form, wanted, operands, results);
}

/// [`compute`] for both words of a 64-bit result, in one pass.
pub fn compute_pair(simd: Simd, form: &Form, operands: &Operands, low: &mut [u32], high: &mut [u32]) {
    run(simd, form, Call { operands, wanted: Wanted::Low, is_coarse: false, results: &mut *low, upper: &mut *high });
    finish(form, Wanted::Low, operands, low);
    finish(form, Wanted::High, operands, high);
}

/// [`compute`] in the search's [coarser model](FloatUnit::coarse), with all open bits clear.
pub fn compute_coarsely(simd: Simd, form: &Form, wanted: Wanted, operands: &Operands, results: &mut [u32]) {
    run(simd, form, Call { operands, wanted, is_coarse: true, results: &mut *results, upper: &mut [] });
    clamp_floats(form, results);
}

/// Adds what is too rare for the loops: `clamp` on a float, and the lanes in which `v_div_fmas` scales.
#[inline(always)]
fn finish(form: &Form, wanted: Wanted, operands: &Operands, results: &mut [u32]) {
    let row = &form.opcode.row;
    let scales =
        row.is(Traits::IMPLICIT_VCC) && operands.flag[..results.len()].iter().fold(0, |any, flag| any | flag) != 0;
    let clamps_double = form.clamp && row.result == Some(Ty::F64);
    if (scales || clamps_double) && wanted != Wanted::Flag {
        recompute(form, wanted, operands, results);
    }
    if wanted != Wanted::Flag {
        clamp_floats(form, results);
    }
}

#[cold]
fn recompute(form: &Form, wanted: Wanted, operands: &Operands, results: &mut [u32]) {
    let (types, bare) = (form.opcode.row.sources, Form { sources: Default::default(), scale: 0, ..*form });
    let unit = FloatUnit { nominal: true, coarse: false, ..FloatUnit::COARSE };
    for (lane, result) in results.iter_mut().enumerate().filter(|&(lane, _)| form.clamp || operands.flag[lane] != 0) {
        let source = |index: usize| {
            let bits = u128::from(operands.high[index][lane]) << 32 | u128::from(operands.low[index][lane]);
            Bv::new(types.get(index).map_or(32, |ty| ty.width().max(32)), bits)
        };
        let (flag, zero) = (Bv::new(1, operands.flag[lane].into()), Bv::new(64, 0));
        let value = bare.evaluate(Signals { sources: [0, 1, 2].map(source), flag, old: zero, free: zero }, unit).value;
        *result = (value.bits() >> if wanted == Wanted::High { 32 } else { 0 }) as u32;
    }
}

#[inline(always)]
fn clamp_floats(form: &Form, results: &mut [u32]) {
    if form.clamp
        && let Some(format) = form.opcode.row.result.and_then(Ty::format).filter(|format| format.width() <= 32)
    {
        let (one, infinity, width) = (format.power_of_two(0) as u32, format.infinity() as u32, format.width());
        let clamped = |bits: u32| if bits > infinity { 0 } else { bits.min(one) };
        results.iter_mut().for_each(|bits| {
            *bits = if width == 32 { clamped(*bits) } else { clamped(*bits >> 16) << 16 | clamped(*bits & 0xffff) }
        });
    }
}

/// The number of lanes that one word of a bit set covers.
pub const BLOCK: usize = 64;

/// Clears the bit of each lane whose result differs from `target` in a bit of `care`.
pub fn keep_matching(simd: Simd, results: &[u32], target: u32, care: u32, alive: &mut [u64]) {
    simd.run(Compare { results, target, care, alive });
}

struct Compare<'a> {
    results: &'a [u32],
    target: u32,
    care: u32,
    alive: &'a mut [u64],
}

impl Kernel for Compare<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        // Most batches have no match at all, and a minimum is the quickest way to see that.
        if self.results.iter().fold(u32::MAX, |nearest, result| nearest.min((result ^ self.target) & self.care)) != 0 {
            return self.alive.fill(0);
        }
        for (block, alive) in self.results.as_chunks::<BLOCK>().0.iter().zip(self.alive) {
            let nearest =
                block.iter().fold(u32::MAX, |nearest, result| nearest.min((result ^ self.target) & self.care));
            let matching = || {
                block
                    .iter()
                    .enumerate()
                    .fold(0, |bits, (lane, result)| bits | u64::from((result ^ self.target) & self.care == 0) << lane)
            };
            *alive &= if nearest == 0 { matching() } else { 0 };
        }
    }
}
