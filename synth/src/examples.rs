//! The inputs on which candidates are tried, each with the bits that the spec demands for it.

use crate::spec::{Field, Output, Spec};
use lanesmith_bits::{BATCH, Bv, Known, Role, Sampler, Simd, Tape, Term, Word};
use lanesmith_proofs::{Answer, satisfy};
use std::time::Instant;

/// How many examples make a block.
pub(crate) const EXAMPLES: usize = 64;

/// One word for each example of a block.
pub(crate) type Column = [u32; EXAMPLES];

/// A value to produce on each example. Only the bits of `care` are demanded.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Goal {
    pub target: Column,
    pub care: Column,
}

impl Goal {
    pub fn is_met_by(&self, column: &[u32]) -> bool {
        self.target
            .iter()
            .zip(&self.care)
            .zip(column)
            .fold(0, |wrong, ((target, care), value)| wrong | (target ^ value) & care)
            == 0
    }

    /// The bits that are demanded in at least one example.
    pub fn demanded_bits(&self) -> u32 {
        self.care.iter().fold(0, |all, care| all | care)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Example {
    /// The values of the spec's variables.
    pub variables: Vec<u128>,
    pub inputs: Vec<u32>,
    /// For each output register, its value and its demanded bits. A bit that a nondeterministic choice can change is
    /// not demanded.
    pub outputs: Vec<(u32, u32)>,
}

/// Examples, with each input and output also laid out as a column for the SIMD loops.
#[derive(Clone)]
pub(crate) struct Block {
    pub examples: Vec<Example>,
    pub inputs: Vec<Column>,
    pub outputs: Vec<Goal>,
}

impl Block {
    /// Makes a block of these examples, repeating them if there are too few.
    pub fn new(examples: &[Example]) -> Self {
        let examples: Vec<_> = examples.iter().cycle().take(EXAMPLES).cloned().collect();
        let column = |word: &dyn Fn(&Example) -> u32| std::array::from_fn(|index| word(&examples[index]));
        let inputs = (0..examples[0].inputs.len()).map(|input| column(&|example| example.inputs[input])).collect();
        let goal = |output: usize| Goal {
            target: column(&|example| example.outputs[output].0),
            care: column(&|example| example.outputs[output].1),
        };
        Self { inputs, outputs: (0..examples[0].outputs.len()).map(goal).collect(), examples }
    }
}

/// Evaluates a spec, to say what it demands for an input.
pub(crate) struct Oracle<'c, 'p> {
    spec: &'c Spec<'p>,
    pub variables: Vec<Term<'p>>,
    /// The spec's terms, in the order of [`Spec::terms`].
    roots: Vec<Term<'p>>,
    tape: Tape,
    has_choices: bool,
}

impl<'c, 'p> Oracle<'c, 'p> {
    pub fn new(spec: &'c Spec<'p>) -> Self {
        let roots = spec.terms();
        let variables = Term::variables(&roots);
        let has_choices = variables.iter().any(|variable| variable.has_role(Role::Choice));
        Self { spec, tape: Tape::new(&variables, &roots, Simd::detect()), variables, roots, has_choices }
    }

    /// The example for these values of the variables. `None` if the spec may be undefined on them.
    pub fn example(&self, variables: Vec<u128>) -> Option<Example> {
        let given = |term: Term| {
            let value = variables[self.variables.binary_search(&term).ok()?];
            Some(Known::new(term.width(), value, if term.has_role(Role::Choice) { u128::MAX } else { 0 }))
        };
        let values = Term::translate(&self.roots, Known::anything(1), given);
        self.assemble(variables, &values)
    }

    /// The example for these named values. A variable that is not named is zero.
    pub fn named_example(&self, values: &[(String, Bv)]) -> Option<Example> {
        let value = |term: &Term| {
            let named = term.variable().and_then(|variable| values.iter().find(|(name, _)| *name == variable.name));
            named.map_or(0, |(_, value)| value.bits())
        };
        self.example(self.variables.iter().map(value).collect())
    }

    fn assemble(&self, variables: Vec<u128>, values: &[Known]) -> Option<Example> {
        let (inputs, fields) = values[1..].split_at(self.spec.inputs.len());
        let mut fields = fields.chunks(2);
        let output = |output: &Output| {
            output.fields.iter().zip(&mut fields).fold((0, 0), |(value, care), (field, terms)| {
                let (bits, poison) = (terms[0], terms[1]);
                let settled = if poison.most() == 0 { bits.ones | bits.zeros() } else { 0 };
                (value | ((bits.ones & settled) as u32) << field.low, care | (settled as u32) << field.low)
            })
        };
        let outputs = self.spec.outputs.iter().map(output).collect();
        (values[0].most() == 0).then(|| Example {
            variables,
            inputs: inputs.iter().map(|input| input.ones as u32).collect(),
            outputs,
        })
    }

    /// Examples from a fixed seed, with those that demand the most bits first. There may be fewer than `count`, or
    /// none.
    pub fn sample(&mut self, count: usize, deadline: Instant) -> Vec<Example> {
        const MAX_BATCHES: usize = 24;
        let (mut sampler, mut found) = (Sampler::new(1).near(&self.roots), Vec::<Example>::new());
        let demand = |example: &Example| example.outputs.iter().map(|(_, care)| care.count_ones()).sum::<u32>();
        for batch in 0..MAX_BATCHES {
            // Where random inputs are seldom defined, the defined ones are mutated instead.
            let parents: Vec<_> = (0..BATCH)
                .map(|_| (batch >= 4 && !found.is_empty()).then(|| sampler.below(found.len() as u32) as usize))
                .collect();
            for (index, variable) in self.variables.iter().enumerate() {
                let width = variable.width();
                self.tape.fill(index, |lane| match parents[lane].filter(|_| sampler.below(4) != 0) {
                    Some(parent) => found[parent].variables[index] ^ sampler.uniform(1) << sampler.below(width),
                    None if lane % 4 == 0 => sampler.uniform(width),
                    None => sampler.value(width),
                });
            }
            self.tape.run();
            for lane in (0..BATCH).filter(|&lane| !self.tape.output(0, lane).is_set()) {
                if Instant::now() > deadline {
                    break;
                }
                let variables = (0..self.variables.len()).map(|index| self.tape.input(index, lane).bits()).collect();
                let exact = || {
                    (0..self.roots.len()).map(|index| Known::exactly(self.tape.output(index, lane))).collect::<Vec<_>>()
                };
                let example =
                    if self.has_choices { self.example(variables) } else { self.assemble(variables, &exact()) };
                found.extend(example.filter(|example| demand(example) > 0));
            }
            if found.len() >= count || Instant::now() > deadline {
                break;
            }
            if let (true, 3) = (found.is_empty(), batch) {
                found.extend(self.solved_example(deadline));
            }
        }
        found.sort_by_key(|example| std::cmp::Reverse(demand(example)));
        // A result that is partly poison shows which bits are free, so the first block keeps some of these.
        let spread = (0..found.len().min(EXAMPLES) / 4)
            .map(|index| (EXAMPLES.min(found.len()) - 1 - index, found.len() - 1 - index));
        spread.collect::<Vec<_>>().into_iter().for_each(|(early, late)| found.swap(early, late));
        found.truncate(count);
        found
    }

    /// An example on which an output register is wrong if it holds `result`. That is given a term of the pool, and the
    /// inputs.
    pub fn refuting(
        &self,
        output: usize,
        deadline: Instant,
        result: impl Fn(Term<'p>, &[Term<'p>]) -> Term<'p>,
    ) -> Option<Example> {
        let result = result(self.spec.undefined, &self.spec.inputs);
        let is_wrong =
            |field: &Field<'p>| !field.poison & !field.bits.equals(result.field(field.low, field.bits.width()));
        let is_wrong = self.spec.outputs[output].fields.iter().map(is_wrong).reduce(|a, b| a | b)?;
        self.example_where(!self.spec.undefined & is_wrong, deadline)
    }

    /// Asks the solver for an example that demands something.
    fn solved_example(&self, deadline: Instant) -> Option<Example> {
        let poisons = self.spec.outputs.iter().flat_map(|output| &output.fields).map(|field| field.poison);
        self.example_where(!self.spec.undefined & !poisons.reduce(|a, b| a & b)?, deadline)
    }

    fn example_where(&self, condition: Term<'p>, deadline: Instant) -> Option<Example> {
        let Answer::When(model) = satisfy(condition, deadline) else { return None };
        self.example(self.variables.iter().map(|variable| model.get(variable).copied().unwrap_or(0)).collect())
    }
}
