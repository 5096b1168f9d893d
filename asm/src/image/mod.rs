//! Lays a file out in memory. `sections.rs` does the assembler's part, and `link.rs` that of the linker and the loader.

mod link;
mod parts;
mod sections;

pub use link::Slot;
pub use parts::{DataSection, Image, ImageKernel, Placed};
