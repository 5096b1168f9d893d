; mcpu: gfx900
; flags: -global-isel
; input: 0x1
; right: 0x0000000000000000
; why: a phi of constants after a divergent branch is kept in scalar registers, so every lane gets the last value written
; note: worked out
define i64 @f(i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  br label %join
else:
  br label %join
join:
  %r = phi i64 [ 0, %then ], [ 1, %else ]
  ret i64 %r
}
