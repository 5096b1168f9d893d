; mcpu: gfx900
; input: 0x00000001
; right: v0 = 0x00000000
; why: in this mode a denormal operand must count as zero, but the product is folded away
define float @f(float %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %r = fmul float %x, 1.0
  ret float %r
}
