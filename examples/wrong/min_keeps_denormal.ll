; mcpu: gfx803
; input: 0x00000001, 0x3f800000
; right: v0 = 0x00000000
; why: in this mode a denormal operand must count as zero, and `v_min_f32` of gfx8 does not flush
define float @f(float %x, float %y) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %r = call nnan float @llvm.minnum.f32(float %x, float %y)
  ret float %r
}
