//! The trusted checker: proves that machine code refines IR, or finds an input on which it does not.
//!
//! It takes an IR function with its assembly ([`check_code`]), or a selection rule ([`check_rule`]), and gives a
//! [`Verdict`]. It is the only crate that talks to Z3.
//!
//! Start reading in `function.rs`. `lowering.rs` runs both sides on terms, `goal.rs` removes the quantifier over the
//! IR's nondeterministic choices, and `solve.rs` decides the remaining queries.
//!
//! ```
//! use lanesmith_isa::{Listing, Target};
//! use lanesmith_proofs::{Verdict, check_function};
//! use std::time::{Duration, Instant};
//!
//! let module = lanesmith_ir::Module::read("define i32 @f(i32 %x) {\n %y = mul i32 %x, 2\n ret i32 %y\n}").unwrap();
//! let function = module.definitions[0].function.as_ref().unwrap();
//! let target = Target::new("gfx900", "").unwrap();
//! let program = Listing::read("v_add_u32 v0, v0, v0", &target).functions.remove(0).program.unwrap();
//! let verdict = check_function(function, &target, &program, Instant::now() + Duration::from_secs(10));
//! assert!(matches!(verdict, Ok(Verdict::Proved { .. })));
//! ```

mod abstraction;
mod answer;
mod cases;
mod claim;
mod code;
mod function;
mod goal;
mod integer;
mod lemma;
mod limits;
mod lowering;
mod pattern;
mod queries;
mod rules;
mod screen;
mod search;
mod smt;
mod solve;
mod sweep;
mod verdict;
mod window;
mod witness;
mod z3;

pub use code::Code;
pub use function::{check_code, check_function};
pub use pattern::check_rule;
pub use screen::find_fault;
pub use verdict::{Counterexample, Method, Verdict};
pub use window::{AsmWindow, check_window};
pub use z3::solver_version;

// Shared between lanesmith's crates, and free to change.
#[doc(hidden)]
pub use {
    answer::{Answer, Model, TIMED_OUT},
    claim::Claim,
    function::check_body,
    goal::{Decision, Goal},
    integer::follows_by_algebra,
    limits::memory_limit,
    pattern::{Equation, check_rule_on},
    queries::{Query, QueryError, code_queries, rule_queries},
    smt::smt_lib,
    solve::satisfy,
    sweep::by_power_of_two,
    z3::satisfy_by_z3_alone,
};
