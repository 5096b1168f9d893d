//! The tests of the `lanesmith` command that cannot be files under `tests/files/`. `docs/testing.md` says why.

mod assertions;
mod backend;
mod browser;
mod checker;
mod hunt;
mod large_inputs;
mod manual;
mod piglit;
mod preconditions;
mod processes;
mod random;
mod readers;
mod search;
mod second_solver;
mod slurm;
#[path = "../support/mod.rs"]
mod support;
