//! What `table regen` makes a table from.

use crate::console;
use crate::failure::{Failure, Fallible};
use crate::files::{Content, TextFile};
use crate::tables::Cost;
use lanesmith_synth::{Cache, Stage, digest};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::Command;

const FORMAT_VERSION: u32 = 1;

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
    pub processors: Vec<String>,
    /// Candidates for each search.
    pub budget: u64,
    /// How many of its cones are searched on each processor, in order of expected gain.
    #[serde(default)]
    pub most_cones: Option<usize>,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Recipe {
    pub fn read(file: &TextFile) -> Fallible<Self> {
        let options = ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
        let recipe = options.from_str::<Self>(&file.text);
        let version =
            recipe.as_ref().map(|own| own.version).or(options.from_str(&file.text).map(|own: Header| own.version));
        match version {
            Ok(version) if version != FORMAT_VERSION => Err(Failure::new(format!(
                "{}: the recipe has format version {version}, and this lanesmith reads version {FORMAT_VERSION}",
                file.name
            ))),
            _ => recipe.map_err(|error| file.ron_failure(&error)),
        }
    }
}

impl Input {
    pub fn modules(&self, folder: &Path, cache: &Cache) -> Fallible<Vec<TextFile>> {
        let path = folder.join(&self.path);
        self.check_package(&path)?;
        let mut paths: Vec<_> = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.retain(|own| own.extension().is_some_and(|extension| extension == "ll" || extension == "bc"));
        paths.sort();
        paths.extend((!path.is_dir()).then_some(path));
        paths
            .iter()
            .map(|path| {
                if self.through.is_empty() {
                    TextFile::read(path, Content::Ir)
                } else {
                    self.filtered(folder, path, cache)
                }
            })
            .collect()
    }

    fn check_package(&self, path: &Path) -> Fallible<()> {
        let Some((name, version)) = &self.package else { return Ok(()) };
        if !path.exists() {
            return Err(Failure::new(format!("{} is missing: install the package {name} {version}", path.display())));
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

    fn filtered(&self, folder: &Path, path: &Path, cache: &Cache) -> Fallible<TextFile> {
        let (name, command) = (path.display().to_string(), self.through.join(" "));
        let input = std::fs::read(path).map_err(|error| Failure::new(format!("cannot read {name}: {error}")))?;
        let scripts = self.through.iter().map(|word| std::fs::read(folder.join(word)).unwrap_or_default());
        let text = cache.get_or_try(
            Stage::Input,
            &digest([input, command.clone().into_bytes()].into_iter().chain(scripts)),
            || {
                let output = std::path::absolute(path).and_then(|path| {
                    Command::new(&self.through[0]).args(&self.through[1..]).arg(path).current_dir(folder).output()
                });
                match output.map_err(|error| Failure::new(format!("cannot run `{command}`: {error}")))? {
                    output if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
                    output => Err(Failure::new(format!(
                        "`{command}` failed: {}",
                        String::from_utf8_lossy(&output.stderr).trim()
                    ))),
                }
            },
        );
        Ok(TextFile::new(format!("{name} (through `{command}`)"), text?))
    }
}
