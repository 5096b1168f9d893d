//! Opens the old and the new version of a file of assembly.

use crate::VerifyError;
use lanesmith_files::{Content, TextFile};
use lanesmith_llvm::{Assembly, AssemblyError, TargetChoice};
use lanesmith_report::console;
use std::path::Path;

/// `asker` is whatever has chosen the processor, with a verb.
fn open(text: TextFile, path: &Path, choice: &TargetChoice, asker: &str) -> Result<Assembly, AssemblyError> {
    let opened = Assembly::of_text(TextFile::new(&text.name, text.text.clone()), path.parent().unwrap_or(path), choice);
    match (opened, text.text.lines().position(|line| line.trim_start().starts_with(".amdgcn_target"))) {
        (Err(AssemblyError::OtherTarget { stated, asked, .. }), Some(index)) => {
            Err(text.error_at(index as u32 + 1, 0, format!("the file is for {stated}, but {asker} for {asked}")).into())
        }
        (opened, _) => opened,
    }
}

/// Both versions of each processor's part, once `llvm-mc` has accepted them. The old file has been read already. A code
/// object is refused, since its listing lacks the data.
pub fn open_versions(
    old: TextFile,
    paths: [&Path; 2],
    choice: &TargetChoice,
) -> Result<Vec<[Assembly; 2]>, VerifyError> {
    let mcpu = choice.mcpu.as_deref();
    let (old, new) =
        (old.device_assemblies(mcpu)?, TextFile::read(paths[1], Content::Assembly)?.device_assemblies(mcpu)?);
    if old.len() != new.len() {
        let [old, new] = paths.map(|path| path.display().to_string());
        return Err(VerifyError::UnequalBundles(old, new));
    }
    let both = |(old, new)| {
        let old = open(old, paths[0], choice, "the options ask")?;
        let asker = if mcpu.is_some() { "the options ask".into() } else { format!("{} is", old.name) };
        let choice = TargetChoice {
            mcpu: Some(mcpu.map_or_else(|| old.file.listing.target.id(), str::to_owned)),
            ..choice.clone()
        };
        let new = open(new, paths[1], &choice, &asker)?;
        let (first, second) = rayon::join(|| old.check(), || new.check());
        first?.into_iter().chain(second?).for_each(|unchecked| console::note(format!("note: {unchecked}")));
        Ok([old, new])
    };
    old.into_iter().zip(new).map(both).collect()
}
