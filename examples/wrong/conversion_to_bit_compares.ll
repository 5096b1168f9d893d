; mcpu: gfx900
; input: 0x3fc00000
; right: v0 = 0x00000007
; why: the conversion becomes a comparison with 1, but it truncates, so 1.5 gives 1 too
define i32 @f(float %x) {
  %bit = fptoui float %x to i1
  %r = select i1 %bit, i32 7, i32 9
  ret i32 %r
}
