//! Planted problems. Each is the meaning of a random program that no compiler at hand matches in length.

use crate::draw::{Draw, Program};
use crate::kind::Kind;
use crate::{Fallible, llvm, meaning, spelling};
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_bits::{Level, Pool, Word};
use lanesmith_ir::{Function, Procedure, Type};
use lanesmith_isa::{Cost, CostModel, Target};
use lanesmith_patterns::Table;
use lanesmith_proofs::{Verdict, check_body};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// How many programs go into each run of opt and llc.
const BATCH: usize = 32;
/// After this many batches in a row that add nothing, the draw counts as exhausted.
const MAX_FRUITLESS: usize = 20;
/// The time in which the checker must prove a mixed problem's planted program.
const PROOF_TIME: Duration = Duration::from_secs(2);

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

/// Problems of [`Kind::Vector`].
pub fn problems(target: &Target, length: usize, count: usize, seed: u64) -> Fallible<Vec<Planted>> {
    problems_of(Kind::Vector, target, length, count, seed)
}

/// Problems of each of [`Kind::MIXED`] that has programs of this length, in even shares.
pub fn mixed_problems(target: &Target, length: usize, count: usize, seed: u64) -> Fallible<Vec<Planted>> {
    let kinds = Kind::MIXED.into_iter().filter(|kind| kind.least_length() <= length).collect_vec();
    let share = |index| (count + kinds.len() - 1 - index) / kinds.len();
    let lists = kinds.iter().enumerate().map(|(index, &kind)| problems_of(kind, target, length, share(index), seed));
    lists.flatten_ok().collect()
}

fn problems_of(kind: Kind, target: &Target, length: usize, count: usize, seed: u64) -> Fallible<Vec<Planted>> {
    let table = Table::shipped(true);
    let backend = Backend::new(&table, CostModel::Instructions);
    let tag = if kind == Kind::Vector { String::new() } else { format!("_{}", kind.name()) };
    let stream = format!("{length} {}{tag}", target.name());
    let seed = stream.bytes().fold(seed, |seed, byte| fastrand::Rng::with_seed(seed).u64(..) ^ u64::from(byte));
    let mut draw = Draw::of(kind, target, &backend, seed);
    let (mut kept, mut seen, mut drawn, mut fruitless) = (Vec::new(), HashSet::new(), 0, 0);
    while kept.len() < count {
        let batch = (drawn..drawn + BATCH).map(|index| (format!("k{length}{tag}_{index}"), draw.program(length)));
        let harder = measured(batch.collect(), target, &backend)?.into_iter().filter(Planted::is_beyond_compilers);
        let before = kept.len();
        let new = harder.filter(|problem| seen.insert(problem.ir.renamed("f").to_string()));
        // The IR of a vector program is exact, so it needs no proof.
        kept.extend(new.filter(|problem| kind == Kind::Vector || problem.is_proved()).take(count - before));
        (drawn, fruitless) = (drawn + BATCH, if kept.len() == before { fruitless + 1 } else { 0 });
        if fruitless == MAX_FRUITLESS {
            let (kind, mcpu) = (kind.name(), target.name());
            return Err(format!("the draw gave only {before} {kind} problems of length {length} for {mcpu}").into());
        }
    }
    Ok(kept)
}

/// The meaning of the program as one definition, before optimisation.
pub fn spelled_in_ir(name: &str, program: &Program, target: &Target) -> Option<Procedure> {
    let (Program { kind, sequence, .. }, pool) = (program, Pool::new(Level::Folded));
    let arguments = meaning::arguments_of(*kind, &pool, program.arguments);
    let result =
        meaning::stated_result(*kind, sequence, &arguments, target).low(meaning::result_width(*kind, sequence));
    let (procedure, last) =
        (spelling::procedure(name, &arguments, result)?, sequence.steps.last()?.form.opcode.row.result?);
    let procedure = if *kind == Kind::Float { spelling::with_sign_operations(procedure) } else { procedure };
    match (kind, last.format().map(Type::float)) {
        (Kind::TwoResults, _) => spelling::returning(procedure, &Type::vector(2, false, Type::int(32))),
        (Kind::Float, Some(half)) if last.is_packed() => spelling::returning(procedure, &Type::vector(2, false, half)),
        (Kind::Float, Some(float)) => spelling::returning(procedure, &float),
        _ => Some(procedure),
    }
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
        Cost::of(&self.program.lines, &self.target).instructions
    }

    pub fn label(&self) -> String {
        format!("{} on {}", self.name, self.target.name())
    }

    /// Whether the checker proves the planted program against the problem's IR.
    fn is_proved(&self) -> bool {
        let check = |function| check_body(&function, &self.target, &self.program.lines, Instant::now() + PROOF_TIME);
        matches!(Function::of(&self.ir).and_then(check), Ok(Verdict::Proved { .. }))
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
