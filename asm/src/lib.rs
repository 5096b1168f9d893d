//! Whole files of AMDGPU assembly, and the rules of the hardware that depend on the order of instructions.
//!
//! It takes a [`Listing`](lanesmith_isa::Listing), which holds every line of a file as `lanesmith-isa` read it. It gives
//! the file's functions, each with its typed kernel descriptor and metadata and its control-flow [`Graph`], in which an
//! instruction that is not modelled is an opaque node. [`InFlight`] and [`Hazards`] are data-flow analyses over that
//! graph. Start reading in `file.rs`, and then in `graph.rs` and `dataflow.rs`.
//!
//! ```
//! use lanesmith_asm::{AssemblyFile, InFlight, faults};
//! use lanesmith_isa::Target;
//!
//! let text = "f:
//!     global_load_dword v0, v[2:3], off
//!     s_cbranch_scc0 .Ljoin ; skips the wait
//!     s_waitcnt vmcnt(0)
//! .Ljoin:
//!     v_not_b32 v1, v0
//!     s_endpgm";
//! let target = Target::new("gfx900", "")?;
//! let file = AssemblyFile::read(text, &target);
//! assert_eq!(file.listing.to_string(), text);
//!
//! let graph = file.graph(&file.functions[0]);
//! assert_eq!(graph.blocks.len(), 3);
//! let found = faults(&graph, InFlight::new(&target, false));
//! assert_eq!(found[0].to_string(), "line 6: v0 is read before a wait for the load on line 2");
//! # Ok::<(), lanesmith_isa::TargetError>(())
//! ```

mod dataflow;
mod descriptor;
mod dialect;
mod execute;
mod file;
mod graph;
mod hazards;
mod image;
mod launch;
mod layout;
mod metadata;
mod names;
mod packed;
mod place;
mod relabel;
mod settled;
mod symbols;
mod violation;
mod waits;

pub use dataflow::{Dataflow, faults, solve};
pub use descriptor::{Descriptor, Field, Setting, SettingValue};
pub use dialect::Dialect;
pub use execute::execute;
pub use file::{AssemblyFile, MachineFunction};
pub use graph::{Block, BlockId, Graph, Node, Operation};
pub use hazards::{Hazards, NeedlessPadding, first_hazard, first_misplaced, hazard_violations, needless_padding};
pub use image::{DataSection, Image, ImageKernel, Placed, Slot};
pub use launch::{EntryComments, Launch};
pub use metadata::{Entries, Hidden, KernelMetadata, Key, Metadata, MetadataError, Value, ValueKind};
pub use place::SourcePlace;
pub use violation::{Mend, Mending, Violation, violations};
pub use waits::{Addresses, FlatReach, InFlight, Needless, Start, coarse_hull, hull, reads_lds};
