//! The operations of the IR, each at every scalar type that it takes, and with the constants that are special to it.

use itertools::iproduct;
use lanesmith_bits::{Binary, Bv, FloatOp, Format, Op, Rounding, Unary};
use lanesmith_ir::program::{Flags, Opcode, Operand, Predicate};
use lanesmith_ir::{Builder, Scalar, Type};
use std::sync::Arc;

const INTEGERS: [u32; 4] = [8, 16, 32, 64];
const FLOATS: [Format; 3] = [Format::F16, Format::F32, Format::F64];
pub(crate) const CONDITION: Scalar = Scalar::Int(1);

/// Appends an operation on scalars or vectors.
type Build = Arc<dyn Fn(&mut Builder, &[&Operand]) -> Operand + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Operation {
    pub name: String,
    pub inputs: Vec<Scalar>,
    pub output: Scalar,
    pub build: Build,
    /// Whether its first two operands may change places.
    pub commutes: bool,
    pub constant: Option<Bv>,
    /// Whether it is two operations already, and so in no pair.
    pub is_compound: bool,
}

impl Operation {
    fn new(
        name: impl ToString,
        inputs: &[Scalar],
        output: Scalar,
        build: impl Fn(&mut Builder, &[&Operand]) -> Operand + Send + Sync + 'static,
    ) -> Self {
        let (name, inputs, build) = (name.to_string().to_lowercase(), inputs.into(), Arc::new(build));
        Self { name, inputs, output, build, commutes: false, constant: None, is_compound: false }
    }

    fn intrinsic(name: &'static str, ty: Scalar, count: usize) -> Self {
        let commutes = name.starts_with("min") || name.starts_with("max") || name.starts_with("fm");
        Self { commutes, ..Self::new(name, &vec![ty; count], ty, move |ir, x| ir.overloaded(name, x)) }
    }

    /// The operation with a constant as one of its operands.
    fn with_constant(&self, position: usize, bits: i128) -> Self {
        let (build, mut inputs) = (self.build.clone(), self.inputs.clone());
        let scalar = inputs.remove(position);
        let operation = Self::new(format!("{} {bits}", self.name), &inputs, self.output, move |ir, x| {
            let (constant, mut operands) = (constant(ir, &x[0].ty.with_scalar(scalar), bits), x.to_vec());
            operands.insert(position, &constant);
            build(ir, &operands)
        });
        Self { constant: Some(Bv::new(scalar.width(), bits as u128)), ..operation }
    }

    /// The operation with a flag on its last instruction.
    fn with_flag(&self, name: &str, flag: Flags) -> Self {
        let build = self.build.clone();
        let operation = Self::new(format!("{} {name}", self.name), &self.inputs, self.output, move |ir, x| {
            let result = build(ir, x);
            ir.procedure.blocks[0].instructions.last_mut().into_iter().for_each(|last| last.flags |= flag);
            result
        });
        Self { commutes: self.commutes, ..operation }
    }

    /// The operation, and then one of one operand on its result.
    fn then(&self, next: &Self) -> Self {
        let (first, second) = (self.build.clone(), next.build.clone());
        let both = Self::new(format!("{} of {}", next.name, self.name), &self.inputs, next.output, move |ir, x| {
            let inner = first(ir, x);
            second(ir, &[&inner])
        });
        Self { is_compound: true, ..both }
    }

    pub fn is_cast(&self) -> bool {
        matches!(self.inputs[..], [input] if input != self.output)
    }
}

fn constant(ir: &mut Builder, ty: &Type, bits: i128) -> Operand {
    let width = ty.element_width();
    let integer = Operand::integer(&ty.with_scalar(Scalar::Int(width)), Bv::new(width, bits as u128).signed());
    ir.cast(Opcode::BitCast, &integer, ty)
}

pub(crate) fn all() -> Vec<Operation> {
    let integers = INTEGERS.into_iter().flat_map(|width| [arithmetic(width), comparisons(width)]);
    let floats = FLOATS.into_iter().flat_map(|format| [float_arithmetic(format), float_comparisons(format)]);
    integers.chain(floats).chain([logic(), casts()]).flatten().collect()
}

fn select(ty: Scalar) -> Operation {
    Operation::new("select", &[CONDITION, ty, ty], ty, |ir, x| ir.apply(Opcode::Select, x))
}

fn word_binary(op: Binary, ty: Scalar) -> Operation {
    let operation = Operation::new(format!("{op:?}"), &[ty; 2], ty, move |ir, x| ir.word_binary(op, x[0], x[1]));
    Operation { commutes: Op::Binary(op).is_commutative(), ..operation }
}

fn arithmetic(width: u32) -> Vec<Operation> {
    use Binary::*;
    let (ty, top) = (Scalar::Int(width), i128::from(width) - 1);
    let binary = |op: Binary| word_binary(op, ty);
    let unary = |op: Unary| Operation::new(format!("{op:?}"), &[ty], ty, move |ir, x| ir.word_unary(op, x[0]));
    let flagged = |name: &'static str, flag: bool| {
        let label = if flag { format!("{name} of a nonzero") } else { name.into() };
        Operation::new(label, &[ty], ty, move |ir, x| {
            ir.overloaded(name, &[x[0], &Operand::integer(&Type::int(1), flag)])
        })
    };
    let rotation = |name: &'static str| {
        Operation::new(format!("rotating {name}"), &[ty; 2], ty, move |ir, x| ir.overloaded(name, &[x[0], x[0], x[1]]))
    };
    let ops =
        [Add, Sub, Mul, And, Or, Xor, Shl, Lshr, Ashr, UMin, UMax, SMin, SMax, UAddSat, USubSat, SAddSat, SSubSat];
    let mut all: Vec<_> = ops.into_iter().chain([UMulHigh, SMulHigh]).map(binary).collect();
    all.extend([Unary::Not, Unary::PopCount, Unary::LeadingZeros, Unary::TrailingZeros, Unary::Reverse].map(unary));
    all.extend([flagged("abs", false), flagged("ctlz", true), flagged("cttz", true), select(ty)]);
    all.extend(["fshl", "fshr"].into_iter().flat_map(|name| [Operation::intrinsic(name, ty, 3), rotation(name)]));
    all.extend((width > 8).then(|| Operation::intrinsic("bswap", ty, 1)));
    all.extend([Add, Sub].map(|op| binary(op).with_flag("nuw", Flags::NUW)));
    all.extend([Add, Sub].into_iter().filter(|_| width == 32).map(|op| binary(op).with_flag("nsw", Flags::NSW)));
    let half = i128::from(width) / 2;
    let seconds =
        [(Add, 1), (Add, -1), (Mul, 5), (And, 0x3f), (And, 1), (Or, 0x20), (Xor, 1 << top), (UMin, 100), (SMin, 100)];
    let seconds = seconds.into_iter().chain([(SMax, -100), (SMax, 0), (UMax, 5), (Add, 1 << half)]);
    let shifts = iproduct!([Shl, Lshr, Ashr], [3, half]).chain([(Lshr, top), (Ashr, top)]);
    all.extend(seconds.chain(shifts).map(|(op, bits)| binary(op).with_constant(1, bits)));
    for (raise, lower, low) in [(UMax, UMin, 12), (SMax, SMin, -12)] {
        let (raise, lower) = (binary(raise).with_constant(1, low), binary(lower).with_constant(1, 50));
        all.extend([raise.then(&lower), lower.then(&raise)]);
    }
    all.extend([(Sub, 0), (Shl, 1), (Shl, -1)].map(|(op, bits)| binary(op).with_constant(0, bits)));
    all
}

fn comparisons(width: u32) -> Vec<Operation> {
    use Predicate::*;
    let ty = Scalar::Int(width);
    let overflow = move |ir: &mut Builder, name: &str, x: &[&Operand]| {
        let both = Type::of_fields([x[0].ty.clone(), x[0].ty.with_scalar(CONDITION)]);
        let both = ir.intrinsic(&format!("{name}.with.overflow"), &[&x[0].ty], &both, &x[..2]);
        [0, 1].map(|index| ir.extract_member(&both, index))
    };
    let mut all: Vec<_> = [Eq, Ne, Ult, Uge, Slt, Sge].map(|predicate| comparison(predicate, ty)).into();
    let constants =
        [(Eq, 0), (Ne, 0), (Slt, 0), (Sgt, -1), (Sgt, 0), (Ult, 1 << (width / 2)), (Ugt, (1 << (width / 2)) - 1)];
    all.extend(constants.map(|(predicate, bits)| comparison(predicate, ty).with_constant(1, bits)));
    for name in ["uadd", "usub", "sadd", "ssub", "umul", "smul"] {
        let flag = Operation::new(format!("{name} overflows"), &[ty; 2], CONDITION, move |ir, x| {
            overflow(ir, name, x)[1].clone()
        });
        all.push(Operation { is_compound: true, ..flag });
        let both = Operation::new(format!("{name} unless it overflows"), &[ty; 3], ty, move |ir, x| {
            let [value, overflows] = overflow(ir, name, x);
            ir.apply(Opcode::Select, &[&overflows, x[2], &value])
        });
        all.push(Operation { is_compound: true, ..both });
        for op in [Binary::Add, Binary::Sub].into_iter().filter(|_| !name.ends_with("mul") && width < 64) {
            let carried = Operation::new(format!("{op:?} of {name} and its overflow"), &[ty; 2], ty, move |ir, x| {
                let [value, overflows] = overflow(ir, name, x);
                let carry = ir.cast(Opcode::ZExt, &overflows, &value.ty);
                ir.word_binary(op, &value, &carry)
            });
            all.push(Operation { is_compound: true, ..carried });
        }
    }
    all
}

fn comparison(predicate: Predicate, ty: Scalar) -> Operation {
    Operation::new(format!("{predicate:?}"), &[ty; 2], CONDITION, move |ir, x| ir.compare(predicate, x[0], x[1]))
}

fn float_arithmetic(format: Format) -> Vec<Operation> {
    let (ty, power) = (Scalar::Float(format), move |exponent| format.power_of_two(exponent) as i128);
    let instruction = |opcode: Opcode, count| {
        Operation::new(format!("{opcode:?}"), &vec![ty; count], ty, move |ir, x| ir.apply(opcode, x))
    };
    let intrinsic = |name, count| Operation::intrinsic(name, ty, count);
    let word = |name: &str, op: FloatOp, inputs: &[Scalar]| {
        Operation::new(name, inputs, ty, move |ir, x| ir.word_float(op, format, x).unwrap_or_else(|| x[0].clone()))
    };
    let mut all: Vec<_> = [Opcode::FAdd, Opcode::FSub, Opcode::FMul].map(|opcode| instruction(opcode, 2)).into();
    all.extend([instruction(Opcode::FNeg, 1), select(ty), word("ldexp", FloatOp::Scale, &[ty, Scalar::Int(32)])]);
    all.extend(["fabs", "canonicalize", "floor", "ceil", "trunc"].map(|name| intrinsic(name, 1)));
    all.push(word("roundeven", FloatOp::Round(Rounding::NearestEven), &[ty]));
    let extrema = ["minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"];
    all.extend(extrema.into_iter().chain(["copysign"]).map(|name| intrinsic(name, 2)));
    all.extend(["fma", "fmuladd"].map(|name| intrinsic(name, 3)));
    all.extend([power(1), power(-7)].map(|bits| instruction(Opcode::FMul, 2).with_constant(1, bits)));
    let (least, most) = (intrinsic("maxnum", 2), intrinsic("minnum", 2));
    all.extend([&least, &most].map(|extremum| extremum.with_flag("nnan", Flags::NNAN)));
    all.extend([least.with_constant(1, power(1)), most.with_constant(1, power(2))]);
    let clamp = |low, high| least.with_constant(1, low).then(&most.with_constant(1, high));
    all.extend([Operation { is_compound: false, ..clamp(0, power(0)) }, clamp(power(1), power(2)), clamp(0, power(8))]);
    // In this order a NaN ends at the upper bound, so the two differ unless a flag rules it out.
    let lowered =
        |low, high| most.with_constant(1, high).with_flag("nnan", Flags::NNAN).then(&least.with_constant(1, low));
    all.extend([lowered(0, power(0)), lowered(power(1), power(2))]);
    all
}

fn float_comparisons(format: Format) -> Vec<Operation> {
    use Predicate::*;
    let ty = Scalar::Float(format);
    let mut all: Vec<_> =
        [Oeq, One, Olt, Ole, Ord, Uno, Ueq, Une, Ult, Ule].map(|predicate| comparison(predicate, ty)).into();
    all.push(comparison(Oeq, ty).with_constant(1, format.infinity() as i128));
    all
}

fn logic() -> Vec<Operation> {
    let not = Operation::new("not", &[CONDITION], CONDITION, |ir, x| ir.word_unary(Unary::Not, x[0]));
    [Binary::And, Binary::Or, Binary::Xor].map(|op| word_binary(op, CONDITION)).into_iter().chain([not]).collect()
}

fn casts() -> Vec<Operation> {
    let cast = |opcode: Opcode, from: Scalar, to: Scalar| {
        Operation::new(format!("{opcode:?}"), &[from], to, move |ir, x| ir.cast(opcode, x[0], &x[0].ty.with_scalar(to)))
    };
    let mut all = Vec::new();
    for (narrow, wide) in iproduct!([1].into_iter().chain(INTEGERS), INTEGERS).filter(|(narrow, wide)| narrow < wide) {
        let [narrow, wide] = [narrow, wide].map(Scalar::Int);
        all.extend([Opcode::ZExt, Opcode::SExt].map(|opcode| cast(opcode, narrow, wide)));
        all.push(cast(Opcode::Trunc, wide, narrow));
    }
    for (format, width) in iproduct!(FLOATS, INTEGERS) {
        let (float, integer) = (Scalar::Float(format), Scalar::Int(width));
        if width < 64 {
            all.extend([Opcode::SiToFp, Opcode::UiToFp].map(|opcode| cast(opcode, integer, float)));
            all.extend([Opcode::FpToSi, Opcode::FpToUi].map(|opcode| cast(opcode, float, integer)));
            all.extend([true, false].map(|signed| {
                let op = FloatOp::ToInt { signed, width: width as u8 };
                let name = if signed { "fptosi.sat" } else { "fptoui.sat" };
                Operation::new(name, &[float], integer, move |ir, x| {
                    ir.word_float(op, format, x).unwrap_or_else(|| x[0].clone())
                })
            }));
        }
        if width == format.width() {
            all.extend([cast(Opcode::BitCast, float, integer), cast(Opcode::BitCast, integer, float)]);
        }
    }
    for (narrow, wide) in [(Format::F16, Format::F32), (Format::Bf16, Format::F32), (Format::F32, Format::F64)] {
        let [narrow, wide] = [narrow, wide].map(Scalar::Float);
        all.extend([cast(Opcode::FpExt, narrow, wide), cast(Opcode::FpTrunc, wide, narrow)]);
    }
    all
}
