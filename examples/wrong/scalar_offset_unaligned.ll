; mcpu: gfx900
; why: only the sum of base and offset is aligned, but a scalar load drops the low bits of each
define amdgpu_cs i32 @f(ptr addrspace(4) inreg %p, i32 inreg %n) {
  %offset = zext i32 %n to i64
  %q = getelementptr i8, ptr addrspace(4) %p, i64 %offset
  %r = load i32, ptr addrspace(4) %q, align 4
  ret i32 %r
}
