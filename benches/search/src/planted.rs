//! Planted problems. Each is the meaning of a random program that no compiler at hand matches in length.

use crate::draw::{Draw, Program};
use crate::{Fallible, exact_ir, llvm, meaning};
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::{Function, Procedure};
use lanesmith_isa::{Cost, CostModel, Target};
use lanesmith_patterns::Table;
use std::collections::HashSet;

/// How many programs go into each run of opt and llc.
const BATCH: usize = 32;
/// After this many batches in a row that add nothing, the draw counts as exhausted.
const MAX_FRUITLESS: usize = 20;

pub struct Planted {
    /// The name holds the problem's place in the draw, so that it does not depend on which others were kept.
    pub name: String,
    pub target: Target,
    pub program: Program,
    /// The problem's one definition, after `opt -O2`.
    pub ir: Procedure,
    /// The length of llc's code.
    pub llc: u32,
    /// The length of the backend's code from the base rules, or `None` if the backend cannot compile the problem.
    pub base_rules: Option<u32>,
}

pub fn problems(target: &Target, length: usize, count: usize, seed: u64) -> Fallible<Vec<Planted>> {
    let table = Table::shipped(true);
    let backend = Backend::new(&table, CostModel::Instructions);
    let stream = format!("{length} {}", target.name());
    let seed = stream.bytes().fold(seed, |seed, byte| fastrand::Rng::with_seed(seed).u64(..) ^ u64::from(byte));
    let mut draw = Draw::new(target, &backend, seed);
    let (mut kept, mut seen, mut drawn, mut fruitless) = (Vec::new(), HashSet::new(), 0, 0);
    while kept.len() < count {
        let batch = (drawn..drawn + BATCH).map(|index| (format!("k{length}_{index}"), draw.program(length)));
        let harder = measured(batch.collect(), target, &backend)?.into_iter().filter(Planted::is_beyond_compilers);
        let before = kept.len();
        kept.extend(harder.filter(|problem| seen.insert(problem.ir.renamed("f").to_string())));
        (drawn, fruitless) = (drawn + BATCH, if kept.len() == before { fruitless + 1 } else { 0 });
        if fruitless == MAX_FRUITLESS {
            return Err(format!("the draw gave only {before} problems of length {length} for {}", target.name()).into());
        }
    }
    kept.truncate(count);
    Ok(kept)
}

/// The meaning of the program as one definition, before optimisation.
pub fn spelled_in_ir(name: &str, program: &Program, target: &Target) -> Option<Procedure> {
    let pool = Pool::new(Level::Folded);
    let arguments = meaning::arguments(&pool, program.arguments);
    exact_ir::procedure(name, &arguments, meaning::result(&program.sequence, &arguments, target))
}

/// The programs whose IR stays straight-line, with the lengths that the compilers reach.
fn measured(programs: Vec<(String, Program)>, target: &Target, backend: &Backend) -> Fallible<Vec<Planted>> {
    let spelled = programs.iter().map(|(name, program)| {
        spelled_in_ir(name, program, target).ok_or_else(|| format!("no IR for {}", program.assembly.join(" | ")))
    });
    let optimised = llvm::optimised(spelled.collect::<Result<Vec<_>, _>>()?)?;
    let llc = llvm::llc_counts(&llvm::module(optimised.clone()).to_string(), target.name())?;
    let is_straight = |ir: &Procedure| ir.blocks.len() == 1;
    let problems =
        programs.into_iter().zip(optimised).filter(|(_, ir)| is_straight(ir)).map(|((name, program), ir)| {
            let llc = *llc.get(&name).ok_or_else(|| format!("llc left out {name}"))?;
            Ok(Planted { llc, base_rules: compiled_length(&ir, target, backend), name, target: *target, program, ir })
        });
    problems.collect()
}

fn compiled_length(ir: &Procedure, target: &Target, backend: &Backend) -> Option<u32> {
    let program = backend.compile(&Function::of(ir).ok()?, target).ok()?;
    Some(Cost::of(&program, target).instructions)
}

impl Planted {
    pub fn length(&self) -> u32 {
        self.program.sequence.steps.len() as u32
    }

    pub fn label(&self) -> String {
        format!("{} on {}", self.name, self.target.name())
    }

    fn is_beyond_compilers(&self) -> bool {
        self.llc > self.length() && self.base_rules.is_none_or(|count| count > self.length())
    }
}

/// The problems as one file, each under its planted program.
pub fn module(problems: &[Planted]) -> String {
    let annotated = problems.iter().map(|Planted { program, ir, llc, base_rules, .. }| {
        let base_rules = base_rules.map_or("unsupported".into(), |count| count.to_string());
        format!("\n; llc: {llc}, base rules: {base_rules}\n; planted: {}\n{ir}", program.assembly.join(" | "))
    });
    format!("{}{}", llvm::module([]), annotated.format(""))
}
