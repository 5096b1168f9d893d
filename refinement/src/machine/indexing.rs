//! The moves of registers that M0 selects: the relative ones, and plain ones in the index mode of gfx8 and gfx9.

use super::state::State;
use super::tracer::Tracer;
use lanesmith_bits::{Term, Word};
use lanesmith_ir::{Effect, Step, Type};
use lanesmith_isa::{Action, Fault, IndexMode, Operand, Register, RelativeMove, Statement, op};

/// How many registers from its operand up a move is followed to.
const MAX_INDEXED: u64 = 32;
/// The bits of M0 that hold the index, and those that say which operands it moves: the lowest, and the width.
const INDEX: (u8, u8) = (0, 8);
const OPERANDS: (u8, u8) = (12, 4);
const FIRST_SOURCE: u128 = 1;
const DESTINATION: u128 = 8;

impl<'p> Tracer<'p, '_, '_> {
    fn bits_of_m0(&mut self, state: &State<'p>, (low, width): (u8, u8)) -> Result<Term<'p>, Fault> {
        Ok(self.read(state, Operand::Register(Register::M0), 1, state.here)?.field(low.into(), width.into()))
    }

    /// The registers that an index may select, each with where it does.
    fn reach(&self, base: Register, index: Term<'p>) -> Vec<(Term<'p>, Register)> {
        let available = if base.is_vector() { Register::FIRST_ACCUMULATOR } else { self.target.scalar_registers() };
        // The code indexes only what the IR has as a vector or an `alloca`.
        let bytes = |step: Step| match step.effect {
            Some(&Effect::Alloca { size, .. }) => size,
            _ => step
                .operand_types()
                .chain([step.ty])
                .filter(|ty| matches!(ty, Type::Vector(..)))
                .map(Type::store_size)
                .max()
                .unwrap_or(0),
        };
        let steps = (self.flow.function.parameters.len()..self.flow.value_count()).map(|index| self.flow.step(index));
        let words = steps.map(bytes).max().unwrap_or(0).div_ceil(4).clamp(1, MAX_INDEXED) as u16;
        (0..words.min(available.saturating_sub(base.index)))
            .map(|offset| (index.is(offset.into()), Register { index: base.index + offset, ..base }))
            .filter(|(is_selected, _)| !is_selected.is_constant(0))
            .collect()
    }

    /// An index past the registers that are followed reads anything, and must not be written to.
    pub fn move_relative(&mut self, state: &mut State<'p>, moved: &RelativeMove) -> Result<(), Fault> {
        let (care, line) = (if moved.to.is_vector() { self.active(state) } else { state.here }, self.line);
        if moved.swaps || moved.to.count != 1 || moved.to_index.is_some() && !moved.to.is_vector() {
            return Err(Fault::unsupported(line, "this move of registers that M0 selects"));
        }
        let value = match (moved.from_index, moved.from) {
            (Some(bits), Operand::Register(base)) => {
                let index = self.bits_of_m0(state, bits)?;
                let mut value = self.arbitrary("a register that M0 selects", 32, !base.is_vector());
                for (is_selected, register) in self.reach(base, index).into_iter().rev() {
                    value = is_selected.select(self.read(state, Operand::Register(register), 1, care)?, value);
                }
                value
            }
            (Some(_), _) => return Err(Fault::unsupported(line, "a constant in place of a register that M0 selects")),
            (None, from) => self.read(state, from, 1, care)?,
        };
        let Some(bits) = moved.to_index else { return self.write(state, moved.to, value) };
        let (index, mut is_followed) = (self.bits_of_m0(state, bits)?, value.truth(false));
        for (is_selected, register) in self.reach(moved.to, index) {
            let old = self.read(state, Operand::Register(register), 1, care)?;
            self.write(state, register, is_selected.select(value, old))?;
            is_followed = is_followed | is_selected;
        }
        self.demand(state, is_followed, || "M0 selects a register of the vector".into())
    }

    pub fn set_index_mode(&mut self, state: &mut State<'p>, mode: &IndexMode) -> Result<(), Fault> {
        let mut m0 = self.bits_of_m0(state, (0, 32))?;
        if let Some(index) = mode.index {
            m0 = m0.with_field(INDEX.0.into(), self.read(state, index, 1, state.here)?.low(INDEX.1.into()));
        }
        if let Some(operands) = mode.operands {
            m0 = m0.with_field(OPERANDS.0.into(), m0.constant(OPERANDS.1.into(), operands.into()));
        }
        self.is_indexing = mode.enable.unwrap_or(self.is_indexing);
        self.write(state, Register::M0, m0)
    }

    /// Runs a statement while the index mode is on. `false` if the mode does not change it.
    pub fn indexed(&mut self, state: &mut State<'p>, statement: &Statement) -> Result<bool, Fault> {
        let operands = self.bits_of_m0(state, OPERANDS)?.value().map(|bits| bits.bits());
        match (statement, operands) {
            (Statement::Wait(_) | Statement::Nop(_), _) => Ok(false),
            (Statement::Alu(instruction), _) if !instruction.is_vector() => Ok(false),
            _ if matches!(statement.action(), Some(Action::SetIndexMode(_))) => Ok(false),
            (Statement::Alu(instruction), Some(operands @ (FIRST_SOURCE | DESTINATION)))
                if instruction.form == op::v_mov_b32.form(&self.target) =>
            {
                let (from, to) = (instruction.sources[0], instruction.destination.expect("a move has a destination"));
                let from_index = (operands == FIRST_SOURCE && from.is_vector()).then_some(INDEX);
                let to_index = (operands == DESTINATION).then_some(INDEX);
                self.move_relative(state, &RelativeMove { to, from, to_index, from_index, swaps: false }).map(|()| true)
            }
            _ => Err(self.still_indexing()),
        }
    }

    pub fn still_indexing(&self) -> Fault {
        Fault::unsupported(self.line, "anything but a move in the mode that `s_set_gpr_idx_on` sets")
    }
}
