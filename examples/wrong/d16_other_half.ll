; mcpu: gfx1100
; why: LLVM 21 writes one half of a register while a d16 load to the other is in flight; LLVM 22 waits. The assembly is model-written in the shape of its rotl.ll
define i16 @f(ptr addrspace(1) %p, i16 %x) {
  %a = load i16, ptr addrspace(1) %p
  %n = sub i16 0, %x
  %r = xor i16 %a, %n
  ret i16 %r
}
