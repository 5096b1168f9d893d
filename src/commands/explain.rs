//! `lanesmith explain`.

mod code;
mod flow;
mod html;
mod permute;
mod text;
mod uniformity;

use super::verify::lit::Configuration;
use super::verify::llc::Llc;
use super::verify::task::{Author, Job, Task};
use crate::console;
use crate::dumps::{self, Root};
use crate::failure::{Failure, Fallible};
use crate::files::{self, Content, TextFile};
use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::progress::for_each_in_order;
use crate::report::{Exit, Report, Status};
use crate::tables::SelectionOptions;
use code::{Listing, Ours};
use flow::{Flow, Trace};
use lanesmith_backend::{Backend, Platform};
use lanesmith_ir::{Definition, Function, Problem, ProblemKind, ValueKind};
use lanesmith_isa::Target;
use permute::Permute;
use serde_json::json;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use uniformity::Uniformity;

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

/// How the user's file spells a value. The steps that a node of a dump is made of have no label.
struct Label {
    name: String,
    definition: String,
    bytes: u32,
    is_input: bool,
}

/// A value that is stored, returned or asked for.
struct Subject {
    name: String,
    traces: Vec<Trace>,
    permutes: Vec<Permute>,
}

#[derive(Default)]
struct Explanation {
    /// On our code.
    report: Report,
    /// Where in the file a dump is.
    origin: Option<String>,
    /// One for each value of the function.
    labels: Vec<Option<Label>>,
    subjects: Vec<Subject>,
    uniformity: Vec<Uniformity>,
    ours: Ours,
    llc: Option<(String, Report, Listing)>,
}

impl Explain {
    pub fn run(&self) -> Fallible<Exit> {
        files::reserve(self.html.as_ref())?;
        let file = TextFile::read(&self.file, Content::Anything)?;
        let roots = dumps::roots(&file, self.node.as_deref())?.unwrap_or_default();
        let title = file.name.clone();
        let source = if roots.is_empty() { file.keeping(Content::Ir)? } else { dumps::ir_of(&file, &roots) };
        let (table, mut explanations, mut exit) = (self.selection.table()?, Vec::new(), Exit::Done);
        let backend = Backend::new(&table, self.selection.model());
        for source in source.into_modules(self.target.mcpu.as_deref(), &self.results.function)? {
            exit = exit.max(self.explain_module(&source, &roots, &backend, &mut explanations)?);
        }
        if let Some(path) = self.html.as_ref().filter(|_| !explanations.is_empty()) {
            files::write_atomically(path, &html::page(&title, &explanations))?;
        }
        Ok(exit)
    }

    fn explain_module(
        &self,
        source: &TextFile,
        roots: &[Root],
        backend: &Backend,
        explanations: &mut Vec<Explanation>,
    ) -> Fallible<Exit> {
        let module = source.module()?;
        let definitions = self.wanted(source, source.select(&module, &self.functions(roots))?, roots)?;
        let mut configuration = Configuration::new(self.target.clone());
        configuration.absorb(self.llc_flags.iter().map(String::as_str));
        self.llc.iter().try_for_each(|program| Llc::protect(program))?;
        let is_brief = self.byte.is_some() && self.html.is_none();
        let llc = Llc::find(self.llc.as_deref(), self.timeout).ok().filter(|_| !is_brief);
        // Without llc there are no CHECK prefixes either, so the tasks come without assembly.
        let author = llc.map_or(Author::Checks, Author::Llc);
        let mut job = Job { source, module: &module, author, timeout: self.timeout };
        let tasks = job.tasks(&configuration, &definitions).or_else(|failure| {
            job.author = Author::Checks;
            let tasks = job.tasks(&configuration, &definitions).ok().filter(|_| self.llc.is_none());
            tasks.inspect(|_| console::note(format!("note: llc's code is left out: {failure}"))).ok_or(failure)
        })?;
        let mut exit = Exit::Done;
        let explain = |task: &Task| {
            self.explain(&job, task, backend, roots.iter().find(|root| root.name == task.definition.name))
        };
        for_each_in_order("explaining", &tasks, explain, |result: Fallible<Explanation>| match result {
            Ok(mut explanation) => {
                let llc = explanation
                    .llc
                    .iter()
                    .map(|(_, report, _)| report.status)
                    .filter(|status| *status == Status::Refuted);
                exit = llc.chain([explanation.report.status]).map(Status::exit).fold(exit, Exit::max);
                if self.results.json {
                    explanation.report.extra = explanation.fields();
                    explanation.report.print(true);
                } else {
                    console::show(&text::write(&explanation, self.byte.is_some()));
                }
                explanations.push(explanation);
            }
            Err(failure) => {
                failure.print();
                exit = Exit::BadInput;
            }
        });
        Ok(exit)
    }

    /// `--function` may also name the function that dumps are of.
    fn functions(&self, roots: &[Root]) -> Vec<String> {
        let expand = |name: &String| {
            let own: Vec<_> =
                roots.iter().filter(|root| root.dump.function() == Some(name)).map(|root| root.name.clone()).collect();
            if own.is_empty() { vec![name.clone()] } else { own }
        };
        self.results.function.iter().flat_map(expand).collect()
    }

    /// The indices of the values to trace.
    fn subjects(&self, function: &Function, is_dump: bool) -> Vec<usize> {
        let values = function.values();
        let stored =
            values.iter().filter_map(|value| if let ValueKind::Store(stored) = value.kind { stored } else { None });
        let mut subjects: Vec<_> = match self.node.as_ref().filter(|_| !is_dump) {
            Some(name) => {
                values.iter().position(|value| value.name == name.trim_start_matches('%')).into_iter().collect()
            }
            None => stored.chain(function.returned_value()).collect(),
        };
        subjects.dedup();
        subjects.retain(|&index| self.byte.is_none_or(|byte| byte < flow::bytes_of(values[index].ty)));
        subjects
    }

    /// Those that have the node and the byte that are asked for.
    fn wanted<'m>(
        &self,
        source: &TextFile,
        mut all: Vec<&'m Definition>,
        roots: &[Root],
    ) -> Fallible<Vec<&'m Definition>> {
        let lacks = |function: &Function| self.subjects(function, !roots.is_empty()).is_empty();
        all.retain(|own| self.byte.is_none() && self.node.is_none() || !own.function.as_ref().is_ok_and(lacks));
        let what = match (&self.node, self.byte) {
            (Some(node), Some(byte)) => format!("value `{node}` with a byte {byte}"),
            (Some(node), None) => format!("value `{node}`"),
            (None, byte) => format!("stored or returned value with a byte {}", byte.unwrap_or_default()),
        };
        if all.is_empty() { Err(Failure::new(format!("{} has no {what}", source.name))) } else { Ok(all) }
    }

    fn explain(&self, job: &Job, task: &Task, backend: &Backend, root: Option<&Root>) -> Fallible<Explanation> {
        let (start, definition) = (Instant::now(), task.definition);
        let target = task.configuration.target.target(Some(definition))?;
        let mcpu = target.as_ref().map_or_else(|(name, _)| name.as_str(), |target| target.name());
        let report = || Report::of_function(&definition.name, mcpu);
        let explained = match (&definition.function, &target) {
            (Ok(function), Ok(target)) => self.describe(job, task, function, target, root),
            (Err(problem), _) => Err(problem.clone()),
            (_, Err((_, reason))) => {
                return Ok(Explanation { report: report().unsupported(reason), ..Explanation::default() });
            }
        };
        let mut explanation = match explained {
            Ok(explanation) => explanation,
            Err(problem) if problem.kind == ProblemKind::Invalid => return Err(job.source.failure(&problem)),
            Err(problem) => return Ok(Explanation { report: report().unsupported(problem), ..Explanation::default() }),
        };
        if let (Ok(function), Ok(target)) = (&definition.function, &target) {
            let mut platform = Platform::of(job.module);
            platform.triple = job.triple(task.configuration, Some(function));
            explanation.report = match code::ours(function, target, backend, &platform, self.timeout) {
                Ok((ours, program, verdict)) => {
                    explanation.ours = ours;
                    report().with_code(&program, target).with_verdict(verdict)
                }
                Err(problem) => report().unsupported(problem),
            };
        }
        if let Author::Llc(llc) = &job.author {
            let listing =
                job.code(task).map(|(code, target)| code::listing(&code.program.unwrap_or_default(), &target));
            explanation.llc = Some((llc.name(), job.check(task)?, listing.unwrap_or_default()));
        }
        explanation.report.seconds = start.elapsed().as_secs_f64();
        Ok(explanation)
    }

    /// All that does not depend on the code.
    fn describe(
        &self,
        job: &Job,
        task: &Task,
        function: &Function,
        target: &Target,
        root: Option<&Root>,
    ) -> Result<Explanation, Problem> {
        let (flow, labels) = (Flow::of(function, target)?, labels(function, job.source, root));
        let subject = |value: usize| {
            let bytes = self.byte.map_or(0..flow.bytes(value), |byte| byte..byte + 1);
            let words = bytes.start / 4..bytes.end.div_ceil(4);
            let name = root.map(|root| root.node.clone()).or(labels[value].as_ref().map(|label| label.name.clone()));
            let permutes = permute::find(function, target, &flow, &labels, value, words, self.timeout);
            Subject {
                name: name.unwrap_or_default(),
                traces: bytes.flat_map(|byte| flow.trace(value, byte)).collect(),
                permutes,
            }
        };
        let subjects = self.subjects(function, root.is_some()).into_iter().map(subject).collect();
        let triple = job.triple(task.configuration, Some(function));
        let uniformity = uniformity::of(function, target, triple, &labels, root.is_some());
        let title = |root: &Root| root.dump.title.as_ref().map_or(String::new(), |title| format!(": {title}"));
        let origin = root.map(|root| format!("the dump on line {}{}", root.dump.line, title(root)));
        Ok(Explanation { origin, labels, subjects, uniformity, ..Explanation::default() })
    }
}

fn labels(function: &Function, source: &TextFile, root: Option<&Root>) -> Vec<Option<Label>> {
    let lines: Vec<_> = source.text.lines().collect();
    let label = |value: &lanesmith_ir::Value| {
        let bytes = flow::bytes_of(value.ty);
        if let Some(Root { dump, translation, .. }) = root {
            let output = dump.find(value.name)?;
            let is_input = translation.inputs.contains(&output);
            let definition = format!("{} = {}", value.ty, dump.nodes[output.node].text);
            return Some(Label { name: value.name.into(), definition, bytes, is_input });
        }
        let definition = match value.kind {
            ValueKind::Parameter => format!("{} argument", value.ty),
            _ => lines.get(value.place.line as usize - 1)?.chars().skip(value.place.column as usize - 1).collect(),
        };
        let is_input = value.kind == ValueKind::Parameter;
        (bytes > 0 && !value.name.is_empty()).then(|| Label {
            name: format!("%{}", value.name),
            definition,
            bytes,
            is_input,
        })
    };
    function.values().iter().map(label).collect()
}

impl Explanation {
    fn fields(&self) -> serde_json::Map<String, serde_json::Value> {
        let subject = |subject: &Subject| {
            let trace = |trace: &Trace| json!({ "byte": trace.byte, "path": trace.spelled(&self.labels) });
            json!({ "value": subject.name, "traces": subject.traces.iter().map(trace).collect::<Vec<_>>(), "permutes": subject.permutes })
        };
        let mut fields = vec![
            ("values", self.subjects.iter().map(subject).collect()),
            ("uniformity", json!(self.uniformity)),
            ("rules", json!(self.ours.rules)),
            ("code", json!(self.ours.listing)),
        ];
        fields.extend(self.llc.iter().map(|(_, report, _)| ("llc", json!(report))));
        fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}
