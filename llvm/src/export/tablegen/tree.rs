//! The user's LLVM sources: their records, and TableGen's verdict on new patterns in them.

use crate::records::{Records, RecordsError};
use crate::{Llc, LlcError};
use lanesmith_files::{FileError, TextFile};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Each run over the whole target takes some tens of seconds.
const TIME_LIMIT: Duration = Duration::from_secs(900);
const TARGET: &str = "lib/Target/AMDGPU";
const PATTERNS: &str = "LanesmithPatterns.td";

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("{} is no LLVM tree: it has no {TARGET}/AMDGPU.td, also not under llvm/", .0.display())]
    NoTree(PathBuf),
    #[error("{0}\nThat is without any new pattern. Name the llvm-tblgen of the tree's own release with --tblgen")]
    Unreadable(String),
    #[error("cannot make a scratch folder: {0}")]
    Scratch(#[from] std::io::Error),
    #[error(transparent)]
    Records(#[from] RecordsError),
    #[error(transparent)]
    Llc(#[from] LlcError),
    #[error(transparent)]
    File(#[from] FileError),
}

/// What TableGen says of one line of the new patterns.
pub struct Remark {
    pub line: usize,
    pub message: String,
}

pub struct LlvmTree {
    /// The folder `llvm`.
    root: PathBuf,
    tblgen: Llc,
    pub(crate) records: Records,
}

/// The remarks of this severity. One on a record of a multiclass has the line of its `def`.
fn remarks(output: &str, severity: &str) -> Vec<Remark> {
    let remark = |line: &str| {
        let (place, message) = line.split_once(&format!(": {severity}: "))?;
        let line = place.split_once(&format!("{PATTERNS}:"))?.1.split(':').next()?.parse().ok()?;
        Some(Remark { line, message: format!("{:.200}", message.trim_start_matches("Skipped pattern: ")) })
    };
    output.lines().filter_map(remark).collect()
}

impl LlvmTree {
    /// `folder` is the checkout or its folder `llvm`. TableGen is `asked`, else `$LLVM_TBLGEN`, else the one beside llc.
    pub fn open(folder: &Path, asked: Option<&Path>, llc: &Llc) -> Result<Self, TreeError> {
        let root = [folder.to_owned(), folder.join("llvm")]
            .into_iter()
            .find(|root| root.join(TARGET).join("AMDGPU.td").is_file());
        let root = std::path::absolute(root.ok_or_else(|| TreeError::NoTree(folder.into()))?)?;
        let tblgen = llc.companion("llvm-tblgen", "LLVM_TBLGEN", asked)?.within(TIME_LIMIT);
        let (mut tree, scratch) = (Self { root, tblgen, records: Records::default() }, tempfile::tempdir()?);
        let dump = scratch.path().join("records.json");
        tree.run("--dump-json", &tree.root.join(TARGET).join("AMDGPU.td"), &dump)?
            .map_err(|complaint| TreeError::Unreadable(complaint.to_string()))?;
        tree.records = Records::of_stream(std::fs::File::open(dump)?, folder.display().to_string())?;
        Ok(tree)
    }

    fn run(&self, action: &str, input: &Path, output: &Path) -> Result<Result<String, crate::Complaint>, LlcError> {
        let includes = ["include", TARGET].map(|folder| format!("-I={}", self.root.join(folder).display()));
        let files = [input.display().to_string(), format!("-o={}", output.display())];
        let flags = action.split(' ').map(str::to_owned).chain(includes).chain(files);
        Ok(self.tblgen.run(&"", 1, &Vec::from_iter(flags))?.map(|[_, stderr]| stderr))
    }

    /// Builds one selector with the new patterns. Gives TableGen's warnings on them, or else its errors.
    fn build(&self, action: &str, main: &str, patterns: &str) -> Result<Result<Vec<Remark>, Vec<Remark>>, TreeError> {
        let scratch = tempfile::tempdir()?;
        let input = scratch.path().join(PATTERNS);
        // The `include` shares the first line, so that lines count as in the patterns.
        std::fs::write(&input, format!("include \"{main}\" {patterns}"))?;
        match self.run(action, &input, &scratch.path().join("selector.inc"))? {
            Ok(warnings) => Ok(Ok(remarks(&warnings, "warning"))),
            Err(complaint) => match remarks(&complaint.stderr, "error") {
                errors if errors.is_empty() => Err(TreeError::Unreadable(complaint.to_string())),
                errors => Ok(Err(errors)),
            },
        }
    }

    /// Gives the patterns that GlobalISel skips, or else the errors of either selector.
    pub(super) fn check(&self, patterns: &str) -> Result<Result<Vec<Remark>, Vec<Remark>>, TreeError> {
        let (dag, global) = rayon::join(
            || self.build("-gen-dag-isel", "AMDGPU.td", patterns),
            || self.build("-gen-global-isel -warn-on-skipped-patterns", "AMDGPUGISel.td", patterns),
        );
        match dag? {
            Ok(_) => global,
            errors => Ok(errors),
        }
    }

    /// The text of a file of the target.
    pub(super) fn text_of(&self, name: &str) -> Result<String, FileError> {
        TextFile::read_output(&self.root.join(TARGET).join(name)).map(|file| file.text)
    }

    pub(super) fn has_test(&self, name: &str) -> bool {
        self.root.join("test/CodeGen/AMDGPU").join(name).exists()
    }
}
