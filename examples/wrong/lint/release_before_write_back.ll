; mcpu: gfx942
; why: llc 22 does not count buffer_wbl2, so it drops the wait that its memory model puts between that and a release. The caller's stores may then be seen after the flag
define void @f(ptr addrspace(1) %flag) {
  store atomic i32 1, ptr addrspace(1) %flag release, align 4
  ret void
}
