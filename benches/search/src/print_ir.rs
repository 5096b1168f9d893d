//! A term as an LLVM function that has no poison and no undefined behaviour.

use itertools::Itertools;
use lanesmith_bits::{Binary, FloatOp, Format, Op, Term, Ternary, Unary, Word};

/// `None` if the term has an operation that IR cannot say exactly, such as one that may give a NaN.
pub fn function(name: &str, arguments: &[Term], result: Term) -> Option<String> {
    let mut body = Body::default();
    let returned = Term::fold(&[result], |term, operands: &[Option<String>]| {
        body.term(term, &operands.iter().cloned().collect::<Option<Vec<_>>>()?)
    });
    let parameters = arguments.iter().filter_map(|argument| Some(format!("i32 %{}", argument.variable()?.name)));
    let (parameters, lines, width) = (parameters.format(", "), body.lines.concat(), result.width());
    Some(format!("define i{width} @{name}({parameters}) {{\n{lines}  ret i{width} {}\n}}\n", returned[0].as_ref()?))
}

#[derive(Default)]
struct Body {
    lines: Vec<String>,
}

impl Body {
    fn emit(&mut self, instruction: String) -> String {
        let name = format!("%t{}", self.lines.len());
        self.lines.push(format!("  {name} = {instruction}\n"));
        name
    }

    fn term(&mut self, term: Term, operands: &[String]) -> Option<String> {
        if let Some(value) = term.value() {
            return Some(value.bits().to_string());
        }
        if let Some(variable) = term.variable() {
            return Some(format!("%{}", variable.name));
        }
        let (width, from, a) = (term.width(), term.operand(0).width(), &operands[0]);
        Some(match term.op() {
            Op::Unary(Unary::Not) => self.emit(format!("xor i{width} {a}, -1")),
            Op::Unary(Unary::PopCount) => self.call("ctpop", width, operands, ""),
            Op::Unary(Unary::Reverse) => self.call("bitreverse", width, operands, ""),
            Op::Unary(Unary::LeadingZeros) => self.call("ctlz", width, operands, ", i1 false"),
            Op::Unary(Unary::TrailingZeros) => self.call("cttz", width, operands, ", i1 false"),
            Op::Binary(op) => self.binary(op, from, operands)?,
            Op::Ternary(Ternary::Select) => {
                self.emit(format!("select i1 {a}, i{width} {}, i{width} {}", operands[1], operands[2]))
            }
            Op::Ternary(Ternary::FunnelLeft) => self.call("fshl", width, operands, ""),
            Op::Ternary(Ternary::FunnelRight) => self.call("fshr", width, operands, ""),
            Op::Ternary(Ternary::Permute) => return None,
            Op::Extract(low) => self.field(a, from, low.into(), width),
            Op::Concat => {
                let high = self.emit(format!("zext i{from} {a} to i{width}"));
                let high = self.emit(format!("shl i{width} {high}, {}", width - from));
                let low = self.emit(format!("zext i{} {} to i{width}", width - from, operands[1]));
                self.emit(format!("or i{width} {high}, {low}"))
            }
            Op::SignExtend => self.emit(format!("sext i{from} {a} to i{width}")),
            Op::Float(op, format) => self.float(op, format, from, operands)?,
            Op::Constant | Op::Variable(_) => unreachable!("a leaf has no operands"),
        })
    }

    fn call(&mut self, intrinsic: &str, width: u32, operands: &[String], more: &str) -> String {
        let operands = operands.iter().map(|operand| format!("i{width} {operand}")).join(", ");
        self.emit(format!("call i{width} @llvm.{intrinsic}.i{width}({operands}{more})"))
    }

    fn field(&mut self, value: &str, from: u32, low: u32, width: u32) -> String {
        let shifted = self.emit(format!("lshr i{from} {value}, {low}"));
        self.emit(format!("trunc i{from} {shifted} to i{width}"))
    }

    fn binary(&mut self, op: Binary, width: u32, operands: &[String]) -> Option<String> {
        use Binary::*;
        let (a, b, name) = (&operands[0], &operands[1], format!("{op:?}").to_lowercase());
        Some(match op {
            And | Or | Xor | Add | Sub | Mul => self.emit(format!("{name} i{width} {a}, {b}")),
            Eq | Ult | Slt => self.emit(format!("icmp {name} i{width} {a}, {b}")),
            UMin | UMax | SMin | SMax => self.call(&name, width, operands, ""),
            UAddSat | USubSat | SAddSat | SSubSat => self.call(&name.replace("sat", ".sat"), width, operands, ""),
            Shl | Lshr | Ashr if width.is_power_of_two() => {
                let amount = self.emit(format!("and i{width} {b}, {}", width - 1));
                self.emit(format!("{name} i{width} {a}, {amount}"))
            }
            UMulHigh | SMulHigh => {
                let (extend, double) = (if op == SMulHigh { "sext" } else { "zext" }, 2 * width);
                let [a, b] = [a, b].map(|factor| self.emit(format!("{extend} i{width} {factor} to i{double}")));
                let product = self.emit(format!("mul i{double} {a}, {b}"));
                self.field(&product, double, width, width)
            }
            Shl | Lshr | Ashr | UDiv | URem | SDiv | SRem => return None,
        })
    }

    fn float(&mut self, op: FloatOp, format: Format, from: u32, operands: &[String]) -> Option<String> {
        let (ty, suffix) = match format {
            Format::F16 => ("half", "f16"),
            Format::Bf16 => ("bfloat", "bf16"),
            Format::F32 => ("float", "f32"),
            Format::F64 => ("double", "f64"),
        };
        let letter = |signed| if signed { 's' } else { 'u' };
        if let FloatOp::FromInt { signed } = op {
            let value = self.emit(format!("{}itofp i{from} {} to {ty}", letter(signed), operands[0]));
            return Some(self.emit(format!("bitcast {ty} {value} to i{}", format.width())));
        }
        let floats = operands.iter().map(|bits| self.emit(format!("bitcast i{from} {bits} to {ty}"))).collect_vec();
        let (a, b) = (&floats[0], &floats[floats.len() - 1]);
        Some(self.emit(match op {
            FloatOp::Less => format!("fcmp olt {ty} {a}, {b}"),
            FloatOp::Equal => format!("fcmp oeq {ty} {a}, {b}"),
            FloatOp::IsNan => format!("fcmp uno {ty} {a}, {a}"),
            FloatOp::ToInt { signed, width } => {
                format!("call i{width} @llvm.fpto{}i.sat.i{width}.{suffix}({ty} {a})", letter(signed))
            }
            _ => return None,
        }))
    }
}
