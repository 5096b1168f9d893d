//! How the code may have unrolled the loops of the IR. Any unrolling keeps their meaning, so it is only a guess.

use rustc_hash::FxHashMap;

/// The limits on the rounds of a loop that is unrolled whole, in the order in which they are tried. If none helps, the
/// other guesses go on without.
const LIMITS: [u32; 6] = [0, 4, 8, 16, 64, 0];

#[derive(Default)]
pub(crate) struct Unrolling {
    /// A position in [`LIMITS`].
    limit: usize,
    /// For some loops, by the position of their header, how many rounds count as one.
    pub factors: FxHashMap<usize, u32>,
}

impl Unrolling {
    pub fn most_rounds(&self) -> u32 {
        LIMITS[self.limit]
    }

    /// Takes the next limit, if there is one.
    pub fn take_longer_loops(&mut self) -> bool {
        let has_next = self.limit + 1 < LIMITS.len();
        self.limit += usize::from(has_next);
        has_next
    }
}
