//! Reads text as people save it, and writes files so that a crash loses nothing.

use crate::failure::{Failure, Fallible};
use lanesmith_ir::{Definition, Module, Problem};
use std::io::{self, Read, Write};
use std::path::Path;

pub struct TextFile {
    pub name: String,
    pub text: String,
}

impl TextFile {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Fallible<Self> {
        let (mut bytes, piped) = (Vec::new(), path == Path::new("-"));
        let name = if piped { "<stdin>".into() } else { path.display().to_string() };
        let read = if piped {
            io::stdin().read_to_end(&mut bytes)
        } else {
            std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
        };
        read.map_err(|error| Failure::new(format!("cannot read {name}: {error}")))?;
        if bytes.starts_with(b"BC\xc0\xde") {
            return Err(Failure::new(format!("{name} is LLVM bitcode; turn it into text with llvm-dis")));
        }
        Ok(Self { text: decode(&bytes).replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " "), name })
    }

    pub fn failure_at(&self, line: u32, column: u32, message: impl std::fmt::Display) -> Failure {
        Failure::at(&self.name, &self.text, line, column, message)
    }

    pub fn failure(&self, problem: &Problem) -> Failure {
        self.failure_at(problem.place.line, problem.place.column, &problem.message)
    }

    pub fn module(&self) -> Fallible<Module> {
        Module::read(&self.text).map_err(|problem| self.failure(&problem))
    }

    /// The definitions that `--function` names, or all of them. To find none is an error.
    pub fn select<'m>(&self, module: &'m Module, names: &[String]) -> Fallible<Vec<&'m Definition>> {
        let defined = || module.definitions.iter().map(|definition| definition.name.as_str());
        let wanted: Vec<_> = names.iter().map(|name| name.strip_prefix('@').unwrap_or(name)).collect();
        if let Some(missing) = wanted.iter().find(|name| !defined().any(|own| own == **name)) {
            let hint = lanesmith_isa::nearest(missing, defined())
                .map_or(String::new(), |hint| format!("; did you mean `{hint}`?"));
            return Err(Failure::new(format!("{} does not define `{missing}`{hint}", self.name)));
        }
        if module.definitions.is_empty() {
            return Err(Failure::new(format!("{} defines no function", self.name)));
        }
        Ok(module
            .definitions
            .iter()
            .filter(|definition| wanted.is_empty() || wanted.contains(&definition.name.as_str()))
            .collect())
    }
}

fn decode(bytes: &[u8]) -> String {
    let wide = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&units.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

/// Writes beside the file and renames, so that a reader sees the old content or all of the new.
pub fn write_atomically(path: &Path, text: &str) -> Fallible<()> {
    let write = || -> io::Result<()> {
        let (path, existing) = (path.canonicalize().unwrap_or(path.into()), path.metadata().ok());
        // A device or a pipe cannot be replaced.
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return std::fs::write(path, text);
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        existing.map_or(Ok(()), |metadata| file.as_file().set_permissions(metadata.permissions()))?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))
}

/// Writes results to standard output. A reader that has gone away is no error.
pub fn print(text: &str) {
    if let Err(error) = io::stdout().lock().write_all(text.as_bytes())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        Failure::new(format!("cannot write to standard output: {error}")).print();
        std::process::exit(2);
    }
}
