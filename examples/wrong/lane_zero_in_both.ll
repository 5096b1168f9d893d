; mcpu: gfx1100
; flags: -global-isel
; input: 0x00000000
; right: v1 = 0x00000001
; why: both extended elements are taken from the low half of the packed sum
define <2 x i32> @f(<2 x i16> %x0) {
  %t0 = shl <2 x i16> %x0, <i16 8, i16 8>
  %t1 = shl <2 x i16> %t0, <i16 8, i16 8>
  %t2 = add <2 x i16> %t1, <i16 0, i16 1>
  %t3 = zext <2 x i16> %t2 to <2 x i32>
  ret <2 x i32> %t3
}
