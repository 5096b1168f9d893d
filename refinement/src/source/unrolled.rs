//! Runs several rounds of a loop as one.

use super::tracer::{State, Tracer};
use crate::stuck::Stuck;
use crate::walk::{Body, Edges, Round, Walker, merged};

impl<'p, 'f> Tracer<'p, 'f, '_> {
    /// The exits of a loop that constants end within the limit. Any other leaves the trace as it was.
    pub fn wholly_unrolled(
        &mut self,
        body: &Body,
        entry: &State<'p, 'f>,
    ) -> Result<Option<Edges<State<'p, 'f>>>, Stuck> {
        let limit = self.setting.unrolling.most_rounds();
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
