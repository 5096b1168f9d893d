//! The bank of values: one program for each behaviour, which all windows and threads share.
//!
//! It starts with the values of every program that the search has seen (`values`). `families` adds the results of one
//! more step, plainest first. `growth` runs far more steps, and keeps those whose bytes the starting program also
//! computes (`pieces`). `offer` ranks the bank for one window. Start reading in `values.rs`.

mod families;
mod growth;
pub(crate) mod offer;
mod pieces;
pub(crate) mod values;
