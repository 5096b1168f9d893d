//! Bad input or usage: what is said on standard error before exit status 2.

use crate::console;
use crate::report::Exit;
use std::fmt;
use std::process::ExitCode;

#[derive(Clone, Debug)]
pub struct Failure(String);

pub type Fallible<T> = Result<T, Failure>;

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl Failure {
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    pub fn print(&self) {
        console::note(format!("error: {self}"));
    }

    pub fn exit(&self) -> ExitCode {
        self.print();
        Exit::BadInput.into()
    }
}
