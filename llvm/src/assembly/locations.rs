//! The places in the compiler's source that `.file` and `.loc` give to the lines of assembly.

use lanesmith_asm::AssemblyFile;
use lanesmith_isa::{Assembling, Directive, Effect};
use rustc_hash::FxHashMap;
use std::fmt;
use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

pub struct Locations {
    files: FxHashMap<u32, String>,
    /// From the line of assembly with each index on, the number of the file and the line in it. Line 0 is no place.
    changes: Vec<(usize, u32, u32)>,
}

impl Locations {
    pub fn of(file: &AssemblyFile) -> Self {
        let (mut names, mut changes) = (FxHashMap::default(), Vec::new());
        changes.extend(file.functions.iter().map(|function| (function.lines.start, 0, 0)));
        for (index, line) in file.listing.lines.iter().enumerate().filter(|(_, line)| !line.is_conditional) {
            let Some(Directive::Other { name, arguments, .. }) = line.directive() else { continue };
            let mut numbers = arguments.split_whitespace().map_while(|word| word.parse::<u32>().ok());
            match name.as_str() {
                ".loc" => changes.extend(numbers.next().zip(numbers.next()).map(|(file, line)| (index, file, line))),
                ".file" => names.extend(numbers.next().zip(folder_and_name(arguments))),
                _ => {}
            }
        }
        changes.sort_by_key(|&(index, ..)| index);
        // File 0 lies in the folder where the compiler ran, from which the user named the files.
        let home = names.get(&0).map(|(folder, _)| folder.as_str());
        let path = |(folder, name): &(String, String)| match folder == "." || Some(folder.as_str()) == home {
            true => name.clone(),
            false => Path::new(folder).join(name).display().to_string(),
        };
        Self { files: names.iter().map(|(&number, parts)| (number, path(parts))).collect(), changes }
    }

    /// Lines of assembly count from one.
    pub fn at(&self, line: u32) -> Option<Location> {
        let &(_, file, line) =
            self.changes[..self.changes.partition_point(|&(index, ..)| index < line as usize)].last()?;
        Some(Location { file: self.files.get(&file).filter(|_| line != 0)?.clone(), line })
    }
}

/// The one or two strings of `.file`, which are spelled as those of `.asciz` are.
fn folder_and_name(arguments: &str) -> Option<(String, String)> {
    let quoted = &arguments[arguments.find('"')?..];
    let end =
        ["\" md5 ", "\" source "].iter().filter_map(|next| quoted.find(next)).min().map_or(quoted.len(), |at| at + 1);
    let strings =
        Directive::Other { name: ".asciz".into(), arguments: quoted[..end].into(), effect: Effect::Emits(None) };
    let Assembling::Bytes(bytes) = strings.assembling().ok()? else { return None };
    let text = String::from_utf8_lossy(bytes.strip_suffix(&[0])?);
    let (folder, name) = text.split_once('\0').unwrap_or(("", &text));
    Some((folder.into(), name.into()))
}
