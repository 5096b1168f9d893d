//! `lanesmith verify`.

mod against;
pub mod assembly;
mod footprint;
pub mod lit;
pub mod llc;
pub mod task;

use crate::console;
use crate::failure::{Failure, Fallible};
use crate::files::TextFile;
use crate::options::{ResultOptions, TargetOptions, seconds};
use crate::progress::for_each_in_order;
use crate::report::{Exit, Report};
use assembly::Assembly;
use lanesmith_isa::Target;
use lit::Configuration;
use llc::Llc;
use std::path::PathBuf;
use std::time::Duration;
use task::{Author, Job};

/// Prove or refute that assembly does what LLVM IR says
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lanesmith verify copysign.ll --mcpu gfx900 --asm copysign.s
  lanesmith verify copysign.ll --mcpu gfx1100 -- -global-isel
  lanesmith verify copysign.ll --mcpu gfx900 --llc llc-22 --against llc-19 --markdown
  lanesmith verify --checks llvm/test/CodeGen/AMDGPU/mad.u16.ll")]
pub struct Verify {
    /// LLVM IR, MIR that embeds it, or - for standard input. Without --mcpu, its RUN lines give the processors and flags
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
    /// Show what changed since this older llc, assembly file or lit file
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// Print the changes as Markdown
    #[arg(long, requires = "against", conflicts_with = "json")]
    markdown: bool,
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
        let mut sources = self.source()?.into_modules(self.target.mcpu.as_deref(), &self.results.function)?;
        // The RUN lines for this processor may read only some parts of a split test.
        if sources.iter().any(|source| self.configurations(source).is_ok()) {
            sources.retain(|source| self.configurations(source).is_ok());
        }
        let assembly = self.asm.as_deref().map(Assembly::read).transpose()?;
        sources.iter().try_fold(Exit::Done, |exit, source| Ok(exit.max(self.check(source, assembly.as_deref())?)))
    }

    fn check(&self, source: &TextFile, assembly: Option<&Assembly>) -> Fallible<Exit> {
        let (module, mut exit) = (source.module()?, Exit::Done);
        let definitions = source.select(&module, &self.results.function)?;
        let configurations = self.configurations(source)?;
        let author = match (assembly, self.checks) {
            (Some(Assembly { file, .. }), _) => Author::Person(Assembly::new(&file.name, file.part_for(source)).into()),
            (_, true) => Author::Checks,
            _ => Author::Llc(Llc::find(self.llc.as_deref(), self.timeout)?),
        };
        let job = Job { source, module: &module, author, timeout: self.timeout };
        if let Some(old) = &self.against {
            return self.compare(old, &job, &configurations, &definitions);
        }
        for configuration in &configurations {
            if let Some(line) = configuration.line.filter(|_| !self.results.json) {
                console::show(&format!(
                    "; {}:{line}: {}\n",
                    source.name,
                    source.line(line).unwrap_or_default().trim_start_matches([';', ' '])
                ));
            }
            let mut finish = |result: Fallible<Report>| {
                result.as_ref().map_or_else(Failure::print, |report| report.print(self.results.json));
                exit = exit.max(result.map_or(Exit::BadInput, |report| report.status.exit()));
            };
            match job.tasks(configuration, &definitions) {
                Ok(tasks) => for_each_in_order("verifying", &tasks, |task| job.check(task), finish),
                Err(failure) => finish(Err(failure)),
            }
        }
        Ok(exit)
    }

    fn source(&self) -> Fallible<TextFile> {
        let file = TextFile::read_ir(&self.file)?;
        match (file.embedded_ir(), &self.asm) {
            (None, _) => Ok(file),
            (Some(ir), Some(_)) => Ok(ir),
            (Some(_), None) => {
                Err(Failure::new(format!("{} is MIR: run llc on it, and give the result with --asm", file.name)))
            }
        }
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
            (own.target.strict, own.target.assume) = (given.target.strict, given.target.assume.clone());
            own.flags.extend(given.flags.iter().cloned());
        }
        Ok(found)
    }
}
