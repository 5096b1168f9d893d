//! Lower bounds, each a proof that no cheaper sequence exists.
//!
//! A sequence is ruled out by an example on which it is wrong, under a behaviour that the model
//! allows. Nothing here is a heuristic: what cannot be ruled out leaves the bound where it is.

mod attempt;
mod constants;
mod dependence;
mod single;
#[cfg(test)]
mod tests;

use crate::examples::{Block, Oracle};
use crate::limits::Clock;
use itertools::Itertools;
use lanesmith_backend::Frame;
use lanesmith_isa::{CostModel, Features, Line, Opcode, Statement, Target};
use lanesmith_patterns::Sequence;

/// The sequences that a claim of minimality speaks of: these opcodes with all their modifiers, any
/// registers, any constants, and any sharing of values.
#[derive(Clone, Debug)]
pub struct SearchSpace {
    pub opcodes: Vec<&'static Opcode>,
    /// Whether they are all that the model has for the target.
    pub is_whole: bool,
}

impl SearchSpace {
    pub(crate) fn whole(target: &Target) -> Self {
        Self { opcodes: Opcode::all().iter().filter(|opcode| opcode.exists_on(target)).collect(), is_whole: true }
    }
}

/// The opcodes of some programs. `None` if one has a swap, which is no opcode of the tables.
fn opcodes_of(programs: [&[Line]; 2]) -> Option<Vec<&'static Opcode>> {
    let statements = || programs.into_iter().flatten().map(|line| &line.statement);
    let used = statements().flat_map(Statement::instructions).map(|instruction| instruction.form.opcode);
    (!statements().any(|statement| matches!(statement, Statement::Swap(..))))
        .then(|| used.unique().sorted_by_key(|opcode| &opcode.name).collect())
}

pub(crate) struct Bound {
    /// The outputs that are not in their registers on entry.
    changed: Vec<usize>,
    instructions: u32,
    is_final: bool,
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
        Self { instructions: changed.len().div_ceil(2) as u32, is_final: changed.len() > 2, changed }
    }

    fn cost_of(&self, instructions: u32, model: CostModel, target: &Target) -> u32 {
        // A VOPD pair is two instructions in one cycle. Its halves are independent and write
        // different registers, so for one result it can do no more than one instruction.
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

    /// The bound among the opcodes of the start and the result, if it is higher than among all: where
    /// none of them writes a pair, each changed register takes an instruction of its own.
    pub fn among_own(&self, programs: [&[Line]; 2], model: CostModel, target: &Target) -> Option<(u32, SearchSpace)> {
        let opcodes = opcodes_of(programs)
            .filter(|opcodes| opcodes.iter().all(|opcode| opcode.row.result.is_none_or(|ty| ty.width() < 64)))?;
        let cost = self.cost_of(self.changed.len() as u32, model, target);
        (cost > self.cost(model, target)).then_some((cost, SearchSpace { opcodes, is_whole: false }))
    }

    /// Whether the search for a single instruction is still to be done, and near enough to matter.
    pub fn could_reach(&self, cost: u32, model: CostModel, target: &Target) -> bool {
        !self.is_final
            && self.instructions == 1
            && cost <= self.cost_of(2, model, target) * if model == CostModel::Bytes { 2 } else { 1 }
    }

    pub fn give_up(&mut self) {
        self.is_final = true;
    }
}

/// Gives one instruction that passes all examples, or raises the bound if there is none.
pub(crate) fn single_instruction(
    bound: &mut Bound,
    frame: &Frame,
    oracle: &Oracle,
    blocks: &[Block],
    clock: &Clock,
) -> Option<Sequence> {
    match single::search(&SearchSpace::whole(&frame.target).opcodes, frame, &bound.changed, oracle, blocks, clock) {
        single::Verdict::Passes(sequence) => return Some(sequence),
        single::Verdict::RuledOut => bound.instructions = 2,
        single::Verdict::Open => {}
    }
    bound.give_up();
    None
}
