//! The pass over a whole file. No function is printed changed until the checker has proved it from the two texts.

use crate::edited::Edited;
use crate::outcome::{FunctionOutcome, Outcome, Rewrite, Tally};
use crate::repair::repair;
use crate::rewriter::is_gain;
use crate::rounds::Rounds;
use crate::search::Search;
use crate::solver::Solver;
use itertools::Itertools;
use lanesmith_asm::AssemblyFile;
use lanesmith_backend::Backend;
use lanesmith_equivalence::{Comparison, Context, Function};
use lanesmith_isa::{Flow, Item, SourceLine};
use lanesmith_proofs::{Method, Verdict};
use rayon::prelude::*;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub struct Optimizer<'a> {
    /// The table and the cost to minimise.
    pub backend: &'a Backend<'a>,
    pub search: Option<Search<'a>>,
    /// The time for the proof of each function.
    pub timeout: Duration,
}

/// How much the pass tries. A function whose rewrites are not proved gets another turn, with less.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Search,
    Table,
    /// Without lane masks and undemanded bits, which the checker most often fails to follow.
    Cautious,
}

/// A function's outcome, and its new lines while it has any.
struct Draft {
    outcome: FunctionOutcome,
    edited: Option<Edited>,
    reach: Reach,
    /// Whether the last proof failed.
    is_rejected: bool,
}

impl Draft {
    fn keep_original(&mut self, reason: Option<String>) {
        self.edited = None;
        self.outcome.rewrites.clear();
        (self.outcome.end, self.outcome.kept_because) = (self.outcome.start, reason);
    }
}

impl FunctionOutcome {
    fn unchanged(file: &AssemblyFile, index: usize, function: &Function) -> Self {
        let start = Tally::of(function);
        Self {
            index,
            name: file.functions[index].name.clone().unwrap_or_default(),
            target: function.context.target,
            verdict: unchanged(),
            kept_because: None,
            start,
            end: start,
            rewrites: Vec::new(),
            origins: Vec::new(),
            first_line: 0,
            time: Duration::ZERO,
        }
    }

    /// The costs of a function that the pass is not given.
    pub fn kept(file: &AssemblyFile, index: usize, reason: &str) -> Self {
        let function = &file.functions[index];
        let original =
            Function::new(file.lines(function), function.lines.start as u32 + 1, Context::of(file, function, None));
        Self { kept_because: Some(reason.into()), ..Self::unchanged(file, index, &original) }
    }
}

impl Optimizer<'_> {
    /// Optimizes the functions with these indices, on all threads. The file's listing must be its own text, and no
    /// expansion or disassembly. `read` reads a new text as the file was read. `progress` is called once for each function.
    pub fn run(
        &self,
        file: &AssemblyFile,
        functions: &[usize],
        read: &(dyn Fn(&str) -> AssemblyFile + Sync),
        progress: &(dyn Fn() + Sync),
    ) -> Outcome {
        let descriptors = file.descriptors();
        let context = |&index: &usize| {
            Context::of(file, &file.functions[index], descriptors[index].as_ref().and_then(|read| read.as_ref().ok()))
        };
        let contexts = functions.iter().map(context).collect_vec();
        let solvers = contexts
            .iter()
            .map(|context| context.target)
            .unique()
            .map(|target| Solver::new(self.backend, &target))
            .collect_vec();
        let draft = |(&index, context): (&usize, &Context)| {
            let solver =
                solvers.iter().find(|solver| solver.target == context.target).expect("each target has a solver");
            let reach = if self.search.is_some() { Reach::Search } else { Reach::Table };
            (self.draft(file, index, *context, solver, reach), progress()).0
        };
        let mut drafts = self.on_all_threads(functions.iter().zip(&contexts).collect(), draft);
        drafts.sort_by_key(|draft| draft.outcome.index);
        loop {
            let text = assembled(file, &mut drafts);
            if drafts.iter().all(|draft| draft.edited.is_none()) || self.prove(file, &read(&text), &mut drafts) {
                return Outcome { text, functions: drafts.into_iter().map(|draft| draft.outcome).collect() };
            }
            drafts.par_iter_mut().filter(|draft| draft.is_rejected && draft.reach != Reach::Cautious).for_each(
                |draft| {
                    let (index, reach) = (
                        draft.outcome.index,
                        if draft.reach == Reach::Search { Reach::Table } else { Reach::Cautious },
                    );
                    let mut second = self.draft(
                        file,
                        index,
                        context(&index),
                        &Solver::new(self.backend, &draft.outcome.target),
                        reach,
                    );
                    second.outcome.time += draft.outcome.time;
                    second.outcome.kept_because = draft.outcome.kept_because.take().filter(|_| second.edited.is_none());
                    *draft = second;
                },
            );
        }
    }

    /// A search splits its work among the threads of its pool. Each function that searches gets a pool apart, or else a
    /// thread that waits for its own parts would take up another function, and spend the first one's time on it.
    fn on_all_threads<T: Send, R: Send>(&self, items: Vec<T>, work: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
        if self.search.is_none() || items.len() < 2 {
            return items.into_par_iter().with_max_len(1).map(work).collect();
        }
        let (threads, workers) = (rayon::current_num_threads(), rayon::current_num_threads().min(items.len()));
        let (items, results) = (Mutex::new(items.into_iter()), Mutex::new(Vec::new()));
        let next = || items.lock().expect("no holder of the lock panics").next();
        let work_off = || {
            let done = std::iter::from_fn(next).map(&work).collect_vec();
            results.lock().expect("no holder of the lock panics").extend(done);
        };
        std::thread::scope(|scope| {
            for _ in 0..workers {
                scope.spawn(|| match rayon::ThreadPoolBuilder::new().num_threads(threads / workers).build() {
                    Ok(pool) => pool.install(work_off),
                    Err(_) => work_off(),
                });
            }
        });
        results.into_inner().expect("no holder of the lock panics")
    }

    fn draft(&self, file: &AssemblyFile, index: usize, context: Context, solver: &Solver, reach: Reach) -> Draft {
        let (started, function) = (Instant::now(), &file.functions[index]);
        let original = Function::new(file.lines(function), function.lines.start as u32 + 1, context);
        let outcome = FunctionOutcome::unchanged(file, index, &original);
        let start = outcome.start;
        let mut draft = Draft { outcome, edited: None, reach, is_rejected: false };
        match self.rewritten(&original, solver, reach) {
            Ok((_, rewrites)) if rewrites.is_empty() => {}
            Ok((edited, rewrites)) => {
                let end = Tally::of(&Function::new(&edited.lines, original.first_line, context));
                let model = self.backend.model();
                let helps_loops =
                    is_gain(model, [start.alu_in_loops, end.alu_in_loops]) && !is_gain(model, [end.cost, start.cost]);
                (draft.edited, draft.outcome.end, draft.outcome.rewrites) = (Some(edited), end, rewrites);
                if !is_gain(model, [start.cost, end.cost]) && !helps_loops {
                    draft.keep_original(Some(
                        "the hazard padding for its rewrites would cost as much as they save".into(),
                    ));
                }
            }
            Err((index, reason)) => {
                draft.keep_original(Some(format!("line {}: {reason}", original.first_line as usize + index)))
            }
        }
        draft.outcome.time = started.elapsed();
        draft
    }

    /// Fails with the index of a line, and the reason.
    fn rewritten(
        &self,
        original: &Function,
        solver: &Solver,
        reach: Reach,
    ) -> Result<(Edited, Vec<Rewrite>), (usize, String)> {
        let is_by_offset = |line: &SourceLine| {
            let is_number = line
                .destination()
                .is_some_and(|destination| destination.is_ok_and(|offset| offset.symbols().next().is_none()));
            matches!(line.item, Item::Statement(_)) && *line.flow() != Flow::Next && is_number
        };
        if let Some(index) = original.lines.iter().position(is_by_offset) {
            return Err((index, "a branch by a number of words, which any edit may spoil".into()));
        }
        let mut rounds = Rounds::new(original, solver, reach == Reach::Cautious);
        rounds
            .run(self.search.as_ref().filter(|_| reach == Reach::Search))
            .map_err(|cause| (cause.line as usize, format!("the pass cannot follow {}", cause.construct)))?;
        let edited = repair(original, rounds.edited)
            .map_err(|index| (index, "its rewrites would need padding where none may go".into()))?;
        let in_file = |rewrite: Rewrite| Rewrite { line: original.first_line + rewrite.line, ..rewrite };
        Ok((edited, rounds.rewrites.into_iter().map(in_file).sorted_by_key(|rewrite| rewrite.line).collect()))
    }

    /// Says whether every changed function is proved. Each that is not gets its original back.
    fn prove(&self, old: &AssemblyFile, new: &AssemblyFile, drafts: &mut [Draft]) -> bool {
        let comparison = Comparison::new(old, new);
        let holds = |draft: &mut Draft| {
            let started = Instant::now();
            let judgement = comparison.check(draft.outcome.index, false, started + self.timeout);
            draft.outcome.time += started.elapsed();
            let reason = match judgement.verdict {
                proof @ Verdict::Proved { .. } => {
                    draft.outcome.verdict = proof;
                    return true;
                }
                Verdict::Faulty { reason, .. } | Verdict::Unknown(reason) | Verdict::Unsupported(reason) => reason,
                Verdict::Refuted(_) => "it was refuted".into(),
            };
            let edited =
                draft.edited.as_ref().zip(judgement.line.and_then(|line| line.checked_sub(draft.outcome.first_line)));
            let origin = edited.and_then(|(edited, index)| edited.origins.get(index as usize));
            let near = origin.map_or(String::new(), |origin| {
                format!(" near line {}", old.functions[draft.outcome.index].lines.start + origin.index + 1)
            });
            (draft.outcome.verdict, draft.is_rejected) = (unchanged(), true);
            draft.keep_original(Some(format!("the rewritten code was not proved{near}: {reason}")));
            false
        };
        drafts
            .par_iter_mut()
            .with_max_len(1)
            .filter(|draft| draft.edited.is_some())
            .map(holds)
            .reduce(|| true, |all, holds| all & holds)
    }
}

/// The verdict on a function that is printed as it was read.
fn unchanged() -> Verdict {
    Verdict::Proved { method: Method::Rewrite, assumptions: Default::default() }
}

/// The text of the file with the drafts in it, which learn their new lines.
fn assembled(file: &AssemblyFile, drafts: &mut [Draft]) -> String {
    let (mut lines, mut copied) = (Vec::new(), 0);
    for Draft { outcome, edited, .. } in drafts {
        let range = file.functions[outcome.index].lines.clone();
        lines.extend(&file.listing.lines[copied..range.start]);
        (outcome.first_line, copied) = (lines.len() as u32 + 1, range.end);
        let number = |index: usize| (range.start + index) as u32 + 1;
        outcome.origins = match &*edited {
            Some(edited) => {
                edited.origins.iter().map(|origin| (!origin.is_new).then(|| number(origin.index))).collect()
            }
            None => (0..range.len()).map(|index| Some(number(index))).collect(),
        };
        lines.extend(edited.as_ref().map_or(&file.listing.lines[range], |edited| &edited.lines));
    }
    lines.into_iter().chain(&file.listing.lines[copied..]).join("")
}
