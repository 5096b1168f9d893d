; mcpu: gfx950
; input: 0x0001, 0x00, 0x00, 0x01, 0x01
; right: v0[15:0] = 0x0001
; why: the `or` is taken for an addition and goes into the dot product
define i16 @f(i16 %x, i8 %a, i8 %b, i8 %c, i8 %d) {
  %wc = zext i8 %c to i16
  %wd = zext i8 %d to i16
  %cd = mul i16 %wc, %wd
  %any = or i16 %x, %cd
  %wa = zext i8 %a to i16
  %wb = zext i8 %b to i16
  %ab = mul i16 %wa, %wb
  %r = add i16 %ab, %any
  ret i16 %r
}
