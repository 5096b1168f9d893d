//! Files of assembly with their targets.

use lanesmith_asm::{AssemblyFile, Dialect};
use lanesmith_isa::{Listing, Target};
use lanesmith_lint::Linter;
use std::path::PathBuf;
use std::time::Instant;
use walkdir::WalkDir;

pub struct Source {
    pub path: PathBuf,
    pub text: String,
    /// The flags with which llc wrote it.
    pub flags: Vec<String>,
    dialect: Dialect,
}

impl Source {
    /// `None` if the processor or a feature has no model.
    pub fn new(path: PathBuf, text: String) -> Option<Self> {
        let stated = text.lines().next().and_then(|first| first.strip_prefix("; llc "));
        let mut flags: Vec<_> = stated.unwrap_or_default().split_whitespace().map(str::to_owned).collect();
        let values = |name: &str| {
            Vec::from_iter(flags.iter().filter_map(|flag| flag.trim_start_matches('-').strip_prefix(name)))
        };
        let (attributes, triple) =
            (values("mattr=").join(","), values("mtriple=").pop().unwrap_or("amdgcn-amd-amdhsa"));
        let target =
            Target::new(Listing::target_id(&text).or(values("mcpu=").pop())?, &attributes).ok()?.on_system(triple);
        let dialect = Dialect { target, fixes_wave_size: false, fixes_syntax: false };
        flags.extend(stated.is_none().then(|| format!("-mcpu={}", target.name())));
        Some(Self { path, text, flags, dialect })
    }

    /// Reads this file, or a part or a mutant of it.
    pub fn read(&self, text: &str) -> AssemblyFile {
        AssemblyFile::read_as_written(text, &self.dialect)
    }
}

pub fn read(folders: &[PathBuf]) -> Vec<Source> {
    let entries = folders.iter().flat_map(|folder| WalkDir::new(folder).sort_by_file_name());
    let paths = entries.map(|entry| entry.expect("the folder can be read").into_path());
    let source = |path: PathBuf| {
        let source = Source::new(path.clone(), std::fs::read_to_string(&path).expect("the file is text"));
        if source.is_none() {
            println!("left out, for its target: {}", path.display());
        }
        source
    };
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "s")).filter_map(source).collect()
}

/// The time to read the text and to lint its functions one after the other.
pub fn seconds_to_lint(source: &Source) -> f64 {
    let start = Instant::now();
    let file = source.read(&source.text);
    let linter = Linter::new(&file);
    linter.functions().for_each(|(index, _)| _ = std::hint::black_box(linter.check(index)));
    start.elapsed().as_secs_f64()
}
