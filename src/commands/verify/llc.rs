//! Finds llc and runs it, so that one function that it cannot compile costs only itself.

use crate::child;
use crate::failure::{Failure, Fallible};
use crate::files;
use lanesmith_ir::{Definition, Function, Module, with_older_literals};
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// However short the time limit is, llc needs this long to start on a busy machine.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// After a run that has used up the time limit, for the one that shows whether llc works at all.
const AFTER_A_HANG: Duration = Duration::from_millis(700);

pub struct Llc {
    program: PathBuf,
    /// How long one run may take, before an allowance for each function.
    patience: Duration,
    allowance: Duration,
    /// Ends any run as soon as it is true.
    is_cancelled: fn() -> bool,
    /// Whether some run has succeeded.
    works: AtomicBool,
}

/// The functions of one run of llc, and its output or why there is none.
pub type Batch<'m> = (Vec<&'m Definition>, Result<String, String>);

/// Why a run failed.
pub struct Complaint {
    message: String,
    /// All of its standard error.
    pub errors: String,
    hung: bool,
}

impl Complaint {
    /// The function that its stack dump names.
    fn culprit(&self) -> Option<&str> {
        Some(self.errors.split_once("on function '@")?.1.split_once('\'')?.0)
    }
}

impl Llc {
    /// The program that was asked for, else `$LLC`, else the newest on the PATH.
    pub fn find(asked: Option<&Path>, timeout: Duration) -> Fallible<Self> {
        let named = asked
            .map(Path::to_owned)
            .or_else(|| std::env::var_os("LLC").filter(|name| !name.is_empty()).map(PathBuf::from));
        let missing = || {
            Failure::new("no llc on the PATH: name one with --llc or $LLC, or give the assembly with --asm or --checks")
        };
        let program = named.or_else(newest_on_path).ok_or_else(missing)?;
        // It runs in another folder.
        let program =
            if program.components().count() > 1 { std::path::absolute(&program).unwrap_or(program) } else { program };
        Self::protect(&program)?;
        let (patience, allowance) = (timeout.max(LEAST_PATIENCE), Duration::from_millis(100));
        Ok(Self { program, patience, allowance, is_cancelled: || false, works: false.into() })
    }

    /// Keeps outputs off the program, unless it is a name that is looked up on the PATH.
    pub fn protect(program: &Path) -> Fallible<()> {
        if program.components().count() > 1 { files::protect(program) } else { Ok(()) }
    }

    /// Gives up sooner on a large batch, whose halves still get through, and later on one function, whose hang is a find.
    pub fn for_hunt(self, is_cancelled: fn() -> bool) -> Self {
        let (patience, allowance) = (self.patience.max(Duration::from_secs(3)), Duration::from_millis(20));
        Self { patience, allowance, is_cancelled, ..self }
    }

    /// The `lli` that is installed beside it.
    pub fn interpreter(&self) -> Self {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        let version = name.strip_prefix("llc").filter(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == '-'));
        let program = self.program.with_file_name(format!("lli{}", version.unwrap_or_default()));
        Self { program, works: false.into(), ..*self }
    }

    /// As a command would name it: without its folder, if the PATH has that.
    pub fn name(&self) -> String {
        let is_listed = |folder: &Path| {
            std::env::var_os("PATH").is_some_and(|all| std::env::split_paths(&all).any(|own| own == folder))
        };
        let bare = self.program.file_name().filter(|_| self.program.parent().is_some_and(is_listed));
        bare.unwrap_or(self.program.as_os_str()).to_string_lossy().into_owned()
    }

    /// Compiles these definitions in one run, or if that fails in halves. An error is the fault of no function.
    pub fn compile<'m>(
        &self,
        text: &str,
        module: &Module,
        wanted: &[&'m Definition],
        flags: &[String],
    ) -> Fallible<Vec<Batch<'m>>> {
        self.compile_until(text, module, wanted, flags, None)
    }

    /// Past the deadline, it leaves out what remains once it has singled out one function. A run that was
    /// cancelled gives no batch.
    pub fn compile_until<'m>(
        &self,
        text: &str,
        module: &Module,
        wanted: &[&'m Definition],
        flags: &[String],
        deadline: Option<Instant>,
    ) -> Fallible<Vec<Batch<'m>>> {
        // An llc before 23 does not know the processor of a triple, which wins over `-mcpu` as a function's does.
        let mut flags = flags.to_vec();
        flags.retain(|flag| module.processor.is_none() || !flag.starts_with("-mcpu="));
        flags.extend(module.processor.iter().map(|name| format!("-mcpu={name}")));
        let (mut batches, mut pending) = (Vec::<Batch>::new(), vec![wanted]);
        let is_late = || deadline.is_some_and(|deadline| Instant::now() > deadline);
        while let Some(part) =
            pending.pop().filter(|_| !is_late() || batches.iter().all(|(_, outcome)| outcome.is_ok()))
        {
            let outcome = self.run(&keeping(text, module, part), part.len(), &flags)?;
            if let Err(complaint) = &outcome {
                let hangs_on_function = self.works.load(Ordering::Relaxed) && complaint.hung;
                if (self.is_cancelled)() && self.works.load(Ordering::Relaxed) {
                    break;
                } else if part.len() == wanted.len() && !hangs_on_function {
                    self.check_without_functions(&keeping(text, module, &[]), &flags, complaint)?;
                }
            }
            let blamed = |name: &str| part.iter().position(|own| own.name == name);
            match outcome {
                Err(complaint) if part.len() > 1 => match complaint.culprit().and_then(blamed) {
                    Some(at) => pending.extend(
                        [&part[at + 1..], &part[..at], &part[at..=at]].into_iter().filter(|own| !own.is_empty()),
                    ),
                    None => pending.extend([&part[part.len() / 2..], &part[..part.len() / 2]]),
                },
                _ => batches.push((part.to_vec(), outcome.map(|[output, _]| output).map_err(|own| own.message))),
            }
        }
        Ok(batches)
    }

    /// Fails if llc fails without any function too.
    fn check_without_functions(&self, text: &str, flags: &[String], first: &Complaint) -> Fallible<()> {
        match self.run_within(text, flags, if first.hung { AFTER_A_HANG } else { self.patience })? {
            Ok(_) => Ok(()),
            Err(second) => Err(Failure::new(if first.hung && second.hung { &first.message } else { &second.message })),
        }
    }

    /// What it prints for this input, on standard output and on standard error.
    pub fn run(&self, text: &str, functions: usize, flags: &[String]) -> Fallible<Result<[String; 2], Complaint>> {
        self.run_within(text, flags, self.patience + self.allowance * functions.saturating_sub(1) as u32)
    }

    fn run_within(&self, text: &str, flags: &[String], limit: Duration) -> Fallible<Result<[String; 2], Complaint>> {
        let name = self.program.display();
        let run = || -> io::Result<Result<[String; 2], Complaint>> {
            let folder = tempfile::tempdir()?;
            let [input, output, errors] = ["input.ll", "output.s", "errors"].map(|file| folder.path().join(file));
            std::fs::write(&input, with_older_literals(text).as_bytes())?;
            let mut command = Command::new(&self.program);
            // Naming the frames of a crash takes seconds.
            command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
            command.args(flags).current_dir(folder.path()).stdin(File::open(input)?);
            command.stdout(File::create(&output)?).stderr(File::create(&errors)?);
            let start = Instant::now();
            let Some(status) = child::run_until(&mut command, || start.elapsed() > limit || (self.is_cancelled)())?
            else {
                let message = format!("{name} did not finish in {:.0} s", start.elapsed().min(limit).as_secs_f64());
                return Ok(Err(Complaint { message, errors: String::new(), hung: true }));
            };
            self.works.fetch_or(status.success(), Ordering::Relaxed);
            let read = |path| std::fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            let errors = read(errors)?;
            let telling =
                errors.lines().find(|line| ["error", "ERROR", "Assertion"].iter().any(|word| line.contains(word)));
            let pass =
                errors.lines().rev().find_map(|line| line.get(line.find("Running pass")?..)?.split(" on ").next());
            let said = telling
                .or(pass)
                .or(errors.lines().next())
                .map_or(String::new(), |line| format!(": {:.300}", line.trim()));
            Ok(match status.code() {
                Some(0) => Ok([read(output)?, errors]),
                Some(_) => Err(Complaint { message: format!("{name} failed{said}"), errors, hung: false }),
                None => Err(Complaint { message: format!("{name} crashed ({status}){said}"), errors, hung: false }),
            })
        };
        run().map_err(|error| Failure::new(format!("cannot run {name}: {error}")))
    }
}

/// The file with every line where it was, and the other definitions made declarations unless they are inlined.
fn keeping(text: &str, module: &Module, kept: &[&Definition]) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    let starts: HashSet<_> = kept.iter().map(|definition| definition.span.start).collect();
    for definition in &module.definitions {
        let is_kept = starts.contains(&definition.span.start);
        if is_kept || !kept.is_empty() && definition.function.as_ref().is_ok_and(Function::is_always_inlined) {
            // llc drops a local function once nothing calls it.
            let local = ["define internal ", "define private "]
                .into_iter()
                .find(|head| is_kept && text[definition.span.clone()].starts_with(head));
            if let Some(head) = local {
                result = result + &text[copied..definition.span.start] + "define ";
                copied = definition.span.start + head.len();
            }
            continue;
        }
        let name: String = definition.name.bytes().map(|byte| format!("\\{byte:02x}")).collect();
        let is_numbered = definition.name.bytes().all(|byte| byte.is_ascii_digit());
        result += &text[copied..definition.span.start];
        result += &if is_numbered {
            format!("declare void @{}()", definition.name)
        } else {
            format!("declare void @\"{name}\"()")
        };
        result.extend(text[definition.span.clone()].matches('\n'));
        copied = definition.span.end;
    }
    result += &text[copied..];
    // LLVM 21 renamed this in debug info, and reads the old name only in bitcode.
    let result = result.replace("DW_CC_LLVM_OpenCLKernel", "DW_CC_normal");
    // llc would take the other target's processor for one of its own.
    if module.is_foreign() { result.replace("\"target-", "\"former-") } else { result }
}

fn newest_on_path() -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    let files = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let versioned = files.filter_map(|file| {
        let version = match file.file_name().to_str()?.strip_prefix("llc")?.trim_end_matches(".exe") {
            "" => version_of(&file.path())?,
            suffix => suffix.strip_prefix('-')?.parse().ok()?,
        };
        Some((version, file.path()))
    });
    versioned.min_by_key(|(version, _)| std::cmp::Reverse(*version)).map(|(_, path)| path)
}

fn version_of(program: &Path) -> Option<u32> {
    let (mut output, start, mut command) = (tempfile::tempfile().ok()?, Instant::now(), Command::new(program));
    command.arg("--version").stdin(Stdio::null()).stdout(output.try_clone().ok()?).stderr(Stdio::null());
    child::run_until(&mut command, || start.elapsed() > LEAST_PATIENCE).ok()?;
    let text = output.rewind().and_then(|()| io::read_to_string(output)).unwrap_or_default();
    Some(text.split_once("LLVM version ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok()).unwrap_or(0))
}
