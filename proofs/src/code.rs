//! The machine side of a check.

use lanesmith_abi::Environment;
use lanesmith_isa::Line;

/// The assembly that is to be checked.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub program: &'a [Line],
    /// Whether the code must wait on entry, pad its hazards and return. A bare sequence need not.
    pub is_whole: bool,
    /// How the code is entered, which matters for a kernel.
    pub environment: Environment<'a>,
}
