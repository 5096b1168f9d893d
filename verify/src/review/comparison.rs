//! Finds the functions whose code differs between two versions, and checks both sides of each.

use super::change::{Change, Checked};
use super::edits::{SameIr, same_ir};
use super::old::OldVersion;
use super::shorter::ShorterSearch;
use crate::footprint::Body;
use crate::{CodeSource, Task, Verifier, VerifyError};
use lanesmith_ir::Definition;
use lanesmith_llvm::{Invocation, lit};
use lanesmith_report::{Exit, Report, Status, console, for_each_in_order};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

/// The time for the old code where the new is not decided, since its verdict then changes little.
const GLANCE: Duration = Duration::from_millis(200);

/// One module in its two versions.
pub struct Subject<'s> {
    /// The name to show, where several files are compared.
    pub file: Option<&'s str>,
    /// `None` for a new file.
    pub old: Option<&'s OldVersion>,
    pub new: Verifier<'s>,
    pub invocations: Vec<Invocation>,
    pub definitions: Vec<&'s Definition>,
}

/// A function on one side, with its lines if it has any.
struct Side<'a> {
    verifier: &'a Verifier<'a>,
    task: Task<'a>,
    body: Option<Body>,
    /// Its FileCheck directives, if the code comes from a lit test.
    directives: Option<Vec<(&'a str, &'a str)>>,
}

struct Pair<'a> {
    file: Option<&'a str>,
    old: Option<Side<'a>>,
    new: Side<'a>,
}

/// A version of a module under one RUN line.
type Run<'a> = (&'a Verifier<'a>, &'a Invocation);

fn is_compiled_alike([old, new]: [Run; 2]) -> bool {
    let settings = |(verifier, run): Run| run.llc_flags(verifier.triple(run, None).unwrap_or_default());
    old.1.line.is_none() || settings(old) == settings(new)
}

/// The functions that may have changed. Most of a test's are told from its text alone, without reading their code.
fn suspects<'a>(subject: &Subject<'a>, runs: [Run; 2], same_ir: &SameIr) -> Vec<&'a Definition> {
    let is_test = |(verifier, _): &Run| matches!(verifier.code_source, CodeSource::CheckLines);
    let mut definitions = subject.definitions.clone();
    if runs.iter().all(is_test) && is_compiled_alike(runs) && runs[0].1.obstacle == runs[1].1.obstacle {
        let [old, new] = runs.map(|(verifier, run)| lit::blocks(&verifier.source.text, &run.prefixes));
        let changed: HashSet<_> =
            old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect();
        // The lines under any other label may be part of any function.
        if changed.iter().all(|name| subject.new.module.definitions.iter().any(|it| it.name == **name)) {
            definitions.retain(|it| changed.contains(&it.name) || !same_ir.contains(it.name.as_str()));
        }
    }
    definitions
}

fn sides<'a>(
    verifier: &'a Verifier<'a>,
    invocation: &'a Invocation,
    definitions: &[&'a Definition],
) -> Result<Vec<Side<'a>>, VerifyError> {
    let is_test = matches!(verifier.code_source, CodeSource::CheckLines);
    let (mut bodies, mut blocks) =
        (HashMap::new(), is_test.then(|| lit::blocks(&verifier.source.text, &invocation.prefixes)));
    let side = |task: Task<'a>| {
        let body = task.assembly.as_ref().ok().and_then(|assembly| {
            let by_name = bodies.entry(Arc::as_ptr(assembly)).or_insert_with(|| assembly.bodies(verifier.module));
            by_name.get(task.definition.name.as_str()).or(by_name.get("")).cloned()
        });
        let directives = blocks.as_mut().map(|blocks| blocks.remove(&task.definition.name).unwrap_or_default());
        Side { verifier, task, body, directives }
    };
    Ok(verifier.tasks(invocation, definitions)?.into_iter().map(side).collect())
}

impl Side<'_> {
    fn check(&self, timeout: Duration) -> Result<Checked, VerifyError> {
        let report = Verifier { timeout, ..self.verifier.clone() }.check(&self.task)?;
        let (footprint, lines) =
            self.body.as_ref().map(|body| (body.footprint(report.cost()), body.lines.clone())).unzip();
        Ok(Checked { footprint, lines: lines.unwrap_or_default(), report })
    }

    /// Whether both sides have the same code for the same IR, so that their verdicts are the same.
    fn is_like(&self, other: &Self, same_ir: &SameIr) -> bool {
        let attributes = |side: &Self| side.task.function().map(|it| it.attributes.clone());
        let is_same_ir = same_ir.contains(self.task.definition.name.as_str()) && attributes(self) == attributes(other);
        let is_same_code = match (&self.body, &other.body) {
            (Some(body), Some(other)) => body.has_same_code(other),
            // A function without code in CHECK lines has changed only if those lines have.
            (None, None) => self.directives.is_some() && self.directives == other.directives,
            _ => false,
        };
        is_same_code && is_same_ir && is_compiled_alike([other, self].map(|side| (side.verifier, side.task.invocation)))
    }
}

impl Pair<'_> {
    fn check(&self, search: Option<&ShorterSearch>) -> Result<Change, VerifyError> {
        let timeout = self.new.verifier.timeout;
        let new = self.new.check(timeout)?;
        let for_old = if new.report.status.exit() == Exit::Undecided { timeout.min(GLANCE) } else { timeout };
        let old = self.old.as_ref().filter(|side| side.body.is_some()).map(|side| side.check(for_old)).transpose()?;
        let search = search.filter(|_| new.report.status == Status::Proved);
        let shorter =
            search.map(|search| search.run(self.new.verifier, &self.new.task, new.report.cost().unwrap_or_default()));
        Ok(Change { file: self.file.map(str::to_owned), old, new, shorter })
    }
}

/// The functions whose code changed, each checked on both sides.
#[derive(Default)]
pub struct Comparison {
    pub(super) changes: Vec<Change>,
    pub(super) unchanged: usize,
    /// The files that could not be compared, each with the reason.
    pub(super) skipped: Vec<(String, String)>,
    /// The status that the new code earns.
    pub exit: Exit,
}

impl Comparison {
    /// An error in finding the code ends a comparison of one file, and costs only its file among several.
    pub fn add<'s>(&mut self, subjects: &[Subject<'s>], search: Option<&ShorterSearch>) -> Result<(), VerifyError> {
        let olds: Vec<_> = subjects.iter().map(|subject| subject.old.map(|old| old.verifier(&subject.new))).collect();
        let unedited = |(subject, old): (&Subject<'s>, &Option<Verifier>)| {
            old.as_ref().map(|old| same_ir(old.module, subject.new.module)).unwrap_or_default()
        };
        let unedited: Vec<_> = subjects.par_iter().zip(&olds).map(unedited).collect();
        let runs = subjects.iter().zip(&olds).zip(&unedited).flat_map(|((subject, verifier), same_ir)| {
            let old = move |new| verifier.as_ref().zip(subject.old.map(|old| old.invocation(new)));
            subject.invocations.iter().map(move |new| (subject, new, old(new), same_ir))
        });
        let runs: Vec<_> = runs.collect();
        let paired: Vec<_> = runs
            .par_iter()
            .map(|(subject, new, old, same_ir)| {
                pairs(subject, new, old.as_ref().map(|(verifier, run)| (*verifier, run)), same_ir)
            })
            .collect();
        let mut all = Vec::new();
        for ((subject, ..), outcome) in runs.iter().zip(paired) {
            match (outcome, subject.file) {
                (Ok((pairs, unchanged)), _) => (all.extend(pairs), self.unchanged += unchanged).0,
                (Err(error), Some(file)) => self.fail(file, &error),
                (Err(error), None) => return Err(error),
            }
        }
        let check = |pair: &Pair| pair.check(search).map_err(|error| (pair.new.verifier.source.name.clone(), error));
        for_each_in_order("comparing", &all, check, |outcome| match outcome {
            Ok(change) => {
                self.exit = self.exit.max(change.new.report.status.exit());
                self.changes.push(change);
            }
            Err((file, error)) => self.fail(&file, &error),
        });
        Ok(())
    }

    pub(super) fn fail(&mut self, file: &str, error: &VerifyError) {
        console::error(error);
        self.skipped.push((file.into(), error.to_string().lines().next().unwrap_or_default().into()));
        self.exit = Exit::BadInput;
    }

    pub fn into_reports(self) -> impl Iterator<Item = Report> {
        let skipped = self.skipped.into_iter().map(|(file, reason)| {
            let mut report = Report::of_function("", "all").unsupported(reason);
            report.add_field("file", file);
            report
        });
        self.changes.into_iter().map(Change::into_report).chain(skipped)
    }
}

/// The functions that changed under one RUN line, and the number of the others.
fn pairs<'a>(
    subject: &'a Subject,
    invocation: &'a Invocation,
    old: Option<Run<'a>>,
    same_ir: &SameIr,
) -> Result<(Vec<Pair<'a>>, usize), VerifyError> {
    let suspects = old.map(|old| suspects(subject, [old, (&subject.new, invocation)], same_ir));
    let suspects = suspects.as_ref().unwrap_or(&subject.definitions);
    if suspects.is_empty() {
        return Ok((Vec::new(), subject.definitions.len()));
    }
    let wanted: HashSet<_> = suspects.iter().map(|definition| &definition.name).collect();
    let mut old_sides = HashMap::new();
    if let Some((verifier, run)) = old {
        let definitions: Vec<_> = verifier.module.definitions.iter().filter(|old| wanted.contains(&old.name)).collect();
        old_sides
            .extend(sides(verifier, run, &definitions)?.into_iter().map(|side| (&side.task.definition.name, side)));
    }
    let new_sides = sides(&subject.new, invocation, suspects)?.into_iter();
    let all = new_sides.map(|new| Pair { file: subject.file, old: old_sides.remove(&new.task.definition.name), new });
    let changed: Vec<_> =
        all.filter(|pair| pair.old.as_ref().is_none_or(|old| !pair.new.is_like(old, same_ir))).collect();
    let unchanged = subject.definitions.len() - changed.len();
    Ok((changed, unchanged))
}
