//! The vector unit's moves, logic, shifts, sums and extrema.

use super::vocabulary::*;
use lanesmith_bits::Binary::{Add, Ashr, Lshr, SAddSat, SSubSat, Shl, Sub, UAddSat, USubSat};

const UNARY: Row = short(I32, &[I32]);
const BINARY: Row = short(I32, &[I32; 2]);
const TERNARY: Row = vop3(I32, &[I32; 3]);
const TERNARY9: Row = TERNARY.on(GFX9_UP);
const TERNARY16: Row = vop3_halves(I16, &[I16; 3]);
const EXTREMUM16: Row = TERNARY16.with(COMMUTES).with(OPEN_CLAMP);
const ALIGN: Row = TERNARY.with(HALF_AMOUNT);
const LOGIC16: Row = vop3(I16, &[I16; 2]).on(GFX11_UP).with(COMMUTES);
const PACKED: Row = vop3p(PackedI16, &[PackedI16; 2]);
const CARRY: Row = BINARY.writes(Mask).with(SATURATES).vop3_only_on(GFX10_UP);
const CARRY_CHAIN: Row = BINARY.reads(Mask).writes(Mask).with(OPEN_CLAMP);
const SHIFT64: Row = vop3(U64, &[I32, U64]).rate(Wide).with(NARROW_BUS);

opcodes! {
    v_mov_b32 = UNARY.with(COPIES).with(DUAL),
    v_mov_b16 = short(I16, &[I16]).with(COPIES).on(Features::TRUE16),
    v_mov_b64 = short(U64, &[U64]).with(COPIES).on(GFX940),
    v_readfirstlane_b32 = UNARY.with(CROSS_LANE).with(ONLY_SHORT).with(Traits::SCALAR_RESULT)
        => words [a] _ { a }
    v_pk_mov_b32 = vop3p(U64, &[PackedI32; 2]).on(GFX90A) => words [a, b] _ { b.low(32).concat(a.low(32)) }
    v_cndmask_b32 = BINARY.reads(Mask).with(SIGN_MODIFIERS).with(DUAL),
    v_cndmask_b16 = vop3(I16, &[I16; 2]).on(GFX11_UP).reads(Mask).with(SIGN_MODIFIERS)
        => words [a, b] x { x.flag.select(b, a) }

    v_not_b32 = UNARY, v_not_b16 = short(I16, &[I16]).on(GFX11_UP) => words [a] _ { !a }
    v_and_b32 = BINARY.with(COMMUTES).with(DUAL_SECOND), v_and_b16 = LOGIC16 => words [a, b] _ { a & b }
    v_or_b32 = BINARY.with(COMMUTES), v_or_b16 = LOGIC16 => words [a, b] _ { a | b }
    v_xor_b32 = BINARY.with(COMMUTES), v_xor_b16 = LOGIC16 => words [a, b] _ { a ^ b }
    v_xnor_b32 = BINARY.with(COMMUTES).on(DEEP_LEARNING) => words [a, b] _ { !(a ^ b) }
    v_bfi_b32 = TERNARY => words [mask, a, b] _ { mask & a | !mask & b }
    v_and_or_b32 = TERNARY9.with(COMMUTES) => words [a, b, c] _ { a & b | c }
    v_or3_b32 = TERNARY9.with(COMMUTES) => words [a, b, c] _ { a | b | c }
    v_xor3_b32 = TERNARY.on(GFX10_UP).with(COMMUTES) => words [a, b, c] _ { a ^ b ^ c }
    v_bitop3_b32 = TERNARY.on(GFX950).with(TRUTH_TABLE), v_bitop3_b16 = TERNARY16.on(GFX950).with(TRUTH_TABLE)
        => words [a, b, c] x { truth_table(x.parameter, a, b, c) }

    v_lshlrev_b32 = BINARY.with(DUAL_SECOND), v_lshlrev_b16 = short16(), v_pk_lshlrev_b16 = PACKED,
    v_lshlrev_b64 = Row { family: crate::Family::Short, ..SHIFT64 }.vop3_only_on(GFX8_TO_11)
        => words [amount, a] _ { shift(Shl, a, amount) }
    v_lshrrev_b32 = BINARY, v_lshrrev_b16 = short16(), v_pk_lshrrev_b16 = PACKED, v_lshrrev_b64 = SHIFT64
        => words [amount, a] _ { shift(Lshr, a, amount) }
    v_ashrrev_i32 = BINARY, v_ashrrev_i16 = short16(), v_pk_ashrrev_i16 = PACKED,
    v_ashrrev_i64 = Row { sources: &[I32, I64], ..SHIFT64 }
        => words [amount, a] _ { shift(Ashr, a, amount) }
    v_lshl_or_b32 = TERNARY9 => words [a, amount, c] _ { a.shl(amount) | c }
    v_alignbit_b32 = ALIGN => words [high, low, amount] _ { shift(Lshr, high.concat(low), amount.low(5)).low(32) }
    v_alignbyte_b32 = ALIGN => words [high, low, bytes] _ {
        shift(Lshr, high.concat(low), bytes.low(2).concat(bytes.constant(3, 0))).low(32)
    }
    v_bfe_u32 = TERNARY => words [a, offset, width] _ { a.lshr(offset) & low_mask(width) }
    v_bfe_i32 = TERNARY => words [a, offset, width] _ { low_field(a.ashr(offset), width.low(5).zext(32), true) }
    v_bfm_b32 = vop3(I32, &[I32; 2]) => words [width, offset] _ { low_mask(width).shl(offset) }
    v_perm_b32 = TERNARY => words [high, low, selector] _ {
        let bytes = high.concat(low);
        let upper = lanesmith_bits::selected_byte(bytes, selector.field(24, 8)).concat(lanesmith_bits::selected_byte(bytes, selector.field(16, 8)));
        upper.concat(lanesmith_bits::selected_byte(bytes, selector.field(8, 8))).concat(lanesmith_bits::selected_byte(bytes, selector.low(8)))
    }

    v_bfrev_b32 = UNARY => words [a] _ { a.unary(Unary::Reverse) }
    v_prng_b32 = UNARY.on(GFX950) => words [a] _ { a.shl(a.of(1)) ^ a.sign().select(a.of(197), a.of(0)) }
    v_bcnt_u32_b32 = vop3(I32, &[I32; 2]) => words [a, b] _ { a.unary(Unary::PopCount) + b }
    v_mbcnt_lo_u32_b32 = vop3(I32, &[I32; 2]).with(CROSS_LANE), v_mbcnt_hi_u32_b32 = vop3(I32, &[I32; 2]).with(CROSS_LANE)
        => words [lanes_below, b] _ { lanes_below.unary(Unary::PopCount) + b }
    v_ffbh_u32 = UNARY.spelled(GFX11_UP, "v_clz_i32_u32") => words [a] _ { first_set(Unary::LeadingZeros, a) }
    v_ffbl_b32 = UNARY.spelled(GFX11_UP, "v_ctz_i32_b32") => words [a] _ { first_set(Unary::TrailingZeros, a) }
    v_ffbh_i32 = UNARY.spelled(GFX11_UP, "v_cls_i32") => words [a] _ { first_unlike_sign(a) }

    v_add_u32 = BINARY.on(GFX9_UP).with(COMMUTES).with(SATURATES).with(DUAL_SECOND).spelled(GFX10_UP, "v_add_nc_u32").alias("v_add_u32"),
    v_add_u16 = short16().with(COMMUTES).with(SATURATES).with(OP_SEL).spelled(GFX10_UP, "v_add_nc_u16"),
    v_pk_add_u16 = PACKED.with(COMMUTES).with(SATURATES)
        => words [a, b] x { if x.clamp { a.binary(UAddSat, b) } else { a.binary(Add, b) } }
    v_sub_u32 = BINARY.mirrors(op::v_subrev_u32).on(GFX9_UP).with(SATURATES).spelled(GFX10_UP, "v_sub_nc_u32").alias("v_sub_u32"),
    v_sub_u16 = short16().mirrors(op::v_subrev_u16).with(SATURATES).with(OP_SEL).spelled(GFX10_UP, "v_sub_nc_u16"),
    v_pk_sub_u16 = PACKED.with(SATURATES)
        => words [a, b] x { if x.clamp { a.binary(USubSat, b) } else { a.binary(Sub, b) } }
    v_subrev_u32 = BINARY.mirrors(op::v_sub_u32).on(GFX9_UP).with(SATURATES).spelled(GFX10_UP, "v_subrev_nc_u32").alias("v_subrev_u32"),
    v_subrev_u16 = short16().mirrors(op::v_sub_u16).on(GFX8_9).with(SATURATES)
        => words [b, a] x { if x.clamp { a.binary(USubSat, b) } else { a.binary(Sub, b) } }
    v_add_i32 = vop3(I32, &[I32; 2]).on(GFX9_UP).with(COMMUTES).with(SATURATES).spelled(GFX10_UP, "v_add_nc_i32").alias("v_add_i32"),
    v_add_i16 = vop3_halves(I16, &[I16; 2]).with(COMMUTES).with(SATURATES).spelled(GFX10_UP, "v_add_nc_i16"),
    v_pk_add_i16 = PACKED.with(COMMUTES).with(SATURATES)
        => words [a, b] x { if x.clamp { a.binary(SAddSat, b) } else { a.binary(Add, b) } }
    v_sub_i32 = vop3(I32, &[I32; 2]).on(GFX9_UP).with(SATURATES).spelled(GFX10_UP, "v_sub_nc_i32").alias("v_sub_i32"),
    v_sub_i16 = vop3_halves(I16, &[I16; 2]).with(SATURATES).spelled(GFX10_UP, "v_sub_nc_i16"),
    v_pk_sub_i16 = PACKED.with(SATURATES)
        => words [a, b] x { if x.clamp { a.binary(SSubSat, b) } else { a.binary(Sub, b) } }
    v_add_co_u32 = CARRY.with(COMMUTES).spelled(GFX8, "v_add_u32")
        => words [a, b] x { (if x.clamp { a.binary(UAddSat, b) } else { a + b }, add_with_carry(a, b, a.truth(false)).1) }
    v_sub_co_u32 = CARRY.mirrors(op::v_subrev_co_u32).spelled(GFX8, "v_sub_u32")
        => words [a, b] x { (if x.clamp { a.binary(USubSat, b) } else { a - b }, a.ult(b)) }
    v_subrev_co_u32 = CARRY.mirrors(op::v_sub_co_u32).spelled(GFX8, "v_subrev_u32")
        => words [b, a] x { (if x.clamp { a.binary(USubSat, b) } else { a - b }, a.ult(b)) }
    v_addc_co_u32 = CARRY_CHAIN.with(COMMUTES).spelled(GFX8, "v_addc_u32").spelled(GFX10_UP, "v_add_co_ci_u32")
        => words [a, b] x { add_with_carry(a, b, x.flag) }
    v_subb_co_u32 = CARRY_CHAIN.mirrors(op::v_subbrev_co_u32).spelled(GFX8, "v_subb_u32").spelled(GFX10_UP, "v_sub_co_ci_u32")
        => words [a, b] x { sub_with_borrow(a, b, x.flag) }
    v_subbrev_co_u32 = CARRY_CHAIN.mirrors(op::v_subb_co_u32).spelled(GFX8, "v_subbrev_u32").spelled(GFX10_UP, "v_subrev_co_ci_u32")
        => words [b, a] x { sub_with_borrow(a, b, x.flag) }
    v_add3_u32 = TERNARY9.with(COMMUTES) => words [a, b, c] _ { a + b + c }
    v_xad_u32 = TERNARY9.with(COMMUTES) => words [a, b, c] _ { (a ^ b) + c }
    v_lshl_add_u32 = TERNARY9 => words [a, amount, c] _ { a.shl(amount) + c }
    v_add_lshl_u32 = TERNARY9.with(COMMUTES) => words [a, b, amount] _ { (a + b).shl(amount) }
    v_lshl_add_u64 = vop3(U64, &[U64, I32, U64]).on(GFX940).with(LOOSE).with(NOMINAL) => words [a, amount, c] x {
        let (is_used, sum) = (amount.low(3).ult(amount.constant(3, 5)), shift(Shl, a, amount.low(3)) + c);
        is_used.select(sum, if x.is_nominal() { sum } else { x.free })
    }
    v_lerp_u8 = TERNARY.with(COMMUTES) => words [a, b, round] _ {
        let upper = average(a, b, round, 24).concat(average(a, b, round, 16));
        upper.concat(average(a, b, round, 8)).concat(average(a, b, round, 0))
    }

    v_min_u32 = BINARY.with(COMMUTES), v_min_u16 = short16().with(COMMUTES), v_pk_min_u16 = PACKED.with(COMMUTES)
        => words [a, b] _ { a.umin(b) }
    v_max_u32 = BINARY.with(COMMUTES), v_max_u16 = short16().with(COMMUTES), v_pk_max_u16 = PACKED.with(COMMUTES)
        => words [a, b] _ { a.umax(b) }
    v_min_i32 = BINARY.with(COMMUTES), v_min_i16 = short16().with(COMMUTES), v_pk_min_i16 = PACKED.with(COMMUTES)
        => words [a, b] _ { a.smin(b) }
    v_max_i32 = BINARY.with(COMMUTES), v_max_i16 = short16().with(COMMUTES), v_pk_max_i16 = PACKED.with(COMMUTES)
        => words [a, b] _ { a.smax(b) }
    v_min3_u32 = TERNARY.with(COMMUTES), v_min3_u16 = EXTREMUM16 => words [a, b, c] _ { a.umin(b).umin(c) }
    v_max3_u32 = TERNARY.with(COMMUTES), v_max3_u16 = EXTREMUM16 => words [a, b, c] _ { a.umax(b).umax(c) }
    v_min3_i32 = TERNARY.with(COMMUTES), v_min3_i16 = EXTREMUM16 => words [a, b, c] _ { a.smin(b).smin(c) }
    v_max3_i32 = TERNARY.with(COMMUTES), v_max3_i16 = EXTREMUM16 => words [a, b, c] _ { a.smax(b).smax(c) }
    v_med3_u32 = TERNARY.with(COMMUTES), v_med3_u16 = EXTREMUM16
        => words [a, b, c] _ { a.umax(b.umin(c)).umin(b.umax(c)) }
    v_med3_i32 = TERNARY.with(COMMUTES), v_med3_i16 = EXTREMUM16
        => words [a, b, c] _ { a.smax(b.smin(c)).smin(b.smax(c)) }
    v_minmax_u32 = TERNARY.on(GFX11_UP).with(COMMUTES) => words [a, b, c] _ { a.umin(b).umax(c) }
    v_maxmin_u32 = TERNARY.on(GFX11_UP).with(COMMUTES) => words [a, b, c] _ { a.umax(b).umin(c) }
    v_minmax_i32 = TERNARY.on(GFX11_UP).with(COMMUTES) => words [a, b, c] _ { a.smin(b).smax(c) }
    v_maxmin_i32 = TERNARY.on(GFX11_UP).with(COMMUTES) => words [a, b, c] _ { a.smax(b).smin(c) }

    v_cvt_i32_i16 = short(I32, &[I16]).on(GFX11_UP) => words [a] _ { a.sext(32) }
    v_cvt_u32_u16 = short(I32, &[I16]).on(GFX11_UP) => words [a] _ { a.zext(32) }
    v_cvt_pk_i16_i32 = vop3(I32, &[I32; 2]) => words [a, b] _ { b.saturate(16, true).concat(a.saturate(16, true)) }
    v_cvt_pk_u16_u32 = vop3(I32, &[I32; 2]).assuming(UnsignedPackSaturates)
        => words [a, b] _ { b.umin(b.of(0xffff)).low(16).concat(a.umin(a.of(0xffff)).low(16)) }
    v_sat_pk_u8_i16 = short(I16, &[I32]).on(GFX9_UP).with(Traits::OPEN_UPPER)
        => words [a] _ { a.high(16).saturate(8, false).concat(a.low(16).saturate(8, false)) }
    v_ashr_pk_i8_i32 = vop3_halves(I16, &[I32; 3]).on(GFX950)
        => words [a, b, amount] _ { b.ashr(amount).saturate(8, true).concat(a.ashr(amount).saturate(8, true)) }
    v_ashr_pk_u8_i32 = vop3_halves(I16, &[I32; 3]).on(GFX950)
        => words [a, b, amount] _ { b.ashr(amount).saturate(8, false).concat(a.ashr(amount).saturate(8, false)) }
}

#[inline(always)]
fn truth_table<W: Word>(table: u8, a: W, b: W, c: W) -> W {
    let entry = |index: u8| a.of(-i128::from(table >> index & 1));
    let pick = |mask: W, set: W, clear: W| mask & set | !mask & clear;
    let by_c = |index: u8| pick(c, entry(index + 1), entry(index));
    pick(a, pick(b, by_c(6), by_c(4)), pick(b, by_c(2), by_c(0)))
}

#[inline(always)]
fn average<W: Word>(a: W, b: W, round: W, at: u32) -> W {
    (a.field(at, 8).zext(9) + b.field(at, 8).zext(9) + round.bit(at).zext(9)).high(8)
}
