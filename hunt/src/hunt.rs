//! A hunt from its settings to its summary.

use crate::case::Case;
use crate::clock;
use crate::error::HuntError;
use crate::findings::{Entry, Findings};
use crate::judge::{Judge, Kind};
use crate::run::{self, Plan, State, Tally};
use lanesmith_backend::Backend;
use lanesmith_files::TextFile;
use lanesmith_ir::ProblemKind;
use lanesmith_isa::Target;
use lanesmith_llvm::{Invocation, Llc};
use lanesmith_report::{Exit, Report, console};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub struct Hunt<'a> {
    /// The user's IR, of which variants are tried.
    pub files: &'a [PathBuf],
    /// The functions to take from those files; an empty list stands for all.
    pub functions: &'a [String],
    pub llc: Option<&'a Path>,
    pub invocation: Invocation,
    pub target: Target,
    pub seed: u64,
    pub count: u64,
    pub deadline: Option<Instant>,
    /// The time limit for the check of each function.
    pub timeout: Duration,
    pub output: &'a Path,
}

/// One cause of wrong, failing or long code.
pub struct Discovery {
    pub kind: Kind,
    pub folder: PathBuf,
    /// How many functions showed this cause.
    pub functions: u32,
    /// The verdict on llc's code for the smallest of them.
    pub report: Report,
}

pub struct Summary {
    /// The gravest kind comes first.
    pub discoveries: Vec<Discovery>,
    pub tally: Tally,
}

impl Summary {
    fn take((findings, tally): &mut (Findings, Tally)) -> Self {
        let discovery = |Entry { finding, folder, reduced, alike, .. }| Discovery {
            kind: finding.cause.kind,
            folder,
            functions: reduced + alike,
            report: finding.report,
        };
        let mut discoveries: Vec<_> = findings.entries.drain(..).map(discovery).collect();
        discoveries.sort_by_key(|discovery| (discovery.kind, discovery.folder.clone()));
        Self { discoveries, tally: std::mem::take(tally) }
    }

    pub fn exit(&self) -> Exit {
        match self.discoveries.first().map(|discovery| discovery.kind) {
            Some(Kind::Wrong) => Exit::Refuted,
            Some(Kind::Crash) => Exit::Undecided,
            _ if self.tally.proved == 0 => Exit::Undecided,
            _ => Exit::Done,
        }
    }
}

impl Hunt<'_> {
    /// If some work outlasts the deadline or Ctrl-C, another thread calls `abandon`, which must end the process.
    pub fn run(&self, backend: Backend, abandon: impl FnOnce(Summary) + Send) -> Result<Summary, HuntError> {
        let state = State::new((Findings::new(self.output.into()), Tally::default()));
        let lock = || state.lock().expect("a panic has already ended the run");
        // The lock is held until the process ends, so that no folder is half written.
        clock::supervise(self.deadline, || self.hunt(backend, &state), || abandon(Summary::take(&mut lock())))?;
        Ok(Summary::take(&mut lock()))
    }

    fn hunt(&self, backend: Backend, state: &State) -> Result<(), HuntError> {
        let plan = Plan::new(self.originals()?, self.seed, self.count, self.deadline, self.timeout);
        let llc = Llc::find(self.llc, self.timeout)?.for_hunt(self.deadline.map(clock::llc_cutoff));
        let judge = Judge { llc, invocation: self.invocation.clone(), target: self.target, backend };
        // An llc that does not work is found out before the folder is made.
        judge.compile(&[], None)?;
        lanesmith_files::reserve_folder(self.output)?;
        run::hunt(&plan, &judge, state)
    }

    fn originals(&self) -> Result<Vec<Case>, HuntError> {
        let mut cases = Vec::new();
        let read = |path: &PathBuf| TextFile::read_ir(path)?.into_modules(None, self.functions);
        for file in self.files.iter().map(read).collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
            let (module, known) = (file.module()?, cases.len());
            let definitions = file.select(&module, self.functions)?;
            cases.extend(definitions.iter().filter_map(|definition| Case::of(definition)));
            let mut problems = definitions.iter().filter_map(|definition| definition.function.as_ref().err());
            if let Some(invalid) = problems.find(|problem| problem.kind == ProblemKind::Invalid) {
                return Err(file.error(invalid).into());
            }
            if let left @ 1.. = definitions.len() - (cases.len() - known) {
                let (file, all) = (&file.name, definitions.len());
                console::note(format!("note: {file}: {left} of {all} functions are not modelled or cannot be varied"));
            }
        }
        Ok(cases)
    }
}
