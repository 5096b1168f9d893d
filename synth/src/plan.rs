//! The order in which the strategies are tried, quick and likely ones first.

use crate::strategies::*;
use crate::window::Care::{self, Anywhere, Exact};
use crate::window::Leaves::{self, Cheapest, Nearest};
use {assembled::Assembled, backward::Backward, carried::Carried, decoded::Decoded, forward::Forward};
use {one_step::OneStep, spliced::Spliced, strategy::Strategy, varied::Varied};

/// How far down the ladder a descent goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    /// The first rung, which is tried after every change and also breaks ties.
    First,
    /// One step with more constants. A walk descends this far.
    Constants,
    /// One step on exactly the demanded bits.
    Demanded,
    /// Two or three steps, from up to about a thousand new values.
    Quick,
    /// Two steps, from thousands of new values or with more constants.
    Broad,
    /// Two steps that meet in the middle, on exactly the demanded bits.
    Deep,
    /// Two steps, from as many new values as memory allows.
    Longest,
}

/// A strategy, and the window that it is given.
pub(crate) struct Rung {
    pub depth: Depth,
    pub strategy: &'static dyn Strategy,
    pub care: Care,
    pub leaves: Leaves,
}

const fn rung(depth: Depth, strategy: &'static dyn Strategy, care: Care, leaves: Leaves) -> Rung {
    Rung { depth, strategy, care, leaves }
}

/// The rungs that are tried on each window, in order. They must be sorted by depth.
pub(crate) const LADDER: &[Rung] = &[
    rung(Depth::First, &OneStep { constants: 1 }, Anywhere, Nearest(16)),
    rung(Depth::Constants, &OneStep { constants: 2 }, Anywhere, Nearest(12)),
    rung(Depth::Demanded, &OneStep { constants: 1 }, Exact, Nearest(32)),
    rung(Depth::Quick, &Assembled { sources: 4 }, Anywhere, Nearest(128)),
    rung(Depth::Quick, &Spliced { values: 400, constants: 1 }, Anywhere, Nearest(12)),
    rung(Depth::Quick, &Spliced { values: 400, constants: 1 }, Anywhere, Cheapest(10)),
    rung(Depth::Quick, &Decoded { values: 128 }, Anywhere, Cheapest(4)),
    rung(Depth::Quick, &Varied { values: 800 }, Anywhere, Nearest(10)),
    rung(Depth::Quick, &Forward { values: 600 }, Anywhere, Nearest(8)),
    rung(Depth::Quick, &Backward { constants: 1 }, Anywhere, Nearest(8)),
    rung(Depth::Quick, &Carried, Anywhere, Nearest(8)),
    rung(Depth::Broad, &Spliced { values: 128, constants: 2 }, Anywhere, Nearest(16)),
    rung(Depth::Broad, &Forward { values: 8_000 }, Anywhere, Nearest(10)),
    rung(Depth::Deep, &Backward { constants: 2 }, Exact, Nearest(12)),
    rung(Depth::Longest, &Forward { values: 100_000 }, Anywhere, Nearest(12)),
];

/// The strategies that are tried on the outputs of a sequence whose proof ran out of time.
pub(crate) const LEAPS: &[(&dyn Strategy, Leaves)] = &[
    (&OneStep { constants: 2 }, Cheapest(16)),
    (&Spliced { values: 400, constants: 1 }, Cheapest(10)),
    (&Decoded { values: 128 }, Cheapest(4)),
    (&Assembled { sources: 4 }, Nearest(128)),
    (&Varied { values: 800 }, Cheapest(10)),
];

pub(crate) enum Stage {
    /// Improve windows with the rungs of the ladder down to this depth.
    Descend(Depth),
    /// Map the starting sequence anew with these strategies, each with its number of leaves.
    Remap(&'static [(&'static dyn Strategy, usize)]),
    /// Try the steps with 64-bit sources or results.
    Widen,
    /// Take random walks until this many in a row have gained nothing.
    Walk(u32),
    /// Rule out every program of one instruction, if that would show the best program to be minimal.
    RuleOutOne,
    /// Rule out every program of two instructions, if that would show the best program to be minimal.
    RuleOutTwo,
}

/// The stages that follow a descent on the first rung.
pub(crate) const PLAN: &[Stage] = &[
    Stage::Descend(Depth::Constants),
    Stage::Remap(&[(&OneStep { constants: 1 }, 28), (&OneStep { constants: 2 }, 10)]),
    Stage::RuleOutOne,
    Stage::Descend(Depth::Demanded),
    Stage::Widen,
    Stage::Descend(Depth::Quick),
    Stage::RuleOutOne,
    Stage::Walk(8),
    Stage::RuleOutTwo,
    Stage::Remap(&[
        (&OneStep { constants: 1 }, 40),
        (&OneStep { constants: 2 }, 16),
        (&Spliced { values: 200, constants: 1 }, 16),
        (&Forward { values: 600 }, 8),
    ]),
    Stage::Descend(Depth::Broad),
    Stage::RuleOutOne,
    Stage::RuleOutTwo,
    Stage::Walk(20),
    Stage::Descend(Depth::Deep),
    Stage::RuleOutOne,
    Stage::Walk(20),
    Stage::Descend(Depth::Longest),
    Stage::RuleOutOne,
    Stage::Walk(100),
    Stage::RuleOutOne,
    Stage::RuleOutTwo,
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ladder_is_sorted_by_depth_and_has_one_first_rung() {
        assert!(LADDER.is_sorted_by_key(|rung| rung.depth));
        assert!(LADDER[0].depth == Depth::First && LADDER[1].depth > Depth::First);
    }
}
