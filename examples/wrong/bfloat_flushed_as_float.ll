; mcpu: gfx900
; input: 0x0001, 0x0001
; right: v0[15:0] = 0x0002
; why: the attribute speaks of `float` alone, but the sum is done in that format and so is flushed
define bfloat @f(bfloat %x, bfloat %y) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %r = fadd bfloat %x, %y
  ret bfloat %r
}
