//! Reads a lit test: the invocations of llc on its RUN lines, and the assembly in its CHECK lines.

use crate::invocation::option;
use crate::{Invocation, TargetChoice};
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
    pub incomplete: BTreeMap<String, String>,
}

pub fn checks(text: &str, prefixes: &[String]) -> Checks {
    let (mut assembly, mut incomplete) = (String::new(), BTreeMap::new());
    let (mut function, mut after_label) = (None::<String>, false);
    // For each function, whether any line follows its label, and whether they reach its end.
    let mut extents = BTreeMap::<String, (bool, bool)>::new();
    for (line, number) in text.lines().zip(1..) {
        // Lines for prefixes that no function uses follow this note at the end of the file.
        if line.contains("NOTE: These prefixes are unused") {
            function = None;
        }
        let directive = comment(line).and_then(|comment| comment.split_once(':')).and_then(|(name, pattern)| {
            let is_kind = |kind: &&str| {
                matches!(*kind, "" | "-NEXT" | "-LABEL" | "-EMPTY" | "-DAG" | "-NOT" | "-SAME")
                    || kind.starts_with("-COUNT")
            };
            Some((
                prefixes.iter().find_map(|prefix| name.strip_prefix(prefix.as_str()).filter(is_kind))?,
                pattern.trim(),
            ))
        });
        match (directive, &function) {
            (Some(("-LABEL", pattern)), _) => {
                let label =
                    pattern.trim_start_matches("{{^}}").trim_start_matches('@').split(':').next().unwrap_or_default();
                assembly += &format!("\"{}\":", label.trim_matches('"'));
                extents.entry(label.trim_matches('"').to_owned()).or_default();
                (function, after_label) = (Some(label.trim_matches('"').to_owned()), true);
            }
            (Some((kind, pattern)), Some(name)) => {
                // The generator leaves a gap only before the first block.
                let is_entry_wait =
                    ["s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)", "s_wait_loadcnt_dscnt 0x0"].contains(&pattern);
                let is_adjacent = matches!(kind, "-NEXT" | "-EMPTY")
                    || kind.is_empty()
                        && after_label
                        && (pattern.starts_with("; %bb.0")
                            || pattern.ends_with("$local:")
                            || pattern.starts_with('.')
                            || is_entry_wait);
                if is_adjacent && !pattern.contains("{{") && !pattern.contains("[[") {
                    assembly += pattern;
                    let (has_code, ends) = extents.entry(name.clone()).or_default();
                    *has_code = true;
                    *ends |=
                        ["s_endpgm", "s_setpc_b64", "; return to shader"].iter().any(|end| pattern.starts_with(end));
                } else {
                    let reason = format!("line {number}: its CHECK lines are patterns, not generated assembly");
                    incomplete.entry(name.clone()).or_insert(reason);
                }
                after_label = false;
            }
            _ => {}
        }
        assembly.push('\n');
    }
    let is_generated = text.contains("Assertions have been autogenerated");
    for (name, _) in extents.into_iter().filter(|&(_, (has_code, ends))| !(has_code && (ends || is_generated))) {
        incomplete.entry(name).or_insert("its CHECK lines stop before its code does".into());
    }
    Checks { assembly, incomplete }
}
