//! The intrinsics: their types, and the meaning of the integer ones.

use super::element::{Element, Value, any_poison, lane_of};
use super::evaluator::Evaluator;
use super::host::HostError;
use super::{integer, vector};
use crate::function::operation::{Arithmetic, Instruction, Operand, Operation, Source};
use crate::intrinsic::stem;
use crate::problem::Problem;
use crate::types::{Scalar, Type};
use lanesmith_bits::{Binary, MAX_WIDTH, Term, Ternary, Unary, Word};

/// The operands of an intrinsic, as one letter each: `i` or `f` for an integer or float of the result's type, `I` or
/// `F` for any integer or float type with as many lanes, and `c` for a scalar integer.
fn shape(name: &str) -> Option<&'static str> {
    Some(match name {
        "ctpop" | "bswap" | "bitreverse" => "i",
        "abs" | "ctlz" | "cttz" => "ic",
        "smin" | "smax" | "umin" | "umax" | "expect" => "ii",
        "uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat" | "ushl.sat" | "sshl.sat" => "ii",
        "fshl" | "fshr" => "iii",
        "scmp" | "ucmp" => "II",
        "fabs" | "canonicalize" | "sqrt" | "arithmetic.fence" => "f",
        "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "roundeven" | "round" => "f",
        "copysign" | "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum" => "ff",
        "fma" | "fmuladd" => "fff",
        "ldexp" => "fI",
        "fptosi.sat" | "fptoui.sat" | "lrint" | "llrint" | "lround" | "llround" => "F",
        "is.fpclass" => "Fc",
        _ => return None,
    })
}

fn has_shape(instruction: &Instruction, name: &str, shape: &str) -> bool {
    let result = &instruction.ty;
    let first = instruction.operands.first().map(|operand| &operand.ty);
    let fits = |(operand, letter): (&Operand, char)| match (letter, operand.ty.scalar()) {
        ('i', Some(Scalar::Int(_))) | ('f', Some(Scalar::Float(_))) => operand.ty == *result,
        ('I', Some(Scalar::Int(_))) | ('F', Some(Scalar::Float(_))) => operand.ty.count() == result.count(),
        ('c', Some(Scalar::Int(width))) => {
            operand.ty.count() == 1 && width == if name == "is.fpclass" { 32 } else { 1 }
        }
        _ => false,
    };
    let gives = match (name, result.scalar()) {
        ("bswap", Some(Scalar::Int(width))) => width % 16 == 0,
        ("is.fpclass", scalar) => scalar == Some(Scalar::Int(1)),
        ("scmp" | "ucmp", Some(Scalar::Int(2..))) => {
            instruction.operands.iter().all(|operand| Some(&operand.ty) == first)
        }
        ("scmp" | "ucmp", _) | (_, None) => false,
        (_, Some(scalar)) => shape != "F" || matches!(scalar, Scalar::Int(_)),
    };
    gives && instruction.operands.len() == shape.len() && instruction.operands.iter().zip(shape.chars()).all(fits)
}

fn named_binary(name: &str) -> Option<Binary> {
    Some(match name {
        "add" | "uadd" | "sadd" => Binary::Add,
        "usub" | "ssub" => Binary::Sub,
        "mul" | "umul" | "smul" => Binary::Mul,
        "and" => Binary::And,
        "or" => Binary::Or,
        "xor" => Binary::Xor,
        "smin" => Binary::SMin,
        "smax" => Binary::SMax,
        "umin" => Binary::UMin,
        "umax" => Binary::UMax,
        "uadd.sat" => Binary::UAddSat,
        "usub.sat" => Binary::USubSat,
        "sadd.sat" => Binary::SAddSat,
        "ssub.sat" => Binary::SSubSat,
        _ => return None,
    })
}

fn integer_lane<W: Word>(name: &str, operands: &[Element<W>], width: u32) -> Element<W> {
    let (a, b) = (operands[0].bits, operands[operands.len().min(2) - 1].bits);
    let (never, signed) = (a.truth(false), name.starts_with('s'));
    let (bits, poison) = match name {
        "ctpop" => (a.unary(Unary::PopCount), never),
        "bitreverse" => (a.unary(Unary::Reverse), never),
        "bswap" => ((1..width / 8).fold(a.low(8), |high, byte| high.concat(a.field(8 * byte, 8))), never),
        "ctlz" => (a.unary(Unary::LeadingZeros), b & a.is_zero()),
        "cttz" => (a.unary(Unary::TrailingZeros), b & a.is_zero()),
        "abs" => (a.smax(a.negated()), b & a.equals(a.signed_min())),
        "fshl" => (a.ternary(Ternary::FunnelLeft, b, operands[2].bits), never),
        "fshr" => (a.ternary(Ternary::FunnelRight, b, operands[2].bits), never),
        "scmp" | "ucmp" => (b.less(a, signed).zext(width) - a.less(b, signed).zext(width), never),
        "ushl.sat" | "sshl.sat" => {
            let limit = if signed { a.sign().select(a.signed_min(), a.signed_max()) } else { a.of(-1) };
            (integer::overflows(Binary::Shl, a, b, signed).select(limit, a.shl(b)), integer::shifts_too_far(b))
        }
        _ => (named_binary(name).map_or(a, |op| a.binary(op, b)), never),
    };
    Element { bits, poison: any_poison(a, operands) | poison }
}

impl<'p> Evaluator<'p, '_> {
    pub(super) fn intrinsic(
        &mut self,
        full: &str,
        instruction: &Instruction,
        operands: &[Value<'p>],
    ) -> Result<Value<'p>, Problem> {
        let (name, result) = (stem(full), &instruction.ty);
        let unknown = || instruction.place.unsupported(format!("the intrinsic @llvm.{full}"));
        let types: Vec<_> = instruction.operands.iter().map(|operand| &operand.ty).collect();
        let value = if let Some(shape) = shape(name) {
            has_shape(instruction, name, shape).then(|| {
                let lanes = (0..result.count()).map(|lane| lane_of(operands, lane));
                match shape.starts_with(['f', 'F']) {
                    true => lanes.map(|lane| self.float_intrinsic(name, instruction, &lane)).collect(),
                    false => lanes.map(|lane| integer_lane(name, &lane, result.scalars()[0].width())).collect(),
                }
            })
        } else if let Some(name) = full.strip_prefix("amdgcn.") {
            return self.target_intrinsic(name, instruction, operands);
        } else if let Some(name) = name.strip_suffix(".with.overflow") {
            with_overflow(named_binary(name).ok_or_else(unknown)?, name.starts_with('s'), &types, result, operands)
        } else if let Some(name) = name.strip_prefix("vector.reduce.") {
            self.reduce(name, instruction, operands)
        } else if name == "frexp" {
            self.split_float(&types, result, operands)
        } else if name == "ptrmask" {
            let fits = types.len() == 2 && types[0] == result && types[1].store_size() == result.store_size();
            let lane = |lane| integer_lane("and", &lane_of(operands, lane), 0);
            (fits && types[1].count() == result.count()).then(|| (0..result.count()).map(lane).collect())
        } else if name == "assume" {
            (types == [&Type::Scalar(Scalar::Int(1))] && *result == Type::Void).then(|| {
                self.undefined_if(operands[0][0].poison | !operands[0][0].bits);
                Vec::new()
            })
        } else {
            return Err(unknown());
        };
        value.ok_or_else(|| instruction.place.invalid(format!("@llvm.{full} does not have these types")))
    }

    fn target_intrinsic(
        &mut self,
        name: &str,
        instruction: &Instruction,
        operands: &[Value<'p>],
    ) -> Result<Value<'p>, Problem> {
        let size = |ty: &Type| ty.scalar().map_or(0, |scalar| scalar.width() * ty.count() as u32);
        let mut types = instruction.operands.iter().map(|operand| &operand.ty).chain([&instruction.ty]);
        let bits = match types.all(|ty| (1..=MAX_WIDTH).contains(&size(ty))) {
            true => {
                let words: Vec<_> = operands.iter().map(|value| vector::regroup(value, MAX_WIDTH)[0].bits).collect();
                self.host.target_intrinsic(name, &words, size(&instruction.ty))
            }
            false => Err(HostError::Intrinsic(name.into())),
        };
        let bits = bits.map_err(|error| instruction.place.unsupported(error.to_string()))?;
        let whole = Element { bits, poison: self.host.target_poison(name, any_poison(bits, &operands.concat())) };
        Ok(vector::regroup(&[whole], instruction.ty.scalars()[0].width()))
    }

    fn reduce(&mut self, name: &str, instruction: &Instruction, operands: &[Value<'p>]) -> Option<Value<'p>> {
        let Type::Scalar(scalar) = instruction.ty else { return None };
        let ordered = matches!(name, "fadd" | "fmul");
        let same = instruction.operands.iter().all(|operand| operand.ty.scalar() == Some(scalar));
        if !same || operands.len() != 1 + usize::from(ordered) || name.starts_with('f') != scalar.format().is_some() {
            return None;
        }
        let elements = operands.concat().into_iter();
        if !name.starts_with('f') {
            named_binary(name)?;
            return elements.reduce(|a, b| integer_lane(name, &[a, b], scalar.width())).map(|total| vec![total]);
        }
        let pairwise = match name {
            "fmin" => "minnum",
            "fmax" => "maxnum",
            "fminimum" | "fmaximum" | "fadd" | "fmul" => &name[1..],
            _ => return None,
        };
        let operand = Operand { ty: instruction.ty.clone(), source: Source::Constant(Vec::new()) };
        let operation = Operation::Float(if name == "fadd" { Arithmetic::Add } else { Arithmetic::Multiply });
        let step = Instruction { operation, operands: vec![operand; 2], ..instruction.clone() };
        let total = elements.reduce(|a, b| match ordered {
            true => self.float_lane(&step, 0, &[a, b]),
            false => self.float_intrinsic(pairwise, &step, &[a, b]),
        });
        total.map(|total| vec![total])
    }

    fn split_float(&mut self, types: &[&Type], result: &Type, operands: &[Value<'p>]) -> Option<Value<'p>> {
        let (Type::Struct { fields, .. }, [ty]) = (result, types) else { return None };
        let (format, exponent @ Scalar::Int(_)) = (ty.scalar()?.format()?, fields.last()?.scalar()?) else {
            return None;
        };
        (**fields == [(*ty).clone(), ty.with_scalar(exponent)]).then(|| {
            let pairs: Vec<_> = operands[0].iter().map(|&value| self.frexp(value, format, exponent.width())).collect();
            [0, 1].iter().flat_map(|&half| pairs.iter().map(move |pair| pair[half])).collect()
        })
    }
}

fn with_overflow<'p>(
    op: Binary,
    signed: bool,
    types: &[&Type],
    result: &Type,
    operands: &[Value<'p>],
) -> Option<Value<'p>> {
    let (Type::Struct { fields, .. }, [ty, other]) = (result, types) else { return None };
    if ty != other
        || !matches!(ty.scalar(), Some(Scalar::Int(_)))
        || **fields != [(*ty).clone(), ty.with_scalar(Scalar::Int(1))]
    {
        return None;
    }
    let part = |meaning: &dyn Fn(Term<'p>, Term<'p>) -> Term<'p>| -> Value<'p> {
        let pairs = operands[0].iter().zip(&operands[1]);
        pairs.map(|(a, b)| Element { bits: meaning(a.bits, b.bits), poison: a.poison | b.poison }).collect()
    };
    Some([part(&|a, b| a.binary(op, b)), part(&|a, b| integer::overflows(op, a, b, signed))].concat())
}
