//! The readers of the instructions of a whole wave against `llvm-mc`.

use super::lines::Draft;
use super::{Assembled, assemble};
use crate::tools::{Findings, label, seed};
use crate::wave::expand;
use fastrand::Rng;
use lanesmith_isa::{Action, Opcode, Pattern, Permute, Statement, Target};
use std::collections::BTreeSet;

const TEMPLATES: &[&str] = &[
    "s_{branch,cbranch_scc0,cbranch_vccnz,cbranch_execz,cbranch_cdbgsys_or_user} {5,-32768,65535,65536,s0,}",
    "s_{getpc,setpc}_b64 {s[4:5],s[5:6],s4,vcc,exec,null,ttmp[2:3],v[0:1],0}",
    "s_swappc_b64 {s[30:31],null,s4}, {s[4:5],vcc,v[0:1]}",
    "s_call_b64 {s[4:5],s4}, {3,-1,65536}",
    "s_{endpgm_saved,endpgm_ordered_ps_done,barrier,wakeup,icache_inv,ttracedata,wait_idle}{, 1}",
    "s_{trap,sethalt,sleep,incperflevel,decperflevel,ttracedata_imm,version,round_mode,denorm_mode} {0,3,65535,-1,}",
    "s_barrier_{signal,signal_isfirst,wait} {-1,0xffff,m0,1}",
    "s_sleep_var {s0,m0,5,0x1234,v0}",
    "v_{nop,pipeflush,clrexcp}{,_e32,_e64}",
    "s_{and,xnor,andn1,orn1,andn2,orn2,and_not0,or_not1}_{save,wr}exec_b{32 s4~ s0,64 s[4:5]~ vcc}",
    "s_or_saveexec_b64 {s[4:5],exec,null,vcc,s[3:4],ttmp[0:1]}, {-1,0x1234,1.0,exec,v[0:1],s0,src_shared_base}",
    "s_or_saveexec_b32 {s4,exec_lo,m0,vcc_hi}, {-1,0x1234,scc,s[0:1]}",
    "s_getreg_b32 {s4,m0,exec_lo,v0}, {0,0xf801,hwreg(1),hwreg(64),hwreg(1~ 31~ 32),hwreg(1~ 32~ 1),hwreg(1~ 0~ 0),hwreg(1~ 2)}",
    "s_getreg_b32 s4, hwreg(HW_REG_{,WAVE_}{MODE,STATUS,TRAPSTS,HW_ID,HW_ID1,HW_ID2,GPR_ALLOC,LDS_ALLOC,IB_STS,SH_MEM_BASES})",
    "s_getreg_b32 s4, hwreg(HW_REG_{,WAVE_}{TBA,TMA,FLAT_SCR,SCRATCH_BASE,SHADER_CYCLES,DVGPR_ALLOC}{,_LO,_HI})",
    "s_getreg_b32 s4, hwreg(HW_REG_{,WAVE_}{XNACK_MASK,POPS_PACKER,XCC_ID,STATE_PRIV,TRAP_CTRL,SCHED_MODE,EXCP_FLAG_PRIV,EXCP_FLAG_USER})",
    "s_getreg_b32 s4, hwreg(HW_REG_{,SQ_}PERF_SNAPSHOT_{DATA,DATA1,DATA2,PC_LO,PC_HI})",
    "s_setreg_{,imm32_}b32 hwreg(HW_REG_MODE, 4, 2), {s0,m0,vcc_lo,3,-1,0xffffffff,v0}",
    "s_sendmsg{,halt} {1,0x22,65536,sendmsg(1),sendmsg(2~ 1~ 3),sendmsg(16),sendmsg(2~ 8~ 0)}",
    "s_sendmsg sendmsg(MSG_{INTERRUPT,GS,HS_TESSFACTOR,SAVEWAVE,STALL_WAVE_GEN,HALT_WAVES,ORDERED_PS_DONE})",
    "s_sendmsg sendmsg(MSG_{EARLY_PRIM_DEALLOC,GS_ALLOC_REQ,GET_DOORBELL,GET_DDID,SYSMSG~ SYSMSG_OP_REG_RD})",
    "s_sendmsg sendmsg(MSG_GS{,_DONE}, GS_OP_{NOP,CUT,EMIT}{,~ 1,~ 4})",
    "s_sendmsg_rtn_b{32 s4,64 s[4:5]}, sendmsg(MSG_RTN_{GET_DOORBELL,GET_DDID,GET_TMA,GET_REALTIME,SAVE_WAVE,GET_TBA,GET_TBA_TO_PC,GET_SE_AID_ID})",
    "s_mem{,real}time {s[4:5],vcc,exec,s4}",
    "v_readlane_b32 {s4,m0,exec_lo,vcc_lo,v4}, {v0,s0,a0}, {s2,m0,64,-1,0x1234,v1}",
    "v_writelane_b32 {v4,s4}, {s0,s2,m0,7,0x1234,v0}, {s2,m0,64,0x1234}",
    "v_permlane{,x}16_b32{,_e64} v4, {v0,s0}, {s2,1,0x1234,v1}, {s3,0x1234,0x5678}{, op_sel:[1~1]}",
    "v_permlane{,x}16_{,var_}b32 v4, v0, {v1,s2,s2~ s3}{, op_sel:[0~1], op_sel:[0~0~1]}",
    "v_permlane64_b32{,_e32,_e64} v4, {v0,s0}",
    "v_permlane{16,32}_swap_b32{,_e32,_e64} v4, {v0,s0}{, fi:1, bound_ctrl:1, bound_ctrl:0 fi:0}",
    "ds_{permute,bpermute,bpermute_fi}_b32 {v4,a4}, {v1,a1}, {v0,a0}{, offset:65535, offset:65536}",
    "ds_swizzle_b32 {v4,a4}, {v0,a0}{, offset:0xe01f, offset:0x8123, offset:-1}",
    "ds_swizzle_b32 v4, v0 offset:swizzle({QUAD_PERM~0~3~2~1,QUAD_PERM~4~0~0~0,BITMASK_PERM~\"01pi0\",BITMASK_PERM~\"01pi\"})",
    "ds_swizzle_b32 v4, v0 offset:swizzle({SWAP,REVERSE,FFT,BROADCAST~8,BROADCAST~3,ROTATE~0,ROTATE~1},{1,2,6,16,32})",
    "v_accvgpr_{read,write,mov}{,_b32,_b32_e32,_b32_e64} {v4,a4}, {v0,a255,acc1,s0,1.0,0x1234}",
    "s_movrel{s,d,sd_2}_b{32 s4~ s0,32 s4~ 0x1234,32 s4~ v0,64 s[4:5]~ s[0:1],64 s[4:5]~ -1}",
    "v_{movrels,movreld,movrelsd,movrelsd_2,swaprel}_b32{,_e32,_e64} v4, {v0,s0,m0,1,0x1234}",
    "s_set_gpr_idx_{on s0~,on 0x1234~,mode} {0,15,16,gpr_idx(),gpr_idx(SRC1~DST),gpr_idx(DST~DST)}",
    "s_set_gpr_idx_{off,idx s0,idx 0x1234,idx v0}",
    "{s_mov_b32 s4~,s_mov_b64 s[4:5]~,v_mov_b32 v4~} {,src_}{scc,vccz,execz,shared_base,private_limit,pops_exiting_wave_id}",
    "{s_mov_b32 s4~,v_add_f32 v4~ s0~} {ttmp0,ttmp11,ttmp15,ttmp16,xnack_mask_hi,flat_scratch_lo,scc,a0}",
    "s_mov_b64 {ttmp[0:1],ttmp[1:2],ttmp[12:13],xnack_mask,flat_scratch,src_shared_base}, 0",
    "v_mov_b32{,_dpp} v4, v0 {row_shl,row_shr,row_ror,row_share,row_xmask,row_newbcast,row_bcast}:{0,1,15,16,31}",
    "v_mov_b32{,_dpp} v4, v0 {wave_shl:1,wave_shr:1,wave_rol:1,wave_ror:1,wave_ror:2,row_mirror,row_half_mirror,row_mask:1}",
    "v_mov_b32_dpp v4, v0 {quad_perm:[0~3~2~1],quad_perm:[0~4~2~1],dpp8:[7~6~5~4~3~2~1~0]}{, row_mask:3, bank_mask:9}{, bound_ctrl:0, bound_ctrl:1}{, fi:1}",
];

fn targets() -> impl Iterator<Item = Target> {
    let plain = "gfx803 gfx900 gfx908 gfx90a gfx950 gfx1010 gfx1100 gfx1150 gfx1200".split(' ').map(|name| (name, ""));
    let others = [("gfx1030", "+wavefrontsize64"), ("gfx1100", "-real-true16,+wavefrontsize64")];
    plain.chain(others).map(|(name, attributes)| Target::new(name, attributes).unwrap())
}

/// Whether the bits that we take from a macro are those that the assembler encodes.
fn has_same_fields(action: &Action, bytes: &[u8]) -> bool {
    let low = u16::from_le_bytes([bytes[0], bytes[1]]);
    match action {
        Action::GetHardware(_, field) | Action::SetHardware(field, _) => {
            low == u16::from(field.id) | u16::from(field.low) << 6 | u16::from(field.width - 1) << 11
        }
        Action::Permute(Permute { pattern: Pattern::Swizzle(swizzle), .. }) => low == swizzle.0,
        _ => true,
    }
}

fn compare(lines_for: impl Fn(&Target, &mut Rng) -> Vec<String>, at_least: usize) {
    let (mut findings, mut random) = (Findings::default(), Rng::with_seed(seed()));
    let (mut accepted, mut rejected, mut unsupported) = (0, 0, 0);
    for target in targets() {
        let lines = lines_for(&target, &mut random);
        for (line, theirs) in lines.iter().zip(assemble(&lines, &target)) {
            let mut differ = |kind: &str| findings.add(kind, format!("{}: {line}", label(&target)));
            match (Statement::read(line, &target), theirs) {
                (Ok(ours), Ok(Assembled { echo, bytes })) => {
                    let reads_alike = |again: Statement| {
                        again == ours || again.action().is_some_and(|read| Some(read) == ours.action())
                    };
                    match () {
                        _ if ours.cost(&target).bytes.max(4) as usize != bytes.len() => differ("another size"),
                        _ if ours.action().is_some_and(|action| !has_same_fields(action, &bytes)) => {
                            differ("other bits")
                        }
                        _ if !Statement::read(&echo, &target).is_ok_and(reads_alike) => {
                            differ("their text reads differently")
                        }
                        _ if Statement::read(&ours.print(&target), &target) != Ok(ours) => {
                            differ("our text reads differently")
                        }
                        _ => accepted += 1,
                    }
                }
                (Ok(_), Err(why)) => differ(&format!("only llvm-mc rejects: {why}")),
                (Err(error), Ok(_)) if error.unsupported => unsupported += 1,
                (Err(error), Ok(_)) => {
                    differ(&format!("only we reject: {}", error.message.rsplit('`').next().unwrap_or("")))
                }
                (Err(_), Err(_)) => rejected += 1,
            }
        }
    }
    println!("both accept {accepted} lines and reject {rejected}; {unsupported} assemble but are unsupported");
    findings.assert_none();
    assert!(accepted >= at_least && rejected >= at_least && unsupported * 10 <= accepted);
}

#[test]
fn the_instructions_of_a_wave_are_accepted_as_llvm_mc_accepts_them() {
    compare(|_, _| TEMPLATES.iter().flat_map(|template| expand(template)).collect(), 4000);
}

#[test]
fn dpp_and_cmpx_are_accepted_as_llvm_mc_accepts_them() {
    let lines_for = |target: &Target, random: &mut Rng| {
        let (mut meanings, mut lines) = (BTreeSet::new(), Vec::new());
        let is_vector = |opcode: &&Opcode| opcode.exists_on(target) && !opcode.row.is_scalar();
        for opcode in Opcode::all().iter().filter(is_vector).filter(|opcode| meanings.insert(opcode.meaning)) {
            let plain = Draft::plain(opcode.spelling(target), opcode, target);
            let patterns = ["row_shl:1", "dpp8:[0,1,2,3,4,5,6,7]", "row_newbcast:1"];
            let forms =
                [("_dpp", 0, 0), ("_e64_dpp", 0, 0), ("", random.usize(1..3), 0), ("_dpp", 0, 1), ("_e64_dpp", 1, 1)];
            let mut drafts = Vec::new();
            for (suffix, pattern, changes) in forms {
                let mut draft = plain.clone().with_suffix(suffix);
                (0..changes).for_each(|_| draft.change(random));
                drafts.push(format!("{} {}", draft.text(), patterns[pattern]));
            }
            if opcode.row.result.is_none() {
                let compares = [drafts.clone(), plain.variants()]
                    .concat()
                    .into_iter()
                    .map(|line| line.replace("v_cmp_", "v_cmpx_"));
                drafts.extend(compares.flat_map(|line| [line.replace("vcc_lo, ", "").replace("vcc, ", ""), line]));
            }
            lines.extend(drafts);
        }
        lines
    };
    compare(lines_for, 4000);
}
