; mcpu: gfx1100
; input: 0x0000000000000005 0x0000000000000007 0x00000000
; right: v0 = 0x0000000c
; why: the sum is left as a pseudo-instruction, which prints as an empty line, once the trap has been expanded
define i64 @f(i64 %x, i64 %y, i32 inreg %n) {
  %bad = icmp slt i32 %n, 0
  br i1 %bad, label %abort, label %add
abort:
  call void @llvm.trap()
  unreachable
add:
  %r = add i64 %x, %y
  ret i64 %r
}
