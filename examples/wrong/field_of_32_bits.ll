; mcpu: gfx900
; flags: -global-isel
; input: 0x0000000020000000
; right: 0x00000001
; why: the extract is given a width of 32, which the instruction reads as 0
define i64 @f(i64 %x) {
  %up = mul i64 %x, 8
  %r = lshr i64 %up, 32
  ret i64 %r
}
