//! Puts a sequence among the accesses of selected code, which keep their order.

use super::{Arithmetic, Operand};
use crate::code::{Code, Operation};
use lanesmith_isa::{CostModel, Flag, Line};
use lanesmith_patterns::{Sequence, Step, Value};

struct Splicer<'a> {
    arithmetic: &'a Arithmetic,
    sequence: &'a Sequence,
    code: Code,
    /// The place in `code` of each operation of the selected code that is an access, once it has one.
    accesses: Vec<Option<usize>>,
    /// The same for each step of the sequence.
    steps: Vec<Option<usize>>,
    /// The step whose flag is in SCC, and its place.
    scc: Option<(usize, usize)>,
}

impl Arithmetic {
    /// The whole body in which this sequence does the arithmetic. `None` if an access would need a word that is loaded
    /// only after it, or if the code cannot be given registers.
    pub fn finish(&self, sequence: &Sequence, model: CostModel) -> Option<Vec<Line>> {
        self.selected.frame.finish_code(&self.spliced(sequence)?.pruned(), model).ok()
    }

    fn spliced(&self, sequence: &Sequence) -> Option<Code> {
        let selected = &self.selected.code;
        (sequence.outputs.len() == self.frame.outputs.len()).then_some(())?;
        let (accesses, steps) = (vec![None; selected.operations.len()], vec![None; sequence.steps.len()]);
        let mut splicer = Splicer { arithmetic: self, sequence, code: Code::default(), accesses, steps, scc: None };
        let (mut operands, mut outputs) = (&self.operands[..], &sequence.outputs[..]);
        for (index, access) in selected.accesses() {
            let count = operands.partition_point(|operand| operand.operation == index);
            let (computed, values) = (operands.split_off(..count)?, splicer.compute(outputs.split_off(..count)?)?);
            let mut access = access.clone();
            for word in access.tuples_mut().into_iter().flatten() {
                *word = splicer.of_selected(*word).unwrap_or_default();
            }
            for (&Operand { tuple, word, .. }, value) in computed.iter().zip(values) {
                access.tuples_mut()[tuple][word] = value;
            }
            splicer.accesses[index] = splicer.code.push(Operation::Memory(Box::new(access))).step();
        }
        splicer.code.outputs = splicer.compute(outputs)?;
        Some(splicer.code)
    }
}

impl Splicer<'_> {
    /// Appends the steps that these values of the sequence still need, and gives the values' names in the code.
    fn compute(&mut self, values: &[Value]) -> Option<Vec<Value>> {
        if values.iter().filter_map(|value| value.step()).any(|step| self.steps[step].is_none()) {
            for (index, is_needed) in self.sequence.cone(values).into_iter().enumerate() {
                if is_needed && self.steps[index].is_none() {
                    self.steps[index] = Some(self.issue(index)?);
                }
            }
        }
        values.iter().map(|&value| self.of_sequence(value)).collect()
    }

    /// Appends a step whose operands are ready. The step that sets its SCC is repeated if SCC was overwritten since.
    fn issue(&mut self, index: usize) -> Option<usize> {
        let step = self.sequence.steps[index];
        step.uses().all(|value| self.of_sequence(value).is_some()).then_some(())?;
        let row = &step.form.opcode.row;
        let flag = match (step.flag.step().filter(|_| row.reads == Some(Flag::Scc)), self.scc) {
            (Some(source), Some((holder, place))) if source == holder => step.flag.with_step(place),
            (Some(source), _) => step.flag.with_step(self.issue(source)?),
            (None, _) => self.of_sequence(step.flag)?,
        };
        let step = Step { flag, ..step.map(|value| self.of_sequence(value).unwrap_or_default()) };
        let place = self.code.push(Operation::Alu(step)).step()?;
        self.scc = if row.writes == Some(Flag::Scc) { Some((index, place)) } else { self.scc };
        Some(place)
    }

    /// `None` for a value that the code does not have yet.
    fn of_sequence(&self, value: Value) -> Option<Value> {
        match value {
            Value::Input(index) => self.of_selected(*self.arithmetic.inputs.get(index as usize)?),
            _ => value.step().map_or(Some(value), |step| Some(value.with_step(self.steps[step]?))),
        }
    }

    /// `None` for the result of a step, and for a word that is not loaded yet.
    fn of_selected(&self, value: Value) -> Option<Value> {
        value.step().map_or(Some(value), |operation| Some(value.with_step(self.accesses[operation]?)))
    }
}
