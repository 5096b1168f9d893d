f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_mov_b32_e32 v2, 1
	buffer_wbl2 sc0 sc1
	global_store_dword v[0:1], v2, off sc0 sc1
	s_waitcnt vmcnt(0)
	s_setpc_b64 s[30:31]
