; Short computations that are common in GPU programs, for `table regen` to search.

define i32 @is_zero_mask(i32 %x) {
  %c = icmp eq i32 %x, 0
  %r = sext i1 %c to i32
  ret i32 %r
}

define i32 @is_nonzero_mask(i32 %x) {
  %c = icmp ne i32 %x, 0
  %r = sext i1 %c to i32
  ret i32 %r
}

define i32 @is_positive(i32 %x) {
  %c = icmp sgt i32 %x, 0
  %r = zext i1 %c to i32
  ret i32 %r
}

define i32 @is_not_negative(i32 %x) {
  %c = icmp sgt i32 %x, -1
  %r = zext i1 %c to i32
  ret i32 %r
}

define i32 @bit_as_mask(i32 %x) {
  %b = and i32 %x, 64
  %c = icmp ne i32 %b, 0
  %r = sext i1 %c to i32
  ret i32 %r
}

define i32 @bit_is_clear(i32 %x, i32 %y) {
  %s = lshr i32 %x, %y
  %b = and i32 %s, 1
  %r = xor i32 %b, 1
  ret i32 %r
}

define i32 @select_by_bit(i32 %x, i32 %y, i32 %z) {
  %b = and i32 %x, 512
  %c = icmp eq i32 %b, 0
  %r = select i1 %c, i32 %y, i32 %z
  ret i32 %r
}

define i32 @keep_if_bit(i32 %x, i32 %y) {
  %b = and i32 %x, 512
  %c = icmp eq i32 %b, 0
  %r = select i1 %c, i32 0, i32 %y
  ret i32 %r
}

define i32 @select_by_sign(i32 %x, i32 %y, i32 %z) {
  %c = icmp slt i32 %x, 0
  %r = select i1 %c, i32 %y, i32 %z
  ret i32 %r
}

define i32 @select_constants_by_sign(i32 %x) {
  %c = icmp slt i32 %x, 0
  %r = select i1 %c, i32 -1, i32 1
  ret i32 %r
}

define i32 @signum(i32 %x) {
  %r = call i32 @llvm.scmp.i32.i32(i32 %x, i32 0)
  ret i32 %r
}

define i32 @compare_unsigned(i32 %x, i32 %y) {
  %r = call i32 @llvm.ucmp.i32.i32(i32 %x, i32 %y)
  ret i32 %r
}

define i32 @negate_if_negative(i32 %x, i32 %y) {
  %n = sub i32 0, %x
  %c = icmp slt i32 %y, 0
  %r = select i1 %c, i32 %n, i32 %x
  ret i32 %r
}

define i32 @subtract_if_fits(i32 %x, i32 %y) {
  %c = icmp ult i32 %x, %y
  %d = sub i32 %x, %y
  %r = select i1 %c, i32 %x, i32 %d
  ret i32 %r
}

define i32 @add_if_less(i32 %x, i32 %y, i32 %z) {
  %c = icmp ult i32 %y, %z
  %n = add i32 %x, 1
  %r = select i1 %c, i32 %n, i32 %x
  ret i32 %r
}

define i32 @excess(i32 %x, i32 %y) {
  %c = icmp ugt i32 %x, %y
  %d = sub i32 %x, %y
  %r = select i1 %c, i32 %d, i32 0
  ret i32 %r
}

define i32 @halve_signed(i32 %x) {
  %r = sdiv i32 %x, 2
  ret i32 %r
}

define i32 @quotient_by_power(i32 %x) {
  %r = sdiv i32 %x, 64
  ret i32 %r
}

define i32 @remainder_by_power(i32 %x) {
  %r = srem i32 %x, 64
  ret i32 %r
}

define i32 @not_plus(i32 %x, i32 %y) {
  %n = xor i32 %x, -1
  %r = add i32 %n, %y
  ret i32 %r
}

define i32 @difference_less_one(i32 %x, i32 %y) {
  %d = sub i32 %x, %y
  %r = add i32 %d, -1
  ret i32 %r
}

define i32 @difference_plus_constant(i32 %x, i32 %y) {
  %d = sub i32 %x, %y
  %r = add i32 %d, 7
  ret i32 %r
}

define i32 @times_nine(i32 %x) {
  %r = mul i32 %x, 9
  ret i32 %r
}

define i32 @times_five_plus(i32 %x, i32 %y) {
  %p = mul i32 %x, 5
  %r = add i32 %p, %y
  ret i32 %r
}

define i32 @toggle_bit(i32 %x, i32 %y) {
  %b = shl i32 1, %y
  %r = xor i32 %b, %x
  ret i32 %r
}

define i32 @insert_field(i32 %x, i32 %y) {
  %k = and i32 %x, -4065
  %s = shl i32 %y, 5
  %m = and i32 %s, 4064
  %r = or i32 %m, %k
  ret i32 %r
}

define i32 @move_field(i32 %x, i32 %y) {
  %s = lshr i32 %x, 9
  %m = and i32 %s, 2016
  %r = or i32 %m, %y
  ret i32 %r
}

define i32 @pack_565(i32 %x, i32 %y, i32 %z) {
  %a = shl i32 %x, 8
  %b = and i32 %a, 63488
  %c = shl i32 %y, 3
  %d = and i32 %c, 2016
  %e = lshr i32 %z, 3
  %g = and i32 %e, 31
  %h = or i32 %b, %d
  %r = or i32 %h, %g
  ret i32 %r
}

define i32 @swap_neighbours(i32 %x) {
  %a = lshr i32 %x, 4
  %b = and i32 %a, 252645135
  %c = shl i32 %x, 4
  %d = and i32 %c, -252645136
  %r = or i32 %b, %d
  ret i32 %r
}

define i32 @majority(i32 %x, i32 %y, i32 %z) {
  %a = and i32 %x, %y
  %b = or i32 %x, %y
  %c = and i32 %b, %z
  %r = or i32 %c, %a
  ret i32 %r
}

define i32 @majority_by_xor(i32 %x, i32 %y, i32 %z) {
  %a = xor i32 %y, %z
  %b = and i32 %a, %x
  %c = and i32 %y, %z
  %r = xor i32 %b, %c
  ret i32 %r
}

define i32 @choose_by_xor(i32 %x, i32 %y, i32 %z) {
  %a = and i32 %x, %y
  %n = xor i32 %x, -1
  %b = and i32 %n, %z
  %r = xor i32 %a, %b
  ret i32 %r
}

define i32 @log2(i32 %x) {
  %z = call i32 @llvm.ctlz.i32(i32 %x, i1 false)
  %r = sub i32 32, %z
  ret i32 %r
}

define i32 @first_set(i32 %x) {
  %z = call i32 @llvm.cttz.i32(i32 %x, i1 true)
  %n = add i32 %z, 1
  %c = icmp eq i32 %x, 0
  %r = select i1 %c, i32 0, i32 %n
  ret i32 %r
}

define i32 @rounded_average(i32 %x, i32 %y) {
  %o = or i32 %x, %y
  %d = xor i32 %x, %y
  %h = lshr i32 %d, 1
  %r = sub i32 %o, %h
  ret i32 %r
}

define i32 @byte_distance(i8 %x, i8 %y, i32 %z) {
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %d = sub i32 %a, %b
  %m = call i32 @llvm.abs.i32(i32 %d, i1 true)
  %r = add i32 %m, %z
  ret i32 %r
}

define i32 @bytes_distance(i32 %p, i32 %q, i32 %z) {
  %x = bitcast i32 %p to <4 x i8>
  %y = bitcast i32 %q to <4 x i8>
  %a = zext <4 x i8> %x to <4 x i32>
  %b = zext <4 x i8> %y to <4 x i32>
  %d = sub <4 x i32> %a, %b
  %m = call <4 x i32> @llvm.abs.v4i32(<4 x i32> %d, i1 true)
  %s = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %m)
  %r = add i32 %s, %z
  ret i32 %r
}

define i32 @sum_of_bytes(i32 %x) {
  %v = bitcast i32 %x to <4 x i8>
  %w = zext <4 x i8> %v to <4 x i32>
  %r = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %w)
  ret i32 %r
}

define i32 @sum_of_halves(i32 %x) {
  %l = and i32 %x, 65535
  %h = lshr i32 %x, 16
  %r = add i32 %l, %h
  ret i32 %r
}

define i16 @field_of_short(i16 %x) {
  %s = lshr i16 %x, 5
  %r = and i16 %s, 63
  ret i16 %r
}

define i16 @signed_field_of_short(i16 %x) {
  %s = shl i16 %x, 5
  %r = ashr i16 %s, 10
  ret i16 %r
}

define <2 x i16> @pack_clamped_from_above(<2 x i32> %x) {
  %c = call <2 x i32> @llvm.smin.v2i32(<2 x i32> %x, <2 x i32> splat (i32 32767))
  %f = call <2 x i32> @llvm.smax.v2i32(<2 x i32> %c, <2 x i32> splat (i32 -32768))
  %r = trunc <2 x i32> %f to <2 x i16>
  ret <2 x i16> %r
}

define i32 @two_fields_zero(i32 %x) {
  %a = and i32 %x, 15
  %s = lshr i32 %x, 9
  %b = and i32 %s, 63
  %o = or i32 %a, %b
  %c = icmp eq i32 %o, 0
  %r = zext i1 %c to i32
  ret i32 %r
}

define i64 @wide_index(i64 %x, i32 %y) {
  %w = zext i32 %y to i64
  %p = mul i64 %w, 12
  %r = add i64 %p, %x
  ret i64 %r
}

define i64 @wide_offset(i64 %x, i32 %y) {
  %w = sext i32 %y to i64
  %r = add i64 %w, %x
  ret i64 %r
}

define i64 @wide_unsigned_offset(i64 %x, i32 %y) {
  %w = zext i32 %y to i64
  %r = add i64 %w, %x
  ret i64 %r
}

define i64 @wide_magnitude(i64 %x) {
  %r = call i64 @llvm.abs.i64(i64 %x, i1 false)
  ret i64 %r
}

define i32 @wide_is_zero(i64 %x) {
  %c = icmp eq i64 %x, 0
  %r = zext i1 %c to i32
  ret i32 %r
}

define float @float_sign_from(float %x, i32 %y) {
  %b = bitcast float %x to i32
  %s = shl i32 %y, 31
  %f = xor i32 %s, %b
  %r = bitcast i32 %f to float
  ret float %r
}

define float @float_magnitude_or(float %x, float %y, i32 %k) {
  %c = icmp eq i32 %k, 0
  %p = select i1 %c, float %x, float %y
  %r = call float @llvm.fabs.f32(float %p)
  ret float %r
}

define float @float_least_of_three(float %x, float %y, float %z) {
  %m = call float @llvm.minnum.f32(float %x, float %y)
  %r = call float @llvm.minnum.f32(float %m, float %z)
  ret float %r
}

define float @float_most_of_three(float %x, float %y, float %z) {
  %m = call float @llvm.maxnum.f32(float %x, float %y)
  %r = call float @llvm.maxnum.f32(float %m, float %z)
  ret float %r
}

define float @float_saturate(float %x) {
  %m = call float @llvm.maxnum.f32(float %x, float 0.0)
  %r = call float @llvm.minnum.f32(float %m, float 1.0)
  ret float %r
}

define i32 @field_mask(i32 %width, i32 %offset) {
  %power = shl i32 1, %width
  %ones = add i32 %power, -1
  %mask = shl i32 %ones, %offset
  ret i32 %mask
}

define i32 @limit_by_sign(i32 %x) {
  %is_negative = icmp slt i32 %x, 0
  %limit = select i1 %is_negative, i32 -1001, i32 1000
  ret i32 %limit
}

define i32 @limit_unless_negative(i32 %x) {
  %is_natural = icmp sgt i32 %x, -1
  %limit = select i1 %is_natural, i32 1000, i32 -1001
  ret i32 %limit
}

define i32 @times_successor(i32 %x, i32 %y) {
  %next = add i32 %y, 1
  %product = mul i32 %x, %next
  ret i32 %product
}

define i64 @product_of_24_bits(i64 %x, i64 %y) {
  %a = and i64 %x, 16777215
  %b = and i64 %y, 16777215
  %product = mul i64 %a, %b
  ret i64 %product
}

define i64 @product_of_24_signed_bits(i32 %x, i32 %y) {
  %x_top = shl i32 %x, 8
  %y_top = shl i32 %y, 8
  %x_short = ashr i32 %x_top, 8
  %y_short = ashr i32 %y_top, 8
  %a = sext i32 %x_short to i64
  %b = sext i32 %y_short to i64
  %product = mul i64 %a, %b
  ret i64 %product
}

define <2 x i16> @low_bytes_with_sign(<2 x i16> %x) {
  %top = shl <2 x i16> %x, splat (i16 8)
  %extended = ashr <2 x i16> %top, splat (i16 8)
  ret <2 x i16> %extended
}

define i32 @excess_over_half(i32 %x) {
  %mask = ashr i32 %x, 31
  %rest = xor i32 %x, -2147483648
  %excess = and i32 %mask, %rest
  ret i32 %excess
}
