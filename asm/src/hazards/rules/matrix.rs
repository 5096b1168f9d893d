//! The wait states around dot products and the matrix core, from gfx908 to gfx950.

use crate::hazards::finding::{LLVM, LLVM_AND_MATRIX_TABLE as BOTH, Need};
use crate::hazards::kinds::Is;
use crate::hazards::rule::{Meeting, Rule, side};
use lanesmith_isa::MatrixClass::{Dgemm, Sgemm, Xdl};
use lanesmith_isa::{Features, MatrixClass};

/// The longest distance: 16 passes on gfx950.
const MAX_DISTANCE: u8 = 20;

const fn on_gfx908(name: &'static str, message: &'static str) -> Rule {
    Rule::new(name, LLVM, message).on(Features::GFX908).except(Features::GFX90A)
}

const fn from_gfx90a(name: &'static str, source: &'static str, message: &'static str) -> Rule {
    Rule::new(name, source, message).on(Features::GFX90A)
}

#[rustfmt::skip]
pub(super) static RULES: [Rule; 19] = [
    // llc lets a matrix instruction read a dot product at once, and the manuals make no such exception.
    from_gfx90a("dot-result", BOTH, "{} is used too soon after a dot product wrote it")
        .states(3).between(side!(DOT, VectorWrites), side!(VALU | LANE_MEMORY, VectorReadsAndWrites))
        .distance(|meeting| if only_accumulates(meeting) { 0 } else { 3 })
        .need(|meeting| if meeting.later.is(Is::MFMA) { Need::Suspected } else { Need::Confirmed }),
    from_gfx90a("mfma-exec", BOTH, "a matrix instruction comes too soon after the vector unit wrote EXEC")
        .states(4).between(side!(VALU_EXEC_WRITE, Any), side!(MFMA, Any)),
    from_gfx90a("mfma-source", BOTH, "a matrix instruction reads {} too soon after the vector unit wrote it")
        .states(2).between(side!(VALU - MFMA - DOT, VectorWrites), side!(MFMA, VectorReads)),
    // llc does not pad between an SGEMM and an XDL instruction, and the manual of gfx942 does.
    from_gfx90a("mfma-addend", BOTH, "a matrix instruction adds to {} too soon after another wrote it")
        .states(MAX_DISTANCE).latest_only().between(side!(MFMA, VectorWrites), side!(MFMA, Addend)).distance(before_addend)
        .need(|meeting| if classes(meeting) == (Sgemm, Xdl) && !is_exact(meeting) { Need::Suspected } else { Need::Confirmed }),
    from_gfx90a("mfma-factor", BOTH, "a matrix instruction multiplies {} too soon after another wrote it")
        .states(MAX_DISTANCE).latest_only().between(side!(MFMA, VectorWrites), side!(MFMA, Factors)).distance(until_written),
    from_gfx90a("mfma-read", BOTH, "{} is read too soon after a matrix instruction wrote it")
        .states(MAX_DISTANCE).latest_only().between(side!(MFMA, VectorWrites), side!(VALU | LANE_MEMORY - MFMA, VectorReads))
        .distance(before_read),
    from_gfx90a("mfma-overwrite", BOTH, "{} is overwritten too soon after a matrix instruction wrote it")
        .states(MAX_DISTANCE).latest_only().between(side!(MFMA, VectorWrites), side!(VALU | LANE_MEMORY - MFMA, VectorWrites))
        .distance(before_overwrite).need(unless_loaded),
    from_gfx90a("mfma-addend-overwrite", BOTH, "{} is overwritten before a matrix instruction has added it")
        .states(15).latest_only().between(side!(MFMA, Addend), side!(VALU | LANE_MEMORY - MFMA, VectorWrites))
        .distance(|meeting| if classes(meeting).0 == Xdl { passes(meeting) - 1 } else { 0 }).need(unless_loaded),
    from_gfx90a("dgemm-fma", LLVM, "a 64-bit multiply-add comes too soon after a matrix instruction on f64")
        .states(2).between(side!(DGEMM, Any), side!(FMA_F64, Any)),
    from_gfx90a("dgemm-between", LLVM, "a matrix instruction on f64 hides the write of {} from this access")
        .except(Features::GFX940).states(2).between(side!(VALU, VectorWrites), side!(VMEM | DS, VectorReads)).across(Is::DGEMM),

    on_gfx908("mfma-exec", "the matrix core is used too soon after the vector unit wrote EXEC")
        .states(4).between(side!(VALU_EXEC_WRITE, Any), side!(MFMA | ACCUMULATOR_WRITE, Any)),
    on_gfx908("mfma-source", "the matrix core reads {} too soon after the vector unit wrote it")
        .states(2).between(side!(VALU - MFMA - ACCUMULATOR_WRITE, VectorWrites), side!(MFMA | ACCUMULATOR_WRITE, VectorReads)),
    on_gfx908("mfma-addend", "a matrix instruction adds to {} too soon after another wrote it")
        .states(2).latest_only().between(side!(MFMA, VectorWrites), side!(MFMA, Addend)).distance(|meeting| if is_exact(meeting) { 0 } else { 2 }),
    on_gfx908("mfma-factor", "a matrix instruction multiplies {} too soon after another wrote it")
        .states(4).latest_only().between(side!(MFMA, VectorWrites), side!(MFMA, Factors)),
    on_gfx908("mfma-move", "{} is moved to or from too soon after a matrix instruction wrote it")
        .states(18).latest_only().between(side!(MFMA, VectorWrites), side!(ACCUMULATOR_READ | ACCUMULATOR_WRITE, VectorReadsAndWrites))
        .distance(|meeting| if meeting.later.is(Is::ACCUMULATOR_READ) { passes(meeting) + 2 } else { passes(meeting) - 1 }),
    on_gfx908("mfma-addend-overwrite", "{} is overwritten before a matrix instruction has added it")
        .states(13).latest_only().between(side!(MFMA, Addend), side!(ACCUMULATOR_WRITE, VectorWrites))
        .distance(|meeting| passes(meeting).saturating_sub(3)),
    // LLVM has no figure for a second write, which falls to that for a factor.
    on_gfx908("accvgpr-write", "{} is used too soon after `v_accvgpr_write_b32` wrote it")
        .states(3).between(side!(ACCUMULATOR_WRITE, VectorWrites), side!(MFMA | ACCUMULATOR_READ | ACCUMULATOR_WRITE, VectorReadsAndWrites))
        .distance(after_accumulator_write)
        .need(|meeting| if meeting.later.is(Is::ACCUMULATOR_WRITE) { Need::Suspected } else { Need::Confirmed }),
    on_gfx908("accvgpr-read", "a memory access reads {} too soon after `v_accvgpr_read_b32` wrote it")
        .states(2).between(side!(ACCUMULATOR_READ, VectorWrites), side!(VMEM | DS, VectorReads)),
    on_gfx908("accvgpr-between", "a move of an accumulation register hides the write of {} from this access")
        .states(2).between(side!(VALU - MFMA - ACCUMULATOR_READ - ACCUMULATOR_WRITE, VectorWrites), side!(VMEM | DS, VectorReads))
        .across(Is::ACCUMULATOR_READ.union(Is::ACCUMULATOR_WRITE)),
];

/// Whether the instruction has the same opcode, and reads the earlier result at most as its last source.
fn only_accumulates(Meeting { window, later, .. }: &Meeting) -> bool {
    later.instruction.is_some_and(|instruction| {
        let mut factors = instruction.sources.iter().take(2).filter_map(|source| source.register());
        window.origin.opcode == Some(instruction.form.opcode.id)
            && !factors.any(|factor| factor.overlaps(window.register))
    })
}

fn passes(meeting: &Meeting) -> u8 {
    meeting.window.origin.passes.max(1)
}

fn classes(meeting: &Meeting) -> (MatrixClass, MatrixClass) {
    (meeting.window.origin.class.unwrap_or(Xdl), meeting.later.matrix().map_or(Xdl, |matrix| matrix.class))
}

/// The matrix core forwards a result only to an addend in the very same registers.
fn is_exact(meeting: &Meeting) -> bool {
    meeting.used == meeting.window.register
}

/// The manuals name only the vector unit as the writer. LLVM pads before a load too.
fn unless_loaded(meeting: &Meeting) -> Need {
    if meeting.later.is(Is::VALU) { Need::Confirmed } else { Need::Suspected }
}

fn before_addend(meeting: &Meeting) -> u8 {
    let (passes, is_gfx940) = (passes(meeting), meeting.target.has(Features::GFX940));
    let is_gfx950 = meeting.target.has(Features::GFX950);
    match classes(meeting) {
        (Dgemm, Dgemm) if passes == 4 => 4,
        _ if is_exact(meeting) => {
            if is_gfx940 && passes == 2 {
                2
            } else {
                0
            }
        }
        (Dgemm, Xdl) => 0,
        (Dgemm, _) => {
            if passes == 4 {
                4
            } else {
                passes + 1
            }
        }
        (Xdl, later) if is_gfx940 => passes + 1 + u8::from(is_gfx950 && (later == Xdl || passes > 2)),
        (Xdl, Dgemm) => passes + 1,
        _ => passes,
    }
}

/// The wait states until the result is in its registers.
fn until_written(meeting: &Meeting) -> u8 {
    let passes = passes(meeting);
    match classes(meeting).0 {
        Dgemm if passes == 4 => 6,
        Sgemm => passes + 2,
        Xdl if meeting.target.has(Features::GFX950) && passes > 2 => passes + 4,
        _ => passes + 3,
    }
}

fn before_read(meeting: &Meeting) -> u8 {
    match classes(meeting).0 {
        Dgemm if !meeting.later.is(Is::VALU) => {
            if passes(meeting) == 4 {
                9
            } else {
                18
            }
        }
        _ => until_written(meeting),
    }
}

fn before_overwrite(meeting: &Meeting) -> u8 {
    if classes(meeting).0 == Dgemm { until_written(meeting).min(11) } else { until_written(meeting) }
}

fn after_accumulator_write(Meeting { window, later, .. }: &Meeting) -> u8 {
    match later.matrix() {
        Some(matrix) if !matrix.factors.iter().any(|factor| factor.overlaps(window.register)) => {
            matrix.addend.register().is_some_and(|addend| addend.overlaps(window.register)).into()
        }
        _ => 3,
    }
}
