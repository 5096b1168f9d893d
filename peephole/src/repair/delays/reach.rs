//! The distance back to the last edit, which tells whether a delay still names the same instruction.

use super::hint::Delay;
use super::issue::{Issue, Pipe};
use lanesmith_asm::{Dataflow, Node};
use lanesmith_isa::Target;

/// No delay counts more instructions than this, so counting stops here.
const MAX_COUNTED: u8 = 4;

/// The unchanged instructions since the last edit, on the path that has the fewest.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Unchanged {
    all: u8,
    vectors: u8,
    transcendentals: u8,
}

impl Unchanged {
    pub fn covers(self, delay: Delay) -> bool {
        match delay {
            Delay::Vector(back) => back <= self.vectors,
            Delay::Transcendental(back) => back <= self.transcendentals,
            Delay::Accumulator => self.vectors > 0,
            Delay::Scalar(cycles) => cycles + self.all >= MAX_COUNTED,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Edit {
    #[default]
    None,
    /// An instruction just before this one was deleted.
    Gap,
    New,
}

#[derive(Clone)]
pub(super) struct Reach<'a> {
    target: &'a Target,
    /// By the index of the line.
    edits: &'a [Edit],
    unchanged: Unchanged,
}

impl<'a> Reach<'a> {
    pub fn new(edits: &'a [Edit], target: &'a Target) -> Self {
        let unchanged = Unchanged { all: MAX_COUNTED, vectors: MAX_COUNTED, transcendentals: MAX_COUNTED };
        Self { target, edits, unchanged }
    }

    /// Moves past the instruction, and gives the counts before it.
    pub fn pass(&mut self, node: Node) -> Unchanged {
        let edit = self.edits[node.line as usize];
        if edit != Edit::None {
            self.unchanged = Unchanged::default();
        }
        let before = self.unchanged;
        if edit != Edit::New {
            let pipe = Issue::of(node, self.target).pipe;
            let counted = |count: u8, counts: bool| MAX_COUNTED.min(count + u8::from(counts));
            self.unchanged = Unchanged {
                all: counted(before.all, true),
                vectors: counted(before.vectors, pipe == Some(Pipe::Vector)),
                transcendentals: counted(before.transcendentals, pipe == Some(Pipe::Transcendental)),
            };
        }
        before
    }
}

impl Dataflow for Reach<'_> {
    fn join(&mut self, other: &Self) -> bool {
        let (old, new) = (self.unchanged, other.unchanged);
        self.unchanged = Unchanged {
            all: old.all.min(new.all),
            vectors: old.vectors.min(new.vectors),
            transcendentals: old.transcendentals.min(new.transcendentals),
        };
        self.unchanged != old
    }

    fn advance(&mut self, node: Node) {
        self.pass(node);
    }
}
