//! The options that several commands share.

use clap::Args;
use lanesmith_discover::{Shard, ShardError};
use lanesmith_isa::{Assumption, Assumptions};
use lanesmith_llvm::TargetChoice;
use std::ffi::OsString;
use std::time::Duration;

#[derive(Args, Clone, Default)]
pub struct TargetOptions {
    /// The processor, such as gfx900 or tonga [default: the function's "target-cpu"]
    #[arg(long, value_name = "CPU", value_parser = |name: &str| Ok::<_, String>(name.to_ascii_lowercase()))]
    pub mcpu: Option<String>,
    /// Features, such as +wavefrontsize64 or -real-true16
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    pub mattr: Vec<String>,
    /// The triple, which decides the kernel ABI [default: the file's]
    #[arg(long, value_name = "TRIPLE")]
    pub mtriple: Option<String>,
    /// Do without every hardware assumption: select no rule that needs one, and call a proof that does `unknown`
    #[arg(long)]
    pub strict: bool,
    /// Allow a hardware assumption that is off, such as unsigned_pack_saturates; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub assume: Vec<Assumption>,
}

impl TargetOptions {
    pub fn assumptions(&self) -> Assumptions {
        let named: Assumptions = self.assume.iter().copied().collect();
        if self.strict { named } else { named | Assumptions::sourced() }
    }

    pub fn choice(&self) -> TargetChoice {
        let Self { mcpu, mattr, mtriple, .. } = self.clone();
        TargetChoice { mcpu, mattr, mtriple, assumptions: self.assumptions() }
    }
}

#[derive(Args, Clone)]
pub struct ResultOptions {
    /// Work only on this function; may be repeated
    #[arg(long, value_name = "NAME")]
    pub function: Vec<String>,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct ShardOption {
    /// Do only part I of N, for `table merge` to join [default: the task of a Slurm array]
    #[arg(long, value_name = "I/N", value_parser = |text: &str| Shard::try_from(text.to_owned()))]
    shard: Option<Shard>,
}

impl ShardOption {
    pub fn get(&self) -> Result<Option<Shard>, ShardError> {
        self.shard.map_or_else(Shard::of_slurm_task, |shard| Ok(Some(shard)))
    }
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    /// This many seconds mean no limit, and can still be added to the clock.
    const UNLIMITED: f64 = 1e9;
    let seconds =
        text.parse::<f64>().ok().filter(|seconds| *seconds > 0.0).ok_or("expected a number of seconds above 0")?;
    Ok(Duration::from_secs_f64(seconds.min(UNLIMITED)))
}

/// Doubles the dash of `-mcpu` and its kin, up to the `--` after which flags belong to llc.
pub fn with_llc_spellings(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut ours = true;
    let respell = |argument: OsString| {
        ours &= argument != "--";
        let text = argument
            .to_str()
            .filter(|text| ours && ["-mcpu", "-mattr", "-mtriple"].contains(&text.split('=').next().unwrap_or(text)));
        text.map(|text| format!("-{text}").into()).unwrap_or(argument)
    };
    arguments.map(respell).collect()
}
