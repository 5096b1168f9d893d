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
//!
//! Code never looks at a mnemonic. It asks the opcode's row for types and traits, and names a particular opcode by its
//! handle in `op`, so that a misspelt name does not compile. Handles are constants, and work in patterns.
//!
//! ```
//! use lanesmith_isa::{Form, Predicate, Target, Traits, op};
//!
//! let target = Target::new("gfx1100", "")?;
//! let add = op::v_add_u32.form(&target);
//! assert_eq!(add.opcode.spelling(&target), "v_add_nc_u32");
//! assert!(matches!(add.opcode.id, op::v_add_u32 | op::v_sub_u32) && add.opcode.row.is(Traits::COMMUTES));
//! let equal = Form::plain(op::v_cmp_u32.comparing(Predicate::Equal), &target);
//! assert_eq!(equal.opcode.name, "v_cmp_eq_u32");
//! # Ok::<(), lanesmith_isa::TargetError>(())
//! ```

mod assumption;
mod cost;
mod encoding;
mod form;
mod hazards;
mod instruction;
mod machine;
mod mattr;
mod opcode;
mod opcodes;
mod operand;
mod policy;
mod row;
mod subtarget;
mod target;
mod text;
mod transfer;

pub use assumption::{Assumption, Assumptions};
pub use cost::{Cost, CostModel};
pub use instruction::{Line, Statement};
pub use target::{Target, TargetError};
pub use text::{Listing, ListingFunction, SyntaxError};

// For lanesmith's own crates, and free to change.
#[doc(hidden)]
pub use {
    form::{Destination, Form, Modifiers, Part, Rest, Signals},
    hazards::{Hazards, first_misplaced},
    instruction::{Encoding, Instruction, Wait},
    machine::{Fault, Machine, Memory, Outcome, Request, Wave},
    opcode::{Domain, FloatUnit, Inputs, Meaning, Opcode, Outputs, Visitor},
    opcodes::{op, visit_meanings},
    operand::{File, Operand, Register, Ty},
    policy::Policy,
    row::{Family, Flag, OpcodeId, Predicate, Row, Traits},
    target::{Features, Mode, suggestion},
    text::integer,
    transfer::{MemoryAccess, Movement, Transfer, Unit},
};
