//! What `table regen` makes a table from.

use crate::selection::Cost;
use anyhow::{Result, anyhow};
use lanesmith_files::{self as files, Content, TextFile};
use lanesmith_report::console;
use lanesmith_synth::{Cache, Stage, digest};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::Command;

const FORMAT_VERSION: u32 = 1;
/// Built in, so that the shipped recipe runs nothing from its folder.
const LEAF_FUNCTIONS: &str = include_str!("../../../benches/tools/leaf-functions");

/// Its paths are relative to its own folder.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    version: u32,
    pub table: PathBuf,
    pub cost: Cost,
    /// In the pattern of a rule.
    pub most_operations: usize,
    pub proof_seconds: u32,
    #[serde(default)]
    pub opcodes_of: Vec<String>,
    pub inputs: Vec<Input>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// A module, or a folder of them.
    path: PathBuf,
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
    /// Candidates for each search.
    pub budget: u64,
    /// How many of its cones are searched on each processor, in order of expected gain.
    #[serde(default)]
    pub most_cones: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
enum LeafFunctions {
    All,
    /// Those without float arithmetic.
    Integer,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Recipe {
    pub fn read(file: &TextFile) -> Result<Self> {
        let options = ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
        let recipe = options.from_str::<Self>(&file.text);
        let version =
            recipe.as_ref().map(|own| own.version).or(options.from_str(&file.text).map(|own: Header| own.version));
        match version {
            Ok(version) if version != FORMAT_VERSION => Err(anyhow!(
                "{}: the recipe has format version {version}, and this lanesmith reads version {FORMAT_VERSION}",
                file.name
            )),
            _ => recipe.map_err(|error| file.ron_error(&error).into()),
        }
    }

    /// What the recipe would do that only one that the user has named may: run a command, or write outside its folder.
    pub fn liberty(&self, folder: &Path) -> Option<String> {
        let command = self.inputs.iter().map(|input| &input.through).find(|words| !words.is_empty());
        let places = files::resolved(&folder.join(&self.table)).and_then(|table| Ok((table, files::resolved(folder)?)));
        let leaves_folder = places.is_ok_and(|(table, folder)| !table.starts_with(folder));
        let writes = leaves_folder.then(|| format!("write {}, outside its folder", self.table.display()));
        command.map(|words| format!("run `{}`", words.join(" "))).or(writes)
    }
}

impl Input {
    pub fn modules(&self, folder: &Path, cache: &Cache) -> Result<Vec<TextFile>> {
        let path = folder.join(&self.path);
        self.check_package(&path)?;
        let mut paths: Vec<_> = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.retain(|own| own.extension().is_some_and(|extension| extension == "ll" || extension == "bc"));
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
                (_, Some(_)) => {
                    return Err(anyhow!("an input of the recipe has both `through` and `leaf_functions`"));
                }
            };
            modules.extend(file.into_modules(None, &[])?);
        }
        Ok(modules)
    }

    fn check_package(&self, path: &Path) -> Result<()> {
        let Some((name, version)) = &self.package else { return Ok(()) };
        if !path.exists() {
            return Err(anyhow!("{} is missing: install the package {name} {version}", path.display()));
        }
        let query = Command::new("dpkg-query").args(["-W", "-f=${Version}", "--", name]).output();
        let installed =
            query.ok().filter(|own| own.status.success()).map(|own| String::from_utf8_lossy(&own.stdout).into_owned());
        if let Some(installed) = installed.filter(|installed| installed != version) {
            console::note(format!(
                "warning: the recipe names {name} {version}, but {installed} is installed, so the table may differ"
            ));
        }
        Ok(())
    }
}

/// What a command prints for this module. Messages call the command `label`.
fn filtered(words: &[String], label: &str, folder: &Path, path: &Path, cache: &Cache) -> Result<TextFile> {
    let scripts: Vec<_> = words.iter().map(|word| folder.join(word)).filter(|script| script.is_file()).collect();
    scripts.iter().map(PathBuf::as_path).chain([path]).try_for_each(files::protect)?;
    let name = path.display();
    let input = std::fs::read(path).map_err(|error| anyhow!("cannot read {name}: {error}"))?;
    let scripts = scripts.iter().map(|script| std::fs::read(script).unwrap_or_default());
    let key = digest([input, words.join(" ").into_bytes()].into_iter().chain(scripts));
    let text = cache.get_or_try(Stage::Input, &key, || {
        let output = std::path::absolute(path)
            .and_then(|path| Command::new(&words[0]).args(&words[1..]).arg(path).current_dir(folder).output());
        match output.map_err(|error| anyhow!("cannot run `{label}`: {error}"))? {
            output if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            output => Err(anyhow!("`{label}` failed: {}", String::from_utf8_lossy(&output.stderr).trim())),
        }
    });
    Ok(TextFile::new(format!("{name} (through `{label}`)"), text?))
}
