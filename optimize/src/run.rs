//! Runs the pass on each processor's part of a file, with the assembler's check beside it.

use crate::row::Row;
use lanesmith_asm::AssemblyFile;
use lanesmith_files::{FileError, TextFile, Verbatim};
use lanesmith_isa::suggestion;
use lanesmith_llvm::{AssemblyError, Editable, Locations, Standing, TargetChoice, Unmodelled};
use lanesmith_peephole::{FunctionOutcome, Optimizer, Outcome};
use lanesmith_report::{Progress, console};
use std::path::Path;
use std::sync::atomic::Ordering;

const NOT_PLAIN: &str = "a macro, a repetition, a condition or an included file has a part in it";

pub struct Optimize<'a, 't> {
    pub optimizer: &'a Optimizer<'t>,
    pub target: &'a TargetChoice,
    /// All functions, if it is empty.
    pub functions: &'a [String],
}

#[derive(Default)]
pub struct Optimized {
    pub rows: Vec<Row>,
    /// The processors whose code was left as it is.
    pub unmodelled: Vec<Unmodelled>,
    edits: Vec<Edit>,
}

/// One processor's part before and after the pass.
struct Edit {
    old: String,
    new: String,
    origins: Vec<Option<u32>>,
}

impl Optimized {
    /// The new text of a file that is no offload bundle, unless its processor is not modelled.
    pub fn into_text(mut self) -> Option<String> {
        self.edits.pop().map(|edit| edit.new)
    }

    pub fn apply_to(&self, file: &mut Verbatim) {
        self.edits.iter().for_each(|edit| file.edit(&edit.old, &edit.new, edit.origins.iter().copied()));
    }
}

impl Optimize<'_, '_> {
    /// The files that the text includes are looked for in `folder`.
    pub fn run(&self, file: &TextFile, folder: &Path) -> Result<Optimized, AssemblyError> {
        let (mut optimized, mut parts) = (Optimized::default(), Vec::new());
        for part in file.device_assemblies(self.target.mcpu.as_deref())? {
            match Editable::open(part, folder, self.target) {
                Err(AssemblyError::Unmodelled(unmodelled)) => optimized.unmodelled.push(unmodelled),
                opened => parts.push(opened?),
            }
        }
        let mut functions: Vec<_> = parts.iter().map(Editable::functions).collect();
        let names = || functions.iter().flatten().map(|&(name, _)| name);
        let wanted: Vec<_> = self.functions.iter().map(|name| name.trim_start_matches('@')).collect();
        let missing = wanted.iter().find(|&&wanted| names().all(|name| name != wanted));
        if let Some(&missing) = missing.filter(|_| optimized.unmodelled.is_empty()) {
            let hint = suggestion(missing, names());
            return Err(FileError::UndefinedFunction { file: file.name.clone(), name: missing.into(), hint }.into());
        }
        functions.iter_mut().for_each(|all| all.retain(|(name, _)| wanted.is_empty() || wanted.contains(name)));
        let progress = Progress::new("optimizing", functions.iter().map(Vec::len).sum());
        let verdicts = std::thread::scope(|scope| {
            let checks = scope.spawn(|| {
                let verdicts = parts.iter().map(|part| part.text.check()).collect::<Result<Vec<_>, _>>();
                if let (Err(_), Some(search)) = (&verdicts, &self.optimizer.search) {
                    search.interrupted.store(true, Ordering::Relaxed);
                }
                verdicts
            });
            parts
                .iter()
                .zip(&functions)
                .for_each(|(part, chosen)| self.run_part(part, chosen, &progress, &mut optimized));
            checks.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        drop(progress);
        verdicts?.iter().flatten().for_each(|unchecked| console::note(format!("note: {unchecked}")));
        Ok(optimized)
    }

    fn run_part(&self, part: &Editable, chosen: &[(&str, Standing)], progress: &Progress, optimized: &mut Optimized) {
        let (mut written, mut expanded) = (Vec::new(), Vec::new());
        for &(_, standing) in chosen {
            match standing {
                Standing::Written(index) => written.push(index),
                Standing::Expanded(index) => expanded.push(index),
            }
        }
        written.sort_unstable();
        let (read, advance) = (|text: &str| part.text.read(text), || progress.advance());
        let outcome = self.optimizer.run(&part.file, &written, &read, &advance);
        let origins = origins(&part.file, &outcome);
        optimized.edits.push(Edit { old: part.text.file.text.clone(), new: outcome.text, origins });
        let (mut functions, locations) = (outcome.functions, Locations::of(&part.file));
        if let Some(expansion) = &part.expansion {
            let measured = Optimizer { search: None, ..*self.optimizer }.run(expansion, &expanded, &read, &advance);
            functions.extend(measured.functions.into_iter().map(|function| FunctionOutcome {
                kept_because: Some(NOT_PLAIN.into()),
                end: function.start,
                rewrites: Vec::new(),
                ..function
            }));
        }
        optimized
            .rows
            .extend(functions.into_iter().map(|function| Row::new(&part.text.file.name, function, &locations)));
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
