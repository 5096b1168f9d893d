//! Reads the moves of accumulation registers, the relative moves and the index mode.

use super::words::{Read, Words, arguments, literal_bytes};
use crate::text::error::{Parsed, unsupported};
use crate::{Action, Features, IndexMode, Operand, Register, RelativeMove, Ty};

/// The bits of M0 that index the destination, and those that index the source.
type Indices = [Option<(u8, u8)>; 2];
const WHOLE: Option<(u8, u8)> = Some((0, 32));
const SPLIT: Indices = [Some((16, 10)), Some((0, 10))];
const HAS_VECTOR_MOVES: Features = Features::GFX8.union(Features::GFX10_UP);

const RELATIVE: [(&str, Indices, Ty, Features); 10] = [
    ("s_movrels_b32", [None, WHOLE], Ty::I32, Features::ANY),
    ("s_movrels_b64", [None, WHOLE], Ty::U64, Features::ANY),
    ("s_movreld_b32", [WHOLE, None], Ty::I32, Features::ANY),
    ("s_movreld_b64", [WHOLE, None], Ty::U64, Features::ANY),
    ("s_movrelsd_2_b32", SPLIT, Ty::I32, Features::GFX10_UP),
    ("v_movrels_b32", [None, WHOLE], Ty::I32, HAS_VECTOR_MOVES),
    ("v_movreld_b32", [WHOLE, None], Ty::I32, HAS_VECTOR_MOVES),
    ("v_movrelsd_b32", [WHOLE, WHOLE], Ty::I32, HAS_VECTOR_MOVES),
    ("v_movrelsd_2_b32", SPLIT, Ty::I32, Features::GFX10_UP),
    ("v_swaprel_b32", SPLIT, Ty::I32, Features::GFX10_UP),
];

pub(super) fn read(words: &Words) -> Option<Read> {
    let (name, is_long) = match words.mnemonic.rsplit_once('_') {
        Some((name, suffix @ ("e32" | "e64"))) if name.starts_with("v_") => (name, Some(suffix == "e64")),
        _ => (words.mnemonic, None),
    };
    Some(match (name, is_long) {
        ("v_accvgpr_read_b32" | "v_accvgpr_read", None | Some(true)) => from_accumulator(words),
        ("v_accvgpr_write_b32" | "v_accvgpr_write", None | Some(true)) => to_accumulator(words),
        ("v_accvgpr_mov_b32", None | Some(false)) => between_accumulators(words),
        ("s_set_gpr_idx_on" | "s_set_gpr_idx_off" | "s_set_gpr_idx_idx" | "s_set_gpr_idx_mode", _) => index_mode(words),
        ("v_swaprel_b32", Some(true)) => return None,
        _ => {
            let (_, indices, ty, on) = RELATIVE.into_iter().find(|(known, ..)| *known == name)?;
            words.needs(on).and_then(|()| relative(words, indices, ty, is_long == Some(true)))
        }
    })
}

fn from_accumulator(words: &Words) -> Read {
    words.needs(Features::GFX908)?;
    let [to, from] = words.exactly()?;
    let (to, from) = (words.vector(to)?, Operand::Register(words.accumulator(from)?));
    Ok(words.instruction(8, Action::MoveAccumulator { to, from }))
}

fn to_accumulator(words: &Words) -> Read {
    words.needs(Features::GFX908)?;
    let [to, from] = words.exactly()?;
    let (to, from) = (words.accumulator(to)?, words.source(from, Ty::I32)?);
    let is_scalar = from.register().is_some_and(|register| !register.is_vector());
    if literal_bytes(from, Ty::I32) != 0 || is_scalar && !words.target.has(Features::GFX90A) {
        return Err(words.invalid("the source must be a vector register or an inline constant"));
    }
    Ok(words.instruction(8, Action::MoveAccumulator { to, from }))
}

fn between_accumulators(words: &Words) -> Read {
    words.needs(Features::GFX90A)?;
    let [to, from] = words.exactly()?;
    let (to, from) = (words.accumulator(to)?, Operand::Register(words.accumulator(from)?));
    Ok(words.instruction(4, Action::MoveAccumulator { to, from }))
}

fn relative(words: &Words, [to_index, from_index]: Indices, ty: Ty, is_long: bool) -> Read {
    let ([to, from], is_vector) = (words.exactly()?, words.mnemonic.starts_with("v_"));
    let (to, from) = match (is_vector, from_index) {
        (true, Some(_)) => (words.vector(to)?, Operand::Register(words.vector(from)?)),
        (true, None) => (words.vector(to)?, words.source(from, ty)?),
        (false, _) => (words.scalar(to, ty.registers())?, words.scalar_source(from, ty)?),
    };
    let is_general = |operand: Operand| {
        operand.register().is_some_and(|register| is_vector || register.index < words.target.scalar_registers())
    };
    if from_index.is_some() && !is_general(from) || to_index.is_some() && !is_general(Operand::Register(to)) {
        return Err(unsupported("an index from anything but a general register"));
    }
    // M0 takes the one place that gfx8 has on the constant bus.
    let literal = literal_bytes(from, ty);
    let is_on_bus = literal != 0 || from.register().is_some_and(|from| !from.is_vector() && from != Register::M0);
    if is_vector && is_on_bus && words.target.has(Features::GFX8) {
        return Err(words.invalid("too many scalar values for the constant bus"));
    }
    let relative = RelativeMove { to, from, to_index, from_index, swaps: words.mnemonic.starts_with("v_swap") };
    Ok(words.instruction(if is_long { 8 } else { 4 } + literal, Action::MoveRelative(relative)))
}

fn index_mode(words: &Words) -> Read {
    words.needs(Features::GFX8_9)?;
    let index = |text| words.scalar_source(text, Ty::I32).map(Some);
    let mode = match words.mnemonic {
        "s_set_gpr_idx_on" => {
            let [first, second] = words.exactly()?;
            IndexMode { enable: Some(true), index: index(first)?, operands: Some(indexed_operands(words, second)?) }
        }
        "s_set_gpr_idx_off" => words.exactly().map(|[]| IndexMode { enable: Some(false), ..Default::default() })?,
        "s_set_gpr_idx_idx" => {
            IndexMode { index: words.exactly().and_then(|[only]| index(only))?, ..Default::default() }
        }
        _ => IndexMode { operands: Some(indexed_operands(words, words.operands)?), ..Default::default() },
    };
    let literal = mode.index.map_or(0, |index| literal_bytes(index, Ty::I32));
    Ok(words.instruction(4 + literal, Action::SetIndexMode(mode)))
}

fn indexed_operands(words: &Words, text: &str) -> Parsed<u8> {
    let add = |bits: u8, name: &&str| {
        let bit = 1 << ["SRC0", "SRC1", "SRC2", "DST"].iter().position(|known| known == name)?;
        (bits & bit == 0).then_some(bits | bit)
    };
    match arguments(text, "gpr_idx").as_deref() {
        Some([""]) => Ok(0),
        Some(names) => {
            names.iter().try_fold(0, add).ok_or_else(|| words.invalid(format_args!("`{text}` is not a mode")))
        }
        None => words.number(text, 0..=15).map(|bits| bits as u8),
    }
}
