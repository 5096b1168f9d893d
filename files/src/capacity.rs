//! Refuses a module that would not fit under the process's limit on memory, where a failed allocation would abort.

use crate::FileError;
use crate::TextFile;
use lanesmith_proofs::memory_limit;

/// Address space for the program and Z3, and for the stack and the heap of each thread.
const FIXED_BYTES: usize = 150 << 20;
const THREAD_BYTES: usize = 96 << 20;
/// The memory that `compile` takes on libclc, with half as much again for the allocator's gaps.
const FUNCTION_BYTES: usize = 1500;
const INSTRUCTION_BYTES: usize = 700;
/// A module this small is always tried.
const SMALL_BYTES: usize = 32 << 20;
/// The reader drops a longer function.
const MOST_LINES: usize = 250_000;

impl TextFile {
    pub(crate) fn check_capacity(&self) -> Result<(), FileError> {
        let Some(limit) = memory_limit() else { return Ok(()) };
        let (mut module, mut body) = (2 * self.text.len(), None);
        for line in self.text.lines().map(str::trim_start) {
            body = match body {
                _ if line.starts_with("define ") => {
                    module += FUNCTION_BYTES;
                    Some(0)
                }
                Some(lines) if line.starts_with("ret ") => {
                    module += lines * INSTRUCTION_BYTES;
                    None
                }
                // A function with branches is not kept either.
                Some(lines) if lines < MOST_LINES && !line.starts_with("br ") => {
                    Some(lines + usize::from(!line.is_empty() && !line.starts_with([';', '#'])))
                }
                _ => None,
            };
        }
        let needed = module + FIXED_BYTES + THREAD_BYTES * rayon::current_num_threads();
        if module <= SMALL_BYTES || needed <= limit {
            return Ok(());
        }
        Err(FileError::OverMemoryLimit { file: self.name.clone(), needed, limit })
    }
}
