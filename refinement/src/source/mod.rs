//! Runs the IR for one work-item on terms, along all its paths at once, and lists what it does to the outside.
//!
//! Start reading in `trace.rs` for the result, and in `tracer.rs` for blocks and instructions.

mod approximations;
mod atomics;
mod buffers;
mod combined;
mod counter;
mod division;
mod extrema;
mod growth;
mod intrinsics;
mod loops;
mod memory;
mod ordering;
mod outside;
mod retries;
mod trace;
mod tracer;
mod trip_count;
mod unmodelled;
mod unrolled;
mod unrolling;
mod values;

pub(crate) use trace::{Access, Carried, Event, Fact, Kind, Loop, Trace, gather};
pub(crate) use tracer::{Setting, trace};
pub(crate) use unrolling::Unrolling;
