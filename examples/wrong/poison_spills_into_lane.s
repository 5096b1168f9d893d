f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_cvt_i32_f32_sdwa v3, v3 dst_sel:BYTE_1 dst_unused:UNUSED_PAD src0_sel:DWORD
	v_cvt_i32_f32_e32 v2, v2
	v_cvt_i32_f32_sdwa v1, v1 dst_sel:BYTE_1 dst_unused:UNUSED_PAD src0_sel:DWORD
	v_cvt_i32_f32_e32 v0, v0
	v_or_b32_e32 v2, v2, v3
	v_lshlrev_b32_e32 v3, 16, v2
	v_or_b32_e32 v4, v1, v3
	v_or_b32_e32 v0, v0, v1
	v_lshrrev_b32_e32 v1, 8, v4
	v_lshrrev_b32_e32 v3, 24, v3
	s_setpc_b64 s[30:31]
