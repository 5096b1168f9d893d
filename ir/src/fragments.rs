//! Cuts the straight-line arithmetic out of any function, whatever its branches, loops, calls and memory accesses.
//!
//! A fragment is an instruction together with the instructions of its block that exist only for it, so no instruction
//! is in two fragments.

use crate::builder::Builder;
use crate::name::Name;
use crate::problem::Place;
use crate::program::{Attribute, Brackets, Detail, Instruction, LocalId, Opcode, Operand, Procedure, Value};
use crate::types::{Scalar, Type};
use crate::view::Context;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;

const MAX_INSTRUCTIONS: usize = 32;
/// The most scalars in the parameters of one fragment.
const MAX_SCALARS: usize = 24;

/// An instruction of the function, and a copy of it if it can be part of a fragment.
struct Statement<'p> {
    block: usize,
    original: &'p Instruction,
    computation: Option<Instruction>,
}

#[doc(hidden)]
impl Procedure {
    /// Each fragment as a function `@f`, with how many times it counts. Fragments that differ only in names and in the
    /// order of commutative operands are equal. `is_usable` is asked about each instruction, as a fragment by itself.
    pub fn fragments(&self, mut is_usable: impl FnMut(&Procedure) -> bool) -> Vec<(Procedure, u32)> {
        let (mut statements, mut shapes) = (Vec::new(), FxHashMap::default());
        for (block, instructions) in self.blocks.iter().map(|block| &block.instructions).enumerate() {
            for original in instructions.iter().filter(|instruction| !instruction.is_debug_info()) {
                let mut computation =
                    computation(original).filter(|alone| is_usable(&build(&[alone], &FxHashMap::default()).0));
                if let Some((instruction, result)) = computation.as_mut().zip(original.result) {
                    shapes.insert(result, order_operands(instruction, &shapes));
                }
                statements.push(Statement { block, original, computation });
            }
        }
        let in_registers =
            |all: &[Attribute]| all.iter().filter(|word| word.affects_registers()).cloned().collect_vec();
        let passing =
            self.parameters.iter().map(|parameter| (parameter.local, in_registers(&parameter.attributes))).collect();
        let returns = self.instructions().filter(|instruction| instruction.opcode == Opcode::Ret);
        let returned: FxHashSet<_> = returns.flat_map(Instruction::uses).collect();
        let fragment = |members: Vec<&Instruction>| {
            let (mut fragment, count) = build(&members, &passing);
            if members[0].result.is_some_and(|root| returned.contains(&root)) {
                fragment.result_attributes = in_registers(&self.result_attributes);
            }
            (fragment, count)
        };
        partition(&statements).into_iter().map(fragment).collect()
    }
}

/// Whether a type is modelled, needs nothing from the module, and holds no pointer.
fn is_plain(ty: &Type) -> bool {
    let is_value = |scalar: &Scalar| !matches!(scalar, Scalar::Pointer(_));
    let resolved = Context::default().value_type(ty, Place::default());
    resolved.is_ok_and(|ty| ty.count() > 0 && ty.scalars().iter().all(is_value))
}

fn is_literal(operand: &Operand) -> bool {
    match &operand.value {
        Value::Aggregate(_, members) => members.iter().all(is_literal),
        Value::Splat(element) => is_literal(element),
        other => matches!(
            other,
            Value::Integer(_) | Value::Float(..) | Value::Undef | Value::Poison | Value::ZeroInitializer
        ),
    }
}

/// A copy of the instruction that can stand in another module, if it computes on values alone.
fn computation(instruction: &Instruction) -> Option<Instruction> {
    use Opcode::*;
    let Instruction { opcode, operands, ty, .. } = instruction;
    let computes = match (opcode, &instruction.detail) {
        (Call, _) => instruction.intrinsic().is_some(),
        (ExtractValue | InsertValue, Detail::Indices(indices)) => *opcode == InsertValue || indices.len() == 1,
        (FNeg | Freeze | Select | ExtractElement | InsertElement | ShuffleVector, _) => true,
        _ => opcode.is_binary() && *opcode != FRem || opcode.is_cast() || opcode.is_comparison(),
    };
    let is_computation = computes
        && is_plain(ty)
        && operands.iter().all(|operand| is_plain(&operand.ty) && (operand.local().is_some() || is_literal(operand)))
        && operands.iter().any(|operand| operand.local().is_some());
    let mut copy = is_computation.then(|| instruction.clone())?;
    copy.detach();
    Some(copy)
}

/// Sorts commutative operands, and gives a number that is equal for expressions that differ only in names.
fn order_operands(instruction: &mut Instruction, shapes: &FxHashMap<LocalId, u64>) -> u64 {
    let shape = |operand: &Operand| operand.local().map(|local| shapes.get(&local).copied().unwrap_or(0));
    if let [first, second] = &mut instruction.operands[..]
        && instruction.opcode.is_commutative()
        && shape(first).zip(shape(second)).is_some_and(|(first, second)| first < second)
    {
        std::mem::swap(first, second);
    }
    let Instruction { opcode, flags, ty, operands, detail, .. } = &*instruction;
    let operands = operands.iter().map(|operand| (&operand.ty, shape(operand).ok_or(&operand.value))).collect_vec();
    FxBuildHasher.hash_one((opcode, flags, ty, detail, operands)) | 1
}

fn is_within_limits(members: &[&Instruction]) -> bool {
    let reads = members.iter().flat_map(|member| &member.operands).filter(|operand| operand.local().is_some());
    let inputs = reads.filter(|operand| members.iter().all(|member| member.result != operand.local()));
    members.len() <= MAX_INSTRUCTIONS && inputs.unique().map(|input| input.ty.count()).sum::<usize>() <= MAX_SCALARS
}

/// The members of each fragment, with its root first.
fn partition<'s>(statements: &'s [Statement]) -> Vec<Vec<&'s Instruction>> {
    let mut users = FxHashMap::<_, Vec<_>>::default();
    for (index, statement) in statements.iter().enumerate() {
        statement.original.uses().for_each(|local| users.entry(local).or_default().push(index));
    }
    let (mut fragments, mut owners) = (Vec::<Vec<&Instruction>>::new(), vec![None; statements.len()]);
    for (index, statement) in statements.iter().enumerate().rev() {
        let Some(computation) = &statement.computation else { continue };
        let Some(users) = computation.result.and_then(|result| users.get(&result)) else { continue };
        let has_room = |&owner: &usize| is_within_limits(&[&fragments[owner][..], &[computation]].concat());
        let is_near = |&user: &usize| statements[user].block == statement.block && owners[user] == owners[users[0]];
        let owner = owners[users[0]].filter(|_| users.iter().all(is_near)).filter(has_room).unwrap_or(fragments.len());
        if owner == fragments.len() {
            fragments.push(Vec::new());
        }
        fragments[owner].push(computation);
        owners[index] = Some(owner);
    }
    fragments.reverse();
    fragments
}

/// The length of the vectors, if they are long and the members do the same to each lane.
fn common_lanes(members: &[&Instruction]) -> Option<u32> {
    use Opcode::*;
    let mut counts = Vec::new();
    for member in members {
        let mixes_lanes =
            matches!(member.opcode, ExtractElement | InsertElement | ShuffleVector | ExtractValue | InsertValue)
                || member.intrinsic().is_some_and(|name| name.starts_with("vector."))
                || member.opcode == BitCast
                    && member.operands.iter().any(|operand| operand.ty.is_vector() != member.ty.is_vector())
                || member.operands.iter().any(|operand| matches!(operand.value, Value::Aggregate(Brackets::Vector, _)));
        if mixes_lanes {
            return None;
        }
        let types = member.operands.iter().map(|operand| &operand.ty).chain([&member.ty]);
        counts.extend(types.flat_map(Type::members).filter(|(_, ty)| ty.is_vector()).map(|(_, ty)| ty.count() as u32));
    }
    counts.into_iter().all_equal_value().ok().filter(|&lanes| lanes > 4)
}

fn with_two_lanes(ty: &Type) -> Type {
    match ty {
        Type::Vector(_, scalar) => Type::Vector(2, *scalar),
        Type::Struct { fields, packed } => {
            Type::Struct { fields: fields.iter().map(with_two_lanes).collect(), packed: *packed }
        }
        other => other.clone(),
    }
}

/// Copies members into a new function, in the order in which a walk from the root meets them.
struct Copier<'c> {
    builder: Builder,
    /// The members that are still to be copied.
    members: Vec<&'c Instruction>,
    passing: &'c FxHashMap<LocalId, Vec<Attribute>>,
    copies: FxHashMap<LocalId, Value>,
    /// The length of the vectors, if they are cut down to two lanes.
    lanes: Option<u32>,
}

impl Copier<'_> {
    fn ty(&self, ty: &Type) -> Type {
        if self.lanes.is_some() { with_two_lanes(ty) } else { ty.clone() }
    }

    fn operand(&mut self, operand: &Operand) -> Operand {
        let ty = self.ty(&operand.ty);
        let Some(local) = operand.local() else { return Operand::new(ty, operand.value.clone()) };
        if let Some(copy) = self.copies.get(&local) {
            return Operand::new(ty, copy.clone());
        }
        let copy = match self.members.iter().position(|member| member.result == Some(local)) {
            Some(position) => self.member(position),
            None => {
                let name = format!("x{}", self.builder.procedure.parameters.len());
                self.builder.parameter(&name, ty.clone(), self.passing.get(&local).cloned().unwrap_or_default())
            }
        };
        self.copies.insert(local, copy.value.clone());
        Operand::new(ty, copy.value)
    }

    fn member(&mut self, position: usize) -> Operand {
        let member = self.members.swap_remove(position);
        let operands = member.operands.iter().map(|operand| self.operand(operand)).collect();
        let mut copy = Instruction { ty: self.ty(&member.ty), operands, ..member.clone() };
        if let (Some(lanes), Detail::Call(call)) = (self.lanes, &mut copy.detail)
            && let Value::Global(name) = &mut call.callee.value
        {
            *name = Name::new(&name.unescaped().replace(&format!(".v{lanes}"), ".v2"));
        }
        self.builder.push(copy)
    }
}

/// A fragment that does the same to each lane of long vectors counts as several fragments on two lanes.
fn build(members: &[&Instruction], passing: &FxHashMap<LocalId, Vec<Attribute>>) -> (Procedure, u32) {
    let (builder, lanes) = (Builder::new("f"), common_lanes(members));
    let mut copier = Copier { builder, members: members.to_vec(), passing, copies: FxHashMap::default(), lanes };
    let root = copier.member(0);
    (copier.builder.finish(Some(root)), lanes.map_or(1, |lanes| lanes / 2))
}
