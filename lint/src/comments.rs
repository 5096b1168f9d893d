//! What llc says of a function only in its comments.

use lanesmith_isa::{Register, SourceLine};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Comments {
    /// Whether a compiler wrote the function.
    pub is_compiled: bool,
    /// Whether it is no entry point, although it may never return.
    pub is_function: bool,
    /// For a shader whose results go to the code that follows it, the line where it ends.
    pub epilogue: Option<u32>,
    /// By the line of an instruction, the registers that were given an undefined value just before it.
    pub defined: FxHashMap<u32, Vec<Register>>,
}

/// The registers of a name such as `$vgpr0_vgpr1`.
fn registers(name: &str) -> impl Iterator<Item = Register> {
    name.split('_').filter_map(|word| match word.split_at_checked(4) {
        Some(("vgpr", index)) => Some(Register::vector(index.parse::<u8>().ok()?.into())),
        Some(("agpr", index)) => Some(Register::accumulator(index.parse::<u8>().ok()?.into())),
        Some(("sgpr", index)) => Some(Register::scalar(index.parse::<u8>().ok()?.into())),
        _ if word == "vcc" => Some(Register::VCC.spanning(2)),
        _ if word == "m0" => Some(Register::M0),
        _ => None,
    })
}

impl Comments {
    pub fn read(lines: &[SourceLine], first_number: u32) -> Self {
        let (mut comments, mut defined) = (Self::default(), Vec::new());
        for (line, number) in lines.iter().zip(first_number..) {
            comments.is_compiled |= line.ends_compiled_function();
            if line.is_instruction() {
                comments.defined.extend((!defined.is_empty()).then(|| (number, std::mem::take(&mut defined))));
                continue;
            }
            match line.comment() {
                "Function info:" => comments.is_function = true,
                "return to shader part epilog" => comments.epilogue = Some(number),
                // Inline assembly may claim outputs that it does not write.
                "#ASMEND" => {
                    defined.extend([0, 128, 256, 384].map(|first| Register::vector(first).spanning(128)));
                    defined.extend([Register::scalar(0).spanning(128), Register::SCC]);
                }
                comment => {
                    let name = comment.strip_prefix("implicit-def: $").or(comment.strip_prefix("kill: def $"));
                    defined.extend(name.and_then(|name| name.split(' ').next()).into_iter().flat_map(registers));
                    let more = comment.split(" def $").skip(1).filter(|_| name.is_some());
                    defined.extend(more.filter_map(|name| name.split(' ').next()).flat_map(registers));
                }
            }
        }
        comments
    }
}
