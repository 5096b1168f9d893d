//! One function under one invocation, checked against its assembly.

use crate::{Assembly, VerifyError};
use lanesmith_abi::{Environment, default_triple};
use lanesmith_asm::MachineFunction;
use lanesmith_files::TextFile;
use lanesmith_ir::{Definition, Function, Module, Problem, ProblemKind};
use lanesmith_isa::Target;
use lanesmith_llvm::{Invocation, Llc, TargetChoice, Unmodelled, lit};
use lanesmith_proofs::{Code, Verdict, check_code};
use lanesmith_report::Report;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where the assembly comes from.
pub enum CodeSource {
    File(Arc<Assembly>),
    Llc(Llc),
    CheckLines,
}

/// A module, with the source of the assembly that its functions are checked against.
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

    pub fn target(
        &self,
        invocation: &Invocation,
        definition: &Definition,
    ) -> Result<Result<Target, Unmodelled>, VerifyError> {
        let (mut options, function) = (invocation.target.clone(), definition.function.as_ref().ok());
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
        let (mut by_triple, mut assemblies) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for &definition in definitions {
            let Ok(function) = &definition.function else { continue };
            if self.target(invocation, definition)?.is_ok() && invocation.obstacle.is_none() {
                let triple = self.triple(invocation, Some(function)).unwrap_or_default();
                by_triple.entry(triple).or_default().push(definition);
            }
        }
        let mut shared = Err(Verdict::Unsupported(invocation.obstacle.clone().unwrap_or_default()));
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
        let task = |definition: &&'a Definition| Task {
            definition,
            invocation,
            assembly: assemblies.get(&definition.name).unwrap_or(&shared).clone(),
        };
        Ok(definitions.iter().map(task).collect())
    }

    pub fn check(&self, task: &Task) -> Result<Report, VerifyError> {
        let (start, definition) = (Instant::now(), task.definition);
        let target = self.target(task.invocation, definition)?;
        let mut report = Report::of_function(
            &definition.name,
            target.as_ref().map_or_else(|unmodelled| unmodelled.processor.as_str(), |target| target.name()),
        );
        report.extra.extend(task.invocation.line.map(|line| ("run_line".into(), line.into())));
        let mut report = match (&definition.function, target, &task.assembly) {
            (Err(problem), ..) => self.refuse(report, problem)?,
            (_, Err(unmodelled), _) => report.unsupported(unmodelled),
            (_, _, Err(verdict)) => report.with_verdict(verdict.clone()),
            (Ok(function), Ok(target), Ok(assembly)) => {
                self.compare(report, task.invocation, &task.invocation.interpret(function), target, assembly)?
            }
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

    fn read(&self, function: &Function, target: Target, assembly: &Assembly) -> Option<(MachineFunction, Target)> {
        match self.reads_file() {
            true => Some((assembly.function(&function.name, self.module, &target)?, target)),
            false => assembly.function_in_either_syntax(&function.name, self.module, &target),
        }
    }

    /// The task's code, with the target in whose syntax it is.
    pub fn code(&self, task: &Task) -> Option<(MachineFunction, Target)> {
        let function = task.definition.function.as_ref().ok()?;
        self.read(function, self.target(task.invocation, task.definition).ok()?.ok()?, task.assembly.as_ref().ok()?)
    }

    fn compare(
        &self,
        report: Report,
        invocation: &Invocation,
        function: &Function,
        target: Target,
        assembly: &Assembly,
    ) -> Result<Report, VerifyError> {
        let Some((code, target)) = self.read(function, target, assembly) else {
            return match self.code_source {
                CodeSource::File(_) => Err(assembly.lacks(&function.name, &target)),
                CodeSource::Llc(_) => Ok(report.unsupported("llc printed no code for it")),
                CodeSource::CheckLines => {
                    Ok(report.unsupported(format!("it has no CHECK lines for {}", invocation.prefixes.join(", "))))
                }
            };
        };
        let program = code.program.as_deref().unwrap_or_default();
        let environment = Environment {
            triple: self.triple(invocation, Some(function)),
            code_object_version: self.module.code_object_version,
            launch: Some(&code.launch),
        };
        let whole = Code { program, is_whole: code.name.is_some(), environment };
        let quoted = |line| {
            assembly
                .line(line)
                .filter(|_| matches!(self.code_source, CodeSource::Llc(_)))
                .map_or(String::new(), |text| format!(" (`{text}`)"))
        };
        // An unsupported construct of the IR is a better reason than the unsupported assembly that it leads to.
        let deadline = Instant::now() + if code.program.is_ok() { self.timeout } else { Duration::ZERO };
        let verdict = match (check_code(function, &target, &whole, deadline), &code.program) {
            (Err(problem), _) => return self.refuse(report, &problem),
            (_, Err(error)) if error.unsupported || matches!(self.code_source, CodeSource::Llc(_)) => {
                return Ok(report.unsupported(format!("assembly {error}{}", quoted(error.line))));
            }
            (_, Err(error)) if matches!(self.code_source, CodeSource::CheckLines) => {
                return Err(self.source.error_at(error.line, 0, &error.message).into());
            }
            (_, Err(error)) => return Err(assembly.file.error_at(error.line, 0, &error.message).into()),
            (Ok(Verdict::Faulty { line, reason }), _) => Verdict::Faulty { line, reason: reason + &quoted(line) },
            (Ok(verdict), _) => verdict,
        };
        Ok(report.with_code(program, &target).with_verdict(verdict))
    }
}
