//! A term of the word graph as an LLVM function without poison, which the backend, the search and llc all take.

use itertools::Itertools;
use lanesmith_bits::{Binary, FloatOp, Format, Op, Role, Rounding, Term, Ternary, Unary, Word, define};

/// The function `@f`, with a parameter for each of the variables `inputs`. What is known of one's upper bits becomes
/// `zeroext` or `signext`, and a uniform one is `inreg`. `None` if IR has no spelling for an operation.
pub fn write_function(inputs: &[Term], result: Term) -> Option<String> {
    let spelled_out = Term::fold(&[result], |term, operands| match term.op() {
        _ if operands.is_empty() => term,
        op @ Op::Ternary(Ternary::Permute) => define(op, operands).unwrap_or(term),
        op => Term::apply(op, term.width(), operands),
    });
    let mut body = Body::default();
    let (parameters, arguments): (Vec<_>, Vec<_>) =
        inputs.iter().enumerate().map(|(index, &input)| body.parameter(index, input)).unzip();
    let returned = Term::fold(&spelled_out, |term, operands: &[Option<String>]| {
        match (inputs.iter().position(|&input| input == term), term.value()) {
            (Some(index), _) => Some(arguments[index].clone()),
            (_, Some(value)) => Some(value.signed().to_string()),
            _ if operands.is_empty() => term.has_role(Role::UndefinedContents).then(|| "undef".into()),
            _ => body.operation(term, &operands.iter().cloned().collect::<Option<Vec<_>>>()?),
        }
    });
    let (parameters, lines, width) = (parameters.join(", "), body.0.concat(), result.width());
    Some(format!("define i{width} @f({parameters}) {{\n{lines}  ret i{width} {}\n}}\n", returned[0].as_ref()?))
}

#[derive(Default)]
struct Body(Vec<String>);

/// Its name in IR, and in the names of intrinsics.
fn names(format: Format) -> (&'static str, &'static str) {
    match format {
        Format::F16 => ("half", "f16"),
        Format::Bf16 => ("bfloat", "bf16"),
        Format::F32 => ("float", "f32"),
        Format::F64 => ("double", "f64"),
    }
}

impl Body {
    fn emit(&mut self, instruction: String) -> String {
        let name = format!("%t{}", self.0.len());
        self.0.push(format!("  {name} = {instruction}\n"));
        name
    }

    /// Its declaration, and its value at full width.
    fn parameter(&mut self, index: usize, input: Term) -> (String, String) {
        let (width, zeros, signs) = (input.width(), input.known().leading_zeros(), input.sign_bits() - 1);
        let (name, bank) = (format!("%x{index}"), if input.is_per_lane() { "" } else { " inreg" });
        let (spare, attribute, cast) = if zeros > 0 { (zeros, "zeroext", "zext") } else { (signs, "signext", "sext") };
        match width - spare {
            bits if bits == width || bits == 0 => (format!("i{width}{bank} {name}"), name),
            bits => (format!("i{bits}{bank} {attribute} {name}"), self.cast(cast, &name, bits, width)),
        }
    }

    fn cast(&mut self, name: &str, value: &str, from: u32, to: u32) -> String {
        self.emit(format!("{name} i{from} {value} to i{to}"))
    }

    fn field(&mut self, value: &str, from: u32, low: u32, width: u32) -> String {
        let moved = if low == 0 { value.into() } else { self.emit(format!("lshr i{from} {value}, {low}")) };
        self.cast("trunc", &moved, from, width)
    }

    fn operation(&mut self, term: Term, operands: &[String]) -> Option<String> {
        use Binary::*;
        let (width, from) = (term.width(), term.operand(0).width());
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        let call = |name: &str, more: &str| {
            let arguments = operands.iter().map(|operand| format!("i{width} {operand}")).join(", ");
            format!("call i{width} @llvm.{name}.i{width}({arguments}{more})")
        };
        let name = if let Op::Binary(op) = term.op() { format!("{op:?}").to_lowercase() } else { String::new() };
        let instruction = match term.op() {
            Op::Unary(Unary::Not) => format!("xor i{width} {a}, -1"),
            Op::Unary(Unary::PopCount) => call("ctpop", ""),
            Op::Unary(Unary::Reverse) => call("bitreverse", ""),
            Op::Unary(Unary::LeadingZeros) => call("ctlz", ", i1 false"),
            Op::Unary(Unary::TrailingZeros) => call("cttz", ", i1 false"),
            Op::Binary(And | Or | Xor | Add | Sub | Mul) => format!("{name} i{width} {a}, {b}"),
            Op::Binary(Eq | Ult | Slt) => format!("icmp {name} i{from} {a}, {b}"),
            Op::Binary(UMin | UMax | SMin | SMax | UAddSat | USubSat | SAddSat | SSubSat) => {
                call(&name.replace("sat", ".sat"), "")
            }
            Op::Binary(Shl | Lshr | Ashr) if width.is_power_of_two() => {
                let fixed = term.operand(1).value().map(|amount| (amount.bits() % u128::from(width)).to_string());
                let amount = fixed.unwrap_or_else(|| self.emit(format!("and i{width} {b}, {}", width - 1)));
                format!("{name} i{width} {a}, {amount}")
            }
            Op::Binary(op @ (UMulHigh | SMulHigh)) => {
                let [a, b] =
                    [a, b].map(|own| self.cast(if op == SMulHigh { "sext" } else { "zext" }, own, width, 2 * width));
                let product = self.emit(format!("mul i{} {a}, {b}", 2 * width));
                return Some(self.field(&product, 2 * width, width, width));
            }
            Op::Ternary(Ternary::Select) => format!("select i1 {a}, i{width} {}, i{width} {b}", operands[1]),
            Op::Ternary(op) => call(if op == Ternary::FunnelLeft { "fshl" } else { "fshr" }, ""),
            Op::Extract(low) => return Some(self.field(a, from, low.into(), width)),
            Op::SignExtend => return Some(self.cast("sext", a, from, width)),
            Op::Concat if term.operand(0).is_constant(0) => return Some(self.cast("zext", b, width - from, width)),
            Op::Concat => {
                let (high, low) = (self.cast("zext", a, from, width), self.cast("zext", b, width - from, width));
                let high = self.emit(format!("shl i{width} {high}, {}", width - from));
                format!("or i{width} {high}, {low}")
            }
            Op::Float(op, format) => return self.float(op, format, from, operands),
            Op::Binary(_) | Op::Constant | Op::Variable(_) => return None,
        };
        Some(self.emit(instruction))
    }

    fn float(&mut self, op: FloatOp, format: Format, from: u32, operands: &[String]) -> Option<String> {
        use FloatOp::*;
        let ((ty, suffix), letter) = (names(format), |signed| if signed { 's' } else { 'u' });
        let count = match op {
            FromInt { .. } => 0,
            Scale => 1,
            _ => operands.len(),
        };
        let floats = operands[..count].iter().map(|bits| self.emit(format!("bitcast i{from} {bits} to {ty}")));
        let floats = floats.collect_vec();
        let (list, typed) = (floats.join(", "), floats.iter().map(|own| format!("{ty} {own}")).join(", "));
        let call = |name: &str| format!("call {ty} @llvm.{name}.{suffix}({typed})");
        let instruction = match op {
            Add | Mul | Div => format!("f{} {ty} {list}", format!("{op:?}").to_lowercase()),
            Fma => call("fma"),
            Sqrt => call("sqrt"),
            Min => call("minnum"),
            Max => call("maxnum"),
            Round(Rounding::Down) => call("floor"),
            Round(Rounding::Up) => call("ceil"),
            Round(Rounding::TowardZero) => call("trunc"),
            Round(Rounding::NearestEven) => call("roundeven"),
            Scale => format!("call {ty} @llvm.ldexp.{suffix}.i32({typed}, i32 {})", operands[1]),
            Convert(to) if to.width() != from => {
                format!("fp{} {typed} to {}", if to.width() < from { "trunc" } else { "ext" }, names(to).0)
            }
            FromInt { signed } => format!("{}itofp i{from} {} to {ty}", letter(signed), operands[0]),
            ToInt { signed, width } => {
                format!("call i{width} @llvm.fpto{}i.sat.i{width}.{suffix}({typed})", letter(signed))
            }
            Less => format!("fcmp olt {ty} {list}"),
            Equal => format!("fcmp oeq {ty} {list}"),
            IsNan => format!("fcmp uno {ty} {list}, {list}"),
            Convert(_) | ConvertTowardZero(_) | WithNan | Flush | Underflows => return None,
        };
        let value = self.emit(instruction);
        let result = match op {
            ToInt { .. } | Less | Equal | IsNan => return Some(value),
            Convert(to) => to,
            _ => format,
        };
        Some(self.emit(format!("bitcast {} {value} to i{}", names(result).0, result.width())))
    }
}
