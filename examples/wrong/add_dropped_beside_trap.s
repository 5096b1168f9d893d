f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_cmp_gt_i32 s0, -1
	s_cbranch_scc0 .LBB0_2
	s_setpc_b64 s[30:31]
.LBB0_2:
	s_trap 2
	s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_DOORBELL)
	s_mov_b32 ttmp2, m0
	s_waitcnt lgkmcnt(0)
	s_and_b32 s0, s0, 0x3ff
	s_delay_alu instid0(SALU_CYCLE_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)
	s_bitset1_b32 s0, 10
	s_mov_b32 m0, s0
	s_sendmsg sendmsg(MSG_INTERRUPT)
	s_mov_b32 m0, ttmp2
.LBB0_3:
	s_sethalt 5
	s_branch .LBB0_3
