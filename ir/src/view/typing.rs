//! The operation that each simple opcode stands for, and the types that each opcode takes.

use crate::function::operation::{Arithmetic, Cast, Comparison, Literal, Operand, Operation, Source};
use crate::program::{Opcode, Predicate};
use crate::types::{Scalar, Type};
use lanesmith_bits::Binary;

/// The operation of an opcode that has no details.
pub(super) fn simple_operation(opcode: Opcode) -> Option<Operation> {
    use Operation::{Float, Integer};
    Some(match opcode {
        Opcode::Add => Integer(Binary::Add),
        Opcode::Sub => Integer(Binary::Sub),
        Opcode::Mul => Integer(Binary::Mul),
        Opcode::UDiv => Integer(Binary::UDiv),
        Opcode::SDiv => Integer(Binary::SDiv),
        Opcode::URem => Integer(Binary::URem),
        Opcode::SRem => Integer(Binary::SRem),
        Opcode::Shl => Integer(Binary::Shl),
        Opcode::LShr => Integer(Binary::Lshr),
        Opcode::AShr => Integer(Binary::Ashr),
        Opcode::And => Integer(Binary::And),
        Opcode::Or => Integer(Binary::Or),
        Opcode::Xor => Integer(Binary::Xor),
        Opcode::FAdd => Float(Arithmetic::Add),
        Opcode::FSub => Float(Arithmetic::Subtract),
        Opcode::FMul => Float(Arithmetic::Multiply),
        Opcode::FDiv => Float(Arithmetic::Divide),
        Opcode::FNeg => Float(Arithmetic::Negate),
        Opcode::Trunc | Opcode::ZExt | Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr => {
            Operation::Cast(Cast::Resize)
        }
        Opcode::SExt => Operation::Cast(Cast::SignExtend),
        Opcode::FpTrunc | Opcode::FpExt => Operation::Cast(Cast::FloatResize),
        Opcode::FpToSi | Opcode::FpToUi => Operation::Cast(Cast::FloatToInt { signed: opcode == Opcode::FpToSi }),
        Opcode::SiToFp | Opcode::UiToFp => Operation::Cast(Cast::IntToFloat { signed: opcode == Opcode::SiToFp }),
        Opcode::AddrSpaceCast => Operation::Cast(Cast::AddressSpace),
        Opcode::BitCast => Operation::Bitcast,
        Opcode::Select => Operation::Select,
        Opcode::Freeze => Operation::Freeze,
        Opcode::ExtractElement => Operation::ExtractElement,
        Opcode::InsertElement => Operation::InsertElement,
        Opcode::ShuffleVector => Operation::Shuffle,
        _ => return None,
    })
}

/// `None` if the opcode does not have this predicate.
pub(super) fn comparison(opcode: Opcode, predicate: Predicate) -> Option<Operation> {
    use Predicate::*;
    /// Each float predicate stands at the index whose bits say which relations it accepts.
    const FLOAT: [Predicate; 16] = [False, Olt, Oeq, Ole, Ogt, One, Oge, Ord, Uno, Ult, Ueq, Ule, Ugt, Une, Uge, True];
    if opcode == Opcode::FCmp {
        return FLOAT.iter().position(|known| *known == predicate).map(|mask| Operation::FloatCompare(mask as u8));
    }
    let order = if matches!(predicate, Slt | Sle | Sgt | Sge) { Binary::Slt } else { Binary::Ult };
    let (op, swapped, negated) = match predicate {
        Eq | Ne => (Binary::Eq, false, predicate == Ne),
        Ult | Slt => (order, false, false),
        Ugt | Sgt => (order, true, false),
        Ule | Sle => (order, true, true),
        Uge | Sge => (order, false, true),
        _ => return None,
    };
    Some(Operation::IntegerCompare(Comparison { op, swapped, negated }))
}

fn is_valid_cast(opcode: Opcode, from: Scalar, to: Scalar) -> bool {
    use {Opcode::*, Scalar::*};
    match (opcode, from, to) {
        (Trunc, Int(_), Int(_)) | (FpTrunc, Float(_), Float(_)) => from.width() > to.width(),
        (ZExt | SExt, Int(_), Int(_)) | (FpExt, Float(_), Float(_)) => from.width() < to.width(),
        (PtrToInt | PtrToAddr, Pointer(_), Int(_)) | (IntToPtr, Int(_), Pointer(_)) => true,
        (FpToSi | FpToUi, Float(_), Int(_)) | (SiToFp | UiToFp, Int(_), Float(_)) => true,
        other => matches!(other, (AddrSpaceCast, Pointer(_), Pointer(_))),
    }
}

/// The evaluator relies on this check, for read and for built instructions alike.
pub(super) fn is_well_typed(opcode: Opcode, operation: &Operation, operands: &[Operand], result: &Type) -> bool {
    use Scalar::{Float, Int, Pointer};
    let is_index = |operand: &Operand| matches!(operand.ty, Type::Scalar(Int(_)));
    let is_pointer = |operand: &Operand| matches!(operand.ty, Type::Scalar(Pointer(_)));
    let bits = |ty: &Type| ty.element_width() as usize * ty.count();
    let from = operands.first().and_then(|operand| operand.ty.scalar());
    let compares = |a: &Operand, b: &Operand| a.ty == b.ty && *result == a.ty.with_scalar(Int(1));
    let keeps_type = |operands: &[Operand]| operands.iter().all(|operand| operand.ty == *result);
    match (operation, operands) {
        (Operation::Integer(_), [_, _]) => matches!(from, Some(Int(_))) && keeps_type(operands),
        (Operation::Float(arithmetic), _) => {
            let count = if *arithmetic == Arithmetic::Negate { 1 } else { 2 };
            operands.len() == count && matches!(from, Some(Float(_))) && keeps_type(operands)
        }
        (Operation::IntegerCompare(_), [a, b]) => matches!(from, Some(Int(_) | Pointer(_))) && compares(a, b),
        (Operation::FloatCompare(_), [a, b]) => matches!(from, Some(Float(_))) && compares(a, b),
        (Operation::Bitcast, [value]) => bits(result) > 0 && bits(&value.ty) == bits(result),
        (Operation::Cast(_), [value]) => from
            .zip(result.scalar())
            .is_some_and(|(from, to)| value.ty.with_scalar(to) == *result && is_valid_cast(opcode, from, to)),
        (Operation::Freeze, [_]) => keeps_type(operands),
        (Operation::Select, [condition, _, _]) => {
            keeps_type(&operands[1..]) && [Type::int(1), result.with_scalar(Int(1))].contains(&condition.ty)
        }
        (Operation::ExtractElement, [vector, index]) => {
            vector.ty.is_vector() && vector.ty.element() == *result && is_index(index)
        }
        (Operation::InsertElement, [vector, element, index]) => {
            result.is_vector() && vector.ty == *result && element.ty == result.element() && is_index(index)
        }
        (Operation::Shuffle, [a, b, mask]) => {
            let in_range =
                |literal: &Literal| !matches!(literal, Literal::Bits(index) if *index >= 2 * a.ty.count() as u128);
            let is_mask =
                mask.ty.is_vector() && matches!(&mask.source, Source::Constant(lanes) if lanes.iter().all(in_range));
            a.ty.is_vector() && a.ty == b.ty && is_mask && *result == mask.ty.with_element(a.ty.element())
        }
        (Operation::Load { .. }, [address]) | (Operation::Store { .. }, [_, address]) => is_pointer(address),
        (Operation::Address { .. }, [_, indices @ ..]) => {
            let is_integer = |index: &Operand| matches!(index.ty.scalar(), Some(Int(_)));
            let has_lanes = |operand: &Operand| [1, result.count()].contains(&operand.ty.count());
            matches!(from, Some(Pointer(_)))
                && from == result.scalar()
                && indices.iter().all(is_integer)
                && operands.iter().all(has_lanes)
        }
        // The indices of a member are checked where they are followed, and an intrinsic is checked when it is evaluated.
        (Operation::ExtractValue(_) | Operation::InsertValue(_) | Operation::Intrinsic(_), _) => true,
        _ => false,
    }
}
