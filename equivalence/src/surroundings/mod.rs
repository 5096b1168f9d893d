//! Compares all of two files that the proof of a function does not see.
//!
//! `inventory.rs` reads each file once. A difference in its data, or in anything else that any function might meet, is an
//! objection to every function, and `shared.rs` finds it. `pair.rs` compares what belongs to one function.

mod body;
mod contents;
mod inventory;
mod launch;
mod metadata;
mod pair;
mod shared;
mod walk;

pub(crate) use pair::Pair;
pub(crate) use shared::Surroundings;
