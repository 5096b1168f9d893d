//! Recognises a kernel that takes its work-item functions from libclc.
//!
//! libclc's `get_global_id(0)` adds the second word of the hidden arguments, where Mesa's runtime has the global offset.
//! From code object version 5 on, ROCm has the number of groups along y there, so every id would be off by that.

use crate::decoded::Program;
use crate::grid::{Grid, Schedule};
use crate::launch::{Launch, make_undefined};
use crate::memory::slot;
use crate::unwritten::{Fill, Storage};
use crate::wave::{Machine, Use};
use lanesmith_asm::{Key, Value};
use lanesmith_bits::Simd;
use std::ops::Range;
use std::time::Instant;

/// The bytes of the dispatch packet that hold the group's size along x.
const GROUP_SIZE_X: Range<usize> = 4..6;
const MAX_PROBED_BYTES: usize = 1 << 16;
const MAX_PROBED_INSTRUCTIONS: u64 = 20_000;

/// Whether one use of a value in an OpenCL kernel depends both on that word and on the packet's group size.
///
/// The probe runs group 1,0,0. There a product with the group's y or z is zero, so code that counts groups does not
/// depend on the word. Only code that adds it to a position along x does.
pub(crate) fn is_linked(launch: &mut Launch, program: &Program, deadline: Instant) -> bool {
    let is_opencl = matches!(launch.listed(Key::Language), Some(Value::Word(language)) if language == "OpenCL C");
    let Some(offset_word) = launch.libclc_offset_word().filter(|_| is_opencl) else { return false };
    let grid = launch.grid;
    launch.grid[0] = grid[0].max(2 * launch.group[0]);
    let uses_of = |slot, bytes| -> Vec<(Use, u32)> {
        let memory = launch.memory(Fill::ZEROS, 2, MAX_PROBED_BYTES);
        memory
            .nearest(slot::address(slot))
            .into_iter()
            .zip([bytes])
            .for_each(|(region, bytes)| make_undefined(region, bytes));
        let machine =
            Machine { program, memory: &memory, simd: Some(Simd::detect()), fill: Fill::ZEROS, open_results: None };
        let (schedule, most_instructions) = (Schedule::Forward, &MAX_PROBED_INSTRUCTIONS.into());
        let trace = Grid { launch, machine, schedule, groups: 1..2, deadline, most_instructions }.run();
        let probed =
            trace.suspicions.undefined_uses.into_iter().filter(|found| found.origin.storage == Storage::Arguments);
        probed.map(|found| (found.kind, found.line)).collect()
    };
    let of_word = uses_of(slot::ARGUMENTS, offset_word);
    let is_linked =
        !of_word.is_empty() && uses_of(slot::PACKET, GROUP_SIZE_X).iter().any(|found| of_word.contains(found));
    launch.grid = grid;
    is_linked
}
