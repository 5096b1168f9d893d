; mcpu: gfx900
; input: 0x0000, 0x0000, 0x8000000000000000, 0x0000000000000000
; right: v0[15:0] = 0x8000
; why: the signs are read from bit 47 of the doubles instead of bit 63
define <2 x half> @f(<2 x half> %x, <2 x double> %y) {
  %narrow = fptrunc <2 x double> %y to <2 x half>
  %r = call <2 x half> @llvm.copysign.v2f16(<2 x half> %x, <2 x half> %narrow)
  ret <2 x half> %r
}
