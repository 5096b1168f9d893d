//! Reads the straight-line functions of LLVM text and SelectionDAG dumps, and says what they compute.
//!
//! ```
//! let module = lanesmith_ir::Module::read("define i8 @twice(i8 %x) {\n %y = shl i8 %x, 1\n ret i8 %y\n}")?;
//! assert_eq!(module.definitions[0].name, "twice");
//! assert!(module.definitions[0].function.is_ok());
//! # Ok::<(), lanesmith_ir::Problem>(())
//! ```

mod aliasing;
mod dump;
mod function;
mod limits;
mod meaning;
mod metadata;
mod problem;
mod read;
mod symbol;
mod types;
mod value;

pub use function::{Definition, Function, Module};
pub use problem::{Place, Problem, ProblemKind};

// For lanesmith's own crates, and free to change.
#[doc(hidden)]
pub use {
    aliasing::Aliasing,
    dump::{Dump, Node, Output, Translation},
    function::{Attributes, Convention, Extension, Parameter},
    meaning::{Access, Element, Host, Origin, Outcome, from_bytes, to_bytes},
    metadata::{Metadata, MetadataNode},
    read::{Triple, with_older_literals},
    symbol::{Binding, Data, Global, Symbol},
    types::{Scalar, Type},
    value::{Value, ValueKind},
};
