//! The order in which the means of search are tried: the quick and likely ones first.

use crate::find::Means;
use crate::window::Care;
use crate::window::Divisors::{self, Cheapest, Nearest};

/// What is tried on each window, in order: the means, which bits count, and which divisors.
pub(crate) const LADDER: [(Means, Care, Divisors); 15] = [
    (Means::One { constants: 1 }, Care::Anywhere, Nearest(16)),
    (Means::One { constants: 2 }, Care::Anywhere, Nearest(12)),
    (Means::One { constants: 1 }, Care::Exact, Nearest(32)),
    (Means::Assembled { sources: 4 }, Care::Anywhere, Nearest(128)),
    (Means::Spliced { values: 400, constants: 1 }, Care::Anywhere, Nearest(12)),
    (Means::Spliced { values: 400, constants: 1 }, Care::Anywhere, Cheapest(10)),
    (Means::Decoded { values: 128 }, Care::Anywhere, Cheapest(4)),
    (Means::Varied { values: 800 }, Care::Anywhere, Nearest(10)),
    (Means::Forward { values: 600 }, Care::Anywhere, Nearest(8)),
    (Means::Backward { constants: 1 }, Care::Anywhere, Nearest(8)),
    (Means::Carried, Care::Anywhere, Nearest(8)),
    (Means::Spliced { values: 128, constants: 2 }, Care::Anywhere, Nearest(16)),
    (Means::Forward { values: 8_000 }, Care::Anywhere, Nearest(10)),
    (Means::Backward { constants: 2 }, Care::Exact, Nearest(12)),
    (Means::Forward { values: 100_000 }, Care::Anywhere, Nearest(12)),
];

/// What is tried on the results of a sequence whose proof ran out of time.
pub(crate) const LEAPS: [(Means, Divisors); 5] = [
    (Means::One { constants: 2 }, Cheapest(16)),
    (Means::Spliced { values: 400, constants: 1 }, Cheapest(10)),
    (Means::Decoded { values: 128 }, Cheapest(4)),
    (Means::Assembled { sources: 4 }, Nearest(128)),
    (Means::Varied { values: 800 }, Cheapest(10)),
];

pub(crate) enum Stage {
    /// Down this many rungs of the ladder.
    Descend(usize),
    /// Map the starting sequence anew, with these means and so many divisors for each.
    Remap(&'static [(Means, usize)]),
    /// Try the steps with 64-bit sources or results.
    Widen,
    /// Take random steps until so many in a row have led to nothing.
    Walk(u32),
    /// Rule out every program of one instruction, or of two, if that would show the best to be minimal.
    RuleOutOne,
    RuleOutTwo,
}

/// What follows a first descent on the lowest rung.
pub(crate) const PLAN: &[Stage] = &[
    Stage::Descend(2),
    Stage::Remap(&[(Means::One { constants: 1 }, 28), (Means::One { constants: 2 }, 10)]),
    Stage::RuleOutOne,
    Stage::Descend(3),
    Stage::Widen,
    Stage::Descend(11),
    Stage::RuleOutOne,
    Stage::Walk(8),
    Stage::RuleOutTwo,
    Stage::Remap(&[
        (Means::One { constants: 1 }, 40),
        (Means::One { constants: 2 }, 16),
        (Means::Spliced { values: 200, constants: 1 }, 16),
        (Means::Forward { values: 600 }, 8),
    ]),
    Stage::Descend(13),
    Stage::RuleOutOne,
    Stage::RuleOutTwo,
    Stage::Walk(20),
    Stage::Descend(14),
    Stage::RuleOutOne,
    Stage::Walk(20),
    Stage::Descend(15),
    Stage::RuleOutOne,
    Stage::Walk(100),
    Stage::RuleOutOne,
    Stage::RuleOutTwo,
];
