//! llc's code for a function, as another start for the search. It is not trusted.

use super::lift::Lifted;
use lanesmith_backend::Frame;
use lanesmith_isa::{Cost, CostModel, Form, Line, Statement, Traits};
use lanesmith_patterns::{Sequence, Step, Value};
use lanesmith_proofs::Verdict;
use std::cell::OnceCell;

/// Gives llc's whole body for the function, if there is one.
pub(crate) type LlcCode<'a> = &'a dyn Fn() -> Option<Vec<Line>>;

pub(super) enum Rival<'a> {
    Absent,
    /// The way to llc's code, and that code once it has been asked for.
    OnRequest(LlcCode<'a>, OnceCell<Option<(Sequence, Vec<Line>)>>),
    /// The spec's start is llc's code, which has this proof.
    Start(Verdict),
}

impl<'a> Rival<'a> {
    pub fn ask(llc: LlcCode<'a>) -> Self {
        Rival::OnRequest(llc, OnceCell::new())
    }
}

/// A function's body as a sequence in its frame, with the cheaper of that body and the sequence's program. `None` unless
/// the body is ALU instructions and a return.
pub(super) fn lifted(body: Vec<Line>, frame: &Frame, model: CostModel) -> Option<(Sequence, Vec<Line>)> {
    let is_end = |line: &Line| matches!(line.statement, Statement::Return(_) | Statement::End);
    let is_work = |line: &&Line| !matches!(line.statement, Statement::Wait(_) | Statement::Hint(_));
    let work: Vec<_> = body.iter().take_while(|line| !is_end(line)).filter(is_work).cloned().collect();
    let lifted = Lifted::new(&work, &frame.target).ok()?;
    let on_entry = |register| {
        frame
            .inputs
            .iter()
            .position(|&input| input == register)
            .map_or(Value::Undefined, |index| Value::Input(index as u32))
    };
    let (mut sequence, mut copied) = (Sequence::default(), Vec::new());
    let renamed = |value: Value, copied: &[Option<Value>]| match value {
        Value::Input(index) => on_entry(lifted.inputs[index as usize]),
        Value::Word(step, 0) => copied[step as usize].unwrap_or(value),
        _ => value,
    };
    for step in &lifted.sequence.steps {
        let step = step.map(|value| renamed(value, &copied));
        // The search expects constants as operands, and leaves copies to register allocation.
        copied.push(is_move(&step, frame).then_some(step.sources[0][0]));
        sequence.push(step);
    }
    for &register in &frame.outputs {
        let is_written = lifted.written().any(|written| written == register);
        sequence.outputs.push(if is_written {
            renamed(lifted.value_of(register)?, &copied)
        } else {
            on_entry(register)
        });
    }
    let (sequence, rank) = (sequence.pruned(), |program: &[Line]| model.rank(Cost::of(program, &frame.target)));
    let finished = frame.finish(&sequence).ok()?;
    let program = if rank(&body) < rank(&finished) { body } else { finished };
    Some((sequence, program))
}

fn is_move(step: &Step, frame: &Frame) -> bool {
    let opcode = step.form.opcode;
    opcode.row.is(Traits::COPIES)
        && opcode.row.result.is_some_and(|ty| ty.width() == 32)
        && !step.on_masks
        && step.form == Form::plain(opcode, &frame.target)
}
