//! Parses the little C++ that records hold: declarations, `if` and `return`, and expressions without side effects.

const MAX_TOKENS: usize = 2000;
const MAX_DEPTH: u32 = 100;

/// The binary operators, from the loosest.
#[rustfmt::skip]
const LEVELS: [&[&str]; 10] = [
    &["||"], &["&&"], &["|"], &["^"], &["&"], &["==", "!="], &["<", "<=", ">", ">="], &["<<", ">>"], &["+", "-"], &["*", "/", "%"],
];

/// The names after which `<` starts template arguments.
const TEMPLATES: &str = "isInt isUInt isShiftedInt isShiftedUInt cast dyn_cast isa static_cast getInfo min max SignExtend64 SignExtend32 \
     popcount countl_zero countr_zero countl_one countr_one bit_width has_single_bit";

#[derive(Clone, Debug)]
pub enum Expression {
    Number(String),
    /// A name without its namespaces, and the text of its template arguments.
    Name(String, String),
    /// After `.` or `->`.
    Member(Box<Expression>, String),
    Call(Box<Expression>, Vec<Expression>),
    Index(Box<Expression>, Box<Expression>),
    Unary(String, Box<Expression>),
    Binary(String, Box<[Expression; 2]>),
    /// A conversion to the type that these words name.
    Cast(String, Box<Expression>),
    Conditional(Box<[Expression; 3]>),
}

#[derive(Clone, Debug)]
pub enum Statement {
    Return(Expression),
    Declare(String, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// The tokens, without comments.
pub fn tokens(code: &str) -> Vec<&str> {
    const PAIRS: [&str; 20] = [
        "->", "::", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "++", "--", "+=", "-=", "|=", "&=", "^=", "*=",
        "/=", "%=",
    ];
    let (mut tokens, mut rest) = (Vec::new(), code.trim_start());
    while let Some(first) = rest.chars().next() {
        let comment = [("//", "\n"), ("/*", "*/")].into_iter().find(|(start, _)| rest.starts_with(start));
        let is_part =
            |letter: char| letter.is_ascii_alphanumeric() || letter == '_' || letter == '.' && first.is_ascii_digit();
        let length = match comment {
            Some((_, end)) => rest[2..].find(end).map_or(rest.len(), |at| 2 + at + end.len()),
            None if is_part(first) => rest.find(|letter| !is_part(letter)).unwrap_or(rest.len()),
            None if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
            None => first.len_utf8(),
        };
        tokens.extend(comment.is_none().then_some(&rest[..length]));
        rest = rest[length..].trim_start();
    }
    tokens
}

struct Parser<'c> {
    tokens: Vec<&'c str>,
    at: usize,
    depth: u32,
}

type Parsed<T> = Result<T, String>;

pub fn statements(code: &str) -> Parsed<Vec<Statement>> {
    let (mut parser, mut all) = (Parser::new(code)?, Vec::new());
    while !parser.peek(0).is_empty() {
        all.extend(parser.statement()?);
    }
    Ok(all)
}

pub fn expression(code: &str) -> Parsed<Expression> {
    let mut parser = Parser::new(code)?;
    let expression = parser.expression()?;
    parser.expect("").map(|()| expression)
}

fn is_scalar_type(word: &str) -> bool {
    let is_sized = word.trim_start_matches('u').starts_with("int") && word.ends_with("_t");
    is_sized || ["unsigned", "int", "bool", "void"].contains(&word)
}

impl<'c> Parser<'c> {
    fn new(code: &'c str) -> Parsed<Self> {
        let tokens = tokens(code);
        if tokens.len() > MAX_TOKENS { Err("it is too long".into()) } else { Ok(Self { tokens, at: 0, depth: 0 }) }
    }

    fn peek(&self, ahead: usize) -> &'c str {
        self.tokens.get(self.at + ahead).copied().unwrap_or_default()
    }

    fn take(&mut self) -> &'c str {
        self.at += 1;
        self.tokens.get(self.at - 1).copied().unwrap_or_default()
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek(0) == token;
        self.at += usize::from(is_next);
        is_next
    }

    fn stuck<T>(&self) -> Parsed<T> {
        Err(format!(
            "the syntax at `{}`",
            (0..4).map(|ahead| self.peek(ahead)).collect::<Vec<_>>().join(" ").trim_end()
        ))
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.stuck() }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        let parsed = if self.depth > MAX_DEPTH { Err("it is nested too deeply".into()) } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    /// A declaration with a value, if one comes next.
    fn declaration(&mut self) -> Parsed<Option<Statement>> {
        let length = (0..)
            .take_while(|&ahead| is_name(self.peek(ahead)) || ["*", "&", "::"].contains(&self.peek(ahead)))
            .count();
        if length < 2 || self.peek(length) != "=" || !is_name(self.peek(0)) {
            return Ok(None);
        }
        let mut words: Vec<_> =
            (0..length).map(|_| self.take()).filter(|word| is_name(word) && *word != "const").collect();
        let (name, _) = (words.pop().unwrap_or_default(), self.take());
        Ok(Some(Statement::Declare(name.into(), Expression::Cast(words.join(" "), Box::new(self.expression()?)))))
    }

    /// A block gives all its statements. The interpreter refuses a name that is declared twice, so scopes do not matter.
    fn statement(&mut self) -> Parsed<Vec<Statement>> {
        let mut all = Vec::new();
        if self.eat("{") {
            while !self.eat("}") {
                all.extend(self.nested(Self::statement)?);
            }
        } else if self.eat("if") {
            self.expect("(")?;
            all.extend(self.declaration()?);
            let condition = match all.first() {
                Some(Statement::Declare(name, _)) => Expression::Name(name.clone(), String::new()),
                _ => self.expression()?,
            };
            self.expect(")")?;
            let taken = self.nested(Self::statement)?;
            let other = if self.eat("else") { self.nested(Self::statement)? } else { Vec::new() };
            all.push(Statement::If(condition, taken, other));
        } else {
            if self.eat("return") {
                all.push(Statement::Return(self.expression()?));
            } else if self.peek(0) == "assert" || self.peek(1) == "void" {
                self.expression()?;
            } else {
                all.push(self.declaration()?.map_or_else(|| self.stuck(), Ok)?);
            }
            self.expect(";")?;
        }
        Ok(all)
    }

    fn expression(&mut self) -> Parsed<Expression> {
        let condition = self.nested(|parser| parser.binary(0))?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let (set, ()) = (self.nested(Self::expression)?, self.expect(":")?);
        Ok(Expression::Conditional(Box::new([condition, set, self.nested(Self::expression)?])))
    }

    fn binary(&mut self, loosest: usize) -> Parsed<Expression> {
        let mut left = self.unary()?;
        while let Some(level) = (loosest..LEVELS.len()).find(|&level| LEVELS[level].contains(&self.peek(0))) {
            left = Expression::Binary(self.take().into(), Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expression> {
        if ["!", "~", "-", "*"].contains(&self.peek(0)) {
            return Ok(Expression::Unary(self.take().into(), Box::new(self.nested(Self::unary)?)));
        }
        if self.peek(0) == "(" && is_scalar_type(self.peek(1)) && self.peek(2) == ")" {
            let [_, ty, _] = [(); 3].map(|()| self.take());
            return Ok(Expression::Cast(ty.into(), Box::new(self.nested(Self::unary)?)));
        }
        let mut value = self.primary()?;
        loop {
            value = if self.eat(".") || self.eat("->") {
                Expression::Member(Box::new(value), self.name()?.0)
            } else if self.eat("[") {
                let (index, ()) = (self.expression()?, self.expect("]")?);
                Expression::Index(Box::new(value), Box::new(index))
            } else if self.eat("(") {
                let mut arguments = Vec::new();
                while !self.eat(")") {
                    arguments.is_empty().then_some(()).map_or_else(|| self.expect(","), Ok)?;
                    arguments.push(self.expression()?);
                }
                match value {
                    Expression::Name(ty, _) if is_scalar_type(&ty) && arguments.len() == 1 => {
                        Expression::Cast(ty, Box::new(arguments.remove(0)))
                    }
                    Expression::Name(cast, ty) if cast == "static_cast" && arguments.len() == 1 => {
                        Expression::Cast(ty, Box::new(arguments.remove(0)))
                    }
                    callee => Expression::Call(Box::new(callee), arguments),
                }
            } else {
                return Ok(value);
            };
        }
    }

    fn name(&mut self) -> Parsed<(String, String)> {
        while self.peek(1) == "::" {
            self.at += 2;
        }
        let (name, mut arguments) = (if is_name(self.peek(0)) { self.take() } else { self.stuck()? }, Vec::new());
        if TEMPLATES.split(' ').any(|known| known == name) && self.eat("<") {
            while !self.eat(">") {
                arguments.push(if self.peek(0).is_empty() { self.stuck()? } else { self.take() });
            }
        }
        Ok((name.into(), arguments.join(" ")))
    }

    fn primary(&mut self) -> Parsed<Expression> {
        if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        }
        if self.peek(0).starts_with(|first: char| first.is_ascii_digit()) {
            return Ok(Expression::Number(self.take().into()));
        }
        self.name().map(|(name, arguments)| Expression::Name(name, arguments))
    }
}
