//! Runs one wave. `executor.rs` is its state as the model sees it, and `run.rs` chooses between the model and the fast paths.

mod alu;
mod context;
mod executor;
mod lane_access;
mod lanes;
mod plain_access;
mod registers;
mod results;
mod run;
mod sources;
mod transfer;
mod vector;

pub(crate) use context::{Machine, Race, SharedMemory, Suspicions, UndefinedUse, Use, Wave, WaveStatus};
pub(crate) use executor::Executor;
pub(crate) use registers::Scalars;
pub(crate) use run::Slice;
pub(crate) use vector::Workspace;
