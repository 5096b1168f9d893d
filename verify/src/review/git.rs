//! The lit tests that have changed in a checkout.

use super::comparison::{Comparison, Subject};
use super::old::OldVersion;
use super::shorter::ShorterSearch;
use crate::{CodeSource, Verifier, VerifyError, invocations};
use lanesmith_files::TextFile;
use lanesmith_ir::Module;
use lanesmith_llvm::{Invocation, lit};
use lanesmith_report::Exit;
use rayon::prelude::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// One module of a changed test.
struct Test {
    old: Option<OldVersion>,
    source: TextFile,
    module: Module,
}

fn git<S: AsRef<OsStr>>(folder: &Path, arguments: impl IntoIterator<Item = S>) -> Result<Vec<u8>, VerifyError> {
    let output = Command::new("git").current_dir(folder).args(arguments).output();
    let output = output.map_err(|cause| VerifyError::Git(format!("cannot run git: {cause}")))?;
    let complaint =
        || String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().replace("fatal", "git");
    if output.status.success() { Ok(output.stdout) } else { Err(VerifyError::Git(complaint())) }
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

struct Checkout {
    top: PathBuf,
    /// The last commit that `HEAD` shares with the base, so that the base's own later changes do not count.
    fork: String,
}

impl Checkout {
    fn open(base: &str) -> Result<Self, VerifyError> {
        let top = path_of(git(Path::new("."), ["rev-parse", "--show-toplevel"])?.trim_ascii_end());
        let fork = git(&top, ["merge-base", "--end-of-options", base, "HEAD"])
            .map_err(|error| VerifyError::NoBase { base: base.into(), cause: error.to_string() })?;
        Ok(Self { top, fork: String::from_utf8_lossy(&fork).trim().into() })
    }

    /// Each file that is changed, renamed or new in the work tree, with the name that it had.
    fn changed(&self) -> Result<Vec<(PathBuf, Option<PathBuf>)>, VerifyError> {
        let listed = git(
            &self.top,
            ["diff", "--name-status", "-z", "--find-renames", "--diff-filter=AMRT", "--no-relative", &self.fork, "--"],
        )?;
        let (mut fields, mut files) = (listed.split(|byte| *byte == 0), Vec::new());
        while let (Some(status), Some(first)) = (fields.next(), fields.next().map(path_of)) {
            files.push(match status.first() {
                Some(b'R') => (fields.next().map(path_of).unwrap_or_default(), Some(first)),
                Some(b'M') => (first.clone(), Some(first)),
                _ => (first, None),
            });
        }
        let untracked = git(&self.top, ["ls-files", "-z", "--others", "--exclude-standard", "--", "*.ll"])?;
        files.extend(
            untracked.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(|name| (path_of(name), None)),
        );
        // A link in a pull request could lead to any file of the machine.
        files.retain(|(path, _)| self.top.join(path).symlink_metadata().is_ok_and(|found| found.is_file()));
        files.sort();
        Ok(files)
    }

    fn old_file(&self, path: &Path, name: &str) -> Result<TextFile, VerifyError> {
        let object = [self.fork.as_bytes(), b":", path.as_os_str().as_bytes()].concat();
        Ok(TextFile::of_bytes(
            git(&self.top, ["cat-file".as_ref(), "blob".as_ref(), OsStr::from_bytes(&object)])?,
            &format!("the old {name}"),
        )?)
    }

    /// Nothing for a test of another target or tool.
    fn tests(&self, path: &Path, was: Option<&Path>) -> Result<Vec<Test>, VerifyError> {
        let name = path.display().to_string();
        let file = TextFile::new(&name, TextFile::read_output(&self.top.join(path))?.text);
        let names_target =
            |run: &Invocation| run.target.mtriple.as_deref().is_none_or(|triple| triple.starts_with("amdg"));
        let is_for_amdgpu =
            file.text.contains("amdgcn") || file.text.contains("triple=amdgpu") || file.text.contains("-mcpu=gfx");
        if !is_for_amdgpu || !lit::invocations(&file.text).iter().any(names_target) {
            return Ok(Vec::new());
        }
        let test = |source: TextFile| {
            let old = was.map(|was| self.old_file(was, &name)).transpose()?;
            // An old version that cannot be read leaves every block to be checked.
            let old = old.and_then(|old| OldVersion::of_test(old.module_like(&source).ok()?).ok());
            Ok(Test { old, module: source.module()?, source })
        };
        file.into_modules(None, &[])?.into_iter().map(test).collect()
    }
}

/// Checks the blocks of CHECK lines that differ from those at `base`, in the checkout around the current folder. `given`
/// has the user's options.
pub fn review_checkout(
    base: &str,
    given: &Invocation,
    timeout: Duration,
    search: Option<&ShorterSearch>,
) -> Result<Comparison, VerifyError> {
    let (checkout, mut comparison) = (Checkout::open(base)?, Comparison::default());
    let (mut files, mut subjects) = (checkout.changed()?, Vec::new());
    let has_extension = |path: &Path, wanted: &str| path.extension().is_some_and(|extension| extension == wanted);
    for (path, _) in
        files.iter().filter(|(path, _)| has_extension(path, "mir") && path.iter().any(|part| part == "AMDGPU"))
    {
        comparison.skipped.push((path.display().to_string(), "the CHECK lines of a MIR test are not checked".into()));
        comparison.exit = Exit::Undecided;
    }
    files.retain(|(path, _)| has_extension(path, "ll"));
    let read: Vec<_> = files
        .par_iter()
        .map(|(path, was)| (path.display().to_string(), checkout.tests(path, was.as_deref())))
        .collect();
    for (name, tests) in &read {
        tests.as_ref().err().into_iter().for_each(|error| comparison.fail(name, error));
        for Test { old, source, module } in tests.iter().flatten() {
            // With --mcpu, a test may have no RUN line to check.
            let Ok(invocations) = invocations(source, given, true) else { continue };
            let new = Verifier { source, module, code_source: CodeSource::CheckLines, timeout };
            subjects.push(Subject {
                file: Some(name),
                old: old.as_ref(),
                new,
                invocations,
                definitions: module.definitions.iter().collect(),
            });
        }
    }
    comparison.add(&subjects, search)?;
    Ok(comparison)
}
