//! Selection rules: a source pattern over machine words, and the instructions that compute it.
//!
//! The crate takes tables in RON, and gives [`Rule`]s, their instructions on each target, and an index that matches
//! them against terms. It proves nothing: a [`Stamp`] only records a proof from `lanesmith-proofs`.
//!
//! Start reading in `rule.rs`. `dag/` has the source patterns, `template/` the results, and `index/` the matcher.
//! `expansion/` has the rules for divisions, roots and transcendental functions.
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

mod as_ir;
mod comments;
mod dag;
mod error;
mod expansion;
mod family;
mod index;
mod nan_guard;
mod predicate;
mod record;
mod rule;
mod scanner;
mod sequence;
mod stamp;
mod table;
mod template;
mod union;

pub use expansion::Expansion;
pub use record::{Origin, Record, Saving, Stamp};
pub use rule::Rule;
pub use table::{FORMAT_VERSION, Table, TableError};

// Shared between lanesmith's crates, and free to change.
#[doc(hidden)]
pub use {
    as_ir::as_procedure,
    dag::{Dag, Operator, Placeholder},
    error::{ParseError, RuleError},
    expansion::{Expanded, ExpansionStep},
    index::{Index, Match, RuleFilter},
    rule::Lowering,
    sequence::{Bank, Sequence, Step, Value},
    template::{View, write_result, write_view},
    union::Union,
};
