//! A family as one change to LLVM, in the form that `git am` and `git apply` take.

use super::expr::{filled, instructions};
use super::family::Family;
use super::pattern::{Pattern, Tools};
use super::ranking::Case;
use super::test::lit_test;
use super::tree::LlvmTree;
use crate::export::ExportError;
use itertools::Itertools;
use lanesmith_isa::Target;

const MESSAGE_COLUMNS: usize = 72;

/// The file for a unit's patterns, and the two lines before which new ones go. Those lines are the hunk's context, so
/// that it applies wherever they stand.
fn home(is_scalar: bool) -> (&'static str, [&'static str; 2]) {
    const RULE: &str = "//===----------------------------------------------------------------------===//";
    match is_scalar {
        true => ("SOPInstructions.td", [RULE, "// Target-specific instruction encodings."]),
        false => ("SIInstructions.td", ["// Bitfield extract patterns", ""]),
    }
}

fn added(text: &str) -> String {
    text.lines().map(|line| format!("+{line}\n")).collect()
}

fn pattern_diff(family: &Family, tree: Option<&LlvmTree>) -> Result<String, ExportError> {
    let (file, usual) = home(family.patterns.iter().all(|pattern| pattern.example.is_scalar));
    let source = tree.map(|tree| tree.text_of(file)).transpose().map_err(crate::LlcError::from)?;
    let lines = source.iter().flat_map(|text| text.lines()).collect_vec();
    let (text, path) = (family.text(), format!("llvm/lib/Target/AMDGPU/{file}"));
    let count = text.lines().count() + 1;
    let hunk = match lines.windows(2).position(|pair| pair == usual) {
        None if source.is_some() => {
            let (start, last) = (lines.len(), lines.last().copied().unwrap_or_default());
            format!("@@ -{start},1 +{start},{} @@\n {last}\n+\n{}", count + 1, added(&text))
        }
        found => {
            let start = found.map_or(2, |index| index + 1);
            format!("@@ -{start},2 +{start},{} @@\n{}+\n {}\n {}\n", count + 2, added(&text), usual[0], usual[1])
        }
    };
    Ok(format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{hunk}"))
}

fn test_diffs(
    family: &Family,
    all: &[&Pattern],
    tree: Option<&LlvmTree>,
    tools: &Tools,
) -> Result<String, ExportError> {
    let targets = family.targets();
    let diff = |target: &Target| {
        let stem = family.symbol.replace('_', "-")
            + &if targets.len() > 1 { format!("-{}", target.name()) } else { String::new() };
        let mut names = [format!("{stem}.ll")].into_iter().chain((2..).map(|number| format!("{stem}.{number}.ll")));
        let name = names.find(|name| tree.is_none_or(|tree| !tree.has_test(name))).unwrap_or_default();
        let (path, text) =
            (format!("llvm/test/CodeGen/AMDGPU/{name}"), lit_test(&family.patterns, all, target, tools)?);
        let head = format!("diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n");
        Ok(format!("{head}@@ -0,0 +1,{} @@\n{}", text.lines().count(), added(&text)))
    };
    targets.iter().map(diff).collect()
}

/// What was proved, and what is saved.
fn message(family: &Family, cases: Option<&[Case]>, release: &str) -> String {
    let (first, paragraph) = (&family.patterns[0], |text: String| filled(&text, "", "", MESSAGE_COLUMNS));
    let ([before, after], target) = (first.lengths(), &first.example.target);
    let listing = |program: &[lanesmith_isa::Line]| -> String {
        let work = program.iter().filter(|line| line.statement.cost(target).instructions > 0);
        work.map(|line| format!("  {}\n", line.statement.print(target))).collect()
    };
    let mut parts = vec![
        paragraph(format!("On {}, {release} needs {} for the first test:", target.name(), instructions(before.into()))),
        listing(&first.programs[0]),
        paragraph(format!("With this pattern it needs {after}:")),
        listing(&first.programs[1]),
    ];
    let processors = family.patterns.iter().map(|pattern| pattern.example.target.name()).unique().join(", ");
    let constants = if family.patterns.iter().any(|pattern| !pattern.open.is_empty()) {
        " and all the constants that its predicates accept"
    } else {
        ""
    };
    let assumed =
        family.patterns.iter().flat_map(|pattern| &pattern.assumptions).unique().map(|it| it.name()).join(" and ");
    let assumed = if assumed.is_empty() { assumed } else { format!(" It assumes {assumed}.") };
    parts.push(paragraph(format!(
        "Each pattern was proved with lanesmith to refine its DAG for all inputs{constants}, in a model of {processors}. Its \
         predicates admit only processors that the model gives the same instructions, and later ones, which it does not \
         cover.{assumed} Nothing was run on a GPU."
    )));
    parts.extend(cases.map(|cases| {
        let (shorter, longer) = (
            cases.iter().filter(|case| case.saving() > 0).count(),
            cases.iter().filter(|case| case.saving() < 0).count(),
        );
        paragraph(format!(
            "Estimated saving on the measured modules: {}; functions shorter: {shorter}, longer: {longer}.",
            instructions(cases.iter().map(Case::saving).sum())
        ))
    }));
    parts.extend(
        family.global_isel.as_ref().map(|reason| paragraph(format!("GlobalISel does not import it: {reason}."))),
    );
    parts.join("\n")
}

/// `all` are the patterns of all the patches that are written together.
pub fn patch(
    family: &Family,
    all: &[&Pattern],
    cases: Option<&[Case]>,
    release: &str,
    tree: Option<&LlvmTree>,
    tools: &Tools,
) -> Result<String, ExportError> {
    let first = &family.patterns[0];
    let selected = first.programs[1].iter().flat_map(|line| line.statement.instructions());
    let last = selected.last().map_or("no instruction", |it| it.form.opcode.spelling(&first.example.target));
    let subject = format!("[AMDGPU] Select {last} for {}", family.symbol);
    let (message, diffs) =
        (message(family, cases, release), pattern_diff(family, tree)? + &test_diffs(family, all, tree, tools)?);
    // A mailbox parts its messages by this line. `git am` needs an author, which `git commit --reset-author` replaces.
    let start = format!("From {} Mon Sep 17 00:00:00 2001", "0".repeat(40));
    Ok(format!("{start}\nFrom: lanesmith <lanesmith@invalid>\nSubject: [PATCH] {subject}\n\n{message}---\n{diffs}\n"))
}
