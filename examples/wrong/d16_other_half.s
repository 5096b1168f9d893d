f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	global_load_d16_b16 v0, v[0:1], off
	v_sub_nc_u16 v0.h, 0, v2.l
	s_waitcnt vmcnt(0)
	v_xor_b16 v0.l, v0.l, v0.h
	s_setpc_b64 s[30:31]
