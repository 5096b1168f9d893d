//! All the instructions for an example: the rule's instructions, after the ones that the backend selects for its operands.

use crate::export::ExportError;
use crate::export::example::Example;
use crate::export::samples::{field, zero_extended};
use crate::export::spelling::selected;
use lanesmith_abi::Contract;
use lanesmith_backend::Backend;
use lanesmith_bits::{Level, Op, Pool};
use lanesmith_ir::Function;
use lanesmith_isa::{Destination, Encoding, Form, Line, Part, Predicate, Target, op};
use lanesmith_patterns::{Dag, Sequence, Step, Value};

pub struct ExampleCode {
    pub function: Function,
    /// The sequence's inputs are the words of the parameters, and then the immediates.
    pub sequence: Sequence,
    /// For each word of a parameter: the placeholder, and which word of it that is.
    pub words: Vec<(usize, u32)>,
    /// Words that the rule computes from its constants.
    pub immediates: Vec<Dag>,
    /// The whole body, for the example's constants.
    pub program: Vec<Line>,
}

impl ExampleCode {
    pub fn new(example: &Example, backend: &Backend) -> Result<Self, ExportError> {
        let (function, width) =
            (example.function(std::slice::from_ref(&example.source))?, |dag: &Dag| dag.width(&example.placeholders));
        let words = example
            .parameters()
            .into_iter()
            .flat_map(|index| (0..example.placeholders[index].width.div_ceil(32)).map(move |word| (index, word)));
        let (words, mut immediates): (Vec<_>, _) = (words.collect(), Vec::new());
        // The bits above a 16-bit operand do not matter, so no instruction needs to set them.
        let bare = |dag: &Dag| match dag {
            Dag::Node((Op::Concat, 32), halves) if halves[0] == Dag::Undefined => halves[1].clone(),
            other => other.clone(),
        };
        let computed: Vec<_> =
            example.operands.iter().filter(|operand| !example.is_constant(operand)).map(bare).collect();
        let (source, graph) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
        let select =
            |function: &Function| backend.select(function, &Contract::new(&source, function, &example.target)?, &graph);
        let mut sequence = if computed.is_empty() {
            Sequence::default()
        } else {
            select(&example.function(&computed)?).map_err(ExportError::Selection)?.sequence
        };
        let (mut outputs, mut inputs) = (std::mem::take(&mut sequence.outputs).into_iter(), Vec::new());
        for operand in &example.operands {
            let (bits, is_constant) = (width(operand), example.is_constant(operand));
            for word in 0..2 {
                let whole = zero_extended(operand.clone(), bits, bits.next_multiple_of(32));
                let part = if bits > 32 { field(whole, 32 * word, 32) } else { whole };
                let value = match is_constant {
                    _ if 32 * word >= bits => Value::Undefined,
                    false => outputs.next().ok_or(ExportError::OperandNotSelected)?,
                    true if !part.contains(&|dag| matches!(dag, Dag::Placeholder(_))) => {
                        Value::Constant(example.value_of(&part).bits() as u32)
                    }
                    true => {
                        immediates.push(part);
                        Value::Input((words.len() + immediates.len() - 1) as u32)
                    }
                };
                inputs.push(if bits == 1 && word == 0 { as_condition(value, &mut sequence, example) } else { value });
            }
        }
        let first = sequence.steps.len();
        let moved = |value: Value| match value {
            Value::Input(index) => inputs[index as usize],
            _ => value.step().map_or(value, |step| value.with_step(first + step)),
        };
        sequence.steps.extend(example.sequence.steps.iter().map(|step| step.map(moved)));
        sequence.outputs = example.sequence.outputs.iter().copied().map(moved).collect();
        let mut sequence = sequence.pruned();
        sequence.steps.iter_mut().for_each(|step| *step = spellable(*step, &example.target));
        let given = |value: Value| match value {
            Value::Input(index) if index as usize >= words.len() => {
                Value::Constant(example.value_of(&immediates[index as usize - words.len()]).bits() as u32)
            }
            other => other,
        };
        let steps = sequence.steps.iter().map(|step| step.map(given)).collect();
        let instance = Sequence { steps, outputs: sequence.outputs.iter().copied().map(given).collect() };
        let program = select(&function)
            .map_err(ExportError::Selection)?
            .frame
            .finish(&without_sdwa_constants(&instance, example))?;
        Ok(Self { function, sequence, words, immediates, program })
    }
}

/// An opcode that LLVM cannot select gives way to its older form, where only the unused half differs.
fn spellable(step: Step, target: &Target) -> Step {
    let older = match step.form.opcode.id {
        op::v_mad_u16 => Some(op::v_mad_legacy_u16.opcode()),
        op::v_mad_i16 => Some(op::v_mad_legacy_i16.opcode()),
        op::v_mad_f16 => Some(op::v_mad_legacy_f16.opcode()),
        op::v_fma_f16 => Some(op::v_fma_legacy_f16.opcode()),
        op::v_div_fixup_f16 => Some(op::v_div_fixup_legacy_f16.opcode()),
        _ => None,
    };
    let form = older.map(|opcode| Form { opcode, destination: Destination::natural(opcode, target), ..step.form });
    let is_free = step.old == Value::Undefined
        && step.form.destination.part == Part::Half(0)
        && selected(&step.form, target).is_err();
    form.filter(|form| is_free && selected(form, target).is_ok()).map_or(step, |form| Step { form, ..step })
}

/// The hardware takes a constant in an SDWA instruction from gfx9 on, but LLVM's verifier does not.
fn without_sdwa_constants(sequence: &Sequence, example: &Example) -> Sequence {
    let (mut result, mut places) = (Sequence::default(), Vec::new());
    let moved = |value: Value, places: &[usize]| value.step().map_or(value, |step| value.with_step(places[step]));
    for step in &sequence.steps {
        let mut step = step.map(|value| moved(value, &places));
        let is_sdwa = [Encoding::Short, Encoding::Long]
            .iter()
            .all(|&encoding| step.form.fits(encoding, &example.target).is_err());
        for [word, _] in step.sources.iter_mut().filter(|[word, _]| is_sdwa && matches!(word, Value::Constant(_))) {
            let load = example.step(op::v_mov_b32, &[*word]);
            *word = result
                .steps
                .iter()
                .position(|earlier| *earlier == load)
                .map_or_else(|| result.push(load), |index| Value::Word(index as u32, 0));
        }
        places.push(result.steps.len());
        result.push(step);
    }
    result.outputs = sequence.outputs.iter().map(|&value| moved(value, &places)).collect();
    result
}

/// The condition that a word of 0 or 1 was made from, or else a comparison of the word.
fn as_condition(word: Value, sequence: &mut Sequence, example: &Example) -> Value {
    let (zero, one) = (Value::Constant(0), Value::Constant(1));
    let (select, compare, order) = if example.is_scalar {
        (op::s_cselect_b32, op::s_cmp_u32, [one, zero])
    } else {
        (op::v_cndmask_b32, op::v_cmp_u32, [zero, one])
    };
    let selection = example.step(select, &order);
    if let Some(step) =
        word.step().map(|step| sequence.steps[step]).filter(|step| *step == Step { flag: step.flag, ..selection })
    {
        return step.flag;
    }
    sequence.push(Step::new(Form::plain(compare.comparing(Predicate::NotEqual), &example.target), &[word, zero]));
    Value::Flag(sequence.steps.len() as u32 - 1)
}
