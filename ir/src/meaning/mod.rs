//! The meaning of each operation, written once against the value domains of `lanesmith_bits`. Start reading in `run.rs`.

mod element;
mod evaluator;
mod expansion;
mod float;
mod host;
mod integer;
mod intrinsic;
mod memory;
mod provenance;
mod run;
mod steps;
mod vector;

pub use element::Element;
pub use host::{Access, Host, HostError, Origin};
pub use memory::{from_bytes, to_bytes};
pub use run::Outcome;
pub use steps::Frame;
