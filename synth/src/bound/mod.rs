//! Lower bounds, each a proof that no cheaper sequence exists.
//!
//! A sequence is ruled out by an example on which it is wrong, under a behaviour that the model allows. Nothing here is
//! a heuristic: a sequence that cannot be ruled out leaves the bound where it is.

mod dependence;
mod dot;
mod forms;
mod pair;
mod single;
#[cfg(test)]
mod tests;
mod verdict;

use crate::examples::{Block, Oracle};
use crate::limits::Clock;
use itertools::Itertools;
use lanesmith_backend::Frame;
use lanesmith_isa::{CostModel, Features, Line, Opcode, OpcodeId, Statement, Target, op};
use lanesmith_patterns::Sequence;
use verdict::Verdict;

/// The sequences that a claim of minimality covers: these opcodes with all their modifiers, any registers, any
/// constants, and any sharing of values.
#[derive(Clone, Debug)]
pub struct SearchSpace {
    pub opcodes: Vec<&'static Opcode>,
    /// Whether these are all the opcodes that the model has for the target.
    pub is_whole: bool,
}

impl SearchSpace {
    pub(crate) fn whole(target: &Target) -> Self {
        Self { opcodes: Opcode::all().iter().filter(|opcode| opcode.exists_on(target)).collect(), is_whole: true }
    }
}

/// The opcodes of some programs, and the moves that put a constant in a register. `None` if a program has a swap, which
/// is not an opcode of the tables.
fn opcodes_of(programs: [&[Line]; 2]) -> Option<Vec<&'static Opcode>> {
    let statements = || programs.into_iter().flatten().map(|line| &line.statement);
    let used = statements().flat_map(Statement::instructions).map(|instruction| instruction.form.opcode);
    let used = used.chain([op::s_mov_b32, op::v_mov_b32].map(OpcodeId::opcode));
    (!statements().any(|statement| matches!(statement, Statement::Swap(..))))
        .then(|| used.unique().sorted_by_key(|opcode| &opcode.name).collect())
}

pub(crate) struct Bound {
    /// The outputs that are not in their registers on entry.
    changed: Vec<usize>,
    /// No program with fewer instructions exists, among all opcodes.
    instructions: u32,
    /// Whether `instructions` can rise no further.
    is_final: bool,
    /// The opcodes among which all programs of two instructions were last ruled out.
    paired: Vec<&'static Opcode>,
}

impl Bound {
    pub fn new(frame: &Frame, blocks: &[Block]) -> Self {
        let is_changed = |&output: &usize| {
            let input = frame.inputs.iter().position(|&register| register == frame.outputs[output]);
            blocks.iter().flat_map(|block| &block.examples).any(|example| {
                let (value, care) = example.outputs[output];
                care != 0 && input.is_none_or(|input| (example.inputs[input] ^ value) & care != 0)
            })
        };
        let changed: Vec<_> = (0..frame.outputs.len()).filter(is_changed).collect();
        // No instruction writes more than two registers that can hold a result.
        Self {
            instructions: changed.len().div_ceil(2) as u32,
            is_final: changed.len() > 2,
            changed,
            paired: Vec::new(),
        }
    }

    fn cost_of(&self, instructions: u32, model: CostModel, target: &Target) -> u32 {
        // A VOPD pair is two instructions in one cycle. Its halves are independent and write different registers, so
        // for one result a pair can do no more than one instruction.
        let may_pair =
            target.has(Features::GFX11_UP) && target.wave_size() == 32 && (self.changed.len() > 1 || instructions > 2);
        match model {
            CostModel::Instructions => instructions,
            CostModel::Cycles => {
                if may_pair {
                    instructions.div_ceil(2)
                } else {
                    instructions
                }
            }
            CostModel::Bytes => 4 * instructions,
        }
    }

    pub fn cost(&self, model: CostModel, target: &Target) -> u32 {
        self.cost_of(self.instructions, model, target)
    }

    /// The bound among the opcodes of these programs, if it is higher than the bound among all opcodes. Where none of
    /// them writes a register pair, each changed register takes a separate instruction.
    pub fn among_opcodes_of(
        &self,
        programs: [&[Line]; 2],
        model: CostModel,
        target: &Target,
    ) -> Option<(u32, SearchSpace)> {
        let used = opcodes_of(programs)?;
        let (instructions, opcodes) = match () {
            _ if used.iter().all(|opcode| self.paired.contains(opcode)) => (3, self.paired.clone()),
            _ if used.iter().any(|opcode| opcode.row.result.is_some_and(|ty| ty.width() == 64)) => return None,
            _ => (self.changed.len() as u32, used),
        };
        let cost = self.cost_of(instructions, model, target);
        (cost > self.cost(model, target)).then_some((cost, SearchSpace { opcodes, is_whole: false }))
    }

    /// Whether ruling out all programs of two instructions would show that this cost is minimal.
    pub fn gains_from_pairs(&self, cost: u32, model: CostModel, target: &Target) -> bool {
        self.changed.len() == 1 && cost == self.cost_of(3, model, target) && cost > self.cost_of(2, model, target)
    }

    /// Searches all pairs of the programs' opcodes. Gives a pair for which no wrong input was found, or else raises the
    /// bound among these opcodes.
    pub fn rule_out_pairs(
        &mut self,
        programs: [&[Line]; 2],
        frame: &Frame,
        oracle: &Oracle,
        blocks: &[Block],
        clock: &Clock,
        share: f64,
    ) -> Option<Sequence> {
        let opcodes = opcodes_of(programs).filter(|used| !used.iter().all(|opcode| self.paired.contains(opcode)))?;
        let verdict = pair::search(&opcodes, frame, self.changed[0], oracle, blocks, clock, share);
        if matches!(verdict, Verdict::RuledOut) {
            self.paired = opcodes;
        }
        if let Verdict::Passes(sequence) = verdict { Some(sequence) } else { None }
    }

    pub fn has_several_results(&self) -> bool {
        self.changed.len() > 1
    }

    /// Whether the search for a single instruction is still to be done, and is near enough to this cost to matter.
    pub fn gains_from_singles(&self, cost: u32, model: CostModel, target: &Target) -> bool {
        let reach = self.cost_of(2, model, target) * if model == CostModel::Bytes { 2 } else { 1 };
        !self.is_final && self.instructions == 1 && self.cost(model, target) < cost && cost <= reach
    }

    pub fn give_up_singles(&mut self, for_good: bool) {
        self.is_final |= for_good;
    }

    /// Gives one instruction that passes all examples, or else raises the bound. It may take this share of the limits.
    pub fn rule_out_singles(
        &mut self,
        frame: &Frame,
        oracle: &Oracle,
        blocks: &[Block],
        clock: &Clock,
        share: f64,
    ) -> Option<Sequence> {
        let opcodes = SearchSpace::whole(&frame.target).opcodes;
        match single::search(&opcodes, frame, &self.changed, oracle, blocks, clock, share) {
            Verdict::Passes(sequence) => return Some(sequence),
            Verdict::RuledOut => self.instructions = 2,
            Verdict::Open => {}
        }
        None
    }
}
