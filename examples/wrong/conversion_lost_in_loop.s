f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_mov_b32 s0, 0
	s_mov_b32 s1, 0
.LBB0_1:
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(SKIP_3) | instid1(SALU_CYCLE_1)
	s_add_i32 s1, s1, 1
	v_bfi_b32 v0, 0x7fff, v0, v0
	v_cmp_ge_u32_e32 vcc_lo, s1, v1
	s_or_b32 s0, vcc_lo, s0
	s_and_not1_b32 exec_lo, exec_lo, s0
	s_cbranch_execnz .LBB0_1
	s_or_b32 exec_lo, exec_lo, s0
	s_setpc_b64 s[30:31]
