f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_subrev_nc_u32_dpp v1, v0, v1 quad_perm:[0,0,0,0] row_mask:0x1 bank_mask:0x1
	s_delay_alu instid0(VALU_DEP_1)
	v_mov_b32_e32 v0, v1
	s_setpc_b64 s[30:31]
