//! Splits LLVM text into tokens. The lexer accepts any text, and leaves all errors to the parser.

use crate::name::{Name, Text};
use crate::problem::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a type or a number.
    Word,
    Local,
    Global,
    Metadata,
    /// A word after `#`: an attribute group or a debug record.
    Hash,
    Text,
    Label,
    Mark,
    /// `define`, `declare` or `attributes`. These end the item before them, even if its brackets are still open.
    Opener,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    pub is_quoted: bool,
    /// Without sigil and quotes.
    pub text: &'t str,
    pub place: Place,
    pub offset: usize,
}

impl<'t> Token<'t> {
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Mark) && self.text == text
    }

    pub fn word(&self) -> Option<&'t str> {
        (self.kind == Kind::Word).then_some(self.text)
    }

    /// One for an opening bracket, minus one for a closing bracket, and otherwise zero.
    pub fn nesting(&self) -> i32 {
        match (self.kind, self.text) {
            (Kind::Mark, "(" | "[" | "{") => 1,
            (Kind::Mark, ")" | "]" | "}") => -1,
            _ => 0,
        }
    }

    pub fn name(&self) -> Name {
        Name::from_token(self.text, self.is_quoted)
    }

    pub fn string(&self) -> Text {
        Text::from_token(self.text)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lexer<'t> {
    pub text: &'t str,
    /// The end of the last token.
    pub offset: usize,
    /// The line on which the last token ends.
    pub line: u32,
    line_start: usize,
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+' | b'\\')
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, offset: 0, line: 1, line_start: 0 }
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'t str {
        let start = self.offset;
        while self.peek().is_some_and(&wanted) {
            self.offset += 1;
        }
        &self.text[start..self.offset]
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.offset += usize::from(found);
        found
    }

    /// Takes text that may have line ends in it.
    fn take(&mut self, length: usize) -> &'t str {
        let taken = &self.text[self.offset..][..length];
        for (at, _) in taken.match_indices('\n') {
            (self.line, self.line_start) = (self.line.saturating_add(1), self.offset + at + 1);
        }
        self.offset += length;
        taken
    }

    /// A string may span lines, but not the end of a function: a stray quote must not cost the rest of the file.
    fn quoted(&mut self) -> &'t str {
        let rest = &self.text[self.offset..];
        let stays_in_function = |&end: &usize| !rest[..end].contains("\n}") && !rest[..end].contains("\ndefine ");
        let text = match rest.find('"').filter(stays_in_function) {
            Some(end) => self.take(end),
            None => self.take_while(|byte| byte != b'\n'),
        };
        self.eat(b'"');
        text
    }

    fn name(&mut self) -> &'t str {
        let start = self.offset;
        if self.eat(b'"') {
            return self.quoted();
        }
        // A NaN and its payload are one word.
        if matches!(self.take_while(in_name), "+nan" | "-nan" | "+snan" | "-snan") && self.eat(b'(') {
            self.take_while(in_name);
            self.eat(b')');
        }
        &self.text[start..self.offset]
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                Some(b'\n') => {
                    self.offset += 1;
                    (self.line, self.line_start) = (self.line.saturating_add(1), self.offset);
                }
                Some(b' ' | b'\t' | b'\r' | b'\x0c') => self.offset += 1,
                Some(b';') => _ = self.take_while(|byte| byte != b'\n'),
                Some(b'/') if self.text[self.offset..].starts_with("/*") => {
                    let rest = &self.text[self.offset..];
                    self.take(rest[2..].find("*/").map_or(rest.len(), |end| end + 4));
                }
                _ => return,
            }
        }
    }

    pub fn next(&mut self) -> Token<'t> {
        self.skip_blanks();
        let offset = self.offset;
        let place = Place { line: self.line, column: (offset - self.line_start + 1) as u32 };
        let sigil = match self.peek() {
            Some(b'%') => Some(Kind::Local),
            Some(b'@') => Some(Kind::Global),
            Some(b'!') => Some(Kind::Metadata),
            Some(b'#') => Some(Kind::Hash),
            _ => None,
        };
        self.offset += usize::from(sigil.is_some());
        let is_quoted = self.peek() == Some(b'"');
        let (kind, text) = match (sigil, self.peek()) {
            (Some(kind), _) => (kind, self.name()),
            (_, None) => (Kind::End, ""),
            (_, Some(byte)) if is_quoted || in_name(byte) => match self.name() {
                text if self.eat(b':') => (Kind::Label, text),
                text if is_quoted => (Kind::Text, text),
                text @ ("define" | "declare" | "attributes") => (Kind::Opener, text),
                text => (Kind::Word, text),
            },
            _ => {
                self.offset += self.text[offset..].chars().next().map_or(1, char::len_utf8);
                (Kind::Mark, &self.text[offset..self.offset])
            }
        };
        Token { kind, is_quoted, text, place, offset }
    }
}
