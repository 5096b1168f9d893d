//! Builds the dags of an example as IR, in the way that a front end would: floats as floats, pairs as vectors.

use crate::export::ExportError;
use crate::export::example::Example;
use itertools::Itertools;
use lanesmith_bits::{Binary, Bv, FloatOp, Format, Op};
use lanesmith_ir::program::{Attribute, Opcode, Operand, Value};
use lanesmith_ir::{Builder, Function, Procedure, Scalar, Type};
use lanesmith_patterns::Dag;
use std::collections::HashMap;

pub struct Writer<'e> {
    example: &'e Example,
    pub ir: Builder,
    /// The value of each placeholder that is not a constant, by its index.
    pub inputs: HashMap<usize, Operand>,
}

fn shaped(lanes: usize, scalar: Scalar) -> Type {
    if lanes == 1 { Type::Scalar(scalar) } else { Type::Vector(lanes as u32, scalar) }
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
    /// Begins a function that has the example's float mode.
    pub fn new(example: &'e Example, name: &str) -> Self {
        let mut ir = Builder::new(name).reusing_results();
        ir.procedure.attributes = example.attributes();
        Self { example, ir, inputs: HashMap::new() }
    }

    /// Begins the example's own function. A rule for the scalar unit is a shader, which takes and returns integers in
    /// scalar registers.
    pub fn with_parameters(example: &'e Example) -> Self {
        let mut writer = Self::new(example, &example.symbol);
        writer.ir.procedure.convention = example.is_scalar.then(|| "amdgpu_ps".into());
        for index in example.parameters() {
            let (placeholder, bank) =
                (&example.placeholders[index], example.is_scalar.then(|| Attribute::word("inreg")));
            let parameter = writer.ir.parameter(&placeholder.name, Type::int(placeholder.width), Vec::from_iter(bank));
            writer.inputs.insert(index, parameter);
        }
        writer
    }

    fn width(&self, dag: &Dag) -> u32 {
        dag.width(&self.example.placeholders)
    }

    fn constants(&self, lanes: &[&Dag]) -> Option<Vec<Bv>> {
        lanes.iter().map(|lane| self.example.is_constant(lane).then(|| self.example.value_of(lane))).collect()
    }

    /// The operation that all lanes share, if there is one, with the lanes of each of its operands.
    fn common<'d>(&self, lanes: &[&'d Dag]) -> Option<(Op, Vec<Vec<&'d Dag>>)> {
        let Dag::Node(operator, first) = lanes[0] else { return None };
        let operands = |index: usize| lanes.iter().map(|lane| &lane.operands()[index]).collect::<Vec<_>>();
        let is_alike = lanes.iter().all(|lane| matches!(lane, Dag::Node(other, _) if other == operator));
        let all: Vec<_> = (0..if is_alike { first.len() } else { 0 }).map(operands).collect();
        let is_even = all.iter().all(|lanes| lanes.iter().map(|lane| self.width(lane)).all_equal());
        (is_alike && is_even).then_some((operator.0, all))
    }

    /// The lanes as integers. Several lanes, lowest first, give a vector.
    pub fn bits(&mut self, lanes: &[&Dag]) -> Operand {
        let ty = shaped(lanes.len(), Scalar::Int(self.width(lanes[0])));
        if let Some(values) = self.constants(lanes) {
            return Operand::integers(&ty, |lane| values[lane].signed());
        }
        match (lanes, self.common(lanes)) {
            ([Dag::Placeholder(index)], _) if self.inputs.contains_key(index) => self.inputs[index].clone(),
            ([Dag::Placeholder(_) | Dag::Undefined], _) => Operand::new(ty, Value::Undef),
            ([Dag::Node((Op::Extract(0), half), low), Dag::Node((Op::Extract(start), _), high)], _)
                if low == high && u32::from(*start) == *half && *half >= 16 && self.width(&low[0]) == 2 * half =>
            {
                let whole = self.bits(&[&low[0]]);
                self.ir.cast(Opcode::BitCast, &whole, &ty)
            }
            (_, Some((Op::Float(op, format), operands))) => {
                let value = self.float_operation(op, format, &operands);
                self.ir.cast(Opcode::BitCast, &value, &ty)
            }
            (_, Some((op, operands))) if lanes.len() == 1 || !matches!(op, Op::Extract(_) | Op::Concat) => {
                self.operation(op, &operands, &ty)
            }
            _ => lanes.iter().zip(0..).fold(Operand::poison(&ty), |vector, (lane, index)| {
                let value = self.bits(&[lane]);
                self.ir.insert_lane(&vector, &value, index)
            }),
        }
    }

    /// The lanes as floats. A change of the sign bit becomes `fneg` or `fabs`.
    pub fn floats(&mut self, lanes: &[&Dag], format: Format) -> Operand {
        let sign = 1 << (format.width() - 1);
        match self.common(lanes).filter(|_| self.constants(lanes).is_none()) {
            Some((Op::Float(op, from), operands)) if format_of(lanes[0]) == Some(format) => {
                return self.float_operation(op, from, &operands);
            }
            Some((Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)), operands)) => {
                let mask = if op == Binary::And { sign - 1 } else { sign };
                if self.constants(&operands[1]).is_some_and(|masks| masks.iter().all(|value| value.bits() == mask)) {
                    let mut value = self.floats(&operands[0], format);
                    if op != Binary::Xor {
                        value = self.ir.overloaded("fabs", &[&value]);
                    }
                    return if op == Binary::And { value } else { self.ir.apply(Opcode::FNeg, &[&value]) };
                }
            }
            _ => {}
        }
        let bits = self.bits(lanes);
        self.ir.cast(Opcode::BitCast, &bits, &shaped(lanes.len(), Scalar::Float(format)))
    }

    fn float_operation(&mut self, op: FloatOp, format: Format, operands: &[Vec<&Dag>]) -> Operand {
        let value = |(index, lanes): (usize, &Vec<&Dag>)| match (op, index) {
            (FloatOp::FromInt { .. }, _) | (FloatOp::Scale, 1) => self.bits(lanes),
            _ => self.floats(lanes, format),
        };
        let values: Vec<_> = operands.iter().enumerate().map(value).collect();
        let (values, float) = (Vec::from_iter(&values), |format| shaped(operands[0].len(), Scalar::Float(format)));
        self.ir.word_float(op, format, &values).unwrap_or_else(|| match op {
            FloatOp::Convert(to) => {
                let widened = self.ir.cast(Opcode::FpExt, values[0], &float(Format::F32));
                self.ir.cast(Opcode::FpTrunc, &widened, &float(to))
            }
            // No pattern can spell the other operations, so the example gets an intrinsic that has no meaning.
            _ => self.ir.overloaded("unspelled", &values),
        })
    }

    fn binary(&mut self, op: Binary, operands: &[Vec<&Dag>]) -> Operand {
        let (width, mut b, a) = (self.width(operands[0][0]), self.bits(&operands[1]), self.bits(&operands[0]));
        let are_small = |amounts: Vec<Bv>| amounts.iter().all(|amount| amount.bits() < width.into());
        if op.is_shift() && !self.constants(&operands[1]).is_some_and(are_small) {
            b = self.ir.binary_with(Opcode::And, &b, width.next_power_of_two() - 1);
        }
        self.ir.word_binary(op, &a, &b)
    }

    fn concatenation(&mut self, high: &Dag, low: &Dag, ty: &Type) -> Operand {
        let half = self.width(low);
        let top_bit = Dag::Number(Bv::new(half, (half - 1).into()));
        let is_sign =
            matches!(high, Dag::Node((Op::Binary(Binary::Ashr), _), shift) if shift[0] == *low && shift[1] == top_bit);
        if is_sign || matches!(high, Dag::Number(zero) if zero.bits() == 0) {
            let value = self.bits(&[low]);
            return self.ir.cast(Opcode::extension(is_sign), &value, ty);
        }
        let pair = if half == 16 { self.bits(&[low, high]) } else { self.pair(low, high) };
        self.ir.cast(Opcode::BitCast, &pair, ty)
    }

    fn pair(&mut self, low: &Dag, high: &Dag) -> Operand {
        let [low, high] = [low, high].map(|half| self.bits(&[half]));
        let begun = self.ir.insert_lane(&Operand::poison(&Type::vector(2, false, low.ty.clone())), &low, 0);
        self.ir.insert_lane(&begun, &high, 1)
    }

    fn operation(&mut self, op: Op, operands: &[Vec<&Dag>], ty: &Type) -> Operand {
        match op {
            Op::Binary(op) => return self.binary(op, operands),
            Op::Concat => return self.concatenation(operands[0][0], operands[1][0], ty),
            _ => {}
        }
        let values: Vec<_> = operands.iter().map(|lanes| self.bits(lanes)).collect();
        match op {
            Op::Unary(op) => self.ir.word_unary(op, &values[0]),
            Op::Ternary(op) => self.ir.word_ternary(op, [&values[0], &values[1], &values[2]]),
            Op::Extract(low) => self.ir.field(&values[0], low.into(), ty),
            _ => self.ir.cast(Opcode::SExt, &values[0], ty),
        }
    }

    /// A result as registers hold it. A condition becomes 0 or 1.
    pub fn result(&mut self, dag: &Dag) -> Operand {
        let (width, value) = (self.width(dag), self.bits(&[dag]));
        self.ir.cast(Opcode::ZExt, &value, &Type::int(if width == 1 { 32 } else { width }))
    }
}

impl Example {
    /// The example as a function that returns its source.
    pub fn procedure(&self) -> Procedure {
        self.returning(std::slice::from_ref(&self.source))
    }

    /// The view of a function that has the example's parameters and returns these results.
    pub fn function(&self, results: &[Dag]) -> Result<Function, ExportError> {
        Function::of(&self.returning(results)).map_err(ExportError::InvalidExample)
    }

    fn returning(&self, results: &[Dag]) -> Procedure {
        let mut writer = Writer::with_parameters(self);
        let values: Vec<_> = results.iter().map(|dag| writer.result(dag)).collect();
        let returned = values.iter().exactly_one().cloned().unwrap_or_else(|_| {
            let empty = Operand::poison(&Type::of_fields(values.iter().map(|value| value.ty.clone()).collect_vec()));
            values.iter().zip(0..).fold(empty, |whole, (value, index)| writer.ir.insert_member(&whole, value, index))
        });
        writer.ir.finish(Some(returned))
    }
}
