; The 25 problems from Warren's Hacker's Delight, numbered as in Gulwani, Jha, Tiwari and Venkatesan,
; "Synthesis of Loop-free Programs" (PLDI 2011). A test gives 0 or 1.

; Turn off the rightmost 1 bit.
define i32 @p1(i32 %x) {
  %less = sub i32 %x, 1
  %result = and i32 %x, %less
  ret i32 %result
}

; Test for the form 2^n - 1, which gives 0.
define i32 @p2(i32 %x) {
  %more = add i32 %x, 1
  %result = and i32 %x, %more
  ret i32 %result
}

; Isolate the rightmost 1 bit.
define i32 @p3(i32 %x) {
  %negated = sub i32 0, %x
  %result = and i32 %x, %negated
  ret i32 %result
}

; Mask the rightmost 1 bit and the trailing zeros.
define i32 @p4(i32 %x) {
  %less = sub i32 %x, 1
  %result = xor i32 %x, %less
  ret i32 %result
}

; Spread the rightmost 1 bit to the right.
define i32 @p5(i32 %x) {
  %less = sub i32 %x, 1
  %result = or i32 %x, %less
  ret i32 %result
}

; Turn on the rightmost 0 bit.
define i32 @p6(i32 %x) {
  %more = add i32 %x, 1
  %result = or i32 %x, %more
  ret i32 %result
}

; Isolate the rightmost 0 bit.
define i32 @p7(i32 %x) {
  %inverse = xor i32 %x, -1
  %more = add i32 %x, 1
  %result = and i32 %inverse, %more
  ret i32 %result
}

; Mask the trailing zeros.
define i32 @p8(i32 %x) {
  %less = sub i32 %x, 1
  %inverse = xor i32 %x, -1
  %result = and i32 %less, %inverse
  ret i32 %result
}

; Absolute value.
define i32 @p9(i32 %x) {
  %sign = ashr i32 %x, 31
  %flipped = xor i32 %x, %sign
  %result = sub i32 %flipped, %sign
  ret i32 %result
}

; Whether x has as many leading zeros as y.
define i32 @p10(i32 %x, i32 %y) {
  %both = and i32 %x, %y
  %either = xor i32 %x, %y
  %holds = icmp ule i32 %either, %both
  %result = zext i1 %holds to i32
  ret i32 %result
}

; Whether x has fewer leading zeros than y.
define i32 @p11(i32 %x, i32 %y) {
  %inverse = xor i32 %y, -1
  %only = and i32 %x, %inverse
  %holds = icmp ugt i32 %only, %y
  %result = zext i1 %holds to i32
  ret i32 %result
}

; Whether x has at most as many leading zeros as y.
define i32 @p12(i32 %x, i32 %y) {
  %inverse = xor i32 %x, -1
  %only = and i32 %y, %inverse
  %holds = icmp ule i32 %only, %x
  %result = zext i1 %holds to i32
  ret i32 %result
}

; Sign: -1, 0 or 1.
define i32 @p13(i32 %x) {
  %sign = ashr i32 %x, 31
  %negated = sub i32 0, %x
  %positive = lshr i32 %negated, 31
  %result = or i32 %sign, %positive
  ret i32 %result
}

; Average without overflow, rounded down.
define i32 @p14(i32 %x, i32 %y) {
  %both = and i32 %x, %y
  %either = xor i32 %x, %y
  %half = lshr i32 %either, 1
  %result = add i32 %both, %half
  ret i32 %result
}

; Average without overflow, rounded up.
define i32 @p15(i32 %x, i32 %y) {
  %any = or i32 %x, %y
  %either = xor i32 %x, %y
  %half = lshr i32 %either, 1
  %result = sub i32 %any, %half
  ret i32 %result
}

; Unsigned maximum.
define i32 @p16(i32 %x, i32 %y) {
  %either = xor i32 %x, %y
  %holds = icmp uge i32 %x, %y
  %bit = zext i1 %holds to i32
  %mask = sub i32 0, %bit
  %change = and i32 %either, %mask
  %result = xor i32 %change, %y
  ret i32 %result
}

; Turn off the rightmost run of 1 bits.
define i32 @p17(i32 %x) {
  %less = sub i32 %x, 1
  %spread = or i32 %x, %less
  %carried = add i32 %spread, 1
  %result = and i32 %carried, %x
  ret i32 %result
}

; Whether x is a power of two.
define i32 @p18(i32 %x) {
  %less = sub i32 %x, 1
  %rest = and i32 %less, %x
  %single = icmp eq i32 %rest, 0
  %some = icmp ne i32 %x, 0
  %holds = and i1 %single, %some
  %result = zext i1 %holds to i32
  ret i32 %result
}

; Exchange the field under mask m with the one k bits above it.
define i32 @p19(i32 %x, i32 %m, i32 %k) {
  %down = lshr i32 %x, %k
  %either = xor i32 %x, %down
  %low = and i32 %either, %m
  %high = shl i32 %low, %k
  %change = xor i32 %high, %low
  %result = xor i32 %change, %x
  ret i32 %result
}

; The next higher number with as many 1 bits.
define i32 @p20(i32 %x) {
  %negated = sub i32 0, %x
  %lowest = and i32 %x, %negated
  %carried = add i32 %x, %lowest
  %changed = xor i32 %x, %carried
  %fewer = lshr i32 %changed, 2
  %ones = udiv i32 %fewer, %lowest
  %result = or i32 %ones, %carried
  ret i32 %result
}

; Cycle through the values a, b and c.
define i32 @p21(i32 %x, i32 %a, i32 %b, i32 %c) {
  %is_c = icmp eq i32 %x, %c
  %mask_c = sext i1 %is_c to i32
  %c_to_a = xor i32 %a, %c
  %is_a = icmp eq i32 %x, %a
  %mask_a = sext i1 %is_a to i32
  %c_to_b = xor i32 %b, %c
  %first = and i32 %mask_c, %c_to_a
  %second = and i32 %mask_a, %c_to_b
  %change = xor i32 %first, %second
  %result = xor i32 %change, %c
  ret i32 %result
}

; Parity.
define i32 @p22(i32 %x) {
  %by1 = lshr i32 %x, 1
  %pairs = xor i32 %by1, %x
  %by2 = lshr i32 %pairs, 2
  %nibbles = xor i32 %pairs, %by2
  %bits = and i32 %nibbles, u0x11111111
  %sums = mul i32 %bits, u0x11111111
  %top = lshr i32 %sums, 28
  %result = and i32 %top, 1
  ret i32 %result
}

; Count the 1 bits. The paper's program stops at a count for each byte.
define i32 @p23(i32 %x) {
  %by1 = lshr i32 %x, 1
  %odd = and i32 %by1, u0x55555555
  %pairs = sub i32 %x, %odd
  %low = and i32 %pairs, u0x33333333
  %by2 = lshr i32 %pairs, 2
  %high = and i32 %by2, u0x33333333
  %nibbles = add i32 %low, %high
  %by4 = lshr i32 %nibbles, 4
  %bytes = add i32 %by4, %nibbles
  %result = and i32 %bytes, u0x0F0F0F0F
  ret i32 %result
}

; Round up to a power of two.
define i32 @p24(i32 %x) {
  %less = sub i32 %x, 1
  %by1 = lshr i32 %less, 1
  %run2 = or i32 %less, %by1
  %by2 = lshr i32 %run2, 2
  %run4 = or i32 %run2, %by2
  %by4 = lshr i32 %run4, 4
  %run8 = or i32 %run4, %by4
  %by8 = lshr i32 %run8, 8
  %run16 = or i32 %run8, %by8
  %by16 = lshr i32 %run16, 16
  %run32 = or i32 %run16, %by16
  %result = add i32 %run32, 1
  ret i32 %result
}

; The high word of the unsigned product.
define i32 @p25(i32 %x, i32 %y) {
  %x0 = and i32 %x, 65535
  %x1 = lshr i32 %x, 16
  %y0 = and i32 %y, 65535
  %y1 = lshr i32 %y, 16
  %p00 = mul i32 %x0, %y0
  %p10 = mul i32 %x1, %y0
  %p01 = mul i32 %x0, %y1
  %p11 = mul i32 %x1, %y1
  %carry = lshr i32 %p00, 16
  %first = add i32 %p10, %carry
  %first0 = and i32 %first, 65535
  %first1 = lshr i32 %first, 16
  %second = add i32 %p01, %first0
  %second1 = lshr i32 %second, 16
  %carries = add i32 %second1, %first1
  %result = add i32 %carries, %p11
  ret i32 %result
}
