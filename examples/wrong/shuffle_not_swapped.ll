; mcpu: gfx942
; flags: -global-isel
; input: 0, 2, 0, 0, 0, 2, 0, 0
; right: v0[15:0] = 0x0002
; why: the first two elements are packed in their old order, although the shuffle swaps them
define <4 x i16> @f(<4 x i32> %x0, <4 x i32> %x1) {
  %t0 = and <4 x i32> %x0, %x1
  %t1 = trunc <4 x i32> %t0 to <4 x i16>
  %t2 = shufflevector <4 x i16> %t1, <4 x i16> <i16 0, i16 0, i16 0, i16 0>, <4 x i32> <i32 1, i32 0, i32 1, i32 2>
  ret <4 x i16> %t2
}
