//! A superblock in SSA form, with a register for each definition. Every edit can be undone.
//!
//! An edit first changes the data flow, whatever that does to the registers. `place.rs` then renames as few definitions
//! as it can to make them fit again.

mod alu;
mod build;
mod operation;
mod place;
mod print;
mod ssa;

pub(crate) use alu::{Alu, DefId, Defs, Source, swapped};
pub(crate) use operation::{Body, Content, Def, Op, OpId, Position};
pub(crate) use ssa::Code;
