//! Builds the stock when a pass needs it, and again once the examples have changed.

use super::state::Search;
use super::stock::{Reference, Stock};
use crate::bank::values::ValueBank;
use crate::simulate::Trace;
use crate::window::survey::Care;
use lanesmith_patterns::Sequence;

impl<'a> Search<'a, '_> {
    /// Runs `work` with a stock that is up to date.
    pub fn with_stock<T>(&mut self, work: impl FnOnce(&mut Self, &mut Stock<'a>) -> T) -> T {
        let mut stock = match self.stock.take() {
            Some(stock) if stock.built_at == (self.tests.learnt, self.origins.len()) => stock,
            old => self.new_stock(old.map(|old| old.bank.keepsakes())),
        };
        let result = work(self, &mut stock);
        self.stock = Some(stock);
        result
    }

    fn new_stock(&self, keepsakes: Option<Sequence>) -> Stock<'a> {
        let context = self.context(&[], 0, 0);
        let mut bank = ValueBank::new(&self.tests.blocks, self.limits.memory, context);
        let reference = |sequence: &Sequence| {
            let (survey, ids) = (self.survey(sequence), bank.add(sequence, context));
            for root in survey.roots().into_iter().rev().take_while(|_| self.clock.must_abandon().is_none()) {
                ids.get(&root).inspect(|&&id| {
                    bank.want(id, survey.goal(root, Care::Anywhere).demanded_bits(), survey.readers(root))
                });
            }
            self.clock.spend(8192 * sequence.steps.len().pow(2) as u64);
            Reference {
                survey,
                ids,
                traces: self.tests.blocks.iter().map(|block| Trace::new(sequence, &block.inputs)).collect(),
            }
        };
        let references = self.origins.iter().map(reference).collect();
        keepsakes.inspect(|keepsakes| _ = bank.add(keepsakes, context));
        Stock { bank, references, built_at: (self.tests.learnt, self.origins.len()) }
    }
}
