//! Writes `docs/opcodes.md` from the tables and from what the comparisons found.

use crate::pseudocode::{self, EXCEPTIONS};
use crate::{compiler, domains};
use lanesmith_isa::{
    ArrayElement, Conversion, ElementOpcode, ElementOperation, Features, Form, Opcode, Target, Traits,
};
use std::collections::BTreeSet;
use std::fmt::Write;

const GENERATIONS: [(&str, Features); 5] = [
    ("8", Features::GFX8),
    ("9", Features::GFX9),
    ("10", Features::GFX10),
    ("11", Features::GFX11),
    ("12", Features::GFX12),
];

const INTRODUCTION: &str = "# Opcodes

A test generates this page. Rewrite it with `LANESMITH_REWRITE=1 cargo test -p lanesmith-isa --test model page`.
[The model](model.md) describes the comparisons.

For every opcode, the operand rules and sizes are compared with `llvm-mc`, the cycles with `llvm-mca`, and the value
domains with each other. The table lists the evidence for what the opcode computes.

| column | meaning |
|---|---|
| gfx | the generations that have it; `*` if only some of their processors do |
| result | `exact`; `partly open` if some inputs or bits are unconstrained; or `unconstrained`. It speaks of the opcode without modifiers, NaN patterns aside |
| pseudocode | the manuals whose pseudocode agrees on random inputs, with the numbers of the exceptions below |
| lli | whether it occurs in llc's code for a random function that gave what `lli` computes. That does not show that each of its bits mattered |
| assumptions | what a proof with it may rest on, some only with `clamp` |
";

const ON_ARRAYS: &str = "
## Opcodes on arrays

These have [small floats or long operands](model.md#small-floats), and only a whole wave runs them. Their names, operands and
sizes are compared with `llvm-mc`, and their formats with LLVM's APFloat where it has them. The sources were read, not run;
llc's code for a sample of the intrinsics is run on known values.

| opcode | processors | result | sources |
|---|---|---|---|
";

fn row(opcode: &'static Opcode, targets: &[Target]) -> (String, bool) {
    let name = opcode.name.as_str();
    let having: Vec<_> = targets.iter().filter(|target| opcode.exists_on(target)).collect();
    let others: BTreeSet<_> =
        having.iter().map(|target| opcode.spelling(target)).filter(|other| *other != name).collect();
    let names: Vec<_> = [name].into_iter().chain(others).map(|name| format!("`{name}`")).collect();
    let generation = |(number, features): &(&str, Features)| {
        let (have, all) = (
            having.iter().filter(|target| target.has(*features)).count(),
            targets.iter().filter(|target| target.has(*features)).count(),
        );
        (have > 0).then(|| format!("{number}{}", if have < all { "\\*" } else { "" }))
    };
    let generations: Vec<_> = GENERATIONS.iter().filter_map(generation).collect();
    let unconstrained = domains::is_unconstrained(opcode);
    let result =
        match (unconstrained, opcode.row.is(Traits::LOOSE | Traits::OPEN_UPPER) && !opcode.row.is(Traits::EXTREMUM)) {
            (true, _) => "unconstrained",
            (_, true) => "partly open",
            _ => "exact",
        };
    let manuals = pseudocode::OUTCOME.agreed.get(name).map_or(String::new(), |manuals| manuals.join(" "));
    let excused: String =
        pseudocode::OUTCOME.excused.get(name).into_iter().flatten().map(|index| format!(" ({})", index + 1)).collect();
    let compiled = compiler::values::OUTCOME.opcodes.contains(name);
    let clamped = Form { clamp: true, ..Form::plain(opcode, having[0]) };
    let assumptions: BTreeSet<_> = clamped.assumptions().map(|assumption| assumption.describe().0).collect();
    let cells: [&str; 6] = [
        &names.join(", "),
        &generations.join(" "),
        result,
        &format!("{manuals}{excused}"),
        if compiled { "yes" } else { "" },
        &Vec::from_iter(assumptions).join(", "),
    ];
    (format!("| {} |\n", cells.join(" | ")), !unconstrained && !compiled && manuals.is_empty())
}

fn page() -> String {
    let (targets, mut opcodes) = (Target::representatives(), Vec::from_iter(Opcode::all()));
    opcodes.sort_by_key(|opcode| &opcode.name);
    let (rows, alone): (String, Vec<_>) = opcodes.iter().map(|opcode| row(opcode, &targets)).unzip();
    let alone: Vec<_> =
        opcodes.iter().zip(alone).filter(|(_, alone)| *alone).map(|(opcode, _)| format!("`{opcode:?}`")).collect();
    let mut page = format!(
        "{INTRODUCTION}\nOf {} opcodes, {} agree with the pseudocode, {} occur in the comparison with `lli`, and {} are unconstrained.\n\
         These {} have a meaning that neither comparison reaches; it is that of a related opcode or of a manual's text: {}.\n\n\
         ## Exceptions to the pseudocode\n\n",
        opcodes.len(),
        pseudocode::OUTCOME.agreed.len(),
        compiler::values::OUTCOME.opcodes.len(),
        opcodes.iter().filter(|opcode| domains::is_unconstrained(opcode)).count(),
        alone.len(),
        alone.join(", "),
    );
    for (index, exception) in EXCEPTIONS.iter().enumerate() {
        assert!(pseudocode::OUTCOME.excused.values().any(|used| used.contains(&index)), "unused: {}", exception.reason);
        writeln!(page, "{}. {}", index + 1, exception.reason).unwrap();
    }
    page + "\n## All opcodes\n\n| opcode | gfx | result | pseudocode | lli | assumptions |\n|---|---|---|---|---|---|\n"
        + &rows
        + &on_arrays(&targets)
        + &crate::memory::section()
        + &crate::wave::page::section()
}

fn on_arrays(targets: &[Target]) -> String {
    let row = |opcode: &ElementOpcode| {
        let having = |name: &&str| targets.iter().any(|target| target.name() == *name && opcode.exists_on(target));
        let processors: Vec<_> = ["gfx900", "gfx942", "gfx950", "gfx1200"].into_iter().filter(having).collect();
        let (result, source) = match opcode.operation {
            ElementOperation::Dot(_) => ("unconstrained", ""),
            ElementOperation::MaskedDistances => ("exact", "pseudocode"),
            ElementOperation::Convert { from: ArrayElement::Float(_), to: ArrayElement::Float(_), .. } => {
                ("open unless exact", "pseudocode")
            }
            ElementOperation::Convert { kind, .. } if kind.contains(Conversion::SCALED) => {
                ("partly open", "pseudocode, MI300 manual, Composable Kernel")
            }
            ElementOperation::Convert { .. } => {
                ("exact on gfx12, else partly open", "pseudocode, MI300 manual, rocjitsu")
            }
        };
        let processors = if processors.len() == 4 { "all".into() } else { processors.join(" ") };
        format!("| `{}` | {processors} | {result} | {source} |\n", opcode.name)
    };
    ON_ARRAYS.to_owned() + &ElementOpcode::all().iter().map(row).collect::<String>()
}

#[test]
fn the_page_of_opcodes_is_current() {
    if crate::tools::seed() != 0 {
        return println!("the page describes the default seed");
    }
    let (path, page) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/opcodes.md"), page());
    if std::env::var_os("LANESMITH_REWRITE").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap_or_default();
    let difference = page.lines().zip(stored.lines()).find(|(new, old)| new != old);
    assert!(stored == page, "docs/opcodes.md is stale at {difference:?}; run this test with LANESMITH_REWRITE=1");
}

#[test]
fn the_manual_lists_every_assumption() {
    let manual = include_str!("../../../docs/model.md");
    for assumption in lanesmith_isa::Assumption::ALL {
        let (name, statement) = assumption.describe();
        let row = format!("| `{name}` | {statement} | {} |", assumption.source().unwrap_or("none, so it is off"));
        assert!(manual.contains(&row), "docs/model.md lacks {row}");
    }
}
