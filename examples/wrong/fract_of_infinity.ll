; mcpu: gfx900
; input: 0x7f800000
; right: v0 = 0x3f7fffff
; why: the difference is a NaN, which `minnum` ignores, but `v_fract_f32` gives a NaN
define float @f(float nofpclass(nan) %x) {
  %floor = call float @llvm.floor.f32(float %x)
  %part = fsub float %x, %floor
  %r = call float @llvm.minnum.f32(float %part, float 0x3FEFFFFFE0000000)
  ret float %r
}
