//! Runs assembly on concrete values, in the instruction model.
//!
//! It takes straight-line code and the [`Setting`]s of some registers, and gives a [`Reading`] of each register that was
//! set or written. Start reading in `wave.rs`.
//!
//! ```
//! use lanesmith_isa::{Listing, Target};
//!
//! let target = Target::new("gfx900", "")?;
//! let program = Listing::read("v_not_b32 v0, v0", &target).functions.remove(0).program?;
//! let readings = lanesmith_emulator::run(&program, &target, &["v0=-2".parse()?])?;
//! assert_eq!((readings[0].name.as_str(), readings[0].value), ("v0", 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod setting;
mod wave;

pub use setting::{Setting, SettingError};
pub use wave::{Reading, RunError, run};
