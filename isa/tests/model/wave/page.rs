//! The section of `docs/opcodes.md` on the instructions of a whole wave.

use super::{compiled, expand};
use crate::pseudocode::wave::{EXCEPTIONS, OUTCOME};
use lanesmith_isa::{Features, Statement, Target};
use std::fmt::Write;

const INTRODUCTION: &str = "
## Instructions of a whole wave

[The wave](wave.md) gives their meaning. The operands and sizes of all are compared with `llvm-mc`. The column `llc` says
whether one occurs in llc's code for a scan or a variable index that gave what its IR asks for. A `v_cmpx` computes what its
`v_cmp` does, and DPP changes only where a source comes from, so a few stand for the rest.

";

/// Lines that have each instruction, with the source of what the comparisons do not reach.
const INSTRUCTIONS: [(&str, &str); 29] = [
    ("s_{branch,cbranch_scc0,cbranch_scc1,cbranch_vccz,cbranch_vccnz,cbranch_execz,cbranch_execnz} 1", ""),
    ("s_cbranch_cdbg{sys,user,sys_or_user,sys_and_user} 1", "unconstrained"),
    ("s_{getpc_b64 s[0:1],setpc_b64 s[0:1],swappc_b64 s[0:1]~ s[0:1],call_b64 s[0:1]~ 1}", ""),
    ("s_{and,or,xor,nand,nor,xnor,andn1,orn1,andn2,orn2}_saveexec_b{32 s0~ s0,64 vcc~ vcc}", ""),
    ("s_{and_not0,or_not0,and_not1,or_not1}_saveexec_b{32 s0~ s0,64 vcc~ vcc}", ""),
    ("s_{andn1,andn2,and_not0,and_not1}_wrexec_b{32 s0~ s0,64 vcc~ vcc}", ""),
    ("v_cmpx_{eq_u32,lt_i32,lt_f32} v0, v1", "the manuals' section on VCC, for inactive lanes"),
    ("v_{mov_b32_dpp v0~,add_u32_dpp v0~ v0~,add_nc_u32_dpp v0~ v0~} v0 row_shr:1", "the manuals' table of `DPP_CTRL`"),
    ("v_{readfirstlane_b32 s0~ v0,readlane_b32 s0~ v0~ s0,writelane_b32 v0~ 0~ s0}", ""),
    ("v_mbcnt_{lo,hi}_u32_b32 v0, v0, v0", ""),
    ("v_permlane{,x}16_{b32 v0~ v0~ s0~ s0,var_b32 v0~ v0~ v0}", "the manuals' text, for `fi` and `bound_ctrl`"),
    ("v_permlane{64,16_swap,32_swap}_b32 v0, v1", ""),
    ("ds_{permute,bpermute,bpermute_fi}_b32 v0, v0, v0", ""),
    ("ds_swizzle_b32 v0, v0", "the manuals' pseudocode, which the interpreter cannot run"),
    ("v_swap{,rel}_b32 v0, v1", ""),
    ("v_movrel{s,d,sd,sd_2}_b32 v0, v0", ""),
    ("s_movrel{s,d,sd_2}_b32 s0, s0", ""),
    ("s_movrel{s,d}_b64 s[0:1], s[0:1]", "their 32-bit forms"),
    ("s_set_gpr_idx_{on s0~ 1,off,idx s0,mode 1}", ""),
    ("v_accvgpr_{read_b32 v0~ a0,write_b32 a0~ v0,mov_b32 a0~ a0}", "LLVM's use of them as copies"),
    ("s_{getreg_b32 s0~ 1,setreg_b32 1~ s0,setreg_imm32_b32 1~ 0}", "LLVM's `SIDefines.h`, for the fields of MODE"),
    ("s_{round,denorm}_mode 0", "LLVM's `SIDefines.h`, for the fields of MODE"),
    ("s_barrier{,_signal -1,_wait -1}", "the RDNA4 pseudocode, which the interpreter cannot run"),
    ("s_barrier_signal_isfirst -1", "SCC is unconstrained"),
    ("s_{trap,sethalt,sendmsghalt} 1", "the wave stops, except for the debug trap of LLVM's AMDGPUUsage"),
    ("s_endpgm_{saved,ordered_ps_done}", "the wave ends"),
    ("s_{memtime vcc,memrealtime vcc,sendmsg_rtn_b32 s0~ 1,sendmsg_rtn_b64 vcc~ 1}", "unconstrained"),
    (
        "s_{sendmsg 1,sleep 1,sleep_var 1,wakeup,wait_idle,icache_inv,version 1,incperflevel 1,decperflevel 1}",
        "no result",
    ),
    ("{s_ttracedata,s_ttracedata_imm 1,v_nop,v_pipeflush,v_clrexcp}", "no result"),
];

fn generations(line: &str, targets: &[Target]) -> String {
    let generation = |(number, features): (u32, Features)| {
        let has: Vec<_> = targets
            .iter()
            .filter(|target| target.has(features))
            .map(|target| Statement::read(line, target).is_ok())
            .collect();
        has.contains(&true).then(|| format!("{number}{}", if has.contains(&false) { "\\*" } else { "" }))
    };
    let all = [Features::GFX8, Features::GFX9, Features::GFX10, Features::GFX11, Features::GFX12];
    (8..).zip(all).filter_map(generation).collect::<Vec<_>>().join(" ")
}

pub fn section() -> String {
    let (mut section, targets) = (INTRODUCTION.to_owned(), Target::representatives());
    EXCEPTIONS.iter().for_each(|exception| writeln!(section, "- {exception}").unwrap());
    section += "\n| instruction | gfx | pseudocode | llc | otherwise |\n|---|---|---|---|---|\n";
    for (line, otherwise) in
        INSTRUCTIONS.iter().flat_map(|(template, note)| expand(template).into_iter().map(move |line| (line, note)))
    {
        let (name, generations) = (line.split(' ').next().unwrap(), generations(&line, &targets));
        assert!(!generations.is_empty(), "no processor has `{line}`");
        let manuals =
            OUTCOME.agreed.get(name).map_or(String::new(), |manuals| Vec::from_iter(manuals.iter().copied()).join(" "));
        let is_compiled =
            ["", "_e32", "_e64"].iter().any(|suffix| compiled::OUTCOME.1.contains(&format!("{name}{suffix}")));
        writeln!(
            section,
            "| `{name}` | {generations} | {manuals} | {} | {otherwise} |",
            if is_compiled { "yes" } else { "" }
        )
        .unwrap();
    }
    section
}
