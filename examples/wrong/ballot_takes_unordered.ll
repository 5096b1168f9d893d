; mcpu: gfx942
; input: 0x3f800000 0x7fc00000
; right: v0 = 0x00000000
; why: the ballot of an ordered comparison is selected as one of the unordered comparison, which holds for a NaN
define i64 @f(float %x, float %y) {
  %differs = fcmp one float %x, %y
  %r = call i64 @llvm.amdgcn.ballot.i64(i1 %differs)
  ret i64 %r
}
