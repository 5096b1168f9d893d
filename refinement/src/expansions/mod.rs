//! The steps into which llc expands a division, a root or a function of the C library.
//!
//! Each is written once over a [`Unit`](steps::Unit): on terms it is what the code is compared with, and on numbers it is
//! what the lemmas in `lemmas.rs` check. `docs/kernels.md` says what each rests on. Start reading in `steps.rs`.

pub(crate) mod elementary;
#[cfg(test)]
mod lemmas;
pub(crate) mod long_division;
pub(crate) mod quotient;
pub(crate) mod root;
mod steps;
pub(crate) mod word_division;

pub(crate) use steps::{Steps, Symbolic};
