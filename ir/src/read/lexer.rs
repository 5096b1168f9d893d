//! Splits LLVM text into tokens. It accepts anything: what a token may be is the parser's business.

use crate::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a type or a number.
    Word,
    Local,
    Global,
    Metadata,
    Group,
    Text,
    Label,
    Mark,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    /// Without sigil and quotes.
    pub text: &'t str,
    pub place: Place,
    pub offset: usize,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Mark) && self.text == text
    }

    /// The text with its `\xx` escapes resolved.
    pub fn unescaped(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (mut bytes, mut rest) = (Vec::new(), self.text);
        while let Some((plain, escape)) = rest.split_once('\\') {
            let (byte, length) = match escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
                Some(byte) => (byte, 2),
                None => (b'\\', usize::from(escape.starts_with('\\'))),
            };
            bytes.extend(plain.bytes().chain([byte]));
            rest = &escape[length..];
        }
        bytes.extend(rest.bytes());
        bytes
    }
}

#[derive(Clone)]
pub(super) struct Lexer<'t> {
    text: &'t str,
    offset: usize,
    line: u32,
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

    fn name(&mut self) -> &'t str {
        let start = self.offset;
        if !self.eat(b'"') {
            // A NaN and its payload are one word.
            if matches!(self.take_while(in_name), "+nan" | "-nan" | "+snan" | "-snan") && self.eat(b'(') {
                self.take_while(in_name);
                self.eat(b')');
            }
            return &self.text[start..self.offset];
        }
        let text = self.take_while(|byte| byte != b'"' && byte != b'\n');
        self.eat(b'"');
        text
    }

    pub fn next(&mut self) -> Token<'t> {
        loop {
            self.take_while(|byte| byte != b'\n' && byte.is_ascii_whitespace());
            if self.peek() == Some(b';') {
                self.take_while(|byte| byte != b'\n');
            }
            if !self.eat(b'\n') {
                break;
            }
            (self.line, self.line_start) = (self.line + 1, self.offset);
        }
        let (offset, place) =
            (self.offset, Place { line: self.line, column: (self.offset - self.line_start) as u32 + 1 });
        let (kind, text) = match self.peek() {
            None => (Kind::End, "the end of the file"),
            Some(sigil @ (b'%' | b'@' | b'!' | b'#')) => {
                self.offset += 1;
                let kind = match sigil {
                    b'%' => Kind::Local,
                    b'@' => Kind::Global,
                    b'!' => Kind::Metadata,
                    _ => Kind::Group,
                };
                (kind, self.name())
            }
            Some(byte) if byte == b'"' || in_name(byte) => {
                let (text, unlabelled) = (self.name(), if byte == b'"' { Kind::Text } else { Kind::Word });
                (if self.eat(b':') { Kind::Label } else { unlabelled }, text)
            }
            Some(_) => {
                self.offset += self.text[offset..].chars().next().map_or(1, char::len_utf8);
                (Kind::Mark, &self.text[offset..self.offset])
            }
        };
        Token { kind, text, place, offset }
    }
}
