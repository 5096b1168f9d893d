; mcpu: gfx900
; input: 0x7f800001
; right: v0 = 0x7fc00001
; why: outside IEEE mode `v_max_f32` gives a signalling NaN back as it is
define float @f(float %x) "amdgpu-ieee"="false" {
  %r = call float @llvm.canonicalize.f32(float %x)
  ret float %r
}
