f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_mov_b64 s[2:3], exec
	v_or_b32_sdwa v0, v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:DWORD src1_sel:DWORD
	s_mov_b32 s1, 0
	v_mov_b32_e32 v2, 0
.LBB0_1:
	s_ff1_i32_b64 s4, s[2:3]
	s_mov_b32 m0, s4
	v_readlane_b32 s5, v2, s4
	v_writelane_b32 v1, s1, m0
	s_max_u32 s1, s1, s5
	s_lshl_b64 s[4:5], 1, s4
	s_andn2_b64 s[2:3], s[2:3], s[4:5]
	s_cbranch_scc1 .LBB0_1
	v_mbcnt_lo_u32_b32 v2, exec_lo, 0
	v_mbcnt_hi_u32_b32 v2, exec_hi, v2
	v_cmp_eq_u32_e32 vcc, 0, v2
	s_and_saveexec_b64 s[2:3], vcc
	s_xor_b64 s[2:3], exec, s[2:3]
	v_mov_b32_e32 v2, s0
	v_mov_b32_e32 v3, s1
	ds_max_rtn_u32 v2, v2, v3
	s_or_b64 exec, exec, s[2:3]
	s_waitcnt lgkmcnt(0)
	v_readfirstlane_b32 s0, v2
	s_nop 1
	v_max_u32_e32 v1, s0, v1
	v_xor_b32_e32 v0, v1, v0
	s_setpc_b64 s[30:31]
