//! The places where hardware does not interlock, and the padding that they need.
//!
//! Most hazards lie between two instructions, and are rows of the tables in `rules/`, which `windows.rs` runs. Those that
//! take three or more have a file each: `replay.rs`, `scalar_writes.rs` and `forwarding.rs`. `state.rs` gathers them in
//! one data-flow analysis. `placement.rs` has the rules that depend on no path.

mod event;
mod finding;
mod forwarding;
mod kinds;
mod needless;
mod operands;
mod placement;
mod replay;
mod rule;
mod rules;
mod scalar_writes;
mod state;
mod windows;

pub use needless::{NeedlessPadding, needless_padding};
pub use placement::first_misplaced;
pub use state::Hazards;

use crate::dataflow::faults;
use crate::graph::Graph;
use crate::violation::{Violation, violations};
use lanesmith_isa::{Fault, Line, Target};
use placement::Placement;
use rustc_hash::FxHashSet;

/// The first line of straight-line code that runs into a confirmed hazard.
pub fn first_hazard(program: &[Line], target: &Target, is_called: bool) -> Option<Fault> {
    faults(&Graph::of_program(program), Hazards::new(target, is_called)).into_iter().next()
}

/// Every hazard, clause fault and misplaced instruction on some path through a function, in the order of the file.
/// `allocated` counts the vector registers that a kernel's descriptor asks for, and is zero without one.
pub fn hazard_violations(graph: &Graph, target: &Target, is_called: bool, allocated: u16) -> Vec<Violation> {
    let (placement, mut misplaced) = (Placement::new(&graph.nodes, allocated, target), Vec::new());
    let entry = Hazards::of_graph(graph, target, is_called);
    let mut found = violations(graph, entry, |index, _| misplaced.extend(placement.violation(index)));
    // An uncertain hazard is not taken as mended, lest its mend hide a certain one. So it may be met again.
    let mut reported = FxHashSet::default();
    found.retain(|violation| violation.is_certain || reported.insert((violation.rule, violation.earlier)));
    found.append(&mut misplaced);
    found.sort_by_key(|violation| violation.line);
    found
}
