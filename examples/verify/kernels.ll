; Kernels and functions that use memory, each in a way that a lowering can get wrong.

define amdgpu_kernel void @saxpy(ptr addrspace(1) %y, ptr addrspace(1) %x, float %a) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %x.at = getelementptr inbounds float, ptr addrspace(1) %x, i32 %id
  %y.at = getelementptr inbounds float, ptr addrspace(1) %y, i32 %id
  %xi = load float, ptr addrspace(1) %x.at
  %yi = load float, ptr addrspace(1) %y.at
  %sum = call float @llvm.fma.f32(float %a, float %xi, float %yi)
  store float %sum, ptr addrspace(1) %y.at
  ret void
}

define amdgpu_kernel void @packed_arguments(i8 %a, <3 x i16> %b, i1 %c, ptr addrspace(1) %out, i64 %d) {
  %wide = zext i8 %a to i16
  %last = extractelement <3 x i16> %b, i32 2
  %picked = select i1 %c, i16 %wide, i16 %last
  %long = sext i16 %picked to i64
  %sum = add i64 %long, %d
  store i64 %sum, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @all_ids(ptr addrspace(1) %out) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %row = shl i32 %y, 3
  %difference = sub i32 %row, %z
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %x
  store i32 %difference, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @merged(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {
  %second.at = getelementptr i32, ptr addrspace(1) %in, i32 1
  %out.next = getelementptr i32, ptr addrspace(1) %out, i32 1
  %first = load i32, ptr addrspace(1) %in, align 8
  store i32 %first, ptr addrspace(1) %out.next
  %second = load i32, ptr addrspace(1) %second.at
  store i32 %second, ptr addrspace(1) %out, align 8
  ret void
}

define amdgpu_kernel void @widened(ptr addrspace(1) %out, ptr addrspace(4) %in) {
  %bytes = load <3 x i8>, ptr addrspace(4) %in, align 4
  %words = sext <3 x i8> %bytes to <3 x i32>
  store <3 x i32> %words, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @in_order(ptr addrspace(1) %port) {
  %first = load volatile i32, ptr addrspace(1) %port
  %second = load volatile i32, ptr addrspace(1) %port
  %difference = sub i32 %first, %second
  store volatile i32 %difference, ptr addrspace(1) %port
  store volatile i32 7, ptr addrspace(1) %port
  ret void
}

define i16 @narrowed(ptr addrspace(1) %in) {
  %long = load i64, ptr addrspace(1) %in
  %upper = lshr i64 %long, 48
  %half = trunc i64 %upper to i16
  ret i16 %half
}

define i32 @may_alias(ptr addrspace(1) %a, ptr addrspace(1) %b, i32 %x) {
  store i32 %x, ptr addrspace(1) %a
  %seen = load i32, ptr addrspace(1) %b
  %sum = add i32 %seen, %x
  ret i32 %sum
}

define i32 @chased(ptr %list) {
  %next = load ptr addrspace(1), ptr %list
  %field = getelementptr inbounds i8, ptr addrspace(1) %next, i64 -12
  %byte = load i8, ptr addrspace(1) %field
  %value = sext i8 %byte to i32
  ret i32 %value
}

define void @shared_pair(ptr addrspace(3) %tile, i32 %row) {
  %at = getelementptr inbounds i32, ptr addrspace(3) %tile, i32 %row
  %far = getelementptr inbounds i32, ptr addrspace(3) %at, i32 5
  %a = load i32, ptr addrspace(3) %at
  %b = load i32, ptr addrspace(3) %far
  %mixed = xor i32 %a, %b
  store i32 %mixed, ptr addrspace(3) %at
  store i32 %a, ptr addrspace(3) %far
  ret void
}

define <2 x i16> @halves(ptr addrspace(1) %low, ptr addrspace(3) %high) {
  %a = load i16, ptr addrspace(1) %low
  %b = load i16, ptr addrspace(3) %high
  %one = insertelement <2 x i16> poison, i16 %a, i32 0
  %both = insertelement <2 x i16> %one, i16 %b, i32 1
  ret <2 x i16> %both
}
