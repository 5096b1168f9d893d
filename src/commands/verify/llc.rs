//! Finds llc and runs it, so that one function that it cannot compile costs only itself.

use crate::failure::{Failure, Fallible};
use lanesmith_ir::{Definition, Function, Module};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub struct Llc {
    program: PathBuf,
    /// How long one run may take, before an allowance for each function.
    patience: Duration,
}

/// The functions of one run of llc, and its output or why there is none.
pub type Batch<'m> = (Vec<&'m Definition>, Result<String, String>);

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
        Ok(Self { program, patience: timeout.max(Duration::from_secs(3)) })
    }

    /// Compiles these definitions in one run, or if that fails in halves. An error is the fault of no function.
    pub fn compile<'m>(
        &self,
        text: &str,
        module: &Module,
        wanted: &[&'m Definition],
        flags: &[String],
    ) -> Fallible<Vec<Batch<'m>>> {
        let (mut batches, mut pending) = (Vec::new(), vec![wanted]);
        while let Some(part) = pending.pop() {
            let outcome = self.run(&keeping(text, module, part), part.len(), flags)?;
            if outcome.is_err() && part.len() == wanted.len() {
                self.run(&keeping(text, module, &[]), 0, flags)?.map_err(Failure::new)?;
            }
            match outcome {
                Err(_) if part.len() > 1 => pending.extend([&part[part.len() / 2..], &part[..part.len() / 2]]),
                _ => batches.push((part.to_vec(), outcome)),
            }
        }
        Ok(batches)
    }

    fn run(&self, text: &str, functions: usize, flags: &[String]) -> Fallible<Result<String, String>> {
        let (name, limit) = (self.program.display(), self.patience + Duration::from_millis(100) * functions as u32);
        let run = || -> io::Result<Result<String, String>> {
            let folder = tempfile::tempdir()?;
            let [input, output, errors] = ["input.ll", "output.s", "errors"].map(|file| folder.path().join(file));
            std::fs::write(&input, text)?;
            let mut command = Command::new(&self.program);
            command.args(flags).current_dir(folder.path()).stdin(File::open(input)?);
            let mut child = command.stdout(File::create(&output)?).stderr(File::create(&errors)?).spawn()?;
            let start = Instant::now();
            let status = loop {
                if let Some(status) = child.try_wait()? {
                    break status;
                }
                if start.elapsed() > limit {
                    child.kill().and_then(|()| child.wait())?;
                    return Ok(Err(format!("{name} did not finish in {:.0} s", limit.as_secs_f64())));
                }
                std::thread::sleep(Duration::from_millis(2));
            };
            let read = |path| std::fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            let errors = read(errors)?;
            let telling =
                errors.lines().find(|line| ["error", "ERROR", "Assertion"].iter().any(|word| line.contains(word)));
            let said =
                telling.or(errors.lines().next()).map_or(String::new(), |line| format!(": {:.300}", line.trim()));
            Ok(match status.code() {
                Some(0) => Ok(read(output)?),
                Some(_) => Err(format!("{name} failed{said}")),
                None => Err(format!("{name} crashed ({status}){said}")),
            })
        };
        run().map_err(|error| Failure::new(format!("cannot run {name}: {error}")))
    }
}

/// The file with every line where it was, and the other definitions made declarations unless they are inlined.
fn keeping(text: &str, module: &Module, kept: &[&Definition]) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for definition in &module.definitions {
        let is_kept = kept.iter().any(|kept| kept.span == definition.span);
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
    result + &text[copied..]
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
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    Some(text.split_once("LLVM version ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok()).unwrap_or(0))
}
