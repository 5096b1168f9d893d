f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_mad_u64_u32 v[4:5], s[4:5], v0, v2, 0
	v_mul_lo_u32 v2, v1, v2
	v_mad_u64_u32 v[0:1], s[4:5], v0, v3, v[5:6]
	v_add_co_u32_e32 v3, vcc, 1, v4
	v_addc_co_u32_e32 v0, vcc, v0, v2, vcc
	v_cndmask_b32_e64 v1, v0, -1, vcc
	v_cndmask_b32_e64 v0, v3, -1, vcc
	s_setpc_b64 s[30:31]
