//! A dag of constants as a C++ expression on `APInt`. A condition is an `APInt` of one bit.

use crate::export::ExportError;
use lanesmith_bits::{Binary, Op, Ternary, Unary, Word};
use lanesmith_patterns::Dag;

/// The C++ text of a dag. `constant` gives the text of each placeholder.
pub fn expression(dag: &Dag, constant: &dyn Fn(usize) -> String) -> Result<String, ExportError> {
    let ((op, width), operands) = match dag {
        Dag::Placeholder(index) => return Ok(constant(*index)),
        Dag::Number(value) => return Ok(format!("APInt({}, {:#x})", value.width(), value.bits())),
        Dag::Undefined => return Ok("APInt(16, 0)".into()),
        Dag::Node(operator, operands) => (*operator, operands),
    };
    let all: Vec<_> =
        operands.iter().map(|operand| expression(operand, constant)).collect::<Result<_, ExportError>>()?;
    let [a, b, c] = [0, 1, 2].map(|index| &all[index.min(all.len() - 1)]);
    let method = |name: &str| format!("{a}.{name}({b})");
    let (function, counted) =
        (|name: &str| format!("APIntOps::{name}({a}, {b})"), |name: &str| format!("APInt({width}, {a}.{name}())"));
    let shift = |name: &str| {
        format!("{a}.{name}(std::min<unsigned>({b}.getZExtValue() % {}, {width}))", width.next_power_of_two())
    };
    Ok(match op {
        Op::Unary(Unary::Not) => format!("(~{a})"),
        Op::Unary(Unary::PopCount) => counted("popcount"),
        Op::Unary(Unary::LeadingZeros) => counted("countl_zero"),
        Op::Unary(Unary::TrailingZeros) => counted("countr_zero"),
        Op::Unary(Unary::Reverse) => format!("{a}.reverseBits()"),
        Op::Binary(Binary::And) => format!("({a} & {b})"),
        Op::Binary(Binary::Or) => format!("({a} | {b})"),
        Op::Binary(Binary::Xor) => format!("({a} ^ {b})"),
        Op::Binary(Binary::Add) => format!("({a} + {b})"),
        Op::Binary(Binary::Sub) => format!("({a} - {b})"),
        Op::Binary(Binary::Mul) => format!("({a} * {b})"),
        Op::Binary(Binary::UMulHigh) => function("mulhu"),
        Op::Binary(Binary::SMulHigh) => function("mulhs"),
        Op::Binary(Binary::UDiv) => format!("({b}.isZero() ? APInt::getAllOnes({width}) : {})", method("udiv")),
        Op::Binary(Binary::URem) => format!("({b}.isZero() ? {a} : {})", method("urem")),
        Op::Binary(op) if op.is_shift() => shift(&format!("{op:?}").to_lowercase()),
        Op::Binary(op @ (Binary::UMin | Binary::UMax | Binary::SMin | Binary::SMax)) => {
            function(&format!("{op:?}").to_lowercase())
        }
        Op::Binary(op @ (Binary::UAddSat | Binary::USubSat | Binary::SAddSat | Binary::SSubSat)) => {
            method(&format!("{op:?}").to_lowercase().replace("sat", "_sat"))
        }
        Op::Binary(op) if op.is_comparison() => format!("APInt(1, {})", method(&format!("{op:?}").to_lowercase())),
        Op::Ternary(Ternary::Select) => format!("({a}.isOne() ? {b} : {c})"),
        Op::Ternary(Ternary::FunnelLeft) => format!("APIntOps::fshl({a}, {b}, {c})"),
        Op::Ternary(Ternary::FunnelRight) => format!("APIntOps::fshr({a}, {b}, {c})"),
        Op::Extract(low) => format!("{a}.extractBits({width}, {low})"),
        Op::Concat => method("concat"),
        Op::SignExtend => format!("{a}.sext({width})"),
        other => return Err(ExportError::NotInApInt(other)),
    })
}

/// The C++ text of a precondition, as a `bool`.
pub fn condition(dag: &Dag, constant: &dyn Fn(usize) -> String) -> Result<String, ExportError> {
    let text = expression(dag, constant)?;
    let is_comparison = matches!(dag, Dag::Node((Op::Binary(op), _), _) if op.is_comparison());
    Ok(if is_comparison { text["APInt(1, ".len()..text.len() - 1].to_owned() } else { format!("{text}.isOne()") })
}
