//! A loop's round, and the words that grow with it.

use lanesmith_bits::Term;

/// A loop's round, and an index above the terms that were made before the loop.
#[derive(Clone, Copy)]
pub(super) struct Counter<'p> {
    pub round: Term<'p>,
    pub mark: usize,
}

/// A word that is `first + round * step` in natural numbers, unless `poison` is set. So the first value fits a word, and
/// after the first round the step does too.
#[derive(Clone, Copy)]
pub(super) struct Growth<'p> {
    pub counter: Counter<'p>,
    pub first: Term<'p>,
    pub step: Term<'p>,
    pub poison: Term<'p>,
    /// Whether it is below 2^31.
    pub is_positive: bool,
}
