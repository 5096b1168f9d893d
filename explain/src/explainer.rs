//! Picks the functions and values to explain, and gathers the parts of each explanation.

use crate::explanation::{Explanation, LlcCode, Subject};
use crate::flow::Flow;
use crate::label::{bytes_of, labels};
use crate::{code, permute, uniformity};
use lanesmith_backend::{Backend, Platform};
use lanesmith_files::dumps::{self, Root};
use lanesmith_files::{Content, FileError, TextFile};
use lanesmith_ir::{Definition, Function, Problem, ProblemKind, ValueKind};
use lanesmith_isa::Target;
use lanesmith_llvm::{Invocation, Llc};
use lanesmith_report::{Report, console, for_each_in_order};
use lanesmith_verify::{CodeSource, Task, Verifier, VerifyError};
use std::path::Path;
use std::time::{Duration, Instant};

#[derive(Debug, thiserror::Error)]
pub enum ExplainError {
    #[error("{file} has no {}", describe_subject(node.as_deref(), *byte))]
    NoSubject { file: String, node: Option<String>, byte: Option<u32> },
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Verify(#[from] VerifyError),
}

fn describe_subject(node: Option<&str>, byte: Option<u32>) -> String {
    let value = node.map_or("stored or returned value".into(), |node| format!("value `{node}`"));
    value + &byte.map_or(String::new(), |byte| format!(" with a byte {byte}"))
}

/// A file of IR, or of dumps with the IR that they stand for.
pub struct Input {
    pub name: String,
    ir: TextFile,
    roots: Vec<Root>,
}

impl Input {
    pub fn read(path: &Path, node: Option<&str>) -> Result<Self, FileError> {
        let file = TextFile::read(path, Content::Anything)?;
        let (name, roots) = (file.name.clone(), dumps::roots(&file, node)?.unwrap_or_default());
        let ir = if roots.is_empty() { file.keeping(Content::Ir)? } else { dumps::ir_of(&file, &roots) };
        Ok(Self { name, ir, roots })
    }
}

pub struct Explainer<'a> {
    pub backend: Backend<'a>,
    pub invocation: Invocation,
    pub llc: Option<&'a Path>,
    pub shows_llc: bool,
    /// The functions to explain; none stands for all.
    pub functions: &'a [String],
    /// The value to trace, in place of those that are stored or returned.
    pub node: Option<&'a str>,
    pub byte: Option<u32>,
    /// For each proof.
    pub timeout: Duration,
}

impl Explainer<'_> {
    /// Hands each function's explanation to `finish`, in the order of the file.
    pub fn explain_file(
        &self,
        Input { ir, roots, .. }: Input,
        mut finish: impl FnMut(Result<Explanation, ExplainError>) + Send,
    ) -> Result<(), ExplainError> {
        for source in &ir.into_modules(self.invocation.target.mcpu.as_deref(), self.functions)? {
            let module = source.module()?;
            let definitions = self.with_subjects(source, source.select(&module, &self.names(&roots))?, &roots)?;
            self.llc.map_or(Ok(()), Llc::protect).map_err(VerifyError::from)?;
            let llc = Llc::find(self.llc, self.timeout).ok().filter(|_| self.shows_llc);
            // Without llc there are no CHECK prefixes either, so the tasks come without assembly.
            let code_source = llc.map_or(CodeSource::CheckLines, |llc| CodeSource::Llc(llc.into()));
            let mut verifier = Verifier { source, module: &module, code_source, timeout: self.timeout };
            let tasks = verifier.tasks(&self.invocation, &definitions).or_else(|error| {
                verifier.code_source = CodeSource::CheckLines;
                let tasks = verifier.tasks(&self.invocation, &definitions).ok().filter(|_| self.llc.is_none());
                tasks.inspect(|_| console::note(format!("note: llc's code is left out: {error}"))).ok_or(error)
            })?;
            let root_of = |task: &Task| roots.iter().find(|root| root.name == task.definition.name);
            for_each_in_order("explaining", &tasks, |task| self.explain(&verifier, task, root_of(task)), &mut finish);
        }
        Ok(())
    }

    /// The names of the wanted functions. The name of a function that was dumped stands for all the values of its dumps.
    fn names(&self, roots: &[Root]) -> Vec<String> {
        let expand = |name: &String| {
            let dumped: Vec<_> =
                roots.iter().filter(|root| root.dump.function() == Some(name)).map(|root| root.name.clone()).collect();
            if dumped.is_empty() { vec![name.clone()] } else { dumped }
        };
        self.functions.iter().flat_map(expand).collect()
    }

    /// The indices of the values to trace.
    fn subjects(&self, function: &Function, is_dump: bool) -> Vec<usize> {
        let values = function.values();
        let stored =
            values.iter().filter_map(|value| if let ValueKind::Store(stored) = value.kind { stored } else { None });
        let mut subjects: Vec<_> = match self.node.filter(|_| !is_dump) {
            Some(name) => {
                values.iter().position(|value| value.name == name.trim_start_matches('%')).into_iter().collect()
            }
            None => stored.chain(function.returned_value()).collect(),
        };
        subjects.dedup();
        subjects.retain(|&index| self.byte.is_none_or(|byte| byte < bytes_of(values[index].ty)));
        subjects
    }

    /// The definitions that have the node and the byte that are asked for.
    fn with_subjects<'m>(
        &self,
        source: &TextFile,
        mut definitions: Vec<&'m Definition>,
        roots: &[Root],
    ) -> Result<Vec<&'m Definition>, ExplainError> {
        if self.byte.is_some() || self.node.is_some() {
            let lacks = |function: &Function| self.subjects(function, !roots.is_empty()).is_empty();
            definitions.retain(|definition| !definition.function.as_ref().is_ok_and(lacks));
        }
        if definitions.is_empty() {
            let (file, node) = (source.name.clone(), self.node.map(str::to_owned));
            return Err(ExplainError::NoSubject { file, node, byte: self.byte });
        }
        Ok(definitions)
    }

    fn explain(&self, verifier: &Verifier, task: &Task, root: Option<&Root>) -> Result<Explanation, ExplainError> {
        let (start, definition) = (Instant::now(), task.definition);
        let target = task.invocation.target.resolve(Some(definition)).map_err(VerifyError::from)?;
        let mcpu = target.as_ref().map_or_else(|unmodelled| unmodelled.processor.as_str(), |target| target.name());
        let report = || Report::of_function(&definition.name, mcpu);
        let unsupported = |reason| Ok(Explanation { report: report().unsupported(reason), ..Explanation::default() });
        let refuse = |problem: &Problem| match problem.kind {
            ProblemKind::Invalid => Err(verifier.source.error(problem).into()),
            ProblemKind::Unsupported => unsupported(problem.to_string()),
        };
        let (function, target) = match (&definition.function, &target) {
            (Ok(function), Ok(target)) => (function, target),
            (Err(problem), _) => return refuse(problem),
            (_, Err(unmodelled)) => return unsupported(unmodelled.to_string()),
        };
        let mut explanation = match self.describe(verifier, task, function, target, root) {
            Ok(explanation) => explanation,
            Err(problem) => return refuse(&problem),
        };
        let mut platform = Platform::of(verifier.module);
        platform.triple = verifier.triple(task.invocation, Some(function));
        explanation.report = match code::select(function, target, &self.backend, &platform, self.timeout) {
            Ok((selection, program, verdict)) => {
                explanation.selection = selection;
                report().with_code(&program, target).with_verdict(verdict)
            }
            Err(problem) => report().unsupported(problem),
        };
        if let CodeSource::Llc(llc) = &verifier.code_source {
            let listing =
                verifier.code(task).map(|(code, target)| code::listing(&code.program.unwrap_or_default(), &target));
            explanation.llc = Some(LlcCode {
                program: llc.name(),
                report: verifier.check(task)?,
                listing: listing.unwrap_or_default(),
            });
        }
        explanation.report.seconds = start.elapsed().as_secs_f64();
        Ok(explanation)
    }

    /// The parts of an explanation that do not depend on the code.
    fn describe(
        &self,
        verifier: &Verifier,
        task: &Task,
        function: &Function,
        target: &Target,
        root: Option<&Root>,
    ) -> Result<Explanation, Problem> {
        let (flow, labels) = (Flow::of(function, target)?, labels(function, verifier.source, root));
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
        let triple = verifier.triple(task.invocation, Some(function));
        let uniformity = uniformity::of(function, target, triple, &labels, root.is_some());
        let title = |root: &Root| root.dump.title.as_ref().map_or(String::new(), |title| format!(": {title}"));
        let origin = root.map(|root| format!("the dump on line {}{}", root.dump.line, title(root)));
        Ok(Explanation { origin, labels, subjects, uniformity, ..Explanation::default() })
    }
}
