//! Reads the matrix instructions.

mod names;
mod read;

pub(super) use read::read;
