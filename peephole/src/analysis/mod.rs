//! What the pass knows of a whole function: values, liveness, loops, and the superblocks that it edits one at a time.

mod liveness;
mod loads;
mod registers;
mod superblocks;
mod trace;

pub(crate) use registers::{RegisterSet, is_ordinary};
pub(crate) use superblocks::{Analysis, Superblock, Waypoint};
