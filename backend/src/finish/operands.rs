//! Legalises the operands of each step, by commuting its sources or by copying constants and scalars into registers,
//! which later steps share.

use super::encodings::{Moves, Variant, with_variants};
use crate::Frame;
use crate::code::{Code, Operation, renumbered};
use crate::error::CodegenError;
use lanesmith_isa::{Cost, Target, Traits, Ty, op};
use lanesmith_patterns::{Bank, Step, Value};
use std::collections::VecDeque;

/// A packed constant whose halves are equal is read from the low half, where it may be inline.
fn with_folded_splats(mut step: Step) -> Step {
    for (index, &ty) in step.form.opcode.row.sources.iter().enumerate() {
        let modifiers = &mut step.form.sources[index];
        let may_fold = ty.is_packed()
            && ty.width() == 32
            && step.form.opcode.row.is_lanewise()
            && !step.form.opcode.row.is(Traits::TIED);
        if let (true, Value::Constant(bits)) = (may_fold && *modifiers == Default::default(), step.sources[index][0])
            && bits >> 16 == bits & 0xffff
            && !ty.is_inline(bits.into())
            && let Some(inline) = [bits & 0xffff, bits as i16 as u32].into_iter().find(|&low| ty.is_inline(low.into()))
        {
            (step.sources[index][0], modifiers.high_from_low) = (Value::Constant(inline), true);
        }
    }
    step
}

pub(crate) fn move_cost(value: Value) -> Cost {
    let has_literal = matches!(value, Value::Constant(bits) if !Ty::I32.is_inline(bits.into()));
    Cost { instructions: 1, cycles: 1, bytes: if has_literal { 8 } else { 4 } }
}

/// A legal variant of a step.
pub(crate) struct Plan {
    step: Step,
    moves: Moves,
    /// The cost of the step without its copies.
    pub base_cost: Cost,
}

impl Plan {
    pub fn moved(&self) -> impl Iterator<Item = (Value, Bank)> {
        let count = if self.moves == [None; 3] { 0 } else { 6 };
        let at = |word: usize| Some((self.step.sources[word / 2][word % 2], self.moves[word / 2]?));
        let is_first = move |&word: &usize| (0..word).all(|earlier| at(earlier) != at(word));
        (0..count).filter(is_first).filter_map(at).filter(|(value, _)| *value != Value::Undefined)
    }

    fn total(&self, is_moved: &dyn Fn(Value, Bank) -> bool) -> Cost {
        self.moved()
            .filter(|&(word, bank)| !is_moved(word, bank))
            .fold(self.base_cost, |cost, (word, _)| cost + move_cost(word))
    }
}

/// The cheapest legal variant of a step. `is_moved` says whether a value already has a copy in a bank.
pub(crate) fn plan(
    step: &Step,
    bank_of: &dyn Fn(Value) -> Bank,
    is_moved: &dyn Fn(Value, Bank) -> bool,
    target: &Target,
) -> Option<Plan> {
    let step = with_folded_splats(*step);
    let planned = |&(swapped, moves, bytes): &Variant| {
        let (mut step, cycles) = (step, step.form.opcode.cycles(target));
        if let Some(opcode) = swapped {
            step.form.opcode = opcode;
            step.sources.swap(0, 1);
            step.form.sources.swap(0, 1);
        }
        Plan { step, moves, base_cost: Cost { instructions: 1, cycles, bytes } }
    };
    with_variants(&step, bank_of, target, |variants| match variants {
        [only] => Some(planned(only)),
        all => all.iter().map(planned).min_by_key(|plan| {
            let cost = plan.total(is_moved);
            (cost.instructions, cost.bytes)
        }),
    })
}

pub(super) fn estimate(step: &Step, bank_of: &dyn Fn(Value) -> Bank, target: &Target) -> Option<Cost> {
    plan(step, bank_of, &|_, _| false, target).map(|plan| plan.total(&|_, _| false))
}

/// The copies that later steps may share. Few are kept, since each holds a register until its last use.
#[derive(Default)]
struct Copies(VecDeque<((Value, Bank), Value)>);

impl Copies {
    fn has(&self, value: Value, bank: Bank) -> bool {
        self.0.iter().any(|(key, _)| *key == (value, bank))
    }

    fn of(&mut self, value: Value, bank: Bank, code: &mut Code, target: &Target) -> Value {
        const MAX_KEPT: usize = 16;
        let known =
            self.0.iter().position(|(key, _)| *key == (value, bank)).and_then(|position| self.0.remove(position));
        let copy = known.map_or_else(|| code.push(Operation::Alu(copy(value, bank, target))), |(_, copy)| copy);
        self.0.push_front(((value, bank), copy));
        self.0.truncate(MAX_KEPT);
        copy
    }
}

pub(super) fn with_legal_operands(code: &Code, frame: &Frame) -> Result<Code, CodegenError> {
    let (mut legal, mut places, mut copies, target) = (Code::default(), Vec::new(), Copies::default(), &frame.target);
    for operation in &code.operations {
        let mut operation = operation.map(|value| renumbered(value, &places));
        match &mut operation {
            Operation::Alu(step) => {
                let planned =
                    plan(step, &|value| legal.bank_of(value, frame), &|value, bank| copies.has(value, bank), target);
                let planned = planned.ok_or(CodegenError::IllegalOperands { opcode: &step.form.opcode.name })?;
                *step = planned.step;
                for (index, bank) in
                    planned.moves.into_iter().enumerate().filter_map(|(index, bank)| Some((index, bank?)))
                {
                    let is_open = step.sources[index][1] == Value::Undefined
                        && !matches!(step.sources[index][0], Value::Constant(_));
                    for word in 0..if is_open { 1 } else { step.source_words(index) } {
                        step.sources[index][word] = copies.of(step.sources[index][word], bank, &mut legal, target);
                    }
                }
            }
            Operation::Memory(access) => {
                // The allocator copies the words of longer data, since a shared copy could be part of only one tuple.
                let (bank, shared) = (access.shape.bank(), usize::from(access.data.len() == 1));
                for word in access.index.iter_mut().chain(access.data.iter_mut().take(shared)) {
                    if word.step().is_none() && !matches!(word, Value::Input(_)) || legal.bank_of(*word, frame) != bank
                    {
                        *word = copies.of(*word, bank, &mut legal, target);
                    }
                }
            }
        }
        places.push(legal.operations.len());
        legal.operations.push(operation);
    }
    legal.outputs = code.outputs.iter().map(|&value| renumbered(value, &places)).collect();
    Ok(legal)
}

/// The step that puts a value into a bank.
pub(super) fn copy(value: Value, bank: Bank, target: &Target) -> Step {
    let short =
        matches!(value, Value::Constant(bits) if i16::try_from(bits as i32).is_ok() && !Ty::I32.is_inline(bits.into()));
    let opcode = match bank {
        Bank::Vector => op::v_mov_b32,
        _ if short => op::s_movk_i32,
        _ => op::s_mov_b32,
    };
    Step::new(opcode.form(target), &[value])
}
