f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_mov_b32 s4, 0x5040100
	v_perm_b32 v1, v4, v2, s4
	s_mov_b32 s4, 0x7fff7fff
	v_bfi_b32 v0, s4, v0, v1
	s_setpc_b64 s[30:31]
