f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_mov_b32 s0, 0xc0c0400
	v_perm_b32 v2, v2, v4, s0
	v_perm_b32 v1, v1, v3, s0
	v_and_b32_e32 v0, 0xffff, v0
	v_dot4_u32_u8 v0, v1, v2, v0
	s_setpc_b64 s[30:31]
