//! The part that `compile` and `synth` share: it lowers each function of a file, and reports the results.

use crate::options::{ResultOptions, TargetOptions};
use anyhow::Result;
use lanesmith_backend::{Compiled, Platform, Printer};
use lanesmith_compile::{Mixed, Row, WithLlc};
use lanesmith_files::tables::add_to_table;
use lanesmith_files::{self as files, TextFile};
use lanesmith_ir::{Definition, Function, Module, Problem, ProblemKind};
use lanesmith_isa::Target;
use lanesmith_llvm::Unmodelled;
use lanesmith_patterns::Rule;
use lanesmith_report::console;
use lanesmith_report::for_each_in_order;
use lanesmith_report::{Exit, Report, Status};
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(clap::Args)]
pub struct Lowering {
    /// LLVM IR or SelectionDAG dumps, or - for standard input
    file: PathBuf,
    /// Write the assembly here
    #[arg(short, long, value_name = "OUT.s")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pub target: TargetOptions,
    #[command(flatten)]
    pub results: ResultOptions,
}

/// Whether a new file of assembly may lack functions.
#[derive(Clone, Copy, PartialEq)]
pub enum Completeness {
    AllOrNothing,
    WhatThereIs,
}

pub struct Lowered {
    pub report: Report,
    pub code: Compiled,
    /// Lines for people, printed under the result.
    pub notes: Vec<String>,
    pub rules: Vec<Rule>,
}

/// The result for one function, with or without code.
struct FunctionResult {
    report: Report,
    code: Option<Compiled>,
    notes: Vec<String>,
    rules: Vec<Rule>,
    problem: Option<Problem>,
}

impl FunctionResult {
    fn unsupported(report: Report, reason: impl ToString, problem: Option<Problem>) -> Self {
        Self { report: report.unsupported(reason), code: None, notes: Vec::new(), rules: Vec::new(), problem }
    }
}

/// The combined output of the modules of a file.
#[derive(Default)]
struct Output<'a> {
    exit: Exit,
    assembly: String,
    has_code: bool,
    lacks_code: bool,
    table: Option<&'a Path>,
    /// The rules for a table that goes to a stream, which can be written only once.
    pending_rules: Vec<Rule>,
}

impl Output<'_> {
    fn add_rules(&mut self, rules: Vec<Rule>) {
        match self.table {
            Some(path) if !files::is_stored(path) => self.pending_rules.extend(rules),
            Some(path) if !rules.is_empty() || !path.exists() => {
                if let Err(error) = add_to_table(path, rules) {
                    console::error(&error);
                    self.exit = Exit::BadInput;
                }
            }
            _ => {}
        }
    }
}

impl Lowering {
    /// The modules of the file, of which there is one unless it is an offload bundle or a split lit test. Unless
    /// they are `whole`, they have only the straight-line views of their functions.
    pub fn read(&self, whole: bool) -> Result<Vec<(TextFile, Module)>> {
        match self.to_file() {
            Some(path) => files::reserve(Some(path))?,
            None => self.output.iter().try_for_each(|path| files::share_with_results(path))?,
        }
        let sources =
            TextFile::read_ir(&self.file)?.into_modules(self.target.mcpu.as_deref(), &self.results.function)?;
        let read = if whole { TextFile::module } else { TextFile::views };
        sources.into_iter().map(|source| Ok(read(&source).map(|module| (source, module))?)).collect()
    }

    /// How many functions are to be lowered.
    pub fn count(&self, modules: &[(TextFile, Module)]) -> usize {
        match self.results.function.len() {
            0 => modules.iter().map(|(_, module)| module.definitions.len()).sum(),
            chosen => chosen,
        }
    }

    fn to_file(&self) -> Option<&PathBuf> {
        self.output.as_ref().filter(|path| !files::is_standard_output(path))
    }

    /// Results go to standard output: as JSON, as summaries if the assembly goes to a file, and
    /// otherwise as assembly with the summaries in comments. A function's rules are in `table` before its result is shown.
    pub fn run(
        &self,
        modules: &[(TextFile, Module)],
        verb: &'static str,
        completeness: Completeness,
        table: Option<&Path>,
        lower: impl Fn(&Function, &Target, &Platform, Report) -> Result<Lowered, Problem> + Sync,
    ) -> Result<Exit> {
        let mut output = Output { table, ..Output::default() };
        for module in modules {
            self.start_module(modules, &module.0, &mut output);
            self.run_module(module, verb, completeness, &mut output, &lower)?;
        }
        if let Some(stream) = table.filter(|path| !files::is_stored(path)) {
            add_to_table(stream, std::mem::take(&mut output.pending_rules))?;
        }
        self.to_file().map_or(Ok(()), |path| self.store(path, &output, completeness))?;
        Ok(output.exit)
    }

    /// As [`run`](Self::run), but each module's summaries come together, after the first line of its assembly.
    pub fn run_with_llc(&self, modules: &[(TextFile, Module)], with_llc: &WithLlc) -> Result<Exit> {
        let mut output = Output::default();
        for (source, module) in modules {
            let Mixed { text, rows } = with_llc.run(source, module)?;
            self.start_module(modules, source, &mut output);
            output.exit = rows.iter().map(|row| row.report.status.exit()).fold(output.exit, Exit::max);
            output.lacks_code |= text.is_none();
            let summaries: String = rows.iter().map(Row::summary).collect();
            let comments: String = summaries.lines().map(|line| format!("; {line}\n")).collect();
            let text = text.map_or(comments.clone(), |text| text.replacen('\n', &format!("\n{comments}"), 1));
            match (self.results.json, self.to_file()) {
                (true, _) => rows.iter().for_each(|row| row.report.print(true)),
                (false, Some(_)) => console::print(&summaries),
                (false, None) => console::print(&text),
            }
            output.assembly += &text;
        }
        self.to_file().map_or(Ok(()), |path| self.store(path, &output, Completeness::AllOrNothing))?;
        Ok(output.exit)
    }

    fn start_module(&self, modules: &[(TextFile, Module)], source: &TextFile, output: &mut Output) {
        let heading = if modules.len() > 1 { source.part_heading() } else { String::new() };
        if !self.results.json {
            console::print(&heading);
        }
        output.assembly += &heading;
    }

    /// Assembly that lacks a function never replaces a file.
    fn store(&self, path: &Path, output: &Output, completeness: Completeness) -> Result<()> {
        let is_worth_keeping = completeness == Completeness::WhatThereIs && output.has_code;
        if !output.lacks_code || is_worth_keeping && !files::has_content(path) {
            return Ok(files::write_atomically(path, &output.assembly)?);
        }
        console::note(format!("{} was not written, since a part of the module is missing", path.display()));
        if is_worth_keeping && !self.results.json {
            console::print(&output.assembly);
        }
        Ok(())
    }

    fn run_module(
        &self,
        (source, module): &(TextFile, Module),
        verb: &'static str,
        completeness: Completeness,
        output: &mut Output,
        lower: &(impl Fn(&Function, &Target, &Platform, Report) -> Result<Lowered, Problem> + Sync),
    ) -> Result<()> {
        let (to_file, choice) = (self.to_file(), self.target.choice());
        let definitions = source.select(module, &self.results.function)?.into_iter();
        let items: Vec<_> =
            definitions.map(|definition| Ok((definition, choice.resolve(Some(definition))?))).collect::<Result<_>>()?;
        let functions = items.iter().filter_map(|(definition, _)| definition.function.as_ref().ok());
        let mut platform = Platform::of(module).for_file_of(functions);
        // IR that was made for another target is taken as if it named none.
        platform.triple =
            self.target.mtriple.as_deref().or(platform.triple).filter(|triple| triple.starts_with("amdgcn"));
        let work = |(definition, target): &(&Definition, Result<Target, Unmodelled>)| {
            let start = Instant::now();
            let report = |mcpu| Report::of_function(&definition.name, mcpu);
            let mut result = match target {
                Err(unmodelled) => FunctionResult::unsupported(report(&unmodelled.processor), unmodelled, None),
                Ok(target) => {
                    let target = &target.on_system(platform.triple.unwrap_or_default());
                    let function = definition.function.as_ref().map_err(Problem::clone);
                    match function.and_then(|function| lower(function, target, &platform, report(target.name()))) {
                        Ok(Lowered { report, code, notes, rules }) => {
                            FunctionResult { report, code: Some(code), notes, rules, problem: None }
                        }
                        Err(problem) => {
                            FunctionResult::unsupported(report(target.name()), problem.clone(), Some(problem))
                        }
                    }
                }
            };
            result.report.seconds = start.elapsed().as_secs_f64();
            result
        };
        let mut printer = Printer::default();
        let makes_text = to_file.is_some() || !self.results.json;
        for_each_in_order(verb, &items, work, |result| {
            let conflict = result.code.as_ref().and_then(|code| printer.conflict(code));
            let FunctionResult { report, code, notes, rules, problem } = match conflict {
                Some(reason) => {
                    let report =
                        Report::of_function(result.report.function.as_deref().unwrap_or_default(), &result.report.mcpu);
                    FunctionResult { rules: result.rules, ..FunctionResult::unsupported(report, reason, None) }
                }
                None => result,
            };
            output.add_rules(rules);
            let is_invalid = problem.as_ref().is_some_and(|problem| problem.kind == ProblemKind::Invalid);
            problem
                .filter(|_| is_invalid || completeness == Completeness::AllOrNothing)
                .inspect(|problem| console::error(&source.error(problem)));
            output.exit = output.exit.max(if is_invalid { Exit::BadInput } else { report.status.exit() });
            let summary = || report.summary() + &notes.iter().map(|note| format!("  {note}\n")).collect::<String>();
            let code = code.filter(|_| report.status != Status::Refuted);
            let is_unchecked = completeness == Completeness::WhatThereIs && report.status == Status::Unsupported;
            output.lacks_code |= code.is_none() || is_unchecked;
            output.has_code |= code.is_some();
            let mut text = || {
                let comment = summary().lines().map(|line| format!("\n; {line}")).collect::<String>();
                match &code {
                    Some(code) => printer.start(code) + &comment + &printer.function(code),
                    None => comment + "\n",
                }
            };
            match (self.results.json, to_file) {
                (true, _) => report.print(true),
                (false, Some(_)) => console::print(&summary()),
                (false, None) => console::print(&text()),
            }
            output.assembly.extend((code.is_some() && to_file.is_some()).then(text));
        });
        let wants_globals = makes_text && self.results.function.is_empty() && output.has_code;
        let globals = wants_globals.then(|| Printer::globals(module)).transpose().unwrap_or_else(|problem| {
            console::error(&source.error(&problem));
            output.lacks_code = true;
            output.exit =
                output.exit.max(if completeness == Completeness::AllOrNothing { Exit::Undecided } else { Exit::Done });
            None
        });
        let end = globals.unwrap_or_default() + &printer.end();
        if to_file.is_none() && !self.results.json {
            console::print(&end);
        }
        output.assembly += &end;
        Ok(())
    }
}
