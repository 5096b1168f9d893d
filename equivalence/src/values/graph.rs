//! The nodes of the value graph, hash-consed.

use lanesmith_bits::{Binary, Known};
use lanesmith_isa::{Form, Register, Rest, Target};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// A 32-bit word or a condition. Its operands have lower numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ValueId(u32);

impl ValueId {
    /// Also stands for an absent word.
    pub const ZERO: Self = Self(0);
    /// Also stands for an absent condition.
    pub const FALSE: Self = Self(1);
    pub const TRUE: Self = Self(2);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(u32);

/// An ALU instruction on values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub form: Form,
    /// The low and the high word of each source.
    pub sources: [[ValueId; 2]; 3],
    pub flag: ValueId,
    /// The content of a destination that is only partly written.
    pub old: ValueId,
    /// The MODE register, for an instruction on floats that does not run in the mode of the graph's target.
    pub mode: Option<ValueId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    Constant(u32),
    Truth(bool),
    /// A register's content when the function starts. That of EXEC is the condition that the lane is active.
    Entry(Register),
    /// A word that an event gave. Events are named by their node in the old function.
    Loaded {
        node: u32,
        word: u16,
    },
    /// What a class of registers holds where paths meet.
    Phi {
        block: u32,
        class: u32,
    },
    Result(StepId, u8),
    Flag(StepId),
    /// `And`, `Or` or `Xor` of conditions.
    Logic(Binary, ValueId, ValueId),
    /// A register after a write to some of its lanes.
    Merge {
        lanes: ValueId,
        active: ValueId,
        inactive: ValueId,
    },
    /// One word of the mask of the lanes in which a condition holds.
    Ballot(ValueId, u8),
    /// The lane's bit of a mask that is not known to be a ballot.
    LaneBit([ValueId; 2]),
    /// Whether a condition holds in any lane.
    AnyLane(ValueId),
    /// A result of an instruction that the graph knows only as a function of its operands, such as one across lanes.
    Applied {
        call: u32,
        word: u16,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KnownBits {
    pub ones: u32,
    pub zeros: u32,
}

impl KnownBits {
    pub fn exactly(bits: u32) -> Self {
        Self { ones: bits, zeros: !bits }
    }

    pub(super) fn of(known: Known) -> Self {
        Self { ones: known.ones as u32, zeros: known.zeros() as u32 }
    }

    /// The bits that both know alike.
    pub fn either(self, other: Self) -> Self {
        Self { ones: self.ones & other.ones, zeros: self.zeros & other.zeros }
    }

    pub fn unknown(self) -> u32 {
        !(self.ones | self.zeros)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    definition: Definition,
    known: KnownBits,
    is_condition: bool,
}

/// The text of an instruction without its registers, and its operands.
type Call = (String, Vec<ValueId>);

pub struct Values {
    pub target: Target,
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, ValueId>,
    steps: Vec<Step>,
    /// The two words and the flag of each step.
    pub(super) results: FxHashMap<Step, [ValueId; 3]>,
    calls: Vec<Call>,
    call_numbers: FxHashMap<Call, u32>,
}

impl Values {
    pub fn new(target: &Target) -> Self {
        let (nodes, numbers, steps, results, calls, call_numbers) = Default::default();
        let mut values = Self { target: *target, nodes, numbers, steps, results, calls, call_numbers };
        values.constant(0);
        values.condition(Definition::Truth(false));
        values.condition(Definition::Truth(true));
        values
    }

    fn number(&mut self, node: Node) -> ValueId {
        *self.numbers.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            ValueId(self.nodes.len() as u32 - 1)
        })
    }

    pub fn constant(&mut self, bits: u32) -> ValueId {
        self.word(Definition::Constant(bits), KnownBits::exactly(bits))
    }

    /// A word whose bits are all known is that constant.
    pub fn word(&mut self, definition: Definition, known: KnownBits) -> ValueId {
        let definition = if known.unknown() == 0 { Definition::Constant(known.ones) } else { definition };
        self.number(Node { definition, known, is_condition: false })
    }

    pub fn condition(&mut self, definition: Definition) -> ValueId {
        self.number(Node { definition, known: KnownBits::default(), is_condition: true })
    }

    pub(crate) fn merge(&mut self, lanes: ValueId, active: ValueId, inactive: ValueId) -> ValueId {
        if active == inactive {
            return active;
        }
        self.word(Definition::Merge { lanes, active, inactive }, self.known(active).either(self.known(inactive)))
    }

    pub(super) fn add_step(&mut self, step: Step) -> StepId {
        self.steps.push(step);
        StepId(self.steps.len() as u32 - 1)
    }

    pub(crate) fn call_number(&mut self, call: Call) -> u32 {
        *self.call_numbers.entry(call).or_insert_with_key(|call| {
            self.calls.push(call.clone());
            self.calls.len() as u32 - 1
        })
    }

    pub(crate) fn skeleton(&self, call: u32) -> &str {
        &self.calls[call as usize].0
    }

    pub(crate) fn ids_from(&self, first: usize) -> impl Iterator<Item = ValueId> + use<> {
        (first as u32..self.nodes.len() as u32).map(ValueId)
    }

    pub fn definition(&self, value: ValueId) -> Definition {
        self.nodes[value.index()].definition
    }

    pub fn known(&self, value: ValueId) -> KnownBits {
        self.nodes[value.index()].known
    }

    pub fn is_condition(&self, value: ValueId) -> bool {
        self.nodes[value.index()].is_condition
    }

    pub fn as_constant(&self, value: ValueId) -> Option<u32> {
        if let Definition::Constant(bits) = self.definition(value) { Some(bits) } else { None }
    }

    pub fn step(&self, step: StepId) -> &Step {
        &self.steps[step.0 as usize]
    }

    pub fn operands(&self, value: ValueId) -> SmallVec<[ValueId; 10]> {
        match self.definition(value) {
            Definition::Result(step, _) | Definition::Flag(step) => self.step(step).operands(),
            Definition::Logic(_, a, b) | Definition::LaneBit([a, b]) => smallvec![a, b],
            Definition::Merge { lanes, active, inactive } => smallvec![lanes, active, inactive],
            Definition::Ballot(condition, _) | Definition::AnyLane(condition) => smallvec![condition],
            Definition::Applied { call, .. } => self.calls[call as usize].1.as_slice().into(),
            Definition::Constant(_) | Definition::Truth(_) | Definition::Entry(_) => SmallVec::new(),
            Definition::Loaded { .. } | Definition::Phi { .. } => SmallVec::new(),
        }
    }
}

/// Whether the destination's old content may show in the result. Bits that no source fixes may be kept ones.
pub fn may_keep_destination(form: &Form) -> bool {
    matches!(form.destination.rest, Rest::Keep | Rest::Unknown)
}

impl Step {
    /// The words of the sources, and then the flag, the old destination and the mode, where it has them.
    pub fn operands(&self) -> SmallVec<[ValueId; 10]> {
        let row = &self.form.opcode.row;
        let words = self.sources.iter().zip(row.sources).flat_map(|(words, ty)| &words[..ty.registers().into()]);
        let (flag, old) = (row.reads.map(|_| self.flag), may_keep_destination(&self.form).then_some(self.old));
        words.copied().chain(flag).chain(old).chain(self.mode).collect()
    }
}
