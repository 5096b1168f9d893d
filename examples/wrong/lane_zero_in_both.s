f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_add_i32 s0, 0, 0x10000
	s_add_i32 s1, 0, 1
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)
	s_pack_ll_b32_b16 s0, s0, s1
	s_and_b32 s0, 0xffff, s0
	s_delay_alu instid0(SALU_CYCLE_1)
	v_dual_mov_b32 v0, s0 :: v_dual_mov_b32 v1, s0
	s_setpc_b64 s[30:31]
