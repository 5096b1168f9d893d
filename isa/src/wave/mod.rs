//! Runs statements on a whole wave, in any value domain.

mod alu;
mod control;
mod elementwise;
mod hardware;
mod matrix;
mod memory;
mod permute;
mod registers;
mod relative;
mod state;
mod step;
mod symbolic;

pub use memory::{AtomicUpdate, scratch_descriptor};
pub use state::{LaneAccess, Next, Space, WaveState};
pub use step::step;
pub use symbolic::{SymbolicWave, WaveMemory};
