//! A function with all its blocks, and the instructions whose meaning lies outside the function's values.

use super::attributes::Accuracy;
use super::operation::{Arithmetic, Cast, Instruction, Operand, Operation, Source};
use super::signature::Function;
use crate::program::{Assembly, Flags, Ordering, Update};
use crate::{Aliasing, Place, Type};
use lanesmith_bits::Binary;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// The checked view of a whole procedure. Its values are numbered as those of [`Function::values`].
#[derive(Clone, Debug)]
pub struct Flow {
    /// The signature, and the instructions of all blocks. It must not be evaluated as one block.
    pub function: Function,
    /// The blocks that can be reached, in reverse postorder.
    pub blocks: Vec<BasicBlock>,
    pub variables: Vec<GlobalVariable>,
    /// Whether some function of the module that is no kernel names a variable in LDS.
    pub callees_have_lds: bool,
    pub(crate) last_uses: FxHashSet<usize>,
    pub(crate) effects: FxHashMap<usize, Effect>,
}

#[derive(Clone, Debug)]
pub struct BasicBlock {
    pub name: String,
    /// Each phi, with its value for each block that leads here.
    pub phis: Vec<(usize, Vec<(usize, Use)>)>,
    /// The values that its other instructions give.
    pub steps: Range<usize>,
    pub exit: Exit,
    /// The place of the terminator.
    pub place: Place,
}

/// An operand of a phi or of a terminator.
#[derive(Clone, Debug)]
pub struct Use(pub(crate) Operand);

#[derive(Clone, Debug)]
pub enum Exit {
    /// To the block of the first case that equals the value, or else to `default`. A plain jump has no value.
    Branch {
        value: Option<Use>,
        cases: Vec<(u128, usize)>,
        default: usize,
    },
    Return(Option<Use>),
    Unreachable,
}

/// A global variable or a function whose address is used.
#[derive(Clone, Debug)]
pub struct GlobalVariable {
    pub name: String,
    pub address_space: u32,
    /// Zero if it is not known, as for dynamic LDS.
    pub size: u64,
    pub alignment: u64,
    pub is_constant: bool,
    /// The initial bytes of a constant that this module defines.
    pub bytes: Option<Vec<u8>>,
}

/// How an atomic access or a fence orders memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Synchronisation {
    pub ordering: Ordering,
    /// The `syncscope`, which is empty for the whole system.
    pub scope: String,
    /// The memories that a fence's `!mmra` limits it to, such as `local`.
    pub memories: Vec<String>,
    /// The names of the attached metadata.
    pub marks: Vec<String>,
    /// That of an access, if it is given.
    pub alignment: Option<u64>,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Phi,
    Alloca {
        size: u64,
        alignment: u64,
    },
    /// The address of one of [`Flow::variables`].
    Address(usize),
    Fence(Synchronisation),
    /// An atomic load or store, which is otherwise evaluated as a plain one.
    Atomic(Synchronisation),
    /// An `atomicrmw`, or without an operation a `cmpxchg`.
    Update(Option<Update>, Synchronisation),
    /// A call. The function has the callee's name, attributes and signature, and no body.
    Call(Box<Function>),
    Assembly(Box<Assembly>),
}

/// What a checker must know of an operation beyond its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind<'f> {
    Integer(Binary),
    /// A truncation or a zero extension.
    Resize,
    FloatArithmetic,
    /// Its result is made of elements of its operands.
    Move,
    Freeze,
    Access,
    AddressSpaceCast,
    /// The name without `llvm.`, and with its type suffixes.
    Intrinsic(&'f str),
    Other,
}

/// One instruction of a [`Flow`].
#[derive(Clone, Copy)]
pub struct Step<'f> {
    pub name: &'f str,
    pub place: Place,
    pub ty: &'f Type,
    pub kind: StepKind<'f>,
    pub effect: Option<&'f Effect>,
    pub accuracy: Accuracy,
    /// Whether a load has `!amdgpu.last.use`.
    pub is_last_use: bool,
    instruction: &'f Instruction,
}

impl Exit {
    pub fn successors(&self) -> Vec<usize> {
        let Exit::Branch { cases, default, .. } = self else { return Vec::new() };
        cases.iter().map(|&(_, block)| block).chain([*default]).collect()
    }
}

impl<'f> Step<'f> {
    pub fn operand_types(&self) -> impl Iterator<Item = &'f Type> + use<'f> {
        self.instruction.operands.iter().map(|operand| &operand.ty)
    }

    /// Whether it does more with a float than move it.
    pub fn computes_with_floats(&self) -> bool {
        let is_moved = matches!(self.kind, StepKind::Move | StepKind::Freeze | StepKind::Access)
            || matches!(self.effect, Some(Effect::Phi | Effect::Call(_)));
        !is_moved && self.operand_types().chain([self.ty]).any(|ty| ty.format().is_some())
    }

    pub fn is_sum(&self) -> bool {
        matches!(self.instruction.operation, Operation::Float(Arithmetic::Add | Arithmetic::Subtract))
    }

    pub fn is_quotient(&self) -> bool {
        matches!(self.instruction.operation, Operation::Float(Arithmetic::Divide))
    }

    pub fn aliasing(&self) -> Option<&'f Aliasing> {
        self.instruction.attributes.as_ref()?.aliasing.as_deref()
    }
}

impl Flow {
    pub fn value_count(&self) -> usize {
        self.function.parameters.len() + self.function.body.len()
    }

    pub fn has_loops(&self) -> bool {
        self.blocks
            .iter()
            .enumerate()
            .any(|(position, block)| block.exit.successors().iter().any(|&next| next <= position))
    }

    /// Whether a float may be another than the rounded one, is a quotient or a root, or an integer is divided by a variable.
    pub fn has_freedom_or_division(&self) -> bool {
        (self.function.parameters.len()..self.value_count()).map(|index| self.step(index)).any(|step| match step.kind {
            StepKind::Integer(Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem) => {
                matches!(step.instruction.operands[1].source, Source::Value(_))
            }
            StepKind::Intrinsic(name) if name.starts_with("sqrt") => true,
            _ if step.is_quotient() => true,
            _ => step.accuracy.flags.intersects(Flags::INEXACT | Flags::CONTRACT) || step.accuracy.ulps > 0.0,
        })
    }

    /// The one value from which the address of an access is computed by offsets, selects and phis, if there is one.
    pub fn object_of(&self, access: usize) -> Option<usize> {
        let first = self.function.parameters.len();
        let operands = &self.function.body[access - first].operands;
        let is_store = matches!(self.function.body[access - first].operation, Operation::Store { .. });
        let (mut pending, mut seen, mut object) =
            (vec![operands.get(usize::from(is_store))?], FxHashSet::default(), None);
        while let Some(operand) = pending.pop() {
            let Source::Value(index) = operand.source else { return None };
            let producer = index.checked_sub(first).map(|at| &self.function.body[at]);
            match (producer.map(|producer| (&producer.operation, &producer.operands[..])), self.effects.get(&index)) {
                _ if !seen.insert(index) => {}
                (
                    Some((Operation::Address { .. } | Operation::Bitcast | Operation::Cast(Cast::AddressSpace), all)),
                    _,
                ) => pending.push(&all[0]),
                (Some((Operation::Select, [_, arms @ ..])), _) => pending.extend(arms),
                (_, Some(Effect::Phi)) => {
                    let block = &self.blocks[self.blocks.partition_point(|block| block.steps.end <= index)];
                    let (_, incoming) = block.phis.iter().find(|(phi, _)| *phi == index)?;
                    pending.extend(incoming.iter().map(|(_, value)| &value.0));
                }
                _ if object.replace(index).is_some() => return None,
                _ => {}
            }
        }
        object
    }

    /// The instruction that gives the value with this index.
    pub fn step(&self, index: usize) -> Step<'_> {
        use Operation::*;
        let instruction = &self.function.body[index - self.function.parameters.len()];
        let kind = match &instruction.operation {
            Integer(op) => StepKind::Integer(*op),
            Cast(self::Cast::Resize) => StepKind::Resize,
            Cast(self::Cast::AddressSpace) => StepKind::AddressSpaceCast,
            Float(arithmetic) if *arithmetic != Arithmetic::Negate => StepKind::FloatArithmetic,
            Bitcast | Select | Shuffle | ExtractValue(_) | InsertValue(_) => StepKind::Move,
            Freeze => StepKind::Freeze,
            Load { .. } | Store { .. } => StepKind::Access,
            Intrinsic(name) => StepKind::Intrinsic(name),
            _ => StepKind::Other,
        };
        let mut accuracy = instruction.accuracy();
        accuracy.flags |= self.function.implied_flags();
        let Instruction { name, place, ty, .. } = instruction;
        Step {
            name: name.bare(),
            place: *place,
            ty,
            kind,
            effect: self.effects.get(&index),
            accuracy,
            is_last_use: self.last_uses.contains(&index),
            instruction,
        }
    }
}
