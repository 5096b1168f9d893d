//! Runs assembly on concrete values, in the instruction model.
//!
//! It takes a loaded [`Image`](lanesmith_asm::Image) and a [`Dispatch`], and gives the [`Outcome`]: the buffers, and any
//! fault. Start reading in `kernel.rs`. `verdict.rs` repeats a run to confirm a suspicion, `grid.rs` schedules groups, and
//! `wave/` runs instructions. [`run`] and [`run_wave`] take the [`Setting`]s of one wave's registers in place of a dispatch.
//!
//! ```
//! use lanesmith_asm::{AssemblyFile, Image};
//! use lanesmith_emulator::{Argument, Dispatch, Kernel};
//! use lanesmith_isa::Target;
//!
//! let text = "ids:
//!     s_load_dwordx2 s[0:1], s[0:1], 0
//!     s_waitcnt lgkmcnt(0)
//!     global_store_byte v0, v0, s[0:1]
//!     s_endpgm
//! .amdhsa_kernel ids
//!     .amdhsa_user_sgpr_kernarg_segment_ptr 1
//!     .amdhsa_next_free_vgpr 1
//!     .amdhsa_next_free_sgpr 3
//! .end_amdhsa_kernel";
//! let image = Image::load(&AssemblyFile::read(text, &Target::new("gfx900", "")?))?;
//! let dispatch = Dispatch::new(&[4], &[4], vec![Argument::Buffer(vec![9; 5])]);
//! let outcome = Kernel::new(&image, &image.kernels[0]).run(&dispatch)?;
//! assert_eq!(outcome.buffers, Some(vec![(0, vec![0, 1, 2, 3, 9])]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decoded;
mod finding;
mod grid;
mod group;
mod kernel;
mod launch;
mod libclc;
mod lone_wave;
mod memory;
mod notation;
mod setting;
mod shadowed;
mod shadowed_alu;
mod straight;
mod unwritten;
mod verdict;
mod wave;
mod wave_start;

pub use finding::{Finding, FindingKind, Place};
pub use kernel::{Kernel, Outcome};
pub use launch::{Argument, Dispatch, HiddenLayout, LaunchError, Surroundings};
pub use lone_wave::run_wave;
pub use notation::{Element, MAX_BUFFER_BYTES, NotationError, TypedArgument};
pub use setting::{Setting, SettingError};
pub use shadowed::Shadowed;
pub use straight::{Reading, RunError, run};
pub use wave_start::WaveStart;
