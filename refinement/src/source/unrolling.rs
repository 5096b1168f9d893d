//! Unrolls the loops of the IR as the code may have. Any unrolling keeps their meaning, so it is only a guess.

use super::tracer::{State, Tracer};
use crate::stuck::Stuck;
use crate::walk::{Body, Edges, Round, Walker, merged};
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
    /// Takes the next limit, if there is one.
    pub fn take_longer_loops(&mut self) -> bool {
        let has_next = self.limit + 1 < LIMITS.len();
        self.limit += usize::from(has_next);
        has_next
    }
}

impl<'p, 'f> Tracer<'p, 'f, '_> {
    /// The exits of a loop that constants end within the limit. Any other leaves the trace as it was.
    pub fn wholly_unrolled(
        &mut self,
        body: &Body,
        entry: &State<'p, 'f>,
    ) -> Result<Option<Edges<State<'p, 'f>>>, Stuck> {
        let limit = LIMITS[self.setting.unrolling.limit];
        if limit == 0 {
            return Ok(None);
        }
        let trace = &self.trace;
        let (facts, counts) = (trace.facts.clone(), [trace.events.len(), trace.values.len(), trace.loops.len()]);
        let (mut state, mut all_exits) = (entry.clone(), Vec::new());
        for _ in 0..limit {
            let decided = self.decided;
            let Round { back, exits } = self.run_round(body, state)?;
            all_exits.extend(exits);
            match back {
                None => return Ok(Some(merged(self, all_exits))),
                Some(next) if self.decided > decided => state = next,
                Some(_) => break,
            }
        }
        self.trace.facts = facts;
        self.trace.events.truncate(counts[0]);
        self.trace.values.truncate(counts[1]);
        self.trace.loops.truncate(counts[2]);
        Ok(None)
    }
}
