//! Refuses a module that would not fit under the process's limit on memory, where a failed allocation would abort.

use crate::FileError;
use crate::TextFile;
use lanesmith_ir::Census;
use lanesmith_proofs::memory_limit;

/// Address space for the program and Z3, and for the stack and the heap of each thread.
const FIXED_BYTES: usize = 150 << 20;
const THREAD_BYTES: usize = 96 << 20;
/// The memory that `compile` takes on libclc, with half as much again for the allocator's gaps.
const TOKEN_BYTES: usize = 30;
const FUNCTION_BYTES: usize = 1500;
const INSTRUCTION_BYTES: usize = 600;
/// A module this small is always tried.
const SMALL_BYTES: usize = 32 << 20;

impl TextFile {
    pub(crate) fn check_capacity(&self) -> Result<(), FileError> {
        let Some(limit) = memory_limit() else { return Ok(()) };
        let Census { tokens, definitions, straight_line_instructions } = Census::of(&self.text);
        let module = 2 * self.text.len()
            + TOKEN_BYTES * tokens
            + FUNCTION_BYTES * definitions
            + INSTRUCTION_BYTES * straight_line_instructions;
        let needed = module + FIXED_BYTES + THREAD_BYTES * rayon::current_num_threads();
        if module <= SMALL_BYTES || needed <= limit {
            return Ok(());
        }
        Err(FileError::OverMemoryLimit { file: self.name.clone(), needed, limit })
    }
}
