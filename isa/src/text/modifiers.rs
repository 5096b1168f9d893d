//! Reads the modifiers that follow an instruction's operands.

use super::error::{Parsed, invalid, unsupported};
use super::operands::integer;
use crate::{Destination, Encoding, EncodingError, Family, Features, Form, Part, Rest, Target, Traits};

pub(super) const PART_NAMES: [&str; 7] = ["DWORD", "WORD_0", "WORD_1", "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3"];
pub(super) const REST_NAMES: [(&str, Rest); 3] =
    [("UNUSED_PAD", Rest::Zero), ("UNUSED_SEXT", Rest::Sign), ("UNUSED_PRESERVE", Rest::Keep)];
pub(super) const SCALE_NAMES: [(&str, i8); 5] = [("mul:2", 1), ("mul:4", 2), ("div:2", -1), ("mul:1", 0), ("div:1", 0)];

/// The half that `.l` or `.h` names, in the order of `op_sel`: the sources, then the destination.
pub(super) type NamedHalves = [Option<u8>; 4];

/// A list such as `[0,1,1]`, with its first entry as the lowest bit.
pub(super) fn bit_list(text: &str) -> Option<u8> {
    let digits = text.strip_prefix('[')?.strip_suffix(']')?.split(',');
    let bit = |(index, digit): (usize, &str)| match digit.trim() {
        "0" if index < 4 => Some(0),
        "1" if index < 4 => Some(1 << index),
        _ => None,
    };
    digits.enumerate().map(bit).sum()
}

pub(super) fn read(
    form: &mut Form,
    items: &[&str],
    named: NamedHalves,
    encoding: Option<Encoding>,
    target: &Target,
) -> Parsed<()> {
    let row = &form.opcode.row;
    let (count, mixed, sdwa) = (row.sources.len(), row.is(Traits::MIXED), encoding == Some(Encoding::Sdwa));
    let packed = row.family == Family::Vop3p;
    let has_halves = row.sources.iter().chain(&row.result).any(|ty| ty.width() == 16);
    let is_scaled = row.small_source.is_some() && row.family == Family::Vop3;
    let selects = match packed {
        true => mixed || row.sources[0].is_packed(),
        false if row.small_source.is_some() => is_scaled || form.named_type(0, target).width() == 16,
        false => form.takes_op_sel(target) || form.names_halves(target) && has_halves && row.reads.is_none(),
    };
    let places_result = sdwa && row.result.is_some() && row.small_source.is_none();
    let fixed_halves = row.is(Traits::DOT_PRODUCT) && target.has(Features::GFX940);
    let mut written = Destination { part: Part::Whole, rest: Rest::Keep };
    let (mut low_halves, mut high_halves) = (None, if mixed { 0 } else { u8::MAX });
    for (position, &item) in items.iter().enumerate() {
        let (key, value) = item.split_once(':').unwrap_or((item, ""));
        if items[..position].iter().any(|earlier| earlier.split(':').next() == Some(key)) {
            return Err(invalid(format!("`{key}` is given twice")));
        }
        let malformed = || invalid(format!("`{item}` is not a modifier of this instruction"));
        let part =
            || PART_NAMES.iter().position(|name| *name == value).map(|index| Part::ALL[index]).ok_or_else(malformed);
        let bits = || bit_list(value).ok_or_else(malformed);
        match key {
            "clamp" => form.clamp = true,
            "mul" | "div" => form.scale = SCALE_NAMES.iter().find(|(name, _)| *name == item).ok_or_else(malformed)?.1,
            "bitop3" if row.is(Traits::TRUTH_TABLE) => {
                form.table = integer(value).and_then(|table| table.try_into().ok()).ok_or_else(malformed)?;
            }
            "dst_sel" if places_result => written.part = part()?,
            "dst_unused" if places_result => {
                written.rest = REST_NAMES.iter().find(|(name, _)| *name == value).ok_or_else(malformed)?.1;
            }
            "src0_sel" if sdwa => form.sources[0].part = part()?,
            "src1_sel" if sdwa && count > 1 => form.sources[1].part = part()?,
            "byte_sel" if row.small_source == Some(8) && target.has(Features::GFX12) => {
                let byte = integer(value).filter(|byte| (0..4).contains(byte) && encoding == Some(Encoding::Long));
                form.sources[0].part = Part::Byte(byte.ok_or_else(malformed)? as u8);
            }
            "op_sel" if selects && encoding == Some(Encoding::Long) => low_halves = Some(bits()?),
            "op_sel_hi" if selects && packed && !fixed_halves => high_halves = bits()?,
            "neg_lo" if row.is(Traits::SIGNEDNESS) => form.table = bits()?,
            "neg_lo" | "neg_hi" if packed && !mixed => {
                let bits = bits()?;
                for (index, source) in form.sources[..count].iter_mut().enumerate() {
                    *(if key == "neg_lo" { &mut source.neg } else { &mut source.neg_high }) = bits >> index & 1 != 0;
                }
            }
            _ => return Err(malformed()),
        }
    }
    match packed {
        true => select_packed(form, low_halves.unwrap_or(0), high_halves)?,
        false if is_scaled => select_scaled(form, low_halves.unwrap_or(0))?,
        false => {
            low_halves.filter(|&bits| bits != 0).map_or(Ok(()), |bits| select_halves(form, bits, named, target))?
        }
    }
    let (low, selected) = form.sources[0].part.span();
    if low == 0 && row.small_source.is_some_and(|width| width <= selected) {
        form.sources[0].part = Part::Whole;
    }
    if sdwa {
        select_sdwa(form, written, target);
    }
    Ok(())
}

fn select_packed(form: &mut Form, low_halves: u8, high_halves: u8) -> Parsed<()> {
    let row = &form.opcode.row;
    for (index, source) in form.sources[..row.sources.len()].iter_mut().enumerate() {
        match (row.is(Traits::MIXED), low_halves >> index & 1, high_halves >> index & 1 != 0) {
            (true, low, true) => source.part = Part::Half(low),
            (true, 0, false) => {}
            (true, ..) => return Err(unsupported("`op_sel` on an f32 source")),
            (false, low, high) => {
                source.part = if low == 1 { Part::Half(1) } else { Part::Whole };
                source.high_from_low = !high;
            }
        }
    }
    Ok(())
}

/// The first two bits number the byte or the half of the source, and the third is for a 16-bit result.
fn select_scaled(form: &mut Form, bits: u8) -> Parsed<()> {
    let (reads_byte, writes_half) = (form.opcode.row.small_source == Some(8), form.destination.part != Part::Whole);
    if bits & !(1 | u8::from(reads_byte) << 1 | u8::from(writes_half) << 2) != 0 {
        return Err(unsupported(format!("`op_sel`: {}", EncodingError::UNCONFIRMED)));
    }
    form.sources[0].part = if reads_byte { Part::Byte(bits & 3) } else { Part::Half(bits & 1) };
    if writes_half {
        form.destination.part = Part::Half(bits >> 2);
    }
    Ok(())
}

fn select_halves(form: &mut Form, bits: u8, named: NamedHalves, target: &Target) -> Parsed<()> {
    let row = &form.opcode.row;
    for (index, named) in named.into_iter().enumerate() {
        let source = (index < row.sources.len()).then(|| form.named_type(index, target));
        let ty = source.or(row.result.filter(|_| index == row.sources.len()));
        let is_tied = row.is(Traits::TIED) && index + 1 == row.sources.len();
        match (bits >> index & 1, named) {
            (bit, None) if is_tied && bit != bits >> (index + 1) & 1 => {
                return Err(unsupported("`op_sel` that differs between an accumulator and its destination"));
            }
            (bit, Some(half)) if bit == half => {}
            (1, Some(_)) => return Err(invalid("`op_sel` contradicts `.l`")),
            (0, Some(_)) => return Err(invalid("`op_sel` contradicts `.h`")),
            (0, None) => {}
            _ if is_tied => {}
            _ if ty.is_none_or(|ty| ty.width() != 16) => {
                return Err(unsupported(format!("`op_sel`: {}", EncodingError::UNCONFIRMED)));
            }
            _ if index == row.sources.len() => form.destination.part = Part::Half(1),
            _ => form.sources[index].part = Part::Half(1),
        }
    }
    Ok(())
}

fn select_sdwa(form: &mut Form, written: Destination, target: &Target) {
    for (source, ty) in form.sources.iter_mut().zip(form.opcode.row.sources) {
        if source.part == Part::Half(0) && ty.width() == 16 {
            source.part = Part::Whole;
        }
    }
    if written.part != Part::Whole {
        form.destination = written;
    } else if form.destination.rest == Rest::Keep && target.has(Features::GFX10) {
        // A whole destination for a 16-bit result: SDWA says to write it all, the opcode to keep half.
        form.destination.rest = Rest::Unknown;
    }
}
