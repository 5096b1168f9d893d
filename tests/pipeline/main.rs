//! The commands that search, select and check rules, run as a user runs them.

mod compile;
mod random_ir;
mod support;
mod synth;
mod table;
