; mcpu: gfx900
; why: llc 22 looks only five instructions back for a soft clause, so a later load overwrites the address of the first, which breaks its rule for XNACK replay
define i32 @f(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %x0 = load i32, ptr addrspace(1) %p
  %a1 = getelementptr i8, ptr addrspace(1) %q, i64 64
  %v1 = load i32, ptr addrspace(1) %a1
  %x1 = xor i32 %x0, %v1
  %a2 = getelementptr i8, ptr addrspace(1) %q, i64 128
  %v2 = load i32, ptr addrspace(1) %a2
  %x2 = xor i32 %x1, %v2
  %a3 = getelementptr i8, ptr addrspace(1) %q, i64 192
  %v3 = load i32, ptr addrspace(1) %a3
  %x3 = xor i32 %x2, %v3
  %a4 = getelementptr i8, ptr addrspace(1) %q, i64 256
  %v4 = load i32, ptr addrspace(1) %a4
  %x4 = xor i32 %x3, %v4
  %a5 = getelementptr i8, ptr addrspace(1) %q, i64 320
  %v5 = load i32, ptr addrspace(1) %a5
  %x5 = xor i32 %x4, %v5
  %a6 = getelementptr i8, ptr addrspace(1) %q, i64 384
  %v6 = load i32, ptr addrspace(1) %a6
  %x6 = xor i32 %x5, %v6
  %a7 = getelementptr i8, ptr addrspace(1) %q, i64 448
  %v7 = load i32, ptr addrspace(1) %a7
  %x7 = xor i32 %x6, %v7
  %a8 = getelementptr i8, ptr addrspace(1) %q, i64 512
  %v8 = load i32, ptr addrspace(1) %a8
  %x8 = xor i32 %x7, %v8
  %a9 = getelementptr i8, ptr addrspace(1) %q, i64 576
  %v9 = load i32, ptr addrspace(1) %a9
  %x9 = xor i32 %x8, %v9
  %a10 = getelementptr i8, ptr addrspace(1) %q, i64 640
  %v10 = load i32, ptr addrspace(1) %a10
  %x10 = xor i32 %x9, %v10
  %a11 = getelementptr i8, ptr addrspace(1) %q, i64 704
  %v11 = load i32, ptr addrspace(1) %a11
  %x11 = xor i32 %x10, %v11
  %a12 = getelementptr i8, ptr addrspace(1) %q, i64 768
  %v12 = load i32, ptr addrspace(1) %a12
  %x12 = xor i32 %x11, %v12
  %a13 = getelementptr i8, ptr addrspace(1) %q, i64 832
  %v13 = load i32, ptr addrspace(1) %a13
  %x13 = xor i32 %x12, %v13
  %a14 = getelementptr i8, ptr addrspace(1) %q, i64 896
  %v14 = load i32, ptr addrspace(1) %a14
  %x14 = xor i32 %x13, %v14
  %a15 = getelementptr i8, ptr addrspace(1) %q, i64 960
  %v15 = load i32, ptr addrspace(1) %a15
  %x15 = xor i32 %x14, %v15
  ret i32 %x15
}
