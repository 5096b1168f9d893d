//! Functions as an assembly file.

use lanesmith_isa::{Line, Target};
use std::fmt::Write;

/// What a file starts with. The comment gives the flags under which it assembles.
pub fn print_header(target: &Target) -> String {
    let attributes = Some(target.attributes()).filter(|attributes| !attributes.is_empty());
    format!(
        "; llvm-mc -triple=amdgcn -mcpu={}{}\n\t.text\n",
        target.name(),
        attributes.map_or(String::new(), |list| format!(" -mattr={list}"))
    )
}

pub fn print_function(name: &str, program: &[Line], target: &Target) -> String {
    let symbol = symbol(name);
    let mut text = format!("\n\t.globl\t{symbol}\n\t.p2align\t2\n\t.type\t{symbol},@function\n{symbol}:\n");
    program.iter().for_each(|line| _ = writeln!(text, "\t{}", line.statement.print(target)));
    text + &format!("\t.size\t{symbol}, .-{symbol}\n")
}

/// Quoted unless it is a plain identifier, so that no name can be read as code.
fn symbol(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    if is_plain {
        name.into()
    } else {
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
    }
}
