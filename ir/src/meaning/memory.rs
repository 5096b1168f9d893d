//! Addresses, loads and stores, in terms of the host's bytes.

use super::element::{Element, Value, any_poison};
use super::evaluator::Evaluator;
use super::host::{Access, HostError, Origin};
use super::{integer, vector};
use crate::function::operation::{Instruction, Operation};
use crate::problem::Problem;
use crate::program::Flags;
use crate::types::{Scalar, Type};
use lanesmith_bits::{Binary, Role, Term, Word};

/// The bytes of a scalar or vector. The last byte is short if the bits do not fill it.
pub fn to_bytes<W: Word>(elements: &[Element<W>]) -> Vec<Element<W>> {
    vector::regroup(elements, 8)
}

/// The scalars of a value of type `ty` that starts at the first of these bytes.
pub fn from_bytes<W: Word>(bytes: &[Element<W>], ty: &Type) -> Vec<Element<W>> {
    let member = |(offset, member): (u64, &Type)| {
        let member_bytes = &bytes[offset as usize..][..member.store_size() as usize];
        vector::regroup(member_bytes, member.scalar().map_or(8, Scalar::width)).into_iter().take(member.count())
    };
    ty.members().into_iter().flat_map(member).collect()
}

pub(super) fn address<W: Word>(flags: Flags, operands: &[Element<W>], strides: &[u64], offset: u64) -> Element<W> {
    let base = operands[0].bits;
    let width = base.width();
    let (signed, unsigned) = (flags.contains(Flags::NUSW), flags.contains(Flags::NUW));
    let (mut total, mut poison) = (base.of(offset.into()), any_poison(base, operands));
    for (index, &stride) in operands[1..].iter().zip(strides) {
        let (index, stride) = (index.bits.sext(index.bits.width().max(width)).low(width), base.of(stride.into()));
        for (wanted, signed) in [(signed, true), (unsigned, false)] {
            if wanted {
                poison = poison | integer::overflows(Binary::Mul, index, stride, signed);
            }
        }
        total = total + index * stride;
    }
    let bits = base + total;
    // With one index the total is that index's offset, so its sign says which way the address moves.
    let wraps = || (bits.ult(base) ^ total.sign()) & base.truth(strides.len() + usize::from(offset != 0) <= 1);
    Element {
        bits,
        poison: poison | flags.guard(Flags::NUSW, base, wraps) | flags.guard(Flags::NUW, base, || bits.ult(base)),
    }
}

impl<'p> Evaluator<'p, '_> {
    pub(super) fn access(&mut self, instruction: &Instruction, operands: &[Value<'p>]) -> Result<Value<'p>, Problem> {
        let refused = |error: HostError| instruction.place.unsupported(error.to_string());
        let (pointer, stored) = (operands[operands.len() - 1][0], operands.len() == 2);
        let Some(Scalar::Pointer(address_space)) = instruction.operands[operands.len() - 1].ty.scalar() else {
            unreachable!("the view checks that an address is a pointer")
        };
        let (volatile, invariant, alignment) = match instruction.operation {
            Operation::Load { volatile, invariant, alignment } => (volatile, invariant, alignment),
            Operation::Store { volatile, alignment } => (volatile, false, alignment),
            _ => unreachable!("only loads and stores access memory"),
        };
        let ty = if stored { &instruction.operands[0].ty } else { &instruction.ty };
        let (mut address, origin) = (pointer.bits, self.origin(&instruction.operands[operands.len() - 1]));
        let choices: Vec<_> =
            Term::variables(&[address]).into_iter().filter(|variable| variable.has_role(Role::Choice)).collect();
        if origin == Origin::Undef {
            address = Term::substitute(&[address], &choices.iter().map(|&choice| (choice, choice.of(0))).collect())[0];
        } else if choices.is_empty() {
            self.undefined_if(pointer.poison | !(address & address.of(i128::from(alignment) - 1)).is_zero());
        } else {
            return Err(instruction
                .place
                .unsupported("an address that depends on `undef`, `freeze` or the bits of a NaN"));
        }
        let is_generic = self.is_generic(&instruction.operands[operands.len() - 1]);
        let inbounds_bases =
            if is_generic { self.inbounds_bases(&instruction.operands[operands.len() - 1]) } else { Vec::new() };
        let aliasing = instruction.attributes.as_ref().and_then(|attributes| attributes.aliasing.as_deref());
        let access = Access {
            place: instruction.place,
            name: instruction.name.bare(),
            ty,
            origin,
            address_space,
            address,
            is_poison: pointer.poison.is_constant(1),
            size: ty.store_size(),
            alignment,
            volatile,
            invariant: invariant
                || aliasing.is_some_and(|known| known.tag.as_ref().is_some_and(|tag| tag.is_constant && !stored)),
            aliasing,
            is_generic,
            inbounds_bases: &inbounds_bases,
        };
        if access.size == 0 {
            return Ok(Vec::new());
        }
        if !stored {
            let bytes = self.host.load(access).map_err(refused)?;
            let mut value = from_bytes(&bytes, ty);
            // Only a store of the same type gives such a value, and LLVM fills its last byte with zeros.
            let used = ty.scalar().map_or(0, |scalar| scalar.width() * ty.count() as u32 % 8);
            let padding = bytes[bytes.len() - 1].bits.high(8 - used);
            if used != 0 && !Term::variables(&[padding]).iter().any(|variable| variable.has_role(Role::Choice)) {
                value.iter_mut().for_each(|element| *element = element.poisoned_if(!padding.is_zero()));
            }
            return Ok(value);
        }
        let padding = Element { bits: self.pool.constant(8, 0), poison: self.pool.truth(true) };
        let (mut bytes, mut rest) = (vec![padding; access.size as usize], operands[0].as_slice());
        for (offset, member) in ty.members() {
            let (elements, later) = rest.split_at(member.count());
            for (slot, byte) in bytes[offset as usize..].iter_mut().zip(to_bytes(elements)) {
                let spare = 8 - byte.bits.width();
                let is_free = spare > 0 && matches!(member, Type::Vector(..));
                let bits = if is_free { self.choice("padding", spare).concat(byte.bits) } else { byte.bits.zext(8) };
                *slot = Element { bits, poison: byte.poison };
            }
            rest = later;
        }
        self.host.store(access, bytes).map(|()| Vec::new()).map_err(refused)
    }
}
