//! Derives the view of the instructions that only a [`Flow`](crate::Flow) has.

use super::context::{Checked, Context};
use super::flow::FlowBuilder;
use super::function::convention;
use crate::function::flow::{Effect, GlobalVariable, Synchronisation};
use crate::program::{self, Attribute, Content, Detail, Flags, Memory, Opcode, Ordering, Value};
use crate::{Metadata, Name, Parameter, Place, Procedure, Scalar, Type};

/// The bytes of a larger constant are not kept.
const MAX_CONSTANT_BYTES: u64 = 1 << 20;

impl Context<'_> {
    pub(super) fn global_variable(&mut self, name: &Name, pointer: &Type, place: Place) -> Checked<GlobalVariable> {
        let Some(Scalar::Pointer(address_space)) = self.value_type(pointer, place)?.scalar() else {
            return Err(place.invalid(format!("@{} is a pointer, not a {pointer}", name.bare())));
        };
        let (size, alignment, is_constant, bytes) = (0, 1, false, None);
        let mut found = GlobalVariable { name: name.unescaped(), address_space, size, alignment, is_constant, bytes };
        let Some(&(variable, item)) = self.variables.get(name) else { return Ok(found) };
        let Content::Data { is_constant, ty, initialiser } = &variable.content else {
            return Err(place.unsupported(format!("the address of the alias @{}", name.bare())));
        };
        if !variable.attachments.iter().all(|attachment| attachment.kind.bare() != "absolute_symbol") {
            return Err(place.unsupported(format!("@{}, which has an absolute address", name.bare())));
        }
        let (ty, given) = (
            self.any_type(ty, place)?,
            variable.properties.iter().find_map(|property| match property {
                Attribute::Align(bytes) => Some(*bytes),
                _ => None,
            }),
        );
        (found.size, found.alignment, found.is_constant) = (ty.size(), given.unwrap_or(ty.alignment()), *is_constant);
        let is_known = *is_constant && initialiser.is_some() && found.size <= MAX_CONSTANT_BYTES;
        found.bytes = is_known.then(|| self.global(item)?.data.ok()).flatten().map(|data| {
            let mut bytes = vec![0; data.size as usize];
            data.runs.iter().for_each(|(at, run)| bytes[*at as usize..][..run.len()].copy_from_slice(run));
            bytes
        });
        Ok(found)
    }
}

/// The memories that the tags of an `!mmra` name.
fn tagged_memories(node: &Metadata) -> Vec<String> {
    match node.operands() {
        [Metadata::Text(kind), Metadata::Text(memory)] => {
            Vec::from_iter(["amdgpu-as", "amdgpu-synchronize-as"].contains(&kind.as_str()).then(|| memory.clone()))
        }
        tags => tags.iter().flat_map(tagged_memories).collect(),
    }
}

impl FlowBuilder<'_, '_> {
    pub(super) fn instruction(&mut self, written: &program::Instruction) -> Checked<()> {
        let (place, operands) = (written.place, &written.operands[..]);
        let effect = match (written.opcode, &written.detail) {
            (Opcode::Alloca, Detail::Memory(memory)) => {
                let count = match operands.first().map(|count| &count.value) {
                    _ if !self.flow.blocks.is_empty() => {
                        return Err(place.unsupported("an `alloca` outside the entry block"));
                    }
                    None => 1,
                    Some(&Value::Integer(count @ 0..)) => count as u64,
                    Some(_) => return Err(place.unsupported("an `alloca` whose size is not a constant")),
                };
                let ty = self.scope.context.any_type(memory.allocated.as_ref().unwrap_or(&Type::Void), place)?;
                Effect::Alloca {
                    size: ty.size().saturating_mul(count),
                    alignment: memory.alignment.unwrap_or(ty.alignment()),
                }
            }
            (Opcode::Fence, Detail::Memory(memory)) => Effect::Fence(self.synchronisation(written, memory)),
            (Opcode::AtomicRmw | Opcode::CmpXchg, Detail::Memory(memory)) => {
                let pointer =
                    operands.first().map(|pointer| self.scope.context.value_type(&pointer.ty, place)).transpose()?;
                let is_typed = matches!(pointer, Some(Type::Scalar(Scalar::Pointer(_))))
                    && operands.len() == 3 - usize::from(memory.update.is_some())
                    && operands[1].ty == operands[operands.len() - 1].ty;
                if !is_typed {
                    return Err(place.invalid(format!("`{}` cannot take these types", written.opcode)));
                } else if memory.alignment.is_some_and(|bytes| bytes < operands[1].ty.store_size()) {
                    return Err(place.unsupported("an atomic access that is not aligned"));
                }
                Effect::Update(memory.update, self.synchronisation(written, memory))
            }
            (_, Detail::Memory(memory)) if written.flags.contains(Flags::ATOMIC) => {
                self.plain_instruction(&program::Instruction {
                    flags: written.flags - Flags::ATOMIC,
                    ..written.clone()
                })?;
                let effect = Effect::Atomic(self.synchronisation(written, memory));
                self.flow.effects.insert(self.scope.values.len() - 1, effect);
                return Ok(());
            }
            _ if written.intrinsic().is_some_and(|name| name.starts_with("lifetime.")) => return Ok(()),
            _ if written.intrinsic().is_some_and(|name| name.starts_with("experimental.constrained.")) => {
                return self.constrained(written);
            }
            _ if written.intrinsic().is_some_and(|name| name.starts_with("mem")) => return self.block_access(written),
            _ => match written.call().map(|call| &call.callee.value) {
                Some(Value::Assembly(assembly)) => Effect::Assembly(assembly.clone()),
                _ => return self.plain_instruction(written),
            },
        };
        self.push_effect(written, effect).map(drop)
    }

    fn synchronisation(&mut self, written: &program::Instruction, memory: &Memory) -> Synchronisation {
        let ordering = match (memory.ordering.unwrap_or(Ordering::SeqCst), memory.failure_ordering) {
            (_, Some(Ordering::SeqCst)) => Ordering::SeqCst,
            (Ordering::Monotonic, Some(Ordering::Acquire)) => Ordering::Acquire,
            (Ordering::Release, Some(Ordering::Acquire)) => Ordering::AcqRel,
            (ordering, _) => ordering,
        };
        let relaxations = written.attachments.iter().filter(|attachment| attachment.kind.bare() == "mmra");
        let marks = written.attachments.iter().map(|attachment| attachment.kind.bare().into());
        Synchronisation {
            ordering,
            scope: memory.scope.iter().map(|scope| scope.unescaped()).collect(),
            memories: relaxations.flat_map(|tags| tagged_memories(&self.scope.context.metadata(&tags.node))).collect(),
            marks: marks.collect(),
            alignment: memory.alignment,
        }
    }

    pub(super) fn call(&mut self, written: &program::Instruction, name: &Name) -> Checked<()> {
        let (place, context) = (written.place, &mut *self.scope.context);
        let unsupported = |what: &str| place.unsupported(format!("a call to @{}{what}", name.bare()));
        let call =
            written.call().filter(|call| call.bundles.is_empty()).ok_or_else(|| unsupported(" with a bundle"))?;
        let declared =
            *context.procedures.get(name).ok_or_else(|| unsupported(", which is not a function of the module"))?;
        let site = Procedure { convention: call.convention.clone(), place, ..Procedure::default() };
        if declared.is_variadic
            || declared.parameters.len() != written.operands.len()
            || convention(&site)? != convention(declared)?
        {
            return Err(unsupported(" with a variable or another signature"));
        }
        let mut callee = context.header(declared)?;
        callee.result = context.value_type(&written.ty, place)?;
        callee.attributes.extend(context.function_attributes(&call.attributes));
        if declared.is_declaration() {
            callee.attributes.insert("declaration".into(), String::new());
        }
        for (index, (operand, parameter)) in written.operands.iter().zip(&declared.parameters).enumerate() {
            let given = call.argument_attributes.get(index).map_or(&[][..], Vec::as_slice);
            let attributes = context.value_attributes(&[&parameter.attributes[..], given].concat(), place)?;
            let ty = context.value_type(&operand.ty, place)?;
            callee.parameters.push(Parameter { name: format!("argument {index}"), ty, attributes, used: true });
        }
        self.push_effect(written, Effect::Call(callee.into())).map(drop)
    }
}
