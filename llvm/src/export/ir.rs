//! Writes the dags of an example as IR, in the way that a front end would: floats as floats, pairs as vectors.

use crate::export::example::Example;
use itertools::Itertools;
use lanesmith_bits::{Binary, Bv, FloatOp, Format, Op, Rounding, Ternary, Unary, ones};
use lanesmith_ir::{Scalar, Type};
use lanesmith_patterns::Dag;

pub struct Writer<'e> {
    example: &'e Example,
    /// Each instruction's text; its name is its number.
    lines: Vec<String>,
}

fn integer(width: u32) -> Type {
    Type::Scalar(Scalar::Int(width))
}

fn shaped(lanes: usize, scalar: Scalar) -> Type {
    if lanes == 1 { Type::Scalar(scalar) } else { Type::Vector(lanes as u32, scalar) }
}

fn suffix(ty: &Type) -> String {
    let count = if ty.count() > 1 { format!("v{}", ty.count()) } else { String::new() };
    match ty.scalar() {
        Some(Scalar::Float(Format::Bf16)) => format!("{count}bf16"),
        Some(Scalar::Float(format)) => format!("{count}f{}", format.width()),
        other => format!("{count}i{}", other.map_or(0, Scalar::width)),
    }
}

/// The format of a dag's value, if a float operation gives it.
pub fn format_of(dag: &Dag) -> Option<Format> {
    match dag {
        Dag::Node((Op::Float(FloatOp::Convert(to) | FloatOp::ConvertTowardZero(to), _), _), _) => Some(*to),
        Dag::Node((Op::Float(FloatOp::ToInt { .. }, _), _), _) => None,
        Dag::Node((Op::Float(_, format), 2..), _) => Some(*format),
        _ => None,
    }
}

impl<'e> Writer<'e> {
    pub fn new(example: &'e Example) -> Self {
        Self { example, lines: Vec::new() }
    }

    pub fn emit(&mut self, text: String) -> String {
        let known = self.lines.iter().position(|line| *line == text);
        format!("%t{}", known.unwrap_or_else(|| (self.lines.len(), self.lines.push(text)).0))
    }

    pub fn body(&self) -> String {
        self.lines.iter().enumerate().map(|(index, line)| format!("  %t{index} = {line}\n")).collect()
    }

    fn width(&self, dag: &Dag) -> u32 {
        dag.width(&self.example.placeholders)
    }

    fn cast(&mut self, operation: &str, from: &Type, value: String, to: &Type) -> String {
        if from == to { value } else { self.emit(format!("{operation} {from} {value} to {to}")) }
    }

    fn call(&mut self, name: &str, overloads: &[&Type], ty: &Type, arguments: &[(&Type, &str)]) -> String {
        let (suffixes, arguments) =
            (overloads.iter().map(|own| format!(".{}", suffix(own))).join(""), arguments.iter());
        self.emit(format!(
            "call {ty} @llvm.{name}{suffixes}({})",
            arguments.map(|(ty, value)| format!("{ty} {value}")).join(", ")
        ))
    }

    fn constants(&self, lanes: &[&Dag]) -> Option<Vec<Bv>> {
        lanes.iter().map(|lane| self.example.is_constant(lane).then(|| self.example.value_of(lane))).collect()
    }

    /// The same operation on each lane, with the lanes of each of its operands.
    fn common<'d>(&self, lanes: &[&'d Dag]) -> Option<(Op, Vec<Vec<&'d Dag>>)> {
        let Dag::Node(operator, first) = lanes[0] else { return None };
        let operands = |index: usize| lanes.iter().map(|lane| &lane.operands()[index]).collect::<Vec<_>>();
        let is_alike = lanes.iter().all(|lane| matches!(lane, Dag::Node(own, _) if own == operator));
        let all: Vec<_> = (0..if is_alike { first.len() } else { 0 }).map(operands).collect();
        let is_even = all.iter().all(|lanes| lanes.iter().map(|lane| self.width(lane)).all_equal());
        (is_alike && is_even).then_some((operator.0, all))
    }

    /// As integers. Several lanes, lowest first, give a vector.
    pub fn bits(&mut self, lanes: &[&Dag]) -> String {
        let width = self.width(lanes[0]);
        let (element, ty) = (integer(width), shaped(lanes.len(), Scalar::Int(width)));
        if let Some(values) = self.constants(lanes) {
            let spelled = |value: &Bv| if width == 1 { value.is_set().to_string() } else { value.signed().to_string() };
            let list = values.iter().map(|value| format!("{element} {}", spelled(value))).join(", ");
            return if lanes.len() == 1 { spelled(&values[0]) } else { format!("<{list}>") };
        }
        match (lanes, self.common(lanes)) {
            ([Dag::Placeholder(index)], _) => format!("%{}", self.example.placeholders[*index].name),
            ([Dag::Undefined], _) => "undef".into(),
            ([Dag::Node((Op::Extract(0), 16), low), Dag::Node((Op::Extract(16), 16), high)], _)
                if low == high && self.width(&low[0]) == 32 =>
            {
                let whole = self.bits(&[&low[0]]);
                self.cast("bitcast", &integer(32), whole, &ty)
            }
            (_, Some((Op::Float(op, format), operands))) => {
                let value = self.float_operation(op, format, &operands, &ty);
                format_of(lanes[0]).map_or(value.clone(), |own| {
                    self.cast("bitcast", &shaped(lanes.len(), Scalar::Float(own)), value, &ty)
                })
            }
            ([_], Some((op, operands))) => self.operation(op, &operands, &ty),
            (_, Some((op, operands))) if !matches!(op, Op::Extract(_) | Op::Concat) => {
                self.operation(op, &operands, &ty)
            }
            _ => lanes.iter().enumerate().fold("poison".into(), |vector, (index, lane)| {
                let value = self.bits(&[lane]);
                self.emit(format!("insertelement {ty} {vector}, {element} {value}, i32 {index}"))
            }),
        }
    }

    /// A change of the sign bit is spelled as one of the float.
    pub fn floats(&mut self, lanes: &[&Dag], format: Format) -> String {
        let (ty, sign) = (shaped(lanes.len(), Scalar::Float(format)), 1 << (format.width() - 1));
        match self.common(lanes).filter(|_| self.constants(lanes).is_none()) {
            Some((Op::Float(op, own), operands)) if format_of(lanes[0]) == Some(format) => {
                return self.float_operation(op, own, &operands, &ty);
            }
            Some((Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)), operands)) => {
                let mask = if op == Binary::And { sign - 1 } else { sign };
                if self.constants(&operands[1]).is_some_and(|own| own.iter().all(|value| value.bits() == mask)) {
                    let mut value = self.floats(&operands[0], format);
                    if op != Binary::Xor {
                        value = self.call("fabs", &[&ty], &ty, &[(&ty, &value)]);
                    }
                    return if op == Binary::And { value } else { self.emit(format!("fneg {ty} {value}")) };
                }
            }
            _ => {}
        }
        let bits = self.bits(lanes);
        self.cast("bitcast", &shaped(lanes.len(), Scalar::Int(format.width())), bits, &ty)
    }

    fn float_operation(&mut self, op: FloatOp, format: Format, operands: &[Vec<&Dag>], result: &Type) -> String {
        let lanes = operands[0].len();
        let ty = shaped(lanes, Scalar::Float(format));
        if let FloatOp::FromInt { signed } = op {
            let (from, value) = (shaped(lanes, Scalar::Int(self.width(operands[0][0]))), self.bits(&operands[0]));
            return self.cast(if signed { "sitofp" } else { "uitofp" }, &from, value, &ty);
        }
        let floats = if op == FloatOp::Scale { &operands[..1] } else { operands };
        let values: Vec<_> = floats.iter().map(|own| self.floats(own, format)).collect();
        let (a, b) = (&values[0], &values[values.len() - 1]);
        let arguments: Vec<_> = values.iter().map(|value| (&ty, value.as_str())).collect();
        let intrinsic = match op {
            FloatOp::Add | FloatOp::Mul | FloatOp::Div => {
                return self.emit(format!("f{} {ty} {a}, {b}", format!("{op:?}").to_lowercase()));
            }
            FloatOp::Less => return self.emit(format!("fcmp olt {ty} {a}, {b}")),
            FloatOp::Equal => return self.emit(format!("fcmp oeq {ty} {a}, {b}")),
            FloatOp::IsNan => return self.emit(format!("fcmp uno {ty} {a}, {a}")),
            FloatOp::Convert(to) if to.width() == format.width() => {
                let single = shaped(lanes, Scalar::Float(Format::F32));
                let widened = self.cast("fpext", &ty, a.clone(), &single);
                return self.cast("fptrunc", &single, widened, &shaped(lanes, Scalar::Float(to)));
            }
            FloatOp::Convert(to) => {
                let operation = if to.width() > format.width() { "fpext" } else { "fptrunc" };
                return self.cast(operation, &ty, a.clone(), &shaped(lanes, Scalar::Float(to)));
            }
            FloatOp::ToInt { signed, .. } => {
                return self.call(if signed { "fptosi.sat" } else { "fptoui.sat" }, &[result, &ty], result, &arguments);
            }
            FloatOp::Scale => {
                let (exponent, power) = (shaped(lanes, Scalar::Int(32)), self.bits(&operands[1]));
                return self.call("ldexp", &[&ty, &exponent], &ty, &[(&ty, a), (&exponent, &power)]);
            }
            FloatOp::Fma => "fma",
            FloatOp::Sqrt => "sqrt",
            FloatOp::Min => "minnum",
            FloatOp::Max => "maxnum",
            FloatOp::Round(Rounding::Down) => "floor",
            FloatOp::Round(Rounding::Up) => "ceil",
            FloatOp::Round(Rounding::TowardZero) => "trunc",
            FloatOp::Round(Rounding::NearestEven) => "roundeven",
            // No pattern can spell these, and the reader would say that it does not know the name.
            _ => "unspelled",
        };
        self.call(intrinsic, &[&ty], &ty, &arguments)
    }

    fn splat(&mut self, ty: &Type, bits: u128) -> String {
        let number = Dag::Number(Bv::new(ty.scalar().map_or(1, Scalar::width), bits));
        self.bits(&vec![&number; ty.count()])
    }

    fn binary(&mut self, op: Binary, operands: &[Vec<&Dag>], result: &Type) -> String {
        let width = self.width(operands[0][0]);
        let (ty, mut b) = (shaped(operands[0].len(), Scalar::Int(width)), self.bits(&operands[1]));
        let a = self.bits(&operands[0]);
        let is_small = |own: Vec<Bv>| own.iter().all(|amount| amount.bits() < width.into());
        if op.is_shift() && !self.constants(&operands[1]).is_some_and(is_small) {
            let mask = self.splat(&ty, (width.next_power_of_two() - 1).into());
            b = self.emit(format!("and {ty} {b}, {mask}"));
        }
        let name = format!("{op:?}").to_lowercase();
        match op {
            Binary::UMulHigh | Binary::SMulHigh => {
                let (wide, extension) =
                    (shaped(ty.count(), Scalar::Int(2 * width)), if op == Binary::SMulHigh { "sext" } else { "zext" });
                let [a, b] = [a, b].map(|factor| self.cast(extension, &ty, factor, &wide));
                let (product, amount) = (self.emit(format!("mul {wide} {a}, {b}")), self.splat(&wide, width.into()));
                let high = self.emit(format!("lshr {wide} {product}, {amount}"));
                self.cast("trunc", &wide, high, result)
            }
            _ if op.is_comparison() => self.emit(format!("icmp {name} {ty} {a}, {b}")),
            _ if name.ends_with("sat") || name.ends_with("min") || name.ends_with("max") => {
                self.call(&name.replace("sat", ".sat"), &[&ty], &ty, &[(&ty, &a), (&ty, &b)])
            }
            _ => self.emit(format!("{name} {ty} {a}, {b}")),
        }
    }

    fn concatenation(&mut self, high: &Dag, low: &Dag, ty: &Type) -> String {
        let (part, half) = (integer(self.width(low)), self.width(low));
        let is_sign = matches!(high, Dag::Node((Op::Binary(Binary::Ashr), _), own) if own[0] == *low && own[1] == Dag::Number(Bv::new(half, (half - 1).into())));
        if is_sign || matches!(high, Dag::Number(zero) if zero.bits() == 0) {
            let value = self.bits(&[low]);
            return self.cast(if is_sign { "sext" } else { "zext" }, &part, value, ty);
        }
        let pair = if half == 16 { self.bits(&[low, high]) } else { self.pair(low, high) };
        self.cast("bitcast", &shaped(2, Scalar::Int(half)), pair, ty)
    }

    fn pair(&mut self, low: &Dag, high: &Dag) -> String {
        let (element, [low, high]) = (integer(self.width(low)), [low, high].map(|half| self.bits(&[half])));
        let begun = self.emit(format!("insertelement <2 x {element}> poison, {element} {low}, i32 0"));
        self.emit(format!("insertelement <2 x {element}> {begun}, {element} {high}, i32 1"))
    }

    fn operation(&mut self, op: Op, operands: &[Vec<&Dag>], ty: &Type) -> String {
        match op {
            Op::Binary(op) => return self.binary(op, operands, ty),
            Op::Concat => return self.concatenation(operands[0][0], operands[1][0], ty),
            _ => {}
        }
        let from = shaped(ty.count(), Scalar::Int(self.width(operands[0][0])));
        let values: Vec<_> = operands.iter().map(|own| self.bits(own)).collect();
        let (a, flag) = (values[0].clone(), integer(1));
        let mut arguments: Vec<_> = values.iter().map(|value| (ty, value.as_str())).collect();
        let intrinsic = match op {
            Op::Unary(Unary::Not) => {
                let all = self.splat(ty, ones(ty.scalar().map_or(1, Scalar::width)));
                return self.emit(format!("xor {ty} {a}, {all}"));
            }
            Op::Ternary(Ternary::Select) => {
                return self.emit(format!("select {from} {a}, {ty} {}, {ty} {}", values[1], values[2]));
            }
            Op::Ternary(Ternary::Permute) => return self.call("amdgcn.perm", &[], ty, &arguments),
            Op::Extract(low) => {
                let moved = if low == 0 { a } else { self.emit(format!("lshr {from} {a}, {low}")) };
                return self.cast("trunc", &from, moved, ty);
            }
            Op::SignExtend => return self.cast("sext", &from, a, ty),
            Op::Unary(Unary::PopCount) => "ctpop",
            Op::Unary(Unary::Reverse) => "bitreverse",
            Op::Unary(count) => {
                arguments.push((&flag, "false"));
                if count == Unary::LeadingZeros { "ctlz" } else { "cttz" }
            }
            Op::Ternary(Ternary::FunnelLeft) => "fshl",
            _ => "fshr",
        };
        self.call(intrinsic, &[ty], ty, &arguments)
    }

    /// A result as registers hold it, with its type. A condition is 0 or 1.
    pub fn result(&mut self, dag: &Dag) -> (Type, String) {
        let (width, value) = (self.width(dag), self.bits(&[dag]));
        let ty = integer(if width == 1 { 32 } else { width });
        (ty.clone(), self.cast("zext", &integer(width), value, &ty))
    }
}

/// A rule for the scalar unit is a shader, which takes and returns integers in scalar registers.
pub fn function(example: &Example, results: &[Dag], attributes: &str) -> String {
    let mut writer = Writer::new(example);
    let mut values: Vec<_> = results.iter().map(|dag| writer.result(dag)).collect();
    let whole = Type::Struct { fields: values.iter().map(|(ty, _)| ty.clone()).collect(), packed: false };
    let (ty, result) = match values.len() {
        1 => values.remove(0),
        _ => {
            let insert = |all: String, (index, (ty, value)): (usize, &(Type, String))| {
                writer.emit(format!("insertvalue {whole} {all}, {ty} {value}, {index}"))
            };
            (whole.clone(), values.iter().enumerate().fold("poison".into(), insert))
        }
    };
    let (convention, bank) = if example.is_scalar { ("amdgpu_ps ", " inreg") } else { ("", "") };
    let parameters = example.parameters().into_iter().map(|index| &example.placeholders[index]);
    let parameters = parameters.map(|own| format!("i{}{bank} %{}", own.width, own.name)).join(", ");
    let (symbol, own, body) = (&example.symbol, example.attributes(), writer.body());
    format!("define {convention}{ty} @{symbol}({parameters}) {own}{attributes}{{\n{body}  ret {ty} {result}\n}}\n")
}
