//! The wait states that gfx8 and gfx9 need outside the matrix core.

use crate::hazards::finding::{LLVM, LLVM_AND_MANUAL, MANUAL, Need};
use crate::hazards::kinds::Is;
use crate::hazards::rule::{Rule, side};
use lanesmith_isa::{Features, Register};

const LATER_LLVM: &str = "LLVM's GCNHazardRecognizer after release 22 (pull request 197267, measured on gfx950)";

#[rustfmt::skip]
pub(super) static RULES: [Rule; 24] = [
    Rule::new("setreg", LLVM_AND_MANUAL, "a hardware register is used too soon after `s_setreg` wrote it")
        .on(Features::GFX8_9).states(2)
        .between(side!(SET_HARDWARE, HardwareRegister), side!(GET_HARDWARE | SET_HARDWARE, HardwareRegister)),
    Rule::new("setreg-vskip", MANUAL, "a vector instruction comes too soon after `s_setreg` wrote VSKIP")
        .on(Features::GFX8_9).states(2).between(side!(SET_VSKIP, Any), side!(VALU | LANE_MEMORY, Any)),
    Rule::new("setreg-trap-return", LLVM_AND_MANUAL, "`s_rfe` comes too soon after `s_setreg` wrote TRAPSTS")
        .on(Features::GFX8_9).states(1).between(side!(SET_TRAP_STATUS, Any), side!(TRAP_RETURN, Any)),
    Rule::new("zero-flag", MANUAL, "the zero flag of {} is read too soon after the vector unit wrote it")
        .on(Features::GFX8_9).states(5).between(side!(VALU, ScalarWrites), side!(ZERO_FLAG_READ, ZeroFlags)),
    Rule::new("lane-select", LLVM_AND_MANUAL, "{} selects a lane too soon after the vector unit wrote it")
        .on(Features::GFX8_9).states(4).between(side!(VALU, ScalarWrites), side!(READ_LANE | WRITE_LANE, LaneSelect)),
    Rule::new("div-fmas", LLVM_AND_MANUAL, "`v_div_fmas` reads {} too soon after the vector unit wrote it")
        .on(Features::GFX8_9).states(4).between(side!(VALU, ScalarWrites), side!(DIV_FMAS, Mask)),
    Rule::new("vmem-sgpr", LLVM_AND_MANUAL, "a memory access reads {} too soon after the vector unit wrote it")
        .on(Features::GFX8_9).states(5).between(side!(VALU, ScalarWrites), side!(VMEM, ScalarReads)),
    // LLVM counts the mask of the lanes among the access's scalar registers, and the manuals do not say.
    Rule::new("vmem-exec", LLVM, "a memory access comes too soon after the vector unit wrote EXEC")
        .on(Features::GFX8_9).states(5).between(side!(VALU_EXEC_WRITE, Any), side!(VMEM, Any)).suspected(),
    Rule::new("wide-store", LLVM_AND_MANUAL, "{} is overwritten before a store of more than 64 bits has read it")
        .on(Features::GFX8_9).states(2).distance(|meeting| 1 + u8::from(meeting.target.has(Features::GFX940)))
        .between(side!(WIDE_STORE, StoredData), side!(VALU, VectorWrites)),
    // The manuals and llc 22 exempt this store. LLVM has since stopped doing so on gfx942 too.
    Rule::new("wide-store-soffset", LATER_LLVM, "{} is overwritten before a store of more than 64 bits has read it")
        .on(Features::GFX940).states(1)
        .between(side!(WIDE_STORE_WITH_OFFSET, StoredData), side!(VALU, VectorWrites))
        .need(|meeting| if meeting.target.has(Features::GFX950) { Need::Confirmed } else { Need::Suspected }),
    Rule::new("m0-message", LLVM_AND_MANUAL, "a message or GDS reads m0 too soon after the scalar unit wrote it")
        .on(Features::GFX8_9).states(1).between(side!(SALU, Written(Register::M0)), side!(SENDS_M0, Implied(Register::M0))),
    Rule::new("m0-index", LLVM_AND_MANUAL, "m0 is used as an index or an address too soon after the scalar unit wrote it")
        .on(Features::GFX9).states(1).between(side!(SALU, Written(Register::M0)), side!(INDEXES_BY_M0, Implied(Register::M0))),
    Rule::new("dpp-source", LLVM_AND_MANUAL, "DPP reads {} too soon after the vector unit wrote it")
        .on(Features::GFX8_9).states(2).between(side!(VALU, VectorWrites), side!(DPP, VectorReads)),
    // LLVM counts the lanes that keep their value as read, and the manuals do not say.
    Rule::new("dpp-destination", LLVM, "DPP may keep lanes of {}, which the vector unit has only just written")
        .on(Features::GFX8_9).states(2).between(side!(VALU, VectorWrites), side!(DPP, VectorWrites)).suspected(),
    Rule::new("dpp-exec", LLVM_AND_MANUAL, "DPP comes too soon after the vector unit wrote EXEC")
        .on(Features::GFX8_9).states(5).between(side!(VALU_EXEC_WRITE, Any), side!(DPP, Any)),
    Rule::new("valu-sgpr", LLVM_AND_MANUAL, "the vector unit reads {} too soon after it wrote it")
        .on(Features::GFX940).states(2).between(side!(VALU, ScalarWrites), side!(VALU, Constants)),
    Rule::new("valu-carry", LLVM, "the carry in {} is read sooner than llc would read it, though AMD's manuals allow that")
        .on(Features::GFX940).states(2).between(side!(VALU, ScalarWrites), side!(CARRY_IN, Mask)).need(|_| Need::Disputed),
    Rule::new("lane-exec", LLVM_AND_MANUAL, "a lane is read or written too soon after the vector unit wrote EXEC")
        .on(Features::GFX940).states(4).between(side!(VALU_EXEC_WRITE, Any), side!(READ_LANE | WRITE_LANE, Any)),
    Rule::new("readlane-source", LLVM_AND_MANUAL, "a lane of {} is read too soon after the vector unit wrote it")
        .on(Features::GFX940).states(1).between(side!(VALU, VectorWrites), side!(READ_LANE, VectorReads)),
    Rule::new("trans-forwarding", LLVM_AND_MANUAL, "{} is read too soon after a transcendental instruction wrote it")
        .on(Features::GFX940).states(1).between(side!(TRANSCENDENTAL, VectorWrites), side!(VALU - TRANSCENDENTAL, VectorReads)),
    Rule::new("part-forwarding", LLVM_AND_MANUAL, "{} is used too soon after a part of it was written")
        .on(Features::GFX940).states(1).between(side!(PART_WRITE, VectorWrites), side!(VALU, VectorReadsAndWrites)),
    // LLVM keeps `op_sel_hi` of the first source in the bit that selects the destination's half in other encodings.
    Rule::new("packed-forwarding", LLVM, "{} is used sooner after a packed instruction than llc would use it")
        .on(Features::GFX940).states(1).between(side!(PACKED, VectorWrites), side!(VALU, VectorReadsAndWrites))
        .counting(Is::HIGH_SELECT)
        .need(|meeting| if meeting.window.counted > 0 { Need::Suspected } else { Need::Cautious }),
    Rule::new("permlane-source", LLVM_AND_MANUAL, "a permutation reads {} too soon after the vector unit wrote it")
        .on(Features::GFX950).states(2).between(side!(VALU, VectorWrites), side!(PERMLANE, VectorReads)),
    Rule::new("permlane-exec", LLVM_AND_MANUAL, "a permutation comes too soon after `v_cmpx`")
        .on(Features::GFX950).states(4).between(side!(CMPX, Any), side!(PERMLANE, Any)),
];
