//! A dag of constants as a C++ expression on `APInt`.

use crate::export::ExportError;
use lanesmith_bits::{Binary, Op, Ternary, Unary, Word};
use lanesmith_patterns::Dag;

pub struct Cpp<'c> {
    /// The text of each placeholder.
    pub constant: &'c dyn Fn(usize) -> String,
}

fn plain(bits: u128) -> String {
    if bits <= 64 { bits.to_string() } else { format!("{bits:#x}") }
}

/// The text without the parentheses around all of it.
pub fn bare(text: &str) -> &str {
    let mut depths = text.chars().scan(0, |depth, letter| {
        *depth += i32::from(letter == '(') - i32::from(letter == ')');
        Some(*depth)
    });
    if text.starts_with('(') && depths.position(|depth| depth == 0) == Some(text.len() - 1) {
        &text[1..text.len() - 1]
    } else {
        text
    }
}

impl Cpp<'_> {
    /// An operand beside an `APInt`, where a number needs no width.
    fn beside(&self, dag: &Dag) -> Result<String, ExportError> {
        if let Dag::Number(value) = dag { Ok(plain(value.bits())) } else { self.value(dag) }
    }

    /// Two operands, of which at least one is an `APInt`.
    fn pair(&self, a: &Dag, b: &Dag) -> Result<[String; 2], ExportError> {
        Ok([if matches!(b, Dag::Number(_)) { self.value(a)? } else { self.beside(a)? }, self.beside(b)?])
    }

    /// A `bool`, or with `is_wanted` off its opposite.
    pub fn condition(&self, dag: &Dag, is_wanted: bool) -> Result<String, ExportError> {
        let Dag::Node((op, _), operands) = dag else {
            return Ok(format!("{}.{}()", self.value(dag)?, if is_wanted { "isOne" } else { "isZero" }));
        };
        Ok(match (*op, operands.as_slice()) {
            (Op::Unary(Unary::Not), [inner]) => self.condition(inner, !is_wanted)?,
            (Op::Binary(logic @ (Binary::And | Binary::Or)), [a, b]) => {
                let operator = if (logic == Binary::And) == is_wanted { "&&" } else { "||" };
                format!("({} {operator} {})", self.condition(a, is_wanted)?, self.condition(b, is_wanted)?)
            }
            (Op::Binary(Binary::Eq), [a, b]) => {
                let [a, b] = self.pair(a, b)?;
                format!("{a} {} {b}", if is_wanted { "==" } else { "!=" })
            }
            (Op::Binary(order @ (Binary::Ult | Binary::Slt)), [a, b]) => {
                let is_turned = matches!(a, Dag::Number(_));
                let (subject, other) = if is_turned { (b, a) } else { (a, b) };
                let other = match other {
                    Dag::Number(value) if order == Binary::Slt && value.signed() > i64::MIN.into() => {
                        value.signed().to_string()
                    }
                    _ if order == Binary::Slt => self.value(other)?,
                    _ => self.beside(other)?,
                };
                let (sign, relation) = (if order == Binary::Ult { 'u' } else { 's' }, [["ge", "lt"], ["le", "gt"]]);
                format!(
                    "{}.{sign}{}({})",
                    self.value(subject)?,
                    relation[usize::from(is_turned)][usize::from(is_wanted)],
                    bare(&other)
                )
            }
            _ => format!("{}.{}()", self.value(dag)?, if is_wanted { "isOne" } else { "isZero" }),
        })
    }

    /// An `APInt`, as an expression that a method call may follow.
    pub fn value(&self, dag: &Dag) -> Result<String, ExportError> {
        let ((op, width), operands) = match dag {
            Dag::Placeholder(index) => return Ok((self.constant)(*index)),
            Dag::Number(value) => return Ok(format!("APInt({}, {})", value.width(), plain(value.bits()))),
            Dag::Undefined => return Ok("APInt(16, 0)".into()),
            Dag::Node(operator, operands) => (*operator, operands),
        };
        let (a, b) = (self.value(&operands[0])?, self.value(&operands[1 % operands.len()])?);
        let method = |name: &str| format!("{a}.{name}({})", bare(&b));
        let function = |name: &str| format!("APIntOps::{name}({}, {})", bare(&a), bare(&b));
        let counted = |name: &str| format!("APInt({width}, {a}.{name}())");
        let infix =
            |operator: &str| self.pair(&operands[0], &operands[1]).map(|[a, b]| format!("({a} {operator} {b})"));
        let lower = |op: Binary| format!("{op:?}").to_lowercase();
        Ok(match op {
            Op::Unary(Unary::Not) => format!("(~{a})"),
            Op::Unary(Unary::PopCount) => counted("popcount"),
            Op::Unary(Unary::LeadingZeros) => counted("countl_zero"),
            Op::Unary(Unary::TrailingZeros) => counted("countr_zero"),
            Op::Unary(Unary::Reverse) => format!("{a}.reverseBits()"),
            Op::Binary(Binary::And) => infix("&")?,
            Op::Binary(Binary::Or) => infix("|")?,
            Op::Binary(Binary::Xor) => infix("^")?,
            Op::Binary(Binary::Add) => infix("+")?,
            Op::Binary(Binary::Sub) => infix("-")?,
            Op::Binary(Binary::Mul) => infix("*")?,
            Op::Binary(Binary::UMulHigh) => function("mulhu"),
            Op::Binary(Binary::SMulHigh) => function("mulhs"),
            Op::Binary(Binary::UDiv) => format!("({b} == 0 ? APInt::getAllOnes({width}) : {})", method("udiv")),
            Op::Binary(Binary::URem) => format!("({b} == 0 ? {a} : {})", method("urem")),
            Op::Binary(op) if op.is_shift() && width.is_power_of_two() => match &operands[1] {
                Dag::Number(amount) => format!("{a}.{}({})", lower(op), amount.bits() % u128::from(width)),
                _ => format!("{a}.{}({b} & {})", lower(op), width - 1),
            },
            Op::Binary(op @ (Binary::UMin | Binary::UMax | Binary::SMin | Binary::SMax)) => {
                // These give a reference to an operand, which is copied before that ends.
                format!("APInt({})", function(&lower(op)))
            }
            Op::Binary(op @ (Binary::UAddSat | Binary::USubSat | Binary::SAddSat | Binary::SSubSat)) => {
                method(&lower(op).replace("sat", "_sat"))
            }
            Op::Binary(op) if op.is_comparison() => format!("APInt(1, {})", self.condition(dag, true)?),
            Op::Ternary(Ternary::Select) => {
                format!("({} ? {b} : {})", self.condition(&operands[0], true)?, self.value(&operands[2])?)
            }
            Op::Extract(low) => format!("{a}.extractBits({width}, {low})"),
            Op::Concat if matches!(operands[0], Dag::Number(zero) if zero.bits() == 0) => format!("{b}.zext({width})"),
            Op::Concat => method("concat"),
            Op::SignExtend => format!("{a}.sext({width})"),
            _ => return Err(ExportError::NotInApInt(op)),
        })
    }
}
