//! Seeded values for arguments and memory, by their types.

use lanesmith_bits::{Bv, Format, Sampler, ones};
use lanesmith_ir::Scalar;

#[derive(Clone, Copy, PartialEq)]
enum Integers {
    /// Loops end soon.
    Small,
    /// Most work-items pass a check of bounds, and indices stay near.
    Sizes,
    Signed,
    Edges,
    /// Several operands are at the ends of their ranges at once.
    Extremes,
    Random,
}

/// The integers of the arguments and of memory, in the order of the rounds.
const INTEGERS: [[Integers; 2]; 13] = {
    use Integers::*;
    [
        [Sizes, Small],
        [Small, Random],
        [Sizes, Random],
        [Small, Small],
        [Signed, Signed],
        [Sizes, Edges],
        [Edges, Edges],
        [Small, Sizes],
        [Sizes, Sizes],
        [Random, Random],
        [Edges, Small],
        [Extremes, Extremes],
        [Sizes, Extremes],
    ]
};

/// The values of one round.
pub(super) struct Draw {
    pub round: u32,
    pub sampler: Sampler,
}

impl Draw {
    pub fn new(round: u32) -> Self {
        Self { round, sampler: Sampler::new(round.into()) }
    }

    /// A pointer is aligned, and lies in global memory or in the upper half of LDS.
    pub fn scalar(&mut self, scalar: Scalar, is_argument: bool) -> Bv {
        let (width, sampler) = (scalar.width(), &mut self.sampler);
        let bits = match (scalar, INTEGERS[self.round as usize % INTEGERS.len()][usize::from(!is_argument)]) {
            (Scalar::Float(format), _) => self.float(format),
            (Scalar::Pointer(3), _) => 0x8000 + 256 * u128::from(sampler.below(112)),
            (Scalar::Pointer(_), _) => (0x100 + sampler.uniform(10)) << 36,
            (_, Integers::Small) => sampler.below(5).into(),
            (_, Integers::Sizes) if sampler.below(4) == 0 => sampler.below(4).into(),
            (_, Integers::Sizes) => (3 + sampler.below(30)).into(),
            (_, Integers::Signed) => ((i128::from(sampler.below(17)) - 8) << (2 * sampler.below(2))) as u128,
            (_, Integers::Edges) => sampler.value(width),
            (_, Integers::Extremes) => sampler.pick(&[
                0,
                1,
                u128::MAX,
                u128::MAX,
                1 << (width - 1),
                u128::MAX << (width - 1).min(31),
                ones(width) >> 1,
            ]),
            (_, Integers::Random) => sampler.uniform(width),
        };
        Bv::new(width, bits & ones(width))
    }

    fn float(&mut self, format: Format) -> u128 {
        let sampler = &mut self.sampler;
        let (fraction, sign) = (f64::from(sampler.below(1 << 30)) / f64::from(1 << 30), sampler.pick(&[1.0, -1.0]));
        match self.round % 4 {
            0 => format.encode(0.02 + fraction),
            3 if sampler.below(3) == 0 => format.encode(sign * sampler.pick(&[0.0, 1.0, f64::INFINITY])),
            3 if sampler.below(2) == 0 => sampler.value(format.width()),
            2 => format.encode(sign * (12.0 * fraction - 6.0).exp2()),
            _ => format.encode(sign * (0.25 + 4.0 * fraction)),
        }
    }
}
