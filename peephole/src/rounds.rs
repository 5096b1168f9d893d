//! The pass over one function: rounds of analysis and rewriting, until nothing more pays.

use crate::analysis::{Analysis, RegisterSet, Waypoint, is_ordinary};
use crate::code::Code;
use crate::edited::Edited;
use crate::hoist::Hoister;
use crate::outcome::Rewrite;
use crate::rewriter::{Memory, Rewriter};
use crate::search::{Search, Searcher, Wishes};
use crate::solver::Solver;
use lanesmith_equivalence::{Context, Function, Unsupported};
use lanesmith_isa::{File, Register};
use std::collections::BTreeMap;

/// Each round lets a rewrite show in the liveness of other superblocks.
const MAX_ROUNDS: usize = 4;

pub(crate) struct Rounds<'a, 't> {
    context: Context,
    solver: &'a Solver<'t>,
    /// The registers that the original kernel is granted.
    granted: RegisterSet,
    dead_on_return: Option<Vec<Register>>,
    pub edited: Edited,
    /// Whether instructions that write scalar registers stay as they are, and so does every bit of a result.
    is_cautious: bool,
    /// Whether each line has changed in the last round.
    is_recent: Vec<bool>,
    memory: Memory,
    /// Their lines are indices into the original lines.
    pub rewrites: Vec<Rewrite>,
}

/// The registers that the code names, and in a kernel that calls nothing those that it skips or once named. No other is
/// taken, so no count of registers grows, and none that belongs to a caller or a callee is touched.
fn available_registers(analysis: &Analysis, granted: &mut RegisterSet) -> RegisterSet {
    let (layout, footprints) = (&analysis.flow.layout, &analysis.flow.outline.footprints);
    let named: RegisterSet =
        layout.scalars.iter().chain(&layout.vectors).copied().filter(|&word| is_ordinary(word)).collect();
    if !analysis.function.context.is_kernel || footprints.iter().any(|footprint| footprint.is_unbounded) {
        return named;
    }
    for file in [File::Scalar, File::Vector] {
        let highest = named.iter().filter(|word| word.file == file && !word.overlaps(Register::VCC.spanning(2))).last();
        *granted |= highest
            .into_iter()
            .flat_map(|highest| (0..highest.index).map(move |index| Register { index, ..highest }))
            .collect();
    }
    *granted |= named;
    *granted
}

impl<'a, 't> Rounds<'a, 't> {
    pub fn new(original: &Function, solver: &'a Solver<'t>, is_cautious: bool) -> Self {
        let (edited, (granted, dead_on_return, memory, rewrites, is_recent)) =
            (Edited::of(original.lines), Default::default());
        Self {
            context: original.context,
            is_cautious,
            solver,
            granted,
            dead_on_return,
            edited,
            is_recent,
            memory,
            rewrites,
        }
    }

    /// The line of a failure is an index into the original lines.
    pub fn run(&mut self, search: Option<&Search>) -> Result<(), Unsupported> {
        self.memory.demands.are_total = self.is_cautious;
        self.apply_known()?;
        let Some(mut searcher) = search.map(|search| Searcher::new(search, self.solver)) else { return Ok(()) };
        while !searcher.must_stop() {
            self.memory.wishes = Some(Wishes::default());
            self.round(true)?;
            if !searcher.find_some(self.memory.wishes.take().unwrap_or_default()) {
                break;
            }
            self.apply_known()?;
        }
        // Another function may have found something for this one meanwhile.
        self.apply_known()
    }

    fn apply_known(&mut self) -> Result<(), Unsupported> {
        for round in 0..MAX_ROUNDS {
            let shares_constants = self.memory.missed_constants[0].values().any(|&count| count > 1);
            let has_changed = self.round(round == 0 || round == 1 && shares_constants)?;
            if !has_changed && (round > 0 || self.memory.missed_constants[0].values().all(|&count| count < 2)) {
                break;
            }
        }
        Ok(())
    }

    /// Says whether anything changed. Unless it `is_thorough`, it passes over the superblocks that have not changed lately.
    fn round(&mut self, is_thorough: bool) -> Result<bool, Unsupported> {
        let (function, origins) = (Function::new(&self.edited.lines, 0, self.context), &self.edited.origins);
        let mut analysis = Analysis::of(&function, &mut self.dead_on_return)
            .map_err(|cause| Unsupported { line: origins[cause.line as usize].index as u32, ..cause })?;
        for (is_frozen, footprint) in analysis.is_frozen.iter_mut().zip(&analysis.flow.outline.footprints) {
            *is_frozen |= self.is_cautious && !footprint.writes.iter().all(|register| register.is_vector());
        }
        let mut available = available_registers(&analysis, &mut self.granted);
        let (mut hoister, mut replaced) = (Hoister::new(&analysis, available), BTreeMap::new());
        self.memory.missed_constants = [Default::default(), std::mem::take(&mut self.memory.missed_constants[0])];
        for superblock in &analysis.superblocks {
            let is_recent = |waypoint: &Waypoint| matches!(waypoint, Waypoint::Node(node, _) if self.is_recent[function.graph.nodes[*node].line as usize]);
            let is_thorough = is_thorough || superblock.path.iter().any(is_recent);
            let code = Code::lift(&analysis, superblock, available);
            let mut rewriter = Rewriter {
                analysis: &analysis,
                solver: self.solver,
                hoister: &mut hoister,
                memory: &mut self.memory,
                code,
            };
            rewriter.run(is_thorough);
            replaced.extend(rewriter.code.changed_statements());
            available = rewriter.code.available;
        }
        let at_original = |rewrite: Rewrite| Rewrite { line: origins[rewrite.line as usize].index as u32, ..rewrite };
        self.rewrites.extend(self.memory.rewrites.drain(..).map(at_original));
        let target = &self.context.target;
        let inserted: Vec<_> =
            hoister.hoisted.iter().map(|hoisted| (hoisted.line, hoisted.statement(target))).collect();
        let has_changed = !replaced.is_empty();
        self.is_recent = self.edited.change(replaced, &inserted, target);
        Ok(has_changed)
    }
}
