; mcpu: gfx1030
; flags: -global-isel
; input: 0x80000000
; right: 0x00000020
; why: the count reads %x with its sign, as if the integer instruction had taken the absolute value as a source modifier
define i32 @f(float %x) {
  %magnitude = call float @llvm.fabs.f32(float %x)
  %bits = bitcast float %magnitude to i32
  %r = call i32 @llvm.ctlz.i32(i32 %bits, i1 false)
  ret i32 %r
}
