//! The text of an instruction without its choice of registers.

use super::line::SourceLine;
use super::operands::{integer, register};
use crate::Register;
use std::fmt::Write;

impl SourceLine {
    /// The code with each general register reduced to its file and its size, and each number in one spelling. Two
    /// instructions with one skeleton do the same to their own registers.
    pub fn skeleton(&self) -> String {
        let (mut skeleton, mut rest) = (String::new(), self.code());
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).unwrap_or(rest.len());
            let range = rest[word..].starts_with('[').then(|| rest.find(']')).flatten();
            let ranged = range.map(|end| end + 1).filter(|&end| register(&rest[..end]).is_some());
            let (token, after) = rest.split_at(ranged.unwrap_or(word).max(first.len_utf8()));
            let is_general = |register: &Register| register.is_vector() || register.index < Register::VCC.index;
            _ = match (register(token).filter(is_general), integer(token)) {
                _ if first == ',' || first.is_whitespace() => Ok(()),
                // A word after a dot is a part of a symbol, or a fraction whose leading zeros count.
                _ if skeleton.ends_with(". ") => write!(skeleton, "{token} "),
                (Some(register), _) => write!(skeleton, "{}#{} ", &token[..1], register.count),
                (_, Some(number)) => write!(skeleton, "{number} "),
                _ => write!(skeleton, "{token} "),
            };
            rest = after;
        }
        skeleton
    }

    /// The line with another instruction in place of its own. Its label, comment and line ending stay.
    pub fn with_code(&self, code: &str) -> String {
        let text = self.to_string();
        [&text[..self.code_span().start], code, &text[self.code_span().end..]].concat()
    }
}
