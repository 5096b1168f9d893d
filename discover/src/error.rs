//! Why a discovery, a regeneration or a merge cannot go on.

use crate::shard::Shard;
use lanesmith_files::FileError;
use lanesmith_ir::Problem;
use lanesmith_isa::TargetError;
use lanesmith_llvm::{AssemblyError, LlcError, TargetChoiceError, Unmodelled};
use lanesmith_patterns::RuleError;
use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum DiscoverError {
    #[error("no file defines a function")]
    NoFunction,
    #[error("no file defines `{0}`")]
    UndefinedFunction(String),
    #[error("{file}: the {kind} has format version {found}, and this lanesmith reads up to version {supported}")]
    Version { file: String, kind: &'static str, found: u32, supported: u32 },

    #[error("there is no patterns/recipe.ron here; name a recipe with --recipe")]
    NoRecipe,
    #[error("{path} would {action}; if you trust it, name it with --recipe {path}", path = recipe.display())]
    UntrustedRecipe { recipe: PathBuf, action: RiskyAction },
    #[error("an input of the recipe has no processor")]
    NoProcessor,
    #[error("an input of the recipe has both `through` and `leaf_functions`")]
    TwoFilters,
    #[error("an input of the recipe must have exactly one of `path`, `operations` and `kernels`")]
    NoSource,
    #[error("{} is missing: install the package {name} {version}", path.display())]
    MissingPackage { path: PathBuf, name: String, version: String },
    #[error("cannot run `{command}`: {cause}")]
    CannotRun { command: String, cause: io::Error },
    #[error("`{command}` failed: {stderr}")]
    FilterFailed { command: String, stderr: String },

    #[error(
        "cannot write shard {shard} to {}, which holds {}. With --shard or in a Slurm array, give each shard a file of \
         its own, and join them with `lanesmith table merge`",
        path.display(),
        occupant.map_or("something other than a shard".into(), |other| format!("shard {other}"))
    )]
    Occupied { shard: Shard, path: PathBuf, occupant: Option<Shard> },
    #[error("{cause}\nThis shard is in {} instead.", spare.display())]
    StoredElsewhere { cause: Box<DiscoverError>, spare: PathBuf },
    #[error("cannot write {0}: it is also an input")]
    OutputIsShard(String),
    #[error(
        "{file} and {first} are not shards of one job: their inputs, options, number of shards or lanesmith differ"
    )]
    DifferentJobs { file: String, first: String },
    #[error("{}", missing_shards(.0))]
    MissingShards(Vec<Shard>),
    #[error("{file}: an earlier file has another rule called `{name}`")]
    NameClash { file: String, name: String },
    #[error(transparent)]
    StoredRule(#[from] RuleError),
    #[error("a fragment cannot be read: {0}")]
    StoredFragment(#[from] FragmentError),

    #[error(transparent)]
    Assumption(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error(transparent)]
    TargetChoice(#[from] TargetChoiceError),
    #[error(transparent)]
    Unmodelled(#[from] Unmodelled),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Assembly(#[from] AssemblyError),
    #[error(transparent)]
    Llc(#[from] LlcError),
}

/// Something that a recipe may do only if the user named the recipe.
#[derive(Debug, thiserror::Error)]
pub enum RiskyAction {
    #[error("run `{}`", .0.join(" "))]
    Run(Vec<String>),
    #[error("write {}, outside its folder", .0.display())]
    WriteOutside(PathBuf),
}

/// Why the text of a fragment gives no function, or the function no code.
#[derive(Debug, thiserror::Error)]
pub enum FragmentError {
    #[error("it defines no function")]
    NoFunction,
    #[error("{}", .0.message)]
    Refused(#[from] Problem),
}

fn missing_shards(shards: &[Shard]) -> String {
    let name = |&Shard { index, count }: &Shard| match index {
        0 => format!("0/{count} (or {count}/{count}, if they count from 1)"),
        _ => format!("{index}/{count}"),
    };
    match &shards.iter().map(name).collect::<Vec<_>>()[..] {
        [one] => format!("shard {one} is missing"),
        many => format!("{} shards are missing: {:.2000}", many.len(), many.join(", ")),
    }
}
