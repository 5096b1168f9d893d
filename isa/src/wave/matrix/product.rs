//! Multiplies and accumulates. No source says how a float sum is rounded, so every float result is unconstrained.

use super::layout::{Layout, Place};
use crate::wave::registers::{Exec, fixed_if, vectors};
use crate::wave::state::WaveState;
use crate::{Element, Fault, Features, Matrix, Operand, Register, Target};
use lanesmith_bits::{Format, Minifloat, Word};

/// The elements of a row or column that share a scale.
const SCALED_RUN: u32 = 32;

/// MFMA ignores EXEC, as it does in AMD's rocjitsu emulator.
pub(in crate::wave) fn run<S: WaveState>(matrix: &Matrix, state: &mut S) -> Result<(), Fault> {
    let layout = Layout { matrix, target: *state.target() };
    check(layout, state)?;
    let Matrix { rows, blocks, destination, output, .. } = *matrix;
    let [a, b] = [0, 1].map(|factor| lines(layout, state, factor));
    let is_defined = are_copies_alike(layout, state);
    let mut results = Vec::new();
    for (block, row, column) in (0..blocks * rows * rows).map(|at| (at / rows / rows, at / rows % rows, at % rows)) {
        let (place, first) = (layout.result(block, row, column), block * rows);
        let addend = match matrix.addend {
            Operand::Register(register) => element(state, register, place, output.bits()),
            Operand::Constant(bits) => state.constant(64, bits).low(output.bits()),
        };
        let (row, column) = (&a[(first + row) as usize], &b[(first + column) as usize]);
        let result = match output {
            Element::Integer { .. } => {
                let sum = integer_sum(state, row, column, addend, matrix.clamp);
                fixed_if(state, is_defined, sum)
            }
            _ => state.unconstrained(float_sum(matrix, row, column, addend)),
        };
        results.push((place, result));
    }
    for (Place { lane, slot }, result) in results {
        for low in (0..result.width()).step_by(32) {
            let at = slot * result.width() + low;
            let register = destination.word((at / 32) as u8);
            let merged = match result.width() {
                16 => state.vector(register, lane).with_field(at % 32, result),
                _ => result.field(low, 32),
            };
            state.set_vector(register, lane, merged);
        }
    }
    Ok(())
}

fn check<S: WaveState>(layout: Layout, state: &mut S) -> Result<(), Fault> {
    let (matrix, target) = (layout.matrix, layout.target);
    let (size, chosen) = matrix.broadcast;
    let is_double = matrix.output == Element::F64;
    // The layouts give the sets of indices only for the shapes of gfx942.
    let has_sets = |set: u32| !target.has(Features::GFX950) || matrix.factors[0].count == 2 || set == 0;
    let is_described = 1 << size <= matrix.blocks
        && chosen < 1 << size
        && !(is_double && (size != 0 || matrix.lane_pattern != 0))
        && matrix.indices.is_none_or(|(_, set)| has_sets(set) && (set + 1) * layout.index_bits() <= 32);
    if !is_described {
        return Err(Fault::unsupported(state.line(), "`cbsz`, `abid` or `blgp` with a value that AMD's layouts lack"));
    }
    let exec = Exec::of(state).mask;
    match target.has(Features::GFX9) || state.known(exec.is(-1)) == Some(1) {
        true => Ok(()),
        false => Err(Fault::unsupported(state.line(), "a matrix instruction while some lanes may be inactive")),
    }
}

/// gfx11 needs the same A and B in each 16 lanes.
fn are_copies_alike<S: WaveState>(Layout { matrix, target }: Layout, state: &mut S) -> S::Word {
    let mut alike = state.constant(1, 1);
    for register in matrix.factors.into_iter().flat_map(Register::words).filter(|_| target.has(Features::GFX11)) {
        for lane in 16..target.wave_size() {
            alike = alike & state.vector(register, lane).equals(state.vector(register, lane % 16));
        }
    }
    alike
}

fn element<S: WaveState>(state: &mut S, registers: Register, Place { lane, slot }: Place, bits: u32) -> S::Word {
    let (first, low) = (slot * bits / 32, slot * bits % 32);
    let spanned = registers.word(first as u8).spanning((low + bits).div_ceil(32) as u8);
    vectors(state, spanned, lane).field(low, bits)
}

/// A row of A or a column of B.
struct Line<W> {
    /// As 32-bit integers, or as floats of the format in which they are summed.
    elements: Vec<W>,
    /// For a sparse row, the place of each element among four.
    indices: Vec<W>,
    /// The f32 scale of each run of elements, if there are scales.
    scales: Vec<W>,
}

fn lines<S: WaveState>(layout: Layout, state: &mut S, factor: usize) -> Vec<Line<S::Word>> {
    let (matrix, depth) = (layout.matrix, layout.stored_depth(factor));
    let (ty, rows) = (matrix.inputs[factor], matrix.rows);
    let line = |at: u32| {
        let mut line = Line { elements: Vec::new(), indices: Vec::new(), scales: Vec::new() };
        for place in (0..depth).map(|k| layout.factor(factor, at / rows, at % rows, k)) {
            let bits = element(state, matrix.factors[factor], place, ty.bits());
            let is_negated = matrix.negated[factor][place.slot as usize % 2];
            line.elements.push(widened(if is_negated { bits ^ bits.signed_min() } else { bits }, ty, &layout.target));
            if let (Some((indices, set)), 0) = (matrix.indices, factor) {
                line.indices
                    .push(state.vector(indices, place.lane).field(set * layout.index_bits() + 2 * place.slot, 2));
            }
        }
        if let Some((scale, byte)) = matrix.scales.map(|scales| scales[factor]) {
            for run in 0..depth / SCALED_RUN {
                let exponent = state.vector(scale, run * rows + at).field(8 * byte, 8);
                line.scales.push(Minifloat::decode_scale(exponent).bits);
            }
        }
        line
    };
    (0..matrix.blocks * rows).map(line).collect()
}

fn widened<W: Word>(bits: W, ty: Element, target: &Target) -> W {
    let small = match ty {
        Element::Integer { signed, .. } => return bits.extend(32, signed),
        Element::F64 | Element::F32 => return bits,
        Element::Xf32 => return bits.with_field(0, bits.constant(13, 0)),
        Element::F16 => return Format::F16.of(bits).convert(Format::F32).bits,
        Element::Bf16 => return bits.concat(bits.of(0)),
        Element::Fp8 => Minifloat::Fp8,
        Element::Bf8 => Minifloat::Bf8,
        Element::Fp6 => Minifloat::Fp6,
        Element::Bf6 => Minifloat::Bf6,
        Element::Fp4 => Minifloat::Fp4,
    };
    if target.has(Features::GFX940) && !target.has(Features::GFX950) { small.fnuz() } else { small }.decode(bits).bits
}

/// Each element of the row with the element of the column that it multiplies.
fn pairs<'l, W: Word>(row: &'l Line<W>, column: &'l Line<W>) -> impl Iterator<Item = (W, W)> + 'l {
    row.elements.iter().enumerate().map(|(k, &a)| match row.indices.get(k) {
        Some(index) => {
            let among = |first: usize| index.bit(0).select(column.elements[first + 1], column.elements[first]);
            (a, index.bit(1).select(among(k / 2 * 4 + 2), among(k / 2 * 4)))
        }
        None => (a, column.elements[k]),
    })
}

fn integer_sum<S: WaveState>(
    state: &mut S,
    row: &Line<S::Word>,
    column: &Line<S::Word>,
    addend: S::Word,
    clamp: bool,
) -> S::Word {
    let products = || pairs(row, column).map(|(a, b)| a * b);
    if !clamp {
        return products().fold(addend, |sum, product| sum + product);
    }
    // No source says whether the partial sums saturate too.
    let add = |sum: S::Word, other: S::Word| (sum.sext(64) + other.sext(64)).saturate(32, true);
    let at_once = add(addend, products().fold(addend.of(0), |sum, product| sum + product));
    fixed_if(state, at_once.equals(products().fold(addend, add)), at_once)
}

/// The nominal result: fused multiply-adds in the order of the elements, in f32 or f64.
fn float_sum<W: Word>(matrix: &Matrix, row: &Line<W>, column: &Line<W>, addend: W) -> W {
    let (format, summed) = match matrix.output {
        Element::F64 => (Format::F64, Format::F64),
        Element::F16 => (Format::F16, Format::F32),
        Element::Bf16 => (Format::Bf16, Format::F32),
        _ => (Format::F32, Format::F32),
    };
    let mut sum = if format == summed { format.of(addend) } else { format.of(addend).convert(summed) };
    sum = if matrix.takes_magnitude { sum.abs() } else { sum };
    sum = if matrix.negates_addend { sum.negated() } else { sum };
    for (k, (a, b)) in pairs(row, column).enumerate() {
        let (run, mut a) = (k / SCALED_RUN as usize, summed.of(a));
        if let (Some(&first), Some(&second)) = (row.scales.get(run), column.scales.get(run)) {
            a = a.times(summed.of(first).times(summed.of(second)));
        }
        sum = a.fma(summed.of(b), sum);
    }
    if format == summed { sum.bits } else { sum.convert(format).bits }
}
