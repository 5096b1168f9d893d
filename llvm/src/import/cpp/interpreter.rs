//! Runs the C++ of a predicate or a transform on the dags of a matched node.

use super::calls::{Call, OF_NO_VALUE};
use super::syntax::{self, Expression, Statement};
use super::value::{self, Evaluated, Kind, Truth, Value, formula};
use crate::import::dags::{Dags, constant, number};
use crate::import::matched::Matched;
use crate::import::types::Type;
use crate::words::is_among;
use lanesmith_bits::Format;
use std::cell::Cell;

/// Variables are evaluated at each use, and each `if` doubles what follows it.
const MAX_STEPS: u32 = 5000;
const MAX_OPERATIONS: usize = 4000;

/// The methods of the DAG and of the lowering. They stand for functions of their arguments.
const OF_THE_DAG: &str = "computeKnownBits isKnownNeverNaN isKnownNeverSNaN isKnownNeverZero isCanonicalized SignBitIsZero \
                          MaskedValueIsZero haveNoCommonBitsSet";

/// The declarations so far. One is evaluated only where it is used, since many only fetch llc's objects.
type Scope<'s> = [(&'s str, &'s Expression)];

pub struct Interpreter<'v> {
    dags: &'v Dags,
    node: &'v Matched<'v>,
    this_use: usize,
    /// The `Imm` of an `ImmLeaf`.
    pub immediate: Option<Value<'v>>,
    steps: Cell<u32>,
}

impl<'v> Interpreter<'v> {
    pub fn new(dags: &'v Dags, node: &'v Matched<'v>, this_use: usize) -> Self {
        Self { dags, node, this_use, immediate: None, steps: Cell::new(0) }
    }

    pub fn run(&self, code: &str) -> Evaluated<Value<'v>> {
        self.execute(&Vec::from_iter(&syntax::statements(code)?), &[])
    }

    fn execute<'s>(&self, statements: &[&'s Statement], scope: &Scope<'s>) -> Evaluated<Value<'v>> {
        let (first, rest) = statements.split_first().ok_or("a path without `return`")?;
        match first {
            Statement::Return(value) => self.evaluate(value, scope),
            Statement::Declare(name, _)
                if scope.iter().any(|(known, _)| known == name) || is_among(name, "N Op Imm") =>
            {
                Err(format!("a second `{name}`"))
            }
            Statement::Declare(name, value) => self.execute(rest, &[scope, &[(name, value)]].concat()),
            Statement::If(condition, taken, other) => {
                let go_on = |branch: &'s [Statement]| {
                    self.execute(&Vec::from_iter(branch.iter().chain(rest.iter().copied())), scope)
                };
                self.choose(self.evaluate(condition, scope)?, go_on(taken)?, go_on(other)?)
            }
        }
    }

    fn choose(&self, condition: Value, set: Value<'v>, clear: Value<'v>) -> Evaluated<Value<'v>> {
        let (dags, condition) = (self.dags, condition.truth(self.dags)?);
        Ok(match (set, clear) {
            (Value::Truth(set), Value::Truth(clear)) => {
                let either = |set: Truth, clear: Truth| {
                    condition.clone().and(set).or(condition.clone().negated().and(clear)).may_hold
                };
                Value::Truth(Truth {
                    may_hold: either(set.clone(), clear.clone()),
                    may_fail: either(set.negated(), clear.negated()),
                })
            }
            (Value::Constant(set), Value::Constant(clear)) => {
                Value::Constant(formula(dags, "(select $0, $1, $2)", &[&condition.condition()?, &set, &clear])?)
            }
            (set, clear) => {
                let ([set, clear], kind) = value::balanced(set, clear, dags)?;
                Value::Integer(dags.select(condition.condition()?, set, clear), kind)
            }
        })
    }

    fn name(&self, name: &str, scope: &Scope) -> Evaluated<Value<'v>> {
        if let Some(index) = scope.iter().position(|(known, _)| *known == name) {
            return self.evaluate(scope[index].1, &scope[..index]);
        }
        Ok(match name {
            "N" | "Op" => Value::Node(self.node),
            "Imm" => self.immediate.clone().ok_or("`Imm`")?,
            "true" | "false" => Value::Truth(Truth::exact(number(1, name == "true"))),
            "INT_MIN" | "INT32_MIN" => Value::Integer(number(32, i32::MIN), Kind::Signed),
            "INT_MAX" | "INT32_MAX" => Value::Integer(number(32, i32::MAX), Kind::Signed),
            _ => return Err(format!("`{name}`")),
        })
    }

    fn evaluate(&self, expression: &Expression, scope: &Scope) -> Evaluated<Value<'v>> {
        self.steps.set(self.steps.get() + 1);
        (self.steps.get() < MAX_STEPS).then_some(()).ok_or("it is too long")?;
        let value = stacker::maybe_grow(256 << 10, 4 << 20, || self.value_of(expression, scope))?;
        let size = match &value {
            Value::Integer(bits, _) => bits.size(),
            Value::Truth(truth) => truth.may_hold.size() + truth.may_fail.size(),
            _ => 0,
        };
        if size < MAX_OPERATIONS { Ok(value) } else { Err("it is too long".into()) }
    }

    fn value_of(&self, expression: &Expression, scope: &Scope) -> Evaluated<Value<'v>> {
        let (dags, evaluate) = (self.dags, |inner: &Expression| self.evaluate(inner, scope));
        match expression {
            Expression::Number(text) => match text.parse::<f64>().ok().filter(|_| text.contains('.')) {
                Some(double) => Ok(Value::Float(number(64, double.to_bits()), Format::F64)),
                None => value::literal(text),
            },
            Expression::Name(name, _) => self.name(name, scope),
            Expression::Member(_, field) if field == "NoNaNsFPMath" => {
                let call = Call { name: field, template: "", is_method: true, operands: Vec::new(), dags };
                call.in_each_lane("(not (isnan:F $0))", &self.node.nodes())
            }
            Expression::Member(_, field) => Err(format!("`{field}`")),
            Expression::Call(callee, arguments) => self.call(callee, arguments, scope),
            Expression::Index(list, index) => {
                let index = constant(&evaluate(index)?.integer(dags)?.0).map(|index| index.bits() as usize);
                let is_wanted =
                    |node: &&Matched| index.is_some_and(|index| node.tree.roles.contains(&(self.this_use, index)));
                let operand = self.node.nodes().into_iter().find(is_wanted);
                let is_operands = matches!(&**list, Expression::Name(name, _) if name == "Operands");
                operand.filter(|_| is_operands).map(Value::Node).ok_or_else(|| "an index".into())
            }
            Expression::Unary(operator, inner) => match (operator.as_str(), evaluate(inner)?) {
                ("*", pointer) => Ok(pointer),
                ("!", value) => Ok(Value::Truth(value.truth(dags)?.negated())),
                (_, Value::Float(bits, format)) => Ok(Value::Float(formula(dags, "(fneg $0)", &[&bits])?, format)),
                (_, value) => {
                    let (bits, kind) = value.integer(dags)?;
                    Ok(Value::Integer(
                        formula(dags, if operator == "~" { "(not $0)" } else { "(sub 0, $0)" }, &[&bits])?,
                        kind,
                    ))
                }
            },
            Expression::Binary(operator, sides) => {
                value::binary(operator, evaluate(&sides[0])?, evaluate(&sides[1])?, dags)
            }
            Expression::Cast(ty, inner) => evaluate(inner)?.converted(ty, dags),
            Expression::Conditional(parts) => {
                self.choose(evaluate(&parts[0])?, evaluate(&parts[1])?, evaluate(&parts[2])?)
            }
        }
    }

    fn call(&self, callee: &Expression, arguments: &[Expression], scope: &Scope) -> Evaluated<Value<'v>> {
        let (name, template, receiver) = match callee {
            Expression::Name(name, template) => (name.as_str(), template.as_str(), None),
            Expression::Member(receiver, name) => {
                (name.as_str(), "", Some(&**receiver).filter(|_| !is_among(name, OF_THE_DAG)))
            }
            _ => return Err("a call through a value".into()),
        };
        if is_among(name, OF_NO_VALUE) {
            return Ok(Value::Truth(Truth::implying(number(1, 1))));
        }
        if is_among(name, "getConstant getSignedConstant getTargetConstant getSignedTargetConstant") {
            let [value, _, Expression::Name(ty, _)] = arguments else { return Err(format!("the type of `{name}`")) };
            let width = Type::named(ty).ok_or_else(|| format!("the type `{ty}`"))?.bits();
            return self.evaluate(value, scope)?.at_width(width, self.dags).map(Value::Constant);
        }
        let is_dag = |argument: &&Expression| matches!(argument, Expression::Unary(_, inner) if matches!(&**inner, Expression::Name(name, _) if name == "CurDAG"));
        let given = receiver.into_iter().chain(arguments.iter().filter(|argument| !is_dag(argument)));
        let operands = given.map(|operand| self.evaluate(operand, scope)).collect::<Evaluated<_>>()?;
        Call { name, template, is_method: receiver.is_some(), operands, dags: self.dags }.value()
    }
}
