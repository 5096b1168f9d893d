; mcpu: gfx900
; input: 0x0000000800004000, 0x000002001ff00000
; right: v0 = 0x00000001, v1 = 0x000007fc
; why: a partial product is merged into the add with carry, so its overflow counts as that of the sum
define i64 @f(i64 %x, i64 %y) {
  %product = mul i64 %x, %y
  %r = call i64 @llvm.uadd.sat.i64(i64 %product, i64 1)
  ret i64 %r
}
