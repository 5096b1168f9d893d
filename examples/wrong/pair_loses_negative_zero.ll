; mcpu: gfx900
; input: 0x0000
; right: v0 = 0x80000000
; why: the pattern for a pair with +0 also takes -0
define <2 x half> @f(half %x) {
  %r = insertelement <2 x half> <half poison, half -0.0>, half %x, i32 0
  ret <2 x half> %r
}
