f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_mad_u64_u32 v[0:1], s[4:5], v0, 8, v[2:3]
	s_setpc_b64 s[30:31]
