//! Finds comments as the assembler's lexer does.

use super::symbol::unquoted;
use std::borrow::Cow;

/// Where the first `;`, `//` or `/*` stands. A comment sign within quotes is part of a name.
fn comment_start(text: &str, is_yaml: bool) -> Option<usize> {
    let mut rest = text;
    loop {
        rest = &rest[rest.find([';', '/', '"', '\''])?..];
        rest = match rest.as_bytes() {
            [b';', ..] | [b'/', b'/' | b'*', ..] => return Some(text.len() - rest.len()),
            [b'"', ..] => unquoted(&rest[1..]).map_or(&rest[1..], |(_, after)| after),
            [b'\'', ..] if is_yaml => rest[1..].split_once('\'').map_or(&rest[1..], |(_, after)| after),
            _ => &rest[1..],
        };
    }
}

pub(super) fn without_line_comment(text: &str, is_yaml: bool) -> &str {
    comment_start(text, is_yaml).filter(|&at| !text[at..].starts_with("/*")).map_or(text, |at| &text[..at]).trim_end()
}

/// Follows `/* */` comments from line to line.
#[derive(Default)]
pub(super) struct BlockComments {
    pub is_open: bool,
}

impl BlockComments {
    /// The line with a space for each byte of such a comment.
    pub fn blank<'t>(&mut self, line: &'t str, is_yaml: bool) -> Cow<'t, str> {
        if !self.is_open && (!line.contains("/*") || line.trim_start().starts_with('#')) {
            return line.into();
        }
        let (mut visible, mut rest) = (String::new(), line);
        loop {
            if self.is_open {
                let end = rest.find("*/").map(|at| at + 2);
                let (comment, after) = rest.split_at(end.unwrap_or(rest.len()));
                visible.extend(std::iter::repeat_n(' ', comment.len()));
                (self.is_open, rest) = (end.is_none(), after);
            }
            let Some(start) = comment_start(rest, is_yaml).filter(|&at| rest[at..].starts_with("/*")) else {
                return (visible + rest).into();
            };
            visible.extend([&rest[..start], "  "]);
            (self.is_open, rest) = (true, &rest[start + 2..]);
        }
    }
}
