; mcpu: gfx942
; input: 0x00000001 0x00000002 0x00000000, with 0 in LDS at address 0
; right: 0x00000000
; why: two shifts by 16 are both folded into one `dst_sel:WORD_1`, which shifts once
define i32 @f(i32 %x, i32 %y, ptr addrspace(3) inreg %p) {
  %either = or i32 %x, %y
  %once = shl i32 %either, 16
  %gone = shl i32 %once, 24
  %old = atomicrmw umax ptr addrspace(3) %p, i32 %gone monotonic
  %twice = shl i32 %once, 16
  %r = xor i32 %old, %twice
  ret i32 %r
}
