//! Seeded values for registers and memory.

use lanesmith_bits::Sampler;

/// Zeros, infinities, NaNs of both kinds and denormals, as f32, as the top of an f64 and as two f16.
const SPECIAL_FLOATS: [u32; 16] = [
    0,
    0,
    0x7f80_0000,
    0x7fc0_0000,
    0x7fa0_0001,
    0x7f7f_ffff,
    1,
    0x0040_0000,
    0x0080_0000,
    0x3f80_0000,
    0x7ff0_0000,
    0x7ff8_0000,
    0x3ff0_0000,
    0x7c00_8000,
    0x7e00_3c00,
    0x0001_fe00,
];

#[derive(Clone, Copy)]
enum Kind {
    /// Loops end soon.
    Small,
    /// Most lanes pass a check of bounds.
    Sizes,
    Floats,
    SpecialFloats,
    Edges,
    Random,
}

/// The kinds for the scalar unit and for the lanes, in the order of the rounds.
const KINDS: [[Kind; 2]; 9] = [
    [Kind::Sizes, Kind::Floats],
    [Kind::Sizes, Kind::Edges],
    [Kind::Small, Kind::Small],
    [Kind::Sizes, Kind::SpecialFloats],
    [Kind::Edges, Kind::Edges],
    [Kind::Small, Kind::Random],
    [Kind::SpecialFloats, Kind::SpecialFloats],
    [Kind::Sizes, Kind::Small],
    [Kind::Random, Kind::Random],
];

/// The values of one round.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    pub round: u32,
}

impl Draw {
    /// The word at a position, which is an address or the number of a register and a lane.
    pub fn word(self, position: u64, is_uniform: bool) -> u32 {
        let mut sampler = Sampler::new(position.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ u64::from(self.round) << 40);
        match KINDS[self.round as usize % KINDS.len()][usize::from(!is_uniform)] {
            Kind::Small => sampler.below(8),
            Kind::Sizes => 24 + sampler.below(80),
            Kind::Floats => sampler.below(2) << 31 | (0x3e00_0000 + sampler.below(0x0400_0000)),
            Kind::SpecialFloats => sampler.below(2) << 31 ^ sampler.pick(&SPECIAL_FLOATS),
            Kind::Edges => sampler.value(32) as u32,
            Kind::Random => sampler.uniform(32) as u32,
        }
    }

    /// All lanes in every other round, and else some, with at least one on and one off.
    pub fn exec(self, lanes: u32) -> u64 {
        let all = u64::MAX >> (64 - lanes);
        let some = Sampler::new(self.round.into()).uniform(lanes) as u64;
        if self.round.is_multiple_of(2) { all } else { (some | 2) & !4 }
    }
}
