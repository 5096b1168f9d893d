; mcpu: gfx900
; input: 0x0000000001000000, 0x0000000000000000
; right: v0 = 0x00000000
; why: the mask is dropped as if for a 24-bit multiply, but the multiply-add that is selected reads all 32 bits
define i64 @f(i64 %x, i64 %y) {
  %low = and i64 %x, 16777215
  %scaled = mul i64 %low, 8
  %r = add i64 %y, %scaled
  ret i64 %r
}
