//! The operations of `lanesmith_bits` as IR, on scalars or lane by lane.

use super::instructions::Builder;
use crate::program::{Opcode, Operand, Predicate};
use crate::types::{Scalar, Type};
use lanesmith_bits::{Binary, FloatOp, Format, Rounding, Ternary, Unary};

impl Builder {
    /// The bits from `low` up, as many as `ty` holds.
    pub fn field(&mut self, value: &Operand, low: u32, ty: &Type) -> Operand {
        let moved = if low == 0 { value.clone() } else { self.binary_with(Opcode::LShr, value, low) };
        self.cast(Opcode::Trunc, &moved, ty)
    }

    pub fn word_unary(&mut self, op: Unary, a: &Operand) -> Operand {
        let zero_is_poison = Operand::integer(&Type::int(1), false);
        match op {
            Unary::Not => self.binary_with(Opcode::Xor, a, -1),
            Unary::PopCount => self.overloaded("ctpop", &[a]),
            Unary::Reverse => self.overloaded("bitreverse", &[a]),
            Unary::LeadingZeros => self.overloaded("ctlz", &[a, &zero_is_poison]),
            Unary::TrailingZeros => self.overloaded("cttz", &[a, &zero_is_poison]),
        }
    }

    /// Unlike in `lanesmith_bits`, a shift by the width or more is poison, and a division by zero is undefined.
    pub fn word_binary(&mut self, op: Binary, a: &Operand, b: &Operand) -> Operand {
        use Binary::*;
        let opcode = match op {
            And => Opcode::And,
            Or => Opcode::Or,
            Xor => Opcode::Xor,
            Add => Opcode::Add,
            Sub => Opcode::Sub,
            Mul => Opcode::Mul,
            UDiv => Opcode::UDiv,
            URem => Opcode::URem,
            SDiv => Opcode::SDiv,
            SRem => Opcode::SRem,
            Shl => Opcode::Shl,
            Lshr => Opcode::LShr,
            Ashr => Opcode::AShr,
            Eq => return self.compare(Predicate::Eq, a, b),
            Ult => return self.compare(Predicate::Ult, a, b),
            Slt => return self.compare(Predicate::Slt, a, b),
            UMin => return self.overloaded("umin", &[a, b]),
            UMax => return self.overloaded("umax", &[a, b]),
            SMin => return self.overloaded("smin", &[a, b]),
            SMax => return self.overloaded("smax", &[a, b]),
            UAddSat => return self.overloaded("uadd.sat", &[a, b]),
            USubSat => return self.overloaded("usub.sat", &[a, b]),
            SAddSat => return self.overloaded("sadd.sat", &[a, b]),
            SSubSat => return self.overloaded("ssub.sat", &[a, b]),
            UMulHigh | SMulHigh => {
                let width = a.ty.element_width();
                let wide = a.ty.with_scalar(Scalar::Int(2 * width));
                let [x, y] = [a, b].map(|factor| self.cast(Opcode::extension(op == SMulHigh), factor, &wide));
                let product = self.binary(Opcode::Mul, &x, &y);
                return self.field(&product, width, &a.ty);
            }
        };
        self.binary(opcode, a, b)
    }

    pub fn word_ternary(&mut self, op: Ternary, operands: [&Operand; 3]) -> Operand {
        match op {
            Ternary::Select => self.apply(Opcode::Select, &operands),
            Ternary::FunnelLeft => self.overloaded("fshl", &operands),
            Ternary::FunnelRight => self.overloaded("fshr", &operands),
            Ternary::Permute => self.intrinsic("amdgcn.perm", &[], &operands[0].ty, &operands),
        }
    }

    /// The operands that are floats must have float types. Gives `None` if IR has no such operation.
    pub fn word_float(&mut self, op: FloatOp, format: Format, operands: &[&Operand]) -> Option<Operand> {
        use FloatOp::*;
        let (a, b) = (*operands.first()?, *operands.last()?);
        let float = |format| a.ty.with_scalar(Scalar::Float(format));
        Some(match op {
            Add => self.binary(Opcode::FAdd, a, b),
            Mul => self.binary(Opcode::FMul, a, b),
            Div => self.binary(Opcode::FDiv, a, b),
            Less => self.compare(Predicate::Olt, a, b),
            Equal => self.compare(Predicate::Oeq, a, b),
            IsNan => self.compare(Predicate::Uno, a, a),
            Fma => self.overloaded("fma", operands),
            Sqrt => self.overloaded("sqrt", operands),
            Min => self.overloaded("minnum", operands),
            Max => self.overloaded("maxnum", operands),
            Round(Rounding::Down) => self.overloaded("floor", operands),
            Round(Rounding::Up) => self.overloaded("ceil", operands),
            Round(Rounding::TowardZero) => self.overloaded("trunc", operands),
            Round(Rounding::NearestEven) => self.overloaded("roundeven", operands),
            Scale => self.intrinsic("ldexp", &[&a.ty, &b.ty], &a.ty, operands),
            FromInt { signed } => self.cast(if signed { Opcode::SiToFp } else { Opcode::UiToFp }, a, &float(format)),
            ToInt { signed, width } => {
                let ty = a.ty.with_scalar(Scalar::Int(width.into()));
                self.intrinsic(if signed { "fptosi.sat" } else { "fptoui.sat" }, &[&ty, &a.ty], &ty, operands)
            }
            Convert(to) if to.width() > format.width() => self.cast(Opcode::FpExt, a, &float(to)),
            Convert(to) if to.width() < format.width() => self.cast(Opcode::FpTrunc, a, &float(to)),
            Convert(_) | ConvertTowardZero(_) | WithNan | Flush | Underflows => return None,
        })
    }
}
