f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_sub_u32_e32 v2, 0, v1
	v_max_i32_e32 v2, v2, v1
	v_cvt_f32_u32_e32 v3, v2
	v_sub_u32_e32 v4, 0, v0
	v_xor_b32_e32 v1, v0, v1
	v_max_i32_e32 v0, v4, v0
	v_rcp_iflag_f32_e32 v3, v3
	v_sub_u32_e32 v4, 0, v2
	v_ashrrev_i32_e32 v1, 31, v1
	v_mul_f32_e32 v3, 0x4f7ffffe, v3
	v_cvt_u32_f32_e32 v3, v3
	v_mul_lo_u32 v4, v4, v3
	v_mul_hi_u32 v4, v3, v4
	v_add_u32_e32 v3, v3, v4
	v_mul_hi_u32 v3, v0, v3
	v_mul_lo_u32 v4, v3, v2
	v_sub_u32_e32 v0, v0, v4
	v_add_u32_e32 v5, 1, v3
	v_cmp_ge_u32_e32 vcc, v0, v2
	v_sub_u32_e32 v4, v0, v2
	s_nop 0
	v_cndmask_b32_e32 v3, v3, v5, vcc
	v_cndmask_b32_e32 v0, v0, v4, vcc
	v_add_u32_e32 v4, 1, v3
	v_cmp_ge_u32_e32 vcc, v0, v2
	s_nop 1
	v_cndmask_b32_e32 v0, v3, v4, vcc
	v_xor_b32_e32 v0, v0, v1
	v_sub_u32_e32 v0, v0, v1
	v_ashrrev_i32_e32 v1, 31, v0
	s_setpc_b64 s[30:31]
