@later = tagged(3) global quux 7, colour("red")
^0 = module: (path: "a.o", hash: (0, 0, 0, 0, 0))

define void @strange(i32 %x) {
  leap i32 %x, label %there
there:
  ret void
}

define i32 @plain(i32 hopeful(very much) %x) #0 {
  %y = add i32 %x, 1, !dbg !0
  ret i32 %y
}


define i32 @typed(i32 %x, <b32> %y) "target-cpu"="gfx942" {
  ret b32 %x
}

define void @last() {
  ret void
}
attributes #0 = { speed(warp: 9) }
!0 = !DINovel(shape: ROUND | FLAT, size: [1, 2])
