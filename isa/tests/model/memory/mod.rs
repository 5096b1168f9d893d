//! The memory and matrix instructions against LLVM's assembler, AMD's layouts and each other.

mod accesses;
mod assembler;
mod lines;
mod matrices;
mod page;
mod terms;
mod wave;

pub use lines::{LINES, PROCESSORS};
pub use page::section;
pub use wave::TestWave;
