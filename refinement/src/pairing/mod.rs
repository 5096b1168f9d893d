//! Pairs the events of the code with those of the IR.
//!
//! Memory is an environment that may answer anything. The code is right if it stores what the IR stores, loads only what
//! the IR loads, and changes the order of two events only where they are independent. A loaded word of the code is then
//! defined as the IR's. Loops are paired round by round, under an invariant that is guessed and proved by induction.
//! Start reading in `scope.rs`.

mod accesses;
mod duties;
mod invariants;
mod loops;
mod order;
mod scope;
mod state;

pub(crate) use scope::pair;
pub(crate) use state::{Blame, Outcome};
