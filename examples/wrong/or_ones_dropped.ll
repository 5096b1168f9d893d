; mcpu: gfx900
; input: 0x00000000, 0x00000000
; right: v1 = 0xffffffff
; why: the `or` with all ones is folded to its other operand instead of to all ones
define <2 x i32> @f(<2 x i32> %x) {
  %r = or <2 x i32> %x, <i32 0, i32 -1>
  ret <2 x i32> %r
}
