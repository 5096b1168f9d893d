//! The `result` of a rule: lines such as `$r = v_add_u32 $a.byte1, (not $b) clamp`.
//!
//! The rule's value is `$r`, or `$lo` and `$hi`. A line without an opcode gives it as another
//! expression, or as one that an instruction can read through source modifiers.

mod read;
mod write;

pub(crate) use read::opcode_named;
pub use write::{write_result, write_view};

use crate::{Dag, Sequence};
use lanesmith_isa::{Modifiers, Rest};

/// Source modifiers that make an instruction read the rule's value from its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub modifiers: Modifiers,
    /// Whether the view is for packed instructions, in which case it is for no others.
    pub packed: bool,
}

/// A rule's result before a target is known. In its sequence, `Input(2 * i + w)` is word `w` of operand `i`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Template {
    pub operands: Vec<Dag>,
    pub sequence: Sequence,
    /// For each step, whether the rule gives its destination. Otherwise the step gets the target's natural one.
    pub explicit_destinations: Vec<bool>,
    pub view: Option<View>,
}

/// The names of the parts, in the order of `Part::ALL`.
const PARTS: [&str; 7] = ["dword", "word0", "word1", "byte0", "byte1", "byte2", "byte3"];
const RESTS: [(&str, Rest); 3] = [("pad", Rest::Zero), ("sext", Rest::Sign), ("unknown", Rest::Unknown)];
