//! Proves that assembly refines a whole function of IR, with its branches, loops, memory and other lanes, or finds a
//! launch on which it does not.
//!
//! It takes a [`Subject`] and gives a [`Judgement`]. Both sides are run on terms for one arbitrary lane, in `source/` and
//! `machine/`, which gives two lists of events. `pairing/` pairs those, and `prover/` settles the equations that it asks
//! for. `replay/` runs both sides on concrete inputs. Start reading in `check.rs`, and then in `attempt.rs`.

mod alu;
mod assembly;
mod attempt;
mod call;
mod callees;
mod check;
mod condition;
mod event;
mod expansions;
mod lanes;
mod layout;
mod machine;
mod pairing;
mod prover;
mod recipe;
mod replay;
mod source;
mod stack;
mod stuck;
mod subject;
mod surroundings;
mod terms;
mod text;
mod unmodelled;
mod walk;

pub use check::check;
pub use subject::{Judgement, Subject, WholeFile};
