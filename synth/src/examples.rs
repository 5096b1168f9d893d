//! The inputs on which candidates are tried, each with the bits that the spec demands for it.

use crate::column::{Column, EXAMPLES, Goal};
use crate::spec::{Field, Output, Spec};
use lanesmith_bits::{BATCH, Bv, Known, Role, Sampler, Simd, Tape, Term, Word, ones};
use lanesmith_proofs::{Answer, satisfy};
use std::time::Instant;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Example {
    /// The values of the spec's variables.
    pub variables: Vec<u128>,
    pub inputs: Vec<u32>,
    /// For each output register, its value and its demanded bits. A bit that a nondeterministic choice can change is
    /// not demanded.
    pub outputs: Vec<(u32, u32)>,
    /// The same, with the bits that a few trial choices agree on. Partly known bits lose most of a float minimum, so
    /// this guides the search better. A lower bound may not rest on it.
    pub guides: Vec<(u32, u32)>,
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
            target: column(&|example| example.guides[output].0),
            care: column(&|example| example.guides[output].1),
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
        let example = self.assemble(variables, &values)?;
        let is_settled = !self.has_choices || values.iter().all(|value| value.unknown == 0);
        Some(if is_settled { example } else { Example { guides: self.guides(&example), ..example } })
    }

    fn guides(&self, example: &Example) -> Vec<(u32, u32)> {
        const CHOICES: [u128; 4] = [0, u128::MAX, u128::MAX / 3, u128::MAX / 5];
        let with = |choice: u128| {
            let value = |term: Term| match self.variables.binary_search(&term) {
                Ok(index) if !term.has_role(Role::Choice) => example.variables[index],
                _ => choice & ones(term.width()),
            };
            Term::evaluate(&self.roots, value).into_iter().map(Known::exactly).collect::<Vec<_>>()
        };
        let agreed =
            CHOICES.map(with).into_iter().reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| a.either(b)).collect());
        agreed
            .and_then(|agreed| self.assemble(Vec::new(), &agreed))
            .map_or(example.outputs.clone(), |agreed| agreed.outputs)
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
        let outputs: Vec<_> = self.spec.outputs.iter().map(output).collect();
        (values[0].most() == 0).then(|| Example {
            variables,
            inputs: inputs.iter().map(|input| input.ones as u32).collect(),
            guides: outputs.clone(),
            outputs,
        })
    }

    /// Examples from a fixed seed, with those that demand the most bits first. There may be fewer than `count`, or
    /// none.
    pub fn sample(&mut self, count: usize, deadline: Instant) -> Vec<Example> {
        const MAX_BATCHES: usize = 24;
        let (mut sampler, mut found) = (Sampler::new(1).near(&self.roots), Vec::<Example>::new());
        let demand = |example: &Example| example.guides.iter().map(|(_, care)| care.count_ones()).sum::<u32>();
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

    /// Examples that differ a little from this one. A rare case in which one program is wrong catches others too.
    pub fn around(&self, example: &Example, sampler: &mut Sampler) -> Vec<Example> {
        let mut neighbour = || {
            let mut variables = example.variables.clone();
            for _ in 0..=sampler.below(3) {
                let index = sampler.below(variables.len() as u32) as usize;
                let width = self.variables[index].width();
                let span = sampler.pick(&[1, 4, 8, 16, 32]).min(width);
                variables[index] ^= sampler.uniform(span) << (span * sampler.below(width / span));
            }
            self.example(variables)
        };
        (0..EXAMPLES).take_while(|_| !self.variables.is_empty()).filter_map(|_| neighbour()).collect()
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
