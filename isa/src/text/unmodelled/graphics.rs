//! Exports, interpolation and the loads of parameters.

use super::items::{Items, exact};
use crate::text::availability::{Availability, on};
use crate::{Class, Counter, ExactKind, Features, Opaque, Register, Target, Unit};

/// The interpolations up to gfx10, which read LDS at M0, with the number of their register operands. Those on f32 also
/// have a short encoding.
const FROM_LDS: [(&str, usize, Availability); 7] = [
    ("p1_f32", 2, on!(GFX8_TO_10 - GFX90A)),
    ("p2_f32", 2, on!(GFX8_TO_10 - GFX90A)),
    ("mov_f32", 1, on!(GFX8_TO_10 - GFX90A)),
    ("p1ll_f16", 2, on!(GFX8_TO_10 - GFX90A)),
    ("p1lv_f16", 3, on!(GFX8_TO_10 - GFX90A)),
    ("p2_f16", 3, on!(GFX8_TO_10 - GFX90A)),
    ("p2_legacy_f16", 3, on!(GFX9 - GFX90A)),
];
const FROM_REGISTERS: [&str; 6] =
    ["p10_f32", "p2_f32", "p10_f16_f32", "p2_f16_f32", "p10_rtz_f16_f32", "p2_rtz_f16_f32"];

pub(super) fn describe(mnemonic: &str, items: &Items, target: &Target) -> Option<Opaque> {
    let (is_gfx11, is_gfx12) = (target.has(Features::GFX11), target.has(Features::GFX12));
    match mnemonic {
        "exp" if !target.has(Features::GFX90A) => export(items, target),
        "export" if is_gfx12 => export(items, target),
        "lds_param_load" | "lds_direct_load" if is_gfx11 || is_gfx12 => direct_load(mnemonic, items, target),
        "ds_param_load" | "ds_direct_load" if is_gfx12 => direct_load(mnemonic, items, target),
        _ if is_gfx11 || is_gfx12 => from_registers(mnemonic.strip_prefix("v_interp_")?, items),
        _ => from_lds(mnemonic.strip_prefix("v_interp_")?, items, target),
    }
}

fn is_attribute(word: &str) -> bool {
    let parts = word.strip_prefix("attr").and_then(|rest| rest.split_once('.'));
    parts.is_some_and(|(number, channel)| number.parse::<u8>().is_ok() && ["x", "y", "z", "w"].contains(&channel))
}

fn export(items: &Items, target: &Target) -> Option<Opaque> {
    let is_new = target.has(Features::GFX11_UP);
    let mut others = items.words_besides(if is_new { "off done row_en" } else { "off done compr vm" });
    // From gfx10 on, the target `null` reads as a register.
    let name = *items.all.first()?;
    let kind = match name.trim_end_matches(|last: char| last.is_ascii_digit()) {
        "pos" => ExactKind::PositionExport,
        "param" if !is_new => ExactKind::ParameterExport,
        "mrt" | "mrtz" => ExactKind::OtherExport,
        "null" if !is_new => ExactKind::OtherExport,
        "prim" if target.has(Features::GFX10_UP) => ExactKind::OtherExport,
        "dual_src_blend" if is_new => ExactKind::OtherExport,
        _ => return None,
    };
    let mut reads = items.registers(usize::from(name == "null"), usize::MAX);
    let sources = reads.len() + items.words.iter().filter(|word| **word == "off").count();
    let is_plain = sources == 4 && reads.iter().all(|source| source.is_vector() && source.count == 1);
    reads.extend(items.has("row_en").then_some(Register::M0));
    (is_plain && others.all(|word| word == name))
        .then(|| exact(Class::Export, kind, 8, reads, Vec::new()).counted_by([Counter::Exp]))
}

fn direct_load(mnemonic: &str, items: &Items, target: &Target) -> Option<Opaque> {
    let is_gfx12 = target.has(Features::GFX12);
    let others = Vec::from_iter(items.words_besides(if is_gfx12 { "wait_va_vdst wait_vm_vsrc" } else { "wait_vdst" }));
    let fits = others.len() == usize::from(mnemonic.contains("param")) && others.iter().all(|word| is_attribute(word));
    let mut waits = vec![(Counter::VaVdst, items.number(if is_gfx12 { "wait_va_vdst" } else { "wait_vdst" })?)];
    waits.extend((is_gfx12 && items.number("wait_vm_vsrc")? == 0).then_some((Counter::VmVsrc, 0)));
    let opaque = exact(Class::Memory(Unit::Shared), ExactKind::LdsDirect, 4, vec![Register::M0], items.registers(0, 1));
    (fits && items.operands.len() == 1).then(|| opaque.counted_by([Counter::Exp]).waiting(waits))
}

fn from_registers(name: &str, items: &Items) -> Option<Opaque> {
    let fits = items.operands.len() == 4 && items.words_besides("wait_exp clamp op_sel").next().is_none();
    let waits = vec![(Counter::Exp, items.number("wait_exp")?)];
    let opaque = exact(Class::Vector, ExactKind::Interpolation, 8, items.registers(1, 3), items.registers(0, 1));
    (fits && FROM_REGISTERS.contains(&name))
        .then(|| opaque.waiting(waits).merging(name.starts_with("p2") && name.contains("f16")))
}

fn from_lds(name: &str, items: &Items, target: &Target) -> Option<Opaque> {
    let stem = name.strip_suffix("_e32").or(name.strip_suffix("_e64")).unwrap_or(name);
    let &(_, count, _) = FROM_LDS.iter().find(|(known, _, on)| *known == stem && on.includes(target))?;
    let mut others = items.words_besides("p0 p10 p20 high clamp mul div");
    if items.operands.len() != count || !others.next().is_some_and(is_attribute) || others.next().is_some() {
        return None;
    }
    let is_bare = |item: &&str| item.starts_with(['v', 'p']) || is_attribute(item);
    let is_short = stem.ends_with("f32") && !name.ends_with("_e64") && items.all.iter().all(is_bare);
    // The second step on f32 adds to its destination.
    let mut reads = items.registers(usize::from(stem != "p2_f32"), usize::MAX);
    reads.push(Register::M0);
    let opaque =
        exact(Class::Vector, ExactKind::Interpolation, if is_short { 4 } else { 8 }, reads, items.registers(0, 1));
    Some(opaque.merging(stem == "p2_f16"))
}
