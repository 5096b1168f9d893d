//! Puts the results in their registers.

use super::Allocator;
use crate::error::CodegenError;
use lanesmith_isa::{Features, Operand, Register, Statement};
use lanesmith_patterns::Value;

impl Allocator<'_> {
    /// When every postponed step is blocked, moves a result that is in the way to its final register, if that is free.
    pub(super) fn clear_the_way(&mut self, waiting: &[usize]) -> Result<bool, CodegenError> {
        let hints = waiting.iter().filter_map(|&index| self.hints.get(&Value::Word(index as u32, 0)));
        let movable = hints.filter_map(|&register| self.registers.content(register)).find_map(|holder| {
            let home = self.hints.get(&holder).copied().filter(|&hint| self.registers.is_free(hint));
            home.filter(|_| self.code.outputs.contains(&holder)).map(|home| (holder, home))
        });
        let Some((holder, home)) = movable else { return Ok(false) };
        self.copy(home, self.place_of(holder))?;
        self.registers.release(holder);
        self.registers.occupy(home, holder);
        Ok(true)
    }

    /// Moves the outputs that are not yet in their registers, as one parallel copy.
    pub(super) fn outputs(&mut self) -> Result<(), CodegenError> {
        let outputs =
            self.frame.outputs.iter().zip(&self.code.outputs).filter(|(_, value)| **value != Value::Undefined);
        let mut pending: Vec<_> = outputs.map(|(&register, &value)| (register, self.place_of(value))).collect();
        loop {
            pending.retain(|&(to, from)| from != Operand::Register(to));
            let is_read = |register: Register| pending.iter().any(|(_, from)| *from == Operand::Register(register));
            if let Some(position) = pending.iter().position(|&(to, _)| !is_read(to)) {
                let (to, from) = pending.remove(position);
                self.copy(to, from)?;
                self.registers.occupy(to, Value::Undefined);
                continue;
            }
            // Only cycles are left, each within one register file.
            let Some(&(first, Operand::Register(second))) = pending.first() else { return Ok(()) };
            let swaps = first.is_vector() && second.is_vector() && self.frame.target.has(Features::GFX9_UP);
            let spare = if swaps { second } else { self.registers.fresh(first.file, 1)? };
            if swaps {
                self.statements.push((Statement::Swap([first, second], None), false));
            } else {
                self.copy(spare, Operand::Register(first))?;
                self.registers.occupy(spare, Value::Undefined);
            }
            for (_, from) in &mut pending {
                *from = match from.register() {
                    Some(register) if register == first => Operand::Register(spare),
                    Some(register) if register == second && swaps => Operand::Register(first),
                    _ => *from,
                };
            }
        }
    }
}
