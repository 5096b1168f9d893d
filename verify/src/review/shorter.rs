//! `--search`: whether something is shorter than code that is proved.

use crate::{Task, Verifier};
use lanesmith_backend::{Backend, Platform};
use lanesmith_ir::Convention;
use lanesmith_isa::Cost;
use lanesmith_peephole::{Optimizer, Search};
use lanesmith_proofs::Verdict;
use lanesmith_report::Report;
use lanesmith_report::console::counted;
use lanesmith_synth::{Limits, synthesize_for};
use serde::Serialize;
use std::time::Duration;

pub struct ShorterSearch<'s> {
    /// It must count instructions.
    pub backend: &'s Backend<'s>,
    /// For each function.
    pub time: Duration,
}

#[derive(Default, Serialize)]
pub struct Shorter {
    /// The instructions that proved code saves. Zero if none was found.
    saves: u32,
    /// That code, or in a kernel or a function with branches the instructions that replace others.
    pub asm: Vec<String>,
    /// Whether nothing among the modelled instructions is shorter than the checked code.
    minimal: bool,
}

impl Shorter {
    pub fn summary(&self) -> String {
        match self.saves {
            0 if self.minimal => "nothing is shorter".into(),
            0 => "nothing shorter was found".into(),
            saved => format!("proved code with {} fewer exists", counted(saved, "instruction")),
        }
    }
}

impl ShorterSearch<'_> {
    /// A straight-line function is searched as by `synth`, and any other as by `optimize --search`.
    pub(super) fn run(&self, verifier: &Verifier, task: &Task, cost: Cost) -> Shorter {
        self.synthesized(verifier, task, cost).or_else(|| self.optimized(verifier, task)).unwrap_or_default()
    }

    fn synthesized(&self, verifier: &Verifier, task: &Task, cost: Cost) -> Option<Shorter> {
        // A kernel of ours may start with other registers than the checked one.
        let function = task
            .invocation
            .interpret(task.definition.function.as_ref().ok().filter(|it| it.convention != Convention::Kernel)?);
        let ((code, target), mut platform) = (verifier.code(task)?, Platform::of(verifier.module));
        platform.triple = verifier.triple(task.invocation, Some(&function));
        let (limits, checked) = (Limits::with_timeout(self.time), |_| code.program.clone().ok());
        let outcome =
            synthesize_for(&function, &target, &platform, self.backend, &limits, Some(&checked)).ok()?.outcome;
        matches!(outcome.verdict.allowing(target.assumptions()), Verdict::Proved { .. }).then_some(())?;
        let length = Cost::of(&outcome.program, &target).instructions;
        let saves = cost.instructions.saturating_sub(length);
        let asm =
            if saves > 0 { Report::default().with_code(&outcome.program, &target).into_asm() } else { Vec::new() };
        let is_bound = outcome.is_minimal && outcome.space.is_whole && function.first_memory_access().is_none();
        Some(Shorter { saves, asm, minimal: is_bound && length == cost.instructions })
    }

    fn optimized(&self, verifier: &Verifier, task: &Task) -> Option<Shorter> {
        let (listed, target) = verifier.listed(task)?;
        let search =
            Search { time: self.time, budget: None, limit: None, cache: None, interrupted: Default::default() };
        let optimizer = Optimizer { backend: self.backend, search: Some(search), timeout: verifier.timeout };
        let read = |text: &str| crate::assembly::parsed(text, verifier.module, &target);
        let outcome = optimizer.run(listed.file(), &[listed.index], &read, &|| ()).functions.pop()?;
        let saves = outcome.start.cost.instructions.saturating_sub(outcome.end.cost.instructions);
        let asm = outcome.rewrites.into_iter().filter(|_| saves > 0).flat_map(|rewrite| rewrite.after).collect();
        Some(Shorter { saves, asm, minimal: false })
    }
}
