//! The state of the reader, and the steps that every part of the grammar is made of.

use super::lexer::{Kind, Lexer, Token};
use crate::name::{Name, Text};
use crate::problem::{Place, Problem};
use crate::program::{BlockId, LocalId};
use crate::types::Type;
use rustc_hash::FxHashMap;
use std::str::FromStr;

pub(super) type Parsed<T> = Result<T, Problem>;

/// Moves a list into an allocation of its exact size. `shrink_to_fit` is not enough, since allocators keep a block
/// that is half used, and a module has millions of short lists.
pub(super) fn trimmed<T>(list: Vec<T>) -> Vec<T> {
    if list.len() == list.capacity() {
        return list;
    }
    let mut exact = Vec::with_capacity(list.len());
    exact.extend(list);
    exact
}

/// A point in the text. The reader goes back to one in order to keep unknown syntax as it is written.
#[derive(Clone, Copy)]
pub(super) struct Position<'t> {
    lexer: Lexer<'t>,
    token: Token<'t>,
    previous_place: Place,
    previous_end: usize,
    previous_end_line: u32,
    /// The number of tokens before this one.
    pub count: usize,
}

/// The names of the function that is being read. Each name gets its id where it is first mentioned.
#[derive(Default)]
pub(super) struct Scope {
    pub locals: Vec<Name>,
    local_ids: FxHashMap<Name, LocalId>,
    /// The ids of labels are provisional, until the end of the function shows the order of its blocks.
    pub labels: Vec<Name>,
    label_ids: FxHashMap<Name, BlockId>,
    next_number: u64,
    /// Whether an operand may be a local here.
    pub is_in_body: bool,
    /// The first name in the current statement that was read as a type, though no type has it so far.
    pub doubtful_type: Option<(Place, Name)>,
}

impl Scope {
    pub fn local(&mut self, name: Name) -> LocalId {
        *self.local_ids.entry(name).or_insert_with_key(|name| {
            self.locals.push(name.clone());
            LocalId(self.locals.len() as u32 - 1)
        })
    }

    pub fn label(&mut self, name: Name) -> BlockId {
        *self.label_ids.entry(name).or_insert_with_key(|name| {
            self.labels.push(name.clone());
            BlockId(self.labels.len() as u32 - 1)
        })
    }

    /// The name of a value or block that is being defined. LLVM numbers the unnamed ones in order.
    pub fn name_or_number(&mut self, written: Option<Token>) -> Name {
        let name = written.map_or_else(|| Name::number(self.next_number), |token| token.name());
        self.next_number = name.as_number().map_or(self.next_number, |number| number.saturating_add(1));
        name
    }
}

pub(super) struct Reader<'t> {
    pub at: Position<'t>,
    /// The text seems to end after this many tokens, which bounds the memory of one item.
    pub limit: usize,
    /// How many constants or metadata nodes enclose this position.
    pub depth: u32,
    /// The named types so far.
    pub types: FxHashMap<Name, Type>,
    pub scope: Scope,
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut lexer = Lexer::new(text);
        let token = lexer.next();
        let at =
            Position { lexer, token, previous_place: token.place, previous_end: 0, previous_end_line: 0, count: 0 };
        Self { at, limit: usize::MAX, depth: 0, types: FxHashMap::default(), scope: Scope::default() }
    }

    pub fn peek(&self) -> &Token<'t> {
        &self.at.token
    }

    pub fn peek_second(&self) -> Token<'t> {
        { self.at.lexer }.next()
    }

    pub fn place(&self) -> Place {
        self.peek().place
    }

    /// Whether the current item can go no further.
    pub fn at_end(&self) -> bool {
        matches!(self.peek().kind, Kind::End | Kind::Opener)
    }

    pub fn starts_line(&self) -> bool {
        self.place().line > self.at.previous_end_line
    }

    /// Lets the reader pass the `define`, `declare` or `attributes` that starts an item.
    pub fn enter_item(&mut self) {
        if self.peek().kind == Kind::Opener {
            self.at.token.kind = Kind::Word;
        }
    }

    pub fn next(&mut self) -> Token<'t> {
        let token = self.at.token;
        if !self.at_end() {
            let at = &mut self.at;
            (at.previous_place, at.previous_end, at.previous_end_line) = (token.place, at.lexer.offset, at.lexer.line);
            at.token = at.lexer.next();
            at.count += 1;
            if at.count > self.limit {
                at.token.kind = Kind::End;
            }
        }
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

    /// Takes the next word if `meaning` knows it.
    pub fn eat_word<T>(&mut self, meaning: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        self.peek().word().and_then(meaning).inspect(|_| _ = self.next())
    }

    pub fn expected(&self, what: &str) -> Problem {
        match self.at_end() {
            true => self.at.previous_place.invalid(format!("expected {what}, found the end of the definition")),
            false => self.place().invalid(format!("expected {what}, found `{}`", self.peek().text)),
        }
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Parsed<Token<'t>> {
        self.eat_kind(kind).ok_or_else(|| self.expected(what))
    }

    pub fn string(&mut self) -> Parsed<Text> {
        Ok(self.expect_kind(Kind::Text, "a string")?.string())
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.eat_word(|word| word.parse().ok()).ok_or_else(|| self.expected("a number"))
    }

    pub fn in_parentheses<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let value = inner(self)?;
        self.expect(")").map(|()| value)
    }

    /// Reads items that commas separate, and then `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(trimmed(items))
    }

    /// Runs `parse`, and goes back to where it began if it fails.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let start = self.at;
        parse(self).inspect_err(|_| self.at = start)
    }

    /// Skips one token, or a whole bracketed group if the token opens one.
    pub fn skip(&mut self) {
        let mut depth = self.next().nesting();
        while depth > 0 && !self.at_end() {
            depth += self.next().nesting();
        }
    }

    /// The text that `skip` passes over.
    pub fn verbatim(&mut self, skip: impl FnOnce(&mut Self)) -> &'t str {
        let start = self.peek().offset;
        skip(self);
        self.at.lexer.text.get(start..self.at.previous_end).unwrap_or_default()
    }
}
