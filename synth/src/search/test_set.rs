//! The examples of one search, to which each counterexample is added.

use crate::column::EXAMPLES;
use crate::examples::{Block, Example, Oracle};
use crate::simulate::{Trace, exact_outputs};
use crate::window::results;
use itertools::Itertools;
use lanesmith_bits::Sampler;
use lanesmith_isa::Target;
use lanesmith_patterns::Sequence;
use std::time::{Duration, Instant};

const CHECK_BLOCKS: usize = 7;

pub(super) struct TestSet<'c, 'p> {
    pub oracle: Oracle<'c, 'p>,
    /// The search runs on the first block, and the others check its proposals. There is no block if no defined
    /// input was found.
    pub blocks: Vec<Block>,
    /// How many examples were added.
    pub learnt: usize,
    /// The checker's counterexamples. They are also tried in the full model, since they often turn on a NaN.
    refuting: Vec<Example>,
    target: Target,
}

impl<'c, 'p> TestSet<'c, 'p> {
    pub fn new(mut oracle: Oracle<'c, 'p>, start: &Sequence, target: &Target, deadline: Instant) -> Self {
        /// This extra time lets a small spec get its examples, however short the limit is.
        const GRACE: Duration = Duration::from_millis(200);
        let deadline = deadline + GRACE;
        let blocks = oracle.sample(EXAMPLES * (1 + CHECK_BLOCKS), deadline).chunks(EXAMPLES).map(Block::new).collect();
        let mut tests = Self { oracle, blocks, learnt: 0, refuting: Vec::new(), target: *target };
        if !tests.blocks.is_empty() {
            tests.drop_misleading(start);
            tests.show_rare_values(start, deadline);
        }
        tests
    }

    /// Moves an example into the first block for each value that is constant there but not elsewhere, as a test for
    /// equality often is. The search would otherwise take the value for a constant.
    fn show_rare_values(&mut self, start: &Sequence, deadline: Instant) {
        const MAX_LEARNT: usize = EXAMPLES / 4;
        let blocks = self.blocks.clone();
        let traces: Vec<_> = blocks.iter().map(|block| Trace::new(start, &block.inputs)).collect();
        let telling = results(start).filter_map(|value| {
            let usual = traces[0].column(value)[0];
            let other = |(block, trace): (usize, &Trace)| {
                Some((block, trace.column(value).iter().position(|&word| word != usual)?))
            };
            traces.iter().enumerate().find_map(other).filter(|&(block, _)| block > 0)
        });
        for (block, index) in telling.unique().take(MAX_LEARNT).take_while(|_| Instant::now() < deadline) {
            self.learn(blocks[block].examples[index].clone(), start);
        }
    }

    /// The first example that the sequence fails, and the number of its block. A counterexample counts as of the first.
    pub fn failure(&self, sequence: &Sequence) -> Option<(usize, &Example)> {
        self.blocks
            .iter()
            .enumerate()
            .find_map(|(index, block)| {
                let failures = Trace::new(sequence, &block.inputs).failures(&sequence.outputs, &block.outputs);
                Some((index, block.examples.get(failures.trailing_zeros() as usize)?))
            })
            .or_else(|| Some((0, self.refuting.iter().find(|example| self.refutes(example, sequence))?)))
    }

    fn refutes(&self, example: &Example, sequence: &Sequence) -> bool {
        [0, u64::MAX].into_iter().any(|free| {
            let outputs = exact_outputs(sequence, &example.inputs, free, &self.target);
            outputs.iter().zip(&example.guides).any(|(output, (value, care))| (output ^ value) & care != 0)
        })
    }

    /// Demands nothing of the examples that a right sequence seems to fail. The SIMD loops neither flush denormals nor
    /// choose among NaNs, so such examples would only mislead.
    fn drop_misleading(&mut self, right: &Sequence) {
        for block in &mut self.blocks {
            let failures = Trace::new(right, &block.inputs).failures(&right.outputs, &block.outputs);
            let misleading = (0..EXAMPLES).filter(|index| failures >> index & 1 != 0);
            misleading.for_each(|index| block.outputs.iter_mut().for_each(|goal| goal.care[index] = 0));
        }
    }

    /// Learns a counterexample that sampling missed, and adds a block of its neighbours.
    pub fn learn_around(&mut self, example: Example, right: &Sequence) {
        let neighbours = self.oracle.around(&example, &mut Sampler::new(self.learnt as u64));
        self.blocks.extend((!neighbours.is_empty()).then(|| Block::new(&neighbours)));
        self.refuting.extend((!self.refutes(&example, right)).then(|| example.clone()));
        self.learn(example, right);
    }

    /// Puts an example into the first block. The example that it displaces stays as a check.
    pub fn learn(&mut self, example: Example, right: &Sequence) {
        let place = EXAMPLES - 1 - self.learnt % (EXAMPLES * 3 / 4);
        let mut examples = self.blocks[0].examples.clone();
        if place == EXAMPLES - 1 {
            self.blocks.push(self.blocks[0].clone());
        }
        examples[place] = example;
        self.blocks[0] = Block::new(&examples);
        self.learnt += 1;
        self.drop_misleading(right);
    }
}
