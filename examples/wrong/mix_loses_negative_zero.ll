; mcpu: gfx1100
; flags: -global-isel
; input: 0x00000000, 0x80000000
; right: v0[15:0] = 0x8000
; why: the product becomes a multiply-add of +0, which turns -0 into +0
define half @f(float %x, float %y) {
  %product = fmul float %x, %y
  %r = fptrunc float %product to half
  ret half %r
}
