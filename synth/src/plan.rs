//! The order in which the means of search are tried: the quick and likely ones first.

use crate::find::Means;
use crate::window::Care;

/// What is tried on each window, in order: the means, which bits count, and how many divisors.
pub(crate) const LADDER: [(Means, Care, usize); 9] = [
    (Means::One { constants: 1 }, Care::Anywhere, 16),
    (Means::One { constants: 2 }, Care::Anywhere, 12),
    (Means::One { constants: 1 }, Care::Exact, 32),
    (Means::Assembled { sources: 4 }, Care::Anywhere, 128),
    (Means::Forward { values: 600 }, Care::Anywhere, 8),
    (Means::Backward { constants: 1 }, Care::Anywhere, 8),
    (Means::Forward { values: 8_000 }, Care::Anywhere, 10),
    (Means::Backward { constants: 2 }, Care::Exact, 12),
    (Means::Forward { values: 100_000 }, Care::Anywhere, 12),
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
}

/// The lower bound is looked at after each but the first.
pub(crate) const PLAN: [Stage; 14] = [
    Stage::Descend(1),
    Stage::Descend(2),
    Stage::Remap(&[(Means::One { constants: 1 }, 28), (Means::One { constants: 2 }, 10)]),
    Stage::Descend(3),
    Stage::Widen,
    Stage::Descend(6),
    Stage::Walk(8),
    Stage::Remap(&[
        (Means::One { constants: 1 }, 40),
        (Means::One { constants: 2 }, 16),
        (Means::Forward { values: 600 }, 8),
    ]),
    Stage::Descend(7),
    Stage::Walk(20),
    Stage::Descend(8),
    Stage::Walk(20),
    Stage::Descend(9),
    Stage::Walk(100),
];
