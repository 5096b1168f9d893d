//! `lanesmith synth`.

use crate::interrupt;
use crate::lowering::{Completeness, Lowered, Lowering};
use crate::options::seconds;
use crate::selection::SelectionOptions;
use anyhow::Result;
use lanesmith_backend::{Backend, Platform};
use lanesmith_discover::discovered_rules;
use lanesmith_files::tables::reserve_table;
use lanesmith_ir::{Convention, Function};
use lanesmith_isa::Target;
use lanesmith_llvm::OptionalLlc;
use lanesmith_report::console;
use lanesmith_report::{Exit, Report};
use lanesmith_synth::{Limits, Outcome, StartedFrom, Synthesized, synthesize_for};
use serde_json::json;
use std::path::PathBuf;
use std::time::Duration;

/// Search for the cheapest instruction sequence, and prove it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith synth copysign.ll --function v2f16 --mcpu gfx900 --emit mine.ron")]
pub struct Synth {
    #[command(flatten)]
    lowering: Lowering,
    #[command(flatten)]
    selection: SelectionOptions,
    /// Seconds for each function
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    /// Stop after this many candidates instead, for a result that is the same on every run
    #[arg(long, value_name = "N")]
    budget: Option<u64>,
    /// Stop as soon as a proved program costs no more than this
    #[arg(long, value_name = "N")]
    stop_at: Option<u32>,
    /// The most memory for the search's tables, such as 512M
    #[arg(long, value_name = "BYTES", default_value = "2G", value_parser = bytes)]
    memory: usize,
    /// Add what is found to this table, as proved rules
    #[arg(long, value_name = "T.ron")]
    emit: Option<PathBuf>,
}

fn bytes(text: &str) -> Result<usize, String> {
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power =
        ["", "K", "M", "G", "T"].iter().position(|known| unit.to_uppercase().trim_end_matches(['I', 'B']) == *known);
    let amount = digits.trim().parse::<f64>().ok().filter(|amount| *amount > 0.0);
    amount
        .zip(power)
        .map(|(amount, power)| (amount * 1024f64.powi(power as i32)) as usize)
        .ok_or("expected a size such as 512M or 2GiB".into())
}

impl Synth {
    pub fn run(&self) -> Result<Exit> {
        let table = self.selection.table()?;
        let backend = Backend::new(&table, self.selection.model());
        reserve_table(self.emit.as_ref())?;
        let memory = self.memory / rayon::current_num_threads();
        let mut limits = Limits::with_timeout(self.timeout);
        (limits.budget, limits.good_enough, limits.memory) = (self.budget, self.stop_at, memory);
        limits.interrupted = interrupt::flag()?;
        let llc = OptionalLlc::default();
        let lower = |function: &Function, target: &Target, platform: &Platform, mut report: Report| {
            let ask_llc =
                |deadline| llc.body(platform.module()?, &function.name, platform.triple_of(function), target, deadline);
            let Synthesized { outcome, code, started_from } =
                synthesize_for(function, target, platform, &backend, &limits, Some(&ask_llc))?;
            let (mut notes, mut rules) = (vec![describe(&outcome, started_from)], Vec::new());
            report.extra = fields(&outcome, started_from, target);
            let has_accesses = function.convention == Convention::Kernel || function.first_memory_access().is_some();
            if self.emit.is_some() && has_accesses {
                console::note(format!(
                    "note: {} gives no rules, since it is a kernel or has loads or stores",
                    function.name
                ));
            }
            let found = |_| discovered_rules(function, target, &backend, &outcome, self.timeout);
            for rule in self.emit.iter().flat_map(found) {
                match rule {
                    Ok(rule) => {
                        notes.push(format!("rule {}", rule.record.name));
                        rules.push(rule);
                    }
                    Err(reason) => {
                        notes.push(format!("a find gave no rule: {reason}"));
                        console::note(format!("note: a find in {} gave no rule: {reason}", function.name));
                    }
                }
            }
            let report = report.with_code(&outcome.program, target).with_verdict(outcome.verdict);
            Ok(Lowered { report, code, notes, rules })
        };
        self.lowering.run(
            &self.lowering.read(true)?,
            "searching",
            Completeness::WhatThereIs,
            self.emit.as_deref(),
            lower,
        )
    }
}

fn describe(outcome: &Outcome, started_from: StartedFrom) -> String {
    let scope =
        if outcome.space.is_whole { "all modelled instructions" } else { "its own opcodes and those of the start" };
    let standing = match outcome.is_minimal {
        true => format!("minimal among {scope}"),
        false => format!("not shown minimal (lower bound {}; stopped: {})", outcome.lower_bound, outcome.stop.name()),
    };
    let author = if started_from == StartedFrom::Llc { " of llc's" } else { "" };
    format!("{standing}; the search started from {} instructions{author}", outcome.start.instructions)
}

fn fields(outcome: &Outcome, started_from: StartedFrom, target: &Target) -> serde_json::Map<String, serde_json::Value> {
    let opcodes: Vec<_> = outcome.space.opcodes.iter().map(|opcode| opcode.spelling(target)).collect();
    let space = json!({ "opcodes": opcodes, "all_modelled_opcodes": outcome.space.is_whole, "modifiers": "all", "constants": "any", "shared_values": true });
    let fields = [
        ("minimal", json!(outcome.is_minimal)),
        ("lower_bound", json!(outcome.lower_bound)),
        ("stopped", json!(outcome.stop.name())),
        ("seconds_to_best", json!(outcome.time_to_best.as_secs_f64())),
        ("candidates", json!(outcome.candidates)),
        ("start", json!(outcome.start)),
        ("started_from", json!(started_from.name())),
        ("space", space),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
