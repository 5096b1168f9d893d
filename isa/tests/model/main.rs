//! Compares the model with sources that were written elsewhere. `docs/model.md` describes each test.
//!
//! It is one program, so that the generated page of opcodes can list what the comparisons found.

mod assembler;
mod compiler;
mod cycles;
mod domains;
mod elementwise;
mod memory;
mod modes;
mod nominal;
mod page;
mod pseudocode;
mod small_floats;
mod tools;
mod wave;
