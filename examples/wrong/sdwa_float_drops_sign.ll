; mcpu: gfx900
; flags: -global-isel
; input: 0x80, 0x00
; right: v0[15:0] is a NaN
; why: a sign extension is folded into the SDWA source of a float instruction, which cannot extend a sign
define <2 x half> @f(<2 x i8> %x0) {
  %t0 = sext <2 x i8> %x0 to <2 x i32>
  %t1 = bitcast <2 x i32> %t0 to <2 x float>
  %t2 = fptrunc <2 x float> %t1 to <2 x half>
  ret <2 x half> %t2
}
