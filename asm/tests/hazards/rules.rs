//! A short sequence for each rule, and sequences that come close to one.

use super::{read, target, violations};
use lanesmith_asm::{first_hazard, needless_padding};

/// Each case is a processor, a rule, the code and its mend. `*` marks the earlier line if that is not the first, and the
/// last line is the faulty one. `?` after the rule says that the violation is not certain.
const PADDED: &str = "
gfx803 ; setreg ; s_setreg_b32 hwreg(HW_REG_MODE), s0 | s_getreg_b32 s1, hwreg(HW_REG_MODE, 4, 4) ; s_nop 1
gfx900 ; setreg-vskip ; s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 1 | v_mov_b32 v0, 0 ; s_nop 1
gfx900 ; setreg-trap-return? ; s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0 | s_rfe_b64 s[2:3] ; s_nop 0
gfx900 ; zero-flag ; v_cmp_eq_u32 vcc, v0, v1 | v_mov_b32 v0, src_vccz ; s_nop 4
gfx900 ; lane-select ; v_readfirstlane_b32 s0, v0 | v_writelane_b32 v1, 3, s0 ; s_nop 3
gfx803 ; div-fmas ; v_cmp_eq_u32 vcc, v0, v1 | s_nop 0 | v_div_fmas_f32 v0, v1, v2, v3 ; s_nop 2
gfx900 ; vmem-sgpr ; v_readfirstlane_b32 s5, v0 | image_load v0, v[2:3], s[0:7] dmask:1 ; s_nop 4
gfx900 ; vmem-exec? ; v_cmpx_eq_u32 vcc, v0, v1 | global_load_dword v0, v[2:3], off ; s_nop 4
gfx900 ; wide-store ; global_atomic_cmpswap_x2 v[0:1], v[2:5], off | v_mov_b32 v5, 0 ; s_nop 0
gfx942 ; wide-store ; global_store_dwordx4 v[0:1], a[0:3], off | v_accvgpr_write_b32 a1, 0 ; s_nop 1
gfx950 ; wide-store-soffset ; buffer_store_dwordx4 v[0:3], v4, s[0:3], s16 offen | v_mov_b32 v1, 0 ; s_nop 0
gfx942 ; wide-store-soffset? ; buffer_store_dwordx4 v[0:3], v4, s[0:3], s16 offen | v_mov_b32 v1, 0 ; s_nop 0
gfx803 ; m0-message ; s_mov_b32 m0, 0 | s_sendmsg sendmsg(MSG_INTERRUPT) ; s_nop 0
gfx900 ; m0-message ; s_mov_b32 m0, 0 | ds_gws_barrier v0 gds ; s_nop 0
gfx900 ; m0-index ; s_mov_b32 m0, 0 | s_movrels_b32 s0, s1 ; s_nop 0
gfx900 ; m0-index ; s_mov_b32 m0, 0 | v_interp_p1_f32 v0, v1, attr0.x ; s_nop 0
gfx942 ; m0-index ; s_mov_b32 m0, 0 | global_load_lds_dword v[0:1], off ; s_nop 0
gfx803 ; dpp-source ; v_mov_b32 v0, 0 | v_mov_b32_dpp v1, v0 row_shr:1 ; s_nop 1
gfx803 ; dpp-destination? ; v_mov_b32 v1, 0 | v_mov_b32_dpp v1, v0 row_shr:1 ; s_nop 1
gfx900 ; dpp-exec ; v_cmpx_eq_u32 vcc, v0, v1 | v_mov_b32_dpp v1, v0 row_shr:1 ; s_nop 4
gfx942 ; valu-sgpr ; v_cmp_eq_u32 vcc, v0, v1 | v_cndmask_b32 v0, v0, v1, vcc ; s_nop 1
gfx942 ; valu-carry? ; v_add_co_u32 v0, vcc, v0, v2 | v_addc_co_u32 v1, vcc, v1, v3, vcc ; s_nop 1
gfx942 ; lane-exec ; v_cmpx_eq_u32 vcc, v0, v1 | v_readfirstlane_b32 s0, v0 ; s_nop 3
gfx942 ; readlane-source ; v_mov_b32 v0, 0 | v_readlane_b32 s0, v0, 3 ; s_nop 0
gfx942 ; trans-forwarding ; v_rcp_f32 v0, v0 | v_not_b32 v1, v0 ; s_nop 0
gfx942 ; part-forwarding ; v_add_i16 v0, v1, v2 op_sel:[0,0,1] | v_mov_b32 v0, 0 ; s_nop 0
gfx942 ; part-forwarding ; v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,0] | v_not_b32 v1, v0 ; s_nop 0
gfx950 ; part-forwarding ; v_cvt_scalef32_sr_pk_fp4_f16 v0, v1, v2, v3 | v_not_b32 v1, v0 ; s_nop 0
gfx942 ; packed-forwarding? ; v_pk_add_u16 v0, v0, v1 | v_not_b32 v1, v0 ; s_nop 0
gfx950 ; permlane-source ; v_mov_b32 v0, 0 | v_permlane32_swap_b32 v0, v1 ; s_nop 1
gfx950 ; permlane-exec ; v_cmpx_eq_u32 vcc, v0, v1 | v_permlane16_swap_b32 v0, v1 ; s_nop 3
gfx900 ; xnack-overwrite ; s_load_dword s0, s[2:3], 0 | s_load_dword s2, s[4:5], 0 ; s_nop 0
gfx900 ; xnack-overwrite ; global_load_dword v0, v[0:1], off | global_load_dword v2, v[4:5], off ; s_nop 0
gfx900 ; xnack-overwrite? ; flat_store_dword v[2:3], v0 | *flat_load_dword v0, v[4:5] | flat_load_dword v1, v[4:5] ; s_nop 0
gfx900 ; xnack-store? ; global_load_dword v0, v[2:3], off | global_store_dword v[4:5], v1, off ; s_nop 0

gfx90a ; dot-result ; v_dot4_u32_u8 v0, v1, v2, v0 | ds_write_b32 v1, v0 ; s_nop 2
gfx90a ; dot-result? ; v_dot4_u32_u8 v0, v1, v2, v0 | v_mfma_f32_4x4x1f32 a[0:3], v0, v1, 0 ; s_nop 2
gfx90a ; mfma-exec ; v_cmpx_eq_u32 vcc, v0, v1 | v_mfma_f32_4x4x1f32 a[0:3], v0, v1, 0 ; s_nop 3
gfx942 ; mfma-source ; v_accvgpr_write_b32 a2, 0 | v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3] ; s_nop 1
gfx90a ; mfma-addend ; v_mfma_f32_16x16x1f32 a[0:15], v0, v1, 0 | v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3] ; s_nop 7
gfx942 ; mfma-addend ; v_mfma_f32_4x4x1f32 a[0:3], v0, v1, 0 | v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3] ; s_nop 1
gfx942 ; mfma-addend? ; v_mfma_f32_16x16x1f32 a[0:15], v0, v1, 0 | v_mfma_i32_4x4x4i8 a[0:3], v0, v1, a[0:3] ; s_nop 7
gfx942 ; mfma-factor ; v_mfma_i32_4x4x4i8 v[8:11], v0, v1, 0 | v_smfmac_f32_16x16x32_f16 a[0:3], v[0:1], v[2:5], v8 ; s_nop 4
gfx950 ; mfma-read ; v_mfma_i32_32x32x4i8 a[0:31], v0, v1, 0 | v_accvgpr_read_b32 v0, a9 ; s_nop 15 | s_nop 3
gfx90a ; mfma-read ; v_mfma_f64_4x4x4f64 v[4:5], v[0:1], v[2:3], 0 | ds_write_b32 v0, v5 ; s_nop 8
gfx950 ; mfma-read? ; v_mfma_f32_32x32x2f32 a[0:15], v0, v1, 0 | v_mfma_f32_4x4x1f32 a[0:3], v0, v1, 0 | s_nop 9 | v_accvgpr_read_b32 v0, a0 ; s_nop 6
gfx942 ; mfma-overwrite ; v_mfma_f32_16x16x4f32 v[4:7], v0, v1, 0 | v_mov_b32 v5, 0 ; s_nop 9
gfx942 ; mfma-overwrite? ; v_mfma_f32_16x16x4f32 v[4:7], v0, v1, 0 | ds_read_b32 v5, v0 ; s_nop 9
gfx90a ; mfma-addend-overwrite ; v_mfma_f32_16x16x4f32 v[4:7], v0, v1, v[8:11] | v_mov_b32 v9, 0 ; s_nop 6
gfx90a ; dgemm-fma ; v_mfma_f64_4x4x4f64 a[4:5], v[0:1], v[2:3], 0 | v_fma_f64 v[6:7], v[0:1], v[0:1], 1.0 ; s_nop 1
gfx90a ; dgemm-between ; v_mov_b32 v9, 0 | v_mfma_f64_4x4x4f64 a[4:5], v[0:1], v[2:3], 0 | ds_write_b32 v0, v9 ; s_nop 0
gfx908 ; mfma-exec ; v_cmpx_eq_u32 vcc, v0, v1 | v_accvgpr_write_b32 a0, 0 ; s_nop 3
gfx908 ; mfma-source ; v_mov_b32 v0, 0 | v_accvgpr_write_b32 a0, v0 ; s_nop 1
gfx908 ; mfma-addend ; v_mfma_f32_16x16x1f32 a[0:15], v0, v1, a[0:15] | v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3] ; s_nop 1
gfx908 ; mfma-factor ; v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3] | v_mfma_f32_4x4x1f32 a[4:7], a1, v1, a[4:7] ; s_nop 3
gfx908 ; mfma-move ; v_mfma_f32_16x16x1f32 a[0:15], v0, v1, a[0:15] | v_accvgpr_read_b32 v0, a3 ; s_nop 9
gfx908 ; mfma-addend-overwrite ; v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[4:7] | v_accvgpr_write_b32 a4, 0 ; s_nop 4
gfx908 ; accvgpr-write ; v_accvgpr_write_b32 a0, 0 | v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3] ; s_nop 0
gfx908 ; accvgpr-write ; v_accvgpr_write_b32 a0, 0 | v_accvgpr_read_b32 v0, a0 ; s_nop 2
gfx908 ; accvgpr-read ; v_accvgpr_read_b32 v0, a0 | ds_write_b32 v1, v0 ; s_nop 1
gfx908 ; accvgpr-between ; v_mov_b32 v0, 0 | v_accvgpr_read_b32 v2, a0 | ds_write_b32 v1, v0 ; s_nop 0

gfx1010 ; vmem-sgpr-overwrite ; ds_write_b32 v0, v1 | s_mov_b32 exec_lo, -1 ; s_waitcnt_depctr 0xffe3
gfx1010 ; smem-sgpr-overwrite ; s_load_dword s0, s[2:3], 0 | s_barrier | v_readfirstlane_b32 s2, v0 ; s_waitcnt lgkmcnt(0)
gfx1010 ; exec-overwrite ; s_mov_b32 s0, exec_lo | v_mov_b32 v0, 0 | v_cmpx_eq_u32 v0, v1 ; s_waitcnt_depctr 0xfffe
gfx1010 ; lds-branch-vmem ; ds_read_b32 v0, v1 | s_branch .La | .La: global_load_dword v2, v[4:5], off ; s_waitcnt_vscnt null, 0x0
gfx1010 ; vmem-branch-lds ; global_load_dword v2, v[4:5], off | s_cbranch_scc0 .La | .La: ds_read_b32 v0, v1 ; s_waitcnt_vscnt null, 0x0
gfx1030 ; atomic-denorm-mode ; global_atomic_fmin v[0:1], v2, off | s_denorm_mode 0 ; s_nop 2
gfx1200 ; permlane-exec ; v_cmpx_eq_u32 v0, v1 | v_nop | v_permlane16_b32 v0, v2, s0, s1 ; v_mov_b32 v2, v2
gfx1100 ; trans-use ; v_rcp_f32 v0, v0 | v_rcp_f32 v1, v1 | s_nop 9 | v_not_b32 v2, v0 ; s_waitcnt_depctr 0xfff
gfx1100 ; trans-kept? ; v_rcp_f32 v0, v0 | v_mov_b32_dpp v0, v1 row_shr:1 ; s_waitcnt_depctr 0xfff
gfx1100 ; wmma-factor ; v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], v[0:7] | s_nop 9 | v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23] ; v_nop
gfx1100 ; lds-direct-valu ; v_mov_b32 v1, v0 | v_mov_b32 v2, 0 | lds_param_load v0, attr0.x wait_vdst:2 ; s_waitcnt_depctr 0xfff
gfx1200 ; lds-direct-vmem ; ds_write_b32 v0, v1 | ds_param_load v1, attr0.x wait_vm_vsrc:1 ; s_wait_alu 0xffe3
gfx1150/64 ; partial-forwarding ; v_mov_b32 v0, 0 | s_mov_b64 exec, -1 | v_mov_b32 v1, 0 | v_or_b32 v2, v0, v1 ; s_waitcnt_depctr 0xfff
gfx1100/64 ; mask-rewrite ; v_cndmask_b32 v0, v0, v1, s[0:1] | *s_mov_b32 s1, 0 | s_mov_b32 s2, s1 ; s_waitcnt_depctr 0xfffe
gfx1100/64 ; mask-rewrite ; v_cndmask_b32 v0, v0, v1, vcc | *v_cmp_eq_u32 vcc, v0, v1 | v_mov_b32 v0, vcc_lo ; s_waitcnt_depctr 0xfffd
gfx1100/64 ; mask-rewrite? ; v_cndmask_b32 v0, v0, v1, s[0:1] | v_mov_b32 v0, s4 | *s_mov_b32 s1, 0 | s_mov_b32 s2, s1 ; s_waitcnt_depctr 0xfffe
gfx1100/64 ; mask-rewrite? ; v_cndmask_b32 v0, v0, v1, s[0:1] | s_load_b32 s1, s[4:5], 0 | *s_mov_b32 s1, 0 | s_mov_b32 s2, s1 ; s_waitcnt_depctr 0xfffe
gfx1100/64 ; mask-rewrite-exit ; v_cndmask_b32 v0, v0, v1, vcc | *s_mov_b64 vcc, 0 | s_setpc_b64 s[30:31] ; s_waitcnt_depctr 0xfffe
gfx1200 ; sgpr-rewrite ; v_mov_b32 v0, s1 | *v_readfirstlane_b32 s0, v0 | v_mov_b32 v0, s0 ; s_wait_alu 0xf1ff
gfx1200 ; sgpr-rewrite ; s_swappc_b64 s[30:31], s[4:5] | *s_mov_b32 s0, 0 | s_mov_b32 s1, s0 ; s_wait_alu 0xfffe
gfx1200/64 ; sgpr-rewrite-exit ; v_mov_b32 v0, s0 | *s_mov_b32 s0, 0 | s_swappc_b64 s[30:31], s[4:5] ; s_wait_alu 0xfffe
gfx1200 ; sgpr-rewrite-exit ; v_mov_b32 v0, s0 | *s_mov_b32 s0, 0 | s_setpc_b64 s[4:5] ; s_wait_alu 0xfffe
gfx900 ; vmem-sgpr? ; v_readfirstlane_b32 s0, v0 | s_swappc_b64 s[30:31], s[4:5] | global_load_dword v0, v1, s[0:1] ; s_nop 3
gfx900 ; vmem-sgpr? ; v_readfirstlane_b32 s0, v0 | some_macro | global_load_dword v0, v1, s[0:1] ; s_nop 3
gfx1150 ; export-priority? ; exp mrt0 v0, v0, v0, v0 done | s_endpgm ; s_setprio 0
";

const CLEAN: &str = "
gfx900 ; s_setreg_b32 hwreg(HW_REG_MODE), s0 | s_getreg_b32 s1, hwreg(HW_REG_STATUS) | v_mov_b32 v0, 0
gfx90a ; buffer_store_dwordx4 v[0:3], v4, s[0:3], s16 offen | v_mov_b32 v1, 0
gfx803 ; s_mov_b32 m0, 0 | s_movrels_b32 s0, s1
gfx1030 ; v_mov_b32 v0, 0 | v_mov_b32_dpp v1, v0 row_shr:1
gfx942 ; v_pk_add_u16 v0, v0, v1 op_sel_hi:[0,1] | v_not_b32 v1, v0
gfx942:xnack- ; s_load_dword s0, s[2:3], 0 | s_load_dword s2, s[4:5], 0
gfx90a ; v_dot4_u32_u8 v0, v1, v2, v0 | v_dot4_u32_u8 v0, v1, v2, v0
gfx942 ; v_mfma_f32_16x16x4f32 a[0:3], v0, v1, 0 | v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]
gfx942 ; v_mfma_f32_16x16x4f32 v[4:7], v0, v1, v[8:11] | v_mov_b32 v9, 0
gfx1010 ; global_store_dword v0, v1, s[0:1] | s_waitcnt 0 | s_mov_b32 s0, 0
gfx1010 ; s_mov_b32 s0, exec_lo | v_cmp_eq_u32 s1, v0, v1 | v_cmpx_eq_u32 v0, v1
gfx1010 ; ds_read_b32 v0, v1 | global_load_dword v2, v[4:5], off | s_branch .La | .La: global_load_dword v3, v[4:5], off
gfx1030 ; v_cmpx_eq_u32 v0, v1 | v_permlane16_b32 v0, v2, s0, s1
gfx1100 ; v_rcp_f32 v0, v0 | v_rcp_f32 v1, v1 | v_rcp_f32 v2, v2 | v_not_b32 v3, v0
gfx1100 ; v_mov_b32 v1, v0 | v_mov_b32 v2, 0 | lds_param_load v0, attr0.x wait_vdst:1
gfx1100 ; v_mov_b32 v0, 0 | s_mov_b32 exec_lo, -1 | v_mov_b32 v1, 0 | v_or_b32 v2, v0, v1
gfx1100/64 ; s_cbranch_scc0 .La | v_mov_b32 v0, 0 | s_mov_b64 exec, -1 | s_branch .Lb | .La: v_mov_b32 v1, 0 | .Lb: v_or_b32 v2, v0, v1
gfx1200 ; v_mov_b32 v0, s0 | ds_nop | ds_nop | ds_nop | ds_nop | s_mov_b32 s0, 0 | s_mov_b32 s1, s0
gfx1200 ; v_mov_b32 v0, s0 | s_mov_b32 s0, 0 | s_load_b32 s4, s[2:3], 0 | s_mov_b32 s1, s0
gfx1030 ; s_clause 1 | global_load_dword v0, v[4:5], off | global_store_dword v[4:5], v1, off
gfx1100 ; s_endpgm | s_code_end
";

/// A processor, a rule, the faulty line and the code.
const MISPLACED: &str = "
gfx1100 ; code-end ; 1 ; s_code_end
gfx1010 ; inst-prefetch ; 1 ; s_inst_prefetch 1
gfx1010 ; branch-offset ; 1 ; s_branch 0x3f
gfx1100 ; dealloc-early ; 2 ; s_nop 0 | s_sendmsg sendmsg(MSG_DEALLOC_VGPRS) | v_mov_b32 v0, 0
gfx1100 ; dealloc-nop ; 1 ; s_sendmsg sendmsg(MSG_DEALLOC_VGPRS) | s_endpgm
gfx1100 ; early-clobber ; 1 ; v_mad_u64_u32 v[0:1], null, v0, v2, 0
gfx90a ; shift-amount ; 1 ; v_lshlrev_b64 v[0:1], v7, v[0:1]
gfx1100 ; clause-length ; 1 ; s_clause 32
gfx1030 ; clause-kinds ; 3 ; s_clause 1 | global_load_dword v0, v[4:5], off | s_load_dword s0, s[2:3], 0
gfx1100 ; clause-kinds ; 3 ; s_clause 1 | global_load_b32 v0, v[4:5], off | global_store_b32 v[4:5], v1, off
gfx1010 ; clause-nsa ; 2 ; s_clause 0 | image_load v0, [v2, v4], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
";

fn rows<const N: usize>(table: &str) -> impl Iterator<Item = [&str; N]> {
    table.lines().filter(|row| !row.is_empty()).map(|row| row.split(" ; ").collect::<Vec<_>>().try_into().unwrap())
}

#[test]
fn each_rule_gives_both_lines_and_the_least_mend() {
    let mut wrong = Vec::new();
    for [processor, rule, marked, mend] in rows(PADDED) {
        let (text, lines) = (marked.replace('*', ""), Vec::from_iter(marked.split(" | ")));
        let earlier = 1 + lines.iter().position(|line| line.starts_with('*')).unwrap_or(0) as u32;
        let (last, is_about_one) = (lines.len() as u32, rule.starts_with("export"));
        let found = violations(processor, &text, false).into_iter().map(|violation| {
            let (mend, doubt) = (violation.mend.unwrap(), if violation.is_certain { "" } else { "?" });
            let lines = (violation.earlier, violation.line, mend.before);
            (format!("{}{doubt}", violation.rule), lines, mend.instruction.replace('\n', " | "))
        });
        let lines = if is_about_one { (None, earlier, last) } else { (Some(earlier), last, last) };
        let (start, end) = text.split_at(text.rfind(" | ").unwrap());
        let mended = format!(
            "{start} | {}",
            end[3..]
                .split_once(": ")
                .map_or(format!("{mend}{end}"), |(label, rest)| format!("{label}: {mend} | {rest}"))
        );
        let (found, file) = (Vec::from_iter(found), read(processor, &mended));
        let spare = needless_padding(&file.graph(&file.functions[0]), &file.listing.target, false);
        if found != [(rule.to_owned(), lines, mend.to_owned())]
            || !violations(processor, &mended, false).is_empty()
            || spare.iter().any(|padding| padding.line >= last)
        {
            wrong.push(format!("{processor}: {text}: {found:?} {spare:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn sequences_that_come_close_are_clean() {
    for [processor, text] in rows(CLEAN) {
        assert_eq!(violations(processor, text, false), [], "{processor}: {text}");
        assert!(
            read(processor, text).listing.lines.iter().all(|line| !format!("{line:?}").contains("exact: None")),
            "{text}"
        );
    }
}

#[test]
fn a_misplaced_instruction_is_a_certain_fault() {
    for [processor, rule, line, text] in rows(MISPLACED) {
        let found =
            violations(processor, text, false).into_iter().map(|found| (found.rule, found.line, found.is_certain));
        assert_eq!(Vec::from_iter(found), [(rule, line.parse().unwrap(), true)], "{text}");
    }
}

#[test]
fn a_long_image_instruction_is_doubted_and_delays_a_buffer_access() {
    let text = "image_sample_d v0, [v2, v4, v6, v8, v1, v3], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D \
                | buffer_load_dword v9, off, s[0:3], 0 offset:4";
    let found = violations("gfx1010", text, false).into_iter().map(|found| (found.rule, found.is_certain));
    assert_eq!(Vec::from_iter(found), [("nsa-size", false), ("nsa-buffer", true)]);
}

#[test]
fn one_missing_pad_is_one_report_and_a_doubt_hides_no_fault() {
    let lines = |processor, text| Vec::from_iter(violations(processor, text, true).iter().map(|found| found.line));
    assert_eq!(lines("gfx1200", "s_mov_b64 s[0:1], 0 | v_mov_b32 v0, s0 | v_mov_b32 v1, s1"), [2]);
    assert_eq!(
        lines("gfx942", "v_add_co_u32 v0, vcc, v0, v2 | v_addc_co_u32 v1, s[0:1], v1, v3, vcc | v_mov_b32 v4, vcc_lo"),
        [2, 3]
    );
}

#[test]
fn a_matrix_result_is_followed_around_a_loop() {
    let text = ".La: v_accvgpr_read_b32 v2, a0 | v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3] | s_cbranch_scc0 .La";
    let [found] = &violations("gfx942", text, false)[..] else { panic!() };
    assert_eq!((found.earlier, found.line, &*found.mend.as_ref().unwrap().instruction), (Some(2), 1, "s_nop 8"));
}

#[test]
fn the_checker_refutes_a_scalar_offset_only_where_it_was_measured() {
    let text = "buffer_store_dwordx4 v[0:3], v4, s[0:3], s16 offen | v_mov_b32 v1, 0";
    for (processor, line) in [("gfx90a", None), ("gfx942", None), ("gfx950", Some(2))] {
        let program = read(processor, text).functions.remove(0).program.unwrap();
        assert_eq!(first_hazard(&program, &target(processor), false).map(|fault| fault.line), line);
    }
}

#[test]
fn many_paths_into_one_block_keep_the_state_small() {
    let round = |index| format!("v_cmp_eq_u32 vcc, s{}, v{} | s_cbranch_vccz .Lexit | ", index % 100, index % 200);
    let text = (0..5000).map(round).collect::<String>() + ".Lexit: v_div_fmas_f32 v0, v1, v2, v3";
    assert_eq!(Vec::from_iter(violations("gfx942", &text, false).iter().map(|found| found.line)), [10_001]);
}
