; mcpu: gfx900
; why: the select is folded into a count of 32 bits, so 1 gives 31 and not 7
define i8 @f(i8 %x) {
  %count = call i8 @llvm.ctlz.i8(i8 %x, i1 false)
  %zero = icmp eq i8 %x, 0
  %r = select i1 %zero, i8 -1, i8 %count
  ret i8 %r
}
