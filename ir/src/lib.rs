//! LLVM IR: one reader, one builder and one printer for whole modules, and the meaning of each operation.
//!
//! It takes LLVM text or SelectionDAG dumps. It gives a [`Module`], which holds the whole [`Program`] and, for each
//! function of one basic block, the checked [`Function`] that the backend, the checker and the search take.
//! Start reading in `module.rs`, and then in `program/` for the representation and `meaning/` for the semantics.
//!
//! ```
//! use lanesmith_ir::program::Opcode;
//! use lanesmith_ir::{Builder, Module, Program, Type};
//!
//! let text = "define i8 @twice(i8 %x) {\n  %t0 = shl i8 %x, 1\n  ret i8 %t0\n}\n";
//! let module = Module::read(text)?;
//! assert_eq!(module.definitions[0].name, "twice");
//! assert!(module.definitions[0].function.is_ok());
//! assert_eq!(module.program.to_string(), text);
//!
//! let mut builder = Builder::new("twice");
//! let x = builder.parameter("x", Type::int(8), Vec::new());
//! let doubled = builder.binary_with(Opcode::Shl, &x, 1);
//! assert_eq!(Program::of([builder.finish(Some(doubled))]).to_string(), text);
//! # Ok::<(), lanesmith_ir::Problem>(())
//! ```

mod builder;
mod dump;
mod fragments;
mod function;
mod intrinsic;
mod limits;
mod literal;
mod meaning;
mod module;
mod name;
mod print;
mod problem;
pub mod program;
mod read;
mod triple;
mod types;
mod view;

pub use builder::Builder;
pub use function::Function;
pub use module::{Definition, Module};
pub use name::{Name, Text};
pub use problem::{Place, Problem, ProblemKind, Unread};
pub use program::{Procedure, Program};
pub use types::{FunctionType, Scalar, Type};

// These are for the other crates of lanesmith, and are free to change.
#[doc(hidden)]
pub use {
    dump::{Dump, Node, Output, Translation},
    function::aliasing::Aliasing,
    function::attributes::{Accuracy, Attributes, Extension},
    function::expandable::Expandable,
    function::flow::{BasicBlock, Effect, Exit, Flow, GlobalVariable, Step, StepKind, Synchronisation, Use},
    function::metadata::{Metadata, MetadataNode},
    function::signature::{Convention, Parameter},
    function::symbol::{Binding, Data, Global, Symbol},
    function::value::{Value, ValueKind},
    intrinsic::stem as intrinsic_stem,
    meaning::{Access, Element, Frame, Host, HostError, Origin, Outcome, from_bytes, to_bytes},
    read::Census,
    triple::Triple,
};
