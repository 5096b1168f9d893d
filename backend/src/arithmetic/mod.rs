//! The arithmetic of selected code, apart from its loads and stores, for the search to improve.
//!
//! It is a sequence whose inputs are the entry registers and loaded words that it reads. Its outputs are the addresses
//! and stored words that it computes, and then the function's results. `terms` says what each of these holds, and
//! `splice` puts another sequence back among the accesses.

mod splice;
mod terms;

pub use terms::ArithmeticTerms;

use crate::code::{Access, Operation};
use crate::frame::Frame;
use crate::selected::Selected;
use itertools::Itertools;
use lanesmith_isa::Register;
use lanesmith_patterns::{Bank, Sequence, Value};
use rustc_hash::FxHashMap;

/// Registers from this index up exist on no processor.
const FIRST_PSEUDO_REGISTER: usize = 512;

pub struct Arithmetic {
    pub selected: Selected,
    pub sequence: Sequence,
    /// A loaded word, an address or a stored word has a pseudo register of its bank here, so this frame cannot finish a
    /// sequence. The words of one tuple have consecutive registers.
    pub frame: Frame,
    /// For each input of the sequence, its value in the selected code.
    inputs: Vec<Value>,
    /// For each output of the sequence but the function's results, the operand that it gives.
    operands: Vec<Operand>,
}

/// One word of the operands of an access.
#[derive(Clone, Copy)]
struct Operand {
    /// The index of the access in the selected code.
    operation: usize,
    /// The index in [`Access::tuples`].
    tuple: usize,
    word: usize,
}

impl Arithmetic {
    pub fn of(selected: Selected) -> Self {
        let (code, whole) = (&selected.code, &selected.frame);
        let step_of = |value: Value| code.operations[value.step()?].step();
        let is_input = |value: &Value| matches!(value, Value::Input(_) | Value::Word(..)) && step_of(*value).is_none();
        let steps =
            || code.operations.iter().enumerate().filter_map(|(index, operation)| Some((index, operation.step()?)));
        let read = steps().flat_map(|(_, step)| step.uses()).chain(code.outputs.iter().copied());
        let inputs = read.filter(is_input).sorted().dedup().collect_vec();
        let places: FxHashMap<_, _> = steps().zip(0..).map(|((index, _), place)| (index, place)).collect();
        let renamed = |value: Value| match inputs.binary_search(&value) {
            Ok(input) => Value::Input(input as u32),
            Err(_) => value.step().map_or(value, |index| value.with_step(places[&index])),
        };
        let (mut operands, mut sequence, mut frame) = (Vec::new(), Sequence::default(), whole.clone());
        let mut pseudo = PseudoRegisters::default();
        frame.inputs = Vec::from_iter(inputs.iter().map(|&input| match input {
            Value::Word(operation, word) => {
                pseudo.register((operation as usize, None), word.into(), code.bank_of(input, whole))
            }
            Value::Input(index) => whole.inputs[index as usize],
            _ => unreachable!("an input is a register or a loaded word"),
        }));
        frame.outputs.clear();
        for (operation, access) in code.accesses() {
            for (tuple, words) in access.tuples().into_iter().enumerate() {
                for (word, &value) in words.iter().enumerate().filter(|(_, value)| step_of(**value).is_some()) {
                    operands.push(Operand { operation, tuple, word });
                    sequence.outputs.push(renamed(value));
                    frame.outputs.push(pseudo.register((operation, Some(tuple)), word, access.banks()[tuple]));
                }
            }
        }
        sequence.steps = steps().map(|(_, step)| step.map(renamed)).collect();
        sequence.outputs.extend(code.outputs.iter().copied().map(renamed));
        frame.outputs.extend(&whole.outputs);
        Self { selected, sequence, frame, inputs, operands }
    }

    fn access(&self, operation: usize) -> Option<&Access> {
        if let Operation::Memory(access) = &self.selected.code.operations[operation] { Some(access) } else { None }
    }
}

/// Gives each tuple a block of registers. A tuple is named by its access, and by its index unless it is the loaded one.
#[derive(Default)]
struct PseudoRegisters(FxHashMap<(usize, Option<usize>), usize>);

impl PseudoRegisters {
    fn register(&mut self, tuple: (usize, Option<usize>), word: usize, bank: Bank) -> Register {
        /// A load has at most 16 words, and a gap keeps two tuples from seeming to be one.
        const BLOCK: usize = 20;
        /// Blocks repeat where the indices run out, which can only mislead the search about a copy.
        const BLOCKS: usize = 3000;
        let count = self.0.len();
        let index = (FIRST_PSEUDO_REGISTER + *self.0.entry(tuple).or_insert(count) % BLOCKS * BLOCK + word) as u16;
        if bank == Bank::Vector { Register::vector(index) } else { Register::scalar(index) }
    }
}
