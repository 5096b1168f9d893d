//! Values on a few inputs. They only pick the pairs that are worth a proof.

use crate::values::{Application, Definition, ValueId, Values};
use lanesmith_bits::Bv;
use smallvec::SmallVec;
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher};

const SAMPLES: usize = 16;
const EDGES: [u32; 8] = [0, 1, u32::MAX, 1 << 31, u32::MAX >> 1, 0xffff, 0x7fc0_0001, 0x3f80_0000];

pub(crate) type Signature = [u32; SAMPLES];

fn hashed(subject: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    subject.hash(&mut hasher);
    hasher.finish()
}

pub(crate) fn scrambled(function: Application, operands: &[Bv]) -> Bv {
    Bv::new(function.width, hashed(rustc_hash::FxBuildHasher.hash_one((function, operands))).into())
}

/// A free choice for a value, within its known bits. Some rounds keep to small numbers, so that comparisons go both ways.
pub(crate) fn drawn(values: &Values, value: ValueId, seed: u64, round: usize) -> Bv {
    let (noise, known) = (hashed((seed, round)), values.known(value));
    let bits = match round % 8 {
        5 => noise as u32 & 1,
        6 => noise as u32 & 7,
        7 => EDGES[noise as usize % EDGES.len()],
        _ => noise as u32,
    };
    match values.is_condition(value) {
        // Most conditions that are leaves say which lanes are active.
        true => Bv::new(1, (noise >> 32 & 7 != 0).into()),
        false => Bv::new(32, (bits & known.unknown() | known.ones).into()),
    }
}

#[derive(Default)]
pub(crate) struct Signatures(Vec<Signature>);

impl Signatures {
    pub fn of(&mut self, values: &Values, wanted: ValueId) -> Signature {
        for value in values.ids_from(self.0.len()).take_while(|&value| value <= wanted) {
            let operands = values.operands(value);
            let signature = match values.is_lanewise(value) {
                true => std::array::from_fn(|round| {
                    let sample = |operand: &ValueId| {
                        Bv::new(
                            if values.is_condition(*operand) { 1 } else { 32 },
                            self.0[operand.index()][round].into(),
                        )
                    };
                    let operands: SmallVec<[Bv; 10]> = operands.iter().map(sample).collect();
                    values.evaluate(value, &operands, Bv::new(1, 0), &mut scrambled).bits() as u32
                }),
                false => {
                    let of_operands: Vec<_> = operands.iter().map(|operand| self.0[operand.index()]).collect();
                    let seed = if operands.is_empty() {
                        value.index() as u64
                    } else {
                        hashed((function_of(values, value), of_operands))
                    };
                    std::array::from_fn(|round| drawn(values, value, seed, round).bits() as u32)
                }
            };
            self.0.push(signature);
        }
        self.0[wanted.index()]
    }
}

/// Names the function that a value across lanes is of its operands.
pub(crate) fn function_of(values: &Values, value: ValueId) -> Option<(u8, u16, &str)> {
    match values.definition(value) {
        Definition::Ballot(_, word) => Some((0, word.into(), "")),
        Definition::LaneBit(_) => Some((1, 0, "")),
        Definition::AnyLane(_) => Some((2, 0, "")),
        Definition::Applied { call, word } => Some((3, word, values.skeleton(call))),
        _ => None,
    }
}
