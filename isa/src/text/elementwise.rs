//! Reads the conversions and sums whose operands are arrays.

use super::error::{Parsed, invalid, unsupported};
use super::modifiers::bit_list;
use super::operands::{integer, register_half, source, split};
use crate::encoding::check_register;
use crate::{
    Action, Conversion, ElementOpcode, ElementOperation, Elementwise, Features, Flow, Operand, Register, Statement,
    Target, WaveInstruction,
};

/// `None` if the mnemonic is not that of an [`ElementOpcode`].
pub(super) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<Statement>> {
    if !["v_cvt_", "v_dot4_f32_", "v_mqsad_"].iter().any(|prefix| mnemonic.starts_with(prefix)) {
        return None;
    }
    let suffix = ["_e32", "_e64", "_sdwa"].into_iter().find(|suffix| mnemonic.ends_with(suffix)).unwrap_or("");
    let opcode = ElementOpcode::named(mnemonic.strip_suffix(suffix)?)?;
    let read = match suffix {
        "" | "_e64" => instruction(opcode, operands, target),
        _ => Err(invalid(format!("`{}` has only the 64-bit encoding", opcode.name))),
    };
    Some(read.map(|(instruction, bytes)| {
        let (text, action) = (format!("{mnemonic} {operands}"), Action::Elementwise(Box::new(instruction)));
        Statement::Wave(Box::new(WaveInstruction { text, bytes, flow: Flow::Next, action }))
    }))
}

/// The instruction and its size.
fn instruction(opcode: &'static ElementOpcode, operands: &str, target: &Target) -> Parsed<(Elementwise, u32)> {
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
    check(destination, half, opcode.result_width(), true, target)?;
    let mut instruction =
        Elementwise { opcode, destination, sources: Default::default(), result_offset: 0, is_unreliable: false };
    let mut literals = Vec::new();
    for (text, &(width, ty)) in items[1..].iter().zip(&shapes) {
        let (operand, signs, half) = source(text, ty)?;
        let is_one_float = ty.format().is_some_and(|format| format.width() == width);
        if signs.sext || (signs.neg || signs.abs) && !is_one_float {
            return Err(unsupported(format!("the modifier in `{text}`")));
        }
        let is_array = width > ty.width().max(32);
        match operand {
            Operand::Register(register) => check(register, half, width, is_array, target)?,
            Operand::Constant(_) if is_array => {
                return Err(invalid(format!("`{text}` is not a range of vector registers")));
            }
            Operand::Constant(bits) if !ty.is_inline(bits) && !literals.contains(&bits) => literals.push(bits),
            Operand::Constant(_) => {}
        }
        instruction.sources.push((operand, signs));
    }
    if literals.len() > usize::from(target.has(Features::GFX10_UP)) {
        return Err(invalid(format!("`{name}` has no such encoding with these operands")));
    }
    for item in modifiers {
        modify(&mut instruction, item, target).ok_or_else(|| unsupported(format!("`{item}` on `{name}`")))?;
    }
    instruction.is_unreliable = is_unreliable(&instruction);
    Ok((instruction, 8 + 4 * literals.len() as u32))
}

/// Checks a register of which `width` bits are used.
fn check(register: Register, half: Option<u8>, width: u32, needs_vector: bool, target: &Target) -> Parsed<()> {
    if register.is_derived() {
        return Err(unsupported(format!("the special register `{register}` in a conversion")));
    }
    if needs_vector && !register.is_vector() {
        return Err(invalid(format!("`{register}` is not a vector register")));
    }
    if half.is_some() {
        return Err(invalid("only a 16-bit operand takes `.l` or `.h`, and only with +real-true16"));
    }
    check_register(register, width.div_ceil(32) as u8, target).map_err(|reason| invalid(reason.to_string()))
}

/// Applies a modifier. `None` if no source gives it a meaning here.
fn modify(instruction: &mut Elementwise, item: &str, target: &Target) -> Option<()> {
    let (opcode, (key, value)) = (instruction.opcode, item.split_once(':')?);
    let (written, is_gfx12) = (opcode.result_width(), target.has(Features::GFX12));
    match key {
        "byte_sel" if is_gfx12 && written == 8 => {
            instruction.result_offset = 8 * integer(value).filter(|byte| (0..4).contains(byte))? as u32;
        }
        "op_sel" if !(is_gfx12 && written == 8) => {
            // The last bit picks the result's half, and the last two its byte.
            let (bits, result_at) =
                (u32::from(bit_list(value)?), if written == 8 { 2 } else { opcode.sources().len() });
            let result = if written < 32 { (bits >> result_at) % (32 / written) } else { 0 };
            (bits == result << result_at).then_some(())?;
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

/// LLVM keeps the destination of most instructions with long arrays apart from its sources.
fn is_unreliable(instruction: &Elementwise) -> bool {
    let takes_passes = match instruction.opcode.operation {
        ElementOperation::Convert { count, kind, .. } => {
            count > 2 && !kind.contains(Conversion::INTERLEAVED) || count == 2 && kind.contains(Conversion::STOCHASTIC)
        }
        operation => operation == ElementOperation::MaskedDistances,
    };
    takes_passes && instruction.reads().iter().any(|source| source.overlaps(instruction.destination))
}
