; A kernel with a branch and a call, whose callee reads a constant table through a pointer in memory.

@table = addrspace(4) constant [4 x i32] [i32 11, i32 22, i32 33, i32 44]
@pointer = protected addrspace(1) global ptr addrspace(4) @table
@count = protected addrspace(1) global i32 0

define hidden i32 @look_up(i32 %index) noinline {
  %base = load ptr addrspace(4), ptr addrspace(1) @pointer
  %element = getelementptr i32, ptr addrspace(4) %base, i32 %index
  %value = load i32, ptr addrspace(4) %element
  %other = getelementptr i32, ptr addrspace(4) @table, i32 %value
  %result = load i32, ptr addrspace(4) %other
  ret i32 %result
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %limit) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is_in = icmp ult i32 %id, %limit
  br i1 %is_in, label %body, label %done
body:
  %value = call i32 @look_up(i32 %id)
  store i32 %value, ptr addrspace(1) %out
  store i32 %id, ptr addrspace(1) @count
  br label %done
done:
  ret void
}
