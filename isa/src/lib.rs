//! The AMDGPU instruction set from gfx8 to gfx12: what exists where, how it is written, what it
//! costs and what it computes.
//!
//! ```
//! use lanesmith_isa::{Cost, Listing, Target};
//!
//! let target = Target::new("gfx900", "")?;
//! let listing = Listing::read("v_bfi_b32 v0, s4, v0, v1", &target);
//! let program = listing.functions[0].program.as_ref().unwrap();
//! assert_eq!(Cost::of(program, &target).bytes, 8);
//! # Ok::<(), lanesmith_isa::TargetError>(())
//! ```

mod assumption;
mod cost;
mod encoding;
mod form;
mod hazards;
mod instruction;
mod machine;
mod opcode;
mod opcodes;
mod operand;
mod row;
mod target;
mod text;
mod transfer;

pub use assumption::Assumption;
pub use cost::{Cost, CostModel};
pub use form::{Destination, Form, Modifiers, Part, Rest, Signals};
pub use hazards::Hazards;
pub use instruction::{Encoding, Instruction, Line, Statement, Wait};
pub use machine::{Fault, Loaded, Machine, Memory, Request, Wave};
pub use opcode::{Domain, Inputs, Meaning, Opcode, Outputs, Visitor};
pub use opcodes::visit_meanings;
pub use operand::{File, Operand, Register, Ty};
pub use row::{Family, Flag, Row, Traits};
pub use target::{Features, Mode, Target, TargetError, nearest};
pub use text::{Listing, ListingFunction, SyntaxError};
pub use transfer::{MemoryAccess, Movement, Transfer, Unit};
