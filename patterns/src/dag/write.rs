//! Prints dags. Stamps hash this text, so a change to it makes every stored stamp stale.

use super::names::{FLOAT, FORMATS, INTEGER, name_in};
use super::{Dag, Placeholder};
use itertools::Itertools;
use lanesmith_bits::{Bv, FloatOp, Op, Word};

impl Dag {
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
            (Op::Float(op, operand_format), _) => {
                (format!("{}:{}", name_in(&FLOAT, op), format(operand_format)), operands)
            }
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
