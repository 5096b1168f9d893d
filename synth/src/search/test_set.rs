//! The examples of one search, to which each counterexample is added.

use crate::examples::{Block, EXAMPLES, Example, Oracle};
use crate::simulate::Trace;
use crate::window::{input_masks, results};
use itertools::Itertools;
use lanesmith_patterns::Sequence;
use std::time::{Duration, Instant};

const CHECK_BLOCKS: usize = 7;

pub(super) struct TestSet<'c, 'p> {
    pub oracle: Oracle<'c, 'p>,
    /// Strategies search on the first block, and the others check their proposals. There is no block if no defined
    /// input was found.
    pub blocks: Vec<Block>,
    /// How many examples were added.
    pub learnt: usize,
    /// For each input, the bits that show in some output.
    pub input_masks: Vec<u32>,
}

impl<'c, 'p> TestSet<'c, 'p> {
    pub fn new(mut oracle: Oracle<'c, 'p>, start: &Sequence, deadline: Instant) -> Self {
        /// This extra time lets a small spec get its examples, however short the limit is.
        const GRACE: Duration = Duration::from_millis(200);
        let deadline = deadline + GRACE;
        let blocks = oracle.sample(EXAMPLES * (1 + CHECK_BLOCKS), deadline).chunks(EXAMPLES).map(Block::new).collect();
        let mut tests = Self { oracle, blocks, learnt: 0, input_masks: Vec::new() };
        if !tests.blocks.is_empty() {
            tests.drop_misleading(start);
            tests.show_rare_values(start, deadline);
            tests.input_masks = input_masks(start, &tests.blocks, deadline);
        }
        tests
    }

    /// Moves an example into the first block for each value that is constant there but not elsewhere, as a test for
    /// equality often is. Strategies would otherwise take the value for a constant.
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

    /// The first example that the sequence fails, and the number of its block.
    pub fn failure(&self, sequence: &Sequence) -> Option<(usize, &Example)> {
        self.blocks.iter().enumerate().find_map(|(index, block)| {
            let failures = Trace::new(sequence, &block.inputs).failures(&sequence.outputs, block);
            Some((index, block.examples.get(failures.trailing_zeros() as usize)?))
        })
    }

    /// Demands nothing of the examples that a right sequence seems to fail. The SIMD loops neither flush denormals nor
    /// choose among NaNs, so such examples would only mislead.
    fn drop_misleading(&mut self, right: &Sequence) {
        for block in &mut self.blocks {
            let failures = Trace::new(right, &block.inputs).failures(&right.outputs, block);
            let misleading = (0..EXAMPLES).filter(|index| failures >> index & 1 != 0);
            misleading.for_each(|index| block.outputs.iter_mut().for_each(|goal| goal.care[index] = 0));
        }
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
