//! `lanesmith verify`: gets the assembly for each function of a module, and has the checker decide it.
//!
//! It takes a module, llc's invocations and a source of assembly, and gives a report for each function. Start reading
//! in `task.rs`. The rules of a user's table are proved again in `stamps.rs` and `expansions.rs`. `edit.rs` checks one file of assembly
//! against another, and `review/` compares two versions of the code.

mod assembly;
mod edit;
mod error;
pub mod expansions;
mod footprint;
mod invocations;
mod printed;
mod review;
pub mod smt2;
pub mod stamps;
mod task;
mod versions;
mod whole;

pub use assembly::{Assembly, Listed};
pub use edit::{Edit, EditRow};
pub use error::VerifyError;
pub use invocations::invocations;
pub use lanesmith_refinement::{Judgement, WholeFile};
pub use printed::{ModuleProver, Printed, judged, read_back};
pub use review::{Comparison, OldVersion, ShorterSearch, Subject, review_checkout};
pub use task::{CodeSource, Task, Verifier};
pub use versions::open_versions;
