//! Tests of whole listings, their graphs and the analyses over them.

mod analyses;
mod graphs;
mod images;
mod listings;

use lanesmith_asm::AssemblyFile;
use lanesmith_isa::Target;

/// Reads a file in which ` | ` stands for a line break.
fn read(processor: &str, text: &str) -> AssemblyFile {
    AssemblyFile::read(&text.replace(" | ", "\n"), &Target::new(processor, "").unwrap())
}
