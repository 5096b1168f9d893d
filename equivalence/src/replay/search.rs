//! Runs both functions on one input after another.

use super::difference::{Difference, dead_scalars};
use super::draw::Draw;
use super::example;
use super::memory::{Initial, Memory};
use super::start::Start;
use super::wave::Run;
use crate::function::Function;
use crate::mismatch::Suspect;
use lanesmith_asm::{AssemblyFile, Image};
use lanesmith_proofs::Counterexample;
use std::time::Instant;

const MAX_ROUNDS: u32 = 72;
/// The first rounds are also run with the suspects.
const MAX_SUSPECT_ROUNDS: u32 = 4;
/// The instructions of one run beyond twice those of its function, and of all runs together.
const MAX_LOOP_STEPS: usize = 4000;
const MAX_TOTAL_STEPS: usize = 200_000;

/// Each pair is the old and the new.
pub(crate) struct Replay<'r> {
    pub name: &'r str,
    pub images: [&'r Image; 2],
    pub files: [&'r AssemblyFile; 2],
    pub functions: [&'r Function<'r>; 2],
    /// Whether no data of either file holds an address.
    pub trusts_data: bool,
    /// Shows a line of the old file, 0, or of the new, 1.
    pub place: &'r dyn Fn(usize, u32) -> String,
}

impl Replay<'_> {
    fn start(&self, side: usize, draw: Draw, suspects: &[Suspect]) -> Option<Start> {
        match self.functions.map(|function| function.context.is_kernel) {
            [true, true] => Start::of_kernel(self.images[side], self.name, side, draw),
            [false, false] => {
                Start::of_call(self.images[side], [self.functions[0], self.functions[side]], draw, suspects)
            }
            _ => None,
        }
    }

    /// A counterexample, and the line of the new file that shows its difference.
    pub fn search(&self, suspects: &[Suspect], deadline: Instant) -> Option<(Counterexample, u32)> {
        let suspected = (0..MAX_SUSPECT_ROUNDS).filter(|_| !suspects.is_empty()).map(|round| (round, suspects));
        let (dead, mut steps) = (dead_scalars(self.functions[0]), 0);
        for (round, suspects) in suspected.chain((0..MAX_ROUNDS).map(|round| (round, &[][..]))) {
            let draw = Draw { round };
            let starts = [self.start(0, draw, suspects)?, self.start(1, draw, suspects)?];
            let mut initial = Initial::new(&starts[0], draw);
            let mut run_both = |hides_addresses| {
                [0, 1].map(|side| {
                    let (image, function) = (self.images[side], self.functions[side]);
                    let run = Run {
                        image,
                        file: self.files[side],
                        function,
                        start: &starts[side],
                        suspects: if side == 0 { suspects } else { &[] },
                        hides_addresses,
                        most_steps: MAX_LOOP_STEPS + 2 * function.graph.nodes.len(),
                        deadline,
                    };
                    run.trace(Memory::new(&mut initial, self.trusts_data.then_some(image)))
                })
            };
            let traces = run_both(true);
            if let Some(difference) = Difference::first(&traces, &dead)
                && (traces.iter().all(|trace| !trace.has_followed_address) || difference.shows_in(&run_both(false)))
            {
                return Some(example::of(difference, &traces, self.place));
            }
            steps += traces.iter().map(|trace| trace.path.len()).sum::<usize>();
            if steps > MAX_TOTAL_STEPS || Instant::now() > deadline {
                break;
            }
        }
        None
    }
}
