//! The operand rules: which encodings can express an instruction, and how long they are.

mod error;
mod modifiers;
mod operands;
mod pair;
mod small_floats;

pub use error::EncodingError;
pub(crate) use operands::check_register;
