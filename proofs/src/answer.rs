//! The answer to whether a one-bit term can be set.

use crate::Method;
use lanesmith_bits::{Bv, Term};
use rustc_hash::FxHashMap;

/// The reason of a verdict that more time might have decided.
pub const TIMED_OUT: &str = "the time limit was reached";

/// The values of variables. A variable that is missing is zero.
pub type Model<'p> = FxHashMap<Term<'p>, u128>;

#[derive(Debug)]
pub enum Answer<'p> {
    /// The term is unsatisfiable, as this method showed.
    Never(Method),
    /// The term is set under this model.
    When(Model<'p>),
    /// The term was not decided, for this reason.
    Unknown(String),
}

impl Answer<'_> {
    pub(crate) fn timed_out() -> Self {
        Answer::Unknown(TIMED_OUT.into())
    }

    pub(crate) fn too_large(limit: usize, what: &str) -> Self {
        Answer::Unknown(format!("the query has more than {limit} {what}"))
    }
}

pub(crate) fn evaluate(terms: &[Term], model: &Model) -> Vec<Bv> {
    Term::evaluate(terms, |variable| model.get(&variable).copied().unwrap_or(0))
}

pub(crate) fn holds(condition: Term, model: &Model) -> bool {
    evaluate(&[condition], model)[0].is_set()
}
