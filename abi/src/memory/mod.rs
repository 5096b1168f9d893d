//! Memory as both sides see it.
//!
//! The IR runs first. Each of its addresses is a base term plus a constant, and the bytes that share
//! a base form a [`Region`]. A load looks through the stores before it, and compares addresses
//! wherever regions may overlap. The machine's addresses are then placed in those regions: by their
//! spelling, or by a guess that becomes a [`Demand`]. One that cannot be placed is compared with
//! every byte. What the regions hold at the start is independent, which covers more than can happen,
//! so a failing input counts only if it is also [`Memory::consistent`].

mod budget;
mod duties;
mod machine;
mod outcome;
mod placing;
mod scratch;
mod source;
mod state;

pub use scratch::is_plain_format;
pub use source::loaded_parts;
pub use state::{Addressing, Demand, Memory, Scratch};
