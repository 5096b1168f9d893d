//! The exit status of a command.

use std::process::ExitCode;

/// Ordered so that the greatest status of a run is the one to exit with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Done,
    Undecided,
    Refuted,
    BadInput,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.code().into()
    }
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Exit::Done => 0,
            Exit::Refuted => 1,
            Exit::BadInput => 2,
            Exit::Undecided => 3,
        }
    }
}
