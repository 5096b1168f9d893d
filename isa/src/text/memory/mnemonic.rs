//! The mnemonics of loads and stores.

use super::atomics;
use super::shape::Shape;
use crate::text::availability::{Availability, on};
use crate::{AccessKind, BufferFormat, Features, MemoryAccess, Target, Unit};

/// Each width under its name up to gfx10 and its name since, with its bytes and whether it is signed.
pub(super) const WIDTHS: [(&str, &str, u32, bool); 12] = [
    ("ubyte", "u8", 1, false),
    ("sbyte", "i8", 1, true),
    ("byte", "b8", 1, false),
    ("ushort", "u16", 2, false),
    ("sshort", "i16", 2, true),
    ("short", "b16", 2, false),
    ("dword", "b32", 4, false),
    ("dwordx2", "b64", 8, false),
    ("dwordx3", "b96", 12, false),
    ("dwordx4", "b128", 16, false),
    ("dwordx8", "b256", 32, false),
    ("dwordx16", "b512", 64, false),
];

/// The first prefix that fits gives the unit.
const PREFIXES: [(&str, Unit, Availability); 8] = [
    ("s_buffer_", Unit::Scalar, on!(ANY)),
    ("s_", Unit::Scalar, on!(ANY)),
    ("ds_", Unit::Shared, on!(ANY)),
    ("flat_", Unit::Flat, on!(ANY)),
    ("global_", Unit::Global, on!(GFX9_UP)),
    ("scratch_", Unit::Scratch, on!(GFX9_UP)),
    ("buffer_", Unit::Buffer, on!(ANY)),
    ("tbuffer_", Unit::Buffer, on!(ANY)),
];

/// The accesses whose names follow no pattern, with their bytes.
const IRREGULAR: [(&str, AccessKind, u32, Availability); 20] = [
    ("ds_append", AccessKind::Append { consumes: false }, 4, on!(ANY)),
    ("ds_consume", AccessKind::Append { consumes: true }, 4, on!(ANY)),
    ("ds_read_addtid_b32", AccessKind::ByLane, 4, on!(GFX9_UP)),
    ("ds_write_addtid_b32", AccessKind::ByLane, 4, on!(GFX9_UP)),
    ("ds_load_addtid_b32", AccessKind::ByLane, 4, on!(GFX11_UP)),
    ("ds_store_addtid_b32", AccessKind::ByLane, 4, on!(GFX11_UP)),
    ("global_load_dword_addtid", AccessKind::ByLane, 4, on!(GFX10_3 | GFX11_UP)),
    ("global_store_dword_addtid", AccessKind::ByLane, 4, on!(GFX10_3 | GFX11_UP)),
    ("global_load_addtid_b32", AccessKind::ByLane, 4, on!(GFX11_UP)),
    ("global_store_addtid_b32", AccessKind::ByLane, 4, on!(GFX11_UP)),
    ("ds_read_b64_tr_b4", AccessKind::Transposed(4), 8, on!(GFX950)),
    ("ds_read_b96_tr_b6", AccessKind::Transposed(6), 12, on!(GFX950)),
    ("ds_read_b64_tr_b8", AccessKind::Transposed(8), 8, on!(GFX950)),
    ("ds_read_b64_tr_b16", AccessKind::Transposed(16), 8, on!(GFX950)),
    ("global_load_tr_b64", AccessKind::Transposed(8), 8, on!(GFX12)),
    ("global_load_tr_b128", AccessKind::Transposed(16), 16, on!(GFX12)),
    ("global_load_block", AccessKind::Block, 128, on!(GFX12)),
    ("global_store_block", AccessKind::Block, 128, on!(GFX12)),
    ("scratch_load_block", AccessKind::Block, 128, on!(GFX12)),
    ("scratch_store_block", AccessKind::Block, 128, on!(GFX12)),
];

/// `None` if the processor has no modelled load, store or atomic of this name.
pub(super) fn shape(mnemonic: &str, target: &Target) -> Option<Shape> {
    let (prefix, name, unit) = PREFIXES.iter().find_map(|&(prefix, unit, on)| {
        Some((prefix, mnemonic.strip_prefix(prefix).filter(|_| on.includes(target))?, unit))
    })?;
    let irregular = || {
        let &(_, kind, size, _) = IRREGULAR.iter().find(|(known, .., on)| *known == mnemonic && on.includes(target))?;
        let store = name.starts_with("store") || name.starts_with("write");
        Some(MemoryAccess { kind, ..MemoryAccess::new(unit, store, size) }.into())
    };
    let shape = match (unit, name.strip_prefix("atomic_")) {
        (Unit::Buffer, _) if prefix == "tbuffer_" => formatted(name, BufferFormat::Other, target),
        (Unit::Buffer, _) if name.contains("_format_") => formatted(name, BufferFormat::OfDescriptor, target),
        (_, Some(operation)) => atomics::in_memory(unit, operation, target),
        (Unit::Shared, _) => plain(unit, name, target).or_else(|| atomics::in_lds(name, target)).or_else(irregular),
        (Unit::Global | Unit::Scratch, _) => plain(unit, name, target).or_else(irregular),
        _ => plain(unit, name, target),
    }?;
    Some(Shape { has_descriptor: prefix.contains("buffer"), ..shape })
}

fn plain(unit: Unit, name: &str, target: &Target) -> Option<Shape> {
    let (verb, rest) = name.split_once('_')?;
    let (renamed, shared) = (target.has(Features::GFX11_UP), unit == Unit::Shared);
    let (store, mut pair) = match verb {
        "load" | "store" if renamed || !shared => (verb == "store", None),
        "read" | "write" if shared => (verb == "write", None),
        "read2" | "write2" if shared => (verb == "write2", Some(1)),
        "read2st64" | "write2st64" if shared => (verb == "write2st64", Some(64)),
        _ => return None,
    };
    let names_lds = matches!(unit, Unit::Global | Unit::Scratch) && target.has(Features::GFX940) && !store;
    let (mut half, mut width, mut kind) = (None, None, AccessKind::Plain);
    for word in rest.split('_') {
        match word {
            "d16" if target.has(Features::GFX9_UP) && unit != Unit::Scalar => half = Some(0),
            "hi" if half.is_some() => half = Some(1),
            "2addr" if shared => pair = Some(1),
            "stride64" if pair.is_some() => pair = Some(64),
            "lds" if names_lds && width.is_none() => kind = AccessKind::ToLds { offset: 0 },
            _ if width.is_none() => {
                let is_named = |old: &str, new: &str| old == word && !shared || new == word && (renamed || shared);
                width = Some(WIDTHS.iter().find(|(old, new, ..)| is_named(old, new))?);
            }
            _ => return None,
        }
    }
    let &(_, name, size, signed) = width?;
    let extends = !name.starts_with('b');
    let exists = match unit {
        Unit::Scalar if store => matches!(size, 4 | 8 | 16) && on!(GFX8_TO_10 - GFX10_3).includes(target),
        Unit::Scalar => (extends || size >= 4) && (target.has(Features::GFX12) || size >= 4 && size != 12),
        _ if pair.is_some() => matches!(size, 4 | 8) && half.is_none(),
        _ if half.is_some() && store => size <= 2 && !extends && half == Some(1),
        _ if half.is_some() => size == 1 && extends || size == 2 && !signed && extends == shared,
        _ => size <= 16 && (size >= 4 || extends != store),
    };
    let access = MemoryAccess { kind, signed, half, ..MemoryAccess::new(unit, store, size) };
    exists.then(|| Shape { pair: pair.map(|stride| stride * i64::from(size)), ..access.into() })
}

fn formatted(name: &str, format: BufferFormat, target: &Target) -> Option<Shape> {
    let (verb, rest) = name.split_once('_').filter(|(verb, _)| ["load", "store"].contains(verb))?;
    let (middle, letters) = rest.rsplit_once('_')?;
    let components = ["x", "xy", "xyz", "xyzw"].iter().position(|known| *known == letters)? as u8 + 1;
    let has_high = components == 1 && format == BufferFormat::OfDescriptor;
    let half = match middle {
        "format" => None,
        "format_d16" => Some(0),
        "d16_format" if target.has(Features::GFX11_UP) => Some(0),
        "format_d16_hi" if has_high && target.has(Features::GFX9_UP) => Some(1),
        "d16_hi_format" if has_high && target.has(Features::GFX11_UP) => Some(1),
        _ => return None,
    };
    let is_packed = half.is_some() && target.packs_d16();
    let access = MemoryAccess {
        kind: AccessKind::Formatted { components, format, is_d16: half.is_some() },
        half: half.filter(|_| is_packed && components == 1),
        ..MemoryAccess::new(Unit::Buffer, verb == "store", u32::from(components) * if is_packed { 2 } else { 4 })
    };
    Some(access.into())
}
