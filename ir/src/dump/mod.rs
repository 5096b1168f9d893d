//! SelectionDAG dumps, as `llc -debug-only=isel` and its `Cannot select` error print them, and their translation to IR.

mod graph;
mod nodes;
mod read;
mod translate;
mod translator;

pub use graph::{Dump, Node, Output};
pub use translate::Translation;
