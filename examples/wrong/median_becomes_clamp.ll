; mcpu: gfx900
; input: 0x7f800001
; right: v0 = 0x7fc00001
; why: `v_med3_f32` gives a NaN if its last operand is a signalling one, and `clamp` gives 0
define float @f(float %x) {
  %r = call float @llvm.amdgcn.fmed3.f32(float 0.0, float 1.0, float %x)
  ret float %r
}
