//! Tests of the hazard rules.

mod llc;
mod needless;
mod rules;

use lanesmith_asm::{AssemblyFile, Violation, hazard_violations};
use lanesmith_isa::Target;

/// A processor's name may end in `/64` for its wider waves.
fn target(processor: &str) -> Target {
    let (name, attributes) = processor.strip_suffix("/64").map_or((processor, ""), |name| (name, "+wavefrontsize64"));
    Target::new(name, attributes).unwrap()
}

/// Reads a file in which ` | ` stands for a line break.
fn read(processor: &str, text: &str) -> AssemblyFile {
    AssemblyFile::read(&text.replace(" | ", "\n"), &target(processor))
}

fn violations(processor: &str, text: &str, is_called: bool) -> Vec<Violation> {
    let file = read(processor, text);
    hazard_violations(&file.graph(&file.functions[0]), &file.listing.target, is_called, 0)
}
