//! The names of LLVM's pseudo instructions, which patterns and MIR use in place of mnemonics.

use lanesmith_isa::{Family, Features, Opcode, Row, Target, Traits, Ty, op};

/// The bits of a `srcN_modifiers` operand.
pub const NEG: u32 = 1;
pub const ABS_OR_NEG_HI: u32 = 2;
pub const OP_SEL_0: u32 = 4;
/// In the first source of an instruction that is not packed, it is for the destination.
pub const OP_SEL_1: u32 = 8;
pub const SEXT: u32 = 16;

pub fn has_halves(row: &Row) -> bool {
    let is_plain = !row.is_scalar() && row.family != Family::Vop3p && !row.is(Traits::SCALAR_RESULT);
    is_plain && (row.is(Traits::HALF_AMOUNT) || row.sources.iter().chain(&row.result).any(|ty| ty.width() == 16))
}

/// LLVM 22's name for an opcode, without the suffix of its encoding.
pub fn stem(opcode: &Opcode, target: &Target) -> String {
    let (id, name, row) = (opcode.id, opcode.name.as_str(), &opcode.row);
    let is_widened = target.has(Features::GFX10_UP) && row.family == Family::Short && row.result == Some(Ty::I16);
    let is_reworked = matches!(id, op::v_mad_u16 | op::v_mad_i16 | op::v_mad_f16 | op::v_fma_f16 | op::v_div_fixup_f16);
    let (base, variant) = match id {
        op::v_addc_co_u32 | op::v_subb_co_u32 | op::v_subbrev_co_u32 => (name.replace("_co_", "_"), ""),
        op::s_add_nc_u64 | op::s_sub_nc_u64 => (name.replace("_nc_", "_"), ""),
        op::v_add_u16 | op::v_sub_u16 if is_widened => (name.replace("_u16", "_nc_u16"), ""),
        op::v_add_f64 | op::v_mul_f64 | op::v_lshlrev_b64 if target.has(Features::GFX12) => (name.into(), "_pseudo"),
        op::v_mad_u64_u32 | op::v_mad_i64_i32 if target.has(Features::TRANSCENDENTAL_HAZARD) => (name.into(), "_gfx11"),
        op::v_max_num_f64 | op::v_min_num_f64 => (name.into(), ""),
        _ if is_reworked => (name.into(), "_gfx9"),
        _ if name.contains("_legacy_") && name.ends_with("16") => (name.replace("_legacy", ""), ""),
        _ if target.has(Features::GFX11_UP) => (name.replace("_num_", "_"), ""),
        _ if row.is(Traits::HALF_AMOUNT) && target.has(Features::GFX9_UP) => (name.into(), "_opsel"),
        _ if is_widened && row.sources == [Ty::I16; 2] => (name.into(), "_opsel"),
        _ => (name.into(), ""),
    };
    let halves = match has_halves(row) && target.has(Features::GFX11_UP) {
        true if target.has(Features::TRUE16) => "_t16",
        true => "_fake16",
        false => "",
    };
    base.to_uppercase() + variant + halves
}

/// A pseudo instruction's name without the suffixes that choose an encoding or a syntax, which vary between releases.
pub fn operation(name: &str) -> String {
    const VARIANTS: [&str; 8] = ["e32", "e64", "sdwa", "t16", "fake16", "opsel", "pseudo", "gfx11"];
    // The integer sums of gfx10 are those of gfx9 under another name, and gfx12 renames the minima that it changes.
    let is_kept = |word: &&str| !VARIANTS.contains(word) && !["NC", "NUM"].contains(word);
    name.split('_').filter(is_kept).collect::<Vec<_>>().join("_")
}
