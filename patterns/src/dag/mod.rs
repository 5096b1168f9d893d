//! Expressions over machine words, written as TableGen dags: `(and (srl $a, #n), 0xff)`.
//!
//! `$a` is any value and `#n` any constant. Both are `i32` unless their first use says otherwise,
//! as in `i16:$a`. A number takes the width of its neighbours.

use crate::error::{ParseError, Parsed};
use crate::scanner::{Scanner, number};
use itertools::Itertools;
use lanesmith_bits::{Binary, Bv, FloatOp, Format, Op, Role, Rounding, Term, Ternary, Unary, Word};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placeholder {
    pub name: String,
    pub width: u32,
    pub is_constant: bool,
}

/// An operation and the width of its result.
pub type Operator = (Op, u32);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dag {
    Placeholder(usize),
    Number(Bv),
    /// The upper half of a register that holds a 16-bit value.
    Undefined,
    Node(Operator, Vec<Dag>),
}

#[rustfmt::skip]
const INTEGER: [(&str, Op); 35] = {
    use {Binary::*, Ternary::*, Unary::*};
    const fn binary(op: Binary) -> Op { Op::Binary(op) }
    [
        ("not", Op::Unary(Not)), ("ctpop", Op::Unary(PopCount)), ("ctlz", Op::Unary(LeadingZeros)),
        ("cttz", Op::Unary(TrailingZeros)), ("bitreverse", Op::Unary(Reverse)),
        ("and", binary(And)), ("or", binary(Or)), ("xor", binary(Xor)), ("add", binary(Add)), ("sub", binary(Sub)),
        ("mul", binary(Mul)), ("mulhu", binary(UMulHigh)), ("mulhs", binary(SMulHigh)),
        ("udiv", binary(UDiv)), ("urem", binary(URem)), ("sdiv", binary(SDiv)), ("srem", binary(SRem)),
        ("shl", binary(Shl)), ("srl", binary(Lshr)), ("sra", binary(Ashr)),
        ("umin", binary(UMin)), ("umax", binary(UMax)), ("smin", binary(SMin)), ("smax", binary(SMax)),
        ("uaddsat", binary(UAddSat)), ("usubsat", binary(USubSat)), ("saddsat", binary(SAddSat)), ("ssubsat", binary(SSubSat)),
        ("eq", binary(Eq)), ("ult", binary(Ult)), ("slt", binary(Slt)),
        ("select", Op::Ternary(Select)), ("fshl", Op::Ternary(FunnelLeft)), ("fshr", Op::Ternary(FunnelRight)),
        ("perm", Op::Ternary(Permute)),
    ]
};

#[rustfmt::skip]
const FLOAT: [(&str, FloatOp); 17] = {
    use FloatOp::*;
    [
        ("fadd", Add), ("fmul", Mul), ("fdiv", Div), ("fma", Fma), ("fsqrt", Sqrt), ("fldexp", Scale),
        ("ffloor", Round(Rounding::Down)), ("fceil", Round(Rounding::Up)), ("ftrunc", Round(Rounding::TowardZero)),
        ("froundeven", Round(Rounding::NearestEven)), ("fminnum", Min), ("fmaxnum", Max),
        ("flt", Less), ("feq", Equal), ("isnan", IsNan),
        ("sint_to_fp", FromInt { signed: true }), ("uint_to_fp", FromInt { signed: false }),
    ]
};

const FORMATS: [(&str, Format); 4] =
    [("f16", Format::F16), ("bf16", Format::Bf16), ("f32", Format::F32), ("f64", Format::F64)];
const MOST_NESTING: u32 = 200;

fn lookup<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(own, _)| *own == name).map(|(_, item)| *item)
}

fn name_in<T: PartialEq>(table: &[(&'static str, T)], item: T) -> &'static str {
    table.iter().find(|(_, own)| *own == item).map_or("unknown", |(name, _)| name)
}

fn width_of(ty: &str) -> Parsed<u32> {
    let integer = ty.strip_prefix('i').and_then(|digits| digits.parse().ok()).filter(|width| (1..=64).contains(width));
    integer.or(lookup(&FORMATS, ty).map(Format::width)).ok_or_else(|| ParseError::UnknownType(ty.into()))
}

/// Reads dags that share their placeholders.
#[derive(Default)]
pub(crate) struct DagReader {
    pub placeholders: Vec<Placeholder>,
    /// Once the source pattern is read, no new placeholder may appear.
    pub closed: bool,
}

/// A number whose width is not yet known, or a finished dag.
enum Operand {
    Bare(i128),
    Typed(Dag),
}

impl DagReader {
    /// `width` is for a number that stands alone.
    pub fn read(&mut self, scanner: &mut Scanner, width: u32) -> Parsed<Dag> {
        sized(self.operand(scanner, 0)?, width)
    }

    fn operand(&mut self, scanner: &mut Scanner, depth: u32) -> Parsed<Operand> {
        if depth > MOST_NESTING {
            return Err(ParseError::TooDeep(MOST_NESTING));
        }
        if scanner.eat("(") {
            return self.node(scanner, depth).map(Operand::Typed);
        }
        let mut declared = None;
        if !scanner.sees("$") && !scanner.sees("#") {
            let word = scanner.word()?;
            if !scanner.eat(":") {
                return number(word).map(Operand::Bare).ok_or_else(|| ParseError::NotAnOperand(word.into()));
            }
            declared = Some(width_of(word)?);
        }
        let is_constant = scanner.eat("#");
        if !is_constant && !scanner.eat("$") {
            let value = number(scanner.word()?).ok_or(ParseError::NoNumberAfterType)?;
            return sized(Operand::Bare(value), declared.unwrap_or(32)).map(Operand::Typed);
        }
        let name = scanner.word()?;
        let index = match self.placeholders.iter().position(|known| known.name == name) {
            Some(index) => index,
            None if self.closed => {
                return Err(ParseError::UnboundName(name.into()));
            }
            None => {
                self.placeholders.push(Placeholder { name: name.into(), width: declared.unwrap_or(32), is_constant });
                self.placeholders.len() - 1
            }
        };
        let known = &self.placeholders[index];
        if known.is_constant != is_constant || declared.is_some_and(|width| width != known.width) {
            return Err(ParseError::ConflictingUse(name.into()));
        }
        Ok(Operand::Typed(Dag::Placeholder(index)))
    }

    fn node(&mut self, scanner: &mut Scanner, depth: u32) -> Parsed<Dag> {
        let (name, mut types, mut operands) = (scanner.word()?, Vec::new(), Vec::new());
        while scanner.eat(":") {
            types.push(scanner.word()?);
        }
        while !scanner.eat(")") {
            if !operands.is_empty() {
                scanner.expect(",").map_err(|_| scanner.expected("`,` or `)`"))?;
            }
            operands.push(self.operand(scanner, depth + 1)?);
        }
        let own_width = |operand: &Operand| {
            if let Operand::Typed(dag) = operand { Some(dag.width(&self.placeholders)) } else { None }
        };
        let shared = operands.iter().skip(usize::from(name == "select")).find_map(own_width).unwrap_or(32);
        let format = |index: usize| {
            types.get(index).and_then(|ty| lookup(&FORMATS, ty)).ok_or_else(|| ParseError::NoFloatType(name.into()))
        };
        let target = || width_of(types.first().ok_or_else(|| ParseError::NoResultType(name.into()))?);
        let float = |op: FloatOp, format: Format| {
            let mut widths = vec![format.width(); op.arity()];
            match op {
                FloatOp::FromInt { .. } => widths[0] = shared,
                FloatOp::Scale => widths[1] = 32,
                _ => {}
            }
            ((Op::Float(op, format), op.result_width(format)), widths)
        };
        let (operator, widths): (Operator, Vec<u32>) = match (name, lookup(&INTEGER, name), lookup(&FLOAT, name)) {
            (_, Some(op @ Op::Binary(binary)), _) => {
                ((op, if binary.is_comparison() { 1 } else { shared }), vec![shared; 2])
            }
            ("perm", Some(op), _) => ((op, 32), vec![32; 3]),
            (_, Some(op @ Op::Ternary(_)), _) => {
                let width = types.first().map_or(Ok(shared), |ty| width_of(ty))?;
                ((op, width), vec![if name == "select" { 1 } else { width }, width, width])
            }
            (_, Some(op), _) => ((op, shared), vec![shared]),
            (_, _, Some(op)) => float(op, format(0)?),
            ("fpcast", ..) => float(FloatOp::Convert(format(0)?), format(1)?),
            ("fp_to_sint_sat" | "fp_to_uint_sat", ..) => {
                float(FloatOp::ToInt { signed: name == "fp_to_sint_sat", width: target()? as u8 }, format(1)?)
            }
            ("trunc", ..) if target()? < shared => ((Op::Extract(0), target()?), vec![shared]),
            ("high", ..) if target()? < shared => ((Op::Extract((shared - target()?) as u8), target()?), vec![shared]),
            ("field", ..) => {
                let (width, low) = (target()?, types.get(1).and_then(|low| low.parse::<u8>().ok()));
                let low = low.filter(|&low| width < shared && u32::from(low) + width <= shared);
                let low = low.ok_or(ParseError::FieldOutOfRange)?;
                ((Op::Extract(low), width), vec![shared])
            }
            ("sext", ..) if target()? > shared => ((Op::SignExtend, target()?), vec![shared]),
            ("zext", ..) if target()? > shared => {
                operands.insert(0, Operand::Bare(0));
                ((Op::Concat, target()?), vec![target()? - shared, shared])
            }
            ("anyext", ..) => {
                operands.insert(0, Operand::Typed(Dag::Undefined));
                ((Op::Concat, 32), vec![16, 16])
            }
            ("concat", ..) if shared <= 32 => ((Op::Concat, 2 * shared), vec![shared; 2]),
            ("trunc" | "high" | "sext" | "zext" | "concat", ..) => {
                return Err(ParseError::InvalidCast { operation: name.into(), width: shared });
            }
            _ => {
                let known = INTEGER.iter().map(|(name, _)| *name).chain(FLOAT.map(|(name, _)| name));
                return Err(ParseError::UnknownOperation {
                    name: name.into(),
                    suggestion: lanesmith_isa::suggestion(name, known),
                });
            }
        };
        let count = operands.len();
        let operands: Vec<_> =
            operands.into_iter().zip(&widths).map(|(operand, &width)| sized(operand, width)).try_collect()?;
        if count != widths.len()
            || !operands.iter().map(|operand| operand.width(&self.placeholders)).eq(widths.iter().copied())
        {
            return Err(ParseError::WrongOperands { operation: name.into(), widths });
        }
        Ok(Dag::Node(operator, operands))
    }
}

fn sized(operand: Operand, width: u32) -> Parsed<Dag> {
    match operand {
        Operand::Typed(dag) => Ok(dag),
        Operand::Bare(value) if value >> width == 0 || value >> (width - 1) == -1 => {
            Ok(Dag::Number(Bv::new(width, value as u128)))
        }
        Operand::Bare(value) => Err(ParseError::NumberTooWide { value, width }),
    }
}

impl Dag {
    pub fn width(&self, placeholders: &[Placeholder]) -> u32 {
        match self {
            Dag::Placeholder(index) => placeholders[*index].width,
            Dag::Number(value) => value.width(),
            Dag::Undefined => 16,
            Dag::Node((_, width), _) => *width,
        }
    }

    pub fn operands(&self) -> &[Dag] {
        if let Dag::Node(_, operands) = self { operands } else { &[] }
    }

    pub fn contains(&self, wanted: &impl Fn(&Dag) -> bool) -> bool {
        wanted(self) || self.operands().iter().any(|operand| operand.contains(wanted))
    }

    /// How many operations it has.
    pub fn size(&self) -> usize {
        usize::from(matches!(self, Dag::Node(..))) + self.operands().iter().map(Dag::size).sum::<usize>()
    }

    /// Its value, with zero for the upper halves that hold nothing.
    pub fn value(&self, bindings: &[Bv]) -> Bv {
        match self {
            Dag::Placeholder(index) => bindings[*index],
            Dag::Number(value) => *value,
            Dag::Undefined => Bv::new(16, 0),
            Dag::Node((op, width), operands) => {
                let values: smallvec::SmallVec<[_; 3]> = operands.iter().map(|own| own.value(bindings)).collect();
                Bv::apply(*op, *width, &values)
            }
        }
    }

    /// With each part for which `replace` gives another dag replaced, outermost first.
    pub fn replacing(&self, replace: &mut impl FnMut(&Dag) -> Option<Dag>) -> Dag {
        replace(self).unwrap_or_else(|| match self {
            Dag::Node(operator, operands) => {
                Dag::Node(*operator, operands.iter().map(|operand| operand.replacing(replace)).collect())
            }
            leaf => leaf.clone(),
        })
    }

    /// Builds the term, with `undefined` for the upper halves that hold nothing.
    pub fn term<'p>(&self, bindings: &[Term<'p>], undefined: Term<'p>) -> Term<'p> {
        self.term_with(bindings, undefined, &mut |(op, width), operands| Term::apply(op, width, operands))
    }

    pub fn term_with<'p>(
        &self,
        bindings: &[Term<'p>],
        undefined: Term<'p>,
        apply: &mut impl FnMut(Operator, &[Term<'p>]) -> Term<'p>,
    ) -> Term<'p> {
        match self {
            Dag::Placeholder(index) => bindings[*index],
            Dag::Number(value) => undefined.constant(value.width(), value.bits()),
            Dag::Undefined => undefined,
            Dag::Node(operator, operands) => {
                let operands: smallvec::SmallVec<[_; 3]> =
                    operands.iter().map(|operand| operand.term_with(bindings, undefined, apply)).collect();
                apply(*operator, &operands)
            }
        }
    }

    /// The tree of a term of the word graph, cut at `leaves`; `None` if it has more than `room` nodes.
    pub fn of_term<'p>(term: Term<'p>, leaves: &[Term<'p>], room: &mut u32) -> Option<Dag> {
        *room = room.checked_sub(1)?;
        Some(match (leaves.iter().position(|&leaf| leaf == term), term.value()) {
            (Some(index), _) => Dag::Placeholder(index),
            (_, Some(value)) => Dag::Number(value),
            _ if term.has_role(Role::UndefinedContents) => Dag::Undefined,
            _ if term.variable().is_some() => return None,
            _ => Dag::Node(
                (term.op(), term.width()),
                term.operands()
                    .into_iter()
                    .map(|operand| Self::of_term(operand, leaves, room))
                    .collect::<Option<_>>()?,
            ),
        })
    }

    pub fn write(&self, placeholders: &[Placeholder]) -> String {
        let ((op, width), operands) = match self {
            Dag::Placeholder(index) => {
                let Placeholder { name, width, is_constant } = &placeholders[*index];
                let ty = if *width == 32 { String::new() } else { format!("i{width}:") };
                return format!("{ty}{}{name}", if *is_constant { '#' } else { '$' });
            }
            Dag::Number(value) => return write_number(*value),
            Dag::Undefined => return "undef".into(),
            Dag::Node(operator, operands) => (*operator, operands.as_slice()),
        };
        let format = |format| name_in(&FORMATS, format);
        let (head, shown) = match (op, operands) {
            (Op::Concat, [Dag::Undefined, low @ ..]) => ("anyext".into(), low),
            (Op::Concat, [Dag::Number(zero), low @ ..]) if zero.bits() == 0 => (format!("zext:i{width}"), low),
            (Op::Concat, _) => ("concat".into(), operands),
            (Op::Extract(0), _) => (format!("trunc:i{width}"), operands),
            (Op::Extract(low), [whole]) if u32::from(low) + width == whole.width(placeholders) => {
                (format!("high:i{width}"), operands)
            }
            (Op::Extract(low), _) => (format!("field:i{width}:{low}"), operands),
            (Op::SignExtend, _) => (format!("sext:i{width}"), operands),
            (Op::Float(FloatOp::Convert(to), from), _) => (format!("fpcast:{}:{}", format(to), format(from)), operands),
            (Op::Float(FloatOp::ToInt { signed, .. }, from), _) => {
                (format!("fp_to_{}int_sat:i{width}:{}", if signed { 's' } else { 'u' }, format(from)), operands)
            }
            (Op::Float(op, own), _) => (format!("{}:{}", name_in(&FLOAT, op), format(own)), operands),
            (Op::Ternary(_), _) if width != 32 => (format!("{}:i{width}", name_in(&INTEGER, op)), operands),
            _ => (name_in(&INTEGER, op).into(), operands),
        };
        format!("({head} {})", shown.iter().map(|operand| operand.write(placeholders)).join(", "))
    }
}

pub(crate) fn write_number(value: Bv) -> String {
    if (-16..=64).contains(&value.signed()) && value.width() > 8 {
        value.signed().to_string()
    } else {
        format!("{:#x}", value.bits())
    }
}
