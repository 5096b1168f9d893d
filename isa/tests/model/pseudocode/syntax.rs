//! Parses the language of AMD's manuals.

use super::value::{Kind, Value};
use lanesmith_bits::Format;

pub enum Expression {
    Literal(Value),
    Name(String),
    /// `x.u16`
    Typed(Box<Expression>, u32, Kind),
    /// `64'F(x)`
    Cast(Box<Expression>, u32, Kind),
    /// `x[i]`: a bit, or an element of an array.
    Index(Box<[Expression; 2]>),
    /// `x[high : low]`
    Range(Box<[Expression; 3]>),
    Concat(Vec<Expression>),
    Call(String, Vec<Expression>),
    Unary(String, Box<Expression>),
    Binary(String, Box<[Expression; 2]>),
    Choice(Box<[Expression; 3]>),
}

pub enum Statement {
    Assign(Expression, Expression),
    Array(String),
    Function(String, Vec<String>, Vec<Statement>),
    If(Vec<(Expression, Vec<Statement>)>),
    For(String, [Expression; 2], Vec<Statement>),
    Return(Expression),
    Break,
}

/// From the loosest to the tightest.
const OPERATORS: [&str; 11] = ["||", "&&", "|", "^", "&", "== != <>", "< <= > >=", "<< >>", "+ -", "* / %", "**"];
const PAIRS: [&str; 13] = ["||", "&&", "==", "!=", "<>", "<=", ">=", "<<", ">>", "**", "+=", "-=", "+:"];

fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for line in text.lines() {
        let mut rest = line.split("//").next().unwrap_or("").trim();
        while let Some(first) = rest.chars().next() {
            let in_word = |c: char| c.is_alphanumeric() || c == '_' || first.is_ascii_digit() && "'.".contains(c);
            let length = match rest.find(|c| !in_word(c)).unwrap_or(rest.len()) {
                0 if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
                0 => first.len_utf8(),
                word => word,
            };
            tokens.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
    }
    tokens
}

/// A type such as `u16` or `bf16`.
pub fn type_named(name: &str) -> Option<(u32, Kind)> {
    let (letters, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let width = digits.parse().ok().filter(|width| (1..=128).contains(width))?;
    let kind = match (letters, width) {
        ("u" | "b", _) => Kind::Unsigned,
        ("i", _) => Kind::Signed,
        ("bf", 16) => Kind::Float(Format::Bf16),
        ("f", _) => Kind::Float([Format::F16, Format::F32, Format::F64].into_iter().find(|f| f.width() == width)?),
        _ => return None,
    };
    Some((width, kind))
}

fn number(token: &str) -> Option<Value> {
    let (width, text) = token.split_once('\'').map_or((None, token), |(width, text)| (width.parse().ok(), text));
    if text.contains('.') {
        let (_, kind) = type_named(&format!("f{}", width.unwrap_or(if text.ends_with('F') { 32 } else { 64 })))?;
        return Some(Value::float(text.trim_end_matches('F').parse().ok()?, Format::F64).cast(0, kind));
    }
    let digits = text.trim_end_matches(['U', 'L']);
    let bits = digits.strip_prefix("0x").map_or(digits.parse().ok(), |hex| u128::from_str_radix(hex, 16).ok())?;
    let width = width.unwrap_or(if text.ends_with("LL") { 64 } else { 32 });
    let kind = if text.contains(['U', 'x']) { Kind::Unsigned } else { Kind::Signed };
    (width <= 128).then(|| Value::new(bits, width, kind))
}

#[derive(Clone, Copy)]
struct Parser<'t>(&'t [&'t str]);

/// `None` for text outside the part of the language that ALU opcodes use.
pub fn parse(text: &str) -> Option<Vec<Statement>> {
    let tokens = tokens(text);
    let mut parser = Parser(&tokens);
    parser.block().filter(|_| parser.0.is_empty())
}

impl<'t> Parser<'t> {
    fn peek(&self) -> &'t str {
        self.0.first().copied().unwrap_or("")
    }

    fn take(&mut self) -> Option<&'t str> {
        let (first, rest) = self.0.split_first()?;
        self.0 = rest;
        Some(first)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.take().is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn until(&mut self, end: &str) -> Option<Expression> {
        self.expression().filter(|_| self.eat(end))
    }

    fn list(&mut self, end: &str) -> Option<Vec<Expression>> {
        let mut items = vec![self.expression()?];
        while self.eat(",") {
            items.push(self.expression()?);
        }
        self.expect(end).map(|()| items)
    }

    fn block(&mut self) -> Option<Vec<Statement>> {
        let mut statements = Vec::new();
        while !["", "elsif", "else", "endif", "endfor", ")"].contains(&self.peek()) {
            if self.eat("declare") {
                let name = self.take()?;
                self.expect(":").and(self.take())?;
                if self.eat("[") {
                    statements.push(self.until("]").map(|_| Statement::Array(name.into()))?);
                }
            } else if self.eat("s_nop") {
                self.expect("(").and(self.until(")"))?;
            } else if !self.eat(";") {
                statements.push(self.statement()?);
            }
        }
        Some(statements)
    }

    fn statement(&mut self) -> Option<Statement> {
        let mut start = *self;
        match self.take()? {
            "break" => Some(Statement::Break),
            "return" => self.expression().map(Statement::Return),
            "if" => {
                let mut arms = vec![(self.until("then")?, self.block()?)];
                while self.eat("elsif") {
                    arms.push((self.until("then")?, self.block()?));
                }
                if self.eat("else") {
                    arms.push((Expression::Literal(Value::truth(true)), self.block()?));
                }
                self.expect("endif").map(|()| Statement::If(arms))
            }
            "for" => {
                let name = self.take().filter(|_| self.eat("in"))?;
                let repeated = Statement::For(name.into(), [self.until(":")?, self.until("do")?], self.block()?);
                self.expect("endfor").map(|()| repeated)
            }
            name if self.0.starts_with(&["=", "lambda", "("]) => {
                let end = self.0.iter().position(|token| *token == ")")?;
                let parameters = self.0[3..end].iter().step_by(2).map(|name| name.to_string()).collect();
                self.0 = self.0.get(end + 2..)?;
                let mut after = *self;
                let body = match after.until(")") {
                    Some(only) => vec![Statement::Return(only)],
                    None => self.block().filter(|_| self.eat(")")).inspect(|_| after = *self)?,
                };
                *self = after;
                Some(Statement::Function(name.into(), parameters, body))
            }
            _ => {
                *self = start;
                let (place, operator, value) = (self.postfix()?, self.take()?, self.expression()?);
                Some(Statement::Assign(
                    place,
                    match operator {
                        "=" => value,
                        "+=" | "-=" => Expression::Binary(operator[..1].into(), Box::new([start.postfix()?, value])),
                        _ => return None,
                    },
                ))
            }
        }
    }

    fn expression(&mut self) -> Option<Expression> {
        let first = self.binary(0)?;
        if !self.eat("?") {
            return Some(first);
        }
        Some(Expression::Choice(Box::new([first, self.until(":")?, self.expression()?])))
    }

    fn binary(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = OPERATORS.get(level) else {
            if !["-", "+", "!", "~"].contains(&self.peek()) {
                return self.postfix();
            }
            return Some(Expression::Unary(self.take()?.into(), Box::new(self.binary(level)?)));
        };
        let mut left = self.binary(level + 1)?;
        while operators.split(' ').any(|operator| operator == self.peek()) {
            left = Expression::Binary(self.take()?.into(), Box::new([left, self.binary(level + 1)?]));
        }
        Some(left)
    }

    fn postfix(&mut self) -> Option<Expression> {
        let mut base = self.primary()?;
        loop {
            if self.eat(".") {
                let field = self.take()?;
                base = match (type_named(field), base) {
                    (Some((width, kind)), base) => Expression::Typed(Box::new(base), width, kind),
                    (None, Expression::Name(name)) => Expression::Name(format!("{name}.{field}")),
                    _ => return None,
                };
            } else if self.eat("[") {
                let (mut start, first) = (*self, self.expression()?);
                base = match self.take()? {
                    "]" => Expression::Index(Box::new([base, first])),
                    ":" => Expression::Range(Box::new([base, first, self.until("]")?])),
                    "+:" => {
                        let Expression::Literal(count) = self.until("]")? else { return None };
                        let rest = Expression::Literal(Value::signed(count.integer() - 1, 32));
                        let high = Expression::Binary("+".into(), Box::new([first, rest]));
                        Expression::Range(Box::new([base, high, start.expression()?]))
                    }
                    _ => return None,
                };
            } else {
                return Some(base);
            }
        }
    }

    fn primary(&mut self) -> Option<Expression> {
        Some(match self.take()? {
            "(" => self.until(")")?,
            "{" => Expression::Concat(self.list("}")?),
            token if token.starts_with(|c: char| c.is_ascii_digit()) => match token.split_once('\'') {
                Some((width, letters)) if self.eat("(") => {
                    let (width, kind) = type_named(&format!("{}{width}", letters.to_lowercase()))?;
                    Expression::Cast(Box::new(self.until(")")?), width, kind)
                }
                _ => Expression::Literal(number(token)?),
            },
            name if !name.starts_with(char::is_alphabetic) => return None,
            name if self.eat("(") => Expression::Call(name.into(), self.list(")")?),
            name => Expression::Name(name.into()),
        })
    }
}
