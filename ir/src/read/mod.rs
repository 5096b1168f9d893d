//! The reader: LLVM text to a [`Program`], in one pass.
//!
//! It checks syntax only. Text that it cannot take apart stays in the program as it is written, in the smallest node
//! that can hold it: a constant, an attribute, a statement or an item. Start reading in `item.rs`.

mod attributes;
mod cursor;
mod instruction;
mod item;
mod lexer;
mod operands;
mod procedure;
mod types;

use crate::problem::Problem;
use crate::program::{ItemKind, Program};
use cursor::Reader;

impl Program {
    /// Fails only if the text is not LLVM IR at all.
    pub fn read(text: &str) -> Result<Self, Problem> {
        let mut reader = Reader::new(text);
        let items = std::iter::from_fn(|| reader.item().transpose()).collect::<Result<_, _>>()?;
        Ok(Self { items })
    }
}

/// The size of a module, found without holding more than one of its items in memory.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// The tokens of all items but the definitions that cannot be read.
    pub tokens: usize,
    pub definitions: usize,
    /// The instructions of the functions that have a single block.
    pub straight_line_instructions: usize,
}

impl Census {
    /// Counts up to the first text that is not IR.
    pub fn of(text: &str) -> Self {
        let (mut reader, mut census, mut counted) = (Reader::new(text), Self::default(), 0);
        while let Ok(Some(item)) = reader.item() {
            let tokens = reader.at.count - std::mem::replace(&mut counted, reader.at.count);
            census.definitions += usize::from(item.defined_function().is_some());
            match item.kind {
                ItemKind::UnreadDefinition { .. } => continue,
                ItemKind::Procedure(procedure) if procedure.blocks.len() == 1 => {
                    let work = procedure.instructions().filter(|instruction| !instruction.is_debug_info());
                    census.straight_line_instructions += work.count().saturating_sub(1);
                }
                _ => {}
            }
            census.tokens += tokens;
        }
        census
    }
}
