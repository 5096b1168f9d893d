//! Reads a lit test: the invocations of llc on its RUN lines, and the assembly in its CHECK lines.

use crate::invocation::option;
use crate::{Invocation, TargetChoice};
use lanesmith_isa::{Counter, Flow, Item, SourceLine, Statement, Target};
use std::collections::BTreeMap;

/// The RUN lines that call llc.
pub fn invocations(text: &str) -> Vec<Invocation> {
    let (mut commands, mut continued) = (Vec::<(u32, String)>::new(), false);
    for (line, number) in text.lines().zip(1..) {
        let Some(command) = comment(line).and_then(|comment| comment.strip_prefix("RUN:")) else { continue };
        let bare = command.trim_end().trim_end_matches('\\');
        match commands.last_mut().filter(|_| continued) {
            Some((_, earlier)) => *earlier += bare,
            None => commands.push((number, bare.to_owned())),
        }
        continued = command.trim_end().ends_with('\\');
    }
    commands.iter().filter_map(|(line, command)| invocation(*line, command)).collect()
}

fn comment(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix(';')?.trim_start_matches([';', ' ', '\t']))
}

fn invocation(line: u32, command: &str) -> Option<Invocation> {
    let words = |stage: &str| -> Vec<String> {
        stage.replace('<', " < ").split_whitespace().map(|word| word.replace(['"', '\''], "")).collect()
    };
    let stages: Vec<_> = command.split(['|', '&']).map(words).collect();
    let (stage, at) = stages
        .iter()
        .enumerate()
        .find_map(|(stage, words)| Some((stage, words.iter().position(|word| word == "llc")?)))?;
    let mut found = Invocation::new(TargetChoice::default(), &stages[stage][at + 1..]);
    // A test file is not trusted to make llc load code or touch other files.
    found.flags.retain(|flag| {
        flag.starts_with('-') && flag != "-" && !flag.contains(['/', '\\', '%']) && !option(flag).0.starts_with("load")
    });
    if stage > 0 || at > 0 {
        found.obstacle =
            Some(format!("the RUN line starts with `{}`, not with llc", stages[0].first().map_or("", String::as_str)));
    }
    let mut checker = stages.iter().filter(|words| words.first().is_some_and(|word| word == "FileCheck")).flatten();
    while let Some(argument) = checker.next() {
        if let ("check-prefix" | "check-prefixes", value) = option(argument) {
            let list = value.or_else(|| checker.next().map(String::as_str)).unwrap_or_default();
            found.prefixes.extend(list.split(',').map(str::to_owned));
        }
    }
    if found.prefixes.is_empty() {
        found.prefixes.push("CHECK".into());
    }
    Some(Invocation { line: Some(line), ..found })
}

/// The assembly that CHECK lines spell out, each line where it is in the file.
pub struct Checks {
    pub assembly: String,
    /// The functions whose lines leave something open, with the reason.
    pub incomplete: BTreeMap<String, IncompleteChecks>,
}

/// Why a function's CHECK lines are not its whole code.
#[derive(Debug, thiserror::Error)]
pub enum IncompleteChecks {
    #[error("line {0}: its CHECK lines are patterns, not generated assembly")]
    Pattern(u32),
    #[error("its CHECK lines stop before its code does")]
    Truncated,
}

/// The suffix of a FileCheck directive with one of these prefixes, such as `-NEXT`, and its pattern.
fn directive<'t>(line: &'t str, prefixes: &[String]) -> Option<(&'t str, &'t str)> {
    let (name, pattern) = comment(line)?.split_once(':')?;
    let is_kind = |kind: &&str| {
        matches!(*kind, "" | "-NEXT" | "-LABEL" | "-EMPTY" | "-DAG" | "-NOT" | "-SAME") || kind.starts_with("-COUNT")
    };
    Some((prefixes.iter().find_map(|prefix| name.strip_prefix(prefix.as_str()).filter(is_kind))?, pattern.trim()))
}

/// Whether nothing that runs can stand between a function's label and this line. The generator leaves a gap only there.
fn starts_body(line: &SourceLine) -> bool {
    use Counter::*;
    match &line.item {
        Item::Statement(Statement::Wait(wait)) => {
            wait.counts == [(Vm, 0), (Exp, 0), (Lgkm, 0)] || wait.counts == [(Load, 0), (Ds, 0)]
        }
        Item::Empty => match &line.label {
            Some(label) => label.starts_with('.') || label.ends_with("$local"),
            None => line.comment().starts_with("%bb.0"),
        },
        item => matches!(item, Item::Directive(_)),
    }
}

fn ends_body(line: &SourceLine) -> bool {
    match &line.item {
        _ if matches!(line.flow(), Flow::Indirect | Flow::Stop) => true,
        Item::Statement(statement) => statement.is_exit(),
        Item::Opaque(..) => false,
        _ => line.comment().starts_with("return to shader"),
    }
}

/// The function that the pattern of a `-LABEL` names.
fn labelled(pattern: &str, target: &Target) -> String {
    let pattern = pattern.trim_start_matches("{{^}}").trim_start_matches('@');
    let bare = || pattern.split(':').next().unwrap_or_default().trim_matches('"').to_owned();
    SourceLine::read(pattern, 0, target).label.unwrap_or_else(bare)
}

/// The directives after each function's label, as their suffixes and patterns.
pub fn blocks<'t>(text: &'t str, prefixes: &[String]) -> BTreeMap<String, Vec<(&'t str, &'t str)>> {
    let (target, mut blocks, mut function) = (Target::baseline(), BTreeMap::<_, Vec<_>>::new(), String::new());
    for (kind, pattern) in text.lines().filter_map(|line| directive(line, prefixes)) {
        match kind {
            "-LABEL" => function = labelled(pattern, &target),
            _ => blocks.entry(function.clone()).or_default().push((kind, pattern)),
        }
    }
    blocks
}

pub fn checks(text: &str, prefixes: &[String]) -> Checks {
    // The lines that matter here read alike on every processor.
    let target = Target::baseline();
    let is_generated = text.contains("Assertions have been autogenerated");
    let (mut assembly, mut incomplete) = (String::new(), BTreeMap::new());
    let (mut function, mut after_label) = (None::<String>, false);
    // For each function, whether its lines reach its end. Generated lines always do.
    let mut is_complete = BTreeMap::<String, bool>::new();
    for (line, number) in text.lines().zip(1..) {
        // Lines for prefixes that no function uses follow this note at the end of the file.
        function.take_if(|_| line.contains("NOTE: These prefixes are unused"));
        let read = |pattern: &str| SourceLine::read(pattern, number, &target);
        match (directive(line, prefixes), &function) {
            (Some(("-LABEL", pattern)), _) => {
                let name = labelled(pattern, &target);
                assembly += &SourceLine::of_label(&name).to_string();
                is_complete.entry(name.clone()).or_default();
                (function, after_label) = (Some(name), true);
                continue;
            }
            (Some((kind, pattern)), Some(name)) => {
                let is_adjacent =
                    matches!(kind, "-NEXT" | "-EMPTY") || kind.is_empty() && after_label && starts_body(&read(pattern));
                if is_adjacent && !pattern.contains("{{") && !pattern.contains("[[") {
                    assembly += pattern;
                    is_complete.extend((is_generated || ends_body(&read(pattern))).then(|| (name.clone(), true)));
                } else {
                    incomplete.entry(name.clone()).or_insert(IncompleteChecks::Pattern(number));
                }
                after_label = false;
            }
            _ => {}
        }
        assembly.push('\n');
    }
    for (name, _) in is_complete.into_iter().filter(|(_, is_complete)| !is_complete) {
        incomplete.entry(name).or_insert(IncompleteChecks::Truncated);
    }
    Checks { assembly, incomplete }
}
