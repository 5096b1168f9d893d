//! Broken rules of the hardware, each with the instruction that mends it.

use crate::dataflow::{Dataflow, solve};
use crate::graph::{Graph, Node};

/// One instruction that breaks one rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub line: u32,
    /// The line of the other instruction, if the rule is about two.
    pub earlier: Option<u32>,
    /// It holds no line number, since the user's lines may differ from the listing's.
    pub message: String,
    /// A short name that stays the same between releases, such as `wait-read`.
    pub rule: &'static str,
    /// The LLVM pass or the manual that states the rule.
    pub source: &'static str,
    /// Absent if no added instruction helps.
    pub mend: Option<Mend>,
    /// False if the code may be right, as when the rule rests on an instruction that is not known.
    pub is_certain: bool,
}

/// An instruction to add.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mend {
    /// Several have a line each. A directive sets a field of a descriptor.
    pub instruction: String,
    /// The line that it goes before, or that of the field.
    pub before: u32,
}

/// An analysis that can go on past a fault.
pub trait Mending: Dataflow {
    /// Gives every violation of the instruction, and changes the state as their mends would. It does not move past the
    /// instruction.
    fn mend(&mut self, node: Node) -> Vec<Violation>;
}

/// The state in a function whose faults are all mended.
#[derive(Clone)]
struct Mended<S>(S);

impl<S: Mending> Dataflow for Mended<S> {
    fn join(&mut self, other: &Self) -> bool {
        self.0.join(&other.0)
    }

    fn advance(&mut self, node: Node) {
        self.0.mend(node);
        self.0.advance(node);
    }

    fn check(&self, node: Node) -> Result<(), lanesmith_isa::Fault> {
        self.0.check(node)
    }
}

/// Every violation on some path from the entry, in the order of the file. Each is taken as mended from there on, so one
/// missing wait is one report. `visit` sees each reached instruction once, by its index in the graph, with the mended
/// state before it.
pub fn violations<S: Mending>(graph: &Graph, entry: S, mut visit: impl FnMut(usize, &S)) -> Vec<Violation> {
    let mut found = Vec::new();
    for (block, state) in graph.blocks.iter().zip(solve(graph, Mended(entry))) {
        let Some(Mended(mut state)) = state else { continue };
        for index in block.nodes.clone() {
            found.extend(state.mend(graph.nodes[index]));
            visit(index, &state);
            state.advance(graph.nodes[index]);
        }
    }
    found
}
