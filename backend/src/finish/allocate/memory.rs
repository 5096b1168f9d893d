//! The registers of loads and stores.

use super::Allocator;
use crate::code::Access;
use crate::error::CodegenError;
use crate::finish::transfer;
use lanesmith_isa::{Features, File, Operand, Register, Statement, Unit};
use lanesmith_patterns::Value;

/// The most values that a run of loads keeps from being reused.
const MOST_SPENT: usize = 24;

impl Allocator<'_> {
    pub(super) fn access(&mut self, index: usize, access: &Access) -> Result<(), CodegenError> {
        let (shape, target) = (&access.shape, &self.frame.target);
        let file = if shape.unit == Unit::Scalar { File::Scalar } else { File::Vector };
        if shape.unit == Unit::Shared && target.has(Features::GFX8) && !std::mem::replace(&mut self.has_lds_limit, true)
        {
            self.copy(Register::M0, Operand::Constant(u32::MAX.into()))?;
        }
        if self.spent.len() > MOST_SPENT {
            self.statements.push((Statement::Nop(1), false));
        }
        if !matches!(self.statements.last(), Some((Statement::Transfer(_), false))) || shape.store {
            self.end_clause();
        }
        let mut gathered = |words: &[Value], file| (!words.is_empty()).then(|| self.gathered(words, file)).transpose();
        let (address, stored) =
            ([gathered(&access.base, File::Scalar)?, gathered(&access.index, file)?], gathered(&access.data, file)?);
        self.spent.extend(access.tuples().into_iter().flatten());
        self.release_reserved(index);
        // A load may overwrite its address unless it can be replayed after others, or after a part of itself.
        let is_alone = |other: usize| self.code.operations.get(other).is_none_or(|own| own.step().is_some());
        if shape.store
            || (shape.volatile || is_alone(index + 1))
                && (shape.unit != Unit::Scalar || shape.size == 4)
                && !matches!(self.statements.last(), Some((Statement::Transfer(_), false)))
        {
            self.end_clause();
        }
        let data = stored.map_or_else(|| self.destination(index, shape.words(), file), Ok)?;
        for (register, word) in data.words().zip(0..).filter(|_| !shape.store) {
            let value = Value::Word(index as u32, word);
            if self.reads.contains_key(&value) {
                self.registers.occupy(register, value);
            } else {
                // Writing it soon would mean waiting for the load.
                self.registers.occupy(register, Value::Undefined);
                self.temporaries.push(register);
            }
        }
        self.statements.push((transfer::statement(shape, address, data, target)?, shape.volatile));
        Ok(())
    }

    /// After a page fault neighbouring loads are replayed together, so their addresses are freed only now.
    pub(super) fn end_clause(&mut self) {
        let spent = std::mem::take(&mut self.spent);
        self.release_reads(spent.into_iter());
    }
}
