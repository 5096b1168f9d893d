//! The matrix instructions that each processor has. A name gives the types and the shape.

use crate::text::availability::{Availability, on};
use crate::{Element, Features, Target};

const FIRST: Availability = on!(GFX908);
const DROPPED: Availability = on!(GFX908 - GFX940);

/// MFMA under its name up to gfx90a and its name since, with its blocks. `f8` stands for each pair of `fp8` and `bf8`.
const MFMA: [(&str, &str, u32, Availability); 41] = [
    ("f32_4x4x1f32", "f32_4x4x1_16b_f32", 16, FIRST),
    ("f32_16x16x1f32", "f32_16x16x1_4b_f32", 4, FIRST),
    ("f32_16x16x4f32", "f32_16x16x4_f32", 1, FIRST),
    ("f32_32x32x1f32", "f32_32x32x1_2b_f32", 2, FIRST),
    ("f32_32x32x2f32", "f32_32x32x2_f32", 1, FIRST),
    ("f32_4x4x4f16", "f32_4x4x4_16b_f16", 16, FIRST),
    ("f32_16x16x4f16", "f32_16x16x4_4b_f16", 4, FIRST),
    ("f32_16x16x16f16", "f32_16x16x16_f16", 1, FIRST),
    ("f32_32x32x4f16", "f32_32x32x4_2b_f16", 2, FIRST),
    ("f32_32x32x8f16", "f32_32x32x8_f16", 1, FIRST),
    ("i32_4x4x4i8", "i32_4x4x4_16b_i8", 16, FIRST),
    ("i32_16x16x4i8", "i32_16x16x4_4b_i8", 4, FIRST),
    ("i32_32x32x4i8", "i32_32x32x4_2b_i8", 2, FIRST),
    ("i32_16x16x16i8", "", 1, DROPPED),
    ("i32_32x32x8i8", "", 1, DROPPED),
    ("f32_4x4x2bf16", "", 16, DROPPED),
    ("f32_16x16x2bf16", "", 4, DROPPED),
    ("f32_16x16x8bf16", "", 1, DROPPED),
    ("f32_32x32x2bf16", "", 2, DROPPED),
    ("f32_32x32x4bf16", "", 1, DROPPED),
    ("f32_4x4x4bf16_1k", "f32_4x4x4_16b_bf16", 16, on!(GFX90A)),
    ("f32_16x16x4bf16_1k", "f32_16x16x4_4b_bf16", 4, on!(GFX90A)),
    ("f32_16x16x16bf16_1k", "f32_16x16x16_bf16", 1, on!(GFX90A)),
    ("f32_32x32x4bf16_1k", "f32_32x32x4_2b_bf16", 2, on!(GFX90A)),
    ("f32_32x32x8bf16_1k", "f32_32x32x8_bf16", 1, on!(GFX90A)),
    ("f64_4x4x4f64", "f64_4x4x4_4b_f64", 4, on!(GFX90A)),
    ("f64_16x16x4f64", "f64_16x16x4_f64", 1, on!(GFX90A)),
    ("i32_16x16x32i8", "i32_16x16x32_i8", 1, on!(GFX940)),
    ("i32_32x32x16i8", "i32_32x32x16_i8", 1, on!(GFX940)),
    ("f32_16x16x8xf32", "f32_16x16x8_xf32", 1, on!(GFX940 - GFX950)),
    ("f32_32x32x4xf32", "f32_32x32x4_xf32", 1, on!(GFX940 - GFX950)),
    ("", "f32_16x16x32_f8", 1, on!(GFX940)),
    ("", "f32_32x32x16_f8", 1, on!(GFX940)),
    ("f32_16x16x32f16", "f32_16x16x32_f16", 1, on!(GFX950)),
    ("f32_32x32x16f16", "f32_32x32x16_f16", 1, on!(GFX950)),
    ("f32_16x16x32bf16", "f32_16x16x32_bf16", 1, on!(GFX950)),
    ("f32_32x32x16bf16", "f32_32x32x16_bf16", 1, on!(GFX950)),
    ("i32_16x16x64i8", "i32_16x16x64_i8", 1, on!(GFX950)),
    ("i32_32x32x32i8", "i32_32x32x32_i8", 1, on!(GFX950)),
    ("", "f32_16x16x128_f8f6f4", 1, on!(GFX950)),
    ("", "f32_32x32x64_f8f6f4", 1, on!(GFX950)),
];

/// The other families, which have one block.
#[rustfmt::skip]
const OTHERS: [(&str, &str, Availability); 6] = [
    ("v_mfma_scale_", "f32_16x16x128_f8f6f4 f32_32x32x64_f8f6f4", on!(GFX950)),
    ("v_smfmac_", "f32_16x16x32_f16 f32_32x32x16_f16 f32_16x16x32_bf16 f32_32x32x16_bf16 i32_16x16x64_i8 \
                   i32_32x32x32_i8 f32_16x16x64_f8 f32_32x32x32_f8", on!(GFX940)),
    ("v_smfmac_", "f32_16x16x64_f16 f32_32x32x32_f16 f32_16x16x64_bf16 f32_32x32x32_bf16 i32_16x16x128_i8 \
                   i32_32x32x64_i8 f32_16x16x128_f8 f32_32x32x64_f8", on!(GFX950)),
    ("v_wmma_", "f32_16x16x16_f16 f32_16x16x16_bf16 f16_16x16x16_f16 bf16_16x16x16_bf16 i32_16x16x16_iu8 \
                 i32_16x16x16_iu4", on!(GFX11_UP)),
    ("v_wmma_", "f32_16x16x16_f8 i32_16x16x32_iu4", on!(GFX12)),
    ("v_swmmac_", "f32_16x16x32_f16 f32_16x16x32_bf16 f16_16x16x32_f16 bf16_16x16x32_bf16 i32_16x16x32_iu8 \
                   i32_16x16x32_iu4 i32_16x16x64_iu4 f32_16x16x32_f8", on!(GFX12)),
];

const ELEMENTS: [(&str, Element); 11] = [
    ("f64", Element::F64),
    ("f32", Element::F32),
    ("xf32", Element::Xf32),
    ("f16", Element::F16),
    ("bf16", Element::Bf16),
    ("fp8", Element::Fp8),
    ("bf8", Element::Bf8),
    ("i32", Element::Integer { bits: 32, signed: true }),
    ("i8", Element::Integer { bits: 8, signed: true }),
    ("iu8", Element::Integer { bits: 8, signed: false }),
    ("iu4", Element::Integer { bits: 4, signed: false }),
];

/// What a mnemonic says.
pub(super) struct Name {
    pub rows: u32,
    pub depth: u32,
    pub blocks: u32,
    /// `None` if `cbsz` and `blgp` give the types.
    pub inputs: Option<[Element; 2]>,
    pub output: Element,
    pub is_sparse: bool,
    pub is_scaled: bool,
}

pub(super) fn name(mnemonic: &str, target: &Target) -> Option<Name> {
    let rest = ["v_mfma_scale_", "v_mfma_", "v_smfmac_", "v_wmma_", "v_swmmac_"]
        .iter()
        .find_map(|family| mnemonic.strip_prefix(family))?;
    let (family, rest) = (&mnemonic[..mnemonic.len() - rest.len()], rest.strip_suffix("_e64").unwrap_or(rest));
    let pairs = ["fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"];
    let key = pairs.iter().find_map(|pair| rest.strip_suffix(pair)).map_or(rest.to_owned(), |stem| format!("{stem}f8"));
    let blocks = match family {
        "v_mfma_" => {
            let is_named = |old: &str, new: &str| old == key || new == key && target.has(Features::GFX940);
            MFMA.iter().find(|(old, new, _, on)| is_named(old, new) && on.includes(target))?.2
        }
        _ => {
            let is_listed = |(prefix, names, on): &(&str, &str, Availability)| {
                *prefix == family && names.split(' ').any(|known| known == key) && on.includes(target)
            };
            OTHERS.iter().any(is_listed).then_some(1)?
        }
    };
    let element = |name: &str| ELEMENTS.iter().find(|(known, _)| *known == name).map(|(_, element)| *element);
    let (output, shape) = rest.split_once('_')?;
    let [rows, _, last] = shape.splitn(3, 'x').collect::<Vec<_>>()[..] else { return None };
    let (depth, types) = last.split_at(last.find(|letter: char| !letter.is_ascii_digit())?);
    let inputs = match types.split('_').filter_map(element).collect::<Vec<_>>()[..] {
        [both] => Some([both; 2]),
        [a, b] => Some([a, b]),
        _ if types == "_f8f6f4" => None,
        _ => return None,
    };
    Some(Name {
        rows: rows.parse().ok()?,
        depth: depth.parse().ok()?,
        blocks,
        inputs,
        output: element(output)?,
        is_sparse: ["v_smfmac_", "v_swmmac_"].contains(&family),
        is_scaled: family == "v_mfma_scale_",
    })
}
