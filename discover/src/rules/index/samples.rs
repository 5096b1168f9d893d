//! The values on which the patterns and the instructions with the same kinds of operands are compared.

use crate::rules::cuts::Pattern;
use lanesmith_bits::{Binary, Bv, FloatOp, Format, Op, Sampler, Ternary, Word};
use lanesmith_patterns::Dag;

pub(super) const ROWS: usize = 40;
/// The first rows, on which every instruction runs. One is arbitrary, and in the others no sum or difference wraps.
pub(super) const PROBES: usize = 3;

pub(super) type Column = [u64; ROWS];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Signature {
    /// The width of each placeholder, and whether it is a float.
    pub leaves: Vec<(u32, bool)>,
    pub has_floats: bool,
}

pub(super) struct Samples {
    pub rows: [Vec<Bv>; ROWS],
    /// 64 bits for each row that stand for whatever is undefined.
    pub noise: [Bv; ROWS],
}

impl Signature {
    pub fn of(Pattern { source, widths, .. }: &Pattern) -> Self {
        let has_floats = source.contains(&|dag| matches!(dag, Dag::Node((Op::Float(..), _), _)));
        let is_integer = |index: usize| {
            source.contains(&|dag| match dag {
                Dag::Node((Op::Float(FloatOp::Scale, _), _), operands) => operands[1] == Dag::Placeholder(index),
                Dag::Node((Op::Float(FloatOp::FromInt { .. }, _), _), operands) => {
                    operands[0] == Dag::Placeholder(index)
                }
                Dag::Node(
                    (
                        Op::Float(..)
                        | Op::Ternary(Ternary::Select)
                        | Op::Binary(Binary::And | Binary::Or | Binary::Xor),
                        _,
                    ),
                    _,
                ) => false,
                _ => dag.operands().contains(&Dag::Placeholder(index)),
            })
        };
        let leaf = |(index, &width): (usize, &u32)| (width, has_floats && width >= 16 && !is_integer(index));
        Self { leaves: widths.iter().enumerate().map(leaf).collect(), has_floats }
    }
}

pub(super) fn format_of(width: u32) -> Format {
    match width {
        16 => Format::F16,
        32 => Format::F32,
        _ => Format::F64,
    }
}

/// A value in which all NaNs are one, since a pattern leaves their bits open.
pub(super) fn comparable(value: Bv) -> u64 {
    let is_nan = value.width() >= 16 && value.bits() & !value.signed_min().bits() > format_of(value.width()).infinity();
    // A small negative integer has the bits of a NaN, and stays itself.
    if is_nan && value.signed() >> (value.width() / 2 - 1) != -1 { u64::MAX - 1 } else { value.bits() as u64 }
}

impl Samples {
    pub fn new(signature: &Signature) -> Self {
        let mut sampler = Sampler::new(1);
        let rows = std::array::from_fn(|row| {
            let mut values = Vec::<Bv>::new();
            for (index, &(width, is_float)) in signature.leaves.iter().enumerate() {
                let earlier =
                    values.iter().rfind(|earlier| earlier.width() == width && row > PROBES && row % 6 == index);
                let bits = if is_float {
                    float(format_of(width), row, index, &mut sampler)
                } else {
                    integer(width, row, index, &mut sampler)
                };
                values.push(earlier.copied().unwrap_or(Bv::new(width, bits)));
            }
            values
        });
        Self { rows, noise: std::array::from_fn(|_| Bv::new(64, sampler.uniform(64))) }
    }
}

fn integer(width: u32, row: usize, leaf: usize, sampler: &mut Sampler) -> u128 {
    const BYTES: u128 = 0x0101_0101_0101_0101;
    match row {
        _ if width == 1 => (row >> leaf & 1) as u128,
        0 => sampler.uniform(width),
        1 | 2 => {
            BYTES * 16 * if row == 1 { 3 - leaf as u128 } else { leaf as u128 }
                + (sampler.uniform(64) & (BYTES * 15) | 1)
        }
        _ if row % 12 == 7 + leaf || row == ROWS - 1 => 0,
        _ => sampler.value(width),
    }
}

/// A number of moderate size, or past the probes sometimes a zero, an infinity or a quiet NaN. Denormals and signalling
/// NaNs are left to the proof, since they depend on the mode.
fn float(format: Format, row: usize, leaf: usize, sampler: &mut Sampler) -> u128 {
    let (sign, fraction) = (sampler.uniform(1) << (format.width() - 1), sampler.uniform(format.fraction_width()));
    sign | match sampler.below(if row < PROBES { 11 } else { 16 }) {
        _ if row % 12 == 8 + leaf => format.nan(),
        scale @ 0..11 => format.power_of_two(i128::from(scale) / 2 - 2) | fraction,
        11 => format.power_of_two(sampler.below(format.bias().min(40) as u32).into()) | fraction,
        12 => format.infinity(),
        13 => format.nan(),
        _ => 0,
    }
}
