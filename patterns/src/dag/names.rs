//! The names of operations and float formats in a dag. Most are those of SelectionDAG patterns.

use lanesmith_bits::{Binary, FloatOp, Format, Op, Rounding, Ternary, Unary};

#[rustfmt::skip]
pub(super) const INTEGER: [(&str, Op); 35] = {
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
pub(super) const FLOAT: [(&str, FloatOp); 17] = {
    use FloatOp::*;
    [
        ("fadd", Add), ("fmul", Mul), ("fdiv", Div), ("fma", Fma), ("fsqrt", Sqrt), ("fldexp", Scale),
        ("ffloor", Round(Rounding::Down)), ("fceil", Round(Rounding::Up)), ("ftrunc", Round(Rounding::TowardZero)),
        ("froundeven", Round(Rounding::NearestEven)), ("fminnum", Min), ("fmaxnum", Max),
        ("flt", Less), ("feq", Equal), ("isnan", IsNan),
        ("sint_to_fp", FromInt { signed: true }), ("uint_to_fp", FromInt { signed: false }),
    ]
};

pub(super) const FORMATS: [(&str, Format); 4] =
    [("f16", Format::F16), ("bf16", Format::Bf16), ("f32", Format::F32), ("f64", Format::F64)];

pub(super) fn lookup<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(entry, _)| *entry == name).map(|(_, item)| *item)
}

pub(crate) fn format_named(name: &str) -> Option<Format> {
    lookup(&FORMATS, name)
}

pub(super) fn name_in<T: PartialEq>(table: &[(&'static str, T)], item: T) -> &'static str {
    table.iter().find(|(_, entry)| *entry == item).map_or("unknown", |(name, _)| name)
}
