//! Where IR meets the machine: what the registers hold when a function starts, and what they must
//! hold when it ends. The checker, the backend and the search all work from this one contract.
//!
//! It takes an IR function, a target and an [`Environment`], and gives a machine in its entry state with the terms that
//! the results must equal. Start reading in `contract.rs`. `world.rs` adds kernels and memory, and `resources.rs` and
//! `metadata.rs` check a kernel's descriptor and metadata.
//!
//! ```
//! use lanesmith_bits::{Level, Pool};
//! use lanesmith_isa::{Register, Target};
//!
//! let module = lanesmith_ir::Module::read("define i64 @f(i64 inreg %x) { ret i64 %x }").unwrap();
//! let function = module.definitions[0].function.as_ref().unwrap();
//! let pool = Pool::new(Level::Canonical);
//! let contract = lanesmith_abi::Contract::new(&pool, function, &Target::new("gfx900", "").unwrap()).unwrap();
//! assert_eq!(contract.inputs[0].0, Register::scalar(16));
//! assert_eq!(contract.results[1].register, Register::vector(1));
//! ```

mod arguments;
mod contract;
mod convention;
mod descriptor;
mod dispatch;
mod effects;
mod entry;
mod environment;
mod host;
mod intrinsic;
mod layout;
mod memory;
mod metadata;
mod resources;
mod segment;
mod start;
mod undescribed;
mod world;

pub use environment::Environment;

// Shared between lanesmith's crates, and free to change.
#[doc(hidden)]
pub use {
    arguments::{address_space, code_object_version, hidden_arguments, hidden_bytes, opencl_property, value_kind},
    contract::{Contract, Expected, Field},
    convention::{is_callable, is_preserved, target_for},
    dispatch::most_items,
    effects::{AccessError, Effects},
    entry::Entry,
    environment::default_triple,
    intrinsic::{as_instruction, instruction_of},
    memory::{Addressing, Demand, Memory, Scratch, is_plain_format, loaded_parts},
    resources::{declared_vectors, extra_scalars, largest_group, static_lds_bytes},
    segment::{Arguments, Segment},
    start::{Start, arguments_of, implicit_register, results_of},
    undescribed::other_entry,
    world::World,
};
