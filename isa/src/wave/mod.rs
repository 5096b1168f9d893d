//! Runs statements on a whole wave, in any value domain.

mod memory;
mod state;
mod step;

pub use memory::scratch_descriptor;
pub use state::{LaneAccess, Next, Space, WaveState};
pub use step::step;
