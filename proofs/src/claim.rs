//! One value that machine code must compute.

use lanesmith_bits::{Term, Word};

#[derive(Clone)]
pub struct Claim<'p> {
    /// The register or memory location, as a counterexample names it.
    pub name: String,
    /// The source's value.
    pub expected: Term<'p>,
    /// Set where the source's value is poison, so that any value refines it.
    pub poison: Term<'p>,
    /// The machine's value.
    pub actual: Term<'p>,
}

impl<'p> Claim<'p> {
    pub(crate) fn fails(&self) -> Term<'p> {
        !self.poison & !self.expected.equals(self.actual)
    }
}
