; mcpu: gfx900
; input: 0x00000000, 0x00000000, 0x44000000, 0x00000000
; right: 0x00
; why: only element 2 is out of range and so poison, but its upper bits are taken to be zero and end up in element 3, whose value is the one given here
define <4 x i8> @f(<4 x float> %x) {
  %r = fptoui <4 x float> %x to <4 x i8>
  ret <4 x i8> %r
}
