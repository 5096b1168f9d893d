//! A function under test: one block that needs nothing from a module, and so can be varied and reduced.

use crate::control::Control;
use itertools::Itertools;
use lanesmith_ir::Module;
use lanesmith_ir::program::{Attribute, Instruction, LocalId, Opcode, Operand, Parameter, Value};
use lanesmith_ir::{Builder, Convention, Definition, Function, Name, Procedure, Program, Type, intrinsic_stem};
use std::collections::{HashMap, HashSet};

/// A procedure of one block, which ends in `ret`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Case {
    pub procedure: Procedure,
    pub control: Control,
}

/// The parameters of a procedure, and then the results of its instructions.
pub fn values(procedure: &Procedure) -> impl Iterator<Item = Operand> {
    let parameters = procedure.parameters.iter().map(|parameter| (parameter.local, &parameter.ty));
    let results = procedure.instructions().filter_map(|instruction| Some((instruction.result?, &instruction.ty)));
    parameters.chain(results).map(|(local, ty)| Operand::new(ty.clone(), Value::Local(local)))
}

pub fn is_kernel(procedure: &Procedure) -> bool {
    procedure.convention.as_deref() == Some("amdgpu_kernel")
}

pub fn inreg() -> Attribute {
    Attribute::word("inreg")
}

/// The instruction's opcode, or its intrinsic without `llvm.` and without types.
pub fn operation(instruction: &Instruction) -> &str {
    instruction.intrinsic().map_or(instruction.opcode.name(), intrinsic_stem)
}

/// The integer constants of an instruction, lane by lane, each with its width. Truth values do not count.
pub fn constants(instruction: &mut Instruction) -> Vec<(&mut Value, u32)> {
    fn collect<'o>(operand: &'o mut Operand, found: &mut Vec<(&'o mut Value, u32)>) {
        match (&mut operand.value, operand.ty.element_width()) {
            (Value::Aggregate(_, members), _) => members.iter_mut().for_each(|member| collect(member, found)),
            (Value::Splat(element), _) => collect(element, found),
            (value @ Value::Integer(_), width @ 2..) => found.push((value, width)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    instruction.operands.iter_mut().for_each(|operand| collect(operand, &mut found));
    found
}

/// The value and the width of each of an instruction's [`constants`].
pub fn constant_values(instruction: &Instruction) -> Vec<(i128, u32)> {
    let number = |(value, width): (&mut Value, u32)| {
        if let Value::Integer(value) = value { Some((*value, width)) } else { None }
    };
    constants(&mut instruction.clone()).into_iter().filter_map(number).collect()
}

impl Case {
    /// `None` if the function does not survive being cut out of its file.
    pub fn of(definition: &Definition) -> Option<Self> {
        let (function, original) = (definition.function.as_ref().ok()?, definition.procedure.as_deref()?);
        let convention = match function.convention {
            Convention::Ordinary => None,
            Convention::Graphics => Some("amdgpu_gfx"),
            Convention::Kernel => Some("amdgpu_kernel"),
            // The registers of a pixel shader depend on which arguments llc finds to be unused.
            Convention::PixelShader | Convention::Shader => Some("amdgpu_cs"),
        };
        let is_portable = |(key, _): &(&String, &String)| key.contains('-') && !key.starts_with("target-");
        let attributes = function.attributes.iter().filter(is_portable).map(|(key, value)| Attribute::pair(key, value));
        let mut procedure =
            Procedure { convention: convention.map(Into::into), attributes: attributes.collect(), ..original.clone() };
        procedure.result_attributes.retain(Attribute::affects_registers);
        for (parameter, resolved) in procedure.parameters.iter_mut().zip(&function.parameters) {
            parameter.ty = resolved.ty.clone();
            parameter.attributes.retain(Attribute::affects_registers);
        }
        let instructions = &mut procedure.blocks[0].instructions;
        instructions.retain(|step| step.ty != Type::Void || matches!(step.opcode, Opcode::Store | Opcode::Ret));
        instructions.iter_mut().for_each(Instruction::detach);
        let case = Self { procedure, control: Control::default() }.tidied();
        Some(case).filter(|case| (case.result().is_some() || !case.steps().is_empty()) && case.is_valid())
    }

    pub fn is_valid(&self) -> bool {
        let has_flow = |module: Module| module.flows(&[&module.definitions[0]])[0].is_ok();
        Function::of(&self.procedure).is_ok()
            || self.control != Control::default() && Module::new(self.alone()).is_ok_and(has_flow)
    }

    /// The instructions before the `ret`.
    pub fn steps(&self) -> &[Instruction] {
        self.procedure.blocks[0].instructions.split_last().map_or(&[], |(_, steps)| steps)
    }

    /// What the function does, for a title.
    pub fn subject(&self) -> String {
        let shapes = [(self.control.branches, "a branch"), (self.control.repeats.is_some(), "a loop")];
        let shapes = shapes.into_iter().filter(|(is_present, _)| *is_present).map(|(_, name)| name);
        let parts = self.steps().iter().map(operation).unique().chain(shapes).join(", ");
        if parts.is_empty() { "ret".into() } else { parts }
    }

    /// The instructions, with the `ret`.
    pub fn instructions_mut(&mut self) -> &mut Vec<Instruction> {
        &mut self.procedure.blocks[0].instructions
    }

    pub fn result(&self) -> Option<&Operand> {
        self.procedure.instructions().next_back()?.operands.first()
    }

    pub fn has_uniform_parameter(&self) -> bool {
        self.procedure.parameters.iter().any(|parameter| parameter.attributes.contains(&inreg()))
    }

    /// Shaders need another triple than other functions, and so a separate run of llc.
    pub fn is_graphics(&self) -> bool {
        self.procedure.convention.is_some() && !is_kernel(&self.procedure)
    }

    /// The parameter gets its name when the case is tidied.
    pub fn add_parameter(&mut self, ty: Type, attributes: Vec<Attribute>) -> Value {
        let (local, place) = (self.procedure.add_local(Name::default()), self.procedure.place);
        self.procedure.parameters.push(Parameter { local, ty, attributes, place });
        Value::Local(local)
    }

    /// Replaces a local in the instructions from `first` on.
    pub fn replace_uses(&mut self, first: usize, old: LocalId, new: &Value) {
        let operands = self.instructions_mut()[first..].iter_mut().flat_map(|instruction| &mut instruction.operands);
        operands.filter(|operand| operand.local() == Some(old)).for_each(|operand| operand.value = new.clone());
    }

    /// The case without unused values, and with its names in order.
    pub fn tidied(self) -> Self {
        let Procedure { convention, result_attributes, parameters, attributes, mut blocks, .. } = self.procedure;
        let (mut instructions, mut used) = (blocks.swap_remove(0).instructions, HashSet::new());
        let is_needed = |step: &Instruction, used: &HashSet<_>| {
            step.ty == Type::Void || step.result.is_some_and(|result| used.contains(&result))
        };
        for instruction in instructions.iter().rev() {
            if is_needed(instruction, &used) {
                used.extend(instruction.uses());
            }
        }
        instructions.retain(|instruction| is_needed(instruction, &used));
        let (mut builder, mut copies, mut returned) = (Builder::new("f"), HashMap::new(), None);
        for (parameter, number) in parameters.into_iter().filter(|parameter| used.contains(&parameter.local)).zip(0..) {
            copies.insert(
                parameter.local,
                builder.parameter(&format!("x{number}"), parameter.ty, parameter.attributes).value,
            );
        }
        for mut instruction in instructions {
            for operand in &mut instruction.operands {
                if let Some(local) = operand.local() {
                    operand.value = copies.get(&local).cloned().unwrap_or(Value::Poison);
                }
            }
            match (instruction.opcode, instruction.result) {
                (Opcode::Ret, _) => returned = instruction.operands.pop(),
                (_, result) => copies.extend(result.zip(Some(builder.push(instruction).value))),
            }
        }
        Self {
            procedure: Procedure { convention, result_attributes, attributes, ..builder.finish(returned) },
            control: self.control,
        }
    }

    /// The case as a module with the one function `@f`.
    pub fn alone(&self) -> Program {
        Program::of([self.control.applied_to(&self.procedure)])
    }
}
