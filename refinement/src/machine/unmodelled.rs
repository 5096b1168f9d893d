//! The instructions that are opaque operations: exports, images, matrices, messages and hardware registers.

use super::state::State;
use super::tracer::Tracer;
use crate::stuck::Stuck;
use crate::unmodelled::{Product, Written};
use itertools::Itertools;
use lanesmith_isa::{Action, Fault, HardwareField, HardwareRegister, Matrix, Operand, Register};

impl<'p> Tracer<'p, '_, '_> {
    pub fn unmodelled(
        &mut self,
        state: &mut State<'p>,
        Written { name, operands, result }: Written,
    ) -> Result<(), Stuck> {
        let operands = self.contents(
            state,
            operands.into_iter().flatten().map(|register| (Operand::Register(register), register.count)),
        )?;
        let results = self.clobber(state, result)?;
        self.opaque(state, name, operands, results)
    }

    pub fn message(&mut self, state: &State<'p>, id: u8) -> Result<(), Stuck> {
        let operands = self.contents(state, [(Operand::Register(Register::M0), 1)])?;
        self.opaque(state, format!("the message\n{id}"), operands, Vec::new())
    }

    pub fn set_hardware(&mut self, state: &State<'p>, field: HardwareField, from: Operand) -> Result<(), Stuck> {
        let reads_mode = |statement: &lanesmith_isa::Statement| {
            statement
                .instructions()
                .iter()
                .chain(statement.action().and_then(Action::instruction))
                .any(|instruction| instruction.form.opcode.row.involves_floats())
                || matches!(statement.action(), Some(Action::Call { .. } | Action::Matrix(_)))
                || statement
                    .access()
                    .and_then(|access| access.atomic())
                    .is_some_and(|atomic| atomic.operation.is_float())
        };
        let is_harmless = match field.register {
            HardwareRegister::Mode => !self.graph.nodes.iter().filter_map(|node| node.statement()).any(reads_mode),
            other => other == HardwareRegister::Other,
        };
        if !is_harmless {
            return Err(Fault::unsupported(self.line, "a change of a mode that the code depends on").into());
        }
        let number = u32::from(field.id) | u32::from(field.low) << 6 | u32::from(field.width - 1) << 11;
        let operands = self.contents(state, [(from, 1)])?;
        self.opaque(state, format!("the write to a hardware register\n{number}"), operands, Vec::new())
    }

    pub fn product(&mut self, state: &mut State<'p>, matrix: &Matrix) -> Result<(), Fault> {
        let (line, active, count) = (self.line, self.active(state), matrix.destination.count);
        let product = Product::of_instruction(matrix)
            .ok_or_else(|| Fault::unsupported(line, "a matrix operation that is sparse, scaled or negated"))?;
        if active != state.here & self.terms.condition(self.is_started) {
            return Err(Fault::unsupported(line, "a matrix operation, which ignores EXEC, in a divergent branch"));
        }
        let mut operands =
            self.contents(state, matrix.factors.map(|factor| (Operand::Register(factor), factor.count)))?;
        match matrix.addend {
            Operand::Register(_) => operands.extend(self.contents(state, [(matrix.addend, count)])?),
            constant => {
                let words = if matrix.output.bits() == 64 { 2 } else { 1 };
                let element = self.contents(state, [(constant, words)])?;
                let is_whole = matrix.output.bits() >= 32 || element[0].is_constant(0);
                is_whole
                    .then(|| operands.extend(element.into_iter().cycle().take(count.into())))
                    .ok_or_else(|| Fault::unsupported(line, "a 16-bit constant as the addend of a matrix"))?;
            }
        }
        let results = self.lanes(active).product(&product, &operands, count.into());
        matrix
            .destination
            .words()
            .zip(results)
            .collect_vec()
            .into_iter()
            .try_for_each(|(word, value)| self.write(state, word, value))
    }
}
