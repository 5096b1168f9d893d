//! `lanesmith explain`.

use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::selection::SelectionOptions;
use anyhow::Result;
use lanesmith_backend::Backend;
use lanesmith_explain::{Explainer, Input};
use lanesmith_files as files;
use lanesmith_llvm::Invocation;
use lanesmith_report::{Exit, console};
use std::path::PathBuf;
use std::time::Duration;

/// Show where each byte of a result comes from, what is uniform, and what the code costs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lanesmith explain bytes.ll --mcpu gfx900 --html bytes.html
  lanesmith explain isel.log --mcpu gfx900 --node t64 --byte 3")]
pub struct Explain {
    /// LLVM IR or SelectionDAG dumps, or - for standard input
    file: PathBuf,
    /// Only trace this byte, 0 being the lowest
    #[arg(long, value_name = "N")]
    byte: Option<u32>,
    /// Trace this node of a dump, or this value of a function [default: what is stored or returned]
    #[arg(long, value_name = "tN")]
    node: Option<String>,
    /// Also draw the flow of bytes on a page
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    /// Show this llc's code beside ours [default: $LLC, else the newest on the PATH, if there is one]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// Seconds for each proof
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    results: ResultOptions,
    /// Flags for llc
    #[arg(last = true, value_name = "LLC FLAGS")]
    llc_flags: Vec<String>,
}

impl Explain {
    pub fn run(&self) -> Result<Exit> {
        files::reserve(self.html.as_ref())?;
        let (input, table) = (Input::read(&self.file, self.node.as_deref())?, self.selection.table()?);
        let explainer = Explainer {
            backend: Backend::new(&table, self.selection.model()),
            invocation: Invocation::new(self.target.choice(), &self.llc_flags),
            llc: self.llc.as_deref(),
            shows_llc: self.byte.is_none() || self.html.is_some(),
            functions: &self.results.function,
            node: self.node.as_deref(),
            byte: self.byte,
            timeout: self.timeout,
        };
        let (title, mut explanations, mut exit) = (input.name.clone(), Vec::new(), Exit::Done);
        explainer.explain_file(input, |result| match result {
            Ok(mut explanation) => {
                exit = exit.max(explanation.exit());
                match self.results.json {
                    true => explanation.full_report().print(true),
                    false => console::show(&explanation.text(self.byte.is_some())),
                }
                explanations.push(explanation);
            }
            Err(error) => {
                console::error(&error);
                exit = Exit::BadInput;
            }
        })?;
        if let Some(path) = self.html.as_ref().filter(|_| !explanations.is_empty()) {
            files::write_atomically(path, &lanesmith_explain::page(&title, &explanations))?;
        }
        Ok(exit)
    }
}
