//! A term as an LLVM function, and the terms that such a function states well.

use lanesmith_bits::{FloatOp, Op, Term, Ternary};
use lanesmith_ir::program::{LocalId, Opcode, Operand, Value};
use lanesmith_ir::{Builder, Name, Procedure, Type};
use lanesmith_patterns::as_procedure;
use std::collections::HashMap;

/// Whether the term's IR has exactly one result for each input. An operation that may give a NaN has several.
pub fn is_exact(root: Term) -> bool {
    Term::reachable(&[root]).iter().all(|term| match term.op() {
        Op::Float(op, _) => {
            use FloatOp::*;
            matches!(op, FromInt { .. } | ToInt { .. } | Less | Equal | IsNan)
        }
        op => op != Op::Ternary(Ternary::Permute),
    })
}

/// Whether the term is float operations that IR has, without any case distinction around them.
pub fn is_plain_arithmetic(root: Term) -> bool {
    let operations = || Term::reachable(&[root]).into_iter().map(|term| term.op());
    operations().any(|op| matches!(op, Op::Float(..)))
        && operations().all(|op| match op {
            Op::Float(op, _) => {
                use FloatOp::*;
                matches!(op, Add | Mul | Fma | Min | Max | Scale | Convert(_) | FromInt { .. } | ToInt { .. })
            }
            op => !matches!(op, Op::Ternary(_)),
        })
}

/// `None` if IR lacks one of the operations.
pub fn procedure(name: &str, arguments: &[Term], result: Term) -> Option<Procedure> {
    let mut procedure = as_procedure(arguments, result)?.renamed(name);
    for (parameter, argument) in procedure.parameters.iter().zip(arguments) {
        procedure.locals[parameter.local.index()] = Name::new(&argument.variable()?.name);
    }
    Some(procedure)
}

/// The procedure with the bits of its result cast to another type.
pub fn returning(mut procedure: Procedure, ty: &Type) -> Option<Procedure> {
    let returned = procedure.blocks.last_mut()?.instructions.pop()?.operands.pop()?;
    let mut ir = Builder::resume(procedure);
    let cast = ir.cast(Opcode::BitCast, &returned, ty);
    Some(ir.finish(Some(cast)))
}

/// The procedure with `fneg` and `llvm.fabs` for the logic on the sign of each float operand, as a front end has them.
pub fn with_sign_operations(mut procedure: Procedure) -> Procedure {
    let instructions = std::mem::take(&mut procedure.blocks[0].instructions);
    let (mut ir, mut results) = (Builder::resume(procedure), HashMap::<LocalId, Operand>::new());
    for mut instruction in instructions {
        for operand in &mut instruction.operands {
            *operand = local(operand).and_then(|id| results.get(&id)).unwrap_or(operand).clone();
        }
        let id = instruction.result;
        let result = match instruction.opcode == Opcode::BitCast && instruction.ty.format().is_some() {
            true => as_float(&mut ir, &instruction.operands[0], &instruction.ty),
            false => ir.push(instruction),
        };
        results.extend(id.map(|id| (id, result)));
    }
    ir.procedure
}

fn local(operand: &Operand) -> Option<LocalId> {
    if let Value::Local(id) = operand.value { Some(id) } else { None }
}

fn as_float(ir: &mut Builder, bits: &Operand, ty: &Type) -> Operand {
    let definition = local(bits).and_then(|id| ir.instructions().iter().find(|earlier| earlier.result == Some(id)));
    let other_operand = |opcode, constant: i128| {
        let operands = &definition.filter(|definition| definition.opcode == opcode)?.operands;
        let position =
            operands.iter().position(|operand| operand.value == Operand::integer(&bits.ty, constant).value)?;
        Some(operands[1 - position].clone())
    };
    let sign = 1_i128 << (ty.element_width() - 1);
    match (other_operand(Opcode::Xor, -sign), other_operand(Opcode::And, sign - 1)) {
        (Some(inner), _) => {
            let inner = as_float(ir, &inner, ty);
            ir.apply(Opcode::FNeg, &[&inner])
        }
        (_, Some(inner)) => {
            let inner = as_float(ir, &inner, ty);
            ir.overloaded("fabs", &[&inner])
        }
        _ => ir.cast(Opcode::BitCast, bits, ty),
    }
}
