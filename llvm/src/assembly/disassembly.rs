//! The instructions of a code object, as `llvm-objdump` prints them.

use super::elf::Object;
use super::error::AssemblyError;
use super::tool::Tool;
use lanesmith_isa::{SourceLine, Target};
use std::ops::Range;

#[derive(Clone)]
pub(super) struct Decoded {
    pub code: String,
    pub addresses: Range<u64>,
    pub shown_address: u64,
    /// For a branch or a call by an offset, the address of its target.
    pub destination: Option<u64>,
}

/// The instructions in the order of their addresses. `bytes` is the file with its relocations applied.
pub(super) fn instructions(
    object: &Object,
    bytes: &[u8],
    tool: &Tool,
    target: &Target,
) -> Result<Vec<Decoded>, AssemblyError> {
    // Only this syntax can name a high half in a short encoding.
    let target = &target.with_true16(true);
    let chosen = [format!("--mcpu={}", target.name()), format!("--mattr={}", target.attributes())];
    let output = tool.run(&[&["-d", "-z", "-"].map(String::from)[..], &chosen].concat(), bytes)?;
    if !output.status.success() {
        return Err(tool.failure(&output));
    }
    let sections = object.sections.iter().filter(|section| section.code_in_file.is_some());
    let mut all = Vec::<Decoded>::new();
    for (section, text) in sections.zip(output.stdout.split("\nDisassembly of section ").skip(1)) {
        let shift = section.data.address.wrapping_sub(section.shown_address);
        for decoded in text.lines().filter_map(|line| read(line, shift, target)) {
            if all.last().is_none_or(|last| last.addresses.end <= decoded.addresses.start) {
                all.push(decoded);
            }
        }
    }
    Ok(all)
}

/// Reads a line such as `s_branch 3 // 000000001B14: BFA10003 <k+0x1c>`.
fn read(line: &str, shift: u64, target: &Target) -> Option<Decoded> {
    let (code, comment) = line.strip_prefix('\t')?.split_once("// ")?;
    let (shown_address, encoding) = comment.split_once(": ")?;
    let shown_address = u64::from_str_radix(shown_address, 16).ok()?;
    let words: Vec<_> =
        encoding.split(' ').map_while(|word| u32::from_str_radix(word, 16).ok().filter(|_| word.len() == 8)).collect();
    let start = shown_address.wrapping_add(shift);
    let (mut code, addresses) = (code.trim(), start..start.checked_add(4 * words.len() as u64)?);
    let offset = i64::from(*words.first()? as i16);
    let is_branch =
        words.len() == 1 && code.starts_with("s_") && SourceLine::read(code, 0, target).destination().is_some();
    if is_branch {
        // The target is the last operand, and may be the name of any symbol.
        code = &code[..code.find(',').map(|at| at + 1).or(code.find(' '))?];
    }
    let destination = is_branch.then(|| addresses.end.wrapping_add_signed(4 * offset));
    Some(Decoded { code: code.into(), addresses, shown_address, destination })
}
