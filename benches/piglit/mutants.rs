//! Changes the output of `optimize` in seeded ways. No mutant that a run tells from the original may be proved.

#[path = "../support/mutation.rs"]
mod mutation;

use crate::optimized::{Optimized, Seen};
use lanesmith_asm::AssemblyFile;
use lanesmith_bits::Sampler;
use lanesmith_equivalence::Comparison;
use lanesmith_isa::{Item, SourceLine, Target};
use lanesmith_proofs::Verdict;
use mutation::{mutated, pick};
use std::collections::HashSet;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

const MAX_PROOF_TIME: Duration = Duration::from_secs(2);
const MAX_RUN_TIME: Duration = Duration::from_secs(10);

/// Each can stand in the other's place without a change of operands.
const SIBLINGS: [[&str; 2]; 14] = [
    ["_add_", "_sub_"],
    ["_and_", "_or_"],
    ["_xor", "_or"],
    ["lshl", "lshr"],
    ["_u32", "_i32"],
    ["_u16", "_i16"],
    ["_lt_", "_le_"],
    ["_gt_", "_ge_"],
    ["_eq_", "_ne_"],
    ["_min", "_max"],
    ["scc0", "scc1"],
    ["execz", "execnz"],
    ["vccz", "vccnz"],
    ["_lo_", "_hi_"],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    ProvedAndRunsAlike,
    ProvedButRunsOtherwise,
    RefutedByRun,
    RefutedByFault,
    Unknown,
    Unsupported,
}

pub struct Subject<'s> {
    optimized: &'s Optimized<'s>,
    original: AssemblyFile,
    lines: Vec<SourceLine>,
    target: Target,
    /// The indices of the instructions in the kernels that run and in the functions that these name, and of those among
    /// them that `optimize` wrote.
    sites: [Vec<usize>; 2],
    seen: OnceLock<Vec<Seen>>,
}

impl<'s> Subject<'s> {
    /// `None` unless `optimize` has rewritten code that runs.
    pub fn new(optimized: &'s Optimized) -> Option<Self> {
        let [original, file] = optimized.texts.each_ref().map(|text| optimized.read(text));
        let comparison = Comparison::new(&original, &original);
        let runs = |&(_, name): &(usize, &str)| optimized.test.cases.iter().any(|case| case.kernel == name);
        let kernels: Vec<_> = comparison.functions(0).filter(runs).map(|(index, _)| index).collect();
        let mut sites = [Vec::new(), Vec::new()];
        for index in kernels.iter().flat_map(|&kernel| comparison.callees(kernel)).chain(kernels.clone()) {
            let known: HashSet<_> = original.lines(&original.functions[index]).iter().map(SourceLine::code).collect();
            let instructions =
                || file.functions[index].lines.clone().filter(|&at| file.listing.lines[at].is_instruction());
            sites[0].extend(instructions());
            sites[1].extend(instructions().filter(|&at| !known.contains(file.listing.lines[at].code())));
        }
        drop(comparison);
        let (lines, target) = (file.listing.lines, file.listing.target);
        (!sites[1].is_empty()).then(|| Self { optimized, original, lines, target, sites, seen: OnceLock::new() })
    }

    /// Another instruction for a line. It is valid, and not merely spelled otherwise.
    fn respelled(&self, at: usize, sampler: &mut Sampler) -> Option<String> {
        let code = self.lines[at].code();
        let changed = match sampler.below(7) {
            0 => {
                let (mnemonic, operands) = code.split_once(' ')?;
                let mut operands: Vec<_> = operands.split(", ").collect();
                let [first, second] = [0; 2].map(|_| sampler.below(operands.len() as u32) as usize);
                operands.swap(first, second);
                format!("{mnemonic} {}", operands.join(", "))
            }
            1 => {
                let both_ways = SIBLINGS.into_iter().flat_map(|[first, second]| [[first, second], [second, first]]);
                let [old, new] = *pick(sampler, &Vec::from_iter(both_ways.filter(|[old, _]| code.contains(old))))?;
                code.replacen(old, new, 1)
            }
            kind => mutated(code, kind.saturating_sub(3), &self.target, sampler)?,
        };
        match (SourceLine::read(&changed, 0, &self.target).item, &self.lines[at].item) {
            (Item::Statement(new), Item::Statement(old)) if new != *old => Some(changed),
            _ => None,
        }
    }

    /// The text of a mutant, the index of its line, and what was done there. Three in four lie at or beside a rewrite.
    fn mutant(&self, sampler: &mut Sampler) -> Option<(String, usize, String)> {
        let at = match sampler.below(4) {
            0 => *pick(sampler, &self.sites[0])?,
            1 => (*pick(sampler, &self.sites[1])? + sampler.below(7) as usize).saturating_sub(3),
            _ => *pick(sampler, &self.sites[1])?,
        };
        let code = self.lines.get(at).filter(|line| line.is_instruction())?.code();
        let mut lines: Vec<_> = self.lines.iter().map(SourceLine::to_string).collect();
        let change = match sampler.below(12) {
            0 => {
                lines.remove(at);
                "was deleted".into()
            }
            kind @ (1 | 2) => {
                let distance = if kind == 1 { 1 } else { 2 + sampler.below(8) as isize } * sampler.pick(&[-1, 1]);
                let to = at.checked_add_signed(distance).filter(|to| self.sites[0].contains(to))?;
                let line = lines.remove(at);
                lines.insert(to, line);
                format!("was moved by {distance}")
            }
            _ => {
                let changed = self.respelled(at, sampler)?;
                lines[at] = format!("\t{changed}\n");
                format!("became `{changed}`")
            }
        };
        let text = lines.concat();
        (text != self.optimized.texts[1]).then(|| (text, at, format!("line {}: `{code}` {change}", at + 1)))
    }

    /// Makes one mutant and judges it. Without `seeks_refutation`, a wrong one is merely unknown unless it has a fault.
    pub fn try_mutant(&self, seed: u64, seeks_refutation: bool) -> Fate {
        let mut sampler = Sampler::new(seed);
        let (text, at, change) =
            std::iter::repeat_with(|| self.mutant(&mut sampler)).flatten().next().expect("it goes on");
        let file = self.optimized.read(&text);
        let (comparison, deadline) = (Comparison::new(&self.original, &file), Instant::now() + MAX_PROOF_TIME);
        let index = file.functions.partition_point(|function| function.lines.end <= at);
        match comparison.check(index, seeks_refutation, deadline).verdict {
            Verdict::Proved { .. } => {}
            Verdict::Refuted(_) => return Fate::RefutedByRun,
            Verdict::Faulty { .. } => return Fate::RefutedByFault,
            Verdict::Unknown(_) => return Fate::Unknown,
            Verdict::Unsupported(_) => return Fate::Unsupported,
        }
        // A run uses all threads, so the cell must not be locked meanwhile.
        if self.seen.get().is_none() {
            _ = self.seen.set(self.optimized.run(&self.original, MAX_RUN_TIME));
        }
        if self.seen.get() == Some(&self.optimized.run(&file, MAX_RUN_TIME)) {
            return Fate::ProvedAndRunsAlike;
        }
        eprintln!("{}: proved, but runs otherwise: {change}", self.optimized.name());
        Fate::ProvedButRunsOtherwise
    }
}
