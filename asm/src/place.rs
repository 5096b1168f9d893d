//! Where a line comes from, as the user is shown it.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourcePlace {
    pub file: String,
    /// Counted from one. A code object has no lines, so there it is zero.
    pub line: u32,
    /// In a code object, a symbol and the address as `llvm-objdump` prints them, such as `k+0x1c` and 0x1b1c.
    pub symbol: Option<(String, u64)>,
    /// The line as it is written, without blanks around it.
    pub text: String,
    /// The lines that invoke the macros and repetitions around it, from the innermost to the outermost.
    pub invoked_from: Vec<SourcePlace>,
}

/// `file:line`, and then `from file:line` for each invocation.
impl fmt::Display for SourcePlace {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.symbol {
            Some((symbol, address)) => write!(out, "{}:{symbol} ({address:#x})", self.file)?,
            None if self.line == 0 => out.write_str(&self.file)?,
            None => write!(out, "{}:{}", self.file, self.line)?,
        }
        self.invoked_from.iter().try_for_each(|invocation| write!(out, " from {invocation}"))
    }
}
