//! What `compile` and `synth` share: lowering each function of a file, and reporting the results.

use crate::failure::Fallible;
use crate::files::{self, TextFile};
use crate::options::{ResultOptions, TargetOptions, Unmodelled};
use crate::progress::for_each_in_order;
use crate::report::{Exit, Report, Status};
use lanesmith_backend::{print_function, print_header};
use lanesmith_ir::{Definition, Function, Problem, ProblemKind};
use lanesmith_isa::{Line, Target};
use std::path::PathBuf;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Lowering {
    /// LLVM IR, or - for standard input
    file: PathBuf,
    /// Write the assembly here
    #[arg(short, long, value_name = "OUT.s")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    pub results: ResultOptions,
}

/// Whether a file of assembly may lack functions.
#[derive(Clone, Copy, PartialEq)]
pub enum Completeness {
    AllOrNothing,
    WhatThereIs,
}

pub struct Lowered {
    pub report: Report,
    pub program: Vec<Line>,
    /// Lines for people, printed under the result.
    pub notes: Vec<String>,
}

/// A function's assembly, the notes on it, and its target.
type Printed = (String, Vec<String>, Target);

impl Lowering {
    /// Results go to standard output: as JSON, as summaries if the assembly goes to a file, and
    /// otherwise as assembly with the summaries in comments.
    pub fn run(
        &self,
        verb: &'static str,
        completeness: Completeness,
        lower: impl Fn(&Function, &Target, Report) -> Result<Lowered, Problem> + Sync,
    ) -> Fallible<Exit> {
        let source = TextFile::read(&self.file)?;
        let module = source.module()?;
        let definitions = source.select(&module, &self.results.function)?;
        let targets: Vec<_> =
            definitions.iter().map(|definition| self.target.target(definition.function.as_ref().ok())).collect();
        let items: Vec<_> = definitions
            .into_iter()
            .zip(targets)
            .map(|(definition, target)| Ok((definition, target?)))
            .collect::<Fallible<_>>()?;
        let work = |(definition, target): &(&Definition, Result<Target, Unmodelled>)| {
            let start = Instant::now();
            let (name, function) = (&definition.name, definition.function.as_ref().map_err(Problem::clone));
            let (mut report, code, problem) = match target {
                Err((mcpu, reason)) => (Report::of_function(name, mcpu).unsupported(reason), None, None),
                Ok(target) => match function
                    .and_then(|function| lower(function, target, Report::of_function(name, target.name())))
                {
                    Ok(Lowered { report, program, notes }) => {
                        (report, Some((print_function(name, &program, target), notes, *target)), None)
                    }
                    Err(problem) => {
                        (Report::of_function(name, target.name()).unsupported(&problem), None, Some(problem))
                    }
                },
            };
            report.seconds = start.elapsed().as_secs_f64();
            (report, code, problem)
        };
        let to_file = self.output.as_ref().filter(|path| path.as_os_str() != "-");
        let (mut exit, mut assembly, mut is_complete) = (Exit::Done, String::new(), true);
        for_each_in_order(verb, &items, work, |(report, code, problem): (Report, Option<Printed>, Option<Problem>)| {
            let is_invalid = problem.as_ref().is_some_and(|problem| problem.kind == ProblemKind::Invalid);
            problem
                .filter(|_| is_invalid || completeness == Completeness::AllOrNothing)
                .inspect(|problem| source.failure(problem).print());
            exit = exit.max(if is_invalid { Exit::BadInput } else { report.status.exit() });
            let notes = code.iter().flat_map(|(_, notes, _)| notes).map(|note| format!("  {note}\n"));
            let summary = report.summary() + &notes.collect::<String>();
            let code = code.filter(|_| report.status != Status::Refuted);
            is_complete &= code.is_some();
            let header = code
                .iter()
                .filter(|_| assembly.is_empty())
                .map(|(.., target)| print_header(target))
                .collect::<String>();
            let comment = summary.lines().map(|line| format!("\n; {line}")).collect::<String>();
            let text = header + &comment + code.as_ref().map_or("\n", |(text, ..)| text);
            match (self.results.json, to_file) {
                (true, _) => report.print(true),
                (false, Some(_)) => files::print(&summary),
                (false, None) => files::print(&text),
            }
            assembly += if code.is_some() { &text } else { "" };
        });
        match to_file {
            Some(path) if is_complete || completeness == Completeness::WhatThereIs => {
                files::write_atomically(path, &assembly)?
            }
            Some(path) => eprintln!("{} was not written, since a function is missing", path.display()),
            None => {}
        }
        Ok(exit)
    }
}
