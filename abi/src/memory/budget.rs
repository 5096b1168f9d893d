//! A bound on the work that grows with the square of the number of accesses.

use std::cell::Cell;

const MOST_STEPS: usize = 1 << 25;
/// Comparing the addresses of two bytes makes terms, which takes as long as this many steps.
const BYTE_PAIR: usize = 128;

#[derive(Default)]
pub(super) struct Budget(Cell<usize>);

impl Budget {
    /// A step is one look at a region or an access. The error is the reason why the function is unsupported.
    pub fn spend(&self, steps: usize) -> Result<(), String> {
        self.0.update(|spent| spent.saturating_add(steps));
        match self.0.get() <= MOST_STEPS {
            true => Ok(()),
            false => Err(format!(
                "so many accesses that may overlap that more than {} pairs of bytes would be compared",
                MOST_STEPS / BYTE_PAIR
            )),
        }
    }

    pub fn spend_on_bytes(&self, pairs: usize) -> Result<(), String> {
        self.spend(pairs * BYTE_PAIR)
    }
}
