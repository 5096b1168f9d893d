//! Reads and prints `s_delay_alu`.

use lanesmith_isa::integer;
use smallvec::SmallVec;
use std::fmt;

/// By their numbers in the operand.
const SKIPS: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
/// The most instructions from a hint's first delayed instruction to its second.
pub(super) const MAX_SKIP: usize = SKIPS.len() - 1;

/// A reason for an instruction to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Delay {
    /// For the vector instruction so many back, without counting transcendentals.
    Vector(u8),
    /// For the transcendental instruction so many back.
    Transcendental(u8),
    Accumulator,
    /// For so many cycles of the scalar unit.
    Scalar(u8),
}

/// The delays of one instruction.
pub(super) type Delays = SmallVec<[Delay; 2]>;

impl Delay {
    /// By their numbers in the operand.
    const ALL: [Option<Delay>; 12] = {
        use Delay::{Accumulator, Scalar, Transcendental, Vector};
        [
            None,
            Some(Vector(1)),
            Some(Vector(2)),
            Some(Vector(3)),
            Some(Vector(4)),
            Some(Transcendental(1)),
            Some(Transcendental(2)),
            Some(Transcendental(3)),
            Some(Accumulator),
            Some(Scalar(1)),
            Some(Scalar(2)),
            Some(Scalar(3)),
        ]
    };

    fn named(name: &str) -> Option<Option<Delay>> {
        let (stem, count) = name.rsplit_once('_')?;
        let delay = match stem {
            "NO" => None,
            "VALU_DEP" => Some(Delay::Vector(count.parse().ok()?)),
            "TRANS32_DEP" => Some(Delay::Transcendental(count.parse().ok()?)),
            "FMA_ACCUM_CYCLE" => Some(Delay::Accumulator),
            "SALU_CYCLE" => Some(Delay::Scalar(count.parse().ok()?)),
            _ => return None,
        };
        Self::ALL.contains(&delay).then_some(delay)
    }
}

impl fmt::Display for Delay {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Delay::Vector(back) => write!(out, "VALU_DEP_{back}"),
            Delay::Transcendental(back) => write!(out, "TRANS32_DEP_{back}"),
            Delay::Accumulator => out.write_str("FMA_ACCUM_CYCLE_1"),
            Delay::Scalar(cycles) => write!(out, "SALU_CYCLE_{cycles}"),
        }
    }
}

/// It delays the next instruction by `first`, and the one that lies `skip` further on by `second`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct DelayHint {
    pub first: Option<Delay>,
    pub skip: usize,
    pub second: Option<Delay>,
}

impl DelayHint {
    /// `None` if the operand is an expression, or has a reserved value.
    pub fn read(code: &str) -> Option<Self> {
        let operand = code.split_once(char::is_whitespace)?.1.trim();
        if let Some(bits) = integer(operand) {
            let delay = |low: u32| Delay::ALL.get((bits >> low & 15) as usize).copied();
            let skip = Some((bits >> 4 & 7) as usize).filter(|&skip| skip <= MAX_SKIP)?;
            return Some(Self { first: delay(0)?, skip, second: delay(7)? });
        }
        let mut hint = Self::default();
        for item in operand.split('|') {
            let (field, value) = item.trim().strip_suffix(')')?.split_once('(')?;
            match field.trim() {
                "instid0" => hint.first = Delay::named(value.trim())?,
                "instskip" => hint.skip = SKIPS.iter().position(|&name| name == value.trim())?,
                "instid1" => hint.second = Delay::named(value.trim())?,
                _ => return None,
            }
        }
        Some(hint)
    }

    /// Each delay, with the number of instructions between the hint and the delayed one.
    pub fn delays(self) -> impl Iterator<Item = (usize, Delay)> {
        [(0, self.first), (self.skip, self.second)].into_iter().filter_map(|(skip, delay)| Some((skip, delay?)))
    }
}

impl fmt::Display for DelayHint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let fields = [
            self.first.map(|delay| format!("instid0({delay})")),
            (self.skip > 0).then(|| format!("instskip({})", SKIPS[self.skip])),
            self.second.map(|delay| format!("instid1({delay})")),
        ];
        write!(out, "s_delay_alu {}", itertools::join(fields.into_iter().flatten(), " | "))
    }
}
