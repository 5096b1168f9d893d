//! The sections on planted problems: how many are found, how many are shown minimal, and how cvc5 does on them.

use super::{median, print_list, print_table, seconds, share};
use crate::cvc5::{Cvc5, VERSION};
use crate::lanesmith::{Answer, Lanesmith};
use crate::planted::Planted;
use crate::{Fallible, llvm};
use itertools::Itertools;
use lanesmith_isa::Traits;
use std::time::Duration;

/// The longest programs for which minimality is measured.
pub const LONGEST_MINIMAL: u32 = 3;

#[derive(Clone)]
pub struct Trial<'p> {
    problem: &'p Planted,
    answer: Answer,
}

impl<'p> Trial<'p> {
    /// The search stops when it is as short as the planted program.
    pub fn until_found(problem: &'p Planted, lanesmith: &Lanesmith) -> Fallible<Self> {
        Self::run(problem, lanesmith, Some(problem.length()))
    }

    pub fn to_the_end(problem: &'p Planted, lanesmith: &Lanesmith) -> Fallible<Self> {
        Self::run(problem, lanesmith, None)
    }

    fn run(problem: &'p Planted, lanesmith: &Lanesmith, stop_at: Option<u32>) -> Fallible<Self> {
        let module = llvm::module([problem.ir.clone()]).to_string();
        let trial = Self { problem, answer: lanesmith.synth(&module, &problem.name, problem.target.name(), stop_at)? };
        trial.false_claim().inspect(|claim| eprintln!("FALSE CLAIM: {claim}"));
        Ok(trial)
    }

    fn seconds_to_find(&self) -> Option<f64> {
        self.answer.seconds_to(self.problem.length())
    }

    /// Describes the search's claim, if it says that no program of its space is as short as a planted program in that
    /// space.
    pub fn false_claim(&self) -> Option<String> {
        let (Planted { program, target, .. }, Answer { space, .. }) = (self.problem, &self.answer);
        let claimed = self.answer.claimed_least();
        let instructions = program.lines.iter().flat_map(|line| line.statement.instructions());
        // Register allocation may have added a move.
        let moves =
            instructions.map(|instruction| instruction.form.opcode).filter(|opcode| opcode.row.is(Traits::COPIES));
        let mut opcodes = program
            .sequence
            .steps
            .iter()
            .map(|step| step.form.opcode)
            .chain(moves)
            .map(|opcode| opcode.spelling(target));
        let is_inside =
            space.all_modelled_opcodes || opcodes.all(|name| space.opcodes.iter().any(|listed| *listed == name));
        (is_inside && claimed > self.problem.length()).then(|| {
            format!(
                "{} is said to need {claimed} instructions, but `{}` does it",
                self.problem.label(),
                program.assembly.join(" | "),
            )
        })
    }
}

pub fn print_found(trials: &[Trial]) {
    let by_length = trials.chunk_by(|a, b| a.problem.length() == b.problem.length());
    let rows = by_length.map(|trials| found_row(trials[0].problem.length().to_string(), trials.iter()));
    print_table("Planted problems", found_header("K"), rows);
    print_missed(trials);
}

/// For each length, a row for each kind and one for all.
pub fn print_found_by_kind(trials: &[Trial]) {
    let mut rows = Vec::new();
    for trials in trials.chunk_by(|a, b| a.problem.length() == b.problem.length()) {
        let length = trials[0].problem.length();
        for kind in trials.iter().map(|trial| trial.problem.program.kind).sorted().dedup() {
            let of_kind = trials.iter().filter(|trial| trial.problem.program.kind == kind);
            rows.push(found_row(format!("{length}, {}", kind.name()), of_kind));
        }
        rows.push(found_row(format!("{length}, all"), trials.iter()));
    }
    print_table("Mixed planted problems", found_header("K and kind"), rows);
    print_missed(trials);
}

fn found_header(first: &str) -> [&str; 6] {
    [first, "found", "found within 1 s", "median time of those found", "median time of all", "median length from llc"]
}

fn found_row<'t>(title: String, trials: impl Iterator<Item = &'t Trial<'t>>) -> [String; 6] {
    let trials = trials.collect_vec();
    let found = trials.iter().filter_map(|trial| trial.seconds_to_find()).collect_vec();
    let of_all = median(trials.iter().map(|trial| trial.seconds_to_find().unwrap_or(f64::INFINITY)));
    let llc = median(trials.iter().map(|trial| trial.problem.llc.into()));
    [
        title,
        share(found.len(), trials.len()),
        share(found.iter().filter(|&&seconds| seconds <= 1.0).count(), trials.len()),
        seconds(median(found)),
        seconds(of_all.filter(|seconds| seconds.is_finite())),
        llc.iter().join(""),
    ]
}

fn print_missed(trials: &[Trial]) {
    let missed = trials.iter().filter(|trial| trial.seconds_to_find().is_none());
    print_list("Missed", missed.map(|trial| format!("{} ({})", trial.problem.label(), trial.answer.summary())));
}

pub fn print_minimal(trials: &[Trial]) {
    let of_length = |length| trials.iter().filter(move |trial| trial.answer.proved_length() == Some(length));
    let rows = (1..=LONGEST_MINIMAL).map(|length| {
        let (all, minimal) = (of_length(length).count(), of_length(length).filter(|trial| trial.answer.minimal));
        let among_all = minimal.clone().filter(|trial| trial.answer.space.all_modelled_opcodes);
        [length.to_string(), share(minimal.count(), all), share(among_all.count(), all)]
    });
    let header = ["instructions in the result", "minimal in its stated space", "minimal among all modelled opcodes"];
    print_table("Minimality", header, rows);
    let open = (1..=LONGEST_MINIMAL).flat_map(of_length).filter(|trial| !trial.answer.minimal);
    print_list(
        "Not shown minimal",
        open.map(|trial| format!("{} ({})", trial.problem.label(), trial.answer.summary())),
    );
}

pub fn compare_with_cvc5(trials: &[Trial], cvc5: &Cvc5, limit: Duration) -> Fallible<()> {
    let raced = trials.iter().map(|trial| Ok((trial, cvc5.solve(trial.problem, limit)?)));
    let raced = raced.collect::<Fallible<Vec<_>>>()?;
    let row = |title: String, raced: &[(&Trial, Option<f64>)]| {
        let both = raced.iter().filter_map(|(trial, theirs)| theirs.zip(trial.seconds_to_find())).collect_vec();
        let ratios = both.iter().map(|(theirs, ours)| theirs / ours);
        let times = |ratio: Option<f64>| ratio.map_or("-".into(), |ratio| format!("{ratio:.1}"));
        [
            title,
            share(raced.iter().filter(|(_, theirs)| theirs.is_some()).count(), raced.len()),
            both.len().to_string(),
            seconds(median(both.iter().map(|pair| pair.0))),
            seconds(median(both.iter().map(|pair| pair.1))),
            times(median(ratios.clone())),
            times(ratios.min_by(f64::total_cmp)),
        ]
    };
    let by_length = raced.chunk_by(|(a, _), (b, _)| a.problem.length() == b.problem.length());
    let rows = by_length.map(|raced| row(raced[0].0.problem.length().to_string(), raced));
    let header = ["K", "cvc5 solves", "both solve", "cvc5's median", "our median", "median speed-up", "least speed-up"];
    print_table(&format!("Against cvc5 {VERSION}"), header, rows.chain([row("all".into(), &raced)]));
    let lost = raced.iter().filter(|(trial, theirs)| theirs.is_some() && trial.seconds_to_find().is_none());
    print_list("Solved by cvc5 and missed by us", lost.map(|(trial, _)| trial.problem.label()));
    Ok(())
}
