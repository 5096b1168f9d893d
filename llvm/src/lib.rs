//! All that talks to LLVM: it runs llc, opens assembly and code objects, reads lit tests, and writes rules as TableGen, MIR and lit tests.
//!
//! [`Llc`] takes a module and gives assembly; start reading in `llc.rs`. [`Exporter`] takes rules and gives a file's text;
//! start in `export/mod.rs`. [`Assembly`] takes a path and gives functions and an image; start in `assembly/mod.rs`.
//!
//! ```
//! use lanesmith_isa::{CostModel, Target};
//!
//! let table = lanesmith_patterns::Table::shipped(false);
//! let backend = lanesmith_backend::Backend::new(&table, CostModel::Cycles);
//! let rules: Vec<_> = table.rules.iter().filter(|rule| rule.record.name == "bfi_from_masked_merge").collect();
//! let exporter = lanesmith_llvm::Exporter { backend: &backend, target: Target::new("gfx900", "").ok() };
//! assert!(exporter.mir(&rules).text.contains("V_BFI_B32_e64"));
//! ```

mod assembly;
mod body;
mod child;
mod export;
pub mod import;
mod input;
mod invocation;
pub mod lit;
mod llc;
mod programs;
mod pseudo;
mod records;
mod target;
mod whole_module;
mod words;

pub use assembly::{
    Assembly, AssemblyError, AssemblyText, Editable, Location, Locations, SourcePlace, Standing, Unchecked,
};
pub use body::OptionalLlc;
pub use export::{Export, ExportStatus, Exporter, LlvmTree, PatternOptions, suspects};
pub use input::traceable;
pub use invocation::Invocation;
pub use llc::{Batch, Complaint, Llc, LlcError};
pub use records::{Records, RecordsError};
pub use target::{TargetChoice, TargetChoiceError, Unmodelled};
pub use whole_module::{TwoWaveSizes, WholeModule};
