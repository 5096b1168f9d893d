//! The assembler's expressions and their values. The sources are LLVM's `MCExpr.cpp` and `AMDGPUMCExpr.cpp`.

use crate::{Features, Target};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    /// Operands come before their operator, so that nothing here recurses.
    pub(crate) terms: Vec<Term>,
    /// A specifier such as `@rel32@lo` stands at a symbol, but applies to the whole expression.
    pub relocation: Option<Relocation>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Relocation {
    /// Whether the address of the relocated bytes is subtracted.
    pub is_relative: bool,
    /// Whether the symbol stands for its entry in the global offset table.
    pub is_through_got: bool,
    pub is_high: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    Number(i64),
    Symbol(String),
    Unary(Unary),
    Binary(Binary),
    /// With its number of arguments.
    Call(Builtin, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unary {
    Plus,
    Negate,
    Invert,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Either,
    Both,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Or,
    OrNot,
    Xor,
    And,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Builtin {
    Max,
    Or,
    ExtraSgprs,
    TotalVgprs,
    AlignTo,
    Occupancy,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExpressionError {
    #[error("`{0:.80}` is not an expression")]
    Malformed(String),
    #[error("an expression is nested more than {0} deep")]
    TooDeep(usize),
    #[error("an expression divides by zero")]
    DivisionByZero,
    #[error("a function in an expression has wrong arguments")]
    Arguments,
    #[error("the symbol `{0}` is not defined")]
    Undefined(String),
    #[error("the symbol `{0}` is defined by itself")]
    Circular(String),
    #[error("the address of `{0}` is needed before it is known")]
    Unplaced(String),
}

impl Relocation {
    /// The bits for a field at the address `place`.
    pub fn apply(self, value: u64, place: u64) -> u64 {
        value.wrapping_sub(if self.is_relative { place } else { 0 }) >> if self.is_high { 32 } else { 0 }
    }
}

impl From<i64> for Expression {
    fn from(number: i64) -> Self {
        Self { terms: vec![Term::Number(number)], relocation: None }
    }
}

impl Expression {
    pub fn of_symbol(name: &str) -> Self {
        Self { terms: vec![Term::Symbol(name.into())], relocation: None }
    }

    /// The greater of a symbol and a number.
    pub fn at_least(symbol: &str, number: i64) -> Self {
        Self {
            terms: vec![Term::Symbol(symbol.into()), Term::Number(number), Term::Call(Builtin::Max, 2)],
            relocation: None,
        }
    }

    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().filter_map(|term| if let Term::Symbol(name) = term { Some(name.as_str()) } else { None })
    }

    /// The relocation of a literal that the assembler cannot fold. Without a specifier it is relative, unless each
    /// symbol lies in a difference or a function. The source is `needsPCRel` in `AMDGPUMCCodeEmitter.cpp`.
    pub fn literal_relocation(&self) -> Relocation {
        let mut stack = Vec::new();
        for term in &self.terms {
            let (count, passes_on) = match *term {
                Term::Number(_) | Term::Symbol(_) => (0, false),
                Term::Unary(_) => (1, true),
                Term::Binary(operator) => (2, operator != Binary::Subtract),
                Term::Call(_, count) => (count, false),
            };
            let has_relative_operand = stack.drain(stack.len() - count..).any(|is_relative| is_relative);
            stack.push(matches!(term, Term::Symbol(_)) || passes_on && has_relative_operand);
        }
        self.relocation.unwrap_or(Relocation { is_relative: stack[0], ..Relocation::default() })
    }

    /// The value before any relocation.
    pub fn evaluate(
        &self,
        target: &Target,
        mut symbol: impl FnMut(&str) -> Result<i64, ExpressionError>,
    ) -> Result<i64, ExpressionError> {
        let mut stack = smallvec::SmallVec::<[i64; 8]>::new();
        for term in &self.terms {
            let last = |count: usize| &stack[stack.len() - count..];
            let (count, value) = match *term {
                Term::Number(number) => (0, number),
                Term::Symbol(ref name) => (0, symbol(name)?),
                Term::Unary(sign) => (1, sign.apply(last(1)[0])),
                Term::Binary(operator) => (2, operator.apply(last(2)[0], last(2)[1])?),
                Term::Call(builtin, count) => {
                    (count, builtin.apply(last(count), target).ok_or(ExpressionError::Arguments)?)
                }
            };
            stack.truncate(stack.len() - count);
            stack.push(value);
        }
        Ok(stack[0])
    }
}

impl Unary {
    fn apply(self, value: i64) -> i64 {
        match self {
            Unary::Plus => value,
            Unary::Negate => value.wrapping_neg(),
            Unary::Invert => !value,
            Unary::Not => (value == 0).into(),
        }
    }
}

impl Binary {
    fn apply(self, a: i64, b: i64) -> Result<i64, ExpressionError> {
        let mask = |holds: bool| -i64::from(holds);
        Ok(match self {
            Binary::Either => (a != 0 || b != 0).into(),
            Binary::Both => (a != 0 && b != 0).into(),
            Binary::Equal => mask(a == b),
            Binary::Unequal => mask(a != b),
            Binary::Less => mask(a < b),
            Binary::AtMost => mask(a <= b),
            Binary::Greater => mask(a > b),
            Binary::AtLeast => mask(a >= b),
            Binary::Add => a.wrapping_add(b),
            Binary::Subtract => a.wrapping_sub(b),
            Binary::Or => a | b,
            Binary::OrNot => a | !b,
            Binary::Xor => a ^ b,
            Binary::And => a & b,
            Binary::Multiply => a.wrapping_mul(b),
            Binary::Divide | Binary::Remainder if b == 0 => return Err(ExpressionError::DivisionByZero),
            Binary::Divide => a.wrapping_div(b),
            Binary::Remainder => a.wrapping_rem(b),
            Binary::ShiftLeft => a.wrapping_shl(b as u32),
            Binary::ShiftRight => (a as u64).wrapping_shr(b as u32) as i64,
        })
    }
}

impl Builtin {
    fn apply(self, arguments: &[i64], target: &Target) -> Option<i64> {
        let aligned = |value: i64, to: i64| Some((value as u64).checked_next_multiple_of(to as u64)? as i64);
        Some(match (self, arguments) {
            (Builtin::Max, _) => *arguments.iter().max()?,
            (Builtin::Or, _) => arguments.iter().fold(0, |all, bits| all | bits),
            (Builtin::AlignTo, &[value, to]) => aligned(value, to)?,
            (Builtin::TotalVgprs, &[accumulators, vectors]) => {
                match target.has(Features::GFX90A) && accumulators != 0 {
                    true => aligned(vectors, 4)?.wrapping_add(accumulators),
                    false => vectors.max(accumulators),
                }
            }
            (Builtin::ExtraSgprs, &[vcc, flat_scratch, xnack]) => match target.has(Features::GFX8_9) {
                true if flat_scratch != 0 || target.has_architected_scratch() => 6,
                true if xnack != 0 => 4,
                _ => 2 * i64::from(vcc != 0),
            },
            (Builtin::Occupancy, &[most, granule, total, _generation, initial, scalars, vectors]) => {
                let by_scalars = match scalars {
                    0 => initial,
                    _ if target.has(Features::GFX10_UP) => most,
                    _ => 10 - [80, 88, 100].iter().filter(|&&limit| scalars > limit).count() as i64,
                };
                let by_vectors = match vectors {
                    0 => initial,
                    _ if vectors < granule => most,
                    _ => total.checked_div(aligned(vectors, granule)?)?.max(1).min(most),
                };
                initial.min(by_scalars).min(by_vectors)
            }
            _ => return None,
        })
    }
}
