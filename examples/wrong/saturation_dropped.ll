; mcpu: gfx803
; input: 0xffffff01
; right: v0 = 0xffffffff
; why: the constant is folded into the short encoding, which has no `clamp`
define i32 @f(i32 %x) {
  %r = call i32 @llvm.uadd.sat.i32(i32 %x, i32 255)
  ret i32 %r
}
