//! The printer: a program or a procedure as LLVM text that every LLVM since 14 reads, if it knows the constructs.
//!
//! Whatever came from a file is printed on the line where it stood, so that llc's messages point into that file.

mod instruction;
mod item;
mod operand;
mod writer;

use crate::program::{Procedure, Program};
use std::fmt;
use writer::Writer;

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut writer = Writer::keeping_lines();
        self.items.iter().for_each(|item| writer.item(item));
        out.write_str(&writer.finish())
    }
}

impl fmt::Display for Procedure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.with_comments(&[]))
    }
}

impl Procedure {
    /// The text of the procedure with these comment lines at the top of its body, where a lit test has its checks.
    pub fn with_comments(&self, comments: &[String]) -> String {
        let mut writer = Writer::default();
        writer.procedure(self, comments);
        writer.finish()
    }
}
