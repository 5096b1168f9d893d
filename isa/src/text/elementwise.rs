//! Reads the conversions and sums whose operands are arrays.

use super::error::{Parsed, invalid, unsupported};
use super::modifiers::{PART_NAMES, bit_list};
use super::operands::{integer, register_half, source, split};
use crate::encoding::check_register;
use crate::{
    Action, ArrayElement, Conversion, ElementOpcode, ElementOperation, Elementwise, Encoding, Features, Flow,
    Modifiers, Operand, Part, Register, Statement, Target, Ty, WaveInstruction,
};

const SUFFIXES: [(&str, Encoding); 3] =
    [("_e32", Encoding::Short), ("_e64", Encoding::Long), ("_sdwa", Encoding::Sdwa)];

/// `None` if the mnemonic is not that of an [`ElementOpcode`].
pub(super) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<Statement>> {
    if !["v_cvt_", "v_dot4_f32_", "v_mqsad_"].iter().any(|prefix| mnemonic.starts_with(prefix)) {
        return None;
    }
    let suffixed =
        SUFFIXES.iter().find_map(|(suffix, encoding)| Some((mnemonic.strip_suffix(suffix)?, Some(*encoding))));
    let (name, suffix) = suffixed.unwrap_or((mnemonic, None));
    let read = instruction(ElementOpcode::named(name)?, suffix, operands, target);
    Some(read.map(|(instruction, bytes)| {
        let (text, action) = (format!("{mnemonic} {operands}"), Action::Elementwise(Box::new(instruction)));
        Statement::Wave(Box::new(WaveInstruction { text, bytes, flow: Flow::Next, action }))
    }))
}

/// Whether it is one of the VOP1 opcodes, which widen fp8 without a scale.
fn has_short_form(opcode: &ElementOpcode) -> bool {
    matches!(opcode.operation, ElementOperation::Convert { from: ArrayElement::Small(_), kind, .. } if kind == Conversion::empty())
}

/// The instruction and its size.
fn instruction(
    opcode: &'static ElementOpcode,
    suffix: Option<Encoding>,
    operands: &str,
    target: &Target,
) -> Parsed<(Elementwise, u32)> {
    let (name, shapes) = (&opcode.name, opcode.sources());
    if !opcode.exists_on(target) {
        return Err(invalid(format!("{} does not have `{name}`", target.name())));
    }
    let is_modifier =
        |item: &&str| *item == "clamp" || item.split(['[', '(']).next().is_some_and(|key| key.contains(':'));
    let (modifiers, items): (Vec<_>, Vec<_>) = split(operands).into_iter().partition(is_modifier);
    if items.len() != shapes.len() + 1 {
        return Err(invalid(format!("`{name}` takes {} operands, not {}", shapes.len() + 1, items.len())));
    }
    let (destination, half) = register_half(items[0])?;
    let result_offset = placed(destination, half, opcode.result_width(), true, target)?;
    let mut instruction = Elementwise {
        opcode,
        destination,
        sources: Default::default(),
        source_offset: 0,
        result_offset,
        is_unreliable: false,
    };
    let mut literals = Vec::new();
    for (text, &(width, ty)) in items[1..].iter().zip(&shapes) {
        let (operand, signs, half) = source(text, ty)?;
        let is_one_float = ty.format().is_some_and(|format| format.width() == width);
        if signs.sext || (signs.neg || signs.abs) && !is_one_float {
            return Err(unsupported(format!("the modifier in `{text}`")));
        }
        let is_array = width > ty.width().max(32);
        match operand {
            Operand::Register(register) => {
                instruction.source_offset |= placed(register, half, width, is_array, target)?
            }
            Operand::Constant(_) if is_array => {
                return Err(invalid(format!("`{text}` is not a range of vector registers")));
            }
            Operand::Constant(bits) if !ty.is_inline(bits) && !literals.contains(&bits) => literals.push(bits),
            Operand::Constant(_) => {}
        }
        instruction.sources.push((operand, Modifiers { part: Part::Whole, ..signs }));
    }
    let has = |prefix: &str| modifiers.iter().any(|item| item.starts_with(prefix));
    let encoding = suffix.unwrap_or(match () {
        _ if has("src0_sel") => Encoding::Sdwa,
        _ if has_short_form(opcode) && modifiers.is_empty() => Encoding::Short,
        _ => Encoding::Long,
    });
    let has_room = match encoding {
        Encoding::Short => has_short_form(opcode) && modifiers.is_empty(),
        Encoding::Sdwa => has_short_form(opcode) && target.has(Features::GFX9) && literals.is_empty(),
        Encoding::Long => literals.len() <= usize::from(target.has(Features::GFX10_UP)),
    };
    if !has_room {
        return Err(invalid(format!("`{name}` has no such encoding with these operands")));
    }
    for item in modifiers {
        modify(&mut instruction, item, encoding, target).ok_or_else(|| unsupported(format!("`{item}` on `{name}`")))?;
    }
    instruction.is_unreliable = is_unreliable(&instruction, encoding, target);
    Ok((instruction, 4 * (1 + u32::from(encoding != Encoding::Short) + literals.len() as u32)))
}

/// Checks a register of which `width` bits are used, and gives the lowest of those.
fn placed(register: Register, half: Option<u8>, width: u32, needs_vector: bool, target: &Target) -> Parsed<u32> {
    if register.is_derived() {
        return Err(unsupported(format!("the special register `{register}` in a conversion")));
    }
    if needs_vector && !register.is_vector() {
        return Err(invalid(format!("`{register}` is not a vector register")));
    }
    if half.is_some() && (width != 16 || !target.has(Features::TRUE16)) {
        return Err(invalid("only a 16-bit operand takes `.l` or `.h`, and only with +real-true16"));
    }
    check_register(register, width.div_ceil(32) as u8, target).map_err(|reason| invalid(reason.to_string()))?;
    Ok(16 * u32::from(half.unwrap_or(0)))
}

/// Applies a modifier. `None` if no source gives it a meaning here.
fn modify(instruction: &mut Elementwise, item: &str, encoding: Encoding, target: &Target) -> Option<()> {
    let (opcode, (key, value)) = (instruction.opcode, item.split_once(':')?);
    let ((read, ty), written) = (opcode.sources()[0], opcode.result_width());
    let (reads_part, is_gfx12) = (read < 32 && ty == Ty::I32, target.has(Features::GFX12));
    match key {
        "src0_sel" if encoding == Encoding::Sdwa => {
            let (low, width) = Part::ALL[PART_NAMES.iter().position(|name| *name == value)?].span();
            instruction.source_offset = (low == 0 && width > read || width == read).then_some(low)?;
        }
        "byte_sel" if is_gfx12 && read.min(written) == 8 => {
            let offset = if reads_part { &mut instruction.source_offset } else { &mut instruction.result_offset };
            *offset = 8 * integer(value).filter(|byte| (0..4).contains(byte))? as u32;
        }
        "op_sel" if encoding == Encoding::Long && !(is_gfx12 && read.min(written) == 8) => {
            // The low bits pick the source's part. The last one picks the result's half, and the last two its byte.
            let (bits, result_at) =
                (u32::from(bit_list(value)?), if written == 8 { 2 } else { opcode.sources().len() });
            let selects_source = reads_part && (is_gfx12 || !has_short_form(opcode));
            let source = if selects_source { bits % (32 / read) } else { 0 };
            let result = if written < 32 { (bits >> result_at) % (32 / written) } else { 0 };
            (bits == source | result << result_at).then_some(())?;
            instruction.source_offset |= source * read;
            instruction.result_offset |= result * written;
        }
        // LLVM gives the addend `neg` and `abs` under these names.
        "neg_lo" | "neg_hi" if instruction.is_dot_product() => {
            let (bits, signs) = (bit_list(value).filter(|bits| bits & !4 == 0)?, &mut instruction.sources[2].1);
            *(if key == "neg_lo" { &mut signs.neg } else { &mut signs.abs }) = bits != 0;
        }
        _ => return None,
    }
    Some(())
}

/// LLVM widens one fp8 on gfx942 only with SDWA (`FeatureCvtFP8VOP1Bug`), and keeps the destination of most instructions
/// with long arrays apart from its sources.
fn is_unreliable(instruction: &Elementwise, encoding: Encoding, target: &Target) -> bool {
    let opcode = instruction.opcode;
    let has_bug = target.has(Features::GFX940) && !target.has(Features::GFX950) && encoding != Encoding::Sdwa;
    let takes_passes = match opcode.operation {
        ElementOperation::Convert { count, kind, .. } => {
            count > 2 && !kind.contains(Conversion::INTERLEAVED) || count == 2 && kind.contains(Conversion::STOCHASTIC)
        }
        operation => operation == ElementOperation::MaskedDistances,
    };
    has_bug && has_short_form(opcode) && opcode.result_width() == 32
        || takes_passes && instruction.reads().iter().any(|source| source.overlaps(instruction.destination))
}
