; mcpu: gfx942
; input: 0x80000000 0xffffffff
; right: 0x0000000080000000
; why: the division is made in 32 bits, where the quotient of the least number and -1 does not fit
; note: worked out
define i64 @f(i32 %a, i32 %b) {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %r = sdiv i64 %x, %y
  ret i64 %r
}
