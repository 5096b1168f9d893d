//! Reads the assembler's expressions. The source is LLVM's `AsmParser.cpp`.

use super::operands::integer;
use super::symbol::{is_name_character, unquoted};
use crate::expression::{Binary, Builtin, Expression, ExpressionError, Relocation, Term, Unary};

/// The deepest nesting of brackets and signs.
const MAX_DEPTH: usize = 200;

/// Each operator with its precedence, before any that is a prefix of it. Unlike in C, `|` binds tighter than `+`.
const OPERATORS: [(&str, Binary, u8); 20] = [
    ("||", Binary::Either, 1),
    ("&&", Binary::Both, 2),
    ("<<", Binary::ShiftLeft, 6),
    (">>", Binary::ShiftRight, 6),
    ("==", Binary::Equal, 3),
    ("!=", Binary::Unequal, 3),
    ("<>", Binary::Unequal, 3),
    ("<=", Binary::AtMost, 3),
    (">=", Binary::AtLeast, 3),
    ("<", Binary::Less, 3),
    (">", Binary::Greater, 3),
    ("+", Binary::Add, 4),
    ("-", Binary::Subtract, 4),
    ("|", Binary::Or, 5),
    ("!", Binary::OrNot, 5),
    ("^", Binary::Xor, 5),
    ("&", Binary::And, 5),
    ("*", Binary::Multiply, 6),
    ("/", Binary::Divide, 6),
    ("%", Binary::Remainder, 6),
];
const SIGNS: [(&str, Unary); 4] = [("-", Unary::Negate), ("~", Unary::Invert), ("!", Unary::Not), ("+", Unary::Plus)];
const BUILTINS: [(&str, Builtin); 6] = [
    ("max", Builtin::Max),
    ("or", Builtin::Or),
    ("extrasgprs", Builtin::ExtraSgprs),
    ("totalnumvgprs", Builtin::TotalVgprs),
    ("alignto", Builtin::AlignTo),
    ("occupancy", Builtin::Occupancy),
];

impl Expression {
    pub fn read(text: &str) -> Result<Self, ExpressionError> {
        match Self::read_start(text)? {
            (expression, "") => Ok(expression),
            _ => Err(ExpressionError::Malformed(text.trim().into())),
        }
    }

    /// The expression that the text starts with, and the rest.
    pub(super) fn read_start(text: &str) -> Result<(Self, &str), ExpressionError> {
        let mut parser = Parser { rest: text, depth: 0, expression: Self { terms: Vec::new(), relocation: None } };
        match parser.binary(1) {
            Some(()) => Ok((parser.expression, parser.rest)),
            None if parser.depth > MAX_DEPTH => Err(ExpressionError::TooDeep(MAX_DEPTH)),
            None => Err(ExpressionError::Malformed(text.trim().into())),
        }
    }

    /// Expressions with commas between them.
    pub(super) fn read_list(text: &str) -> Result<Vec<Self>, ExpressionError> {
        let (mut list, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let (expression, after) = Self::read_start(rest)?;
            list.push(expression);
            let next = after.strip_prefix(',').or(after.is_empty().then_some(""));
            rest = next.ok_or_else(|| ExpressionError::Malformed(rest.trim().into()))?;
        }
        Ok(list)
    }
}

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
    expression: Expression,
}

impl<'t> Parser<'t> {
    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start();
        while let Some((_, after)) = self.rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            self.rest = after.trim_start();
        }
    }

    fn take(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self, is_part: impl Fn(char) -> bool) -> &'t str {
        let word;
        (word, self.rest) = self.rest.split_at(self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len()));
        word
    }

    fn binary(&mut self, least_precedence: u8) -> Option<()> {
        self.operand()?;
        loop {
            self.skip_blanks();
            match OPERATORS.iter().find(|(token, ..)| self.rest.starts_with(token)) {
                Some(&(token, operator, precedence)) if precedence >= least_precedence => {
                    self.take(token);
                    self.binary(precedence + 1)?;
                    self.expression.terms.push(Term::Binary(operator));
                }
                _ => return Some(()),
            }
        }
    }

    fn operand(&mut self) -> Option<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        if self.take("(") {
            self.binary(1)?;
            self.take(")").then_some(())?;
        } else if let Some(&(_, sign)) = SIGNS.iter().find(|(token, _)| self.take(token)) {
            self.operand()?;
            self.expression.terms.push(Term::Unary(sign));
        } else {
            let term = self.atom()?;
            self.expression.terms.push(term);
        }
        self.depth -= 1;
        Some(())
    }

    fn atom(&mut self) -> Option<Term> {
        let name = match *self.rest.as_bytes() {
            [b'0'..=b'9', ..] => return number_or_label(self.word(is_name_character)),
            [b'\'', character @ ..0x80, b'\'', ..] => {
                self.rest = &self.rest[3..];
                return Some(Term::Number(character.into()));
            }
            [b'"', ..] => {
                let name;
                (name, self.rest) = unquoted(&self.rest[1..])?;
                name
            }
            _ => Some(self.word(is_name_character)).filter(|word| !word.is_empty())?.into(),
        };
        if let Some(&(_, builtin)) = BUILTINS.iter().find(|(known, _)| *known == name && self.take("(")) {
            let mut count = 0;
            while count == 0 || self.take(",") {
                self.binary(1)?;
                count += 1;
            }
            return self.take(")").then_some(Term::Call(builtin, count));
        }
        if self.take("@") {
            self.expression.relocation = Some(relocation(self.word(|c| c.is_ascii_alphanumeric() || c == '@'))?);
        }
        Some(Term::Symbol(name))
    }
}

/// `1f` and `1b` name the next and the last label `1`. A float stands for its bits as an f64.
fn number_or_label(word: &str) -> Option<Term> {
    if word.strip_suffix(['f', 'b']).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit())) {
        return Some(Term::Symbol(word.into()));
    }
    let float = || word.parse::<f64>().ok().filter(|_| word.contains('.')).map(|value| value.to_bits() as i64);
    integer(word.trim_end_matches(['u', 'U', 'l', 'L'])).or_else(float).map(Term::Number)
}

fn relocation(specifier: &str) -> Option<Relocation> {
    let (kind, half) = specifier.split_once('@').unwrap_or((specifier, ""));
    let (is_relative, is_through_got) = match (kind, half) {
        ("abs32", "lo" | "hi") | ("abs64", "") => (false, false),
        ("rel32", "lo" | "hi") | ("rel64", "") => (true, false),
        ("gotpcrel32", "lo" | "hi") | ("gotpcrel", "") => (true, true),
        _ => return None,
    };
    Some(Relocation { is_relative, is_through_got, is_high: half == "hi" })
}
