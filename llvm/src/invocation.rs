//! The arguments of one run of llc, and what they mean for a function.

use crate::TargetChoice;
use lanesmith_ir::Function;
use std::borrow::Cow;

/// The options of llc that, with `enable-` before them, give each function the attribute of that name.
const FLOAT_SWITCHES: [&str; 5] =
    ["unsafe-fp-math", "no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math", "approx-func-fp-math"];

/// One way to compile the file.
#[derive(Clone)]
pub struct Invocation {
    /// The number of the RUN line that it comes from.
    pub line: Option<u32>,
    pub target: TargetChoice,
    pub flags: Vec<String>,
    /// The prefixes that FileCheck is given on the RUN line.
    pub prefixes: Vec<String>,
    /// Why llc prints no assembly under these arguments.
    pub obstacle: Option<String>,
}

impl Invocation {
    pub fn new(target: TargetChoice, arguments: &[String]) -> Self {
        let mut invocation = Self { line: None, target, flags: Vec::new(), prefixes: Vec::new(), obstacle: None };
        invocation.absorb(arguments.iter().map(String::as_str));
        invocation
    }

    /// llc's arguments, without the file.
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

    /// The function as llc reads it under these flags. The function's attributes win over the flags.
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

    /// Adds llc's arguments. Those that choose the target go to `target`, and the others to `flags`.
    fn absorb<'a>(&mut self, arguments: impl IntoIterator<Item = &'a str>) {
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
pub(crate) fn option(argument: &str) -> (&str, Option<&str>) {
    let bare = argument.strip_prefix('-').map_or("", |rest| rest.trim_start_matches('-'));
    bare.split_once('=').map_or((bare, None), |(name, value)| (name, Some(value)))
}
