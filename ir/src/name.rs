//! Names and strings. Both keep their escapes, so that bytes which are not UTF-8 print back unchanged.

use smol_str::{SmolStr, format_smolstr};
use std::fmt;

/// The name of a value, block, type, comdat or symbol. It displays as IR spells it after the sigil.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name(SmolStr);

/// The content of a string literal. It displays with its quotes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(SmolStr);

fn needs_no_quotes(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$-".contains(&byte))
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => escaped.push(byte.into()),
            _ => escaped += &format!("\\{byte:02X}"),
        }
    }
    escaped
}

fn unescape(mut rest: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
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

impl Name {
    /// Any text is a name. It is quoted and escaped where IR needs that.
    pub fn new(name: &str) -> Self {
        Self::from_token(&escape(name), true)
    }

    /// The number that stands for something unnamed.
    pub fn number(number: u64) -> Self {
        Self(format_smolstr!("{number}"))
    }

    pub(crate) fn from_token(escaped: &str, is_quoted: bool) -> Self {
        Self(if is_quoted && !needs_no_quotes(escaped) { format_smolstr!("\"{escaped}\"") } else { escaped.into() })
    }

    pub fn as_number(&self) -> Option<u64> {
        self.0.starts_with(|first: char| first.is_ascii_digit()).then(|| self.0.parse().ok())?
    }

    /// The name with its escapes, but without quotes.
    pub fn bare(&self) -> &str {
        self.0.trim_matches('"')
    }

    pub fn unescaped(&self) -> String {
        String::from_utf8_lossy(&unescape(self.bare())).into_owned()
    }
}

impl Text {
    pub fn new(text: &str) -> Self {
        Self(escape(text).into())
    }

    pub(crate) fn from_token(escaped: &str) -> Self {
        Self(escaped.into())
    }

    /// The text with its escapes, but without quotes.
    pub fn bare(&self) -> &str {
        &self.0
    }

    pub fn bytes(&self) -> Vec<u8> {
        unescape(&self.0)
    }

    pub fn unescaped(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "\"{}\"", self.0)
    }
}
