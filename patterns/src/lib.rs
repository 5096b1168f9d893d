//! Selection rules: a source pattern over machine words, and the instructions that compute it.
//!
//! ```
//! let table = lanesmith_patterns::Table::read(r#"(version: 1, rules: [(
//!     name: "and_or",
//!     source: "(or (and $a, $b), $c)",
//!     result: ["$r = v_and_or_b32 $a, $b, $c"],
//! )])"#)?;
//! let gfx803 = lanesmith_isa::Target::new("gfx803", "").unwrap();
//! assert!(table.rules[0].lowering(&gfx803).is_none());
//! # Ok::<(), lanesmith_patterns::TableError>(())
//! ```

mod comments;
mod crowd;
mod dag;
mod error;
mod guard;
mod index;
mod ir_text;
mod predicate;
mod rule;
mod scanner;
mod sequence;
mod stamp;
mod table;
mod template;

pub use rule::{Origin, Record, Rule};
pub use stamp::Stamp;
pub use table::{FORMAT_VERSION, Table, TableError};

// For lanesmith's own crates, and free to change.
#[doc(hidden)]
pub use {
    dag::{Dag, Operator, Placeholder},
    error::{ParseError, RuleError},
    index::{Index, Match, RuleFilter},
    ir_text::write_function,
    predicate::predicates_of,
    rule::Lowering,
    sequence::{Bank, Sequence, Step, Value},
    template::{View, write_result},
};
