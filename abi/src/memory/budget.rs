//! A bound on the work that grows with the square of the number of accesses.

use lanesmith_bits::Pool;
use lanesmith_isa::Fault;
use std::cell::Cell;

const MAX_STEPS: usize = 1 << 25;
/// Comparing the addresses of two bytes makes terms, which takes as long as this many steps.
const BYTE_PAIR: usize = 128;
const STEPS_BETWEEN_CLOCK_READS: usize = 1 << 14;

pub(super) struct Budget<'p> {
    pool: &'p Pool,
    spent: Cell<usize>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum OverBudget {
    #[error("so many accesses that may overlap that more than {} pairs of bytes would be compared", MAX_STEPS / BYTE_PAIR)]
    Steps,
    #[error("accesses that could not be compared within the time limit")]
    Time,
}

impl OverBudget {
    pub fn on_line(self, line: u32) -> Fault {
        Fault::unsupported(line, self.to_string())
    }
}

impl<'p> Budget<'p> {
    pub fn new(pool: &'p Pool) -> Self {
        Self { pool, spent: Cell::new(0) }
    }

    /// A step is one look at a region or an access.
    pub fn spend(&self, steps: usize) -> Result<(), OverBudget> {
        let before = self.spent.replace(self.spent.get().saturating_add(steps));
        let reads_clock = self.spent.get() / STEPS_BETWEEN_CLOCK_READS > before / STEPS_BETWEEN_CLOCK_READS;
        if self.spent.get() > MAX_STEPS {
            Err(OverBudget::Steps)
        } else if reads_clock && self.pool.must_stop() {
            Err(OverBudget::Time)
        } else {
            Ok(())
        }
    }

    pub fn spend_on_bytes(&self, pairs: usize) -> Result<(), OverBudget> {
        self.spend(pairs * BYTE_PAIR)
    }
}
