//! Puts a window's replacement in its place.

mod inserter;
mod plan;
mod steps;

pub(crate) use plan::Plan;
pub(crate) use steps::Splicer;
