//! A text with the files that it includes, as one list of lines.

use lanesmith_asm::SourcePlace;
use lanesmith_files::{Content, FileError, TextFile};
use lanesmith_isa::{Directive, Listing, SourceLine, Target};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};

/// The most lines that inclusions, macros and repetitions may make.
pub(super) const MAX_EXPANDED_LINES: usize = 1_000_000;
/// The deepest nesting of inclusions, and of macros.
pub(super) const MAX_DEPTH: usize = 100;

struct Source {
    file: TextFile,
    folder: PathBuf,
    lines: Vec<SourceLine>,
}

/// A line of one of the files.
pub(super) struct Written {
    source: usize,
    index: usize,
    /// For an inclusion that failed, the reason. It is an error only if no condition skips the line.
    pub failure: Option<String>,
}

pub(super) struct Sources {
    all: Vec<Source>,
    by_path: FxHashMap<PathBuf, usize>,
    /// A line is known by its index here.
    pub written: Vec<Written>,
}

/// The name of a directive that is not typed, in lower case, and its arguments.
pub(super) fn untyped(line: &SourceLine) -> (String, &str) {
    match line.directive() {
        Some(Directive::Other { name, arguments, .. }) => (name.to_ascii_lowercase(), arguments),
        _ => (String::new(), ""),
    }
}

impl Sources {
    pub fn of(file: &TextFile, folder: &Path) -> Result<Self, FileError> {
        let mut sources = Self { all: Vec::new(), by_path: FxHashMap::default(), written: Vec::new() };
        sources.add(TextFile::new(&file.name, file.text.clone()), folder);
        sources.append(&mut vec![0]).map(|()| sources)
    }

    fn add(&mut self, file: TextFile, folder: &Path) -> usize {
        // Only the labels and the directives matter here, so any processor will do.
        let lines = Listing::read(&file.text, &Target::baseline()).lines;
        self.all.push(Source { file, folder: folder.into(), lines });
        self.all.len() - 1
    }

    /// Appends the last of the files that are being included.
    fn append(&mut self, open: &mut Vec<usize>) -> Result<(), FileError> {
        let source = open[open.len() - 1];
        for index in 0..self.all[source].lines.len() {
            if self.written.len() >= MAX_EXPANDED_LINES {
                let reason = format!("the text has more than the {MAX_EXPANDED_LINES} lines that can be expanded");
                return Err(self.all[source].file.error_at(index as u32 + 1, 0, reason));
            }
            let (directive, arguments) = untyped(&self.all[source].lines[index]);
            let name = (directive == ".include").then(|| arguments.trim_matches('"').to_owned());
            let included = name.map(|name| self.include(&name, open)).transpose();
            self.written.push(Written { source, index, failure: included.clone().err() });
            if let Ok(Some(included)) = included {
                open.push(included);
                self.append(open)?;
                open.pop();
            }
        }
        Ok(())
    }

    /// Looks beside the including file, beside the first file, and in the current folder.
    fn include(&mut self, name: &str, open: &[usize]) -> Result<usize, String> {
        let folders = [&self.all[open[open.len() - 1]].folder, &self.all[0].folder, Path::new(".")];
        let path = folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
        let path = path.ok_or_else(|| format!("cannot find the file `{name}`"))?;
        let identity = path.canonicalize().map_err(|cause| format!("cannot read `{name}`: {cause}"))?;
        let source = match self.by_path.get(&identity) {
            Some(&known) => known,
            None => {
                let file = TextFile::read(&path, Content::Anything).map_err(|error| error.to_string())?;
                self.add(file, path.parent().unwrap_or(&path))
            }
        };
        self.by_path.insert(identity, source);
        // A file with a guard may be included inside itself once, to no effect.
        match open.iter().filter(|&&outer| outer == source).count() > 1 || open.len() > MAX_DEPTH {
            true => Err(format!("`{name}` includes itself, or inclusions are nested more than {MAX_DEPTH} deep")),
            false => Ok(source),
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|source| source.file.text.as_str())
    }

    pub fn line(&self, id: usize) -> &SourceLine {
        &self.all[self.written[id].source].lines[self.written[id].index]
    }

    /// The place of a line, given the lines that invoke it.
    pub fn place(&self, id: usize, invocations: impl IntoIterator<Item = usize>) -> SourcePlace {
        let Written { source, index, .. } = self.written[id];
        SourcePlace {
            file: self.all[source].file.name.clone(),
            line: index as u32 + 1,
            symbol: None,
            text: self.line(id).to_string().trim().into(),
            invoked_from: invocations.into_iter().map(|invocation| self.place(invocation, Vec::new())).collect(),
        }
    }

    /// An error on a line, which names the outermost invocation too.
    pub fn error(&self, id: usize, outermost: Option<usize>, message: &str) -> FileError {
        let invoked = outermost.map_or(String::new(), |line| format!(" (invoked from {})", self.place(line, [])));
        let Written { source, index, .. } = self.written[id];
        self.all[source].file.error_at(index as u32 + 1, 0, format!("{message}{invoked}"))
    }
}
