; mcpu: gfx900
; why: up to LLVM 21, the offset is folded although the base may lie outside the aperture that the sum is in
define i32 @f(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 16
  %r = load i32, ptr %q
  ret i32 %r
}
