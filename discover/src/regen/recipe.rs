//! The inputs and limits from which `table regen` makes a table.

use crate::cache::{Cache, Stage};
use crate::error::{DiscoverError, RiskyAction};
use crate::grid::Grid;
use crate::target_name::named_target;
use itertools::Itertools;
use lanesmith_files::digest;
use lanesmith_files::{self as files, Content, FileError, TextFile};
use lanesmith_isa::{CostModel, Target};
use lanesmith_report::console;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const FORMAT_VERSION: u32 = 2;
/// These scripts are built in, so that the shipped recipe runs nothing from its folder.
const LEAF_FUNCTIONS: &str = include_str!("../../tools/leaf-functions");
const REAL_KERNELS: &str = include_str!("../../tools/real-kernels");

/// A recipe's paths are relative to the folder that holds the recipe.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recipe {
    version: u32,
    pub table: PathBuf,
    pub cost: CostModel,
    /// The limit on the operations of a rule's pattern.
    pub most_operations: usize,
    pub proof_seconds: u32,
    /// The processors from whose opcodes rules are derived.
    #[serde(default)]
    pub opcodes_of: Vec<String>,
    pub inputs: Vec<Input>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Input {
    /// A module, or a folder of them.
    #[serde(default)]
    path: Option<PathBuf>,
    /// Made-up functions, in place of a module.
    #[serde(default)]
    pub operations: Option<Grid>,
    /// The processor to build the kernels of Debian's packages for, in place of a module.
    #[serde(default)]
    kernels: Option<String>,
    /// The Debian package that has the path, and its version.
    #[serde(default)]
    package: Option<(String, String)>,
    /// A command that is given the path and prints the module to use.
    #[serde(default)]
    through: Vec<String>,
    /// Use only the small straight-line functions of the module, after inlining.
    #[serde(default)]
    leaf_functions: Option<LeafFunctions>,
    pub processors: Vec<String>,
    /// How many candidates each search tries. With none, the input only judges rules.
    pub budget: u64,
    /// How many of the input's cones are searched on each processor, in order of expected gain.
    #[serde(default)]
    pub most_cones: Option<usize>,
    /// The cost of the dearest cone that is searched.
    #[serde(default)]
    pub dearest: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
enum LeafFunctions {
    All,
    /// Only the functions without float arithmetic.
    Integer,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Recipe {
    pub fn read(file: &TextFile) -> Result<Self, DiscoverError> {
        let options = ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
        let (recipe, header) = (options.from_str::<Self>(&file.text), options.from_str::<Header>(&file.text));
        match recipe.as_ref().map(|recipe| recipe.version).or(header.map(|header| header.version)) {
            Ok(found) if !(1..=FORMAT_VERSION).contains(&found) => {
                let file = file.name.clone();
                Err(DiscoverError::Version { file, kind: "recipe", found, supported: FORMAT_VERSION })
            }
            _ => recipe.map_err(|error| file.ron_error(&error).into()),
        }
    }

    /// The first command that the recipe would run, or else its writing outside its folder.
    pub fn risky_action(&self, folder: &Path) -> Option<RiskyAction> {
        let command = self.inputs.iter().map(|input| &input.through).find(|words| !words.is_empty());
        let places = files::resolved(&folder.join(&self.table)).and_then(|table| Ok((table, files::resolved(folder)?)));
        let leaves_folder = places.is_ok_and(|(table, folder)| !table.starts_with(folder));
        command.cloned().map(RiskyAction::Run).or(leaves_folder.then(|| RiskyAction::WriteOutside(self.table.clone())))
    }
}

impl Input {
    pub fn modules(&self, folder: &Path, cache: &Cache) -> Result<Vec<TextFile>, DiscoverError> {
        let path = match (&self.path, self.operations, &self.kernels) {
            (Some(path), None, None) => folder.join(path),
            (None, Some(_), None) => return Ok(Vec::new()),
            (None, None, Some(processor)) => return kernels(processor, cache),
            _ => return Err(DiscoverError::NoSource),
        };
        self.check_package(&path)?;
        let mut paths: Vec<_> = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.retain(|file| file.extension().is_some_and(|extension| extension == "ll" || extension == "bc"));
        paths.sort();
        paths.extend((!path.is_dir()).then_some(path));
        let mut modules = Vec::new();
        for path in &paths {
            let file = match (&self.through[..], self.leaf_functions) {
                ([], None) => TextFile::read(path, Content::Ir)?,
                ([], Some(kind)) => {
                    // `-I` keeps Python from importing modules of the folder.
                    let mut words = ["python3", "-I", "-c", LEAF_FUNCTIONS].map(str::to_owned).to_vec();
                    words.extend((kind == LeafFunctions::Integer).then(|| "--integer".into()));
                    filtered(&words, "leaf_functions", folder, path, cache)?
                }
                (words, None) => filtered(words, &words.join(" "), folder, path, cache)?,
                (_, Some(_)) => return Err(DiscoverError::TwoFilters),
            };
            modules.extend(file.into_modules(None, &[])?);
        }
        Ok(modules)
    }

    pub fn targets(&self) -> Result<Vec<Target>, DiscoverError> {
        let targets = self.processors.iter().map(|name| named_target(name)).collect::<Result<Vec<_>, _>>()?;
        if targets.is_empty() { Err(DiscoverError::NoProcessor) } else { Ok(targets) }
    }

    fn check_package(&self, path: &Path) -> Result<(), DiscoverError> {
        let Some((name, version)) = &self.package else { return Ok(()) };
        if !path.exists() {
            return Err(DiscoverError::MissingPackage {
                path: path.into(),
                name: name.clone(),
                version: version.clone(),
            });
        }
        let query = Command::new("dpkg-query").args(["-W", "-f=${Version}", "--", name]).output();
        let installed = query
            .ok()
            .filter(|output| output.status.success())
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
        if let Some(installed) = installed.filter(|installed| installed != version) {
            console::note(format!(
                "warning: the recipe names {name} {version}, but {installed} is installed, so the table may differ"
            ));
        }
        Ok(())
    }
}

/// The modules that `real-kernels` builds, in a folder that is then deleted.
fn kernels(processor: &str, cache: &Cache) -> Result<Vec<TextFile>, DiscoverError> {
    let (name, label) = (named_target(processor)?.name(), "real-kernels");
    let texts: Vec<(String, String)> = cache.get_or_try(Stage::Input, &digest([REAL_KERNELS, name]), || {
        let cannot_run = |cause| DiscoverError::CannotRun { command: label.into(), cause };
        let folder = tempfile::tempdir().map_err(cannot_run)?;
        let words = ["python3", "-I", "-c", REAL_KERNELS, ".", "--only-ir", "--mcpu", name];
        succeeded(Command::new(words[0]).args(&words[1..]).current_dir(&folder).output(), label)?;
        let paths = folder.path().join(name).read_dir().map_err(cannot_run)?.flatten().map(|entry| entry.path());
        // The folder's name differs from run to run, and must not get into the job's identity.
        let place = folder.path().canonicalize().map_err(cannot_run)?.display().to_string();
        let read = |path: PathBuf| {
            let text = std::fs::read_to_string(&path)?.replace(&place, "");
            Ok((path.file_name().unwrap_or_default().display().to_string(), text))
        };
        paths.sorted().map(read).collect::<Result<_, _>>().map_err(cannot_run)
    })?;
    Ok(texts.into_iter().map(|(name, text)| TextFile::new(name, text)).collect())
}

/// The standard output of a command. Messages call the command `label`.
fn succeeded(output: std::io::Result<Output>, label: &str) -> Result<String, DiscoverError> {
    let output = output.map_err(|cause| DiscoverError::CannotRun { command: label.into(), cause })?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr).trim().into();
        return Err(DiscoverError::FilterFailed { command: label.into(), stderr });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The module that a command prints when it is given `path`. Messages call the command `label`.
fn filtered(
    words: &[String],
    label: &str,
    folder: &Path,
    path: &Path,
    cache: &Cache,
) -> Result<TextFile, DiscoverError> {
    let scripts: Vec<_> = words.iter().map(|word| folder.join(word)).filter(|script| script.is_file()).collect();
    scripts.iter().map(PathBuf::as_path).chain([path]).try_for_each(files::protect)?;
    let name = path.display();
    let input = std::fs::read(path).map_err(|cause| FileError::Read { file: name.to_string(), cause })?;
    let scripts = scripts.iter().map(|script| std::fs::read(script).unwrap_or_default());
    let key = digest([input, words.join(" ").into_bytes()].into_iter().chain(scripts));
    let text = cache.get_or_try(Stage::Input, &key, || {
        let output = std::path::absolute(path)
            .and_then(|path| Command::new(&words[0]).args(&words[1..]).arg(path).current_dir(folder).output());
        succeeded(output, label)
    });
    Ok(TextFile::new(format!("{name} (through `{label}`)"), text?))
}
