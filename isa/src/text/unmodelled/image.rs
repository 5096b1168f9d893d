//! Image instructions.

use super::items::{Items, exact};
use crate::policy::HintNames;
use crate::text::availability::{Availability, on};
use crate::{Class, Counter, ExactKind, Features, Opaque, Policy, Target, Unit};

/// Each stem with the endings that it takes, where `-` is none.
#[rustfmt::skip]
const NAMES: [(&str, &str, Availability); 19] = [
    ("load", "- mip pck pck_sgn mip_pck mip_pck_sgn", on!(ANY - GFX940)),
    ("store", "- mip pck mip_pck", on!(ANY - GFX940)),
    ("get", "resinfo", on!(ANY - GFX940)),
    ("get", "lod", on!(ANY - GFX90A)),
    ("msaa", "load", on!(GFX10_3 | GFX11_UP)),
    ("atomic", "swap cmpswap add sub smin umin smax umax and or xor inc dec", on!(ANY - GFX940)),
    ("atomic", "fcmpswap fmin fmax", on!(GFX10)),
    ("atomic", "add_uint sub_uint min_int min_uint max_int max_uint inc_uint dec_uint add_flt min_flt max_flt \
                pk_add_f16 pk_add_bf16", on!(GFX12)),
    ("sample", "-", on!(ANY - GFX940)),
    ("sample", "cl d d_cl l b b_cl lz c c_cl c_d c_d_cl c_l c_b c_b_cl c_lz o cl_o d_o d_cl_o l_o b_o b_cl_o lz_o c_o \
                c_cl_o c_d_o c_d_cl_o c_l_o c_b_o c_b_cl_o c_lz_o", on!(ANY - GFX90A)),
    ("sample", "cd cd_cl c_cd c_cd_cl cd_o cd_cl_o c_cd_o c_cd_cl_o", on!(GFX8_TO_10 - GFX90A)),
    ("sample", "d_g16 d_cl_g16 c_d_g16 c_d_cl_g16 d_o_g16 d_cl_o_g16 c_d_o_g16 c_d_cl_o_g16", on!(GFX10_UP)),
    ("sample", "cd_g16 cd_cl_g16 c_cd_g16 c_cd_cl_g16 cd_o_g16 cd_cl_o_g16 c_cd_o_g16 c_cd_cl_o_g16", on!(GFX10)),
    ("gather4", "- cl l b b_cl lz c c_cl c_l c_b c_b_cl c_lz o lz_o c_lz_o", on!(ANY - GFX90A)),
    ("gather4", "cl_o l_o b_o b_cl_o c_o c_cl_o c_l_o c_b_o c_b_cl_o", on!(GFX8_TO_10 - GFX90A)),
    ("gather4h", "-", on!(GFX9_UP - GFX90A)),
    ("bvh", "intersect_ray", on!(GFX10_3 | GFX11_UP)),
    ("bvh64", "intersect_ray", on!(GFX10_3 | GFX11_UP)),
    ("bvh8", "intersect_ray", on!(GFX12)),
];

fn exists(stem: &str, ending: &str, target: &Target) -> bool {
    // gfx1013 has the image instructions of gfx10.3.
    let is_early = |on: &Availability| on.0.contains(Features::GFX10_3) && target.name() == "gfx1013";
    let is_listed = |(known, endings, on): &(&str, &str, Availability)| {
        *known == stem && endings.split(' ').any(|known| known == ending) && (on.includes(target) || is_early(on))
    };
    NAMES.iter().any(is_listed) || (stem, ending) == ("bvh", "dual_intersect_ray") && target.has(Features::GFX12)
}

/// `name` is what follows `image_`.
pub(super) fn describe(name: &str, items: &Items, target: &Target) -> Option<Opaque> {
    let (stem, ending) = name.split_once('_').unwrap_or((name, "-"));
    let (gathers, is_ray) = (stem.starts_with("gather4"), stem.starts_with("bvh"));
    let has_sampler = gathers || stem == "sample" || name == "get_lod";
    // A sample without a result only fills the cache.
    let has_data = !(stem == "sample" && target.has(Features::GFX10_UP) && items.all.first() == Some(&"off"));
    if !exists(stem, ending, target) || items.operands.len() != 2 + usize::from(has_data) + usize::from(has_sampler) {
        return None;
    }
    let hint_names = match stem {
        "atomic" => HintNames::Atomic,
        "store" => HintNames::Store,
        _ => HintNames::Load,
    };
    let others = items.words_besides(match () {
        _ if target.has(Features::GFX8_9) => "dmask unorm da r128 a16 tfe lwe d16",
        _ => "dmask unorm dim r128 a16 tfe lwe d16",
    });
    let policy: Policy = others
        .skip(usize::from(!has_data))
        .map(|word| Policy::read(word, Unit::Buffer, hint_names, target))
        .collect::<Option<_>>()?;
    let (data, addresses) = match &items.operands[0][..] {
        _ if !has_data => (None, &items.operands[0]),
        &[data] => (Some(data), &items.operands[1]),
        _ => return None,
    };
    let has_dimension = items.words.iter().any(|word| word.starts_with("dim:"));
    if !is_ray && has_dimension != target.has(Features::GFX10_UP) {
        return None;
    }
    let components = if gathers || stem == "msaa" && target.has(Features::GFX11_UP) {
        4
    } else {
        items.number("dmask")?.count_ones().max(1)
    };
    let is_packed = items.has("d16") && target.packs_d16();
    let reports = items.has("tfe") || items.has("lwe");
    let words = components.div_ceil(1 + u32::from(is_packed)) + u32::from(reports);
    // The assembler asks for the status register only with `tfe`. llc may name more data than a store or a gather uses.
    let may_be_wider = stem == "store" || gathers;
    let fits = |count: u32| {
        count == words || !items.has("tfe") && count + u32::from(reports) == words || may_be_wider && count > words
    };
    if data.is_some_and(|data| !data.is_vector() || !is_ray && !fits(data.count.into())) {
        return None;
    }
    let (stores, returns) = (stem == "store" || stem == "atomic", stem == "atomic" && policy.makes_atomic_return());
    let mut writes = Vec::from_iter(data.filter(|_| !stores || returns));
    if stem == "bvh8" || ending.starts_with("dual") {
        // These also update the ray's origin and direction.
        writes.extend(addresses.get(2..4)?);
    }
    let (kind, on_gfx12) = match () {
        _ if is_ray => (ExactKind::RayIntersection, Some(Counter::Bvh)),
        _ if has_sampler || stem == "msaa" => (ExactKind::Sample, Some(Counter::Sample)),
        _ => (ExactKind::Image, None),
    };
    let counter = on_gfx12.filter(|_| target.has(Features::GFX12));
    let counter = counter.unwrap_or(Counter::of(Unit::Buffer, stores && !returns, target));
    let bytes = match addresses.len() as u32 {
        _ if target.has(Features::GFX12) => 12,
        _ if target.has(Features::GFX8_9) => 8,
        listed => 8 + 4 * (listed - 1).div_ceil(4),
    };
    let reads = items.registers(usize::from(has_data && !stores), usize::MAX);
    let opaque = exact(Class::Memory(Unit::Buffer), kind, bytes, reads, writes);
    Some(opaque.counted_by([counter]).merging(reports || is_packed))
}
