; mcpu: gfx1100
; input: 0x05 0x38e8 0x00000001
; right: 0x4500
; why: the conversion of a uniform byte is dropped once it is hoisted out of the loop, so the magnitude comes from %x
; note: worked out
define half @f(i8 inreg %byte, half %x, i32 %rounds) {
entry:
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sign = phi half [ %x, %entry ], [ %r, %loop ]
  %magnitude = uitofp i8 %byte to half
  %r = call half @llvm.copysign.f16(half %magnitude, half %sign)
  %next = add i32 %round, 1
  %more = icmp ult i32 %next, %rounds
  br i1 %more, label %loop, label %done
done:
  ret half %r
}
