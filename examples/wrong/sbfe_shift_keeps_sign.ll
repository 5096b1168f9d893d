; mcpu: gfx900
; input: 0x00000000
; right: 0x007fffff
; why: the field is all ones, and its logical shift is folded as if it kept the sign
define i32 @f(i32 %x) {
  %field = call i32 @llvm.amdgcn.sbfe.i32(i32 -1, i32 31, i32 3)
  %r = lshr i32 %field, 9
  ret i32 %r
}
