//! Chooses between the backend's code and llc's for each function, and checks the choice in the final text.

use crate::bodies::{Body, bodies};
use crate::check::Check;
use crate::room::{Misfit, Room};
use crate::row::Row;
use crate::splice::Splice;
use lanesmith_abi::{Environment, is_callable};
use lanesmith_asm::AssemblyFile;
use lanesmith_backend::{Backend, Compiled, Platform};
use lanesmith_ir::program::Linkage;
use lanesmith_ir::{Definition, Function};
use lanesmith_isa::{Cost, Features, Target};
use lanesmith_llvm::{AssemblyText, Unmodelled};
use lanesmith_proofs::{Code, Verdict};
use lanesmith_report::{Report, Status, for_each_in_order};
use lanesmith_verify::{Judgement, ModuleProver, Printed, WholeFile, judged};
use std::time::{Duration, Instant};

/// A function, with the target that the options and its attributes give it.
pub(crate) type Subject<'m> = (&'m Definition, Result<Target, Unmodelled>);

pub(crate) struct Mixer<'a, 't> {
    pub backend: &'a Backend<'t>,
    pub check: Check,
    pub prover: ModuleProver<'a>,
    pub platform: Platform<'a>,
    /// llc's output after the peephole pass.
    pub assembly: &'a AssemblyText,
}

/// The state of one function.
struct Choice<'m> {
    definition: &'m Definition,
    /// The straight-line view in the syntax of llc's text, if the checker can take it.
    view: Result<(&'m Function, Target), String>,
    /// The backend's code, if it is or may become the choice.
    code: Option<Compiled>,
    is_by_backend: bool,
    /// Why the other code was not taken.
    because: Option<String>,
    verdict: Option<Judgement>,
    time: Duration,
}

fn is_wrong(verdict: &Option<Judgement>) -> bool {
    matches!(verdict, Some(Judgement { verdict: Verdict::Refuted(_) | Verdict::Faulty { .. }, .. }))
}

impl Mixer<'_, '_> {
    /// The final text with the target of its first function, and a row for each subject.
    pub fn run(&self, subjects: &[Subject]) -> (String, Target, Vec<Row>) {
        let by_llc = self.assembly.read(&self.assembly.file.text);
        let (places, room) = (bodies(&by_llc), Room::of(&by_llc, self.platform.triple.unwrap_or_default()));
        let mut choices = Vec::new();
        let choose = |subject| self.choose(subject, places.get(subject.0.name.as_str()), &room);
        for_each_in_order("compiling", &Vec::from_iter(subjects), |subject| choose(*subject), |it| choices.push(it));
        let spliced = |choices: &[Choice]| {
            let mut splice = Splice::new(&by_llc, room.is_for_pal);
            for choice in choices.iter().filter(|choice| choice.is_by_backend) {
                if let (Some(code), Ok((function, _))) = (&choice.code, &choice.view) {
                    let body = &places[function.name.as_str()];
                    let is_callable = is_callable(function);
                    splice.replace(body, code, is_callable, room.fixes_counts(body, is_callable));
                }
            }
            choices.iter().any(|choice| choice.is_by_backend).then(|| self.assembly.read(&splice.text()))
        };
        let mut mixed = spliced(&choices);
        self.check_in(mixed.as_ref().unwrap_or(&by_llc), choices.iter_mut().collect());
        let has_another = |choice: &Choice| is_wrong(&choice.verdict) && choice.code.is_some();
        if choices.iter().any(has_another) {
            for choice in choices.iter_mut().filter(|choice| has_another(choice)) {
                let loser = if choice.is_by_backend { "the backend" } else { "llc" };
                (choice.is_by_backend, choice.because) =
                    (!choice.is_by_backend, Some(format!("{loser}'s code was refuted")));
            }
            mixed = spliced(&choices);
            let switched = choices.iter_mut().filter(|choice| has_another(choice));
            self.check_in(mixed.as_ref().unwrap_or(&by_llc), switched.collect());
        }
        let file = mixed.as_ref().unwrap_or(&by_llc);
        let places = bodies(file);
        let first = places.values().min_by_key(|body| body.start).map_or(file.listing.target, |body| body.target);
        let row = |choice: Choice| {
            let body = places.get(choice.definition.name.as_str());
            choice.into_row(body, first.name())
        };
        (file.listing.to_string(), first, choices.into_iter().map(row).collect())
    }

    fn choose<'m>(&self, (definition, target): &Subject<'m>, body: Option<&Body>, room: &Room) -> Choice<'m> {
        let start = Instant::now();
        let view = match (&definition.function, target) {
            (Err(problem), _) => Err(problem.to_string()),
            (_, Err(unmodelled)) => Err(unmodelled.to_string()),
            (Ok(function), Ok(target)) => {
                let names_halves = body.map_or(target, |body| &body.target).has(Features::TRUE16);
                Ok((function, target.on_system(self.platform.triple.unwrap_or_default()).with_true16(names_halves)))
            }
        };
        let (code, misfit) = match body.map(|body| self.candidate(&view, body, room)) {
            None => (None, None),
            Some(Err(misfit)) => (None, Some(misfit)),
            Some(Ok((code, misfit))) => (Some(code), misfit),
        };
        let (is_by_backend, because) = (code.is_some() && misfit.is_none(), misfit.map(|misfit| misfit.to_string()));
        Choice { definition, view, code, is_by_backend, because, verdict: None, time: start.elapsed() }
    }

    /// The backend's code if it can stand in the body's place, and any reason to prefer llc's.
    fn candidate(
        &self,
        view: &Result<(&Function, Target), String>,
        body: &Body,
        room: &Room,
    ) -> Result<(Compiled, Option<Misfit>), Misfit> {
        let (function, target) = view.clone().map_err(Misfit::Unsupported)?;
        let code = self.backend.compile_for(function, &target, &self.platform);
        let code = code.map_err(|problem| Misfit::Unsupported(problem.to_string()))?;
        let [ours, theirs] =
            [Cost::of(&code.program, &target), body.cost()].map(|cost| self.backend.model().rank(cost));
        match room.misfit(body, &code, is_callable(function)) {
            _ if target.wave_size() != body.target.wave_size() => Err(Misfit::Entry),
            Some(misfit) if !misfit.is_only_slower() => Err(if ours > theirs { Misfit::Dearer } else { misfit }),
            misfit => Ok((code, (ours > theirs).then_some(Misfit::Dearer).or(misfit))),
        }
    }

    fn check_in(&self, file: &AssemblyFile, mut choices: Vec<&mut Choice>) {
        let (places, shared, mut results) = (bodies(file), WholeFile::default(), Vec::new());
        let check = |choice: &&mut Choice| {
            let (start, body) = (Instant::now(), places.get(choice.definition.name.as_str()));
            let body = body.filter(|_| self.check != Check::Off);
            (body.and_then(|body| self.judgement(choice, body, &shared)), start.elapsed())
        };
        for_each_in_order("checking", &choices, check, |result| results.push(result));
        for (choice, (verdict, time)) in choices.iter_mut().zip(results) {
            (choice.verdict, choice.time) = (verdict, choice.time + time);
        }
    }

    /// Only a proof also takes the checker of whole functions.
    fn judgement<'f>(&self, choice: &Choice, body: &Body<'f>, shared: &WholeFile<'f>) -> Option<Judgement> {
        let Platform { triple, code_object_version, .. } = self.platform;
        let environment = Environment { triple, code_object_version, launch: body.launch };
        let straight = |check| Self::straight_verdict(check, choice, body, environment);
        let mut judgement = match (self.check, body.index) {
            (Check::Proof(time), Some(index)) => {
                let until = |deadline: Instant| {
                    let verdict = straight(Check::Proof(deadline.saturating_duration_since(Instant::now())));
                    Ok(verdict.expect("a proof has a verdict"))
                };
                let printed = Printed { file: body.file, shared, index, environment };
                let proof = self.prover.prove(&choice.definition.name, printed, until, Instant::now() + time);
                proof.unwrap_or_else(|problem| Verdict::Unsupported(problem.to_string()).into())
            }
            _ => straight(self.check)?.into(),
        };
        if let Verdict::Faulty { line, reason } = &mut judgement.verdict {
            *reason += &format!(" (`{}`)", body.quote(*line));
        }
        Some(judgement)
    }

    fn straight_verdict(check: Check, choice: &Choice, body: &Body, environment: Environment) -> Option<Verdict> {
        let (function, target) = match &choice.view {
            Ok((function, _)) if body.launch.is_none() && !is_callable(function) => {
                return check.unsupported("a private kernel or shader");
            }
            Ok(view) => view,
            Err(reason) => return check.unsupported(reason),
        };
        let program = match body.program() {
            Ok(program) => program,
            Err(error) => return check.unsupported(format!("assembly {error} (`{}`)", body.quote(error.line))),
        };
        let verdict = check.verdict(function, target, &Code { program: &program, is_whole: true, environment });
        verdict.unwrap_or_else(|problem| check.unsupported(problem))
    }
}

impl Choice<'_> {
    fn into_row(self, body: Option<&Body>, mcpu: &str) -> Row {
        let mut report = Report::of_function(&self.definition.name, mcpu);
        (report.status, report.seconds) = (Status::Compiled, self.time.as_secs_f64());
        let Some(body) = body else { return without_code(report, self.definition) };
        report = report.with_lines(body.work().map(|(code, _)| code.to_owned()).collect(), body.cost());
        if let Some(code) = self.code.as_ref().filter(|_| self.is_by_backend) {
            report = report.assuming(code.assumptions.iter());
        }
        Row::new(self.verdict.into_iter().fold(report, judged), self.is_by_backend, self.because)
    }
}

/// llc drops a function that nothing outside can need, and also one that the processor lacks the features for.
fn without_code(report: Report, definition: &Definition) -> Row {
    use Linkage::{AvailableExternally, Internal, LinkOnce, LinkOnceOdr, Private};
    let linkage = definition.procedure.as_ref().and_then(|procedure| procedure.linkage);
    if matches!(linkage, Some(Private | Internal | AvailableExternally | LinkOnce | LinkOnceOdr)) {
        return Row::new(report.with_lines(Vec::new(), Cost::default()), false, Some("nothing needs its code".into()));
    }
    let mut row = Row::new(report.unsupported("llc printed no code for it"), false, None);
    row.spoils_file = true;
    row
}
