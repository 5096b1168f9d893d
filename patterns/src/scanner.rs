//! The tokens of the strings in a rule.

use crate::error::{ParseError, Parsed};

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'t>(&'t str);

impl<'t> Scanner<'t> {
    pub fn new(text: &'t str) -> Self {
        Self(text.trim_start())
    }

    pub fn at_end(&self) -> bool {
        self.0.is_empty()
    }

    pub fn sees(&self, mark: &str) -> bool {
        self.0.starts_with(mark)
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        self.0.strip_prefix(mark).map(|rest| *self = Self::new(rest)).is_some()
    }

    pub fn expected(&self, wanted: &str) -> ParseError {
        match self.0 {
            "" => ParseError::EndsEarly(wanted.into()),
            rest => ParseError::Expected { wanted: wanted.into(), rest: rest.into() },
        }
    }

    pub fn expect(&mut self, mark: &str) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub fn finish(&self) -> Parsed<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("nothing more")) }
    }

    /// Consumes a number such as `2.5`.
    pub fn decimal(&mut self) -> Parsed<f32> {
        let end = self.0.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(self.0.len());
        let value = self.0[..end].parse().map_err(|_| self.expected("a decimal number"))?;
        *self = Self::new(&self.0[end..]);
        Ok(value)
    }

    /// Consumes a name or a number.
    pub fn word(&mut self) -> Parsed<&'t str> {
        let end = self.0.find(|c: char| !(c.is_ascii_alphanumeric() || "_-".contains(c))).unwrap_or(self.0.len());
        let word =
            Some(&self.0[..end]).filter(|word| !word.is_empty()).ok_or_else(|| self.expected("a name or a number"))?;
        *self = Self::new(&self.0[end..]);
        Ok(word)
    }
}

pub(crate) fn number(word: &str) -> Option<i128> {
    word.strip_prefix("0x")
        .map_or_else(|| word.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok().map(i128::from))
}
