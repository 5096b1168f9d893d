//! The registers of loads and stores.

use super::Allocator;
use crate::code::Access;
use crate::error::CodegenError;
use crate::finish::transfer;
use lanesmith_isa::{Features, File, Operand, Register, Statement, Unit};
use lanesmith_patterns::Value;

/// The most values that one clause of loads keeps live. A `s_nop` ends a longer clause.
const MAX_CLAUSE_READS: usize = 24;

impl Allocator<'_> {
    pub(super) fn access(&mut self, index: usize, access: &Access) -> Result<(), CodegenError> {
        let (shape, target) = (&access.shape, &self.frame.target);
        let file = if shape.unit == Unit::Scalar { File::Scalar } else { File::Vector };
        if shape.unit == Unit::Shared && target.has(Features::GFX8) && !std::mem::replace(&mut self.has_lds_limit, true)
        {
            self.copy(Register::M0, Operand::Constant(u32::MAX.into()))?;
        }
        if self.clause_reads.len() > MAX_CLAUSE_READS {
            self.statements.push((Statement::Nop(1), false));
        }
        if !matches!(self.statements.last(), Some((Statement::Transfer(_), false))) || shape.store {
            self.end_clause();
        }
        let mut gathered = |words: &[Value], file| (!words.is_empty()).then(|| self.gathered(words, file)).transpose();
        let (address, stored) =
            ([gathered(&access.base, File::Scalar)?, gathered(&access.index, file)?], gathered(&access.data, file)?);
        self.clause_reads.extend(access.tuples().into_iter().flatten());
        self.release_reserved(index);
        // A load may overwrite its address, unless it can be replayed after another load or after a part of itself.
        let is_no_access =
            |other: usize| self.code.operations.get(other).is_none_or(|operation| operation.step().is_some());
        if shape.store
            || (shape.volatile || is_no_access(index + 1))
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
                // The word is dead, but reusing its register soon would mean waiting for the load.
                self.registers.occupy(register, Value::Undefined);
                self.temporaries.push(register);
            }
        }
        self.statements.push((transfer::statement(shape, address, data, target)?, shape.volatile));
        Ok(())
    }

    /// Frees the addresses of a clause. After a page fault its loads are replayed together, so all must stay live to
    /// its end.
    pub(super) fn end_clause(&mut self) {
        let clause_reads = std::mem::take(&mut self.clause_reads);
        self.release_reads(clause_reads.into_iter());
    }
}
