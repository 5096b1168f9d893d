; mcpu: gfx900
; input: 0x8000, 0x00000000
; right: v0 = 0x0000ff80
; why: the shift is folded into `sext` of a byte, which fills all 32 bits with the sign and not only the 16 of the shift
define i32 @f(i16 %x, i32 %y) {
  %down = ashr i16 %x, 8
  %wide = zext i16 %down to i32
  %r = xor i32 %y, %wide
  ret i32 %r
}
