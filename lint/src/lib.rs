//! Finds the faults of AMDGPU assembly that show without its IR.
//!
//! It takes an [`AssemblyFile`](lanesmith_asm::AssemblyFile) and gives the [`Findings`] of each function, which a
//! [`Report`] shows at the user's lines. Waits and hazards are analyses of `lanesmith-asm`. This crate says how each
//! function is entered and where its addresses point, and checks its registers and its descriptor. Start reading in
//! `linter.rs`.
//!
//! ```
//! use lanesmith_asm::AssemblyFile;
//! use lanesmith_isa::Target;
//! use lanesmith_lint::{Linter, Status};
//!
//! let text = "f:
//!     global_load_dword v0, v[2:3], off
//!     v_not_b32 v1, v0
//!     s_endpgm";
//! let file = AssemblyFile::read_as_written(text, &Target::new("gfx900", "")?.into());
//! let findings = Linter::new(&file).check(0);
//! assert_eq!(findings.status(), Status::Refuted);
//! assert_eq!((findings.faults[0].line, findings.faults[0].earlier), (3, Some(2)));
//! assert_eq!(findings.faults[0].mend.as_ref().unwrap().instruction, "s_waitcnt vmcnt(0)");
//! # Ok::<(), lanesmith_isa::TargetError>(())
//! ```

mod addresses;
mod comments;
mod descriptor;
mod findings;
mod gaps;
mod linter;
mod memory;
mod ordering;
mod report;
mod subject;
mod subroutines;
mod unwritten;
mod usage;
mod values;

pub use findings::{Findings, Status};
pub use linter::Linter;
pub use ordering::Depth;
pub use report::Report;
