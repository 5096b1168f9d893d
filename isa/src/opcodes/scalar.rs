//! The scalar unit's integer opcodes. A pair is the result and SCC.

use super::vocabulary::*;
use crate::Family;
use lanesmith_bits::Binary::{Ashr, Lshr, Shl};

const UNARY: Row = sop(I32, &[I32]);
const BINARY: Row = sop(I32, &[I32; 2]);
const FLAGGED: Row = BINARY.writes(Scc);
const LOGIC32: Row = FLAGGED.with(BITWISE);
const LOGIC64: Row = sop(U64, &[U64; 2]).writes(Scc).with(BITWISE);
const SHIFT64: Row = sop(U64, &[U64, I32]).writes(Scc);
const SIGNED_SHIFT64: Row = sop(U64, &[I64, I32]).writes(Scc);
const SCAN64: Row = sop(I32, &[U64]);
const WIDE: Row = sop(U64, &[U64; 2]).on(GFX12);
const OPEN: Traits = LOOSE.union(NOMINAL);
const IMMEDIATE: Row = Row::new(Family::ScalarImmediate, Some(I32), &[I32; 2]).immediate(0).with(TIED);

opcodes! {
    s_mov_b32 = UNARY.with(COPIES).with(BITWISE), s_mov_b64 = sop(U64, &[U64]).with(COPIES).with(BITWISE),
    s_movk_i32 = Row::new(Family::ScalarImmediate, Some(I32), &[I32]).immediate(0).with(COPIES)
        => words [a] _ { a }
    s_cselect_b32 = BINARY.reads(Scc).with(BITWISE), s_cselect_b64 = sop(U64, &[U64; 2]).reads(Scc).with(BITWISE),
    s_cmov_b32 = BINARY.reads(Scc).with(TIED), s_cmov_b64 = sop(U64, &[U64; 2]).reads(Scc).with(TIED),
    s_cmovk_i32 = IMMEDIATE.reads(Scc)
        => words [a, b] x { x.flag.select(a, b) }

    s_not_b32 = UNARY.writes(Scc).with(BITWISE), s_not_b64 = sop(U64, &[U64]).writes(Scc).with(BITWISE)
        => words [a] _ { nonzero(!a) }
    s_and_b32 = LOGIC32.with(COMMUTES), s_and_b64 = LOGIC64.with(COMMUTES) => words [a, b] _ { nonzero(a & b) }
    s_or_b32 = LOGIC32.with(COMMUTES), s_or_b64 = LOGIC64.with(COMMUTES) => words [a, b] _ { nonzero(a | b) }
    s_xor_b32 = LOGIC32.with(COMMUTES), s_xor_b64 = LOGIC64.with(COMMUTES) => words [a, b] _ { nonzero(a ^ b) }
    s_nand_b32 = LOGIC32.with(COMMUTES), s_nand_b64 = LOGIC64.with(COMMUTES) => words [a, b] _ { nonzero(!(a & b)) }
    s_nor_b32 = LOGIC32.with(COMMUTES), s_nor_b64 = LOGIC64.with(COMMUTES) => words [a, b] _ { nonzero(!(a | b)) }
    s_xnor_b32 = LOGIC32.with(COMMUTES), s_xnor_b64 = LOGIC64.with(COMMUTES) => words [a, b] _ { nonzero(!(a ^ b)) }
    s_andn2_b32 = LOGIC32.spelled(GFX11_UP, "s_and_not1_b32"), s_andn2_b64 = LOGIC64.spelled(GFX11_UP, "s_and_not1_b64")
        => words [a, b] _ { nonzero(a & !b) }
    s_orn2_b32 = LOGIC32.spelled(GFX11_UP, "s_or_not1_b32"), s_orn2_b64 = LOGIC64.spelled(GFX11_UP, "s_or_not1_b64")
        => words [a, b] _ { nonzero(a | !b) }

    s_lshl_b32 = FLAGGED, s_lshl_b64 = SHIFT64 => words [a, amount] _ { nonzero(shift(Shl, a, amount)) }
    s_lshr_b32 = FLAGGED, s_lshr_b64 = SHIFT64 => words [a, amount] _ { nonzero(shift(Lshr, a, amount)) }
    s_ashr_i32 = FLAGGED, s_ashr_i64 = SIGNED_SHIFT64 => words [a, amount] _ { nonzero(shift(Ashr, a, amount)) }
    s_bfe_u32 = FLAGGED.with(OPEN), s_bfe_u64 = SHIFT64.with(OPEN) => words [a, place] x { extract(a, place, false, &x) }
    s_bfe_i32 = FLAGGED.with(OPEN), s_bfe_i64 = SIGNED_SHIFT64.with(OPEN) => words [a, place] x { extract(a, place, true, &x) }
    s_bfm_b32 = BINARY => words [width, offset] _ { low_mask(width).shl(offset) }
    s_bfm_b64 = sop(U64, &[I32; 2]) => words [width, offset] _ { shift(Shl, low_mask(width.zext(64)), offset) }
    s_bitset0_b32 = BINARY.with(TIED), s_bitset0_b64 = sop(U64, &[I32, U64]).with(TIED)
        => words [index, a] _ { a & !shift(Shl, a.of(1), index) }
    s_bitset1_b32 = BINARY.with(TIED), s_bitset1_b64 = sop(U64, &[I32, U64]).with(TIED)
        => words [index, a] _ { a | shift(Shl, a.of(1), index) }
    s_sext_i32_i8 = UNARY => words [a] _ { a.low(8).sext(32) }
    s_sext_i32_i16 = UNARY => words [a] _ { a.low(16).sext(32) }
    s_pack_ll_b32_b16 = BINARY.on(GFX9_UP) => words [a, b] _ { b.low(16).concat(a.low(16)) }
    s_pack_lh_b32_b16 = BINARY.on(GFX9_UP) => words [a, b] _ { b.high(16).concat(a.low(16)) }
    s_pack_hl_b32_b16 = BINARY.on(GFX11_UP) => words [a, b] _ { b.low(16).concat(a.high(16)) }
    s_pack_hh_b32_b16 = BINARY.on(GFX9_UP) => words [a, b] _ { b.high(16).concat(a.high(16)) }

    s_brev_b32 = UNARY, s_brev_b64 = sop(U64, &[U64]) => words [a] _ { a.unary(Unary::Reverse) }
    s_bitreplicate_b64_b32 = sop(U64, &[I32]).on(GFX9_UP) => words [a] _ { by_groups(a, 1, 2) }
    s_quadmask_b32 = UNARY.writes(Scc), s_quadmask_b64 = sop(U64, &[U64]).writes(Scc)
        => words [a] _ { nonzero(by_groups(a, 4, 1).zext(a.width())) }
    s_wqm_b32 = UNARY.writes(Scc), s_wqm_b64 = sop(U64, &[U64]).writes(Scc) => words [a] _ { nonzero(by_groups(a, 4, 4)) }
    s_bcnt0_i32_b32 = UNARY.writes(Scc), s_bcnt0_i32_b64 = SCAN64.writes(Scc)
        => words [a] _ { nonzero((!a).unary(Unary::PopCount).low(32)) }
    s_bcnt1_i32_b32 = UNARY.writes(Scc), s_bcnt1_i32_b64 = SCAN64.writes(Scc)
        => words [a] _ { nonzero(a.unary(Unary::PopCount).low(32)) }
    s_ff0_i32_b32 = UNARY.on(GFX8_TO_10), s_ff0_i32_b64 = SCAN64.on(GFX8_TO_10) => words [a] _ { first_set(Unary::TrailingZeros, !a) }
    s_ff1_i32_b32 = UNARY.spelled(GFX11_UP, "s_ctz_i32_b32"), s_ff1_i32_b64 = SCAN64.spelled(GFX11_UP, "s_ctz_i32_b64")
        => words [a] _ { first_set(Unary::TrailingZeros, a) }
    s_flbit_i32_b32 = UNARY.spelled(GFX11_UP, "s_clz_i32_u32"), s_flbit_i32_b64 = SCAN64.spelled(GFX11_UP, "s_clz_i32_u64")
        => words [a] _ { first_set(Unary::LeadingZeros, a) }
    s_flbit_i32 = UNARY.spelled(GFX11_UP, "s_cls_i32"), s_flbit_i32_i64 = sop(I32, &[I64]).spelled(GFX11_UP, "s_cls_i32_i64")
        => words [a] _ { first_unlike_sign(a) }

    s_add_u32 = FLAGGED.with(COMMUTES).spelled(GFX12, "s_add_co_u32") => words [a, b] _ { add_with_carry(a, b, a.truth(false)) }
    s_sub_u32 = FLAGGED.spelled(GFX12, "s_sub_co_u32") => words [a, b] _ { (a - b, a.ult(b)) }
    s_addc_u32 = FLAGGED.reads(Scc).with(COMMUTES).spelled(GFX12, "s_add_co_ci_u32") => words [a, b] x { add_with_carry(a, b, x.flag) }
    s_subb_u32 = FLAGGED.reads(Scc).spelled(GFX12, "s_sub_co_ci_u32") => words [a, b] x { sub_with_borrow(a, b, x.flag) }
    s_add_i32 = FLAGGED.with(COMMUTES).spelled(GFX12, "s_add_co_i32"), s_addk_i32 = IMMEDIATE.writes(Scc).spelled(GFX12, "s_addk_co_i32")
        => words [a, b] _ { (a + b, a.add_overflows(b, true)) }
    s_sub_i32 = FLAGGED.spelled(GFX12, "s_sub_co_i32") => words [a, b] _ { (a - b, a.sub_overflows(b, true)) }
    s_add_nc_u64 = WIDE.with(COMMUTES) => words [a, b] _ { a + b }
    s_sub_nc_u64 = WIDE => words [a, b] _ { a - b }
    s_lshl1_add_u32 = FLAGGED.on(GFX9_UP) => words [a, b] _ { shift_and_add(a, 1, b) }
    s_lshl2_add_u32 = FLAGGED.on(GFX9_UP) => words [a, b] _ { shift_and_add(a, 2, b) }
    s_lshl3_add_u32 = FLAGGED.on(GFX9_UP) => words [a, b] _ { shift_and_add(a, 3, b) }
    s_lshl4_add_u32 = FLAGGED.on(GFX9_UP) => words [a, b] _ { shift_and_add(a, 4, b) }
    s_mul_i32 = BINARY.with(COMMUTES), s_mulk_i32 = IMMEDIATE, s_mul_u64 = WIDE.with(COMMUTES) => words [a, b] _ { a * b }
    s_mul_hi_u32 = BINARY.on(GFX9_UP).with(COMMUTES) => words [a, b] _ { a.binary(Binary::UMulHigh, b) }
    s_mul_hi_i32 = BINARY.on(GFX9_UP).with(COMMUTES) => words [a, b] _ { a.binary(Binary::SMulHigh, b) }
    s_abs_i32 = UNARY.writes(Scc) => words [a] _ { nonzero(a.smax(a.negated())) }
    s_absdiff_i32 = FLAGGED.with(COMMUTES) => words [a, b] _ { nonzero((a - b).smax((a - b).negated())) }
    s_min_u32 = FLAGGED => words [a, b] _ { (a.umin(b), a.ult(b)) }
    s_min_i32 = FLAGGED => words [a, b] _ { (a.smin(b), a.slt(b)) }
    // SCC on a tie is documented only for the newer processors.
    s_max_u32 = FLAGGED.with(OPEN) => words [a, b] x { (a.umax(b), a.equals(b).select(on_tie(&x), b.ult(a))) }
    s_max_i32 = FLAGGED.with(OPEN) => words [a, b] x { (a.smax(b), a.equals(b).select(on_tie(&x), b.slt(a))) }
}

#[inline(always)]
fn on_tie<W: Word>(inputs: &Inputs<W>) -> W {
    if inputs.is_nominal() { inputs.free.truth(true) } else { inputs.free.bit(0) }
}

#[inline(always)]
fn nonzero<W: Word>(value: W) -> (W, W) {
    (value, !value.is_zero())
}

/// For each group of `size` bits, `copies` bits that say whether any of it is set.
#[inline(always)]
fn by_groups<W: Word>(a: W, size: u32, copies: u32) -> W {
    let any = |group: u32| (!a.field(group * size, size).is_zero()).sext(copies);
    let mut result = any(0);
    for group in 1..a.width() / size {
        result = any(group).concat(result);
    }
    result
}

#[inline(always)]
fn shift_and_add<W: Word>(a: W, amount: i128, b: W) -> (W, W) {
    let sum = a.zext(64).shl(a.constant(64, amount as u128)) + b.zext(64);
    (a.shl(a.of(amount)) + b, !sum.high(32).is_zero())
}

/// The pseudocode overflows a shift for a field as wide as the operand, so that is left open. Nominally it keeps all
/// the bits above the offset.
#[inline(always)]
fn extract<W: Word>(a: W, place: W, signed: bool, inputs: &Inputs<W>) -> (W, W) {
    let width = place.field(16, 7).zext(a.width());
    let shifted = shift(if signed { Ashr } else { Lshr }, a, place);
    let field = low_field(shifted, width, signed);
    nonzero(width.ult(a.of(a.width().into())).select(field, inputs.open(shifted)))
}
