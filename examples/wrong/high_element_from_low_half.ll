; mcpu: gfx1100
; flags: -global-isel
; input: 0x00080000
; right: v0 = 0x00080000
; why: the high element is paired with a zero by a shift of the whole word, which takes the low element instead
define <2 x i16> @f(<2 x i16> %x) {
  %r = shufflevector <2 x i16> %x, <2 x i16> zeroinitializer, <2 x i32> <i32 3, i32 1>
  ret <2 x i16> %r
}
