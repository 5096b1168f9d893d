//! Derives the view of a whole procedure: its signature, and then its one block.

use super::context::{Checked, Context};
use super::global::symbol;
use super::instruction::{Scope, Step};
use crate::function::Function;
use crate::function::operation::{Instruction, Operand};
use crate::function::signature::{Convention, Parameter};
use crate::limits::{MAX_INSTRUCTIONS, MAX_SCALARS};
use crate::name::Name;
use crate::problem::{Place, Problem};
use crate::program::{self, Detail, Opcode, Procedure};
use crate::types::Type;
use std::collections::BTreeMap;

/// Why a procedure has no straight-line view.
pub(crate) struct Refusal {
    pub problem: Problem,
    /// The function whose call is the problem. If that one turns out to be inlinable, another try gets further.
    pub callee: Option<Name>,
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self { problem, callee: None }
    }
}

pub(super) fn convention(procedure: &Procedure) -> Checked<Convention> {
    Ok(match procedure.convention.as_deref().unwrap_or("ccc") {
        "ccc" | "fastcc" | "coldcc" | "spir_func" | "ptx_device" | "ptx_kernel" => Convention::Ordinary,
        "amdgpu_kernel" | "spir_kernel" => Convention::Kernel,
        "amdgpu_ps" => Convention::PixelShader,
        "amdgpu_vs" | "amdgpu_gs" | "amdgpu_cs" | "amdgpu_hs" | "amdgpu_es" | "amdgpu_ls" => Convention::Shader,
        "amdgpu_gfx" => Convention::Graphics,
        other => return Err(procedure.place.unsupported(format!("the calling convention {other}"))),
    })
}

/// Counts a function's scalars against the limit.
#[derive(Default)]
pub(super) struct Length(usize);

impl Length {
    pub fn add(&mut self, scalars: usize, instructions: usize, place: Place) -> Checked<()> {
        self.0 += scalars.max(1);
        let excess = |most: usize, what: &str| Err(place.unsupported(format!("a function of more than {most} {what}")));
        if instructions > MAX_INSTRUCTIONS {
            excess(MAX_INSTRUCTIONS, "instructions")
        } else if self.0 > MAX_SCALARS {
            excess(MAX_SCALARS, "values, counting each element of a vector")
        } else {
            Ok(())
        }
    }
}

impl Context<'_> {
    pub fn function(&mut self, procedure: &Procedure) -> Result<Function, Refusal> {
        let (mut function, mut length) = (self.header(procedure)?, Length::default());
        let mut scope = Scope::new(self, &procedure.locals);
        scope.parameters(procedure, &mut function, &mut length)?;
        body(procedure, &mut scope, &mut function, &mut length)?;
        function.parameters.iter_mut().zip(scope.values).for_each(|(parameter, (_, used))| parameter.used = used);
        Ok(function)
    }

    /// The function without its parameters and its body.
    pub(super) fn header(&mut self, procedure: &Procedure) -> Checked<Function> {
        let (place, words) = (procedure.place, procedure.qualifiers.iter().chain(&procedure.result_attributes));
        let mut function = Function {
            name: procedure.name.unescaped(),
            place,
            convention: convention(procedure)?,
            result_attributes: self.value_attributes(&procedure.result_attributes, place)?,
            result: self.value_type(&procedure.result, place)?,
            parameters: Vec::with_capacity(procedure.parameters.len()),
            attributes: self.function_attributes(&procedure.attributes),
            required_group_size: None,
            // An `align` before the result type is that of the result, and not of the symbol.
            symbol: symbol(
                &procedure.name,
                procedure.linkage,
                words.filter(|word| word.keyword() != Some("align")).chain(&procedure.attributes),
            ),
            metadata: BTreeMap::new(),
            body: Vec::new(),
            returned: None,
        };
        for attachment in &procedure.attachments {
            let (kind, node) = (attachment.kind.bare(), self.metadata(&attachment.node));
            if let ("reqd_work_group_size", &[x, y, z]) = (kind, node.integers().as_slice()) {
                function.required_group_size = Some([x, y, z].map(|size| size.clamp(1, 1024) as u32));
            }
            function.metadata.extend((function.convention == Convention::Kernel).then(|| (kind.into(), node)));
        }
        Ok(function)
    }
}

impl Scope<'_, '_> {
    pub fn parameters(&mut self, procedure: &Procedure, function: &mut Function, length: &mut Length) -> Checked<()> {
        for program::Parameter { local, ty, attributes, place } in &procedure.parameters {
            let (ty, attributes) =
                (self.context.value_type(ty, *place)?, self.context.value_attributes(attributes, *place)?);
            length.add(ty.count(), 0, *place)?;
            let name = self.define(Some(*local), &ty, *place)?.bare().into();
            function.parameters.push(Parameter { name, ty, attributes, used: false });
        }
        if procedure.is_variadic {
            return Err(procedure.place.unsupported("variadic arguments"));
        }
        Ok(())
    }

    /// Adds the callee's body to the function, and gives the instruction for its result.
    pub fn inlined(&mut self, function: &mut Function, callee: &Name, call: &Instruction) -> Checked<Instruction> {
        function.absorb_float_attributes(&self.context.inlinable[callee], call.place)?;
        let mut steps = self.context.expansion(call, callee, self.values.len())?;
        let result = steps.pop().expect("an expansion ends with its result");
        self.values.extend(steps.iter().map(|step| (step.ty.clone(), true)));
        function.body.append(&mut steps);
        Ok(result)
    }

    pub fn returned(&mut self, ret: &program::Instruction, wanted: &Type) -> Checked<Option<Operand>> {
        let returned = ret.operands.first();
        let ty = returned.map_or(Ok(Type::Void), |operand| self.context.value_type(&operand.ty, operand.place))?;
        if ty != *wanted {
            return Err(ret.place.invalid(format!("the function returns {wanted}, not {ty}")));
        }
        returned.filter(|_| ty != Type::Void).map(|operand| self.operand(operand)).transpose()
    }
}

fn body(procedure: &Procedure, scope: &mut Scope, function: &mut Function, length: &mut Length) -> Result<(), Refusal> {
    let mut instructions = procedure.instructions();
    let is_step =
        |instruction: &&program::Instruction| instruction.opcode != Opcode::Ret && !instruction.is_debug_info();
    function
        .body
        .reserve_exact(procedure.blocks.iter().take(1).flat_map(|block| &block.instructions).filter(is_step).count());
    let ret = loop {
        let written = instructions.next().ok_or_else(|| procedure.place.invalid("the function has no `ret`"))?;
        if written.opcode == Opcode::Ret {
            break written;
        }
        let (first, place) = (function.body.len(), written.place);
        let mut instruction = match scope.instruction(written)? {
            Step::Nothing => continue,
            Step::Instruction(instruction) => instruction,
            Step::Call(name, place) => {
                let problem = place.unsupported(format!("a call to @{}", name.bare()));
                return Err(Refusal { problem, callee: Some(name.clone()) });
            }
            Step::Inline(callee, call) => scope.inlined(function, callee, &call)?,
        };
        // The name stands at the start of the line.
        instruction.name = scope.define(written.result, &instruction.ty, Place { column: 0, ..place })?;
        function.body.push(instruction);
        for added in &function.body[first..] {
            let widest = added.operands.iter().map(|operand| operand.ty.count()).fold(added.ty.count(), usize::max);
            length.add(widest, function.body.len(), place)?;
        }
    };
    function.returned = scope.returned(ret, &function.result)?;
    let next_block = procedure.blocks.get(1);
    match (instructions.next().map(|next| (next.place, &next.detail)), next_block) {
        (Some((place, Detail::Unread(unread))), _) if !next_block.is_some_and(|block| block.has_label) => {
            let found = unread.text.split_whitespace().next().unwrap_or_default();
            Err(place.invalid(format!("expected `}}`, found `{found}`")).into())
        }
        (_, Some(block)) => Err(block.place.unsupported("more than one basic block").into()),
        _ => Ok(()),
    }
}
