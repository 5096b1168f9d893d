f:
	s_load_dword s0, s[0:1], s2 offset:0x0
	s_waitcnt lgkmcnt(0)
