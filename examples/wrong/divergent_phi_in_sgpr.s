f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_and_b32_e32 v0, 1, v0
	v_cmp_ne_u32_e32 vcc, 0, v0
	s_xor_b64 s[8:9], vcc, -1
	s_mov_b64 s[4:5], 0
	s_and_saveexec_b64 s[6:7], s[8:9]
	s_mov_b64 s[4:5], 1
	s_or_b64 exec, exec, s[6:7]
	v_mov_b32_e32 v0, s4
	v_mov_b32_e32 v1, s5
	s_setpc_b64 s[30:31]
