//! Reads loads, stores and the moves that spills use.

use super::error::{Parsed, invalid, unsupported};
use super::operands::{integer, register, register_half, source, split};
use crate::{Features, MemoryAccess, Movement, Operand, Policy, Register, Statement, Target, Transfer, Ty, Unit};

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

/// `None` if the mnemonic is not that of a modelled load, store or spill.
pub(super) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<Statement>> {
    let items = split(operands);
    let (movement, bytes) = match (mnemonic, &items[..]) {
        ("s_mov_b32", [to, symbol @ ("SCRATCH_RSRC_DWORD0" | "SCRATCH_RSRC_DWORD1")]) => {
            let word = u8::from(symbol.ends_with('1'));
            (registers(to, false, 1, target).map(|to| Movement::ScratchAddress { to, word }), 8)
        }
        ("v_writelane_b32" | "v_readlane_b32", [to, from, lane]) => (lane_move(mnemonic, to, from, lane, target), 8),
        _ => {
            let (access, pair) = shape(mnemonic, target)?;
            let is_long = target.has(Features::GFX12) && !matches!(access.unit, Unit::Scalar | Unit::Shared);
            (with_operands(access, pair, &items, target).map(Movement::Memory), if is_long { 12 } else { 8 })
        }
    };
    Some(movement.map(|movement| {
        Statement::Transfer(Box::new(Transfer { text: format!("{mnemonic} {operands}"), bytes, movement }))
    }))
}

fn lane_move(mnemonic: &str, to: &str, from: &str, lane: &str, target: &Target) -> Parsed<Movement> {
    let lane = integer(lane).filter(|lane| (0..target.wave_size().into()).contains(lane));
    let lane = lane.ok_or_else(|| unsupported(format!("`{mnemonic}` of a lane that is not a constant")))? as u8;
    Ok(match mnemonic {
        "v_readlane_b32" => {
            Movement::ReadLane { to: registers(to, false, 1, target)?, from: registers(from, true, 1, target)?, lane }
        }
        _ => Movement::WriteLane { to: registers(to, true, 1, target)?, from: scalar_or_constant(from)?, lane },
    })
}

/// The access that the mnemonic describes, without operands, and for an access of two parts the bytes that a unit of their offsets stands for.
fn shape(mnemonic: &str, target: &Target) -> Option<(MemoryAccess, Option<i64>)> {
    let words: Vec<_> = mnemonic.split('_').collect();
    let [unit, verb, rest @ ..] = &words[..] else { return None };
    let unit = match *unit {
        "s" => Unit::Scalar,
        "flat" => Unit::Flat,
        "buffer" => Unit::Buffer,
        "ds" => Unit::Shared,
        "global" if target.has(Features::GFX9_UP) => Unit::Global,
        "scratch" if target.has(Features::GFX9_UP) => Unit::Scratch,
        _ => return None,
    };
    let (renamed, shared) = (target.has(Features::GFX11_UP), unit == Unit::Shared);
    let (store, mut pair) = match *verb {
        "load" | "store" if renamed || !shared => (*verb == "store", None),
        "read" | "write" if shared => (*verb == "write", None),
        "read2" | "write2" if shared => (*verb == "write2", Some(1)),
        "read2st64" | "write2st64" if shared => (*verb == "write2st64", Some(64)),
        _ => return None,
    };
    let (mut half, mut width) = (None, None);
    for &word in rest {
        match word {
            "d16" if target.has(Features::GFX9_UP) && unit != Unit::Scalar => half = Some(0),
            "hi" if half.is_some() => half = Some(1),
            "2addr" if shared => pair = Some(1),
            "stride64" if pair.is_some() => pair = Some(64),
            _ if width.is_none() => {
                width = Some(
                    WIDTHS
                        .iter()
                        .find(|(old, new, ..)| *old == word && !shared || *new == word && (renamed || shared))?,
                );
            }
            _ => return None,
        }
    }
    let &(_, name, size, signed) = width?;
    let extends = !name.starts_with('b');
    let exists = match unit {
        Unit::Scalar => !store && (extends || size >= 4) && (target.has(Features::GFX12) || size >= 4 && size != 12),
        _ if pair.is_some() => matches!(size, 4 | 8) && half.is_none(),
        _ if half.is_some() => size <= 2 && if store { !extends && half == Some(1) } else { extends || size == 2 },
        _ => size <= 16 && (size >= 4 || extends != store),
    };
    let access = MemoryAccess {
        unit,
        store,
        parts: Vec::new(),
        size,
        signed,
        half,
        addends: Vec::new(),
        descriptor: None,
        policy: Policy::empty(),
    };
    exists.then_some((access, pair.map(|stride| stride * i64::from(size))))
}

fn registers(text: &str, vector: bool, count: u32, target: &Target) -> Parsed<Register> {
    let (found, _) = register_half(text)?;
    let alignment = match vector {
        true => count.min(if target.has(Features::GFX90A) { 2 } else { 1 }),
        false => count.next_power_of_two().min(4),
    };
    let kind = if vector { "vector" } else { "scalar" };
    match found.is_vector() == vector && u32::from(found.count) == count && u32::from(found.index) % alignment == 0 {
        true if register(text).is_some() => Ok(found),
        _ => Err(invalid(format!("expected {count} aligned {kind} register(s), found `{text}`"))),
    }
}

fn scalar_or_constant(text: &str) -> Parsed<Operand> {
    match source(text, Ty::I32)? {
        (operand, modifiers, None)
            if modifiers == Default::default()
                && operand.register().is_none_or(|register| !register.is_vector() && register.count == 1) =>
        {
            Ok(operand)
        }
        _ => Err(invalid(format!("expected a scalar register or a constant, found `{text}`"))),
    }
}

fn with_operands(mut access: MemoryAccess, pair: Option<i64>, items: &[&str], target: &Target) -> Parsed<MemoryAccess> {
    let (mut offsets, mut has_offset_register, mut operands) = ([0; 2], false, Vec::new());
    for &item in items {
        let (key, value) = item.split_once(':').unwrap_or((item, ""));
        let number = |range: std::ops::Range<i64>| {
            integer(value)
                .filter(|number| range.contains(number))
                .ok_or_else(|| invalid(format!("`{item}` is out of range")))
        };
        match (key, pair) {
            ("offset", None) => offsets[0] = number(access.unit.offsets(target))?,
            ("offset0" | "offset1", Some(stride)) => offsets[usize::from(key == "offset1")] = number(0..256)? * stride,
            ("offen", _) if access.unit == Unit::Buffer => has_offset_register = true,
            ("idxen" | "addr64" | "lds" | "tfe" | "gds" | "swz", _) => {
                return Err(unsupported(format!("an access with `{key}`")));
            }
            // Such a load may discard a line that is dirty.
            ("th", _) if value == "TH_LOAD_LU" && access.unit != Unit::Scratch => {
                return Err(unsupported("a last-use load of anything but a spill slot"));
            }
            _ => match Policy::read(item, access.unit, target) {
                Some(bits) => access.policy |= bits,
                None => operands.push(item),
            },
        }
    }
    let words = access.size.div_ceil(4);
    let vector = |text, count| registers(text, true, count, target);
    let scalar = |text, count| registers(text, false, count, target);
    let unless_off =
        |text, is_vector, count| (text != "off").then(|| registers(text, is_vector, count, target)).transpose();
    // A store names its address first, except a buffer store.
    if access.store && access.unit != Unit::Buffer && operands.len() >= 2 {
        let named = operands.len().min(2 + usize::from(pair.is_some()));
        operands[..named].rotate_left(1);
    }
    let (data, address): (Vec<Register>, Vec<Option<Register>>) = match (access.unit, &operands[..]) {
        (Unit::Scalar, [data, base, rest @ ..]) if rest.len() <= 1 => {
            match rest.first().map(|offset| (integer(offset), offset)) {
                Some((Some(offset), _)) if Unit::Scalar.offsets(target).contains(&offset) => offsets[0] += offset,
                Some((_, offset)) => access.addends.push(Operand::Register(scalar(*offset, 1)?)),
                None => {}
            }
            if !Unit::Scalar.offsets(target).contains(&offsets[0]) {
                return Err(invalid("the offset is out of range"));
            }
            if offsets[0] % i64::from(access.size.min(4)) != 0 {
                return Err(unsupported("a scalar load with an unaligned offset"));
            }
            (vec![scalar(*data, words)?], vec![Some(scalar(*base, 2)?)])
        }
        (Unit::Flat, [data, address]) => (vec![vector(*data, words)?], vec![Some(vector(*address, 2)?)]),
        (Unit::Global, [data, address, base]) => {
            let base = unless_off(*base, false, 2)?;
            (vec![vector(*data, words)?], vec![base, Some(vector(*address, if base.is_some() { 1 } else { 2 })?)])
        }
        (Unit::Scratch, [data, address, base]) => {
            (vec![vector(*data, words)?], vec![unless_off(*base, false, 1)?, unless_off(*address, true, 1)?])
        }
        (Unit::Buffer, [data, address, descriptor, offset]) if has_offset_register == (*address != "off") => {
            access.descriptor = Some(scalar(*descriptor, 4)?);
            access.addends.push(scalar_or_constant(offset)?);
            (vec![vector(*data, words)?], vec![unless_off(*address, true, 1)?])
        }
        (Unit::Shared, [data, address]) if pair.is_none() => {
            (vec![vector(*data, words)?], vec![Some(vector(*address, 1)?)])
        }
        (Unit::Shared, [data, address]) if !access.store => {
            let both = vector(*data, 2 * words)?;
            (
                [0, words as u8].map(|first| both.word(first).spanning(words as u8)).into(),
                vec![Some(vector(*address, 1)?)],
            )
        }
        (Unit::Shared, [first, second, address]) if access.store && pair.is_some() => {
            (vec![vector(*first, words)?, vector(*second, words)?], vec![Some(vector(*address, 1)?)])
        }
        _ => return Err(invalid("these are not the operands of this memory instruction")),
    };
    if access.unit == Unit::Flat && offsets[0] != 0 && target.is_gfx10_1() {
        return Err(unsupported("an offset on a flat access, which gfx10.1 ignores for global memory"));
    }
    access.parts = data.into_iter().zip(offsets).collect();
    access.addends.extend(address.into_iter().flatten().map(Operand::Register));
    Ok(access)
}
