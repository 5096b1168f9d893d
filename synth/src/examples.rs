//! Inputs on which candidates are tried, each with the bits that the function must then return.

use lanesmith_abi::{Contract, Field};
use lanesmith_bits::{BATCH, Bv, Known, Role, Sampler, Simd, Tape, Term, Word};
use lanesmith_proofs::{Answer, satisfy};
use std::time::Instant;

/// How many examples make a block.
pub(crate) const EXAMPLES: usize = 64;

/// One word for each example of a block.
pub(crate) type Column = [u32; EXAMPLES];

/// A value to produce: only the bits of `care` count.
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

    pub fn cared_bits(&self) -> u32 {
        self.care.iter().fold(0, |all, care| all | care)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Example {
    /// The values of the contract's variables.
    pub variables: Vec<u128>,
    pub inputs: Vec<u32>,
    /// For each result register its value, and the bits of it that no choice of the IR can change.
    pub outputs: Vec<(u32, u32)>,
}

#[derive(Clone)]
pub(crate) struct Block {
    pub examples: Vec<Example>,
    pub inputs: Vec<Column>,
    pub outputs: Vec<Goal>,
}

impl Block {
    /// Repeats the examples if there are too few.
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

/// Runs the IR side of a contract.
pub(crate) struct Oracle<'c, 'p> {
    contract: &'c Contract<'p>,
    pub variables: Vec<Term<'p>>,
    /// Whether it is undefined, each input register, and the value and poison of each field.
    roots: Vec<Term<'p>>,
    tape: Tape,
    has_choices: bool,
}

impl<'c, 'p> Oracle<'c, 'p> {
    pub fn new(contract: &'c Contract<'p>) -> Self {
        let fields = contract
            .results
            .iter()
            .flat_map(|result| &result.fields)
            .flat_map(|field| [field.value.bits, field.value.poison]);
        let roots: Vec<_> = [contract.undefined]
            .into_iter()
            .chain(contract.inputs.iter().map(|(_, content)| *content))
            .chain(fields)
            .collect();
        let roots = contract.as_first_lane(&roots);
        let variables = Term::variables(&roots);
        let has_choices = variables.iter().any(|variable| variable.has_role(Role::Choice));
        Self { contract, tape: Tape::new(&variables, &roots, Simd::detect()), variables, roots, has_choices }
    }

    /// The example for these values of the variables; `None` if the function may be undefined on it.
    pub fn example(&self, variables: Vec<u128>) -> Option<Example> {
        let given = |term: Term| {
            let value = variables[self.variables.binary_search(&term).ok()?];
            Some(Known::new(term.width(), value, if term.has_role(Role::Choice) { u128::MAX } else { 0 }))
        };
        let values = Term::translate(&self.roots, Known::anything(1), given);
        self.assemble(variables, &values)
    }

    /// As `example`, with the variables that are not named left zero.
    pub fn named_example(&self, values: &[(String, Bv)]) -> Option<Example> {
        let value = |variable: &Term| {
            variable
                .variable()
                .and_then(|own| values.iter().find(|(name, _)| *name == own.name))
                .map_or(0, |(_, value)| value.bits())
        };
        self.example(self.variables.iter().map(value).collect())
    }

    fn assemble(&self, variables: Vec<u128>, values: &[Known]) -> Option<Example> {
        let (inputs, fields) = values[1..].split_at(self.contract.inputs.len());
        let mut fields = fields.chunks(2);
        let output = |result: &lanesmith_abi::Expected| {
            result.fields.iter().zip(&mut fields).fold((0, 0), |(value, care), (field, own)| {
                let settled = if own[1].most() == 0 { own[0].ones | own[0].zeros() } else { 0 };
                (value | ((own[0].ones & settled) as u32) << field.low, care | (settled as u32) << field.low)
            })
        };
        let outputs = self.contract.results.iter().map(output).collect();
        (values[0].most() == 0).then(|| Example {
            variables,
            inputs: inputs.iter().map(|input| input.ones as u32).collect(),
            outputs,
        })
    }

    /// Seeded examples, those that demand the most first. There may be fewer than `count`, or none.
    pub fn sample(&mut self, count: usize, deadline: Instant) -> Vec<Example> {
        const MOST_BATCHES: usize = 24;
        let (mut sampler, mut found) = (Sampler::new(1).near(&self.roots), Vec::<Example>::new());
        let demand = |example: &Example| example.outputs.iter().map(|(_, care)| care.count_ones()).sum::<u32>();
        for batch in 0..MOST_BATCHES {
            // Where random inputs are seldom defined, good ones are varied instead.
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
        // Partly poison results show what is free, so the first block keeps some.
        let spread = (0..found.len().min(EXAMPLES) / 4)
            .map(|index| (EXAMPLES.min(found.len()) - 1 - index, found.len() - 1 - index));
        spread.collect::<Vec<_>>().into_iter().for_each(|(early, late)| found.swap(early, late));
        found.truncate(count);
        found
    }

    /// An example on which a result register is wrong, if it holds this function of the inputs.
    pub fn refuting(
        &self,
        output: usize,
        deadline: Instant,
        result: impl Fn(Term<'p>, &[Term<'p>]) -> Term<'p>,
    ) -> Option<Example> {
        let (inputs, fields) = self.roots[1..].split_at(self.contract.inputs.len());
        let earlier: usize = self.contract.results[..output].iter().map(|result| result.fields.len()).sum();
        let (result, own) = (result(self.roots[0], inputs), &self.contract.results[output].fields);
        let is_wrong = |(field, terms): (&Field, &[Term<'p>])| {
            !terms[1] & !terms[0].equals(result.field(field.low, terms[0].width()))
        };
        let is_wrong = own.iter().zip(fields.chunks(2).skip(earlier)).map(is_wrong).reduce(|a, b| a | b)?;
        self.example_where(!self.roots[0] & is_wrong, deadline)
    }

    fn solved_example(&self, deadline: Instant) -> Option<Example> {
        let poisons = self.contract.results.iter().flat_map(|result| &result.fields).map(|field| field.value.poison);
        self.example_where(!self.contract.undefined & !poisons.reduce(|a, b| a & b)?, deadline)
    }

    fn example_where(&self, condition: Term<'p>, deadline: Instant) -> Option<Example> {
        let Answer::When(model) = satisfy(condition, deadline) else { return None };
        self.example(self.variables.iter().map(|variable| model.get(variable).copied().unwrap_or(0)).collect())
    }
}
