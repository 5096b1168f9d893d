; `lanesmith verify old.s --asm new.s --mcpu gfx900` proves the edit of one function, and refutes that of the other.
scale:
  global_load_dword v1, v0, s[0:1]
  s_waitcnt vmcnt(0)
  v_mul_lo_u32 v1, v1, 8
  v_add_u32 v1, 5, v1
  global_store_dword v0, v1, s[0:1]
  s_endpgm

halve:
  global_load_dword v1, v0, s[0:1]
  s_waitcnt vmcnt(0)
  v_ashrrev_i32 v1, 1, v1
  global_store_dword v0, v1, s[0:1]
  s_endpgm
