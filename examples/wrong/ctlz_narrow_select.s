f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_ffbh_u32_sdwa v0, v0 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_0
	s_setpc_b64 s[30:31]
