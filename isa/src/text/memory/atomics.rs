//! The mnemonics of the atomics.

use super::shape::Shape;
use crate::AtomicOperation::{self, *};
use crate::text::availability::{Availability, on};
use crate::{AccessKind, Atomic, Features, MemoryAccess, Target, Unit};
use lanesmith_bits::Format;

/// The integer atomics outside LDS: the name up to gfx10, which takes `_x2`, and the name since, which takes 32 or 64.
const INTEGER: [(&str, &str, AtomicOperation); 13] = [
    ("swap", "swap_b", Swap),
    ("cmpswap", "cmpswap_b", CompareSwap),
    ("add", "add_u", Add),
    ("sub", "sub_u", Subtract),
    ("inc", "inc_u", Increment),
    ("dec", "dec_u", Decrement),
    ("smin", "min_i", SignedMin),
    ("smax", "max_i", SignedMax),
    ("umin", "min_u", UnsignedMin),
    ("umax", "max_u", UnsignedMax),
    ("and", "and_b", And),
    ("or", "or_b", Or),
    ("xor", "xor_b", Xor),
];

/// The other atomics of vector memory, with their bytes and where they exist as global, buffer and flat instructions.
#[rustfmt::skip]
const OTHERS: [(&str, AtomicOperation, u32, [Availability; 3]); 21] = [
    ("add_f32", FloatAdd(Format::F32), 4, [on!(GFX908 | GFX11_UP), on!(GFX908 | GFX11_UP), on!(GFX940 | GFX11_UP)]),
    ("pk_add_f16", FloatAdd(Format::F16), 4, [on!(GFX908 | GFX12), on!(GFX908 | GFX12), on!(GFX940 | GFX12)]),
    ("pk_add_bf16", FloatAdd(Format::Bf16), 4, [on!(GFX940 | GFX12), on!(GFX950 | GFX12), on!(GFX940 | GFX12)]),
    ("add_f64", FloatAdd(Format::F64), 8, [on!(GFX90A); 3]),
    ("min_f64", FloatMin, 8, [on!(GFX90A); 3]),
    ("max_f64", FloatMax, 8, [on!(GFX90A); 3]),
    ("fmin", FloatMin, 4, [on!(GFX10_UP); 3]),
    ("fmax", FloatMax, 4, [on!(GFX10_UP); 3]),
    ("fcmpswap", FloatCompareSwap, 4, [on!(GFX10 | GFX11); 3]),
    ("fmin_x2", FloatMin, 8, [on!(GFX10); 3]),
    ("fmax_x2", FloatMax, 8, [on!(GFX10); 3]),
    ("fcmpswap_x2", FloatCompareSwap, 8, [on!(GFX10); 3]),
    ("min_f32", FloatMin, 4, [on!(GFX11_UP); 3]),
    ("max_f32", FloatMax, 4, [on!(GFX11_UP); 3]),
    ("cmpswap_f32", FloatCompareSwap, 4, [on!(GFX11); 3]),
    ("min_num_f32", FloatMin, 4, [on!(GFX12); 3]),
    ("max_num_f32", FloatMax, 4, [on!(GFX12); 3]),
    ("csub", SubtractClamped, 4, [on!(GFX10_3 | GFX11_UP), on!(GFX10_3 | GFX11_UP), on!()]),
    ("csub_u32", SubtractClamped, 4, [on!(GFX11_UP), on!(GFX11_UP), on!(GFX12)]),
    ("sub_clamp_u32", SubtractClamped, 4, [on!(GFX12); 3]),
    ("cond_sub_u32", SubtractIfFits, 4, [on!(GFX12); 3]),
];

/// The atomics of LDS: the name, the types that may follow it after any `_rtn`, and where they exist.
const SHARED: [(&str, &str, AtomicOperation, Availability); 31] = [
    ("add", "u32 u64", Add, on!(ANY)),
    ("sub", "u32 u64", Subtract, on!(ANY)),
    ("rsub", "u32 u64", ReverseSubtract, on!(ANY)),
    ("inc", "u32 u64", Increment, on!(ANY)),
    ("dec", "u32 u64", Decrement, on!(ANY)),
    ("min", "i32 i64", SignedMin, on!(ANY)),
    ("max", "i32 i64", SignedMax, on!(ANY)),
    ("min", "u32 u64", UnsignedMin, on!(ANY)),
    ("max", "u32 u64", UnsignedMax, on!(ANY)),
    ("and", "b32 b64", And, on!(ANY)),
    ("or", "b32 b64", Or, on!(ANY)),
    ("xor", "b32 b64", Xor, on!(ANY)),
    ("mskor", "b32 b64", MaskOr, on!(ANY)),
    ("cmpst", "b32 b64", CompareSwap, on!(GFX8_TO_10)),
    ("cmpst", "f32 f64", FloatCompareSwap, on!(GFX8_TO_10)),
    ("cmpstore", "b32 b64", CompareSwap, on!(GFX11_UP)),
    ("cmpstore", "f32 f64", FloatCompareSwap, on!(GFX11)),
    ("min", "f32 f64", FloatMin, on!(ANY)),
    ("max", "f32 f64", FloatMax, on!(ANY)),
    ("min_num", "f32 f64", FloatMin, on!(GFX12)),
    ("max_num", "f32 f64", FloatMax, on!(GFX12)),
    ("add", "f32", FloatAdd(Format::F32), on!(ANY)),
    ("add", "f64", FloatAdd(Format::F64), on!(GFX90A)),
    ("pk_add", "f16", FloatAdd(Format::F16), on!(GFX940 | GFX12)),
    ("pk_add", "bf16", FloatAdd(Format::Bf16), on!(GFX940 | GFX12)),
    ("sub_clamp", "u32", SubtractClamped, on!(GFX12)),
    ("cond_sub", "u32", SubtractIfFits, on!(GFX12)),
    ("wrap", "b32", Wrap, on!(GFX8_TO_11)),
    ("condxchg32", "b64", SwapMarked, on!(ANY)),
    ("wrxchg", "b32 b64", Swap, on!(ANY)),
    ("storexchg", "b32 b64", Swap, on!(GFX11_UP)),
];

/// The swaps of two addresses, each with the swap of one address and the elements in a unit of its offsets.
const PAIRED: [(&str, &str, i64); 4] = [
    ("wrxchg2", "wrxchg", 1),
    ("wrxchg2st64", "wrxchg", 64),
    ("storexchg_2addr", "storexchg", 1),
    ("storexchg_2addr_stride64", "storexchg", 64),
];

fn atomic(unit: Unit, operation: AtomicOperation, size: u32) -> Shape {
    let kind = AccessKind::Atomic(Atomic { operation, second: None, result: None });
    MemoryAccess { kind, ..MemoryAccess::new(unit, true, size) }.into()
}

/// `name` is what follows `_atomic_`.
pub(super) fn in_memory(unit: Unit, name: &str, target: &Target) -> Option<Shape> {
    let column = match unit {
        Unit::Global => Some(0),
        Unit::Buffer => Some(1),
        Unit::Flat => Some(2),
        Unit::Scalar if on!(GFX9 | GFX10 - GFX10_3).includes(target) => None,
        _ => return None,
    };
    let integer = INTEGER.iter().find_map(|&(old, new, operation)| {
        match (name.strip_prefix(old), name.strip_prefix(new).filter(|_| target.has(Features::GFX11_UP))) {
            (Some(""), _) | (_, Some("32")) => Some((operation, 4)),
            (Some("_x2"), _) | (_, Some("64")) => Some((operation, 8)),
            _ => None,
        }
    });
    let other = || {
        let &(_, operation, size, on) = OTHERS.iter().find(|(known, ..)| *known == name)?;
        on[column?].includes(target).then_some((operation, size))
    };
    integer.or_else(other).map(|(operation, size)| atomic(unit, operation, size))
}

/// `name` is what follows `ds_`.
pub(super) fn in_lds(name: &str, target: &Target) -> Option<Shape> {
    let (stem, ty) = name.rsplit_once('_')?;
    let (stem, returns) = stem.strip_suffix("_rtn").map_or((stem, false), |stem| (stem, true));
    let paired = PAIRED.iter().find(|(known, ..)| *known == stem);
    let stem = paired.map_or(stem, |(_, single, _)| single);
    let &(_, _, operation, _) = SHARED.iter().find(|(known, types, _, on)| {
        *known == stem && types.split(' ').any(|known| known == ty) && on.includes(target)
    })?;
    let size = if ty.ends_with("64") { 8 } else { 4 };
    let pair = paired.map(|(.., stride)| stride * i64::from(size));
    (returns || !matches!(operation, Swap | SwapMarked | Wrap)).then(|| Shape {
        pair,
        returns,
        compares_first: stem == "cmpst",
        ..atomic(Unit::Shared, operation, size)
    })
}
