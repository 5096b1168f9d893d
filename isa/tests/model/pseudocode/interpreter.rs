//! Runs pseudocode. `None` means that the manual does not define the result on these inputs.

use super::syntax::{Expression, Statement, type_named};
use super::value::{Kind, Value};
use lanesmith_bits::{Format, ones};
use rustc_hash::{FxHashMap, FxHashSet};

/// The programs of one manual, by mnemonic.
pub type Manual = FxHashMap<String, Vec<Statement>>;

#[derive(Clone)]
pub struct Interpreter<'m> {
    manual: &'m Manual,
    pub variables: FxHashMap<String, Value>,
    arrays: FxHashSet<&'m str>,
    functions: FxHashMap<&'m str, (&'m [String], &'m [Statement])>,
}

pub enum Flow {
    Next,
    Break,
    Return(Value),
}

const TOWARD_ZERO: u128 = 3;

impl<'m> Interpreter<'m> {
    pub fn new(manual: &'m Manual) -> Self {
        let constants = [
            ("laneId", Value::unsigned(0, 32)),
            ("INF", Value::float(f64::INFINITY, Format::F64)),
            ("ROUND_MODE", Value::unsigned(0, 2)),
            ("ROUND_NEAREST_EVEN", Value::unsigned(0, 2)),
            ("ROUND_TOWARD_ZERO", Value::unsigned(TOWARD_ZERO, 2)),
        ];
        let variables = constants.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self {
            manual,
            variables,
            arrays: ["VGPR", "SGPR", "HW_REGISTERS"].into_iter().collect(),
            functions: FxHashMap::default(),
        }
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.variables.insert(name.into(), value);
    }

    pub fn run(&mut self, block: &'m [Statement]) -> Option<Flow> {
        for statement in block {
            match self.step(statement)? {
                Flow::Next => {}
                leaving => return Some(leaving),
            }
        }
        Some(Flow::Next)
    }

    fn step(&mut self, statement: &'m Statement) -> Option<Flow> {
        match statement {
            Statement::Assign(place, value) => self.assign(place, self.evaluate(value)?)?,
            Statement::Array(name) => drop(self.arrays.insert(name)),
            Statement::Function(name, parameters, body) => drop(self.functions.insert(name, (parameters, body))),
            Statement::If(arms) => {
                for (condition, body) in arms {
                    if self.evaluate(condition)?.bits != 0 {
                        return self.run(body);
                    }
                }
            }
            Statement::For(name, [first, last], body) => {
                for index in self.evaluate(first)?.integer()..=self.evaluate(last)?.integer() {
                    self.set(name, Value::signed(index, 32));
                    match self.run(body)? {
                        Flow::Next => {}
                        Flow::Break => break,
                        returning => return Some(returning),
                    }
                }
            }
            Statement::Return(value) => return self.evaluate(value).map(Flow::Return),
            Statement::Break => return Some(Flow::Break),
        }
        Some(Flow::Next)
    }

    /// The variable that an expression names, if it is one or an element of an array.
    fn variable(&self, expression: &Expression) -> Option<String> {
        match expression {
            // One manual drops the digit in `v_bitop3`.
            Expression::Name(name) => Some(if name == "D" { "D0".into() } else { name.clone() }),
            Expression::Index(parts) => match &parts[0] {
                Expression::Name(name) if self.arrays.contains(name.as_str()) => {
                    let index = self.evaluate(&parts[1])?.bits;
                    Some(if name == "S" { format!("S{index}") } else { format!("{name}[{index}]") })
                }
                Expression::Index(outer) if matches!(&outer[0], Expression::Name(name) if name == "VGPR") => {
                    Some(format!("{}[{}]", self.variable(&parts[0])?, self.evaluate(&parts[1])?.bits))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The expression that a place is part of, with the lowest bit and the width of the part.
    fn part<'e>(&self, place: &'e Expression) -> Option<(&'e Expression, u32, u32)> {
        let index = |bound| self.evaluate(bound).map(|value| value.bits).filter(|&bit| bit < 128).map(|bit| bit as u32);
        match place {
            Expression::Typed(base, width, _) => Some((base, 0, *width)),
            Expression::Index(parts) => Some((&parts[0], index(&parts[1])?, 1)),
            Expression::Range(parts) => {
                let (high, low) = (index(&parts[1])?, index(&parts[2])?);
                let base = match &parts[0] {
                    // `v_pk_mov_b32` takes the upper word of what it calls a `u32`.
                    Expression::Typed(whole, width, _) if high >= *width => whole,
                    base => base,
                };
                Some((base, high.min(low), high.abs_diff(low) + 1))
            }
            _ => None,
        }
    }

    fn assign(&mut self, place: &Expression, value: Value) -> Option<()> {
        if let Some(name) = self.variable(place) {
            self.variables.insert(name, value);
        } else if let Expression::Concat(places) = place {
            let mut low = 0;
            for place in places.iter().rev() {
                let (.., width) = self.part(place)?;
                self.assign(place, Value::unsigned(value.bits >> low, width))?;
                low += width;
            }
        } else {
            let value = if let Expression::Typed(_, width, kind) = place { value.cast(*width, *kind) } else { value };
            let (base, low, width) = self.part(place)?;
            let old = self.evaluate(base).unwrap_or(Value::unsigned(0, 64));
            let bits = old.bits & !(ones(width) << low) | (value.integer() as u128 & ones(width)) << low;
            self.assign(base, Value::unsigned(bits, old.width.max(low + width)))?;
        }
        Some(())
    }

    fn evaluate(&self, expression: &Expression) -> Option<Value> {
        if let Some(name) = self.variable(expression) {
            return self.variables.get(&name).copied();
        }
        Some(match expression {
            Expression::Literal(value) => *value,
            Expression::Cast(value, width, kind) => self.evaluate(value)?.cast(*width, *kind),
            Expression::Typed(value, width, kind) => self.evaluate(value)?.cast(*width, *kind),
            Expression::Name(_) | Expression::Index(_) | Expression::Range(_) => {
                let (base, low, width) = self.part(expression)?;
                let bits = self.evaluate(base)?.bits >> low;
                let reversed =
                    matches!(expression, Expression::Range(parts) if self.evaluate(&parts[2])?.bits > low.into());
                Value::unsigned(if reversed { bits.reverse_bits() >> (128 - width) } else { bits }, width)
            }
            Expression::Concat(parts) => {
                let joined = |high: Value, low: Value| {
                    Value::unsigned(high.bits << low.width | low.bits, high.width + low.width)
                };
                parts.iter().try_fold(Value::unsigned(0, 0), |high, low| Some(joined(high, self.evaluate(low)?)))?
            }
            Expression::Call(name, arguments) => {
                self.call(name, &arguments.iter().map(|argument| self.evaluate(argument)).collect::<Option<Vec<_>>>()?)?
            }
            Expression::Unary(operator, value) => {
                let value = self.evaluate(value)?;
                let bits = match operator.as_str() {
                    "!" => return Some(Value::truth(value.bits == 0)),
                    "~" => !value.bits,
                    "-" if value.format().is_some() => value.bits ^ 1 << (value.width - 1),
                    "-" => value.bits.wrapping_neg(),
                    _ => value.bits,
                };
                Value::new(bits, value.width, value.kind)
            }
            Expression::Binary(operator, parts) => {
                let (a, b) = (self.evaluate(&parts[0])?, self.evaluate(&parts[1])?);
                // A comparison with `+0.0` or `-0.0` means that very zero.
                let signed_zero = operator == "==" && matches!(parts[1], Expression::Unary(..)) && b.real() == 0.0;
                if signed_zero && a.sign() != b.sign() { Value::truth(false) } else { a.binary(operator, b)? }
            }
            Expression::Choice(parts) => {
                self.evaluate(&parts[if self.evaluate(&parts[0])?.bits != 0 { 1 } else { 2 }])?
            }
        })
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        if let Some((parameters, body)) = self.functions.get(name) {
            let mut inner = self.clone();
            parameters.iter().zip(arguments).for_each(|(parameter, value)| inner.set(parameter, *value));
            return if let Flow::Return(value) = inner.run(body)? { Some(value) } else { None };
        }
        if let Some(body) = self.manual.get(name) {
            let mut inner = self.clone();
            ["S0", "S1", "S2"]
                .iter()
                .zip(arguments)
                .for_each(|(source, value)| inner.set(source, Value::unsigned(value.bits, 64)));
            inner.run(body)?;
            let (width, kind) = type_named(name.rsplit('_').next()?)?;
            return Some(inner.variables["D0"].cast(if width < 16 { 32 } else { width }, kind));
        }
        match name.split_once("_to_") {
            Some((from, to)) => self.convert(arguments[0], type_named(from)?, type_named(to)?),
            None => builtin(name, arguments),
        }
    }

    /// The manuals' prose says that a float saturates to 32 bits. Of narrower results they say nothing.
    fn convert(&self, value: Value, from: (u32, Kind), (width, kind): (u32, Kind)) -> Option<Value> {
        let value = value.cast(from.0, from.1);
        if let Kind::Float(format) = kind {
            let rounded = Value::rounded(value.real(), format, self.variables["ROUND_MODE"].bits == TOWARD_ZERO);
            return Some(if value.real().is_nan() { value.quieted().converted(format) } else { rounded });
        }
        let (least, most) = if kind == Kind::Signed { (-1 << (width - 1), ones(width - 1)) } else { (0, ones(width)) };
        let saturated = (value.real() as i128).clamp(least, most as i128);
        (width == 32 || saturated as f64 == value.real()).then(|| Value::new(saturated as u128, width, kind))
    }
}

fn builtin(name: &str, arguments: &[Value]) -> Option<Value> {
    let (a, x) = (arguments[0], arguments[0].real());
    let float = |value: f64| a.format().map(|format| Value::float(value, format));
    let is_normal = a.exponent() > 0;
    Some(match (name, arguments) {
        ("isNAN", _) => Value::truth(x.is_nan()),
        ("isSignalNAN", _) => Value::truth(a.is_signalling()),
        ("isQuietNAN", _) => Value::truth(x.is_nan() && !a.is_signalling()),
        ("s_ff1_i32_b32" | "s_ff1_i32_b64", _) => Value::unsigned(a.bits.trailing_zeros().into(), 32),
        ("HwRegWriteMask" | "writeableBitMask", _) => Value::unsigned(u128::MAX, 32),
        ("isEven", _) => Value::truth(x % 2.0 == 0.0),
        ("sign", _) => Value::truth(a.sign()),
        ("cvtToQuietNAN", _) => a.quieted(),
        ("abs", _) => Value { bits: a.bits & ones(a.width - 1), ..a },
        ("exponent", _) => Value::signed(a.exponent().into(), 32),
        ("mantissa", _) if is_normal => {
            let format = a.format()?;
            Value::pattern(a.bits & !format.infinity() | format.power_of_two(-1), format)
        }
        ("floor", _) => float(x.floor())?,
        ("trunc", _) => float(x.trunc())?,
        ("fract", _) => float(x - x.floor())?,
        ("sqrt", _) => float(x.sqrt())?,
        ("fma", [_, b, c]) if a.width == 32 => float((x as f32).mul_add(b.real() as f32, c.real() as f32).into())?,
        ("fma", [_, b, c]) => float(x.mul_add(b.real(), c.real()))?,
        ("signext", _) => Value::signed(Value { kind: Kind::Signed, ..a }.integer(), 64),
        ("signext_from_bit", [_, width]) if width.bits == 0 => Value::signed(0, 64),
        ("signext_from_bit", [_, width]) => Value::signed(Value::signed(a.integer(), width.bits as u32).integer(), 64),
        _ => return None,
    })
}
