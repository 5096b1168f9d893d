//! Runs the code on terms, for one arbitrary lane of a wave and along all paths at once, and lists what it does to the
//! outside.
//!
//! A lane mask is this lane's bit, as a condition that each lane evaluates on its values. A branch on a mask asks whether
//! that condition holds in any lane. Start reading in `state.rs`, and then in `tracer.rs`.

mod alu;
mod calls;
mod drains;
mod indexing;
mod lanes;
mod loops;
mod masks;
mod memory;
mod mode;
mod outside;
mod scan;
mod shape;
mod state;
mod trace;
mod tracer;
mod unmodelled;

pub(crate) use trace::{Access, Carried, Event, Kind, Loop, Opaque, Trace};
pub(crate) use tracer::{Setting, trace};
