//! A whole module as it is written: every item, block and instruction, whether or not it has a meaning here.
//!
//! A [`Program`] is a list of [`Item`]s. A function is a [`Procedure`] of [`Block`]s of [`Instruction`]s, whose
//! [`Operand`]s name locals and blocks by id. Nothing is checked at this level, so invalid IR can be held and printed.

pub(crate) mod attribute;
pub(crate) mod instruction;
pub(crate) mod item;
pub(crate) mod keywords;
pub(crate) mod location;
pub(crate) mod operand;
pub(crate) mod procedure;

pub use attribute::{Attachment, Attribute, GroupId};
pub use instruction::{Call, Detail, Instruction, Memory};
pub use item::{Content, Item, ItemKind, Program, Setting, Variable};
pub use keywords::{Flags, Linkage, Opcode, Ordering, Predicate, Update};
pub use location::{DebugInfo, SourceLocation};
pub use operand::{Assembly, BlockId, Brackets, Expression, LocalId, MetadataId, MetadataValue, Operand, Value};
pub use procedure::{Block, Parameter, Procedure};
