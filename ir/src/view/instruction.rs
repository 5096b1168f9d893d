//! Derives the view of one instruction.

use super::constant::first_word;
use super::context::{Checked, Context};
use super::typing::{comparison, is_well_typed, simple_operation};
use crate::function::aliasing::{self, Aliasing, TypeTag};
use crate::function::attributes::Attributes;
use crate::function::operation::{Instruction, Literal, Operand, Operation, Source};
use crate::name::Name;
use crate::problem::{Place, Problem};
use crate::program::{self, Attachment, Call, Detail, Flags, LocalId, MetadataValue, Opcode, Value};
use crate::types::Type;
use itertools::Itertools;

/// Intrinsics that tell the optimiser something and compute nothing.
const WITHOUT_EFFECT: [&str; 5] = ["dbg.", "experimental.noalias.scope.decl", "donothing", "sideeffect", "pseudoprobe"];

/// The values that a function has defined so far.
pub(super) struct Scope<'c, 'p> {
    pub context: &'c mut Context<'p>,
    names: &'c [Name],
    /// The index in the view of each local that is defined.
    indices: Vec<Option<usize>>,
    /// The type of each value of the view, and whether it has been used.
    pub values: Vec<(Type, bool)>,
    /// In a flow, the value that stands for each address of a global and each constant expression.
    pub constants: rustc_hash::FxHashMap<program::Operand, usize>,
}

/// The outcome for an instruction that is not at fault itself.
pub(super) enum Step<'i> {
    Nothing,
    Instruction(Instruction),
    /// A call to an `alwaysinline` function, as an instruction that holds the arguments and the result type.
    Inline(&'i Name, Instruction),
    /// A call to another function, at the place of the callee.
    Call(&'i Name, Place),
}

/// Why an opcode has no meaning in straight-line code, if it has none.
fn refusal(opcode: Opcode, place: Place) -> Option<Problem> {
    use Opcode::*;
    Some(place.unsupported(match opcode {
        Br | Switch | IndirectBr | Phi | Invoke | CallBr | Unreachable => format!("control flow (`{opcode}`)"),
        Alloca => "private memory (`alloca`)".into(),
        FRem | Fence | CmpXchg | AtomicRmw | VaArg | Resume | LandingPad | CatchPad | CleanupPad | CatchSwitch
        | CatchRet | CleanupRet => format!("the instruction `{opcode}`"),
        _ => return None,
    }))
}

impl<'c, 'p> Scope<'c, 'p> {
    pub fn new(context: &'c mut Context<'p>, names: &'c [Name]) -> Self {
        let (indices, values) = (vec![None; names.len()], Vec::with_capacity(names.len()));
        Self { context, names, indices, values, constants: Default::default() }
    }

    /// Adds the next value of the view, and gives its name.
    pub fn define(&mut self, local: Option<LocalId>, ty: &Type, place: Place) -> Checked<Name> {
        let name = local.map_or_else(Name::default, |local| self.names[local.index()].clone());
        if let Some(local) = local.filter(|_| *ty != Type::Void)
            && self.indices[local.index()].replace(self.values.len()).is_some()
        {
            return Err(place.invalid(format!("%{} is defined twice", name.bare())));
        }
        self.values.push((ty.clone(), false));
        Ok(name)
    }

    pub fn operand(&mut self, operand: &program::Operand) -> Checked<Operand> {
        let (place, ty) = (operand.place, self.context.value_type(&operand.ty, operand.place)?);
        let Some(local) = operand.local() else {
            let source = match self.constants.get(operand) {
                Some(&index) => Source::Value(index),
                None => Source::Constant(self.context.literals(operand, &ty)?),
            };
            return Ok(Operand { source, ty });
        };
        let name = || self.names[local.index()].bare();
        let index = self.indices[local.index()].ok_or_else(|| place.invalid(format!("%{} is not defined", name())))?;
        if self.values[index].0 != ty {
            return Err(place.invalid(format!("%{} has type {}, not {ty}", name(), self.values[index].0)));
        }
        self.values[index].1 = true;
        Ok(Operand { ty, source: Source::Value(index) })
    }

    pub fn instruction<'i>(&mut self, written: &'i program::Instruction) -> Checked<Step<'i>> {
        let (opcode, place, mut attributes, mut inlined) = (written.opcode, written.place, Attributes::default(), None);
        refusal(opcode, place).map_or(Ok(()), Err)?;
        let mut indexed = None;
        match &written.detail {
            Detail::Record(_) => return Ok(Step::Nothing),
            Detail::Unread(unread) => {
                let known = Opcode::named(first_word(&unread.text)).and_then(|opcode| refusal(opcode, place));
                return Err(known.unwrap_or_else(|| unread.problem.clone()));
            }
            Detail::Memory(_) if written.flags.contains(Flags::ATOMIC) => {
                return Err(place.unsupported("an atomic access"));
            }
            Detail::Memory(_) => _ = self.context.value_type(&written.ty, place)?,
            Detail::Indexed(ty) => indexed = Some(self.context.any_type(ty, place)?),
            Detail::Call(call) => {
                attributes = self.context.value_attributes(&call.result_attributes, place)?;
                self.context.value_type(&written.ty, place)?;
                match (callee(call)?, call.intrinsic()) {
                    (name, _) if self.context.inlinable.contains_key(name) => inlined = Some(name),
                    (_, Some(name)) if WITHOUT_EFFECT.iter().any(|start| name.starts_with(start)) => {
                        return Ok(Step::Nothing);
                    }
                    (name, None) => return Ok(Step::Call(name, call.callee.place)),
                    _ => {}
                }
                call.argument_attributes
                    .iter()
                    .try_for_each(|list| self.context.value_attributes(list, place).map(drop))?;
            }
            _ => {}
        }
        let mut operands = Vec::with_capacity(written.operands.len());
        for operand in &written.operands {
            operands.push(self.operand(operand)?);
        }
        let ty = self.context.value_type(&written.ty, place)?;
        let operation = match (&written.detail, indexed) {
            (_, Some(indexed)) => Some(address(indexed, &mut operands, written)?),
            (Detail::Call(call), _) => Some(Operation::Intrinsic(call.intrinsic().unwrap_or_default().into())),
            (Detail::Predicate(predicate), _) => comparison(opcode, *predicate),
            (Detail::Indices(indices), _) => member(indices, &operands, &ty, place)?,
            (Detail::Memory(memory), _) => Some(access(written, memory.alignment, &operands, &ty)),
            _ => simple_operation(opcode),
        };
        let Some(operation) = operation.filter(|operation| is_well_typed(opcode, operation, &operands, &ty)) else {
            let types = operands.iter().map(|operand| &operand.ty).format(", ");
            return Err(place.invalid(format!("`{opcode}` cannot take {types} and give {ty}")));
        };
        let (name, flags) = (Name::default(), freedoms(written.flags));
        let mut instruction = Instruction { name, place, operation, flags, operands, ty, attributes: None };
        attributes.accuracy.flags = written.flags & Flags::INEXACT;
        written.attachments.iter().for_each(|attachment| self.attach(attachment, &mut instruction, &mut attributes));
        attributes.aliasing.take_if(|aliasing| **aliasing == Aliasing::default());
        instruction.attributes = (attributes != Attributes::default()).then(|| attributes.into());
        Ok(match inlined {
            Some(callee) => Step::Inline(callee, instruction),
            None => Step::Instruction(instruction),
        })
    }

    fn first_float(&self, node: &MetadataValue) -> Option<f32> {
        let node = if let MetadataValue::Reference(id) = node { self.context.nodes.get(id)?.0 } else { node };
        let MetadataValue::Tuple(operands) = node else { return None };
        let MetadataValue::Operand(first) = operands.first()? else { return None };
        let Value::Float(lanesmith_bits::Format::F32, bits) = first.value else { return None };
        Some(f32::from_bits(bits as u32))
    }

    fn attach(
        &mut self,
        Attachment { kind, node: written }: &Attachment,
        instruction: &mut Instruction,
        attributes: &mut Attributes,
    ) {
        let mut node = || self.context.metadata(written);
        match (kind.bare(), &mut instruction.operation) {
            ("range", _) if attributes.ranges.is_empty() => {
                attributes.ranges = node().integers().into_iter().tuples().collect()
            }
            ("noundef", _) => attributes.noundef = true,
            ("fpmath", _) => {
                instruction.flags |= Flags::INEXACT;
                attributes.accuracy.ulps = self.first_float(written).unwrap_or(0.0);
            }
            ("invariant.load", Operation::Load { invariant, .. }) => *invariant = true,
            ("nonnull", Operation::Load { .. }) => attributes.nonnull = true,
            ("align", Operation::Load { .. }) => {
                attributes.alignment =
                    node().integers().first().map(|&bytes| bytes as u64).filter(|bytes| bytes.is_power_of_two());
            }
            (kind @ ("tbaa" | "alias.scope" | "noalias"), Operation::Load { .. } | Operation::Store { .. }) => {
                let known = attributes.aliasing.get_or_insert_default();
                match kind {
                    "tbaa" => known.tag = TypeTag::of(&node()),
                    "alias.scope" => known.scopes = aliasing::Scope::list(&node()),
                    _ => known.excluded_scopes = aliasing::Scope::list(&node()),
                }
            }
            _ => {}
        }
    }
}

fn callee(call: &Call) -> Checked<&Name> {
    let reason = if matches!(call.callee.value, Value::Assembly(_)) { "inline assembly" } else { "an indirect call" };
    call.name().ok_or_else(|| call.callee.place.unsupported(reason))
}

fn freedoms(written: Flags) -> Flags {
    let mut flags = written & Flags::FREEDOMS;
    flags.set(Flags::INEXACT, written.intersects(Flags::INEXACT));
    flags.set(Flags::NUSW, written.intersects(Flags::INBOUNDS | Flags::NUSW));
    flags
}

fn access(written: &program::Instruction, alignment: Option<u64>, operands: &[Operand], ty: &Type) -> Operation {
    let volatile = written.flags.contains(Flags::VOLATILE);
    match operands.first().filter(|_| written.opcode == Opcode::Store) {
        Some(stored) => Operation::Store { volatile, alignment: alignment.unwrap_or_else(|| stored.ty.alignment()) },
        None => Operation::Load { volatile, invariant: false, alignment: alignment.unwrap_or_else(|| ty.alignment()) },
    }
}

/// Folds the indices of struct fields into one offset, and takes them out of `operands`.
fn address(indexed: Type, operands: &mut Vec<Operand>, written: &program::Instruction) -> Checked<Operation> {
    let (mut pointee, mut strides, mut offset) = (Type::Array(u64::MAX, indexed.into()), Vec::new(), 0u64);
    let indices = operands.split_off(operands.len().min(1));
    for (index, place) in indices.into_iter().zip(written.operands.iter().skip(1).map(|operand| operand.place)) {
        pointee = match (&pointee, &index.source) {
            (Type::Array(_, element), _) => (**element).clone(),
            (Type::Vector(_, scalar), _) => Type::Scalar(*scalar),
            (Type::Struct { .. }, Source::Constant(literals)) => {
                let field = if let Some(&Literal::Bits(field)) = literals.first() { field as u64 } else { u64::MAX };
                let (at, field) = pointee.child(field).ok_or_else(|| place.invalid("the struct has no such field"))?;
                (offset, pointee) = (offset.wrapping_add(at), field.clone());
                continue;
            }
            _ => return Err(place.invalid(format!("a {pointee} cannot be indexed like this"))),
        };
        strides.push(pointee.size());
        operands.push(index);
    }
    Ok(Operation::Address { strides: strides.into(), offset })
}

/// An `extractvalue` or `insertvalue`. `None` if the operands and the result do not fit each other.
fn member(indices: &[u64], operands: &[Operand], result: &Type, place: Place) -> Checked<Option<Operation>> {
    let Some(whole) = operands.first() else { return Ok(None) };
    let (mut member, mut first) = (&whole.ty, 0);
    for &index in indices {
        let child = member.member(index).ok_or_else(|| place.invalid(format!("a {member} has no member {index}")))?;
        first += match member {
            Type::Struct { fields, .. } => fields[..index as usize].iter().map(Type::count).sum(),
            _ => index as usize * child.count(),
        };
        member = child;
    }
    match operands {
        [_, inserted] if inserted.ty != *member => Err(place.invalid(format!("the inserted value is not a {member}"))),
        [_, _] => Ok((whole.ty == *result).then_some(Operation::InsertValue(first))),
        _ => Ok((member == result).then_some(Operation::ExtractValue(first))),
    }
}
