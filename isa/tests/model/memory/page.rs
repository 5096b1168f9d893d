//! The section of `docs/opcodes.md` on memory and matrix instructions.

use super::assembler::our_size;
use super::lines::LINES;
use crate::pseudocode::ATOMICS;
use lanesmith_isa::{AccessKind, Action, Element, Statement, Target, Unit};
use std::collections::{BTreeMap, BTreeSet};

const INTRODUCTION: &str = "
## Memory and matrix instructions

LLVM's disassembler gives these when every opcode number is tried on ten processors. For each, the operands and the size
are compared with `llvm-mc`. A manual's name means that its pseudocode agrees on random inputs. [Memory](memory.md) gives the sources of the meanings.

| mnemonics | gfx | meaning | evidence |
|---|---|---|---|
";

/// What the model says of a line, and which test checks that.
fn meaning(name: &str, line: &str, target: &Target) -> (&'static str, String) {
    const CASES: &str = "worked cases of its kind";
    let statement = match Statement::read(line, target) {
        Ok(statement) => statement,
        Err(_) if our_size(line, target).is_some() => return ("opaque, with exact registers", String::new()),
        Err(error) => panic!("{line}: {error}"),
    };
    let Some(access) = statement.access() else {
        let Statement::Wave(wave) = statement else { panic!("{line}") };
        let is_exact =
            matches!(&wave.action, Action::Matrix(matrix) if matches!(matrix.output, Element::Integer { .. }));
        return (if is_exact { "exact" } else { "unconstrained" }, "a plain product".into());
    };
    match access.kind {
        AccessKind::Atomic(atomic) => {
            let evidence = ATOMICS
                .agreed
                .get(name)
                .map_or("pseudocode that was read, not run".into(), |manuals| manuals.join(" "));
            (if atomic.operation.is_float() { "partly open" } else { "exact" }, evidence)
        }
        AccessKind::Cache(_) => ("no effect on values", String::new()),
        AccessKind::Formatted { is_d16: true, .. } => ("exact registers only", String::new()),
        AccessKind::Formatted { .. } => ("for 32-bit formats", CASES.into()),
        AccessKind::Transposed(_) => ("exact", "a plain transposition".into()),
        AccessKind::Append { .. } => ("open unless M0 is zero", CASES.into()),
        _ if access.unit == Unit::Buffer || access.descriptor.is_some() => ("exact but for some bounds", CASES.into()),
        _ => ("exact", CASES.into()),
    }
}

pub fn section() -> String {
    let mut mnemonics: BTreeMap<&str, (Vec<&str>, _)> = BTreeMap::new();
    for (target, lines) in LINES.iter() {
        for (name, line) in lines {
            mnemonics
                .entry(name)
                .or_insert_with(|| (Vec::new(), meaning(name, line, target)))
                .0
                .push(&target.name()[3..]);
        }
    }
    let mut rows: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (name, (mut processors, (meaning, evidence))) in mnemonics {
        processors.dedup();
        rows.entry((name.split('_').next(), processors.join(" "), meaning, evidence))
            .or_default()
            .insert(format!("`{name}`"));
    }
    rows.into_iter().fold(INTRODUCTION.into(), |page, ((_, processors, meaning, evidence), names)| {
        page + &format!("| {} | {processors} | {meaning} | {evidence} |\n", Vec::from_iter(names).join(", "))
    })
}
