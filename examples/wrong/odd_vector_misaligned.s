f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	global_load_ushort v4, v[0:1], off
	global_load_ubyte v5, v[0:1], off offset:2
	v_mov_b32_e32 v0, 8
	s_waitcnt vmcnt(1)
	v_lshrrev_b32_sdwa v0, v0, v4 dst_sel:BYTE_1 dst_unused:UNUSED_PAD src0_sel:DWORD src1_sel:DWORD
	v_or_b32_sdwa v0, v4, v0 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_0 src1_sel:DWORD
	s_waitcnt vmcnt(0)
	global_store_byte v[2:3], v5, off offset:2
	global_store_short v[2:3], v4, off
	s_waitcnt vmcnt(0)
	s_setpc_b64 s[30:31]
