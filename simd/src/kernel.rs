//! The loop of each row of the opcode tables.

use crate::operands::{Operands, Wanted};
use lanesmith_bits::{Kernel, Lane, Simd, Word};
use lanesmith_isa::{FloatUnit, Form, Inputs, Meaning, Outputs, Row, Traits, Ty, Visitor, visit_meanings};
use std::marker::PhantomData;
use std::sync::LazyLock;

pub(crate) struct Call<'a> {
    pub operands: &'a Operands<'a>,
    pub wanted: Wanted,
    pub is_coarse: bool,
    pub results: &'a mut [u32],
    /// Takes the high words in the same pass, unless it is empty.
    pub upper: &'a mut [u32],
}

/// What a loop stores for each lane.
const VALUE: u8 = 0;
const PAIR: u8 = 1;
const FLAG: u8 = 2;

struct Loop<'a, M, const COARSE: bool> {
    call: Call<'a>,
    clamp: bool,
    parameter: u8,
    meaning: PhantomData<M>,
}

impl<'a, M: Meaning, const COARSE: bool> Loop<'a, M, COARSE> {
    const IS_WIDE: bool = matches!(M::ROW.result, Some(ty) if ty.width() == 64);

    #[inline(always)]
    fn new(form: &Form, call: Call<'a>) -> Self {
        Self { call, clamp: form.clamp, parameter: form.parameter(), meaning: PhantomData }
    }

    #[inline(always)]
    fn source(index: usize, low: u32, high: u32) -> Lane {
        let width = if index < M::ROW.sources.len() { M::ROW.sources[index].width() } else { 32 };
        Lane::new(width, u64::from(high) << 32 | u64::from(low))
    }

    #[inline(always)]
    fn evaluate(sources: [Lane; 3], flag: u32, clamp: bool, parameter: u8) -> Outputs<Lane> {
        let mode = if COARSE { Some(FloatUnit::COARSE) } else { None };
        let inputs =
            Inputs { sources, flag: Lane::new(1, flag.into()), free: Lane::new(64, 0), clamp, parameter, mode };
        if const { !M::ROW.is_lanewise() } {
            return M::of(inputs);
        }
        let (width, [a, b, c]) = (sources[0].width() / 2, sources);
        let low = M::of(Inputs { sources: [a.low(width), b.low(width), c.low(width)], ..inputs }).value;
        M::of(Inputs { sources: [a.high(width), b.high(width), c.high(width)], ..inputs }).value.concat(low).into()
    }

    #[inline(always)]
    fn lanes<const CLAMP: bool, const STORED: u8>(self) {
        let Call { operands, wanted, results, upper, .. } = self.call;
        let (count, shift) = (results.len(), if Self::IS_WIDE && wanted == Wanted::High { 32 } else { 0 });
        let Operands { low: [a, b, c], high: [x, y, z], flag } = *operands;
        let (a, b, c, x, y, z, flag) =
            (&a[..count], &b[..count], &c[..count], &x[..count], &y[..count], &z[..count], &flag[..count]);
        let upper = &mut upper[..if STORED == PAIR { count } else { 0 }];
        for lane in 0..count {
            let sources = [
                Self::source(0, a[lane], x[lane]),
                Self::source(1, b[lane], y[lane]),
                Self::source(2, c[lane], z[lane]),
            ];
            let Outputs { value, flag } = Self::evaluate(sources, flag[lane], CLAMP, self.parameter);
            match STORED {
                VALUE => results[lane] = (value.bits() >> shift) as u32,
                PAIR => (results[lane], upper[lane]) = (value.bits() as u32, (value.bits() >> 32) as u32),
                _ => results[lane] = flag.bits() as u32,
            }
        }
    }
}

impl<M: Meaning, const COARSE: bool> Kernel for Loop<'_, M, COARSE> {
    type Output = ();

    /// Only the loops that the row can need are compiled.
    #[inline(always)]
    fn run(self) {
        if const { M::ROW.writes.is_some() } && self.call.wanted == Wanted::Flag {
            return self.lanes::<false, FLAG>();
        }
        if const { Self::IS_WIDE && !COARSE } && !self.call.upper.is_empty() {
            return self.lanes::<false, PAIR>();
        }
        if const { M::ROW.is(Traits::SATURATES) } && self.clamp {
            return self.lanes::<true, VALUE>();
        }
        if const { M::ROW.result.is_some() } {
            self.lanes::<false, VALUE>();
        }
    }
}

/// Whether a copy of the loop for each instruction set pays. Arithmetic on 16-bit floats is done by calls, and the
/// scalar unit has one lane, though the search tries its integer opcodes in batches. Rounding to a small float is a call
/// too, and the search has a separate loop for a conversion with a nominal value.
const fn vectorises(row: &Row) -> bool {
    const fn is_narrow(ty: Option<Ty>) -> bool {
        matches!(ty, Some(Ty::F16 | Ty::Bf16 | Ty::PackedF16 | Ty::PackedBf16))
    }
    if row.is(Traits::SMALL_FLOATS) {
        return row.small_source.is_some() && !row.is(Traits::NOMINAL);
    }
    let source = Some(row.sources[0]);
    let converts = matches!((source, row.result), (Some(Ty::F16), Some(Ty::F32)) | (Some(Ty::F32), Some(Ty::F16)));
    let is_scalar = row.is_scalar() || row.is(Traits::SCALAR_RESULT);
    !row.involves_floats() || !is_scalar && (converts || !is_narrow(source) && !is_narrow(row.result))
}

/// Each row's loop, in the order of the opcode tables.
struct Compiled(Vec<fn(Simd, &Form, Call)>);

impl Visitor for Compiled {
    fn visit<M: Meaning>(&mut self) {
        self.0.push(|simd, form, call| {
            if const { M::ROW.is(Traits::NOMINAL) } && call.is_coarse {
                let kernel = Loop::<M, true>::new(form, call);
                return if const { M::ROW.involves_floats() } { kernel.run() } else { simd.run(kernel) };
            }
            let kernel = Loop::<M, false>::new(form, call);
            if const { vectorises(&M::ROW) } { simd.run(kernel) } else { kernel.run() }
        });
    }
}

static COMPILED: LazyLock<Compiled> = LazyLock::new(|| {
    let mut compiled = Compiled(Vec::new());
    visit_meanings(&mut compiled);
    compiled
});

#[inline(always)]
pub(crate) fn run(simd: Simd, form: &Form, call: Call) {
    COMPILED.0[form.opcode.meaning](simd, form, call);
}
