//! The one reader and the one printer of assembly. No other module looks at a spelling.

mod comments;
mod control;
mod directive;
mod error;
mod function;
mod line;
mod listing;
mod modifiers;
mod opaque;
mod operands;
mod print;
mod print_access;
mod read;
mod symbol;
mod transfer;

pub use directive::{Directive, Effect, Fill, Linkage, Section, SymbolType};
pub use error::SyntaxError;
pub use function::ListingFunction;
pub use line::{Item, SourceLine};
pub use listing::Listing;
pub use operands::{UnknownRegister, integer};
