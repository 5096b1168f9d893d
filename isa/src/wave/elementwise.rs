//! The conversions and sums whose operands are arrays.
//!
//! The pseudocode says where each element goes.

use super::registers::{Exec, fixed_if, in_lane, set_lane};
use super::state::WaveState;
use crate::small_float::{Converted, narrowed, widened};
use crate::{
    ArrayElement, Conversion, ElementOperation, Elementwise, Features, Modifiers, OpcodeId, Operand, Target, Ty, op,
};
use lanesmith_bits::{Float, FloatOp, Format, Minifloat, Word};

/// The 32-bit words of an operand, lowest first.
type Words<W> = Vec<W>;

pub(super) fn run<S: WaveState>(instruction: &Elementwise, state: &mut S) {
    let (destination, width) = (instruction.destination, instruction.opcode.result_width());
    for (lane, is_active) in Exec::of(state).lanes() {
        let sources = sources(instruction, lane, state);
        let results = match instruction.opcode.operation {
            ElementOperation::Convert { from, to, count, kind } => convert(&sources, from, to, count, kind, state),
            ElementOperation::Dot(formats) => vec![state.unconstrained(dot_product(formats, &sources))],
            ElementOperation::MaskedDistances => (0..4)
                .map(|at| {
                    alu(op::v_msad_u8, [field(&sources[0], 8 * at, 32), sources[1][0], sources[2][at as usize]], state)
                })
                .collect(),
        };
        for (register, mut word) in destination.words().zip(results) {
            if instruction.is_unreliable {
                word = state.unconstrained(word);
            }
            if instruction.keeps_destination() {
                word = state.vector(register, lane).with_field(instruction.result_offset, word.low(width));
            }
            set_lane(state, register, lane, is_active, word);
        }
    }
}

fn sources<S: WaveState>(instruction: &Elementwise, lane: u32, state: &mut S) -> Vec<Words<S::Word>> {
    let shapes = instruction.sources.iter().zip(instruction.opcode.sources());
    let read = |(&(operand, signs), (width, ty)): (&(Operand, Modifiers), (u32, Ty))| {
        let word = |index: u32| match operand {
            Operand::Register(register) if register.is_null() => operand,
            Operand::Register(register) => Operand::Register(register.word(index as u8)),
            Operand::Constant(bits) => Operand::Constant(bits >> (32 * index)),
        };
        let signed = |word: S::Word| if signs.neg || signs.abs { signs.read(word, ty, false).zext(32) } else { word };
        (0..width.div_ceil(32)).map(|index| signed(in_lane(state, word(index), 1, lane))).collect()
    };
    shapes.map(read).collect()
}

/// Up to 32 bits, which may lie in two words.
fn field<W: Word>(words: &[W], low: u32, width: u32) -> W {
    let (index, within) = ((low / 32) as usize, low % 32);
    if within + width <= 32 { words[index] } else { words[index + 1].concat(words[index]) }.field(within, width)
}

fn alu<S: WaveState>(opcode: OpcodeId, sources: [S::Word; 3], state: &mut S) -> S::Word {
    let form = opcode.form(state.target());
    state.compute(&form, sources, sources[0].truth(false), sources[0]).value
}

/// Nominally the products are summed exactly, and the sum is rounded once.
fn dot_product<W: Word>(formats: [Minifloat; 2], sources: &[Words<W>]) -> W {
    let factor = |index: usize, at: u32| formats[index].decode(sources[index][0].field(8 * at, 8)).convert(Format::F64);
    let addend = Format::F32.of(sources[2][0]).convert(Format::F64);
    (0..4).fold(addend, |sum, at| factor(0, at).fma(factor(1, at), sum)).convert(Format::F32).bits
}

fn convert<S: WaveState>(
    sources: &[Words<S::Word>],
    from: ArrayElement,
    to: ArrayElement,
    count: u32,
    kind: Conversion,
    state: &mut S,
) -> Words<S::Word> {
    let (arrays, target) = (1 + u32::from(kind.contains(Conversion::INTERLEAVED)), *state.target());
    let scale = sources.last().filter(|_| kind.contains(Conversion::SCALED)).map(|scale| Format::F32.of(scale[0]));
    let is_measured = target.has(Features::GFX12);
    let mut random = kind.contains(Conversion::STOCHASTIC).then(|| sources[1][0]);
    let (mut words, mut pending) = (Vec::new(), None::<S::Word>);
    for index in 0..count {
        if index > 0 {
            random = random.map(|bits| alu(op::v_prng_b32, [bits; 3], state));
        }
        let bits = field(&sources[(index % arrays) as usize], index / arrays * from.width(), from.width());
        let Converted { value, is_fixed } = match (from, to) {
            (ArrayElement::Small(from), ArrayElement::Float(to)) => widened(bits, from, to, scale, is_measured),
            (ArrayElement::Float(from), ArrayElement::Small(to)) => {
                narrowed(from.of(bits), as_on(to, &target), scale, random, target.mode, is_measured)
            }
            (ArrayElement::Float(from), ArrayElement::Float(to)) => {
                stochastic_half(from.of(bits), to, random.unwrap_or(bits))
            }
            (ArrayElement::Small(_), ArrayElement::Small(_)) => unreachable!("no opcode converts between small floats"),
        };
        let element = fixed_if(state, is_fixed, value);
        let joined = pending.map_or(element, |low| element.concat(low));
        words.extend((joined.width() >= 32).then(|| joined.low(32)));
        pending = if joined.width() < 32 {
            Some(joined)
        } else {
            (joined.width() > 32).then(|| joined.high(joined.width() - 32))
        };
    }
    words.extend(pending.map(|rest| rest.zext(32)));
    words
}

fn as_on(format: Minifloat, target: &Target) -> Minifloat {
    if target.has(Features::GFX940) && !target.has(Features::GFX950) { format.fnuz() } else { format }
}

/// The pseudocode does not define this rounding. Nominally it is done as for fp8.
fn stochastic_half<W: Word>(value: Float<W>, to: Format, random: W) -> Converted<W> {
    let dropped = Format::F32.fraction_width() - to.fraction_width();
    let raised = Format::F32.of(value.bits + random.high(dropped).zext(32)).unless(value.exponent().is(-1), value);
    let result = to.of(raised.run(FloatOp::ConvertTowardZero(to), raised.bits));
    let is_exact = value.convert(to).convert(Format::F32).equals(value);
    Converted { value: result.bits, is_fixed: is_exact & !result.is_denormal() & !value.is_denormal() }
}
