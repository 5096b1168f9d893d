; Functions with branches, loops, LDS, atomics, other lanes, division and fast-math.
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [256 x i32] poison

define amdgpu_kernel void @guarded(ptr addrspace(1) %p, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %inside = icmp ult i32 %id, %n
  br i1 %inside, label %body, label %done
body:
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %old = load i32, ptr addrspace(1) %at
  %new = mul i32 %old, 7
  store i32 %new, ptr addrspace(1) %at
  br label %done
done:
  ret void
}

define i32 @cases(i32 %key, i32 %x, ptr addrspace(1) %p) {
entry:
  switch i32 %key, label %other [ i32 1, label %one
                                  i32 4, label %four ]
one:
  store i32 %x, ptr addrspace(1) %p
  br label %done
four:
  %loaded = load i32, ptr addrspace(1) %p
  br label %done
other:
  br label %done
done:
  %r = phi i32 [ 11, %one ], [ %loaded, %four ], [ %x, %other ]
  ret i32 %r
}

; The lanes leave in different rounds, and each reads the count of its last.
define i32 @sum_until(ptr addrspace(1) %p, i32 %limit) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %index = zext i32 %i to i64
  %at = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %index
  %x = load i32, ptr addrspace(1) %at
  %more = add i32 %sum, %x
  %next = add nuw i32 %i, 1
  %again = icmp ult i32 %next, %limit
  br i1 %again, label %loop, label %done
done:
  %r = xor i32 %more, %i
  ret i32 %r
}

define amdgpu_kernel void @swap_neighbours(ptr addrspace(1) %p) "amdgpu-flat-work-group-size"="1,256" {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  store i32 %x, ptr addrspace(3) %mine
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %peer = xor i32 %id, 1
  %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %peer
  %y = load i32, ptr addrspace(3) %theirs
  store i32 %y, ptr addrspace(1) %at
  ret void
}

; llc makes one atomic for the wave, after a loop over its lanes.
define amdgpu_kernel void @reserve(ptr addrspace(1) %counter, ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %old = atomicrmw add ptr addrspace(1) %counter, i32 %id syncscope("agent") monotonic
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  store i32 %old, ptr addrspace(1) %at
  ret void
}

define i32 @votes(i32 %a, i32 %b) {
  %same = icmp eq i32 %a, %b
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 %same)
  %r = trunc i64 %mask to i32
  ret i32 %r
}

define i32 @table(i32 %x, i32 %i) "amdgpu-promote-alloca-to-vector-max-regs"="1" {
  %words = alloca [64 x i32], addrspace(5)
  %index = and i32 %i, 63
  %at = getelementptr inbounds i32, ptr addrspace(5) %words, i32 %index
  store volatile i32 %x, ptr addrspace(5) %at
  %r = load volatile i32, ptr addrspace(5) %words
  ret i32 %r
}

declare void @report(i32)

define i32 @calls(i32 %x) {
  call void @report(i32 %x)
  %r = call i32 asm "v_not_b32 $0, $1", "=v,v"(i32 %x)
  ret i32 %r
}

define i32 @divides(i32 %a, i32 %b, i32 %c) {
  %q = sdiv i32 %a, %b
  %r = urem i32 %q, %c
  ret i32 %r
}

define float @quotient(float %a, float %b) {
  %r = fdiv float %a, %b, !fpmath !0
  ret float %r
}

define float @scaled(float %x) {
  %a = fmul fast float %x, 3.0
  %b = fmul fast float %a, 5.0
  %r = call fast float @llvm.exp2.f32(float %b)
  ret float %r
}

!0 = !{float 2.5}
