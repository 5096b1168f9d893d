//! Assembly that is to be rewritten line by line, and which of its functions stand there as the assembler sees them.

use super::choice;
use super::error::AssemblyError;
use super::need;
use super::sources::untyped;
use super::text::AssemblyText;
use crate::target::TargetChoice;
use lanesmith_asm::{AssemblyFile, Descriptor, MachineFunction};
use lanesmith_files::TextFile;
use lanesmith_isa::{Flow, Item, SourceLine, Statement, SyntaxError};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;

pub struct Editable {
    pub text: AssemblyText,
    /// The text as it is written, with empty lines for the code inside the definitions of macros.
    pub file: AssemblyFile,
    /// What the assembler makes of a text with macros, repetitions, conditions or inclusions.
    pub expansion: Option<AssemblyFile>,
}

/// Where a function is to be found.
#[derive(Clone, Copy)]
pub enum Standing {
    /// Its index in the text.
    Written(usize),
    /// Its index in the expansion. Its text is not all that the assembler sees, so it must not be edited.
    Expanded(usize),
}

impl Editable {
    /// The files that the text includes are looked for in `folder`.
    pub fn open(file: TextFile, folder: &Path, choice: &TargetChoice) -> Result<Self, AssemblyError> {
        let text = AssemblyText::new(TextFile::new(&file.name, file.text.clone()), folder, choice).map_err(
            |error| match (&error, file.text.lines().position(|line| choice::stated_in(line).is_some())) {
                (AssemblyError::OtherTarget { .. }, Some(index)) => file.error_at(index as u32 + 1, 0, error).into(),
                _ => error,
            },
        )?;
        let mut written = text.read(&file.text);
        if written.listing.is_disassembly {
            return Err(AssemblyError::Disassembly(file.name));
        }
        choice::check_wave_sizes(&written).map_err(|error| file.error_at(error.line, 0, error.message))?;
        let expansion = need::of_assembler(&file.name, &written).map(|need| text.expand(need)).transpose()?;
        if expansion.is_some() {
            written = text.read(&without_macro_code(&written));
        }
        Ok(Self { text, file: written, expansion: expansion.map(|(_, expanded)| expanded) })
    }

    /// Puts the code of macros back into an edit of [`file`](Self::file). `origins` has the old number of each line.
    pub fn restored(&self, edited: String, origins: &[Option<u32>]) -> String {
        let written = |(line, origin): (&str, &Option<u32>)| {
            let blanked = origin.filter(|_| line.is_empty()).and_then(|number| self.text.file.line(number));
            format!("{}\n", blanked.unwrap_or(line))
        };
        if self.expansion.is_some() { edited.lines().zip(origins).map(written).collect() } else { edited }
    }

    /// The functions that have code. Code before any label has an empty name.
    pub fn functions(&self) -> Vec<(&str, Standing)> {
        let Some(expansion) = &self.expansion else {
            return with_code(&self.file).map(|(index, name)| (name, Standing::Written(index))).collect();
        };
        let written: FxHashMap<_, _> = with_code(&self.file).map(|(index, name)| (name, index)).collect();
        let (descriptors, entered) = ([&self.file, expansion].map(AssemblyFile::descriptors), entered(expansion));
        let is_same = |index: usize, expanded: usize| {
            let (function, seen) = (&self.file.functions[index], &expansion.functions[expanded]);
            !entered.contains(&expanded)
                && has_same_code(self.file.lines(function), expansion.lines(seen))
                && is_same_descriptor(&descriptors[0][index], &descriptors[1][expanded])
                && function.launch.metadata.is_some() == seen.launch.metadata.is_some()
        };
        let standing = |(expanded, name)| match written.get(name) {
            Some(&index) if is_same(index, expanded) => (name, Standing::Written(index)),
            _ => (name, Standing::Expanded(expanded)),
        };
        with_code(expansion).map(standing).collect()
    }
}

/// A definition emits nothing, so its code must not seem to run on into the next function. Its directives stay, so that
/// the reader still knows which names are macros.
fn without_macro_code(file: &AssemblyFile) -> String {
    let mut depth = 0_usize;
    let visible = |line: &SourceLine| {
        match untyped(line).0.as_str() {
            ".macro" => depth += 1,
            ".endm" | ".endmacro" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let text = line.to_string();
        let stays = depth == 0 || line.directive().is_some() || text.contains("/*") || text.contains("*/");
        if stays { text } else { "\n".into() }
    };
    file.listing.lines.iter().map(visible).collect()
}

fn with_code(file: &AssemblyFile) -> impl Iterator<Item = (usize, &str)> {
    let has_code =
        |(_, function): &(usize, &MachineFunction)| file.lines(function).iter().any(SourceLine::is_instruction);
    let functions = file.functions.iter().enumerate().filter(has_code);
    functions.map(|(index, function)| (index, function.name.as_deref().unwrap_or_default()))
}

/// The functions into whose middle another one branches, which a macro would hide.
fn entered(file: &AssemblyFile) -> FxHashSet<usize> {
    let lines = |skipped| {
        let functions = file.functions.iter().enumerate();
        functions
            .flat_map(move |(index, function)| file.lines(function).iter().skip(skipped).map(move |line| (index, line)))
    };
    let homes: FxHashMap<_, _> = lines(1).filter_map(|(index, line)| Some((line.label.as_ref()?, index))).collect();
    let entry = |(index, line): (usize, &SourceLine)| match line.flow() {
        Flow::Jump(label) | Flow::Branch(label) => homes.get(label).copied().filter(|&home| home != index),
        _ => None,
    };
    lines(0).filter_map(entry).collect()
}

/// Lines that a condition skips may follow the last instruction.
fn has_same_code(written: &[SourceLine], expanded: &[SourceLine]) -> bool {
    let end = written.iter().rposition(|line| line.is_instruction() && !line.is_conditional).map_or(0, |last| last + 1);
    let [ours, theirs] =
        [&written[..end], expanded].map(|lines| Vec::from_iter(lines.iter().filter(|line| line.is_instruction())));
    let is_same = |(ours, theirs): (&&SourceLine, &&SourceLine)| match (&ours.item, &theirs.item) {
        (Item::Statement(Statement::Hint(ours)), Item::Statement(Statement::Hint(theirs))) => ours.kind == theirs.kind,
        (Item::Statement(Statement::Symbolic(ours)), Item::Statement(Statement::Symbolic(theirs))) => {
            ours.statement == theirs.statement
        }
        (Item::Statement(ours), Item::Statement(theirs)) => ours == theirs,
        (Item::Opaque(ours, _), Item::Opaque(theirs, _)) => ours == theirs,
        _ => false,
    };
    !written[..end].iter().any(|line| line.is_conditional)
        && ours.len() == theirs.len()
        && ours.iter().zip(&theirs).all(is_same)
}

type Settled = Option<Result<Descriptor, SyntaxError>>;

fn is_same_descriptor(written: &Settled, expanded: &Settled) -> bool {
    match (written, expanded) {
        (Some(Ok(written)), Some(Ok(expanded))) => {
            expanded.settings.iter().all(|setting| written.get(setting.field) == expanded.get(setting.field))
        }
        _ => written.is_none() && expanded.is_none(),
    }
}
