//! The registers of loads and stores.

use super::{Allocator, Clauses};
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
        let follows_access = matches!(self.statements.last(), Some((Statement::Transfer(_), false)));
        if self.clause_reads.len() > MAX_CLAUSE_READS
            || self.clauses == Clauses::Broken && follows_access && !shape.store
        {
            self.statements.push((Statement::Nop(1), false));
        }
        if !matches!(self.statements.last(), Some((Statement::Transfer(_), false))) || shape.store {
            self.end_clause();
        }
        let (stored, kept) = if shape.store { (&access.data[..], None) } else { (&[][..], access.data.first()) };
        let mut gathered = |words: &[Value], file| (!words.is_empty()).then(|| self.gathered(words, file)).transpose();
        let (mut address, stored) =
            ([gathered(&access.base, File::Scalar)?, gathered(&access.index, file)?], gathered(stored, file)?);
        if shape.is_anywhere {
            let register = self.registers.fresh(file, if shape.unit == Unit::Shared { 1 } else { 2 })?;
            register.words().for_each(|word| self.registers.occupy(word, Value::Undefined));
            self.temporaries.extend(register.words());
            address[1] = Some(register);
        }
        let merged = kept.map(|&kept| self.merge_destination(index, kept)).transpose()?;
        self.clause_reads.extend(access.tuples()[..if merged.is_some() { 2 } else { 3 }].iter().copied().flatten());
        self.release_reserved(index);
        // A load may overwrite its address, unless it can be replayed after another load or after a part of itself.
        let is_no_access =
            |other: usize| self.code.operations.get(other).is_none_or(|operation| operation.step().is_some());
        if shape.store
            || !target.may_replay()
            || (shape.volatile || self.clauses == Clauses::Broken || is_no_access(index + 1))
                && (shape.unit != Unit::Scalar || shape.size == 4)
                && !matches!(self.statements.last(), Some((Statement::Transfer(_), false)))
        {
            self.end_clause();
        }
        let data = stored.or(merged).map_or_else(|| self.destination(index, shape.words(), file), Ok)?;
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

    /// The register in which a load into a half finds `kept`, which is copied there if it is still to be read.
    fn merge_destination(&mut self, index: usize, kept: Value) -> Result<Register, CodegenError> {
        let is_last_read = self.reads.get(&kept) == Some(&1);
        let home = self.registers.home(kept).filter(|_| is_last_read);
        let register = home.map_or_else(|| self.destination(index, 1, File::Vector), Ok)?;
        self.copy(register, self.place_of(kept))?;
        self.reads.entry(kept).and_modify(|reads| *reads -= 1);
        if is_last_read {
            self.registers.release(kept);
        }
        self.registers.occupy(register, Value::Undefined);
        Ok(register)
    }

    /// Frees the addresses of a clause. After a page fault its loads are replayed together, so all must stay live to
    /// its end.
    pub(super) fn end_clause(&mut self) {
        let clause_reads = std::mem::take(&mut self.clause_reads);
        self.release_reads(clause_reads.into_iter());
    }
}
