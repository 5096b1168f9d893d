//! One function under one invocation, checked against its assembly.

use crate::assembly::{Listed, statements};
use crate::{Assembly, VerifyError, whole};
use lanesmith_abi::{Environment, default_triple};
use lanesmith_asm::MachineFunction;
use lanesmith_files::TextFile;
use lanesmith_ir::{Definition, Flow, Function, Module, Problem, ProblemKind};
use lanesmith_isa::Target;
use lanesmith_llvm::{Invocation, Llc, TargetChoice, Unmodelled, lit};
use lanesmith_proofs::{Code, Verdict, check_code};
use lanesmith_report::{Report, console};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where the assembly comes from.
#[derive(Clone)]
pub enum CodeSource {
    File(Arc<Assembly>),
    Llc(Arc<Llc>),
    CheckLines,
}

/// A module, with the source of the assembly that its functions are checked against.
#[derive(Clone)]
pub struct Verifier<'a> {
    pub source: &'a TextFile,
    pub module: &'a Module,
    pub code_source: CodeSource,
    pub timeout: Duration,
}

pub struct Task<'a> {
    pub definition: &'a Definition,
    pub invocation: &'a Invocation,
    /// The assembly, or the verdict for a function that has none.
    pub assembly: Result<Arc<Assembly>, Verdict>,
    /// The function with all its blocks.
    pub(crate) flow: Result<Flow, Problem>,
}

impl Task<'_> {
    /// The signature and the attributes, if either checker can take the function.
    pub(crate) fn function(&self) -> Option<&Function> {
        self.definition.function.as_ref().ok().or(self.flow.as_ref().ok().map(|flow| &flow.function))
    }
}

impl Verifier<'_> {
    pub fn triple<'a>(&'a self, invocation: &'a Invocation, function: Option<&Function>) -> Option<&'a str> {
        // IR that was made for another target is taken as if it named none, once the user has named a processor.
        let is_moved = self.module.is_foreign() && invocation.line.is_none() && invocation.target.mcpu.is_some();
        invocation
            .target
            .mtriple
            .as_deref()
            .or(self.module.triple.as_deref().filter(|_| !is_moved))
            .filter(|triple| !triple.is_empty())
            .or(function.map(default_triple))
    }

    pub fn target(&self, task: &Task) -> Result<Result<Target, Unmodelled>, VerifyError> {
        let (&Task { invocation, definition, .. }, function) = (task, task.function());
        let mut options = invocation.target.clone();
        let features = function.and_then(|function| function.attribute("target-features")).unwrap_or_default();
        options.mattr.extend(features.split(',').filter(|&feature| feature == "+wavefrontsize64").map(str::to_owned));
        let declared = definition.processor.clone().filter(|_| !self.module.is_foreign());
        // In llc, the function's attribute wins over `-mcpu`.
        options.mcpu = if self.reads_file() { options.mcpu.or(declared) } else { declared.or(options.mcpu) };
        if let CodeSource::File(assembly) = &self.code_source
            && let Some(id) = &assembly.target_id
        {
            let processor = |id: &str| Target::new(id, "").ok().map(|target| target.canonical_name());
            let is_named = |name: &String| !name.contains(':') && processor(name) == processor(id);
            if invocation.target.mcpu.as_ref().is_none_or(is_named) {
                options.mcpu = Some(id.clone());
            }
        }
        if let Some(triple) = self.triple(invocation, function).filter(|triple| !triple.starts_with("amdgcn")) {
            let reason = format!("{triple} is another target than amdgcn");
            return Ok(Err(Unmodelled { processor: options.mcpu.unwrap_or(triple.into()), reason }));
        }
        match (invocation.line, &options.mcpu) {
            (None, None) if function.is_none() => {
                Ok(Err(Unmodelled { processor: "any processor".into(), reason: String::new() }))
            }
            (None, _) => Ok(options.resolve(Some(definition))?),
            (Some(_), name) => {
                let name = name.clone().unwrap_or("generic".into());
                let options = TargetChoice { mcpu: Some(name.clone()), ..options };
                let reason = format!("{name} is not modelled with these features");
                Ok(options.resolve(Some(definition)).unwrap_or(Err(Unmodelled { processor: name, reason })))
            }
        }
    }

    /// One task for each definition. llc is run only on those that the checker can take.
    pub fn tasks<'a>(
        &self,
        invocation: &'a Invocation,
        definitions: &[&'a Definition],
    ) -> Result<Vec<Task<'a>>, VerifyError> {
        let pending = Err(Verdict::Unsupported(invocation.obstacle.clone().unwrap_or_default()));
        let task = |(&definition, flow)| Task { definition, invocation, assembly: pending.clone(), flow };
        let mut tasks: Vec<_> = definitions.iter().zip(self.module.flows(definitions)).map(task).collect();
        let (mut by_triple, mut assemblies) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for task in tasks.iter().filter(|task| task.function().is_some()) {
            if self.target(task)?.is_ok() && invocation.obstacle.is_none() {
                let triple = self.triple(invocation, task.function()).unwrap_or_default();
                by_triple.entry(triple).or_default().push(task.definition);
            }
        }
        let mut shared = pending;
        match &self.code_source {
            CodeSource::File(assembly) => shared = Ok(assembly.clone()),
            CodeSource::Llc(llc) => {
                for (triple, group) in by_triple {
                    let flags = invocation.llc_flags(triple);
                    for (batch, output) in llc.compile(self.module, &group, &flags)? {
                        let assembly = output
                            .map(|text| Arc::new(Assembly::new("llc's output", text)))
                            .map_err(|complaint| Verdict::Unknown(complaint.to_string()));
                        assemblies.extend(batch.iter().map(|definition| (definition.name.clone(), assembly.clone())));
                    }
                }
            }
            CodeSource::CheckLines if invocation.obstacle.is_some() => {}
            CodeSource::CheckLines => {
                let checks = lit::checks(&self.source.text, &invocation.prefixes);
                let incomplete = checks.incomplete.into_iter();
                assemblies
                    .extend(incomplete.map(|(name, reason)| (name, Err(Verdict::Unsupported(reason.to_string())))));
                shared = Ok(Arc::new(Assembly::new(&self.source.name, checks.assembly)));
            }
        }
        for task in &mut tasks {
            task.assembly = assemblies.get(&task.definition.name).unwrap_or(&shared).clone();
        }
        Ok(tasks)
    }

    pub fn check(&self, task: &Task) -> Result<Report, VerifyError> {
        let (start, definition) = (Instant::now(), task.definition);
        let target = self.target(task)?;
        let mut report = Report::of_function(
            &definition.name,
            target.as_ref().map_or_else(|unmodelled| unmodelled.processor.as_str(), |target| target.name()),
        );
        report.extra.extend(task.invocation.line.map(|line| ("run_line".into(), line.into())));
        let mut report = match (&definition.function, &task.flow, target, &task.assembly) {
            (Err(_), Err(problem), ..) => self.refuse(report, problem)?,
            (.., Err(unmodelled), _) => report.unsupported(unmodelled),
            (.., Err(verdict)) => report.with_verdict(verdict.clone()),
            (.., Ok(target), Ok(assembly)) => self.compare(report, task, target, assembly)?,
        };
        report.seconds = start.elapsed().as_secs_f64();
        Ok(report)
    }

    fn refuse(&self, report: Report, problem: &Problem) -> Result<Report, VerifyError> {
        match problem.kind {
            ProblemKind::Invalid => Err(self.source.error(problem).into()),
            ProblemKind::Unsupported => Ok(report.unsupported(problem)),
        }
    }

    fn reads_file(&self) -> bool {
        matches!(self.code_source, CodeSource::File(_))
    }

    fn read(&self, name: &str, target: Target, assembly: &Assembly) -> Option<(Listed, Target)> {
        match self.reads_file() {
            true => Some((assembly.function(name, self.module, &target)?, target)),
            false => assembly.function_in_either_syntax(name, self.module, &target),
        }
    }

    pub(crate) fn listed(&self, task: &Task) -> Option<(Listed, Target)> {
        self.read(&task.definition.name, self.target(task).ok()?.ok()?, task.assembly.as_ref().ok()?)
    }

    /// The task's code, with the target in whose syntax it is.
    pub fn code(&self, task: &Task) -> Option<(MachineFunction, Target)> {
        let (listed, target) = self.listed(task).filter(|_| task.definition.function.is_ok())?;
        Some((listed.code().clone(), target))
    }

    fn compare(&self, report: Report, task: &Task, target: Target, assembly: &Assembly) -> Result<Report, VerifyError> {
        let (&Task { invocation, definition, .. }, deadline) = (task, Instant::now() + self.timeout);
        let Some((listed, target)) = self.read(&definition.name, target, assembly) else {
            return match self.code_source {
                CodeSource::File(_) => Err(assembly.lacks(&definition.name, &target)),
                CodeSource::Llc(_) => Ok(report.unsupported("llc printed no code for it")),
                CodeSource::CheckLines => {
                    Ok(report.unsupported(format!("it has no CHECK lines for {}", invocation.prefixes.join(", "))))
                }
            };
        };
        let quoted = |line| {
            let text = assembly.line(line).filter(|_| matches!(self.code_source, CodeSource::Llc(_)));
            text.map_or(String::new(), |text| format!(" (`{text}`)"))
        };
        if let Some(error) = listed.invalid_line() {
            return match self.code_source {
                CodeSource::File(_) => Err(assembly.file.error_at(error.line, 0, &error.message).into()),
                CodeSource::Llc(_) => Ok(report.unsupported(format!("assembly {error}{}", quoted(error.line)))),
                CodeSource::CheckLines => Err(self.source.error_at(error.line, 0, &error.message).into()),
            };
        }
        let code = listed.code();
        let environment = Environment {
            triple: self.triple(invocation, task.function()),
            code_object_version: self.module.code_object_version,
            launch: Some(&code.launch),
        };
        let straight = |deadline| {
            definition.function.as_ref().map_err(Problem::clone).and_then(|function| match &code.program {
                Ok(program) => {
                    let whole = Code { program, is_whole: code.name.is_some(), environment };
                    check_code(&invocation.interpret(function), &target, &whole, deadline)
                }
                Err(error) => Ok(Verdict::Unsupported(format!("assembly {error}{}", quoted(error.line)))),
            })
        };
        let whole = |flow: &Flow, deadline| {
            let mut flow = flow.clone();
            flow.function = invocation.interpret(&flow.function).into_owned();
            listed.check(&flow, environment, deadline)
        };
        let approximates = whole::approximates(code);
        let mut judgement = match whole::decide(straight, whole, task.flow.as_ref().ok(), approximates, deadline) {
            Ok(judgement) => judgement,
            Err(problem) => return self.refuse(report, &problem),
        };
        if let Verdict::Faulty { line, reason } = &mut judgement.verdict {
            *reason += &quoted(*line);
        }
        let report = match (&code.program, &judgement.verdict) {
            (Ok(program), _) => report.with_code(program, &target),
            (_, Verdict::Unsupported(_)) => report,
            _ => report.with_code(&statements(listed.file(), listed.index), &target),
        };
        Ok(whole::reported(report, judgement, || self.runner(task, assembly, &target)))
    }

    fn runner(&self, task: &Task, assembly: &Assembly, target: &Target) -> String {
        let processor = if assembly.target_id.is_some() { String::new() } else { format!(" --mcpu {}", target.name()) };
        let CodeSource::Llc(llc) = &self.code_source else {
            return format!("lanesmith run {}{processor}", console::quoted(&assembly.file.name));
        };
        let flags = task.invocation.llc_flags(self.triple(task.invocation, task.function()).unwrap_or_default());
        let words: Vec<_> = [llc.name()].iter().chain(&flags).map(|word| console::quoted(word)).collect();
        format!("{} < {} | lanesmith run -{processor}", words.join(" "), console::quoted(&self.source.name))
    }
}
