//! The AMDGPU instruction set from gfx8 to gfx12: what exists where, how it is written, what it costs and what it
//! computes.
//!
//! It takes a processor's name and assembly text. It gives typed statements, their costs, and their effect on terms.
//! Start reading in `opcodes/`, where an opcode is one row and one function. `text/` is the only reader and printer of
//! assembly, and `machine/` runs statements. Control flow, waits, hazards and kernel descriptors are in `lanesmith-asm`.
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

mod access;
mod action;
mod assumption;
mod cost;
mod cross_lane;
mod elementwise;
mod encoding;
mod expression;
mod fault;
mod features;
mod form;
mod indexing;
mod instruction;
mod machine;
mod matrix;
mod mattr;
mod meaning;
mod mode;
mod opaque;
mod opcode;
mod opcodes;
mod operand;
mod policy;
mod row;
mod small_float;
mod special;
mod statement;
mod subtarget;
mod suggestion;
mod target;
mod target_error;
mod text;
mod transfer;
mod unit;
mod wait;
mod wave;
mod wave_control;

pub use assumption::{Assumption, Assumptions, UnknownAssumption};
pub use cost::{Cost, CostModel};
pub use statement::{Line, Statement};
pub use target::Target;
pub use target_error::TargetError;
pub use text::{Listing, ListingFunction, SyntaxError};

// Shared between lanesmith's crates, and free to change.
#[doc(hidden)]
pub use {
    access::{AccessKind, Atomic, AtomicOperation, BufferFormat, CacheControl, MemoryAccess},
    action::{Action, WaveAlu, WaveInstruction},
    cross_lane::{Dpp, DppControl, DppSource, Fetch, Pattern, Permute, Swizzle},
    elementwise::{ArrayElement, Conversion, ElementOpcode, ElementOperation, Elementwise},
    encoding::EncodingError,
    expression::{Expression, ExpressionError, Relocation},
    fault::Fault,
    features::Features,
    form::{Destination, Form, Modifiers, Part, Rest, Signals},
    indexing::{IndexMode, RelativeMove},
    instruction::{Encoding, Instruction},
    machine::{AccessFacts, Machine, Memory, Outcome, Request, Wave},
    matrix::{Element, Matrix, MatrixClass},
    meaning::{FloatUnit, Inputs, Meaning, Outputs, Visitor},
    mode::{Mode, Spared},
    opaque::{Class, Exact, ExactKind, Flow, Opaque, Places, Unnamed},
    opcode::{Domain, Opcode},
    opcodes::{op, visit_meanings},
    operand::{File, Operand, Register, Ty},
    policy::Policy,
    row::{Family, Flag, OpcodeId, Predicate, Row, Traits},
    statement::{Hint, HintKind, Symbolic},
    suggestion::suggestion,
    text::{
        Assembling, Directive, Effect, Fill, Item, Linkage, Section, SourceLine, SymbolType, Template, UnknownRegister,
        integer, with_suggestion,
    },
    transfer::{Movement, Transfer},
    unit::Unit,
    wait::{Counter, Wait},
    wave::{AtomicUpdate, LaneAccess, Next, Space, SymbolicWave, WaveMemory, WaveState, scratch_descriptor, step},
    wave_control::{Callee, Condition, HardwareField, HardwareRegister, Idle, MaskLogic, Query, SaveExec},
};
