//! The directives that give a symbol its section, linkage and data.

use itertools::Itertools;
use lanesmith_ir::{Binding, Global, Problem, Symbol};
use std::fmt::Write;

/// Quoted unless it is a plain identifier, so that no name can be read as code.
pub(crate) fn symbol(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    if is_plain { name.into() } else { quoted(name) }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
}

/// Switches to the symbol's section, and says whether that is another than `.text`.
pub(super) fn enter_section(text: &mut String, name: &str, linkage: &Symbol, usual: &str, flags: &str) -> bool {
    let of_group = || linkage.comdat.as_ref().map(|_| format!("{usual}.{name}"));
    let section = linkage.section.clone().or_else(of_group).unwrap_or(usual.into());
    let kind = if section.starts_with(".bss") { "nobits" } else { "progbits" };
    match &linkage.comdat {
        None if section == ".text" => return false,
        None => _ = writeln!(text, "\t.section\t{},\"{flags}\",@{kind}", quoted(&section)),
        Some(group) => {
            _ = writeln!(text, "\t.section\t{},\"{flags}G\",@{kind},{},comdat", quoted(&section), symbol(group))
        }
    }
    true
}

/// The directives up to the label, and the label.
pub(super) fn define(text: &mut String, label: &str, linkage: &Symbol, least_alignment: u64, kind: &str) {
    let binding = match linkage.binding {
        Binding::Global => Some("globl"),
        Binding::Weak => Some("weak"),
        Binding::Local => None,
    };
    binding.into_iter().chain(linkage.visibility).for_each(|directive| _ = writeln!(text, "\t.{directive}\t{label}"));
    let alignment = linkage.alignment.unwrap_or(1).max(least_alignment).ilog2();
    _ = writeln!(text, "\t.p2align\t{alignment}\n\t.type\t{label},@{kind}\n{label}:");
}

pub(super) fn variable(global: &Global) -> Result<String, Problem> {
    let Global { name, symbol: linkage, .. } = global;
    let data = match &global.data {
        Ok(data) => data,
        // No function that is compiled can name it, and no other object can.
        Err(_) if linkage.binding == Binding::Local && linkage.section.is_none() => return Ok(String::new()),
        Err(problem) if name == "module" => return Err(problem.clone()),
        Err(problem) => {
            return Err(global.place.unsupported(format!("the global @{name} cannot be kept: {}", problem.message)));
        }
    };
    let is_zero = data.runs.iter().all(|(_, bytes)| bytes.iter().all(|&byte| byte == 0));
    let (usual, flags) =
        if data.is_constant { (".rodata", "a") } else { (if is_zero { ".bss" } else { ".data" }, "aw") };
    let (mut text, label, mut end) = ("\n".to_owned(), symbol(name), 0);
    enter_section(&mut text, name, linkage, usual, flags);
    define(&mut text, &label, linkage, linkage.alignment.unwrap_or(data.alignment), "object");
    let runs = data.runs.iter().filter(|_| !is_zero).map(|(start, bytes)| (*start, &bytes[..]));
    for (start, bytes) in runs.chain([(data.size, &[][..])]) {
        text.extend((start > end).then(|| format!("\t.zero\t{}\n", start - end)));
        bytes.chunks(16).for_each(|row| _ = writeln!(text, "\t.byte\t{}", row.iter().join(", ")));
        end = start.saturating_add(bytes.len() as u64);
    }
    _ = writeln!(text, "\t.size\t{label}, {}\n\t.text", data.size);
    Ok(text)
}
