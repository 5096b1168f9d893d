//! A piece of a function's data flow, cut loose from its registers.

use lanesmith_backend::Frame;
use lanesmith_bits::{Pool, Role, Term, Variable, Word};
use lanesmith_isa::{Cost, Form, Machine, Register, Target, Traits, Wave};
use lanesmith_patterns::{Bank, Sequence, Value};

/// Equal windows have equal replacements, wherever they stand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// `Value::Input(i)` is the word of `inputs[i]`. The outputs are words of one register file.
    pub sequence: Sequence,
    pub inputs: Vec<Input>,
    /// The demanded bits of each output.
    pub demanded: Vec<u32>,
}

/// One register's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// Whether it lies in a vector register.
    pub is_vector: bool,
    /// The bits that are known to be set, and to be clear.
    pub ones: u32,
    pub zeros: u32,
}

/// Whether the checker knows every bit that the form gives. It takes any other as an uninterpreted function, which only
/// the same opcode can replace.
pub(crate) fn is_exact(form: &Form, knows_mode: bool) -> bool {
    let row = &form.opcode.row;
    (!row.involves_floats() || knows_mode && !form.is_loose())
        && form.assumptions().next().is_none()
        && !row.is(Traits::CROSS_LANE | Traits::SCALAR_RESULT)
}

/// The instructions and cycles of the steps alone, without the moves that their operands may need.
pub(crate) fn bare_cost(sequence: &Sequence, target: &Target) -> Cost {
    let cycles = sequence.steps.iter().map(|step| step.form.opcode.cycles(target)).sum();
    Cost { instructions: sequence.steps.len() as u32, cycles, bytes: 0 }
}

impl Window {
    /// Registers for the inputs and outputs, with the words of each 64-bit source in an aligned pair. All others are free.
    pub(crate) fn frame(&self, target: &Target) -> Frame {
        let is_high_word = |index: u32| {
            let pair = [Value::Input(index.wrapping_sub(1)), Value::Input(index)];
            self.sequence.steps.iter().any(|step| step.sources.contains(&pair))
        };
        let (mut inputs, mut next) = (Vec::<Register>::new(), [0_u16; 2]);
        let mut take = |is_vector: bool, follows: bool| {
            let next = &mut next[usize::from(is_vector)];
            let index = if follows { *next } else { next.next_multiple_of(2) };
            *next = index + 1;
            if is_vector { Register::vector(index) } else { Register::scalar(index) }
        };
        inputs.extend(self.inputs.iter().zip(0..).map(|(input, index)| take(input.is_vector, is_high_word(index))));
        let first = self.sequence.outputs[0];
        let is_vector = first.step().is_some_and(|step| self.sequence.steps[step].bank_of(first) == Bank::Vector);
        let outputs = (0..self.demanded.len()).map(|index| take(is_vector, index > 0)).collect();
        Frame::of_window(target, inputs, outputs, |_| true)
    }

    /// The content of each input, with its known bits as constants.
    pub(crate) fn input_terms<'p>(&self, pool: &'p Pool) -> Vec<Term<'p>> {
        let term = |input: &Input| {
            let bits =
                pool.declare(Variable { name: "an input".into(), role: Role::Input, per_lane: input.is_vector }, 32);
            bits & !bits.of(input.zeros.into()) | bits.of(input.ones.into())
        };
        self.inputs.iter().map(term).collect()
    }
}

/// The outputs of a sequence on these inputs.
pub(crate) fn output_terms<'p>(
    sequence: &Sequence,
    pool: &'p Pool,
    inputs: &[Term<'p>],
    target: &Target,
) -> Vec<Term<'p>> {
    sequence.evaluate(&mut Machine::new(pool, target, Wave::any(pool, target)), inputs)
}
