//! The hazards from gfx10 on, where the hardware interlocks but for its errata.

use crate::hazards::event::Event;
use crate::hazards::finding::Padding::{AluWait, MemoryWait, VectorMove, VectorNop};
use crate::hazards::finding::{LLVM, LLVM_AND_MESA, Need};
use crate::hazards::kinds::Is;
use crate::hazards::rule::{Meeting, Rule, Window, side};
use lanesmith_isa::{Counter, Features, Part, Register};

const fn on_gfx10_1(name: &'static str, source: &'static str, message: &'static str) -> Rule {
    Rule::new(name, source, message).on(Features::GFX10).except(Features::GFX10_3)
}

#[rustfmt::skip]
pub(super) static RULES: [Rule; 13] = [
    // llc does not count the write of EXEC by a `saveexec` instruction.
    on_gfx10_1("vmem-sgpr-overwrite", LLVM_AND_MESA, "{} is overwritten while a memory access may have yet to read it")
        .between(side!(VMEM | DS, ScalarReadsAndExec), side!(SALU | SMEM, ScalarWrites))
        .padded_by(AluWait(Counter::VmVsrc)).closed_by(|window, event| event.is(Is::VALU) || completes(window, event))
        .need(|meeting| match meeting.later.is(Is::SAVE_EXEC) && meeting.used.overlaps(Register::EXEC) {
            true => Need::Cautious,
            false => Need::Confirmed,
        }),
    on_gfx10_1("smem-sgpr-overwrite", LLVM_AND_MESA, "the vector unit overwrites {} while a scalar access may have yet to read it")
        .between(side!(SMEM, ScalarReads), side!(VALU, ScalarWrites))
        .padded_by(MemoryWait(Counter::Lgkm)).closed_by(|_, event| event.is(Is::SALU) && !event.is(Is::SOPP)),
    on_gfx10_1("exec-overwrite", LLVM_AND_MESA, "the vector unit overwrites EXEC while another unit may have yet to read it")
        .between(side!(EXEC_READ, Any), side!(VALU_EXEC_WRITE, Any)).padded_by(AluWait(Counter::SaSdst))
        .closed_by(|_, event| event.is(Is::VALU) && writes_scalar(event)),
    on_gfx10_1("lds-branch-vmem", LLVM_AND_MESA, "a branch lies between an LDS access and this memory access")
        .between(side!(DS, Any), side!(VMEM, Any)).across(Is::BRANCH)
        .padded_by(MemoryWait(Counter::Vs)).closed_by(|_, event| event.is(Is::VMEM | Is::DS)).need(unless_flat),
    on_gfx10_1("vmem-branch-lds", LLVM_AND_MESA, "a branch lies between a memory access and this LDS access")
        .between(side!(VMEM, Any), side!(DS, Any)).across(Is::BRANCH)
        .padded_by(MemoryWait(Counter::Vs)).closed_by(|_, event| event.is(Is::VMEM | Is::DS)).need(unless_flat),
    on_gfx10_1("nsa-buffer", LLVM, "a buffer access with bit 1 or 2 of its offset set follows a long image instruction")
        .states(1).between(side!(LONG_IMAGE, Any), side!(ODD_OFFSET, Any)),
    Rule::new("atomic-denorm-mode", LLVM, "`s_denorm_mode` comes too soon after an atomic on floats")
        .on(Features::GFX10).states(3).between(side!(FLOAT_ATOMIC, Any), side!(DENORM_MODE, Any))
        .closed_by(|_, event| event.is(Is::VALU | Is::WAIT_FOR_ALL) || event.waits.iter().any(|(counter, _)| !counter.is_for_alu())),
    Rule::new("permlane-exec", LLVM_AND_MESA, "no vector instruction lies between `v_cmpx` and this permutation")
        .on(Features::GFX10_UP).except(Features::GFX10_3).between(side!(CMPX, Any), side!(PERMLANE, Any))
        .padded_by(VectorMove).closed_by(|_, event| event.is(Is::VALU) && !event.is(Is::VECTOR_NOP)),
    Rule::new("trans-use", LLVM_AND_MESA, "{} is read too soon after a transcendental instruction wrote it")
        .on(Features::TRANSCENDENTAL_HAZARD).vector_instructions(6).counting(Is::TRANSCENDENTAL)
        .between(side!(TRANSCENDENTAL, VectorWrites), side!(VALU, VectorReads)).need(unless_other_half)
        .padded_by(AluWait(Counter::VaVdst)).closed_by(has_arrived),
    // LLVM counts the lanes that keep their value as read.
    Rule::new("trans-kept", LLVM, "lanes of {} may be kept, which a transcendental instruction has only just written")
        .on(Features::TRANSCENDENTAL_HAZARD).vector_instructions(6).counting(Is::TRANSCENDENTAL)
        .between(side!(TRANSCENDENTAL, VectorWrites), side!(DPP | PERMLANE, VectorWrites)).suspected()
        .padded_by(AluWait(Counter::VaVdst)).closed_by(has_arrived),
    Rule::new("wmma-factor", LLVM, "a matrix instruction multiplies {} right after another wrote it")
        .on(Features::GFX11_UP).vector_instructions(1).between(side!(WMMA, VectorWrites), side!(WMMA, Factors)).padded_by(VectorNop),
    Rule::new("lds-direct-valu", LLVM_AND_MESA, "a direct load from LDS overwrites {} while the vector unit may still use it")
        .on(Features::GFX11_UP).vector_instructions(15).counting(Is::TRANSCENDENTAL)
        .latest_only().between(side!(VALU, VectorWords), side!(LDS_DIRECT, VectorWrites))
        .distance(|meeting| if outwaits(meeting.window, meeting.later) { 0 } else { 15 })
        .padded_by(AluWait(Counter::VaVdst)).closed_by(|window, event| event.is(Is::LANE_MEMORY) || outwaits(window, event)),
    Rule::new("lds-direct-vmem", LLVM_AND_MESA, "a direct load from LDS overwrites {} while a memory access may still use it")
        .on(Features::GFX11_UP).between(side!(VMEM | DS, VectorReadsAndWrites), side!(LDS_DIRECT, VectorWrites))
        .padded_by(AluWait(Counter::VmVsrc)).closed_by(|window, event| event.is(Is::VALU | Is::EXPORT) || completes(window, event)),
];

/// Whether the instruction waits for the access itself, or is `s_waitcnt 0`.
fn completes(window: &Window, event: &Event) -> bool {
    window.origin.counter.is_some_and(|counter| event.drains(counter))
        || [Counter::Vm, Counter::Exp, Counter::Lgkm].into_iter().all(|counter| event.drains(counter))
}

/// A carry that goes to `null` counts too.
fn writes_scalar(event: &Event) -> bool {
    event.writes.iter().any(|written| !written.is_vector())
        || event.instruction.is_some_and(|instruction| instruction.mask_out.is_some())
}

/// llc 22 counts a flat access, which LLVM 21 and Mesa leave out.
fn unless_flat(meeting: &Meeting) -> Need {
    if meeting.window.origin.is_flat || meeting.later.is(Is::FLAT) { Need::Suspected } else { Need::Confirmed }
}

/// A transcendental's result has arrived once two more have issued, and an access waits for it.
fn has_arrived(window: &Window, event: &Event) -> bool {
    window.counted > 2 || event.is(Is::LANE_MEMORY)
}

/// A count above zero says nothing once a transcendental is in flight, since those finish out of order.
fn outwaits(window: &Window, event: &Event) -> bool {
    let covers = |&(counter, count): &(Counter, u32)| counter == Counter::VaVdst && count <= window.age.into();
    window.counted == 0 && event.waits.iter().any(covers)
}

/// No source says whether the half that a 16-bit result left alone is affected. llc pads unless halves have names.
fn unless_other_half(Meeting { window, later, target, .. }: &Meeting) -> Need {
    let (Some(instruction), Some(written)) = (later.instruction, window.origin.half) else { return Need::Confirmed };
    let misses = |index: usize| match (instruction.form.sources[index].part, instruction.form.opcode.row.sources[index])
    {
        (Part::Half(half), ty) => half != written && !ty.is_packed(),
        (_, ty) => written == 1 && ty.width() == 16,
    };
    let reads =
        |index: &usize| instruction.sources[*index].register().is_some_and(|read| read.overlaps(window.register));
    match (0..instruction.sources.len()).filter(reads).all(misses) {
        false => Need::Confirmed,
        true if target.has(Features::TRUE16) => Need::Cautious,
        true => Need::Suspected,
    }
}
