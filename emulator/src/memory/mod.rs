//! The memories of a run, with a shadow of their undefined bits and a history of their accesses.

mod global;
mod history;
mod local;
mod words;

pub(crate) use global::{GlobalMemory, Name, Region, UndefinedStore, slot};
pub(crate) use history::{AccessKind, Accessor, Conflict, History};
pub(crate) use local::LocalMemory;
pub(crate) use words::Words;
