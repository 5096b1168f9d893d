//! A position in the tokens of one top-level item.

use super::lexer::{Kind, Token};
use crate::{Place, Problem};
use std::str::FromStr;

pub(super) type Parsed<T> = Result<T, Problem>;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a, 't> {
    /// Never empty: an `End` token closes it.
    tokens: &'a [Token<'t>],
}

impl<'a, 't> Cursor<'a, 't> {
    pub fn new(tokens: &'a [Token<'t>]) -> Self {
        Self { tokens }
    }

    pub fn peek(&self) -> Token<'t> {
        self.tokens[0]
    }

    pub fn peek_second(&self) -> Token<'t> {
        self.tokens[1.min(self.tokens.len() - 1)]
    }

    pub fn place(&self) -> Place {
        self.peek().place
    }

    pub fn at_end(&self) -> bool {
        self.tokens.len() == 1
    }

    pub fn next(&mut self) -> Token<'t> {
        let token = self.peek();
        self.tokens = &self.tokens[usize::from(!self.at_end())..];
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        if found {
            self.next();
        }
        found
    }

    pub fn eat_kind(&mut self, kind: Kind) -> Option<Token<'t>> {
        (self.peek().kind == kind).then(|| self.next())
    }

    pub fn expected(&self, what: &str) -> Problem {
        match self.peek() {
            token if token.kind == Kind::End => token.place.invalid(format!("expected {what}, found {}", token.text)),
            token => token.place.invalid(format!("expected {what}, found `{}`", token.text)),
        }
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        let number = self.peek().text.parse().ok().filter(|_| self.peek().kind == Kind::Word);
        number.ok_or_else(|| self.expected("a number")).inspect(|_| _ = self.next())
    }

    /// Skips one token, or a whole bracketed group if it opens one.
    pub fn skip(&mut self) {
        let mut depth = 0;
        loop {
            let token = self.next();
            depth += i32::from(["(", "[", "{"].iter().any(|mark| token.is(mark)));
            depth -= i32::from([")", "]", "}"].iter().any(|mark| token.is(mark)));
            if depth <= 0 || self.at_end() {
                return;
            }
        }
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
