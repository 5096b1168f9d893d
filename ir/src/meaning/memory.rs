//! Addresses, loads and stores, in terms of the host's bytes.

use super::{Element, Evaluator, Value, any_poison, integer, vector};
use crate::function::{Flags, Instruction, Operation};
use crate::{Place, Scalar, Type};
use lanesmith_bits::{Binary, Term, Word};

#[derive(Clone, Copy, Debug)]
pub struct Access<'p> {
    pub place: Place,
    pub address_space: u32,
    pub address: Term<'p>,
    pub size: u64,
    pub alignment: u64,
    pub volatile: bool,
    /// No store of this function changes these bytes.
    pub invariant: bool,
}

/// The bytes of a scalar or vector. The last one is short if the bits do not fill it.
pub fn to_bytes<W: Word>(elements: &[Element<W>]) -> Vec<Element<W>> {
    vector::regroup(elements, 8)
}

/// The scalars of a value of type `ty` that starts at the first of these bytes.
pub fn from_bytes<W: Word>(bytes: &[Element<W>], ty: &Type) -> Vec<Element<W>> {
    let member = |(offset, member): (u64, &Type)| {
        let own = &bytes[offset as usize..][..member.store_size() as usize];
        vector::regroup(own, member.scalar().map_or(8, Scalar::width)).into_iter().take(member.count())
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
    pub(super) fn access(&mut self, instruction: &Instruction, operands: &[Value<'p>]) -> Result<Value<'p>, String> {
        let (pointer, stored) = (operands[operands.len() - 1][0], operands.len() == 2);
        let Some(Scalar::Pointer(address_space)) = instruction.operands[operands.len() - 1].ty.scalar() else {
            unreachable!("the reader checks that an address is a pointer")
        };
        let (volatile, invariant, alignment) = match instruction.operation {
            Operation::Load { volatile, invariant, alignment } => (volatile, invariant, alignment),
            Operation::Store { volatile, alignment } => (volatile, false, alignment),
            _ => unreachable!("only loads and stores access memory"),
        };
        let ty = if stored { &instruction.operands[0].ty } else { &instruction.ty };
        let address = pointer.bits;
        self.undefined_if(pointer.poison | !(address & address.of(i128::from(alignment) - 1)).is_zero());
        let access = Access {
            place: instruction.place,
            address_space,
            address,
            size: ty.store_size(),
            alignment,
            volatile,
            invariant,
        };
        if access.size == 0 {
            return Ok(Vec::new());
        }
        if !stored {
            return Ok(from_bytes(&self.host.load(access)?, ty));
        }
        let padding = Element { bits: self.pool.constant(8, 0), poison: self.pool.truth(true) };
        let (mut bytes, mut rest) = (vec![padding; access.size as usize], operands[0].as_slice());
        for (offset, member) in ty.members() {
            let (own, later) = rest.split_at(member.count());
            for (slot, byte) in bytes[offset as usize..].iter_mut().zip(to_bytes(own)) {
                let spare = 8 - byte.bits.width();
                let bits = if spare == 0 { byte.bits } else { self.choice("padding", spare).concat(byte.bits) };
                *slot = Element { bits, poison: byte.poison };
            }
            rest = later;
        }
        self.host.store(access, bytes).map(|()| Vec::new())
    }
}
