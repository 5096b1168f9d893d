; mcpu: gfx1030
; why: llc 22 drops the wait of a fence at the head of a loop, since nothing is in flight in the first round, so a later round meets the barrier with its LDS store in flight. The bitonic sort of silx has this loop
define amdgpu_kernel void @f(ptr addrspace(3) %table, i32 %stride) {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(3) %table, i32 %lane
  br label %merge
merge:
  %step = phi i32 [ %stride, %start ], [ %half, %merge ]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %partner = getelementptr i32, ptr addrspace(3) %slot, i32 %step
  %value = load i32, ptr addrspace(3) %partner
  store i32 %value, ptr addrspace(3) %slot
  %half = lshr i32 %step, 1
  %is_done = icmp eq i32 %half, 0
  br i1 %is_done, label %end, label %merge
end:
  ret void
}
