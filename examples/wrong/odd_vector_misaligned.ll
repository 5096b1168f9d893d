; mcpu: gfx900
; mattr: -unaligned-access-mode
; why: a vector of odd length is loaded in wide pieces whatever its alignment, although unaligned access is off
define i16 @f(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %v = load <3 x i8>, ptr addrspace(1) %p, align 1
  %w = shufflevector <3 x i8> %v, <3 x i8> poison, <2 x i32> <i32 0, i32 1>
  store <3 x i8> %v, ptr addrspace(1) %q, align 4
  %r = bitcast <2 x i8> %w to i16
  ret i16 %r
}
