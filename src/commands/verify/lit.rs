//! Reads a lit test: the configurations on its RUN lines, and the assembly in its CHECK lines.

use crate::options::TargetOptions;
use lanesmith_ir::Function;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// The options of llc that, with `enable-` before them, give each function the attribute of that name.
const FLOAT_SWITCHES: [&str; 5] =
    ["unsafe-fp-math", "no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math", "approx-func-fp-math"];

/// One way to compile the file.
#[derive(Clone)]
pub struct Configuration {
    /// That of its RUN line.
    pub line: Option<u32>,
    pub target: TargetOptions,
    pub flags: Vec<String>,
    pub prefixes: Vec<String>,
    /// Why it gives no assembly.
    pub obstacle: Option<String>,
}

impl Configuration {
    pub fn new(target: TargetOptions) -> Self {
        Self { line: None, target, flags: Vec::new(), prefixes: Vec::new(), obstacle: None }
    }

    /// What llc is given, besides the file.
    pub fn llc_flags(&self, triple: &str) -> Vec<String> {
        let mut flags = vec![format!("-mtriple={triple}")];
        // llc takes the features of a target id, such as gfx90a:xnack+, only as attributes.
        let mut id = self.target.mcpu.iter().flat_map(|id| id.split(':'));
        flags.extend(id.next().map(|name| format!("-mcpu={name}")));
        flags.extend(self.target.mattr.iter().map(|features| format!("-mattr={features}")));
        flags.extend(id.filter_map(|item| {
            Some(format!("-mattr={}{}", item.get(item.len().checked_sub(1)?..)?, &item[..item.len() - 1]))
        }));
        flags.extend(self.flags.iter().cloned());
        flags
    }

    /// The function as llc reads it under these flags. An attribute that it has already wins over them.
    pub fn interpret<'f>(&self, function: &'f Function) -> Cow<'f, Function> {
        let (mut function, mut contracts) = (Cow::Borrowed(function), None);
        // Of two values for an option, the last counts.
        for (name, value) in self.flags.iter().rev().map(|flag| option(flag)) {
            let (attribute, value) = match (name, name.strip_prefix("enable-")) {
                ("fp-contract", _) => {
                    contracts.get_or_insert(value == Some("fast"));
                    continue;
                }
                ("denormal-fp-math" | "denormal-fp-math-f32", _) => (name, value.unwrap_or_default()),
                (_, Some(switch)) if FLOAT_SWITCHES.contains(&switch) => {
                    (switch, if matches!(value, Some("0" | "false" | "False" | "FALSE")) { "false" } else { "true" })
                }
                _ => continue,
            };
            function.to_mut().attributes.entry(attribute.into()).or_insert(value.into());
        }
        if contracts == Some(true) { Cow::Owned(function.with_contraction()) } else { function }
    }

    /// Takes llc's arguments; those that choose the target go there.
    pub fn absorb<'a>(&mut self, arguments: impl IntoIterator<Item = &'a str>) {
        let (mut arguments, mut architecture) = (arguments.into_iter(), None);
        while let Some(argument) = arguments.next() {
            let (name, attached) = option(argument);
            let mut value = || attached.or_else(|| arguments.next()).map(str::to_owned);
            match name {
                "mcpu" => self.target.mcpu = value(),
                "mtriple" => self.target.mtriple = value(),
                "mattr" => self.target.mattr.extend(value()),
                "march" => architecture = value(),
                "o" => _ = value(),
                "filetype" if attached == Some("asm") => {}
                "filetype" | "run-pass" | "stop-after" | "stop-before" | "passes" => {
                    self.obstacle = Some(format!("`{argument}` makes llc print something other than assembly"));
                }
                "fp-contract" | "denormal-fp-math" | "denormal-fp-math-f32" if attached.is_none() => {
                    self.flags.push(format!("{argument}={}", value().unwrap_or_default()));
                }
                _ => self.flags.push(argument.to_owned()),
            }
        }
        if let Some(triple) = self.target.mtriple.take().or(architecture).map(|text| lanesmith_ir::Triple::read(&text))
        {
            self.target.mcpu = self.target.mcpu.take().or(triple.processor);
            self.target.mtriple = Some(triple.name);
        }
    }
}

/// The name of an option without its dashes, and any value after `=`.
fn option(argument: &str) -> (&str, Option<&str>) {
    let bare = argument.strip_prefix('-').map_or("", |rest| rest.trim_start_matches('-'));
    bare.split_once('=').map_or((bare, None), |(name, value)| (name, Some(value)))
}

/// The RUN lines that call llc.
pub fn configurations(text: &str) -> Vec<Configuration> {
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
    commands.iter().filter_map(|(line, command)| configuration(*line, command)).collect()
}

fn comment(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix(';')?.trim_start_matches([';', ' ', '\t']))
}

fn configuration(line: u32, command: &str) -> Option<Configuration> {
    let words = |stage: &str| -> Vec<String> {
        stage.replace('<', " < ").split_whitespace().map(|word| word.replace(['"', '\''], "")).collect()
    };
    let stages: Vec<_> = command.split(['|', '&']).map(words).collect();
    let (stage, at) = stages
        .iter()
        .enumerate()
        .find_map(|(stage, words)| Some((stage, words.iter().position(|word| word == "llc")?)))?;
    let mut found = Configuration::new(TargetOptions::default());
    found.absorb(stages[stage][at + 1..].iter().map(String::as_str));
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
    Some(Configuration { line: Some(line), ..found })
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
