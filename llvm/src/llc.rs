//! Finds llc and runs it, so that one function that it cannot compile costs only itself.

use crate::child::{self, Output};
use crate::input::keeping;
use crate::programs;
use lanesmith_files::FileError;
use lanesmith_ir::{Definition, Module, Program};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// However short the time limit is, llc needs this long to start on a busy machine.
const MIN_TIME_LIMIT: Duration = Duration::from_secs(1);
/// The limit of the run that shows whether llc works at all, once another run has used up the time.
const AFTER_A_HANG: Duration = Duration::from_millis(700);

pub struct Llc {
    program: PathBuf,
    /// How long one run may take, before an allowance for each function.
    time_limit: Duration,
    allowance: Duration,
    /// No run goes on past this moment.
    cutoff: Option<Instant>,
    /// Whether some run has succeeded.
    works: AtomicBool,
}

/// A failure that is the fault of no function.
#[derive(Debug, thiserror::Error)]
pub enum LlcError {
    #[error("no llc on the PATH: name one with --llc or $LLC, or give the assembly with --asm or --checks")]
    NotFound,
    #[error("no {tool} beside llc or on the PATH: name one with ${variable}")]
    NoCompanion { tool: &'static str, variable: String },
    #[error("cannot run {}: {cause}", program.display())]
    CannotRun { program: PathBuf, cause: io::Error },
    /// llc fails on the module even without its functions.
    #[error(transparent)]
    Fails(Complaint),
    #[error(transparent)]
    File(#[from] FileError),
}

/// The functions of one run of llc, and their assembly.
pub type Batch<'m> = (Vec<&'m Definition>, Result<String, Complaint>);

/// Why a run failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Complaint {
    message: String,
    pub stderr: String,
    hung: bool,
}

impl Complaint {
    fn of(program: &Path, Output { status, stderr, .. }: Output) -> Self {
        let error = stderr.lines().find(|line| ["error", "ERROR", "Assertion"].iter().any(|word| line.contains(word)));
        let pass = stderr.lines().rev().find_map(|line| line.get(line.find("Running pass")?..)?.split(" on ").next());
        let cause = error.or(pass).or(stderr.lines().next());
        let cause = cause.map_or(String::new(), |line| format!(": {:.300}", line.trim()));
        let ending = if status.code().is_some() { "failed".into() } else { format!("crashed ({status})") };
        Self { message: format!("{} {ending}{cause}", program.display()), stderr, hung: false }
    }

    /// The function that llc's stack dump names.
    fn culprit(&self) -> Option<&str> {
        Some(self.stderr.split_once("on function '@")?.1.split_once('\'')?.0)
    }
}

impl Llc {
    /// The program that was asked for, else `$LLC`, else the newest on the PATH.
    pub fn find(asked: Option<&Path>, timeout: Duration) -> Result<Self, LlcError> {
        Self::new(programs::find("llc", "LLC", asked).ok_or(LlcError::NotFound)?, timeout)
    }

    /// `$LLC`, else the newest on the PATH that tells its version before the deadline.
    pub(crate) fn find_before(deadline: Instant) -> Option<Self> {
        Self::new(programs::find_before("llc", "LLC", None, Some(deadline))?, Duration::ZERO).ok()
    }

    /// The same llc, for runs that may go on until the deadline and no longer.
    pub(crate) fn until(&self, deadline: Instant) -> Self {
        let time_limit = deadline.saturating_duration_since(Instant::now());
        Self { program: self.program.clone(), time_limit, cutoff: Some(deadline), works: false.into(), ..*self }
    }

    fn new(program: PathBuf, timeout: Duration) -> Result<Self, LlcError> {
        Self::protect(&program)?;
        let (time_limit, allowance) = (timeout.max(MIN_TIME_LIMIT), Duration::from_millis(100));
        Ok(Self { program, time_limit, allowance, cutoff: None, works: false.into() })
    }

    /// Keeps outputs off the program, unless it is a name that is looked up on the PATH.
    pub fn protect(program: &Path) -> Result<(), LlcError> {
        if program.components().count() > 1 { Ok(lanesmith_files::protect(program)?) } else { Ok(()) }
    }

    /// Gives up sooner on a large batch, whose halves still get through, and later on one function, whose hang is a finding.
    pub fn for_hunt(self, cutoff: Option<Instant>) -> Self {
        let (time_limit, allowance) = (self.time_limit.max(Duration::from_secs(3)), Duration::from_millis(20));
        Self { time_limit, allowance, cutoff, ..self }
    }

    /// The `lli` that is installed beside this llc.
    pub fn interpreter(&self) -> Self {
        self.beside("lli")
    }

    /// Another of LLVM's programs: the one that is asked for or in the variable, else the one beside this llc, else the
    /// newest on the PATH.
    pub(crate) fn companion(&self, tool: &'static str, variable: &str, asked: Option<&Path>) -> Result<Self, LlcError> {
        let (beside, is_named) =
            (self.beside(tool), asked.is_some() || std::env::var_os(variable).is_some_and(|it| !it.is_empty()));
        if !is_named && programs::version_of(&beside.program).is_some() {
            return Ok(beside);
        }
        let program = programs::find(tool, variable, asked)
            .ok_or_else(|| LlcError::NoCompanion { tool, variable: variable.into() })?;
        Ok(Self { program, ..beside })
    }

    pub(crate) fn within(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// The major version of its LLVM.
    pub fn release(&self) -> Option<u32> {
        programs::version_of(&self.program).filter(|major| *major > 0)
    }

    fn beside(&self, tool: &str) -> Self {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        let version = name.strip_prefix("llc").filter(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == '-'));
        let program = self.program.with_file_name(format!("{tool}{}", version.unwrap_or_default()));
        Self { program, works: false.into(), ..*self }
    }

    /// The program's name for a command line: without its folder, if that is on the PATH.
    pub fn name(&self) -> String {
        let is_listed = |folder: &Path| {
            std::env::var_os("PATH").is_some_and(|all| std::env::split_paths(&all).any(|listed| listed == folder))
        };
        let bare = self.program.file_name().filter(|_| self.program.parent().is_some_and(is_listed));
        bare.unwrap_or(self.program.as_os_str()).to_string_lossy().into_owned()
    }

    /// Compiles these definitions in one run, or in halves if that fails.
    pub fn compile<'m>(
        &self,
        module: &Module,
        wanted: &[&'m Definition],
        flags: &[String],
    ) -> Result<Vec<Batch<'m>>, LlcError> {
        self.compile_until(module, wanted, flags, None)
    }

    /// Past the deadline, the remaining functions are left out once one failing function is singled out. A run that
    /// reaches the cutoff gives no batch.
    pub fn compile_until<'m>(
        &self,
        module: &Module,
        wanted: &[&'m Definition],
        flags: &[String],
        deadline: Option<Instant>,
    ) -> Result<Vec<Batch<'m>>, LlcError> {
        // An llc before 23 does not know the processor of a triple, which wins over `-mcpu` as a function's does.
        let mut flags = flags.to_vec();
        flags.retain(|flag| module.processor.is_none() || !flag.starts_with("-mcpu="));
        flags.extend(module.processor.iter().map(|name| format!("-mcpu={name}")));
        let (mut batches, mut pending) = (Vec::<Batch>::new(), vec![wanted]);
        let is_late = || deadline.is_some_and(|deadline| Instant::now() > deadline);
        while let Some(part) =
            pending.pop().filter(|_| !is_late() || batches.iter().all(|(_, outcome)| outcome.is_ok()))
        {
            let outcome = self.run(&keeping(module, part), part.len(), &flags)?;
            if let Err(complaint) = &outcome {
                let hangs_on_function = self.works.load(Ordering::Relaxed) && complaint.hung;
                if self.cutoff.is_some_and(|cutoff| Instant::now() >= cutoff) && self.works.load(Ordering::Relaxed) {
                    break;
                } else if part.len() == wanted.len() && !hangs_on_function {
                    self.check_without_functions(&keeping(module, &[]), &flags, complaint)?;
                }
            }
            let blamed = |name: &str| part.iter().position(|definition| definition.name == name);
            match outcome {
                Err(complaint) if part.len() > 1 => match complaint.culprit().and_then(blamed) {
                    Some(at) => pending.extend(
                        [&part[at + 1..], &part[..at], &part[at..=at]].into_iter().filter(|rest| !rest.is_empty()),
                    ),
                    None => pending.extend([&part[part.len() / 2..], &part[..part.len() / 2]]),
                },
                _ => batches.push((part.to_vec(), outcome.map(|[output, _]| output))),
            }
        }
        Ok(batches)
    }

    /// Fails if llc fails without any function too.
    fn check_without_functions(&self, program: &Program, flags: &[String], first: &Complaint) -> Result<(), LlcError> {
        match self.run_within(program, flags, if first.hung { AFTER_A_HANG } else { self.time_limit })? {
            Ok(_) => Ok(()),
            Err(second) => Err(LlcError::Fails(if first.hung && second.hung { first.clone() } else { second })),
        }
    }

    /// llc's standard output and standard error for this input.
    pub fn run(
        &self,
        program: &impl Display,
        functions: usize,
        flags: &[String],
    ) -> Result<Result<[String; 2], Complaint>, LlcError> {
        self.run_within(program, flags, self.time_limit + self.allowance * functions.saturating_sub(1) as u32)
    }

    fn run_within(
        &self,
        program: &impl Display,
        flags: &[String],
        limit: Duration,
    ) -> Result<Result<[String; 2], Complaint>, LlcError> {
        let limit = self.cutoff.map_or(limit, |cutoff| limit.min(cutoff.saturating_duration_since(Instant::now())));
        let mut command = Command::new(&self.program);
        // Naming the frames of a crash takes seconds.
        command.args(flags).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let output = child::run(&mut command, &program.to_string(), limit)
            .map_err(|cause| LlcError::CannotRun { program: self.program.clone(), cause })?;
        Ok(match output {
            Some(output) if output.status.success() => {
                self.works.store(true, Ordering::Relaxed);
                Ok([output.stdout, output.stderr])
            }
            Some(output) => Err(Complaint::of(&self.program, output)),
            None => {
                let message = format!("{} did not finish in {:.0} s", self.program.display(), limit.as_secs_f64());
                Err(Complaint { message, stderr: String::new(), hung: true })
            }
        })
    }
}
