//! Does the runtime's and the hardware's part before a kernel starts: its arguments, its memory and its first registers.

mod dispatch;
mod entry;
mod prepared;
mod segment;

pub use dispatch::{Argument, Dispatch, HiddenLayout, LaunchError};
pub(crate) use entry::{Entry, WaveShape};
pub use prepared::Surroundings;
pub(crate) use prepared::{Launch, make_undefined};
