//! Runs the pass on each processor's part of a file, with the assembler's check beside it.

use crate::chains::joined;
use crate::row::Row;
use lanesmith_asm::AssemblyFile;
use lanesmith_files::{FileError, TextFile, Verbatim};
use lanesmith_isa::{SourceLine, suggestion};
use lanesmith_llvm::{AssemblyError, Editable, Locations, Standing, TargetChoice, Unchecked, Unmodelled};
use lanesmith_peephole::{FunctionOutcome, Optimizer, Outcome};
use lanesmith_report::{Progress, console};
use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::Ordering;

const NOT_PLAIN: &str = "a macro, a repetition, a condition or an included file has a part in it";

/// A user's file of assembly. An offload bundle has a part for each processor.
pub struct Input {
    name: String,
    parts: Vec<Editable>,
    /// The processors whose code is left as it is.
    pub unmodelled: Vec<Unmodelled>,
}

#[derive(Default)]
pub struct Optimized {
    pub rows: Vec<Row>,
    edits: Vec<Edit>,
}

/// One processor's part before and after the pass.
struct Edit {
    old: String,
    new: String,
    origins: Vec<Option<u32>>,
}

impl Input {
    /// The files that the text includes are looked for in `folder`.
    pub fn open(file: &TextFile, folder: &Path, target: &TargetChoice) -> Result<Self, AssemblyError> {
        let mut input = Self { name: file.name.clone(), parts: Vec::new(), unmodelled: Vec::new() };
        for part in file.device_assemblies(target.mcpu.as_deref())? {
            match Editable::open(part, folder, target) {
                Err(AssemblyError::Unmodelled(unmodelled)) => input.unmodelled.push(unmodelled),
                opened => input.parts.push(opened?),
            }
        }
        Ok(input)
    }

    /// The names of the functions that have code.
    pub fn functions(&self) -> Vec<&str> {
        self.parts.iter().flat_map(Editable::functions).map(|(name, _)| name).collect()
    }

    /// The lines of all instructions.
    pub fn instructions(&self) -> impl Iterator<Item = &SourceLine> {
        let files = self.parts.iter().map(|part| part.expansion.as_ref().unwrap_or(&part.file));
        files.flat_map(|file| &file.listing.lines).filter(|line| line.is_instruction())
    }

    /// The functions that `--function` names, or all of them.
    pub fn select<'s>(&'s self, names: &'s [String]) -> Result<Vec<&'s str>, FileError> {
        let (defined, wanted) =
            (self.functions(), Vec::from_iter(names.iter().map(|name| name.trim_start_matches('@'))));
        match wanted.iter().find(|name| self.unmodelled.is_empty() && !defined.contains(name)) {
            Some(&missing) => {
                let hint = suggestion(missing, defined);
                Err(FileError::UndefinedFunction { file: self.name.clone(), name: missing.into(), hint })
            }
            None => Ok(if wanted.is_empty() { defined } else { wanted }),
        }
    }

    /// Has `llvm-mc` check each part, and gives the reason for each that it could not.
    pub fn check(&self) -> Result<Vec<Unchecked>, AssemblyError> {
        self.parts.iter().filter_map(|part| part.text.check().transpose()).collect()
    }

    /// Runs the pass and [`check`](Self::check) at once. A rejection ends the search.
    pub fn optimize_checked(&self, optimizer: &Optimizer, functions: &[&str]) -> Result<Optimized, AssemblyError> {
        let check = || {
            let searches = optimizer.search.iter();
            self.check().inspect_err(|_| searches.for_each(|search| search.interrupted.store(true, Ordering::Relaxed)))
        };
        std::thread::scope(|scope| {
            let checking = scope.spawn(check);
            let optimized = self.optimize(optimizer, functions, &Progress::new("optimizing", functions.len()));
            for unchecked in checking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))? {
                console::note(format!("note: {unchecked}"));
            }
            Ok(optimized)
        })
    }

    /// Runs the pass on the functions with these names.
    pub fn optimize(&self, optimizer: &Optimizer, functions: &[&str], progress: &Progress) -> Optimized {
        let (mut optimized, wanted) = (Optimized::default(), HashSet::<_>::from_iter(functions));
        for part in &self.parts {
            let chosen = part.functions().into_iter().filter(|(name, _)| wanted.contains(name));
            optimized.add(part, chosen.map(|(_, standing)| standing), optimizer, progress);
        }
        optimized
    }
}

impl Optimized {
    /// The new text of a file that is no offload bundle, unless its processor is not modelled.
    pub fn into_text(mut self) -> Option<String> {
        self.edits.pop().map(|edit| edit.new)
    }

    pub fn apply_to(&self, file: &mut Verbatim) {
        self.edits.iter().for_each(|edit| file.edit(&edit.old, &edit.new, edit.origins.iter().copied()));
    }

    fn add(
        &mut self,
        part: &Editable,
        chosen: impl Iterator<Item = Standing>,
        optimizer: &Optimizer,
        progress: &Progress,
    ) {
        let (mut written, mut expanded) = (Vec::new(), Vec::new());
        for standing in chosen {
            match standing {
                Standing::Written(index) => written.push(index),
                Standing::Expanded(index) => expanded.push(index),
            }
        }
        written.sort_unstable();
        let (read, advance) = (|text: &str| part.text.read(text), || progress.advance());
        let outcome = optimizer.run(&part.file, &written, &read, &advance);
        let origins = origins(&part.file, &outcome);
        let new_lines = Vec::from_iter(outcome.text.split_inclusive('\n'));
        let (name, locations) = (&part.text.file.name, Locations::of(&part.file));
        for function in outcome.functions {
            let original = &part.file.functions[function.index];
            let rewrites =
                joined(&function, part.file.lines(original).iter().zip(original.lines.start as u32 + 1..), &new_lines);
            self.rows.push(Row::new(name, function, rewrites, &locations));
        }
        self.edits.push(Edit { old: part.text.file.text.clone(), new: part.restored(outcome.text, &origins), origins });
        if let Some(expansion) = &part.expansion {
            let kept = expanded.iter().map(|&index| FunctionOutcome::kept(expansion, index, NOT_PLAIN));
            self.rows.extend(kept.map(|function| Row::new(name, function, Vec::new(), &locations)));
        }
    }
}

/// For each line of the new text, the number that it had. Outside the functions, lines neither come nor go.
fn origins(old: &AssemblyFile, outcome: &Outcome) -> Vec<Option<u32>> {
    let (mut origins, mut next) = (Vec::new(), 0);
    let numbers = |indices: std::ops::Range<usize>| indices.map(|index| Some(index as u32 + 1));
    for function in &outcome.functions {
        let lines = &old.functions[function.index].lines;
        origins.extend(numbers(next..lines.start).chain(function.origins.iter().copied()));
        next = lines.end;
    }
    origins.extend(numbers(next..old.listing.lines.len()));
    origins
}
