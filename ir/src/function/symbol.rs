//! The symbols and data that a module puts in its object file.

use crate::problem::{Place, Problem};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Global,
    Weak,
    Local,
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub binding: Binding,
    /// `hidden` or `protected`.
    pub visibility: Option<&'static str>,
    pub section: Option<String>,
    pub comdat: Option<String>,
    pub alignment: Option<u64>,
}

/// Anything besides a function that a module puts in its object file.
#[derive(Debug)]
pub struct Global {
    pub name: String,
    pub place: Place,
    pub symbol: Symbol,
    /// The bytes of the global, or why it is not plain data.
    pub data: Result<Data, Problem>,
}

#[derive(Debug)]
pub struct Data {
    pub is_constant: bool,
    pub size: u64,
    pub alignment: u64,
    /// Runs of bytes by ascending offset. The rest are zero.
    pub runs: Vec<(u64, Vec<u8>)>,
}
