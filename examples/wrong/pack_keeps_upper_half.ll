; mcpu: gfx950
; input: 0x00010000, 0x00000000, 0x00000000
; right: v0 = 0x000000ff
; why: `v_ashr_pk_u8_i32` writes 16 bits, and the upper half of the result is not cleared
define i32 @f(i32 %x, i32 %y, i32 %n) {
  %x.shifted = ashr i32 %x, %n
  %y.shifted = ashr i32 %y, %n
  %x.positive = call i32 @llvm.smax.i32(i32 %x.shifted, i32 0)
  %y.positive = call i32 @llvm.smax.i32(i32 %y.shifted, i32 0)
  %low = call i32 @llvm.smin.i32(i32 %x.positive, i32 255)
  %high = call i32 @llvm.smin.i32(i32 %y.positive, i32 255)
  %placed = shl i32 %high, 8
  %r = or i32 %placed, %low
  ret i32 %r
}
