//! Runs statements on a whole wave, in any value domain.

mod state;
mod step;

pub use state::{LaneAccess, Next, Space, WaveState};
pub use step::step;
