//! One function under one configuration, checked against its assembly.

use super::assembly::Assembly;
use super::lit::{self, Configuration};
use super::llc::Llc;
use crate::failure::Fallible;
use crate::files::TextFile;
use crate::options::{TargetOptions, Unmodelled};
use crate::report::Report;
use lanesmith_abi::{Environment, default_triple};
use lanesmith_ir::{Definition, Function, Module, Problem, ProblemKind};
use lanesmith_isa::{ListingFunction, Target};
use lanesmith_proofs::{Code, Verdict, check_code};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where the assembly comes from.
pub enum Author {
    Person(Arc<Assembly>),
    Llc(Llc),
    Checks,
}

/// What all the tasks of a command share.
pub struct Job<'a> {
    pub source: &'a TextFile,
    pub module: &'a Module,
    pub author: Author,
    pub timeout: Duration,
}

pub struct Task<'a> {
    pub definition: &'a Definition,
    pub configuration: &'a Configuration,
    /// The verdict stands in where there is nothing to check.
    pub assembly: Result<Arc<Assembly>, Verdict>,
}

impl Job<'_> {
    pub fn triple<'a>(&'a self, configuration: &'a Configuration, function: Option<&Function>) -> Option<&'a str> {
        // IR that was made for another target is taken as if it named none, once the user has named a processor.
        let is_moved = self.module.is_foreign() && configuration.line.is_none() && configuration.target.mcpu.is_some();
        configuration
            .target
            .mtriple
            .as_deref()
            .or(self.module.triple.as_deref().filter(|_| !is_moved))
            .filter(|triple| !triple.is_empty())
            .or(function.map(default_triple))
    }

    pub fn target(
        &self,
        configuration: &Configuration,
        definition: &Definition,
    ) -> Fallible<Result<Target, Unmodelled>> {
        let (mut options, function) = (configuration.target.clone(), definition.function.as_ref().ok());
        let own = definition.processor.clone().filter(|_| !self.module.is_foreign());
        // In llc a function's own processor wins.
        options.mcpu = if self.is_by_person() { options.mcpu.or(own) } else { own.or(options.mcpu) };
        if let Author::Person(assembly) = &self.author
            && let Some(id) = &assembly.target_id
        {
            let processor = |id: &str| Target::new(id, "").ok().map(|target| target.canonical_name());
            let is_named = |name: &String| !name.contains(':') && processor(name) == processor(id);
            if configuration.target.mcpu.as_ref().is_none_or(is_named) {
                options.mcpu = Some(id.clone());
            }
        }
        if let Some(triple) = self.triple(configuration, function).filter(|triple| !triple.starts_with("amdgcn")) {
            let reason = format!("{triple} is another target than amdgcn");
            return Ok(Err((options.mcpu.unwrap_or(triple.into()), reason)));
        }
        match (configuration.line, &options.mcpu) {
            (None, None) if function.is_none() => Ok(Err(("any processor".into(), String::new()))),
            (None, _) => options.target(Some(definition)),
            (Some(_), name) => {
                let name = name.clone().unwrap_or("generic".into());
                let options = TargetOptions { mcpu: Some(name.clone()), ..options };
                Ok(options
                    .target(Some(definition))
                    .unwrap_or_else(|_| Err((name.clone(), format!("{name} is not modelled with these features")))))
            }
        }
    }

    /// Gets the assembly of every definition that has a chance to be checked.
    pub fn tasks<'a>(
        &self,
        configuration: &'a Configuration,
        definitions: &[&'a Definition],
    ) -> Fallible<Vec<Task<'a>>> {
        let (mut by_triple, mut assemblies) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for &definition in definitions {
            let Ok(function) = &definition.function else { continue };
            if self.target(configuration, definition)?.is_ok() && configuration.obstacle.is_none() {
                let triple = self.triple(configuration, Some(function)).unwrap_or_default();
                by_triple.entry(triple).or_default().push(definition);
            }
        }
        let mut shared = Err(Verdict::Unsupported(configuration.obstacle.clone().unwrap_or_default()));
        match &self.author {
            Author::Person(assembly) => shared = Ok(assembly.clone()),
            Author::Llc(llc) => {
                for (triple, group) in by_triple {
                    let flags = configuration.llc_flags(triple);
                    for (batch, output) in llc.compile(&self.source.text, self.module, &group, &flags)? {
                        let assembly =
                            output.map(|text| Arc::new(Assembly::new("llc's output", text))).map_err(Verdict::Unknown);
                        assemblies.extend(batch.iter().map(|definition| (definition.name.clone(), assembly.clone())));
                    }
                }
            }
            Author::Checks if configuration.obstacle.is_some() => {}
            Author::Checks => {
                let checks = lit::checks(&self.source.text, &configuration.prefixes);
                let incomplete = checks.incomplete.into_iter();
                assemblies.extend(incomplete.map(|(name, reason)| (name, Err(Verdict::Unsupported(reason)))));
                shared = Ok(Arc::new(Assembly::new(&self.source.name, checks.assembly)));
            }
        }
        let task = |definition: &&'a Definition| Task {
            definition,
            configuration,
            assembly: assemblies.get(&definition.name).unwrap_or(&shared).clone(),
        };
        Ok(definitions.iter().map(task).collect())
    }

    pub fn check(&self, task: &Task) -> Fallible<Report> {
        let (start, definition) = (Instant::now(), task.definition);
        let target = self.target(task.configuration, definition)?;
        let mut report = Report::of_function(
            &definition.name,
            target.as_ref().map_or_else(|(name, _)| name.as_str(), |target| target.name()),
        );
        report.extra.extend(task.configuration.line.map(|line| ("run_line".into(), line.into())));
        let mut report = match (&definition.function, target, &task.assembly) {
            (Err(problem), ..) => self.refuse(report, problem)?,
            (_, Err((_, reason)), _) => report.unsupported(reason),
            (_, _, Err(verdict)) => report.with_verdict(verdict.clone()),
            (Ok(function), Ok(target), Ok(assembly)) => {
                self.compare(report, task.configuration, &task.configuration.interpret(function), target, assembly)?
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

    fn is_by_person(&self) -> bool {
        matches!(self.author, Author::Person(_))
    }

    fn read(&self, function: &Function, target: Target, assembly: &Assembly) -> Option<(ListingFunction, Target)> {
        match self.is_by_person() {
            true => Some((assembly.function(&function.name, self.module, &target)?, target)),
            false => assembly.function_in_either_syntax(&function.name, self.module, &target),
        }
    }

    /// The task's code, with the target in whose syntax it is.
    pub fn code(&self, task: &Task) -> Option<(ListingFunction, Target)> {
        let function = task.definition.function.as_ref().ok()?;
        self.read(function, self.target(task.configuration, task.definition).ok()?.ok()?, task.assembly.as_ref().ok()?)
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
                Author::Person(_) => Err(assembly.lacks(&function.name, &target)),
                Author::Llc(_) => Ok(report.unsupported("llc printed no code for it")),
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
                .filter(|_| matches!(self.author, Author::Llc(_)))
                .map_or(String::new(), |text| format!(" (`{text}`)"))
        };
        // What the IR has that is unsupported says more than what that makes of the assembly.
        let deadline = Instant::now() + if code.program.is_ok() { self.timeout } else { Duration::ZERO };
        let verdict = match (check_code(function, &target, &whole, deadline), &code.program) {
            (Err(problem), _) => return self.refuse(report, &problem),
            (_, Err(error)) if error.unsupported || matches!(self.author, Author::Llc(_)) => {
                return Ok(report.unsupported(format!("assembly {error}{}", quoted(error.line))));
            }
            (_, Err(error)) if matches!(self.author, Author::Checks) => {
                return Err(self.source.failure_at(error.line, 0, &error.message));
            }
            (_, Err(error)) => return Err(assembly.file.failure_at(error.line, 0, &error.message)),
            (Ok(Verdict::Faulty { line, reason }), _) => Verdict::Faulty { line, reason: reason + &quoted(line) },
            (Ok(verdict), _) => verdict,
        };
        Ok(report.with_code(program, &target).with_verdict(verdict))
    }
}
