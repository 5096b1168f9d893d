//! ALU instructions on a whole wave, with DPP and `v_cmpx`.

use super::registers::{Exec, fixed_if, pick, scalars, set_lane, set_scalars, set_scc, uniform, vectors};
use super::state::WaveState;
use crate::{Dpp, DppSource, Instruction, Operand, Outputs, Register, Traits, op};
use lanesmith_bits::{Unary, Word};
use smallvec::SmallVec;

/// The operands of an instruction, with those that all lanes share read once.
struct Operands<'i, W> {
    instruction: &'i Instruction,
    /// The places of the vector sources hold zeros.
    sources: [W; 3],
    mask: Option<W>,
}

impl<'i, W: Word> Operands<'i, W> {
    fn read<S: WaveState<Word = W>>(instruction: &'i Instruction, state: &mut S) -> Self {
        let mut sources = [state.constant(32, 0); 3];
        for ((source, &operand), ty) in
            sources.iter_mut().zip(&instruction.sources).zip(instruction.form.opcode.row.sources)
        {
            if !operand.is_vector() {
                *source = uniform(state, operand, ty.registers());
            }
        }
        let mask = instruction.mask_in.map(|mask| uniform(state, mask, state.target().mask_registers()));
        Self { instruction, sources, mask }
    }

    /// The outputs in one lane. `fetched` is the index and the value of a source that comes from another lane.
    fn compute<S: WaveState<Word = W>>(&self, state: &mut S, lane: u32, fetched: Option<(usize, W)>) -> Outputs<W> {
        let (instruction, mut sources) = (self.instruction, self.sources);
        for (index, operand) in instruction.sources.iter().enumerate() {
            match (fetched, *operand) {
                (Some((moved, value)), _) if moved == index => sources[index] = value,
                (_, Operand::Register(from)) if from.is_vector() => sources[index] = vectors(state, from, lane),
                _ => {}
            }
        }
        let lanes_below = (1 << lane) - 1;
        match instruction.form.opcode.id {
            op::v_mbcnt_lo_u32_b32 => sources[0] = sources[0] & state.constant(64, lanes_below).low(32),
            op::v_mbcnt_hi_u32_b32 => sources[0] = sources[0] & state.constant(64, lanes_below).high(32),
            _ => {}
        }
        if instruction.addend_with_spoilt_top(state.target()).is_some() {
            sources[2] = state.unconstrained(sources[2].high(32)).concat(sources[2].low(32));
        }
        let flag = match self.mask {
            Some(mask) => mask.bit(lane),
            None if instruction.reads_scc() => state.scalar(Register::SCC).bit(0),
            None => state.constant(1, 0),
        };
        let old = match instruction.destination.filter(|_| instruction.form.keeps_destination()) {
            Some(register) if register.is_vector() => vectors(state, register, lane),
            Some(register) => uniform(state, Operand::Register(register), 1),
            None => state.constant(32, 0),
        };
        state.compute(&instruction.form, sources, flag, old)
    }
}

/// Runs one instruction. With `sets_exec` its lane mask also goes to EXEC.
pub(super) fn run<S: WaveState>(instruction: &Instruction, dpp: Option<&Dpp>, sets_exec: bool, state: &mut S) {
    let (row, operands) = (&instruction.form.opcode.row, Operands::read(instruction, state));
    if row.is_scalar() || row.is(Traits::SCALAR_RESULT) {
        return run_once(&operands, state);
    }
    let exec = Exec::of(state);
    let fetched: SmallVec<[_; 64]> = match dpp.map(|dpp| (dpp, instruction.sources[dpp.source])) {
        Some((dpp, Operand::Register(from))) => {
            exec.lanes().map(|(lane, _)| fetch(dpp, from, lane, exec, state)).collect()
        }
        _ => SmallVec::new(),
    };
    // An inactive lane has a zero in the mask (AMD's manuals, "Vector Compares: VCC and VCCZ").
    let mut mask = exec.mask.of(0);
    for (position, (lane, active)) in exec.lanes().enumerate() {
        let (Outputs { value, flag }, is_written) = match dpp.zip(fetched.get(position)) {
            Some((dpp, &fetched)) => compute_with_dpp(&operands, dpp, lane, fetched, state),
            None => (operands.compute(state, lane, None), active),
        };
        if let Some(to) = instruction.destination {
            set_lane(state, to, lane, active & is_written, value);
        }
        if instruction.mask_out.is_some() {
            mask = mask.with_field(lane, active & flag);
        }
    }
    let exec = sets_exec.then(|| Register::EXEC.spanning(state.target().mask_registers()));
    instruction.mask_out.into_iter().chain(exec).for_each(|to| set_scalars(state, to, mask));
}

/// An instruction with a scalar result runs whatever EXEC holds.
fn run_once<S: WaveState>(operands: &Operands<S::Word>, state: &mut S) {
    let instruction = operands.instruction;
    let first = instruction.sources[0].register().filter(|from| from.is_vector()).map(|from| {
        let exec = scalars(state, Register::EXEC.spanning(state.target().mask_registers()));
        // With no active lane the count wraps to lane 0, as in the pseudocode.
        let lane = exec.unary(Unary::TrailingZeros).low(exec.width().ilog2());
        (0, pick(state, lane, &mut |state, lane| state.vector(from, lane)))
    });
    let outputs = operands.compute(state, 0, first);
    if let Some(to) = instruction.destination {
        set_scalars(state, to, outputs.value);
    }
    if instruction.writes_scc() {
        set_scc(state, outputs.flag);
    }
}

/// The source that DPP gives a lane, and the bit that says whether it has one.
fn fetch<S: WaveState>(dpp: &Dpp, from: Register, lane: u32, exec: Exec<S::Word>, state: &mut S) -> (S::Word, S::Word) {
    let (zero, fills_zero) = (state.constant(32 * u32::from(from.count), 0), exec.mask.truth(dpp.fetch.fills_zero));
    let (source, is_valid) = match dpp.source_lane(lane) {
        DppSource::Lane(source) if !dpp.fetch.reads_inactive => (source, exec.mask.bit(source)),
        DppSource::Lane(source) => (source, zero.truth(true)),
        DppSource::Unconstrained => (lane, zero.truth(true)),
        DppSource::OutOfRange => return (zero, fills_zero),
    };
    (is_valid.select(vectors(state, from, source), zero), is_valid | fills_zero)
}

/// The outputs, and the bit that says whether the destination is written.
fn compute_with_dpp<S: WaveState>(
    operands: &Operands<S::Word>,
    dpp: &Dpp,
    lane: u32,
    (fetched, has_source): (S::Word, S::Word),
    state: &mut S,
) -> (Outputs<S::Word>, S::Word) {
    let Instruction { destination, mask_out, .. } = operands.instruction;
    let (is_enabled, is_defined) = (dpp.enables(lane), dpp.source_lane(lane) != DppSource::Unconstrained);
    let is_written = has_source & fetched.truth(is_enabled);
    let Outputs { mut value, mut flag } = operands.compute(state, lane, Some((dpp.source, fetched)));
    if is_enabled && !is_defined && destination.is_some() {
        value = state.unconstrained(value);
    }
    if mask_out.is_some() {
        // The RDNA3 manual gives a zero to a comparison without a source. Nothing gives the other unwritten bits.
        let is_fixed = fetched.truth(is_enabled && is_defined) & (has_source | fetched.truth(destination.is_none()));
        flag = fixed_if(state, is_fixed, flag & is_written);
    }
    (Outputs { value, flag }, is_written)
}

/// VOPD: both halves read before either writes.
pub(super) fn run_pair<S: WaveState>(pair: &[Instruction; 2], state: &mut S) {
    let halves = pair.each_ref().map(|half| Operands::read(half, state));
    for (lane, active) in Exec::of(state).lanes() {
        let values = halves.each_ref().map(|half| half.compute(state, lane, None).value);
        for (to, value) in pair.iter().filter_map(|half| half.destination).zip(values) {
            set_lane(state, to, lane, active, value);
        }
    }
}

/// Exchanges two registers, or a half of each.
pub(super) fn swap<S: WaveState>(registers: [Register; 2], halves: Option<[u8; 2]>, state: &mut S) {
    let span = |index: usize| halves.map_or((0, 32), |halves| (16 * u32::from(halves[index]), 16));
    for (lane, active) in Exec::of(state).lanes() {
        let parts = [0, 1].map(|index| state.vector(registers[index], lane).field(span(index).0, span(index).1));
        for index in 0..2 {
            let swapped = state.vector(registers[index], lane).with_field(span(index).0, parts[1 - index]);
            set_lane(state, registers[index], lane, active, swapped);
        }
    }
}
