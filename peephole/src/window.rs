//! A piece of a function's data flow, cut loose from its registers.

use lanesmith_patterns::Sequence;

/// Equal windows have equal replacements, wherever they stand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// `Value::Input(i)` is the word of `inputs[i]`. The outputs are words of one register file.
    pub sequence: Sequence,
    pub inputs: Vec<Input>,
    /// The demanded bits of each output.
    pub demanded: Vec<u32>,
}

/// One register's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// Whether it lies in a vector register.
    pub is_vector: bool,
    /// The bits that are known to be set, and to be clear.
    pub ones: u32,
    pub zeros: u32,
}
