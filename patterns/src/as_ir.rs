//! A term of the word graph as an LLVM function without poison, which the backend, the search and llc all take.

use lanesmith_bits::{Binary, FloatOp, Format, Op, Role, Term, Ternary, Word, define};
use lanesmith_ir::program::{Attribute, Opcode, Operand, Value};
use lanesmith_ir::{Builder, Procedure, Type};

/// The function `@f`, with a parameter for each of the variables `inputs`. Known upper bits of an input become
/// `zeroext` or `signext`, and a uniform input is `inreg`. `None` if IR lacks one of the operations.
pub fn as_procedure(inputs: &[Term], result: Term) -> Option<Procedure> {
    let spelled_out = Term::fold(&[result], |term, operands| match term.op() {
        _ if operands.is_empty() => term,
        op @ Op::Ternary(Ternary::Permute) => define(op, operands).unwrap_or(term),
        op => Term::apply(op, term.width(), operands),
    });
    let mut ir = Builder::new("f");
    let arguments: Vec<_> = inputs.iter().enumerate().map(|(index, &input)| parameter(&mut ir, index, input)).collect();
    let mut returned = Term::fold(&spelled_out, |term, operands: &[Option<Operand>]| {
        let ty = Type::int(term.width());
        match (inputs.iter().position(|&input| input == term), term.value()) {
            (Some(index), _) => Some(arguments[index].clone()),
            (_, Some(value)) => Some(Operand::integer(&ty, value.signed())),
            _ if operands.is_empty() => term.has_role(Role::UndefinedContents).then(|| Operand::new(ty, Value::Undef)),
            _ => operation(&mut ir, term, &operands.iter().map(Option::as_ref).collect::<Option<Vec<_>>>()?),
        }
    });
    Some(ir.finish(Some(returned.pop()??)))
}

/// Adds the parameter for an input, and gives its value at full width.
fn parameter(ir: &mut Builder, index: usize, input: Term) -> Operand {
    let (width, zeros, signs) = (input.width(), input.known().leading_zeros(), input.sign_bits() - 1);
    let (spare, extension) = if zeros > 0 { (zeros, "zeroext") } else { (signs, "signext") };
    let bits = if spare == width { width } else { width - spare };
    let words = (!input.is_per_lane()).then_some("inreg").into_iter().chain((bits < width).then_some(extension));
    let parameter = ir.parameter(&format!("x{index}"), Type::int(bits), words.map(Attribute::word).collect());
    ir.cast(Opcode::extension(zeros == 0), &parameter, &Type::int(width))
}

fn operation(ir: &mut Builder, term: Term, operands: &[&Operand]) -> Option<Operand> {
    let (width, ty, a, b) = (term.width(), Type::int(term.width()), operands[0], operands[operands.len() - 1]);
    Some(match term.op() {
        Op::Unary(op) => ir.word_unary(op, a),
        Op::Binary(Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem) => return None,
        Op::Binary(op) if op.is_shift() => {
            width.is_power_of_two().then_some(())?;
            let amount = match term.operand(1).value() {
                Some(amount) => Operand::integer(&ty, (amount.bits() % u128::from(width)) as i128),
                None => ir.binary_with(Opcode::And, b, width - 1),
            };
            ir.word_binary(op, a, &amount)
        }
        Op::Binary(op) => ir.word_binary(op, a, b),
        Op::Ternary(op) => ir.word_ternary(op, [a, operands[1], b]),
        Op::Extract(low) => ir.field(a, low.into(), &ty),
        Op::SignExtend => ir.cast(Opcode::SExt, a, &ty),
        Op::Concat if term.operand(0).is_constant(0) => ir.cast(Opcode::ZExt, b, &ty),
        Op::Concat => {
            let [high, low] = [a, b].map(|part| ir.cast(Opcode::ZExt, part, &ty));
            let high = ir.binary_with(Opcode::Shl, &high, b.ty.element_width());
            ir.binary(Opcode::Or, &high, &low)
        }
        Op::Float(op, format) => float(ir, op, format, operands).map(|value| ir.cast(Opcode::BitCast, &value, &ty))?,
        Op::Constant | Op::Variable(_) => return None,
    })
}

fn float(ir: &mut Builder, op: FloatOp, format: Format, operands: &[&Operand]) -> Option<Operand> {
    let typed = |(index, &bits): (usize, &&Operand)| match (op, index) {
        (FloatOp::FromInt { .. }, _) | (FloatOp::Scale, 1) => bits.clone(),
        _ => ir.cast(Opcode::BitCast, bits, &Type::float(format)),
    };
    let operands: Vec<_> = operands.iter().enumerate().map(typed).collect();
    ir.word_float(op, format, &Vec::from_iter(&operands))
}
