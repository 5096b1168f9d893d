//! The straight-line view of a procedure, which has a meaning: [`Function`] and its parts.

pub(crate) mod aliasing;
pub(crate) mod attributes;
pub(crate) mod expandable;
pub(crate) mod flow;
pub(crate) mod freedoms;
pub(crate) mod metadata;
pub(crate) mod operation;
mod regrouping;
pub(crate) mod signature;
pub(crate) mod symbol;
pub(crate) mod value;

pub use signature::Function;
