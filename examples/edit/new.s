; The edit of old.s. The second shift loses the sign.
scale:
  global_load_dword v1, v0, s[0:1]
  s_waitcnt vmcnt(0)
  v_lshl_add_u32 v1, v1, 3, 5
  global_store_dword v0, v1, s[0:1]
  s_endpgm

halve:
  global_load_dword v1, v0, s[0:1]
  s_waitcnt vmcnt(0)
  v_lshrrev_b32 v1, 1, v1
  global_store_dword v0, v1, s[0:1]
  s_endpgm
