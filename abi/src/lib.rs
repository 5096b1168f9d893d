//! Where IR meets the machine: what the registers hold when a function starts, and what they must
//! hold when it ends. The checker, the backend and the search all work from this one contract.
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

mod contract;
mod convention;
mod descriptor;
mod dispatch;
mod entry;
mod environment;
mod host;
mod intrinsic;
mod layout;
mod memory;
mod resources;
mod segment;
mod undescribed;
mod world;

pub use environment::Environment;

// For lanesmith's own crates, and free to change.
#[doc(hidden)]
pub use {
    contract::{Contract, Expected, Field},
    convention::{is_callable, is_preserved, target_for},
    descriptor::as_described,
    dispatch::most_items,
    entry::{Effects, Entry},
    environment::default_triple,
    intrinsic::as_instruction,
    memory::{Addressing, Demand, Memory},
    resources::{check_resources, declared_vectors, extra_scalars, largest_group, static_lds_bytes},
    segment::Segment,
    undescribed::other_entry,
    world::World,
};
