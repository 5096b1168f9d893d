//! The instructions that only a whole wave can run. The checker follows one lane, and so refuses them.

use crate::{Flow, Matrix, Register};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaveInstruction {
    /// The instruction as the reader saw it. Only the printer looks at this.
    pub(crate) text: String,
    /// The size of its encoding.
    pub bytes: u32,
    pub flow: Flow,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// `s_getpc_b64`.
    GetAddress(Register),
    Matrix(Box<Matrix>),
}

impl Action {
    /// The registers that it reads, implicit ones too. EXEC is left out where it only masks the lanes.
    pub fn reads(&self) -> Vec<Register> {
        match self {
            Action::GetAddress(_) => Vec::new(),
            Action::Matrix(matrix) => matrix.reads(),
        }
    }

    /// The registers that it writes, implicit ones too.
    pub fn writes(&self) -> Vec<Register> {
        match self {
            Action::GetAddress(to) => vec![*to],
            Action::Matrix(matrix) => vec![matrix.destination],
        }
    }

    /// A phrase for a message that refuses it, such as "a branch".
    pub fn describe(&self) -> &'static str {
        match self {
            Action::GetAddress(_) => "a call",
            Action::Matrix(_) => "a matrix instruction",
        }
    }
}
