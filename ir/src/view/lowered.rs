//! The intrinsics that a [`Flow`](crate::Flow) has as plain instructions.

use super::context::Checked;
use super::flow::FlowBuilder;
use crate::program::{Attribute, Call, Detail, Instruction, Memory, MetadataValue, Opcode, Operand, Value};
use crate::{Name, Scalar, Type};

/// The most bytes that `memset`, `memcpy` and `memmove` may have.
const MAX_BLOCK_BYTES: i128 = 1024;

impl FlowBuilder<'_, '_> {
    /// The operation promises the default rounding mode, and no exception traps.
    pub(super) fn constrained(&mut self, written: &Instruction) -> Checked<()> {
        let name = written.intrinsic().unwrap_or_default().trim_start_matches("experimental.constrained.");
        let text = |operand: &Operand| match &operand.value {
            Value::Metadata(node) => {
                Some(if let MetadataValue::Text(text) = &**node { text.unescaped() } else { String::new() })
            }
            _ => None,
        };
        let is_default = |mode: &String| mode.starts_with("fpexcept.") || mode == "round.tonearest";
        if let Some(mode) = written.operands.iter().filter_map(text).find(|mode| !is_default(mode)) {
            return Err(written.place.unsupported(format!("a constrained operation with `{mode}`")));
        }
        self.flow.function.attributes.remove("strictfp");
        let operands = written.operands.iter().filter(|operand| text(operand).is_none()).cloned().collect();
        let (opcode, detail) = match Opcode::named(name.split('.').next().unwrap_or_default()) {
            Some(opcode) => (opcode, Detail::None),
            None => (written.opcode, Detail::Call(Call::to(Name::new(&format!("llvm.{name}"))).into())),
        };
        self.plain_instruction(&Instruction { opcode, operands, detail, ..written.clone() })
    }

    /// A `memset`, `memcpy` or `memmove`, as one store of all its bytes.
    pub(super) fn block_access(&mut self, written: &Instruction) -> Checked<()> {
        let place = written.place;
        let unsupported = || {
            place.unsupported(format!(
                "a `memset` or a copy that is volatile, or of other than 1 to {MAX_BLOCK_BYTES} constant bytes"
            ))
        };
        let [
            to,
            from,
            Operand { value: Value::Integer(size @ 1..=MAX_BLOCK_BYTES), .. },
            Operand { value: Value::Integer(0), .. },
        ] = &written.operands[..]
        else {
            return Err(unsupported());
        };
        let access = |opcode, ty, operands, argument: usize| {
            let attributes =
                written.call().and_then(|call| call.argument_attributes.get(argument)).into_iter().flatten();
            let alignment = attributes
                .filter_map(|attribute| if let Attribute::Align(bytes) = attribute { Some(*bytes) } else { None })
                .max();
            Instruction { place, ..Instruction::new(opcode, ty, operands) }
                .with(Detail::Memory(Memory { alignment: alignment.or(Some(1)), ..Memory::default() }.into()))
        };
        let ty = Type::Vector(*size as u32, Scalar::Int(8));
        let bytes = match from.value {
            _ if from.ty != Type::int(8) => {
                self.plain_instruction(&access(Opcode::Load, ty.clone(), vec![from.clone()], 1))?;
                let loaded = Operand { ty, value: Value::Verbatim(self.scope.values.len().to_string().into()), place };
                self.scope.constants.insert(loaded.clone(), self.scope.values.len() - 1);
                loaded
            }
            Value::Integer(_) => Operand { ty, value: Value::Splat(from.clone().into()), place },
            _ => return Err(unsupported()),
        };
        self.plain_instruction(&access(Opcode::Store, Type::Void, vec![bytes, to.clone()], 0))
    }
}
