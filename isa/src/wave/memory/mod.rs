//! The effect of memory instructions on a wave. `docs/memory.md` gives the sources.

mod address;
mod atomic;
mod buffer;
mod path;
mod run;
mod transpose;

pub use atomic::AtomicUpdate;
pub use buffer::scratch_descriptor;
pub(super) use run::run;
