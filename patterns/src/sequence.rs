//! Instructions in SSA form, before registers and encodings are chosen. Rules give sequences, the selector builds them
//! and the search rewrites them.

use lanesmith_bits::{Role, Term, Word};
use lanesmith_isa::{Domain, Flag, Form, Inputs, Machine, Traits};

/// A 32-bit word or a condition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// An absent operand, or one whose contents do not matter.
    #[default]
    Undefined,
    Constant(u32),
    Exec,
    Input(u32),
    /// The low or high word of a step's result.
    Word(u32, u8),
    /// The carry or condition that a step writes.
    Flag(u32),
}

impl Value {
    #[inline]
    pub fn step(self) -> Option<usize> {
        if let Value::Word(step, _) | Value::Flag(step) = self { Some(step as usize) } else { None }
    }

    #[inline]
    pub fn with_step(self, step: usize) -> Self {
        match self {
            Value::Word(_, word) => Value::Word(step as u32, word),
            Value::Flag(_) => Value::Flag(step as u32),
            other => other,
        }
    }
}

/// The register bank of a value. `Mask` is a lane mask in scalar registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    Vector,
    Scalar,
    Mask,
    Scc,
}

impl From<Flag> for Bank {
    fn from(flag: Flag) -> Self {
        if flag == Flag::Scc { Bank::Scc } else { Bank::Mask }
    }
}

/// One instruction of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub form: Form,
    /// The low and high word of each source.
    pub sources: [[Value; 2]; 3],
    /// The carry or condition that the instruction reads.
    pub flag: Value,
    /// The previous contents of a destination that is only partly written.
    pub old: Value,
    /// Whether this is scalar logic on lane masks, each of which is one value whatever the wave size.
    pub on_masks: bool,
    /// Whether the mode is switched for it, in a function that flushes `float` denormals.
    pub keeps_denormals: bool,
}

impl Step {
    /// A step whose sources have one word each.
    pub fn new(form: Form, sources: &[Value]) -> Self {
        let source = |index: usize| [sources.get(index).copied().unwrap_or_default(), Value::Undefined];
        Self {
            form,
            sources: [0, 1, 2].map(source),
            flag: Value::Undefined,
            old: Value::Undefined,
            on_masks: false,
            keeps_denormals: false,
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = Value> + use<> {
        self.sources.into_iter().flatten().chain([self.old, self.flag]).filter(|&value| value != Value::Undefined)
    }

    pub fn map(self, mut replace: impl FnMut(Value) -> Value) -> Self {
        Self {
            sources: self.sources.map(|words| words.map(&mut replace)),
            old: replace(self.old),
            flag: replace(self.flag),
            ..self
        }
    }

    /// How many words the source at `index` has.
    pub fn source_words(&self, index: usize) -> usize {
        if self.on_masks { 1 } else { self.form.opcode.row.sources[index].registers().into() }
    }

    pub fn result_words(&self) -> u8 {
        if self.on_masks { 1 } else { self.form.opcode.row.result.map_or(0, |ty| ty.registers()) }
    }

    /// The bank of one of the step's results.
    pub fn bank_of(&self, result: Value) -> Bank {
        let row = &self.form.opcode.row;
        match (result, row.writes) {
            (Value::Flag(_), Some(flag)) => flag.into(),
            _ if self.on_masks => Bank::Mask,
            _ if row.is_scalar() || row.is(Traits::SCALAR_RESULT) => Bank::Scalar,
            _ => Bank::Vector,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sequence {
    /// Each step uses only inputs and earlier steps.
    pub steps: Vec<Step>,
    pub outputs: Vec<Value>,
}

impl Sequence {
    /// Appends a step and gives its low word.
    pub fn push(&mut self, step: Step) -> Value {
        self.steps.push(step);
        Value::Word(self.steps.len() as u32 - 1, 0)
    }

    /// For each step, whether one of the roots needs it.
    pub fn cone(&self, roots: &[Value]) -> Vec<bool> {
        let mut needed = vec![false; self.steps.len()];
        roots.iter().filter_map(|root| root.step()).for_each(|step| needed[step] = true);
        for (index, step) in self.steps.iter().enumerate().rev() {
            if needed[index] {
                step.uses().filter_map(Value::step).for_each(|used| needed[used] = true);
            }
        }
        needed
    }

    /// The sequence without the steps that no output needs.
    pub fn pruned(&self) -> Self {
        let (mut kept, mut places) = (Self::default(), Vec::new());
        let moved = |value: Value, places: &[usize]| value.step().map_or(value, |step| value.with_step(places[step]));
        for (step, needed) in self.steps.iter().zip(self.cone(&self.outputs)) {
            places.push(kept.steps.len());
            kept.steps.extend(needed.then(|| step.map(|value| moved(value, &places))));
        }
        kept.outputs = self.outputs.iter().map(|&value| moved(value, &places)).collect();
        kept
    }

    /// The outputs as terms. A lane mask is one bit, that of the machine's lane.
    pub fn evaluate<'p>(&self, machine: &mut Machine<'p>, inputs: &[Term<'p>]) -> Vec<Term<'p>> {
        let pool = machine.scc.pool();
        let mut results: Vec<lanesmith_isa::Outputs<Term>> = Vec::new();
        let read = |value: Value, width: u32, results: &[lanesmith_isa::Outputs<Term<'p>>]| match value {
            Value::Undefined => pool.lane_variable("an undefined register", width, Role::UndefinedContents),
            Value::Constant(bits) => pool.constant(width, bits.into()),
            Value::Exec => pool.constant(width, u128::MAX),
            Value::Input(index) => inputs[index as usize],
            Value::Word(step, word) => {
                results[step as usize].value.field(32 * u32::from(word), results[step as usize].value.width().min(32))
            }
            Value::Flag(step) => results[step as usize].flag,
        };
        for step in &self.steps {
            let word = |value| read(value, if step.on_masks { 1 } else { 32 }, &results);
            let source = |index: usize| {
                step.sources[index][..step.source_words(index)]
                    .iter()
                    .map(|&value| word(value))
                    .reduce(|low, high| high.concat(low))
            };
            let sources: Vec<_> = (0..step.form.opcode.row.sources.len()).filter_map(source).collect();
            let flag = read(step.flag, 1, &results);
            let outputs = match step.on_masks {
                true => {
                    let sources = [0, 1, 2].map(|index| sources[index.min(sources.len() - 1)]);
                    Term::run(
                        step.form.opcode,
                        Inputs { sources, flag, free: flag, clamp: false, parameter: 0, mode: None },
                    )
                }
                false => machine.compute(&step.form, &sources, flag, word(step.old)),
            };
            results.push(outputs);
        }
        self.outputs.iter().map(|&value| read(value, 32, &results)).collect()
    }
}
