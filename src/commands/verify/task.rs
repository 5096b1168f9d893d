//! One function under one configuration, checked against its assembly.

use super::assembly::Assembly;
use super::lit::Configuration;
use crate::failure::{Failure, Fallible};
use crate::files::TextFile;
use crate::options::{TargetOptions, Unmodelled};
use crate::report::Report;
use lanesmith_abi::{Environment, default_triple};
use lanesmith_ir::{Definition, Function, Module, Problem, ProblemKind};
use lanesmith_isa::{Features, ListingFunction, Target};
use lanesmith_proofs::{Code, Verdict, check_code};
use std::sync::Arc;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Person,
    Llc,
    Checks,
}

/// What all the tasks of a command share.
pub struct Job<'a> {
    pub source: &'a TextFile,
    pub module: &'a Module,
    pub author: Author,
    pub timeout: Duration,
    pub strict: bool,
}

pub struct Task<'a> {
    pub definition: &'a Definition,
    pub configuration: &'a Configuration,
    /// The verdict stands in where there is nothing to check.
    pub assembly: Result<Arc<Assembly>, Verdict>,
}

impl Job<'_> {
    pub fn triple<'a>(&'a self, configuration: &'a Configuration, function: Option<&Function>) -> Option<&'a str> {
        configuration
            .target
            .mtriple
            .as_deref()
            .or(self.module.triple.as_deref())
            .filter(|triple| !triple.is_empty())
            .or(function.map(default_triple))
    }

    pub fn target(
        &self,
        configuration: &Configuration,
        function: Option<&Function>,
    ) -> Fallible<Result<Target, Unmodelled>> {
        let mut options = configuration.target.clone();
        let own = function.and_then(|function| function.attribute("target-cpu")).map(str::to_owned);
        // In llc a function's own processor wins.
        options.mcpu = if self.author == Author::Person { options.mcpu.or(own) } else { own.or(options.mcpu) };
        if let Some(triple) = self.triple(configuration, function).filter(|triple| !triple.starts_with("amdgcn")) {
            let reason = format!("{triple} is another target than amdgcn");
            return Ok(Err((options.mcpu.unwrap_or(triple.into()), reason)));
        }
        match (configuration.line, &options.mcpu) {
            (None, None) if function.is_none() => Ok(Err(("any processor".into(), String::new()))),
            (None, _) => options.target(function),
            (Some(_), name) => {
                let name = name.clone().unwrap_or("generic".into());
                let options = TargetOptions { mcpu: Some(name.clone()), ..options };
                Ok(options
                    .target(function)
                    .unwrap_or_else(|_| Err((name.clone(), format!("{name} is not modelled with these features")))))
            }
        }
    }

    pub fn check(&self, task: &Task) -> Fallible<Report> {
        let (start, definition) = (Instant::now(), task.definition);
        let target = self.target(task.configuration, definition.function.as_ref().ok())?;
        let mut report = Report::of_function(
            &definition.name,
            target.as_ref().map_or_else(|(name, _)| name.as_str(), |target| target.name()),
        );
        report.extra.extend(task.configuration.line.map(|line| ("run_line".into(), line.into())));
        let mut report = match (&definition.function, target, &task.assembly) {
            (Err(problem), ..) => self.refuse(report, problem)?,
            (_, Err((_, reason)), _) => report.unsupported(reason),
            (_, _, Err(verdict)) => report.with_verdict(verdict.clone(), self.strict),
            (Ok(function), Ok(target), Ok(assembly)) => {
                self.compare(report, task.configuration, function, target, assembly)?
            }
        };
        report.seconds = start.elapsed().as_secs_f64();
        Ok(report)
    }

    fn refuse(&self, report: Report, problem: &Problem) -> Fallible<Report> {
        match problem.kind {
            ProblemKind::Invalid => Err(self.source.failure(problem)),
            ProblemKind::Unsupported => Ok(report.unsupported(problem)),
        }
    }

    /// Whether LLVM names register halves by default depends on its version, so its output may be in either syntax.
    fn read(&self, function: &Function, target: Target, assembly: &Assembly) -> Option<(ListingFunction, Target)> {
        let code = assembly.function(&function.name, self.module, &target)?;
        let is_open = self.author != Author::Person
            && target.has(Features::GFX11_UP)
            && code.program.as_ref().is_err_and(|error| !error.unsupported);
        let attributes =
            format!("{},{}real-true16", target.attributes(), if target.has(Features::TRUE16) { '-' } else { '+' });
        let other = Target::new(target.name(), &attributes).ok().filter(|_| is_open);
        let reread = other.and_then(|other| Some((assembly.function(&function.name, self.module, &other)?, other)));
        reread.filter(|(code, _)| code.program.is_ok()).or(Some((code, target)))
    }

    fn compare(
        &self,
        report: Report,
        configuration: &Configuration,
        function: &Function,
        target: Target,
        assembly: &Assembly,
    ) -> Fallible<Report> {
        let Some((code, target)) = self.read(function, target, assembly) else {
            return match self.author {
                Author::Person => Err(Failure::new(format!("{} has no `{}`", assembly.file.name, function.name))),
                Author::Llc => Ok(report.unsupported("llc printed no code for it")),
                Author::Checks => {
                    Ok(report.unsupported(format!("it has no CHECK lines for {}", configuration.prefixes.join(", "))))
                }
            };
        };
        let program = code.program.as_deref().unwrap_or_default();
        let environment =
            Environment { triple: self.triple(configuration, Some(function)), directives: &code.directives };
        let whole = Code { program, is_whole: code.name.is_some(), environment };
        let quoted = |line| {
            assembly
                .line(line)
                .filter(|_| self.author == Author::Llc)
                .map_or(String::new(), |text| format!(" (`{text}`)"))
        };
        // What the IR has that is unsupported says more than what that makes of the assembly.
        let deadline = Instant::now() + if code.program.is_ok() { self.timeout } else { Duration::ZERO };
        let verdict = match (check_code(function, &target, &whole, deadline), &code.program) {
            (Err(problem), _) => return self.refuse(report, &problem),
            (_, Err(error)) if error.unsupported || self.author == Author::Llc => {
                return Ok(report.unsupported(format!("assembly {error}{}", quoted(error.line))));
            }
            (_, Err(error)) if self.author == Author::Checks => {
                return Err(self.source.failure_at(error.line, 0, &error.message));
            }
            (_, Err(error)) => return Err(assembly.file.failure_at(error.line, 0, &error.message)),
            (Ok(Verdict::Faulty { line, reason }), _) => Verdict::Faulty { line, reason: reason + &quoted(line) },
            (Ok(verdict), _) => verdict,
        };
        Ok(report.with_code(program, &target).with_verdict(verdict, self.strict))
    }
}
