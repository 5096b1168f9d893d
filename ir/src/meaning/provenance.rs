//! Finds where a pointer points, from the instructions that made it.

use super::evaluator::Evaluator;
use super::host::Origin;
use crate::function::operation::{Cast, Literal, Operand, Operation, Source};
use crate::function::signature::Convention;
use crate::program::Flags;
use crate::types::Scalar;
use lanesmith_bits::Term;
use rustc_hash::FxHashSet;

const FLAT: u32 = 0;
const GLOBAL: u32 = 1;
const CONSTANT: u32 = 4;
/// A longer chain of `inbounds` offsets is followed no further, so that a function takes linear time.
const MAX_BASES: usize = 64;

fn space_of(operand: &Operand) -> Option<u32> {
    if let Some(Scalar::Pointer(space)) = operand.ty.scalar() { Some(space) } else { None }
}

impl<'p> Evaluator<'p, '_> {
    pub(super) fn origin(&self, pointer: &Operand) -> Origin {
        let mut source = &pointer.source;
        loop {
            let index = match source {
                Source::Constant(literals) if matches!(literals[..], [Literal::Undef]) => return Origin::Undef,
                Source::Constant(_) => return Origin::Other,
                Source::Value(index) => *index,
            };
            let Some(producer) = self.producer(index) else { return Origin::Parameter(index) };
            match producer.operation {
                Operation::Address { .. } | Operation::Bitcast | Operation::Cast(Cast::AddressSpace) => {
                    source = &producer.operands[0].source
                }
                _ => return Origin::Other,
            }
        }
    }

    /// Whether a pointer is flat and may point into LDS or scratch. A pointer that is cast from a global one cannot.
    /// Nor can a pointer that the host wrote: a kernel's argument, or one that a kernel loads or that lies in constant
    /// memory.
    pub(super) fn is_generic(&self, pointer: &Operand) -> bool {
        let is_kernel = self.function.convention == Convention::Kernel;
        let (mut pending, mut seen) =
            (Vec::from_iter(Some(pointer).filter(|_| space_of(pointer) == Some(FLAT))), FxHashSet::default());
        while let Some(operand) = pending.pop() {
            let Source::Value(index) = operand.source else { continue };
            if space_of(operand).is_some_and(|space| space == GLOBAL || space == CONSTANT) || !seen.insert(index) {
                continue;
            }
            let sources = match self.producer(index) {
                _ if space_of(operand).is_some_and(|space| space != FLAT) => return true,
                None if is_kernel => continue,
                None => return true,
                Some(producer) => match (&producer.operation, &producer.operands[..]) {
                    (Operation::Load { .. }, [address]) if is_kernel || space_of(address) == Some(CONSTANT) => continue,
                    (Operation::Select, [_, arms @ ..]) => arms,
                    (Operation::InsertElement | Operation::InsertValue(_) | Operation::Shuffle, all) => &all[..2],
                    (Operation::Intrinsic(name), all) if name.starts_with("ptrmask") => &all[..all.len().min(1)],
                    (Operation::Cast(Cast::Resize), [Operand { source: Source::Constant(_), .. }]) => return true,
                    (
                        Operation::Address { .. }
                        | Operation::Bitcast
                        | Operation::Freeze
                        | Operation::ExtractElement
                        | Operation::ExtractValue(_)
                        | Operation::Cast(Cast::AddressSpace | Cast::Resize),
                        all,
                    ) => &all[..1],
                    _ => return true,
                },
            };
            pending.extend(sources);
        }
        false
    }

    /// The pointers from which `inbounds` offsets lead to `pointer`. They lie in the same object as it does.
    pub(super) fn inbounds_bases(&self, pointer: &Operand) -> Vec<Term<'p>> {
        let index_of = |operand: &Operand| if let Source::Value(index) = operand.source { Some(index) } else { None };
        let base = |&index: &usize| {
            let producer = self.producer(index)?;
            let keeps_object = match producer.operation {
                Operation::Address { .. } => producer.flags.contains(Flags::INBOUNDS),
                _ => matches!(producer.operation, Operation::Bitcast),
            };
            index_of(producer.operands.first().filter(|base| keeps_object && base.ty == pointer.ty)?)
        };
        let chain = std::iter::successors(index_of(pointer), base).skip(1).take(MAX_BASES);
        chain.map(|index| self.values[index][0].bits).collect()
    }
}
