f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_lshl_or_b32 v0, v0, 16, 0
	s_setpc_b64 s[30:31]
