f:
	s_load_dwordx2 s[0:1], s[8:9], 0x0
	s_waitcnt lgkmcnt(0)
	v_lshl_add_u32 v0, v0, 2, s0
.LBB0_1:
	v_lshl_add_u32 v1, s1, 2, v0
	s_barrier
	buffer_gl0_inv
	s_lshr_b32 s1, s1, 1
	ds_read_b32 v1, v1
	s_waitcnt lgkmcnt(0)
	ds_write_b32 v0, v1
	s_cbranch_scc1 .LBB0_1
	s_endpgm
