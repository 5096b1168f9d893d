//! `lanesmith verify`.

use crate::options::{ResultOptions, TargetOptions, seconds};
use anyhow::{Result, bail};
use lanesmith_backend::Backend;
use lanesmith_files::TextFile;
use lanesmith_isa::CostModel;
use lanesmith_llvm::{AssemblyError, Invocation, Llc};
use lanesmith_patterns::Table;
use lanesmith_report::{Exit, Report, console, for_each_in_order};
use lanesmith_verify::{
    Assembly, CodeSource, Comparison, Edit, OldVersion, ShorterSearch, Subject, Verifier, VerifyError, open_versions,
    review_checkout,
};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Prove or refute that assembly does what LLVM IR says, or what other assembly does
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("old").args(["against", "git"]))]
#[command(after_help = "Examples:
  lanesmith verify copysign.ll --mcpu gfx900 --asm copysign.s
  lanesmith verify copysign.ll --mcpu gfx1100 -- -global-isel
  lanesmith verify copysign.ll --mcpu gfx900 --llc llc-22 --against llc-19 --markdown
  lanesmith verify --git origin/main --markdown
  lanesmith verify kernel.s --asm edited.s
  lanesmith verify --checks llvm/test/CodeGen/AMDGPU/mad.u16.ll")]
pub struct Verify {
    /// LLVM IR, MIR that embeds it, assembly, or - for standard input. Without --mcpu, its RUN lines give the processors and flags
    #[arg(required_unless_present = "git")]
    file: Option<PathBuf>,
    /// Check the CHECK lines that have changed since this commit, in all lit tests of the checkout
    #[arg(long, value_name = "BASE", conflicts_with_all = ["file", "asm", "llc", "llc_flags", "function"])]
    git: Option<String>,
    /// Search this many seconds for something shorter than each changed function that is proved
    #[arg(long, value_name = "S", requires = "old", value_parser = seconds)]
    search: Option<Duration>,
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
    /// Print the changes as Markdown, short enough for a comment on GitHub
    #[arg(long, requires = "old", conflicts_with = "json")]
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
    pub fn run(&self) -> Result<Exit> {
        let table = self.search.map(|_| Table::shipped(false));
        let backend = table.as_ref().map(|table| Backend::new(table, CostModel::Instructions));
        let search = backend.as_ref().zip(self.search).map(|(backend, time)| ShorterSearch { backend, time });
        let Some(path) = &self.file else {
            let (base, given) = (self.git.as_deref().unwrap_or_default(), Invocation::new(self.target.choice(), &[]));
            return Ok(self.print(review_checkout(base, &given, self.timeout, search.as_ref())?));
        };
        let file = TextFile::read_ir(path)?;
        if file.is_assembly() {
            return self.check_edit(file, path);
        }
        let mut sources = self.source(file)?.into_modules(self.target.mcpu.as_deref(), &self.results.function)?;
        // The RUN lines for this processor may read only some parts of a split test.
        if sources.iter().any(|source| self.invocations(source).is_ok()) {
            sources.retain(|source| self.invocations(source).is_ok());
        }
        let assembly = self.asm.as_deref().map(Assembly::read).transpose()?;
        let mut comparison = Comparison::default();
        let check = |exit: Exit, source| {
            anyhow::Ok(exit.max(self.check(source, assembly.as_deref(), &mut comparison, search.as_ref())?))
        };
        let exit = sources.iter().try_fold(Exit::Done, check)?;
        Ok(if self.against.is_some() { self.print(comparison) } else { exit })
    }

    fn print(&self, comparison: Comparison) -> Exit {
        let exit = comparison.exit;
        match self.results.json {
            true => comparison.into_reports().for_each(|report| report.print(true)),
            false => console::show(&comparison.text(self.markdown)),
        }
        exit
    }

    /// With --against, the results go to the comparison.
    fn check(
        &self,
        source: &TextFile,
        assembly: Option<&Assembly>,
        comparison: &mut Comparison,
        search: Option<&ShorterSearch>,
    ) -> Result<Exit> {
        let (module, mut exit) = (source.module()?, Exit::Done);
        let definitions = source.select(&module, &self.results.function)?;
        let invocations = self.invocations(source)?;
        let code_source = match (assembly, self.checks) {
            (Some(Assembly { file, .. }), _) => {
                CodeSource::File(Assembly::new(&file.name, file.part_for(source)).into())
            }
            (_, true) => CodeSource::CheckLines,
            _ => CodeSource::Llc(Llc::find(self.llc.as_deref(), self.timeout)?.into()),
        };
        let verifier = Verifier { source, module: &module, code_source, timeout: self.timeout };
        if let Some(old) = &self.against {
            let old = OldVersion::open(old, &verifier)?;
            comparison
                .add(&[Subject { file: None, old: Some(&old), new: verifier, invocations, definitions }], search)?;
            return Ok(comparison.exit);
        }
        for invocation in &invocations {
            if let Some(line) = invocation.line.filter(|_| !self.results.json) {
                console::show(&format!(
                    "; {}:{line}: {}\n",
                    source.name,
                    source.line(line).unwrap_or_default().trim_start_matches([';', ' '])
                ));
            }
            let mut finish = |result: Result<Report, VerifyError>| {
                result.as_ref().map_or_else(console::error, |report| report.print(self.results.json));
                exit = exit.max(result.map_or(Exit::BadInput, |report| report.status.exit()));
            };
            match verifier.tasks(invocation, &definitions) {
                Ok(tasks) => for_each_in_order("verifying", &tasks, |task| verifier.check(task), finish),
                Err(error) => finish(Err(error)),
            }
        }
        Ok(exit)
    }

    fn check_edit(&self, old: TextFile, path: &Path) -> Result<Exit> {
        let (Some(new), None) = (&self.asm, &self.against) else {
            bail!("{} is assembly, which can only be compared with other assembly: give that with --asm", old.name);
        };
        let parts = match open_versions(old, [path, new], &self.target.choice()) {
            Err(VerifyError::Assembly(AssemblyError::Unmodelled(unmodelled))) => {
                Report::of_function("", &unmodelled.processor).unsupported(&unmodelled).print(self.results.json);
                return Ok(Exit::Undecided);
            }
            parts => parts?,
        };
        let mut exit = Exit::Done;
        for files in &parts {
            for row in (Edit { files: files.each_ref(), timeout: self.timeout }).check(&self.results.function)? {
                row.print(self.results.json);
                exit = exit.max(row.report.status.exit());
            }
        }
        Ok(exit)
    }

    fn source(&self, file: TextFile) -> Result<TextFile> {
        match (file.embedded_ir(), &self.asm) {
            (None, _) => Ok(file),
            (Some(ir), Some(_)) => Ok(ir),
            (Some(_), None) => bail!("{} is MIR: run llc on it, and give the result with --asm", file.name),
        }
    }

    fn invocations(&self, source: &TextFile) -> Result<Vec<Invocation>, VerifyError> {
        let given = Invocation::new(self.target.choice(), &self.llc_flags);
        if self.asm.is_some() { Ok(vec![given]) } else { lanesmith_verify::invocations(source, &given, self.checks) }
    }
}
