; mcpu: gfx900
; input: 0x00000000, 0x3f800000
; right: v0 = 0x00000000
; why: +0 less +0 is +0, but the subtraction becomes a `neg` modifier
define float @f(float %x, float %y) {
  %negated = fsub float 0.0, %x
  %r = fmul float %negated, %y
  ret float %r
}
