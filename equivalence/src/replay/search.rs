//! Runs both functions on one input after another.

use super::difference::{Difference, dead_scalars};
use super::draw::Draw;
use super::example;
use super::memory::{Initial, Memory};
use super::start::Start;
use super::wave::Run;
use crate::function::Function;
use crate::mismatch::Suspect;
use lanesmith_asm::{AssemblyFile, Image, ImageKernel};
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

enum Entry<'r> {
    Kernel(&'r ImageKernel),
    /// An index into the image's code.
    Call(usize),
}

impl Replay<'_> {
    fn entry(&self, side: usize) -> Option<Entry<'_>> {
        let (image, first) = (self.images[side], self.functions[side].graph.nodes.first()?.line);
        match self.functions.map(|function| function.context.is_kernel) {
            [true, true] => {
                image.kernels.iter().find(|kernel| kernel.name == self.name || self.name.is_empty()).map(Entry::Kernel)
            }
            [false, false] => image.code.iter().position(|placed| placed.line == first).map(Entry::Call),
            _ => None,
        }
    }

    /// A counterexample, and the line of the new file that shows its difference.
    pub fn search(&self, suspects: &[Suspect], deadline: Instant) -> Option<(Counterexample, u32)> {
        let suspected = (0..MAX_SUSPECT_ROUNDS).filter(|_| !suspects.is_empty()).map(|round| (round, suspects));
        let (dead, mut steps) = (dead_scalars(self.functions[0]), 0);
        let entries = [self.entry(0)?, self.entry(1)?];
        for (round, suspects) in suspected.chain((0..MAX_ROUNDS).map(|round| (round, &[][..]))) {
            let draw = Draw { round };
            let start = |side: usize| match entries[side] {
                Entry::Kernel(kernel) => Start::of_kernel(self.images[side], kernel, side, draw),
                Entry::Call(entry) => {
                    Some(Start::of_call(entry, [self.functions[0], self.functions[side]], draw, suspects))
                }
            };
            let starts = [start(0)?, start(1)?];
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
