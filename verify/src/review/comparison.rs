//! `verify --against`: what became of each function's code between an old source of assembly and a new one.

use crate::footprint::{Body, Footprint};
use crate::{Assembly, CodeSource, Task, Verifier, VerifyError};
use lanesmith_files::{Content, TextFile};
use lanesmith_ir::Definition;
use lanesmith_llvm::{Invocation, Llc, lit};
use lanesmith_report::for_each_in_order;
use lanesmith_report::{Exit, Report, Status};
use lanesmith_report::{columns, console};
use serde_json::json;
use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

/// A function on one side, with its lines if it has any.
struct Side<'a> {
    task: &'a Task<'a>,
    lines: Option<Body>,
}

struct Checked {
    report: Report,
    footprint: Option<Footprint>,
}

struct Change {
    /// `None` for a function that the old file does not have.
    old: Option<Checked>,
    new: Checked,
}

/// A name that is no file counts as a program, to be looked up on the PATH.
fn is_program(path: &Path) -> bool {
    let mut start = [0; 4];
    match std::fs::File::open(path) {
        _ if path == Path::new("-") => false,
        Ok(mut file) => {
            file.read_exact(&mut start).is_ok()
                && (start.starts_with(b"#!") || start.iter().any(|byte| matches!(byte, 0x7f | 0xcf | 0x90)))
        }
        Err(_) => path.extension().is_none_or(|extension| extension != "s" && extension != "ll"),
    }
}

/// The RUN line of the old file that compiles as `new` does, or else one for the same processor.
fn counterpart(new: &Invocation, old: &[Invocation]) -> Invocation {
    let selector = |run: &Invocation| {
        run.flags
            .iter()
            .any(|flag| matches!(flag.trim_start_matches('-'), "global-isel" | "global-isel=1" | "global-isel=true"))
    };
    let likeness = |run: &&Invocation| {
        [
            selector(run) == selector(new),
            run.target.mattr == new.target.mattr,
            run.flags == new.flags,
            run.target.mtriple == new.target.mtriple,
        ]
    };
    let best = old.iter().rev().filter(|run| run.target.mcpu == new.target.mcpu).max_by_key(likeness);
    let prefixes = if old.is_empty() { vec!["CHECK".into()] } else { Vec::new() };
    let obstacle = (!old.is_empty()).then(|| "the old file has no RUN line for this processor".into());
    best.cloned().unwrap_or(Invocation { prefixes, obstacle, ..new.clone() })
}

fn sides<'a>(verifier: &Verifier, tasks: &'a [Task<'a>]) -> Vec<Side<'a>> {
    let mut bodies = HashMap::new();
    let side = |task: &'a Task<'a>| {
        let lines = task.assembly.as_ref().ok().and_then(|assembly| {
            let by_name = bodies.entry(Arc::as_ptr(assembly)).or_insert_with(|| assembly.bodies(verifier.module));
            by_name.get(task.definition.name.as_str()).or(by_name.get("")).cloned()
        });
        Side { task, lines }
    };
    tasks.iter().map(side).collect()
}

impl Side<'_> {
    fn check(&self, verifier: &Verifier) -> Result<Checked, VerifyError> {
        let report = verifier.check(self.task)?;
        Ok(Checked { footprint: self.lines.as_ref().map(|body| body.footprint(report.cost())), report })
    }

    fn code(&self) -> Option<&[Vec<String>]> {
        Some(&self.lines.as_ref()?.words)
    }
}

impl Change {
    fn difference(&self) -> Option<Footprint> {
        Some(self.new.footprint?.since(&self.old.as_ref()?.footprint?))
    }

    /// The change in words, such as "still right, two shorter".
    fn summary(&self) -> String {
        const NUMBERS: [&str; 10] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
        let (new, was) = (&self.new.report, self.old.as_ref().map(|old| old.report.status));
        let reason = new.reason.as_deref().unwrap_or_default();
        let length = self.difference().map_or(String::new(), |Footprint { instructions, .. }| {
            let Some(index) = (instructions.unsigned_abs() as usize).checked_sub(1) else { return ", as long".into() };
            let count = NUMBERS.get(index).map_or((index + 1).to_string(), |word| (*word).into());
            format!(", {count} {}", if instructions < 0 { "shorter" } else { "longer" })
        });
        let still = if was == Some(Status::Refuted) { "still " } else { "" };
        match (new.status, was, new.failing_input()) {
            (Status::Proved, Some(Status::Proved), _) => format!("still right{length}"),
            (Status::Proved, Some(Status::Refuted), _) => format!("was wrong, now right{length}"),
            (Status::Proved, ..) if self.difference().is_none() => "right; there is no old code".into(),
            (Status::Proved, ..) => format!("right{length}"),
            (Status::Refuted, _, Some(input)) => format!("{still}wrong on this input: {input}"),
            (Status::Refuted, ..) => format!("{still}wrong: {reason}"),
            _ => format!("not decided{length}: {reason}"),
        }
    }

    fn row(&self) -> Vec<String> {
        let Report { function, mcpu, status, extra, .. } = &self.new.report;
        let processor = extra.get("run_line").map_or(mcpu.clone(), |line| format!("{mcpu} (line {line})"));
        let [old, new] = [self.old.as_ref(), Some(&self.new)]
            .map(|side| side.and_then(|side| side.footprint).map(|footprint| footprint.columns()).unwrap_or_default());
        let cell = |pair: (Option<i64>, Option<i64>)| match pair {
            (Some(old), Some(new)) if old != new => format!("{new} ({:+})", new - old),
            (_, new) => new.map_or("?".into(), |new| new.to_string()),
        };
        let head = [function.clone().unwrap_or_default(), processor, format!("{status:?}").to_lowercase()];
        head.into_iter().chain(old.into_iter().zip(new).map(cell)).chain([self.summary()]).collect()
    }

    fn into_report(self) -> Report {
        let registers = |side: &Checked| {
            let fields = side
                .footprint
                .into_iter()
                .flat_map(|footprint| json!(footprint).as_object().cloned().unwrap_or_default());
            fields
                .filter(|(name, _)| {
                    side.report.cost().is_none() || ["vgprs", "sgprs", "spills"].contains(&name.as_str())
                })
                .collect::<Vec<_>>()
        };
        let mut fields = registers(&self.new);
        fields.push(("summary".into(), self.summary().into()));
        fields.extend(self.difference().map(|change| ("change".into(), json!(change))));
        if let Some(mut old) = self.old {
            old.report.extra.extend(registers(&old));
            fields.push(("old".into(), json!(old.report)));
        }
        let mut report = self.new.report;
        report.extra.extend(fields);
        report
    }
}

/// The functions whose code changed, each checked on both sides.
pub struct Comparison {
    changes: Vec<Change>,
    unchanged: usize,
    /// The status that the new code earns.
    pub exit: Exit,
}

impl Comparison {
    /// `old` is an llc, a lit test or a file of assembly.
    pub fn new(
        old: &Path,
        new: &Verifier,
        invocations: &[Invocation],
        definitions: &[&Definition],
    ) -> Result<Self, VerifyError> {
        let file = (!is_program(old)).then(|| TextFile::read(old, Content::Anything)).transpose()?;
        let is_lit =
            file.iter().flat_map(|file| file.text.lines()).any(|line| line.trim_start().starts_with("define "));
        let file = file.map(|file| file.keeping(if is_lit { Content::Ir } else { Content::Assembly })).transpose()?;
        let file = match file {
            Some(file) if is_lit => Some(file.module_like(new.source)?),
            Some(file) => Some(TextFile::new(&file.name, file.part_for(new.source))),
            None => None,
        };
        let lit =
            file.as_ref().filter(|_| is_lit).map(|file| file.module().map(|module| (file, module))).transpose()?;
        let old = match (&lit, &file) {
            (Some((source, module)), _) => Verifier { source, module, code_source: CodeSource::CheckLines, ..*new },
            (_, Some(file)) => Verifier {
                code_source: CodeSource::File(Arc::new(Assembly::new(&file.name, file.text.clone()))),
                ..*new
            },
            _ => Verifier { code_source: CodeSource::Llc(Llc::find(Some(old), new.timeout)?), ..*new },
        };
        let run_lines = lit.as_ref().map(|(file, _)| lit::invocations(&file.text));
        let is_wanted = |old: &&Definition| definitions.iter().any(|new| new.name == old.name);
        let old_definitions: Vec<_> = old.module.definitions.iter().filter(is_wanted).collect();
        let (mut changes, mut unchanged, mut exit) = (Vec::new(), 0, Exit::Done);
        for invocation in invocations {
            let before = run_lines.as_ref().map_or(invocation.clone(), |old| counterpart(invocation, old));
            let (old_tasks, new_tasks) = (old.tasks(&before, &old_definitions)?, new.tasks(invocation, definitions)?);
            let old_sides: HashMap<_, _> =
                sides(&old, &old_tasks).into_iter().map(|side| (&side.task.definition.name, side)).collect();
            let mut pairs: Vec<_> = sides(new, &new_tasks)
                .into_iter()
                .map(|side| (old_sides.get(&side.task.definition.name), side))
                .collect();
            pairs.retain(|(old, new)| new.lines.is_none() || old.is_none_or(|old| old.code() != new.code()));
            unchanged += new_tasks.len() - pairs.len();
            let check = |(before, after): &(Option<&Side>, Side)| {
                let before = before.filter(|side| side.lines.is_some()).map(|side| side.check(&old)).transpose()?;
                Ok(Change { old: before, new: after.check(new)? })
            };
            for_each_in_order("comparing", &pairs, check, |change: Result<Change, VerifyError>| {
                exit = exit.max(change.as_ref().map_or(Exit::BadInput, |change| change.new.report.status.exit()));
                changes.extend(change.inspect_err(console::error));
            });
        }
        Ok(Self { changes, unchanged, exit })
    }

    pub fn into_reports(self) -> impl Iterator<Item = Report> {
        self.changes.into_iter().map(Change::into_report)
    }

    pub fn table(&self, as_markdown: bool) -> String {
        let Self { changes, unchanged, .. } = self;
        let heading = ["function", "processor", "status"].into_iter().chain(Footprint::COLUMNS).chain(["summary"]);
        let rows: Vec<_> =
            [heading.map(str::to_owned).collect()].into_iter().chain(changes.iter().map(Change::row)).collect();
        let table = if as_markdown { columns::markdown(&rows) } else { columns::aligned(&rows) };
        let count = |status| changes.iter().filter(|change| change.new.report.status == status).count();
        let (right, wrong) = (count(Status::Proved), count(Status::Refuted));
        let total: i64 = changes.iter().filter_map(Change::difference).map(|change| change.instructions).sum();
        match changes.len() {
            0 => format!("No code changed ({unchanged} compared).\n"),
            all => format!(
                "{table}\n{right} right, {wrong} wrong, {} not decided; {total:+} instructions in all. {unchanged} unchanged and not checked.\n",
                all - right - wrong
            ),
        }
    }
}
