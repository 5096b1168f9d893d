; Every kind of item, instruction and constant that LLVM 22 reads.
source_filename = "whole.cl"
target triple = "amdgcn-amd-amdhsa"
module asm "s_nop 0 ; \22quoted\22"

%pair = type { i32, <2 x half> }
%"packed one" = type <{ i8, %pair }>
%hidden = type opaque
$shared = comdat any
$"odd name" = comdat largest

@table = internal addrspace(4) constant [2 x %pair] [%pair { i32 -1, <2 x half> <half 0xH3C00, half -2.0> }, %pair zeroinitializer], align 16
@packed = weak_odr hidden addrspace(1) global %"packed one" <{ i8 u0xFF, %pair poison }>, section ".data.x", comdat($shared), !tag !0
@text = private unnamed_addr addrspace(4) constant [4 x i8] c"a\22\FF\00"
@0 = external addrspace(3) global [0 x float], align 4
@local = thread_local(initialexec) addrspace(1) global fp128 0xL00000000000000003FFF000000000000 #1
@wide = addrspace(1) global { i256, double, float, bfloat } { i256 100000000000000000000000000000000000000000, double 0.1, float 0x7FF4000000000000, bfloat 0xR3F80 }
@second = alias i32, getelementptr inbounds ([2 x %pair], ptr addrspace(4) @table, i64 0, i64 1)
@other = internal alias i32 (i32), ptr @sum
@chosen = ifunc void (), ptr @resolver
@distance = addrspace(1) global i64 sub (i64 ptrtoint (ptr addrspace(4) @table to i64), i64 8)
@part = addrspace(1) global ptr addrspace(4) getelementptr inrange(-4, 4) (i8, ptr addrspace(4) @table, i64 4)

declare !tag !0 noundef i32 @printf(ptr noundef readonly captures(none), ...) local_unnamed_addr #0
declare i32 @personality(...)
declare target("spirv.Event") @event(<vscale x 2 x i32>, ptr addrspace(5) byval(%pair) align 8)

define ptr @resolver() comdat($"odd name") prefix i32 7 { ret ptr null }

define i32 @sum(i32) !dbg !7 {
  br label %loop
loop:
  %i = phi i32 [ 0, %1 ], [ %next, %loop ]
    #dbg_value(i32 %i, !10, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !9)
  %next = add nuw nsw i32 %i, 1, !dbg !9
  %done = icmp samesign uge i32 %next, %0
  br i1 %done, label %2, label %loop, !llvm.loop !1
2:
  switch i32 %i, label %"the end" [
    i32 1, label %3
    i32 2, label %3
  ]
  add i32 1, 2
  br label %"the end"
"the end":
  ret i32 %i
}

define protected amdgpu_kernel void @memory(ptr addrspace(1) noalias dereferenceable(64) %p, ptr %list, i32 range(i32 0, 8) %n) #0 align 512 !reqd_work_group_size !2 {
  %slot = alloca %pair, i32 %n, align 8, addrspace(5)
  %field = getelementptr inbounds nuw %pair, ptr addrspace(5) %slot, i32 0, i32 1
  %both = getelementptr i8, ptr addrspace(1) %p, <2 x i64> <i64 0, i64 4>
  store volatile <2 x half> splat (half 1.0), ptr addrspace(5) %field
  %old = load atomic volatile i32, ptr addrspace(1) %p syncscope("agent") acquire, align 4, !range !{i32 0, i32 9}
  store atomic i32 %old, ptr addrspace(3) @0 release, align 4
  %sum = atomicrmw volatile fadd ptr addrspace(1) %p, float 1.5 syncscope("workgroup") monotonic, align 4
  %swap = cmpxchg weak ptr addrspace(1) %p, i32 0, i32 %n acq_rel monotonic
  fence syncscope("wavefront") seq_cst
  %flag = extractvalue { i32, i1 } %swap, 1
  %inner = insertvalue %"packed one" undef, i32 %n, 1, 0
  %again = extractvalue %"packed one" %inner, 1, 1
  %more = va_arg ptr %list, double
  %flat = addrspacecast ptr addrspace(1) %p to ptr
  %count = tail call i32 (ptr, ...) @printf(ptr noundef nonnull %flat, double %more) #1 [ "tag"(i32 %n), "empty"() ]
  %lane = call i32 asm sideeffect "s_nop 0
     s_nop 1", "=v,v"(i32 %n)
  call fastcc void %list(i32 inreg 1) nounwind "key"="value"
  unreachable
}

define internal nofpclass(nan pinf) float @floats(float %x, <2 x float> %v, i1 %c) {
  %a = fadd fast float %x, -0.0
  %b = frem reassoc nnan arcp float %a, 1.0e10
  %n = fneg nsz float %b
  %less = fcmp ninf olt float %n, 0x3FB99999A0000000
  %s = select contract i1 %less, float %a, float %b
  %w = insertelement <2 x float> %v, float %s, i64 1
  %r = shufflevector <2 x float> %w, <2 x float> poison, <3 x i32> <i32 1, i32 poison, i32 0>
  %e = extractelement <3 x float> %r, i32 2
  %f = freeze float %e
  %i = fptoui float %f to i8
  %z = uitofp nneg i8 %i to float
  %m = call afn nofpclass(zero sub) float @llvm.maxnum.f32(float %z, float %x), !fpmath !{float 2.5}
  ret float %m
}

define void @landing(ptr %target) personality ptr @personality {
  invoke void %target() to label %jump unwind label %pad
jump:
  callbr void asm "", "!i"() to label %indirect [label %done]
indirect:
  indirectbr ptr blockaddress(@landing, %done), [label %done]
pad:
  %thrown = landingpad { ptr, i32 } cleanup catch ptr null filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %thrown
done:
  ret void
}

define void @funclets(ptr %target) personality ptr @personality {
  invoke void %target() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %clean
handler:
  %catch = catchpad within %switch [ptr null, i32 0]
  catchret from %catch to label %done
clean:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller
done:
  ret void
}

attributes #0 = { nounwind memory(argmem: readwrite) alignstack=8 "amdgpu-flat-work-group-size"="1,64" }
attributes #1 = { "flag" }

!llvm.dbg.cu = !{!5}
!llvm.module.flags = !{!3, !4}
!0 = !{!"", null, ptr @sum, !{}}
!1 = distinct !{!1, !{!"llvm.loop.unroll.disable"}}
!2 = !{i32 64, i32 1, i32 1}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!5 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !6, emissionKind: FullDebug)
!6 = !DIFile(filename: "sum.cl", directory: "/a, b")
!7 = distinct !DISubprogram(name: "sum", scope: !6, file: !6, line: 2, type: !8, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !5)
!8 = !DISubroutineType(types: !{null})
!9 = !DILocation(line: 4, column: 11, scope: !7)
!10 = !DILocalVariable(name: "i", scope: !7, file: !6, line: 3)
