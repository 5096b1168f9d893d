//! `lanesmith verify`.

mod assembly;
mod lit;
pub mod llc;
mod task;

use crate::failure::{Failure, Fallible};
use crate::files::{self, TextFile};
use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::progress::for_each_in_order;
use crate::report::{Exit, Report};
use assembly::Assembly;
use lanesmith_ir::Definition;
use lanesmith_isa::Target;
use lanesmith_proofs::Verdict;
use lit::Configuration;
use llc::Llc;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use task::{Author, Job, Task};

/// Prove or refute that assembly does what LLVM IR says
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lanesmith verify copysign.ll --mcpu gfx900 --asm copysign.s
  lanesmith verify copysign.ll --mcpu gfx1100 -- -global-isel
  lanesmith verify --checks llvm/test/CodeGen/AMDGPU/mad.u16.ll")]
pub struct Verify {
    /// LLVM IR, or - for standard input. Without --mcpu, its RUN lines give the processors and flags
    file: PathBuf,
    /// Check this assembly
    #[arg(long, value_name = "FILE.s", conflicts_with_all = ["llc", "checks", "llc_flags"])]
    asm: Option<PathBuf>,
    /// Check what this llc prints [default: $LLC, else the newest on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// Check the file's own generated CHECK lines
    #[arg(long, conflicts_with_all = ["llc", "llc_flags"])]
    checks: bool,
    /// Seconds for each function
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    results: ResultOptions,
    /// Flags for llc
    #[arg(last = true, value_name = "LLC FLAGS")]
    llc_flags: Vec<String>,
}

impl Verify {
    pub fn run(&self) -> Fallible<Exit> {
        let source = TextFile::read(&self.file)?;
        let (module, mut exit) = (source.module()?, Exit::Done);
        let definitions = source.select(&module, &self.results.function)?;
        let author = match (&self.asm, self.checks) {
            (Some(_), _) => Author::Person,
            (_, true) => Author::Checks,
            _ => Author::Llc,
        };
        let job = Job { source: &source, module: &module, author, timeout: self.timeout, strict: self.results.strict };
        let configurations = self.configurations(&source)?;
        let llc = (author == Author::Llc).then(|| Llc::find(self.llc.as_deref(), self.timeout)).transpose()?;
        for configuration in &configurations {
            if let Some(line) = configuration.line.filter(|_| !self.results.json) {
                files::print(&format!(
                    "; {}:{line}: {}\n",
                    source.name,
                    source.text.lines().nth(line as usize - 1).unwrap_or_default().trim_start_matches([';', ' '])
                ));
            }
            let mut finish = |result: Fallible<Report>| {
                result.as_ref().map_or_else(Failure::print, |report| report.print(self.results.json));
                exit = exit.max(result.map_or(Exit::BadInput, |report| report.status.exit()));
            };
            match self.tasks(&job, configuration, &definitions, llc.as_ref()) {
                Ok(tasks) => for_each_in_order("verifying", &tasks, |task| job.check(task), finish),
                Err(failure) => finish(Err(failure)),
            }
        }
        Ok(exit)
    }

    fn configurations(&self, source: &TextFile) -> Fallible<Vec<Configuration>> {
        let mut given = Configuration::new(self.target.clone());
        given.absorb(self.llc_flags.iter().map(String::as_str));
        let mut found = lit::configurations(&source.text);
        if self.asm.is_some() || !self.checks && (given.target.mcpu.is_some() || found.is_empty()) {
            return Ok(vec![given]);
        }
        if found.is_empty() {
            return Ok(vec![Configuration { prefixes: vec!["CHECK".into()], ..given }]);
        }
        if let Some(wanted) = &given.target.mcpu {
            let features = |name: &str| Target::new(name, "").ok().map(|target| target.features());
            let names = |own: &Configuration| own.target.mcpu.as_ref() == Some(wanted);
            let is_named = found.iter().any(names);
            let is_alike = |own: &Configuration| {
                features(wanted).is_some() && own.target.mcpu.as_deref().and_then(features) == features(wanted)
            };
            found.retain(|own| if is_named { names(own) } else { is_alike(own) });
            if found.is_empty() {
                return Err(Failure::new(format!("{} has no RUN line for {wanted}", source.name)));
            }
        }
        for own in &mut found {
            own.target.mattr.extend(given.target.mattr.iter().cloned());
            own.target.mtriple = given.target.mtriple.clone().or(own.target.mtriple.take());
            own.flags.extend(given.flags.iter().cloned());
        }
        Ok(found)
    }

    /// Gets the assembly of every definition that has a chance to be checked.
    fn tasks<'a>(
        &self,
        job: &Job,
        configuration: &'a Configuration,
        definitions: &[&'a Definition],
        llc: Option<&Llc>,
    ) -> Fallible<Vec<Task<'a>>> {
        let (mut by_triple, mut assemblies) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for &definition in definitions {
            let Ok(function) = &definition.function else { continue };
            if job.target(configuration, Some(function))?.is_ok() && configuration.obstacle.is_none() {
                by_triple
                    .entry(job.triple(configuration, Some(function)).unwrap_or_default())
                    .or_default()
                    .push(definition);
            }
        }
        let mut shared = Err(Verdict::Unsupported(configuration.obstacle.clone().unwrap_or_default()));
        if let Some(path) = &self.asm {
            let file = TextFile::read(path)?;
            shared = Ok(Arc::new(Assembly::new(&file.name, file.text)));
        } else if let Some(llc) = llc {
            for (triple, group) in by_triple {
                let target = &configuration.target;
                let mut flags = vec![format!("-mtriple={triple}")];
                flags.extend(target.mcpu.iter().map(|name| format!("-mcpu={name}")));
                flags.extend(target.mattr.iter().map(|features| format!("-mattr={features}")));
                flags.extend(configuration.flags.iter().cloned());
                for (batch, output) in llc.compile(&job.source.text, job.module, &group, &flags)? {
                    let assembly =
                        output.map(|text| Arc::new(Assembly::new("llc's output", text))).map_err(Verdict::Unknown);
                    assemblies.extend(batch.iter().map(|definition| (definition.name.clone(), assembly.clone())));
                }
            }
        } else if configuration.obstacle.is_none() {
            let checks = lit::checks(&job.source.text, &configuration.prefixes);
            assemblies
                .extend(checks.incomplete.into_iter().map(|(name, reason)| (name, Err(Verdict::Unsupported(reason)))));
            shared = Ok(Arc::new(Assembly::new(&job.source.name, checks.assembly)));
        }
        let task = |definition: &&'a Definition| Task {
            definition,
            configuration,
            assembly: assemblies.get(&definition.name).unwrap_or(&shared).clone(),
        };
        Ok(definitions.iter().map(task).collect())
    }
}
