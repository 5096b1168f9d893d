//! The strategies: the ways to find a cheaper patch for a window. `plan.rs` says when each is tried.
//!
//! Most give the shared search for a last step more to choose from, namely values that one new step computes.
//! `backward` gives it another goal instead. Start reading in `strategy.rs`, and then in `spliced.rs`.

pub(crate) mod assembled;
pub(crate) mod backward;
pub(crate) mod carried;
pub(crate) mod decoded;
pub(crate) mod forward;
pub(crate) mod one_step;
pub(crate) mod spliced;
pub(crate) mod strategy;
pub(crate) mod varied;
