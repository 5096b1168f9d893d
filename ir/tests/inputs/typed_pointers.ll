%node = type { i32, %node addrspace(1)*, i32 (i8*, ...)* }

define i32 @second(%node addrspace(1)* %first, <2 x i8*> %pair) {
  %link = getelementptr inbounds %node, %node addrspace(1)* %first, i64 0, i32 1
  %next = load %node addrspace(1)*, %node addrspace(1)* addrspace(1)* %link, align 8
  %word = bitcast %node addrspace(1)* %next to i32 addrspace(1)*
  %same = icmp eq <2 x i8*> %pair, zeroinitializer
  %value = load i32, i32 addrspace(1)* %word, align 4
  ret i32 %value
}
