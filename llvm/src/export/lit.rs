//! A lit test: each rule's example, with CHECK lines for the code that our backend gives.

use crate::export::{Export, ExportError, ExportStatus, Exporter, flags, omissions, prove, symbols};
use itertools::Itertools;
use lanesmith_isa::{Listing, Target};
use lanesmith_patterns::Rule;
use rayon::prelude::*;

/// The check prefix of a target, such as `GFX1030`, or `GFX1030-WAVE64` where a target differs from its processor's default.
fn prefix(target: &Target) -> String {
    let default = Target::new(target.name(), "").map_or(target.features(), |default| default.features());
    let marks = [(target.features() - default, ""), (default - target.features(), "NO")];
    let marks = marks
        .into_iter()
        .flat_map(|(features, sign)| features.iter_names().map(move |(name, _)| format!("-{sign}{name}")));
    target.name().to_uppercase() + &marks.collect::<String>()
}

impl Exporter<'_> {
    /// If the exporter has no target, the test has a RUN line for each processor that is the first to have some rule.
    pub fn lit(&self, rules: &[&Rule]) -> Export {
        let (symbols, targets) = (symbols(rules), self.targets());
        let prefix = |target: &Target| if self.target.is_some() { "CHECK".into() } else { prefix(target) };
        let one = |(rule, symbol): (&&Rule, &String)| {
            let example = self.example(rule, symbol, &targets)?;
            let (function, target) = (example.function(std::slice::from_ref(&example.source))?, example.target);
            let program = self.backend.compile(&function, &target)?;
            let printed: Vec<_> = program.iter().map(|line| line.statement.print(&target)).collect();
            let read = Listing::read(&printed.join("\n"), &target).functions.pop().ok_or(ExportError::NoCode)?;
            prove(&function, &target, &read.program?, true)?;
            let (prefix, kinds) = (prefix(&target), [":      "].into_iter().chain(std::iter::repeat("-NEXT: ")));
            let checks = printed.iter().zip(kinds).map(|(line, kind)| format!("{prefix}{kind}   {line}"));
            let label = format!("{prefix}-LABEL: {{{{^}}}}{symbol}:");
            let text = example.procedure().with_comments(&[label].into_iter().chain(checks).collect_vec());
            Ok((
                format!(
                    "; RUN: llc {} < %s | FileCheck{} %s\n",
                    flags(&target),
                    if prefix == "CHECK" { String::new() } else { format!(" -check-prefix={prefix}") }
                ),
                text,
            ))
        };
        let parts: Vec<Result<_, ExportError>> = rules.par_iter().zip(&symbols).map(one).collect();
        let statuses: Vec<_> = parts.iter().map(ExportStatus::of).collect();
        let (runs, functions): (Vec<_>, Vec<_>) = parts.into_iter().flatten().unzip();
        let text = format!(
            "{}{}\n{}",
            runs.into_iter().unique().join(""),
            omissions(";", &symbols, &statuses),
            functions.join("\n")
        );
        Export { text, statuses, ..Export::default() }
    }
}
