//! Reads the straight-line functions of LLVM text, and says what they compute.
//!
//! ```
//! let module = lanesmith_ir::Module::read("define i8 @twice(i8 %x) {\n %y = shl i8 %x, 1\n ret i8 %y\n}")?;
//! assert_eq!(module.definitions[0].name, "twice");
//! assert!(module.definitions[0].function.is_ok());
//! # Ok::<(), lanesmith_ir::Problem>(())
//! ```

mod function;
mod meaning;
mod problem;
mod read;
mod types;

pub use function::{Attributes, Convention, Definition, Extension, Function, Module, Parameter};
pub use meaning::{Access, Element, Host, Origin, Outcome, from_bytes, to_bytes};
pub use problem::{Place, Problem, ProblemKind};
pub use types::{Scalar, Type};
