; mcpu: gfx1100
; flags: -global-isel
; input: 0x0000000000000001
; right: v1 = 0x00000000
; why: the sign of a field of 33 bits is read from the low word instead of the high one
define i64 @f(i64 %x) {
  %up = shl i64 %x, 31
  %r = ashr i64 %up, 31
  ret i64 %r
}
