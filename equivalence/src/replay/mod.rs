//! Looks for an input on which one wave of the old function and one of the new do different things.
//!
//! Each value carries a shadow of the bits that rest on anything the model leaves open, on an address of code, or on a
//! register that the old kernel never wrote. Only a bit outside both shadows can differ, so a difference holds on any
//! hardware that the model allows. No proof rests on this. Start reading in `search.rs`.

mod difference;
mod draw;
mod example;
mod memory;
mod search;
mod start;
mod trace;
mod wave;

pub(crate) use search::Replay;
