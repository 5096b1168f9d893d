//! Which steps of a replacement become instructions.

use crate::code::swapped;
use crate::cut::{Cut, Port, is_mask_logic};
use itertools::Itertools;
use lanesmith_isa::{Cost, Form, Predicate, Target, op};
use lanesmith_patterns::{Sequence, Step, Value};
use smallvec::{SmallVec, smallvec};

/// Where a step of a replacement comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    New,
    /// The same as this step of the window, which stays.
    Shared(usize),
    /// It tests the word that stands for this input's mask.
    MaskIn(usize),
    /// It makes the word that stands for an output's mask.
    MaskOut,
}

/// A replacement that fits a cut.
pub(crate) struct Plan<'a> {
    pub(super) cut: &'a Cut,
    pub(super) sequence: &'a Sequence,
    pub(super) origins: SmallVec<[Origin; 8]>,
}

fn is_plain(form: &Form) -> bool {
    form.sources == <[_; 3]>::default() && form.destination == Default::default()
}

impl<'a> Plan<'a> {
    /// `None` if the replacement computes with a word that only stands for a mask.
    pub fn new(cut: &'a Cut, sequence: &'a Sequence, reuses_shared: bool, target: &Target) -> Option<Self> {
        (!cut.is_mask_logic || is_mask_logic(sequence, target)).then_some(())?;
        let mut origins: SmallVec<[_; 8]> = smallvec![Origin::New; sequence.steps.len()];
        let mask_of = |value| {
            if let Value::Input(index) = value {
                cut.inputs[index as usize].is_mask.then_some(index as usize)
            } else {
                None
            }
        };
        for (&output, _) in sequence.outputs.iter().zip(&cut.outputs).filter(|(_, port)| port.is_mask) {
            let step = &sequence.steps[output.step()?];
            let selects = step.form.opcode.id == op::v_cndmask_b32 && is_plain(&step.form);
            let is_read = sequence.steps.iter().any(|other| other.uses().contains(&output));
            let is_adaptor =
                selects && [step.sources[0][0], step.sources[1][0]] == [0, 1].map(Value::Constant) && !is_read;
            origins[output.step()?] = is_adaptor.then_some(Origin::MaskOut)?;
        }
        for (index, step) in sequence.steps.iter().enumerate() {
            if let Some(input) = step.uses().find_map(mask_of) {
                let tests = step.form.opcode == op::v_cmp_u32.comparing(Predicate::NotEqual) && is_plain(&step.form);
                origins[index] =
                    (tests && step.uses().contains(&Value::Constant(0))).then_some(Origin::MaskIn(input))?;
                continue;
            }
            let in_window = |value: Value| match value.step().map(|step| origins[step]) {
                Some(Origin::Shared(step)) => value.with_step(step),
                Some(_) => Value::Exec,
                None => value,
            };
            let (mapped, mut commuted) = (step.map(in_window), step.map(in_window));
            commuted.sources.swap(0, 1);
            let commuted = swapped(&step.form).map(|form| Step { form, ..commuted });
            let is_same = |&&(shared, _): &&(usize, _)| {
                [Some(mapped), commuted].contains(&Some(cut.window.sequence.steps[shared]))
            };
            if let Some(&(shared, _)) =
                cut.shared.iter().filter(|_| reuses_shared && origins[index] == Origin::New).find(is_same)
            {
                origins[index] = Origin::Shared(shared);
            }
        }
        let is_word = |(&output, port): (&Value, &Port)| {
            port.is_mask
                || mask_of(output).is_none() && output.step().is_none_or(|step| origins[step] != Origin::MaskOut)
        };
        sequence.outputs.iter().zip(&cut.outputs).all(is_word).then_some(Self { cut, sequence, origins })
    }

    /// The cost of the new steps, without moves.
    pub fn bare_cost(&self, target: &Target) -> Cost {
        let new = self.sequence.steps.iter().zip(&self.origins).filter(|(_, origin)| **origin == Origin::New);
        new.fold(Cost::default(), |sum, (step, _)| {
            sum + Cost { instructions: 1, cycles: step.form.opcode.cycles(target), bytes: 4 }
        })
    }
}
