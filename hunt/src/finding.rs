//! A reduced finding, checked once more by itself, and the folder that reports it.

use crate::blame;
use crate::case::Case;
use crate::cause::Cause;
use crate::error::HuntError;
use crate::judge::{Compiled, Judge, Kind};
use crate::replay::{self, Replay};
use lanesmith_backend::{Platform, Printer};
use lanesmith_files as files;
use lanesmith_ir::Program;
use lanesmith_isa::{Line, Target};
use lanesmith_proofs::{Verdict, check_body};
use lanesmith_report::console::quoted;
use lanesmith_report::{Report, Status};
use std::path::Path;
use std::time::{Duration, Instant};

/// The time limit for each check of a finding. It can be long, since findings are few.
const TIME_LIMIT: Duration = Duration::from_secs(2);

pub struct Finding {
    pub case: Case,
    pub cause: Cause,
    /// The verdict on llc's code.
    pub report: Report,
    /// The name and content of each file of its folder.
    files: Vec<(&'static str, String)>,
}

fn block(language: &str, text: &str) -> String {
    format!("\n```{language}\n{}\n```\n", text.trim_end())
}

fn listing(program: &[Line], target: &Target) -> String {
    block("asm", &program.iter().map(|line| line.statement.print(target) + "\n").collect::<String>())
}

/// The part of a report that depends on the kind of finding.
#[derive(Default)]
struct Evidence {
    title: &'static str,
    text: String,
    commands: Vec<String>,
    files: Vec<(&'static str, String)>,
}

impl Finding {
    /// Checks a reduced case again. Gives `None` if the case does not show this kind of finding after all.
    pub fn confirmed(kind: Kind, case: Case, judge: &Judge) -> Result<Option<Self>, HuntError> {
        let Some(compiled) = judge.compile(std::slice::from_ref(&case), None)?.pop().flatten() else { return Ok(None) };
        let verdict = compiled.verdict(TIME_LIMIT);
        let mut report = Report::of_function("f", judge.target.name()).with_verdict(verdict.clone());
        if let Some((program, target)) = compiled.program() {
            report = report.with_code(program, target);
        }
        let evidence = match (kind, &compiled.output) {
            (Kind::Crash, Err(complaint)) => {
                Some(Evidence { title: "llc fails", text: block("", complaint), ..Evidence::default() })
            }
            (Kind::Wrong, _) if judge.is_wrong(&verdict) => Some(wrong(&case, &compiled, &verdict, &mut report, judge)),
            (Kind::Missed, _) if !judge.is_wrong(&verdict) => missed(&compiled, &mut report, judge),
            _ => None,
        };
        let Some(Evidence { title, mut text, mut commands, mut files }) = evidence else { return Ok(None) };
        let mut cause = Cause::of(kind, &case, &compiled, &verdict);
        if let Some((number, pass)) = (kind == Kind::Wrong).then(|| blame::pass(&case, &compiled, judge)).flatten() {
            text += &format!(
                "\nThe fault comes in with the pass `{pass}`: `-opt-bisect-limit={}` avoids it.\n",
                number - 1
            );
            report.extra.insert("pass".into(), pass.as_str().into());
            cause.pass = Some(pass);
        }
        let flags: Vec<_> = judge.invocation.llc_flags(&compiled.triple).iter().map(|flag| quoted(flag)).collect();
        let (llc, flags, ir) = (quoted(&judge.llc.name()), flags.join(" "), case.alone().to_string());
        commands.insert(0, format!("{llc} {flags} < case.ll > case.s"));
        if kind == Kind::Wrong {
            commands.push(format!(
                "lanesmith verify case.ll {} -mtriple={} --asm case.s",
                options(&compiled),
                quoted(&compiled.triple)
            ));
        }
        let code = compiled.program().map_or(String::new(), |(program, target)| {
            format!("\n`{llc} {flags}` gives:\n{}", listing(program, target))
        });
        let (subject, version) =
            (case.subject(), version(judge).map_or(String::new(), |version| format!("\n{version}\n")));
        let fault = match &verdict {
            Verdict::Faulty { reason, .. } => format!(": {reason}"),
            Verdict::Refuted(example) => example
                .expected
                .iter()
                .zip(&example.actual)
                .take(1)
                .map(|((name, expected), (_, actual))| format!(": {name} is {actual:?}, not {expected:?}"))
                .collect(),
            _ => String::new(),
        };
        let (mcpu, commands) = (judge.target.name(), commands.join("\n"));
        files.extend(compiled.output.as_ref().ok().map(|assembly| ("case.s", assembly.file.text.clone())));
        files.extend([
            (
                "report.md",
                format!(
                    "# [AMDGPU] {title} for {subject} on {mcpu}{fault}\n{version}{}{code}{text}\nTo repeat it:\n{}",
                    block("llvm", &ir),
                    block("sh", &commands)
                ),
            ),
            ("repeat.sh", format!("#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit 2\n{commands}\n")),
            ("case.ll", format!("; RUN: llc {flags} < %s\n{ir}")),
        ]);
        Ok(Some(Self { cause, case, report, files }))
    }

    /// The folder appears whole, or not at all. `others` are reduced cases that were merged with this one.
    pub fn write(&self, folder: &Path, others: &[Finding]) -> Result<(), HuntError> {
        let failure = |cause| HuntError::File(files::FileError::Write { path: folder.into(), cause });
        let draft = tempfile::tempdir_in(folder.parent().unwrap_or(folder)).map_err(failure)?;
        let inner = draft.path().join("find");
        std::fs::create_dir(&inner).map_err(failure)?;
        self.files.iter().try_for_each(|(name, text)| files::write_atomically(&inner.join(name), text))?;
        for (other, number) in others.iter().zip(1..) {
            files::write_atomically(&inner.join(format!("similar-{number}.ll")), &other.case.alone().to_string())?;
        }
        if folder.exists() {
            std::fs::rename(folder, draft.path().join("replaced")).map_err(failure)?;
        }
        std::fs::rename(inner, folder).map_err(failure)
    }
}

fn version(judge: &Judge) -> Option<String> {
    let [printed, _] = judge.llc.run(&Program::of([]), 0, &["--version".into()]).ok()?.ok()?;
    printed.lines().find(|line| line.contains("LLVM version")).map(|line| line.trim().into())
}

/// The options with which our commands read llc's code.
fn options(compiled: &Compiled) -> String {
    let Some(target) = compiled.target() else { return String::new() };
    let attributes = Some(target.attributes()).filter(|list| !list.is_empty());
    format!("-mcpu={}{}", target.name(), attributes.map_or(String::new(), |list| format!(" -mattr={list}")))
}

fn wrong(case: &Case, compiled: &Compiled, verdict: &Verdict, report: &mut Report, judge: &Judge) -> Evidence {
    let summary = report.summary();
    let mut evidence = Evidence {
        title: "Wrong code",
        text: format!(
            "\nIn lanesmith's model of the instructions, which has not been checked on a GPU:\n{}",
            block("", &summary)
        ),
        files: vec![("input.txt", summary)],
        ..Evidence::default()
    };
    let (Verdict::Refuted(example), None) = (verdict, &compiled.flow) else { return evidence };
    let Some(Replay { registers, host }) = replay::of(case, &compiled.function, &judge.target, example) else {
        return evidence;
    };
    let setting = if registers.is_empty() { String::new() } else { format!(" --set {registers}") };
    evidence.commands.push(format!("lanesmith run case.s {}{setting}", options(compiled)));
    let (lli, expected) =
        (judge.llc.interpreter(), example.expected.iter().map(|(name, value)| format!("{name} = {value:?}\n")));
    let agrees = host
        .as_ref()
        .and_then(|host| lli.run(host, 0, &[]).ok()?.ok())
        .map(|[printed, _]| printed == expected.collect::<String>());
    evidence.text += &match agrees {
        Some(true) => format!("\n`{}` gives the expected value too.\n", quoted(&lli.name())),
        Some(false) => format!(
            "\n`{}` gives another value than is expected: the IR may allow several, or the model may be wrong.\n",
            quoted(&lli.name())
        ),
        None => {
            "\nThe expected value was not confirmed by `lli`, which is absent or cannot run this function.\n".into()
        }
    };
    report
        .extra
        .insert("lli".into(), agrees.map_or("not run", |agrees| if agrees { "agrees" } else { "disagrees" }).into());
    evidence.commands.extend(host.is_some().then(|| format!("{} host.ll", quoted(&lli.name()))));
    evidence.files.extend(host.map(|host| ("host.ll", host.to_string())));
    evidence
}

fn missed(compiled: &Compiled, report: &mut Report, judge: &Judge) -> Option<Evidence> {
    let (ours, (_, target)) = (judge.shorter(compiled)?, compiled.program()?);
    let verdict = check_body(&compiled.function, target, &ours, Instant::now() + TIME_LIMIT).ok()?;
    let mut named = compiled.function.clone();
    named.name = "f".into();
    let code = lanesmith_backend::Compiled::new(&named, target, &Platform::default(), ours.clone());
    let better = Report::of_function("f", target.name()).with_code(&ours, target).with_verdict(verdict);
    report.extra.insert("better".into(), serde_json::json!(better));
    (better.status == Status::Proved).then(|| Evidence {
        title: "Longer code than needed",
        text: format!("\nThis is shorter:\n{}\n{}", listing(&ours, target), better.summary()),
        commands: vec![format!("lanesmith verify case.ll {} --asm better.s --against case.s", options(compiled))],
        files: vec![("better.s", Printer::default().function(&code))],
    })
}
