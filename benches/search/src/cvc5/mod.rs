//! cvc5's SyGuS solver, as the general tool to compare with.

mod answer;
mod grammar;
mod smt;

use crate::Fallible;
use crate::planted::Planted;
use crate::process::{in_repository, output_of, with_input};
use grammar::Constants;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

pub const VERSION: &str = "1.4.2";
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct Cvc5 {
    package: PathBuf,
}

/// A running solver, which ends when this is dropped.
struct Attempt {
    child: Child,
    output: NamedTempFile,
}

impl Cvc5 {
    pub fn install() -> Fallible<Self> {
        let package = in_repository(&format!("target/tools/cvc5-{VERSION}"));
        if !package.join("cvc5").is_dir() {
            let mut pip = Command::new("python3");
            pip.args(["-m", "pip", "install", "--quiet", "--only-binary", ":all:", "--target"]).arg(&package);
            output_of(pip.arg(format!("cvc5=={VERSION}")), "")?;
        }
        Ok(Self { package })
    }

    /// The seconds to an answer no longer than the planted program. Two grammars race, one on each core.
    pub fn solve(&self, problem: &Planted, limit: Duration) -> Fallible<Option<f64>> {
        let texts = [grammar::problem(problem, Constants::Any)?, grammar::problem(problem, Constants::Listed)?];
        let mut running = texts.iter().map(|text| self.start(text)).collect::<Fallible<Vec<_>>>()?;
        // Starting Python and reading the problem do not count against cvc5.
        while running.iter_mut().any(Attempt::is_reading) {
            std::thread::sleep(POLL_INTERVAL);
        }
        let deadline = Instant::now() + limit;
        while !running.is_empty() && Instant::now() < deadline {
            std::thread::sleep(POLL_INTERVAL);
            let Some(ended) = running.iter_mut().position(Attempt::has_ended) else { continue };
            let output = std::fs::read_to_string(&running.swap_remove(ended).output)?;
            // If cvc5 rejects a problem, the benchmark is at fault. That must not pass for a problem that cvc5 missed.
            let timed = output
                .trim_start()
                .split_once('\n')
                .and_then(|(seconds, answer)| Some((seconds.parse().ok()?, answer)));
            let (seconds, answer) = timed.ok_or_else(|| format!("cvc5 failed on {}:\n{output}", problem.label()))?;
            eprintln!("cvc5 on {}, after {seconds:.3} s: {}", problem.label(), answer.trim().replace('\n', " "));
            if seconds <= limit.as_secs_f64()
                && answer::instructions(answer).is_some_and(|count| count <= problem.length())
            {
                return Ok(Some(seconds));
            }
        }
        Ok(None)
    }

    fn start(&self, problem: &str) -> Fallible<Attempt> {
        let (mut command, output) = (Command::new("python3"), NamedTempFile::new()?);
        command.arg(in_repository("benches/tools/solve-sygus")).env("PYTHONPATH", &self.package);
        command.stdout(output.reopen()?);
        Ok(Attempt { child: with_input(&mut command, problem)?.spawn()?, output })
    }
}

impl Attempt {
    fn is_reading(&mut self) -> bool {
        !self.has_ended() && self.output.as_file().metadata().is_ok_and(|file| file.len() == 0)
    }

    fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
