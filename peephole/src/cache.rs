//! Keeps the results of searches for the next build.

use crate::window::Window;
use lanesmith_isa::{CostModel, Target};
use lanesmith_patterns::Sequence;

pub struct Cache {}

/// What a search of one window gave. It is not trusted: each replacement is proved in its place.
#[derive(Clone)]
pub(crate) struct Searched {
    /// The candidates that the search was allowed.
    pub budget: u64,
    /// Over the window's inputs. `None` if nothing cheaper was found.
    pub replacement: Option<Sequence>,
}

impl Cache {
    pub(crate) fn get(&self, _window: &Window, _target: &Target, _model: CostModel) -> Option<Searched> {
        None
    }

    pub(crate) fn put(&self, _window: &Window, _target: &Target, _model: CostModel, _searched: &Searched) {}
}
