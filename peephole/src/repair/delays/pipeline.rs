//! The ALU results that are still on their way, and the delays that their first readers need. The aim is the choice that
//! LLVM's `AMDGPUInsertDelayAlu` makes, so that new hints are like their neighbours.

use super::hint::{Delay, Delays};
use super::issue::{Halves, Issue, Pipe};
use lanesmith_asm::{Dataflow, Node};
use lanesmith_isa::{Register, Target};

/// The furthest instructions, and the longest scalar delay, that a hint can name.
const MAX_VECTORS_BACK: u8 = 4;
const MAX_TRANSCENDENTALS_BACK: u8 = 3;
const MAX_SCALAR_CYCLES: u8 = 3;

#[derive(Clone, Copy, PartialEq)]
struct Pending {
    halves: Halves,
    pipe: Pipe,
    cycles_left: u8,
    /// The instructions of each vector pipe that have issued, from its own on.
    vectors: u8,
    transcendentals: u8,
}

#[derive(Clone)]
pub(super) struct Pipeline<'t> {
    target: &'t Target,
    pending: Vec<Pending>,
    /// The last scalar register of this block that the vector unit wrote.
    last_scalar: Option<Register>,
}

impl<'t> Pipeline<'t> {
    pub fn new(target: &'t Target) -> Self {
        Self { target, pending: Vec::new(), last_scalar: None }
    }

    /// Moves past the instruction, and gives its delays.
    pub fn issue(&mut self, node: Node) -> Delays {
        let issue = Issue::of(node, self.target);
        if issue.awaits_vectors {
            self.pending.clear();
        }
        if issue.awaits_scalars {
            self.await_last_scalar();
        }
        let delays = self.delays(&issue.reads);
        // A result that one instruction has waited for is there for the next.
        for used in issue.reads.iter().chain(issue.writes.iter().map(|(written, _)| written)) {
            let same_word = self.pending.iter_mut().filter(|pending| pending.halves.word == used.word);
            same_word.for_each(|pending| pending.halves.mask &= !used.mask);
        }
        if let Some(pipe) = issue.pipe {
            let started =
                |&(halves, cycles_left)| Pending { halves, pipe, cycles_left, vectors: 0, transcendentals: 0 };
            self.pending.extend(issue.writes.iter().map(started));
            let scalar = issue.writes.iter().map(|(written, _)| written.word).find(|word| !word.is_vector());
            self.last_scalar = scalar.filter(|_| pipe != Pipe::Scalar).or(self.last_scalar);
        }
        self.pending.retain_mut(|pending| {
            pending.cycles_left = pending.cycles_left.saturating_sub(issue.cycles);
            pending.vectors += u8::from(issue.pipe == Some(Pipe::Vector));
            pending.transcendentals += u8::from(issue.pipe == Some(Pipe::Transcendental));
            let can_be_named = match pending.pipe {
                Pipe::Vector => pending.vectors <= MAX_VECTORS_BACK,
                Pipe::Transcendental => pending.transcendentals <= MAX_TRANSCENDENTALS_BACK,
                Pipe::Scalar => true,
            };
            can_be_named && pending.cycles_left > 0 && pending.halves.mask != 0
        });
        delays
    }

    /// The vector pipe works in order, so all the results before that one arrive too.
    fn await_last_scalar(&mut self) {
        let Some(awaited) = self.pending.iter().find(|pending| Some(pending.halves.word) == self.last_scalar).copied()
        else {
            return;
        };
        if awaited.pipe == Pipe::Vector {
            self.pending.retain(|pending| pending.pipe != Pipe::Vector || pending.vectors < awaited.vectors);
        }
        self.last_scalar = None;
    }

    fn delays(&self, reads: &[Halves]) -> Delays {
        let is_read = |Halves { word, mask }| reads.iter().any(|read| read.word == word && read.mask & mask != 0);
        let awaited = |pipe| self.pending.iter().filter(move |pending| pending.pipe == pipe && is_read(pending.halves));
        let transcendental = awaited(Pipe::Transcendental).map(|pending| pending.transcendentals).min();
        // A vector result from before the awaited transcendental arrives first.
        let is_later = |&back: &u8| awaited(Pipe::Transcendental).all(|pending| back <= pending.vectors);
        let vector = awaited(Pipe::Vector).map(|pending| pending.vectors).min().filter(is_later);
        let scalar = awaited(Pipe::Scalar).map(|pending| pending.cycles_left.min(MAX_SCALAR_CYCLES)).max();
        let all = [transcendental.map(Delay::Transcendental), vector.map(Delay::Vector), scalar.map(Delay::Scalar)];
        all.into_iter().flatten().take(2).collect()
    }
}

impl Dataflow for Pipeline<'_> {
    fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for new in &other.pending {
            let Some(old) = self.pending.iter_mut().find(|old| (old.halves, old.pipe) == (new.halves, new.pipe)) else {
                self.pending.push(*new);
                has_changed = true;
                continue;
            };
            let worst = Pending {
                cycles_left: old.cycles_left.max(new.cycles_left),
                vectors: old.vectors.min(new.vectors),
                transcendentals: old.transcendentals.min(new.transcendentals),
                ..*old
            };
            has_changed |= std::mem::replace(old, worst) != worst;
        }
        has_changed
    }

    fn advance(&mut self, node: Node) {
        self.issue(node);
    }
}
