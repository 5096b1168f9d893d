//! Each opcode's meaning, compiled as a SIMD loop.
//!
//! It takes a form and slices of operands, and gives a slice of results. The lanes are examples of one candidate, or
//! candidates on one example. Start reading at [`compute`].
//!
//! This is a separate crate because it takes far longer to compile than the search that uses it. Its interface serves
//! that search, and is free to change.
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

use lanesmith_bits::{Kernel, Lane, Simd, Word};
use lanesmith_isa::{Form, Inputs, Meaning, Outputs, Visitor, visit_meanings};
use std::sync::LazyLock;

/// Operands with their modifiers applied. All slices are as long as the results.
pub struct Operands<'a> {
    pub low: [&'a [u32]; 3],
    /// The upper words, which are read only for 64-bit sources.
    pub high: [&'a [u32]; 3],
    /// The flag that the opcode reads, as 0 or 1.
    pub flag: &'a [u32],
}

impl<'a> Operands<'a> {
    /// The operands of an opcode without 64-bit sources. If the opcode reads a flag, the flag is the last of them.
    pub fn narrow(sources: [&'a [u32]; 3]) -> Self {
        Self { low: sources, high: sources, flag: sources[2] }
    }
}

/// Which result of the opcode to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wanted {
    Low,
    High,
    Flag,
}

struct Call<'a> {
    operands: &'a Operands<'a>,
    clamp: bool,
    parameter: u8,
    wanted: Wanted,
    results: &'a mut [u32],
}

struct Loop<'a, M>(Call<'a>, std::marker::PhantomData<M>);

impl<M: Meaning> Loop<'_, M> {
    #[inline(always)]
    fn source(&self, index: usize, low: u32, high: u32) -> Lane {
        let width = if index < M::ROW.sources.len() { M::ROW.sources[index].width() } else { 32 };
        Lane::new(width, u64::from(high) << 32 | u64::from(low))
    }

    #[inline(always)]
    fn evaluate(&self, sources: [Lane; 3], flag: u32, clamp: bool) -> Outputs<Lane> {
        let inputs = Inputs {
            sources,
            flag: Lane::new(1, flag.into()),
            free: Lane::new(64, 0),
            clamp,
            parameter: self.0.parameter,
            mode: None,
        };
        if !M::ROW.is_lanewise() {
            return M::of(inputs);
        }
        let (width, [a, b, c]) = (sources[0].width() / 2, sources);
        let low = M::of(Inputs { sources: [a.low(width), b.low(width), c.low(width)], ..inputs }).value;
        M::of(Inputs { sources: [a.high(width), b.high(width), c.high(width)], ..inputs }).value.concat(low).into()
    }

    #[inline(always)]
    fn lanes<const CLAMP: bool, const SHIFT: u32, const FLAG: bool>(self) {
        let count = self.0.results.len();
        let Operands { low: [a, b, c], high: [x, y, z], flag } = *self.0.operands;
        let (a, b, c, x, y, z, flag) =
            (&a[..count], &b[..count], &c[..count], &x[..count], &y[..count], &z[..count], &flag[..count]);
        for lane in 0..count {
            let sources =
                [self.source(0, a[lane], x[lane]), self.source(1, b[lane], y[lane]), self.source(2, c[lane], z[lane])];
            let outputs = self.evaluate(sources, flag[lane], CLAMP);
            self.0.results[lane] = if FLAG { outputs.flag.bits() } else { outputs.value.bits() >> SHIFT } as u32;
        }
    }
}

impl<M: Meaning> Kernel for Loop<'_, M> {
    type Output = ();

    /// Only the loops that the row can need are compiled.
    #[inline(always)]
    fn run(self) {
        if const { M::ROW.writes.is_some() } && self.0.wanted == Wanted::Flag {
            return self.lanes::<false, 0, true>();
        }
        if const { matches!(M::ROW.result, Some(ty) if ty.width() == 64) } && self.0.wanted == Wanted::High {
            return self.lanes::<false, 32, false>();
        }
        if const { M::ROW.is(lanesmith_isa::Traits::SATURATES) } && self.0.clamp {
            return self.lanes::<true, 0, false>();
        }
        if const { M::ROW.result.is_some() } {
            self.lanes::<false, 0, false>();
        }
    }
}

/// Each row's loop, in the order of the opcode tables.
struct Compiled(Vec<fn(Simd, Call)>);

impl Visitor for Compiled {
    fn visit<M: Meaning>(&mut self) {
        self.0.push(|simd, call| {
            let kernel = Loop::<M>(call, std::marker::PhantomData);
            // Floats are mostly computed by calls, so a copy for each instruction set would gain nothing.
            if const { M::ROW.involves_floats() } { kernel.run() } else { simd.run(kernel) }
        });
    }
}

static COMPILED: LazyLock<Compiled> = LazyLock::new(|| {
    let mut compiled = Compiled(Vec::new());
    visit_meanings(&mut compiled);
    compiled
});

/// Computes the bare result, before it is written to a part of a register. Every NaN is the canonical one, and nothing
/// is flushed.
pub fn compute(simd: Simd, form: &Form, wanted: Wanted, operands: &Operands, results: &mut [u32]) {
    let call = Call { operands, clamp: form.clamp, parameter: form.parameter(), wanted, results: &mut *results };
    COMPILED.0[form.opcode.meaning](simd, call);
    if let Some(format) =
        form.opcode.row.result.and_then(|ty| ty.format()).filter(|format| form.clamp && format.width() <= 32)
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
