//! The values of C++ expressions, and its operators on them.

use crate::import::dags::{Dags, all, any, not, number};
use crate::import::matched::Matched;
use lanesmith_bits::Format;
use lanesmith_patterns::Dag;

pub type Evaluated<T> = Result<T, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    /// An `APInt`, which is never promoted.
    Wide,
}

/// A `bool` that may depend on more than the values, so that both answers can be possible at once.
#[derive(Clone)]
pub struct Truth {
    pub may_hold: Dag,
    pub may_fail: Dag,
}

impl Truth {
    pub fn exact(condition: Dag) -> Self {
        Self { may_fail: not(condition.clone()), may_hold: condition }
    }

    /// The answer of an analysis, which says yes only if the condition holds.
    pub fn implying(condition: Dag) -> Self {
        Self { may_hold: condition, may_fail: number(1, 1) }
    }

    pub fn negated(self) -> Self {
        Self { may_hold: self.may_fail, may_fail: self.may_hold }
    }

    pub fn and(self, other: Self) -> Self {
        Self { may_hold: all([self.may_hold, other.may_hold]), may_fail: any([self.may_fail, other.may_fail]) }
    }

    pub fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    pub fn condition(self) -> Evaluated<Dag> {
        let is_exact = self.may_fail == not(self.may_hold.clone());
        is_exact.then_some(self.may_hold).ok_or_else(|| "a number that depends on what llc knows".into())
    }
}

#[derive(Clone)]
pub enum Value<'v> {
    Integer(Dag, Kind),
    /// An `APFloat`.
    Float(Dag, Format),
    Truth(Truth),
    /// An `SDNode` or an `SDValue`.
    Node(&'v Matched<'v>),
    /// A pointer to a node that is null unless the node is a constant.
    MaybeConstant(&'v Matched<'v>),
    /// The `KnownBits` or the `SDNodeFlags` of a node.
    Facts(&'v Matched<'v>),
    /// A count from an analysis, which is at least this true one, or with `false` at most.
    Bound(Dag, bool),
    /// The node that a transform makes.
    Constant(Dag),
}

pub fn formula(dags: &Dags, text: &str, operands: &[&Dag]) -> Evaluated<Dag> {
    dags.formula(text, operands).ok_or_else(|| "operands of widths that do not fit".into())
}

/// An integer literal has the first of `int`, `unsigned` and the 64-bit types that holds it.
pub fn literal(text: &str) -> Evaluated<Value<'static>> {
    let lower = text.to_lowercase();
    let (digits, unknown) = (lower.trim_end_matches(['u', 'l']), || format!("the number `{text}`"));
    let (radix, digits, suffix) = match (digits.strip_prefix("0x"), digits.strip_prefix("0b")) {
        (Some(rest), _) => (16, rest, &lower[digits.len()..]),
        (_, Some(rest)) => (2, rest, &lower[digits.len()..]),
        _ => (if digits.starts_with('0') { 8 } else { 10 }, digits, &lower[digits.len()..]),
    };
    let value = u64::from_str_radix(digits, radix).map_err(|_| unknown())?;
    let holds = |&(width, kind): &(u32, Kind)| match kind {
        _ if width == 32 && suffix.contains('l') => false,
        Kind::Signed => !suffix.contains('u') && value >> (width - 1) == 0,
        _ => (suffix.contains('u') || radix != 10) && u128::from(value) >> width == 0,
    };
    let types = [(32, Kind::Signed), (32, Kind::Unsigned), (64, Kind::Signed), (64, Kind::Unsigned)];
    types.into_iter().find(holds).map(|(width, kind)| Value::Integer(number(width, value), kind)).ok_or_else(unknown)
}

impl Value<'_> {
    pub fn truth(self, dags: &Dags) -> Evaluated<Truth> {
        match self {
            Value::Truth(truth) => Ok(truth),
            Value::Integer(bits, _) => formula(dags, "(ne $0, 0)", &[&bits]).map(Truth::exact),
            Value::MaybeConstant(node) if node.tree.is_constant() => Ok(Truth::exact(number(1, 1))),
            Value::MaybeConstant(node) => Ok(Truth::implying(number(1, node.operands.is_empty()))),
            _ => Err("a condition that is no `bool`".into()),
        }
    }

    /// The value after the integer promotions.
    pub fn integer(self, dags: &Dags) -> Evaluated<(Dag, Kind)> {
        match self {
            Value::Integer(bits, kind) if kind != Kind::Wide && dags.width(&bits) < 32 => {
                Ok((dags.resized(&bits, 32, kind == Kind::Signed), Kind::Signed))
            }
            Value::Integer(bits, kind) => Ok((bits, kind)),
            Value::Truth(truth) => Ok((dags.resized(&truth.condition()?, 32, false), Kind::Signed)),
            _ => Err("an operand that is no integer".into()),
        }
    }

    /// The value as an integer of this width, as an assignment converts it.
    pub fn at_width(self, width: u32, dags: &Dags) -> Evaluated<Dag> {
        self.integer(dags).map(|(bits, kind)| dags.resized(&bits, width, kind == Kind::Signed))
    }

    pub fn converted(self, ty: &str, dags: &Dags) -> Evaluated<Self> {
        let sized =
            ty.trim_start_matches('u').strip_prefix("int").and_then(|rest| rest.strip_suffix("_t")?.parse().ok());
        let width = match (ty, sized) {
            ("bool", _) => return self.truth(dags).map(Value::Truth),
            ("int" | "unsigned" | "unsigned int", _) => 32,
            (_, Some(width @ (8 | 16 | 32 | 64))) => width,
            _ if ty == "auto"
                || ty.starts_with(char::is_uppercase)
                    && !matches!(self, Value::Integer(_, Kind::Signed | Kind::Unsigned)) =>
            {
                return Ok(self);
            }
            _ => return Err(format!("the type `{ty}`")),
        };
        Ok(Value::Integer(self.at_width(width, dags)?, if ty.starts_with('u') { Kind::Unsigned } else { Kind::Signed }))
    }
}

/// Two operands in their common type. An integer beside an `APInt` is a `uint64_t`.
pub fn balanced(a: Value, b: Value, dags: &Dags) -> Evaluated<([Dag; 2], Kind)> {
    let both = [a.integer(dags)?, b.integer(dags)?];
    let rank = |(bits, kind): &&(Dag, Kind)| (*kind == Kind::Wide, dags.width(bits), *kind == Kind::Unsigned);
    let (width, kind) =
        both.iter().max_by_key(rank).map_or((32, Kind::Signed), |(bits, kind)| (dags.width(bits), *kind));
    Ok((both.map(|(bits, from)| dags.resized(&bits, width, from == Kind::Signed)), kind))
}

/// A comparison of an `APInt`, which sees all 64 bits of an integer beside it.
pub fn compared(name: &str, a: Value, b: Value, dags: &Dags) -> Evaluated<Value<'static>> {
    let widened = |value: Value| {
        let (bits, kind) = value.integer(dags)?;
        Ok::<_, String>(dags.resized(
            &bits,
            64,
            if kind == Kind::Wide { name.starts_with('s') } else { kind == Kind::Signed },
        ))
    };
    let operands = match (&a, &b) {
        (Value::Integer(a, Kind::Wide), Value::Integer(b, Kind::Wide)) => [a.clone(), b.clone()],
        _ => [widened(a)?, widened(b)?],
    };
    formula(dags, &format!("({name} $0, $1)"), &operands.each_ref()).map(|holds| Value::Truth(Truth::exact(holds)))
}

pub fn binary(operator: &str, a: Value, b: Value, dags: &Dags) -> Evaluated<Value<'static>> {
    let is_wide = [&a, &b].iter().any(|value| matches!(value, Value::Integer(_, Kind::Wide)));
    match (operator, &a) {
        ("&&", _) => return Ok(Value::Truth(a.truth(dags)?.and(b.truth(dags)?))),
        ("||", _) => return Ok(Value::Truth(a.truth(dags)?.or(b.truth(dags)?))),
        ("==" | "!=", _) if is_wide => return compared(if operator == "==" { "eq" } else { "ne" }, a, b, dags),
        ("<" | "<=", Value::Bound(bits, true)) | (">" | ">=", Value::Bound(bits, false)) => {
            let exact = binary(operator, Value::Integer(bits.clone(), Kind::Unsigned), b, dags)?;
            return Ok(Value::Truth(Truth::implying(exact.truth(dags)?.may_hold)));
        }
        ("<<" | ">>", _) => {
            let (bits, kind) = a.integer(dags)?;
            let name = if operator == "<<" {
                "shl"
            } else if kind == Kind::Signed {
                "sra"
            } else {
                "srl"
            };
            return shifted(name, &bits, b, dags).map(|bits| Value::Integer(bits, kind));
        }
        _ => {}
    }
    let (operands, kind) = balanced(a, b, dags)?;
    let signed = |name: &str| format!("{}{name}", if kind == Kind::Signed { 's' } else { 'u' });
    let names = [
        ("+", "add".into()),
        ("-", "sub".into()),
        ("*", "mul".into()),
        ("&", "and".into()),
        ("|", "or".into()),
        ("^", "xor".into()),
        ("/", signed("div")),
        ("%", signed("rem")),
        ("==", "eq".into()),
        ("!=", "ne".into()),
        ("<", signed("lt")),
        ("<=", signed("le")),
        (">", signed("gt")),
        (">=", signed("ge")),
    ];
    let index = names.iter().position(|(known, _)| *known == operator).ok_or_else(|| format!("`{operator}`"))?;
    let bits = formula(dags, &format!("({} $0, $1)", names[index].1), &operands.each_ref())?;
    Ok(if dags.width(&bits) < dags.width(&operands[0]) {
        Value::Truth(Truth::exact(bits))
    } else {
        Value::Integer(bits, kind)
    })
}

/// A shift by the width or more moves all bits out, as that of an `APInt` does.
pub fn shifted(name: &str, bits: &Dag, amount: Value, dags: &Dags) -> Evaluated<Dag> {
    let (width, (amount, _)) = (dags.width(bits), amount.integer(dags)?);
    let emptied = if name == "sra" { format!("(sra $0, {})", width - 1) } else { "0".into() };
    let text = format!("(select (ult $2, {width}), ({name} $0, $1), {emptied})");
    formula(dags, &text, &[bits, &dags.resized(&amount, width, false), &dags.resized(&amount, 64, false)])
}
