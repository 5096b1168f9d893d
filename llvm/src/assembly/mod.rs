//! Opens assembly or a code object. LLVM's programs run only where the file needs them.

mod choice;
mod code_object;
mod disassembly;
mod editable;
mod elf;
mod error;
mod expansion;
mod locations;
mod marks;
mod need;
mod note;
mod sources;
mod text;
mod tool;
mod words;

pub use editable::{Editable, Standing};
pub use error::AssemblyError;
pub use lanesmith_asm::SourcePlace;
pub use locations::{Location, Locations};
pub use text::{AssemblyText, Unchecked};

use crate::target::TargetChoice;
use code_object::CodeObject;
use expansion::Expansion;
use lanesmith_asm::{AssemblyFile, Image};
use lanesmith_files::{CodeFile, FileError, TextFile};
use lanesmith_isa::{Item, SourceLine, SyntaxError, Target};
use std::fmt::Display;
use std::path::Path;

pub struct Assembly {
    /// The name of the user's file.
    pub name: String,
    /// Its lines may be those of an expansion or a disassembly, so only [`place`](Self::place) is fit to be shown.
    pub file: AssemblyFile,
    origin: Origin,
}

enum Origin {
    Plain(AssemblyText),
    Expanded(AssemblyText, Expansion),
    Object(CodeObject),
}

impl Assembly {
    /// `-` is standard input. The file's target stands in for what the choice leaves open.
    pub fn open(path: &Path, choice: &TargetChoice) -> Result<Self, AssemblyError> {
        match CodeFile::read(path)? {
            CodeFile::Assembly(text) => Self::of_text(text, path.parent().unwrap_or(path), choice),
            CodeFile::Objects { name, contents } => Self::of_objects(name, &contents, choice),
        }
    }

    /// The files that the text includes are looked for in `folder`.
    pub fn of_text(text: TextFile, folder: &Path, choice: &TargetChoice) -> Result<Self, AssemblyError> {
        let text = AssemblyText::new(text, folder, choice)?;
        let mut plain = text.read(&text.file.text);
        let is_opaque = |line: u32| {
            plain.listing.lines.get(line as usize - 1).is_some_and(|line| matches!(line.item, Item::Opaque(..)))
        };
        // A compiler prints some lines that do not assemble, and each costs only its function.
        let is_compiled = plain.listing.lines.iter().any(SourceLine::ends_compiled_function);
        let expanded = match need::of_assembler(&text.file.name, &plain) {
            Some(need) => Some(text.expand(need)?),
            // The text can do without the assembler, so only its verdict on a line that was not read is an error.
            None if need::may_gain(&plain) => match text.expand(String::new()) {
                Err(AssemblyError::File(FileError::At(error))) if is_opaque(error.line) && !is_compiled => {
                    return Err(FileError::At(error).into());
                }
                Err(AssemblyError::NoProgram { .. }) => {
                    need::advise(&mut plain);
                    None
                }
                outcome => outcome.ok(),
            },
            None => None,
        };
        let name = text.file.name.clone();
        match expanded {
            Some((expansion, file)) => Self { name, file, origin: Origin::Expanded(text, expansion) }.checked(),
            None => Self { name, file: plain, origin: Origin::Plain(text) }.checked(),
        }
    }

    fn of_objects(name: String, contents: &[Vec<u8>], choice: &TargetChoice) -> Result<Self, AssemblyError> {
        let mut offered: Vec<_> = contents.iter().map(|bytes| (elf::target_id(bytes), bytes)).collect();
        if offered.len() > 1 {
            let ids: Vec<_> = offered.iter().filter_map(|(id, _)| id.as_ref().ok().cloned()).collect();
            let asked = choice.mcpu.is_some().then(|| choice::dialect(&name, None, choice)).transpose()?;
            let fits = |id: &String| {
                Target::new(id, "")
                    .is_ok_and(|stated| asked.is_some_and(|asked| !choice::conflict(&stated, &asked.target)))
            };
            offered.retain(|(id, _)| id.as_ref().is_ok_and(fits));
            if offered.len() != 1 {
                return Err(AssemblyError::SeveralTargets { file: name, offered: ids.join(", ") });
            }
        }
        let (id, bytes) = offered.remove(0);
        let id = id.map_err(|cause| AssemblyError::Object { file: name.clone(), cause })?;
        let mut dialect = choice::dialect(&name, Some(&id), choice)?;
        dialect.target = dialect.target.on_system(choice.mtriple.as_deref().unwrap_or("amdhsa"));
        let (object, file) = CodeObject::read(&name, bytes, &dialect)?;
        Self { name, file, origin: Origin::Object(object) }.checked()
    }

    fn checked(self) -> Result<Self, AssemblyError> {
        choice::check_wave_sizes(&self.file).map_err(|error| self.error_at(error.line, error.message))?;
        Ok(self)
    }

    /// [`AssemblyText::check`], unless the file was assembled already.
    pub fn check(&self) -> Result<Option<Unchecked>, AssemblyError> {
        match &self.origin {
            Origin::Plain(text) | Origin::Expanded(text, _) if !self.file.listing.is_disassembly => text.check(),
            _ => Ok(None),
        }
    }

    /// The file laid out in memory. The lines of the image, and of the error, are those of [`file`](Self::file).
    pub fn image(&self) -> Result<Image, SyntaxError> {
        match &self.origin {
            Origin::Object(object) => Ok(object.image(&self.file)),
            _ => Image::load(&self.file),
        }
    }

    /// Where the user finds a line of [`file`](Self::file), which is counted from one.
    pub fn place(&self, line: u32) -> SourcePlace {
        let index = (line as usize).saturating_sub(1);
        let text = self.file.listing.lines.get(index).map_or(String::new(), |line| line.to_string().trim().into());
        let plain = SourcePlace { file: self.name.clone(), line, text, ..SourcePlace::default() };
        match &self.origin {
            Origin::Plain(_) => plain,
            Origin::Expanded(_, expansion) => expansion.place(line),
            Origin::Object(object) => SourcePlace { line: 0, symbol: object.symbol_at(index), ..plain },
        }
    }

    /// An error that points at the user's place for a line of [`file`](Self::file).
    pub fn error_at(&self, line: u32, message: impl Display) -> AssemblyError {
        match &self.origin {
            Origin::Plain(text) => text.file.error_at(line, 0, message).into(),
            Origin::Expanded(_, expansion) => expansion.error_at(line, &message.to_string()).into(),
            Origin::Object(_) => {
                AssemblyError::InObject { place: self.place(line).to_string(), message: message.to_string() }
            }
        }
    }
}
