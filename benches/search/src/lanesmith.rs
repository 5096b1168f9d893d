//! The `lanesmith` command, run as a user runs it.

use crate::Fallible;
use crate::process::{in_repository, run};
use serde::Deserialize;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

const BAD_USAGE: i32 = 2;

#[derive(Clone)]
pub struct Lanesmith {
    program: PathBuf,
    timeout: Duration,
    assumption: Option<String>,
}

/// The report of `synth --json` on one function.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    pub status: String,
    pub reason: Option<String>,
    pub instructions: Option<u32>,
    pub seconds_to_best: Option<f64>,
    pub minimal: bool,
    pub lower_bound: u32,
    pub space: Space,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Space {
    pub opcodes: Vec<String>,
    pub all_modelled_opcodes: bool,
}

impl Answer {
    pub fn proved_length(&self) -> Option<u32> {
        self.instructions.filter(|_| self.status == "proved")
    }

    pub fn reaches(&self, length: u32) -> bool {
        self.proved_length().is_some_and(|proved| proved <= length)
    }

    /// The seconds to a proved program of at most this length.
    pub fn seconds_to(&self, length: u32) -> Option<f64> {
        self.seconds_to_best.filter(|_| self.reaches(length))
    }

    /// The fewest instructions that the answer says any program needs.
    pub fn claimed_least(&self) -> u32 {
        self.instructions.filter(|_| self.minimal).unwrap_or(0).max(self.lower_bound)
    }

    /// The program's length, or the reason why there is no proved program.
    pub fn summary(&self) -> String {
        match (self.proved_length(), &self.reason) {
            (Some(length), _) => length.to_string(),
            (None, Some(reason)) => format!("{}: {reason}", self.status),
            (None, None) => self.status.clone(),
        }
    }
}

impl Lanesmith {
    /// Builds the repository's program, unless another is given.
    pub fn new(program: Option<PathBuf>, timeout: Duration) -> Fallible<Self> {
        Ok(Self { program: program.map_or_else(build, Ok)?, timeout, assumption: None })
    }

    /// The same program with another time for each problem.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// The same program, with an assumption that is off by default.
    pub fn assuming(&self, assumption: Option<&str>) -> Self {
        Self { assumption: assumption.map(String::from), ..self.clone() }
    }

    /// Searches one function of the module, until the time is up or `stop_at` instructions are reached.
    pub fn synth(&self, module: &str, function: &str, mcpu: &str, stop_at: Option<u32>) -> Fallible<Answer> {
        let mut command = Command::new(&self.program);
        command.args(["synth", "-", "--function", function, "--mcpu", mcpu]);
        command.args(["--cost", "instructions", "--base-only", "--json"]);
        command.arg(format!("--timeout={}", self.timeout.as_secs_f64()));
        command.args(stop_at.map(|length| format!("--stop-at={length}")));
        command.args(self.assumption.iter().map(|name| format!("--assume={name}")));
        let output = run(&mut command, module)?;
        let errors = String::from_utf8_lossy(&output.stderr);
        let answer: Answer = match serde_json::from_slice(&output.stdout) {
            Ok(answer) => answer,
            Err(_) if output.status.code() == Some(BAD_USAGE) => return Err(format!("{command:?}:\n{errors}").into()),
            Err(_) => {
                eprint!("{errors}");
                Answer { status: "crashed".into(), reason: Some(output.status.to_string()), ..Answer::default() }
            }
        };
        if answer.proved_length().is_some() && answer.seconds_to_best.is_none() {
            return Err(format!("{} does not report `seconds_to_best`", self.program.display()).into());
        }
        eprintln!("{function} on {mcpu}: {}", answer.summary());
        Ok(answer)
    }
}

/// Cargo says where the program is, since its target folder can be moved.
fn build() -> Fallible<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--package", "lanesmith", "--message-format=json-render-diagnostics"]);
    let output = run(cargo.current_dir(in_repository("")).stderr(Stdio::inherit()), "")?;
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>().flatten();
    let built = messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from)).last();
    Ok(built.filter(|_| output.status.success()).ok_or("cannot build lanesmith")?)
}
