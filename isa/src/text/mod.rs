//! The one reader and the one printer of assembly. No other module looks at a spelling.

mod assembling;
mod availability;
mod comments;
mod control;
mod directive;
mod elementwise;
mod error;
mod expression;
mod function;
mod line;
mod listing;
mod matrix;
mod memory;
mod modifiers;
mod opaque;
mod operands;
mod print;
mod read;
mod skeleton;
mod symbol;
mod symbolic;
mod transfer;
mod unmodelled;
mod wave;
mod wave_alu;

pub use assembling::Assembling;
pub use directive::{Directive, Effect, Fill, Linkage, Section, SymbolType};
pub use error::SyntaxError;
pub use function::ListingFunction;
pub use line::{Item, SourceLine};
pub use listing::Listing;
pub use operands::{UnknownRegister, integer};
pub use read::with_suggestion;
pub use symbolic::Template;
