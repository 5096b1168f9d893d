//! The text that is being printed.

use crate::name::Name;
use crate::problem::Place;
use crate::program::Block;
use std::fmt::{Display, Write};

#[derive(Default)]
pub(super) struct Writer<'p> {
    text: String,
    keeps_lines: bool,
    /// The number of line ends in the first `counted` bytes of the text.
    line_ends: usize,
    counted: usize,
    /// The locals and blocks of the procedure that is being printed.
    pub locals: &'p [Name],
    pub blocks: &'p [Block],
}

impl Writer<'_> {
    pub fn keeping_lines() -> Self {
        Self { keeps_lines: true, ..Self::default() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn put(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    pub fn show(&mut self, value: impl Display) -> &mut Self {
        _ = write!(self.text, "{value}");
        self
    }

    pub fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            print(self.put(if index > 0 { separator } else { "" }), item);
        }
        self
    }

    pub fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        self.separated("", items, print)
    }

    /// Adds blank lines until the text has reached the line of `place`.
    pub fn go_to(&mut self, place: Place) -> &mut Self {
        if self.keeps_lines {
            self.line_ends += self.text[self.counted..].matches('\n').count();
            self.counted = self.text.len();
            self.text.extend((self.line_ends + 1..place.line as usize).map(|_| '\n'));
        }
        self
    }
}
