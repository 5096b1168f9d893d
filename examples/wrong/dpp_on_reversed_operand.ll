; mcpu: gfx1100
; input: 0x00000015 0x00000000 in lane 1, and 0x00000004 0x00000003 in lane 0
; right: 0xfffffffc in lane 1
; why: DPP is folded into v_subrev, which moves its second source and not its first
; note: worked out
define i32 @f(i32 %x, i32 %y) {
  %first = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 0, i32 1, i32 1, i1 false)
  %r = sub i32 %y, %first
  ret i32 %r
}
