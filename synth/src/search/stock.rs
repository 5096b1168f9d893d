//! The bank of one search, with the programs that it was started from.

use crate::bank::values::{Ids, ValueBank};
use crate::simulate::Trace;
use crate::window::survey::Survey;
use std::rc::Rc;

/// A program that the search started from. Its values are the ones that are worth having.
pub(super) struct Reference<'a> {
    pub survey: Survey<'a>,
    pub ids: Ids,
    /// Its values on every block.
    pub traces: Vec<Trace>,
}

pub(super) struct Stock<'a> {
    pub bank: ValueBank,
    pub references: Rc<[Reference<'a>]>,
    /// How many examples had been learnt, and how many programs were known, when it was built.
    pub built_at: (usize, usize),
}
