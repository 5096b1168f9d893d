//! Parses dags, and infers the widths of their numbers.

use super::aliases::{self, Usage};
use super::names::{FLOAT, FORMATS, INTEGER, lookup};
use super::{Dag, Operator, Placeholder};
use crate::error::{ParseError, Parsed};
use crate::scanner::{Scanner, number};
use itertools::Itertools;
use lanesmith_bits::{Binary, Bv, FloatOp, Format, Op, Unary};

const MAX_NESTING: u32 = 200;

fn width_of(ty: &str) -> Parsed<u32> {
    let integer = ty.strip_prefix('i').and_then(|digits| digits.parse().ok()).filter(|width| (1..=64).contains(width));
    integer.or(lookup(&FORMATS, ty).map(Format::width)).ok_or_else(|| ParseError::UnknownType(ty.into()))
}

/// Reads dags that share their placeholders.
#[derive(Default)]
pub(crate) struct DagReader {
    pub placeholders: Vec<Placeholder>,
    /// Set once the source pattern is read, after which no new placeholder may appear.
    pub closed: bool,
    /// The placeholders that were given a float type.
    floats: Vec<usize>,
}

/// A number whose width is not yet known, or a finished dag.
#[derive(Clone)]
enum Operand {
    Bare(i128),
    Typed(Dag),
    /// The opposite of this comparison, as `ne` gives it.
    Opposite(Dag),
}

impl DagReader {
    pub fn over(placeholders: Vec<Placeholder>) -> Self {
        Self { placeholders, closed: true, floats: Vec::new() }
    }

    /// Reads one dag. A number that stands alone gets `width` bits.
    pub fn read(&mut self, scanner: &mut Scanner, width: u32) -> Parsed<Dag> {
        sized(self.operand(scanner, 0)?, width)
    }

    fn operand(&mut self, scanner: &mut Scanner, depth: u32) -> Parsed<Operand> {
        if depth > MAX_NESTING {
            return Err(ParseError::TooDeep(MAX_NESTING));
        }
        if scanner.eat("(") {
            return self.node(scanner, depth);
        }
        let (mut declared, mut is_float) = (None, false);
        if !scanner.sees("$") && !scanner.sees("#") {
            let word = scanner.word()?;
            if !scanner.eat(":") {
                return number(word).map(Operand::Bare).ok_or_else(|| ParseError::NotAnOperand(word.into()));
            }
            (declared, is_float) = (Some(width_of(word)?), lookup(&FORMATS, word).is_some());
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
        self.floats.extend(is_float.then_some(index));
        Ok(Operand::Typed(Dag::Placeholder(index)))
    }

    fn node(&mut self, scanner: &mut Scanner, depth: u32) -> Parsed<Operand> {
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
        let (operation, usage) = aliases::resolve(name);
        let is_integer = lookup(&INTEGER, operation).is_some();
        let has_float_type = types.first().is_some_and(|ty| lookup(&FORMATS, ty).is_some());
        if let Some((predicate, is_opposite)) = aliases::float_predicate(name).filter(|_| has_float_type || !is_integer)
        {
            let dag = self.compare_floats(name, predicate, &types, &operands)?;
            return Ok(if is_opposite { Operand::Opposite(dag) } else { Operand::Typed(dag) });
        } else if is_integer && name.starts_with("set") && operands.iter().any(|operand| self.is_float(operand)) {
            // SelectionDAG would compare the floats, and not their bits.
            return Err(ParseError::NoFloatType(name.into()));
        }
        match (usage, operands.as_mut_slice()) {
            (Usage::Swapped | Usage::SwappedAndNegated, all) => all.reverse(),
            (Usage::Doubled, [first, ..]) => {
                let first = first.clone();
                operands.insert(0, first);
            }
            // The word graph has no select on a negation, so a pattern with one would never match.
            (_, [condition, set, clear]) if name == "select" => {
                if let Operand::Opposite(comparison) = condition {
                    *condition = Operand::Typed(comparison.clone());
                    std::mem::swap(set, clear);
                }
            }
            _ => {}
        }
        let mut dag = self.apply(operation, &types, operands)?;
        if let Some(ty) = types.iter().find(|ty| is_integer && !self.has_type(&dag, operation, ty)) {
            return Err(ParseError::WrongType { operation: name.into(), ty: (*ty).into() });
        }
        if let (Usage::LastNegated, Dag::Node((_, width), operands)) = (usage, &mut dag) {
            operands[1] = with_sign(Binary::Xor, operands[1].clone(), *width);
        }
        let is_opposite = matches!(usage, Usage::Negated | Usage::SwappedAndNegated);
        Ok(if is_opposite { Operand::Opposite(dag) } else { Operand::Typed(dag) })
    }

    fn is_float(&self, operand: &Operand) -> bool {
        match operand {
            Operand::Typed(Dag::Placeholder(index)) => self.floats.contains(index),
            Operand::Typed(Dag::Node((Op::Float(op, _), width), _)) => {
                *width > 1 && !matches!(op, FloatOp::ToInt { .. })
            }
            _ => false,
        }
    }

    /// Whether an integer operation may be written with this type, which is that of its result or of its last operand.
    fn has_type(&self, dag: &Dag, operation: &str, ty: &str) -> bool {
        let last = if let Dag::Node(_, operands) = dag { operands.last() } else { None };
        (lookup(&FORMATS, ty).is_none() || ["not", "and", "or", "xor", "select"].contains(&operation))
            && last
                .into_iter()
                .chain([dag])
                .any(|part| width_of(ty).is_ok_and(|width| width == part.width(&self.placeholders)))
    }

    /// A predicate of `fcmp`, in the form that the word graph gives it.
    fn compare_floats(&self, name: &str, predicate: &str, types: &[&str], operands: &[Operand]) -> Parsed<Dag> {
        let format =
            types.first().and_then(|ty| lookup(&FORMATS, ty)).ok_or_else(|| ParseError::NoFloatType(name.into()))?;
        let misfit = || ParseError::WrongOperands { operation: name.into(), widths: vec![format.width(); 2] };
        let [a, b] = operands else { return Err(misfit()) };
        let test = |test, given: &[&Operand]| self.apply(test, types, given.iter().copied().cloned().collect());
        let (equal, less, greater) =
            (test("feq", &[a, b]).map_err(|_| misfit())?, test("flt", &[a, b])?, test("flt", &[b, a])?);
        let either = |first, second| Dag::Node((Op::Binary(Binary::Or), 1), vec![first, second]);
        Ok(match predicate {
            "oeq" => equal,
            "olt" => less,
            "ogt" => greater,
            "ole" => either(equal, less),
            "oge" => either(equal, greater),
            "one" => either(less, greater),
            _ => either(test("isnan", &[a])?, test("isnan", &[b])?),
        })
    }

    fn apply(&self, name: &str, types: &[&str], mut operands: Vec<Operand>) -> Parsed<Dag> {
        let typed_width = |operand: &Operand| match operand {
            Operand::Typed(dag) | Operand::Opposite(dag) => Some(dag.width(&self.placeholders)),
            Operand::Bare(_) => None,
        };
        let shared = operands.iter().skip(usize::from(name == "select")).find_map(typed_width).unwrap_or(32);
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
        if let ("fneg" | "fabs", [operand]) = (name, operands.as_slice()) {
            let width = if types.is_empty() { shared } else { format(0)?.width() };
            let value = Some(sized(operand.clone(), width)?).filter(|dag| dag.width(&self.placeholders) == width);
            let value =
                value.ok_or_else(|| ParseError::WrongOperands { operation: name.into(), widths: vec![width] })?;
            return Ok(with_sign(if name == "fneg" { Binary::Xor } else { Binary::And }, value, width));
        }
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
            ("fneg" | "fabs", ..) => {
                return Err(ParseError::WrongOperands { operation: name.into(), widths: vec![shared] });
            }
            ("trunc" | "high" | "sext" | "zext" | "concat", ..) => {
                return Err(ParseError::InvalidCast { operation: name.into(), width: shared });
            }
            _ => {
                let known =
                    INTEGER.iter().map(|(name, _)| *name).chain(FLOAT.map(|(name, _)| name)).chain(aliases::all());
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

/// Flips the sign bit with `Xor`, or clears it with `And`.
fn with_sign(op: Binary, value: Dag, width: u32) -> Dag {
    let mask = (1 << (width - 1)) - u128::from(op == Binary::And);
    if let Dag::Number(number) = value {
        return Dag::Number(Bv::new(
            width,
            if op == Binary::And { number.bits() & mask } else { number.bits() ^ mask },
        ));
    }
    Dag::Node((Op::Binary(op), width), vec![value, Dag::Number(Bv::new(width, mask))])
}

impl Dag {
    /// Reads a dag over these placeholders, and no others.
    pub fn read(text: &str, placeholders: Vec<Placeholder>) -> Result<Dag, ParseError> {
        let mut scanner = Scanner::new(text);
        let dag = DagReader::over(placeholders).read(&mut scanner, 32)?;
        scanner.finish().map(|()| dag)
    }
}

fn sized(operand: Operand, width: u32) -> Parsed<Dag> {
    match operand {
        Operand::Typed(dag) => Ok(dag),
        Operand::Opposite(dag) => Ok(Dag::Node((Op::Unary(Unary::Not), 1), vec![dag])),
        Operand::Bare(value) if value >> width == 0 || value >> (width - 1) == -1 => {
            Ok(Dag::Number(Bv::new(width, value as u128)))
        }
        Operand::Bare(value) => Err(ParseError::NumberTooWide { value, width }),
    }
}
