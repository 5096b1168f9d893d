//! Selected code in SSA form: the steps of a sequence, with loads and stores among them.

use crate::Frame;
use lanesmith_isa::Unit;
use lanesmith_patterns::{Bank, Sequence, Step, Value};
use smallvec::SmallVec;
use std::ops::Range;

/// Every property of a load or store except its registers.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub unit: Unit,
    pub store: bool,
    pub volatile: bool,
    pub size: u32,
    /// Whether a load of less than a word extends the sign.
    pub signed: bool,
    /// The half of the register that a `d16` access uses. Such a load keeps the other half of its `data`.
    pub half: Option<u8>,
    /// Whether the pointer is `undef` or poison, so that any register will do for the address.
    pub is_anywhere: bool,
    pub offset: i64,
    /// The index of the record's group that this access is a piece of, and the offset of its first byte in that group.
    pub group: usize,
    pub start: i64,
}

/// Values that must lie in consecutive registers.
pub(crate) type Tuple = SmallVec<[Value; 4]>;

#[derive(Clone)]
pub(crate) struct Access {
    pub shape: Shape,
    /// The base address in an SGPR pair, or empty.
    pub base: Tuple,
    /// The rest of the address.
    pub index: Tuple,
    pub data: Tuple,
}

#[derive(Clone)]
pub(crate) enum Operation {
    Alu(Step),
    Memory(Box<Access>),
}

/// A list of operations, which `Value::Word` and `Value::Flag` index.
#[derive(Default)]
pub(crate) struct Code {
    pub operations: Vec<Operation>,
    pub outputs: Vec<Value>,
}

impl Shape {
    /// The bank of the access's data and index.
    pub fn bank(&self) -> Bank {
        if self.unit == Unit::Scalar { Bank::Scalar } else { Bank::Vector }
    }

    pub fn words(&self) -> u8 {
        self.size.div_ceil(4) as u8
    }

    /// The offsets in the group of the bytes that one register of the data holds.
    pub fn bytes_of_word(&self, word: usize) -> Range<i64> {
        let first = self.start + 4 * word as i64;
        first..(first + 4).min(self.start + i64::from(self.size))
    }
}

impl Operation {
    pub fn step(&self) -> Option<&Step> {
        if let Operation::Alu(step) = self { Some(step) } else { None }
    }

    pub fn uses(&self) -> SmallVec<[Value; 8]> {
        match self {
            Operation::Alu(step) => step.uses().collect(),
            Operation::Memory(access) => access.tuples().into_iter().flatten().copied().collect(),
        }
    }

    pub fn map(&self, mut replace: impl FnMut(Value) -> Value) -> Self {
        match self {
            Operation::Alu(step) => Operation::Alu(step.map(replace)),
            Operation::Memory(access) => {
                let [base, index, data] =
                    access.tuples().map(|tuple| tuple.iter().copied().map(&mut replace).collect());
                Operation::Memory(Box::new(Access { shape: access.shape, base, index, data }))
            }
        }
    }

    pub fn result_words(&self) -> u8 {
        match self {
            Operation::Alu(step) => step.result_words(),
            Operation::Memory(access) if access.shape.store => 0,
            Operation::Memory(access) => access.shape.words(),
        }
    }
}

impl Access {
    pub fn tuples(&self) -> [&[Value]; 3] {
        [&self.base, &self.index, &self.data]
    }

    pub fn tuples_mut(&mut self) -> [&mut [Value]; 3] {
        [&mut self.base, &mut self.index, &mut self.data]
    }

    /// The bank of each tuple.
    pub fn banks(&self) -> [Bank; 3] {
        [Bank::Scalar, self.shape.bank(), self.shape.bank()]
    }
}

impl Code {
    pub fn of(sequence: &Sequence) -> Self {
        Self {
            operations: sequence.steps.iter().copied().map(Operation::Alu).collect(),
            outputs: sequence.outputs.clone(),
        }
    }

    /// Appends an operation and gives its low word.
    pub fn push(&mut self, operation: Operation) -> Value {
        self.operations.push(operation);
        Value::Word(self.operations.len() as u32 - 1, 0)
    }

    /// The loads and stores, each with its index.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, &Access)> {
        self.operations.iter().enumerate().filter_map(|(index, operation)| match operation {
            Operation::Memory(access) => Some((index, &**access)),
            Operation::Alu(_) => None,
        })
    }

    /// The code without the steps and loads that no result, store or volatile access needs.
    pub fn pruned(&self) -> Self {
        let mut is_needed = vec![false; self.operations.len()];
        self.accesses().for_each(|(index, access)| is_needed[index] = access.shape.store || access.shape.volatile);
        self.outputs.iter().filter_map(|output| output.step()).for_each(|index| is_needed[index] = true);
        for (index, operation) in self.operations.iter().enumerate().rev() {
            if is_needed[index] {
                operation.uses().into_iter().filter_map(Value::step).for_each(|used| is_needed[used] = true);
            }
        }
        self.reordered(&Vec::from_iter((0..is_needed.len()).filter(|&index| is_needed[index])))
    }

    /// The code in another order. `order` has the index of each operation once, unless nothing reads the operation.
    pub fn reordered(&self, order: &[usize]) -> Self {
        let mut places = vec![0; self.operations.len()];
        order.iter().enumerate().for_each(|(place, &index)| places[index] = place);
        let moved = |value| renumbered(value, &places);
        Self {
            operations: order.iter().map(|&index| self.operations[index].map(moved)).collect(),
            outputs: self.outputs.iter().copied().map(moved).collect(),
        }
    }

    pub fn bank_of(&self, value: Value, frame: &Frame) -> Bank {
        match value.step().map(|index| &self.operations[index]) {
            Some(Operation::Alu(step)) => step.bank_of(value),
            Some(Operation::Memory(access)) => access.shape.bank(),
            None => frame.bank_of(value, &[]),
        }
    }
}

/// A value's name after the operations have moved to these places.
pub(crate) fn renumbered(value: Value, places: &[usize]) -> Value {
    value.step().map_or(value, |step| value.with_step(places[step]))
}
