f:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	global_load_dword v4, v[0:1], off
	global_load_dword v5, v[2:3], off offset:64
	global_load_dword v6, v[2:3], off offset:128
	global_load_dword v7, v[2:3], off offset:192
	global_load_dword v8, v[2:3], off offset:256
	global_load_dword v9, v[2:3], off offset:320
	global_load_dword v10, v[2:3], off offset:384
	global_load_dword v11, v[2:3], off offset:448
	global_load_dword v12, v[2:3], off offset:512
	global_load_dword v13, v[2:3], off offset:576
	global_load_dword v14, v[2:3], off offset:640
	global_load_dword v15, v[2:3], off offset:704
	global_load_dword v16, v[2:3], off offset:768
	global_load_dword v17, v[2:3], off offset:832
	global_load_dword v18, v[2:3], off offset:896
	global_load_dword v0, v[2:3], off offset:960
	s_waitcnt vmcnt(14)
	v_xor_b32_e32 v1, v4, v5
	s_waitcnt vmcnt(13)
	v_xor_b32_e32 v1, v1, v6
	s_waitcnt vmcnt(12)
	v_xor_b32_e32 v1, v1, v7
	s_waitcnt vmcnt(11)
	v_xor_b32_e32 v1, v1, v8
	s_waitcnt vmcnt(10)
	v_xor_b32_e32 v1, v1, v9
	s_waitcnt vmcnt(9)
	v_xor_b32_e32 v1, v1, v10
	s_waitcnt vmcnt(8)
	v_xor_b32_e32 v1, v1, v11
	s_waitcnt vmcnt(7)
	v_xor_b32_e32 v1, v1, v12
	s_waitcnt vmcnt(6)
	v_xor_b32_e32 v1, v1, v13
	s_waitcnt vmcnt(5)
	v_xor_b32_e32 v1, v1, v14
	s_waitcnt vmcnt(4)
	v_xor_b32_e32 v1, v1, v15
	s_waitcnt vmcnt(3)
	v_xor_b32_e32 v1, v1, v16
	s_waitcnt vmcnt(2)
	v_xor_b32_e32 v1, v1, v17
	s_waitcnt vmcnt(1)
	v_xor_b32_e32 v1, v1, v18
	s_waitcnt vmcnt(0)
	v_xor_b32_e32 v0, v1, v0
	s_setpc_b64 s[30:31]
