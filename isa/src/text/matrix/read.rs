//! Reads the operands and modifiers of a matrix instruction.

use super::names::{Name, name};
use crate::text::error::{Parsed, invalid};
use crate::text::memory::{data_registers, registers};
use crate::text::modifiers::bit_list;
use crate::text::operands::{integer, source, split};
use crate::{Action, Element, Features, Flow, Matrix, MatrixClass, Operand, Statement, Target, Ty, WaveInstruction};

/// The types that `cbsz` and `blgp` choose in an `f8f6f4` instruction.
const SMALL_FLOATS: [Element; 5] = [Element::Fp8, Element::Bf8, Element::Fp6, Element::Bf6, Element::Fp4];

/// `None` if the processor has no matrix instruction of this name.
pub(in crate::text) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<Statement>> {
    let name = name(mnemonic, target)?;
    Some(matrix(&name, &split(operands), target).map(|matrix| {
        Statement::Wave(Box::new(WaveInstruction {
            text: format!("{mnemonic} {operands}"),
            bytes: if name.is_scaled { 16 } else { 8 },
            flow: Flow::Next,
            action: Action::Matrix(Box::new(matrix)),
        }))
    }))
}

/// The value of each modifier, or zero. A list has its first entry in the lowest bit.
#[derive(Default)]
struct Fields {
    cbsz: u32,
    abid: u32,
    blgp: u32,
    neg_lo: u32,
    neg_hi: u32,
    op_sel: u32,
    op_sel_hi: u32,
    index_key: u32,
    clamp: bool,
}

fn fields(name: &Name, items: &[&str], target: &Target) -> Parsed<Fields> {
    let (is_wmma, input) = (target.has(Features::GFX11_UP), name.inputs.map(|[a, _]| a));
    let (is_integer, is_half) = (matches!(input, Some(Element::Integer { .. })), input.is_some_and(|a| a.bits() == 16));
    let negates = input == Some(Element::F64) && target.has(Features::GFX940);
    // The bits of `neg_lo` and `neg_hi` that may be set for A and B, and for C.
    let of_factors = |is_allowed: bool| if is_allowed { 3 } else { 0 };
    let of_addend = if is_integer || name.is_sparse { 0 } else { 4 };
    // Each lane has two bits for each element of A that it holds, and it holds at least one register of them.
    let held = (name.rows * name.depth / 2 / target.wave_size()).max(32_u32.div_ceil(input.map_or(8, Element::bits)));
    let index_sets = 32 / (2 * held);
    let mut fields = Fields::default();
    for &item in items {
        let (key, value) = item.split_once(':').unwrap_or((item, ""));
        let malformed = || invalid(format!("`{item}` is not a modifier of this instruction"));
        let below = |end: u32| {
            integer(value)
                .filter(|number| (0..end.into()).contains(number))
                .map(|number| number as u32)
                .ok_or_else(malformed)
        };
        let among =
            |allowed: u32| bit_list(value).map(u32::from).filter(|bits| bits & !allowed == 0).ok_or_else(malformed);
        let choices = if input.is_some() { 8 } else { SMALL_FLOATS.len() as u32 };
        match key {
            "cbsz" if !is_wmma => fields.cbsz = below(choices)?,
            "abid" if !is_wmma && input.is_some() => fields.abid = below(16)?,
            "blgp" if !is_wmma && !name.is_sparse && !negates => fields.blgp = below(choices)?,
            "neg" if negates => {
                let bits = among(7)?;
                (fields.neg_lo, fields.neg_hi) = (bits, bits & 3);
            }
            "neg_lo" if is_wmma => fields.neg_lo = among(of_factors(is_half || is_integer) | of_addend)?,
            "neg_hi" if is_wmma && !is_integer => fields.neg_hi = among(of_factors(is_half) | of_addend)?,
            "op_sel" if target.has(Features::GFX11) && name.output.bits() == 16 => fields.op_sel = among(4)?,
            "op_sel" if name.is_scaled => fields.op_sel = among(3)?,
            "op_sel_hi" if name.is_scaled => fields.op_sel_hi = among(3)?,
            "index_key" if is_wmma && name.is_sparse && index_sets > 1 => fields.index_key = below(index_sets)?,
            "clamp" if is_wmma && is_integer && item == key => fields.clamp = true,
            _ => return Err(malformed()),
        }
    }
    Ok(fields)
}

fn class_and_passes(name: &Name, inputs: [Element; 2], target: &Target) -> (MatrixClass, u32) {
    let (is_gfx940, full) = (target.has(Features::GFX940), name.rows / 2);
    match inputs[0] {
        _ if target.has(Features::GFX11_UP) => (MatrixClass::Wmma, 0),
        Element::F64 if name.rows == 4 => (MatrixClass::Dgemm, 4),
        Element::F64 => (MatrixClass::Dgemm, if target.has(Features::GFX950) { 16 } else { 8 }),
        Element::F32 if is_gfx940 => (MatrixClass::Sgemm, full),
        _ if name.inputs.is_none() && inputs.iter().any(|input| input.bits() == 8) => (MatrixClass::Xdl, full),
        _ => (MatrixClass::Xdl, if is_gfx940 && name.blocks == 1 { full / 2 } else { full }),
    }
}

/// An inline constant of this type, if the text is a number.
fn constant(text: &str, ty: Ty) -> Parsed<Option<Operand>> {
    match text
        .starts_with(|first: char| first.is_ascii_digit() || first == '-')
        .then(|| source(text, ty))
        .transpose()?
    {
        Some((Operand::Constant(bits), modifiers, _)) if ty.is_inline(bits) && modifiers == Default::default() => {
            Ok(Some(Operand::Constant(bits)))
        }
        Some(_) => Err(invalid(format!("`{text}` is not an inline constant"))),
        None => Ok(None),
    }
}

fn matrix(name: &Name, items: &[&str], target: &Target) -> Parsed<Matrix> {
    let count = if name.is_scaled { 6 } else { 4 };
    let (operands, modifiers) =
        items.split_at_checked(count).ok_or_else(|| invalid(format!("this instruction takes {count} operands")))?;
    let fields = fields(name, modifiers, target)?;
    let bit = |bits: u32, index: usize| bits >> index & 1 != 0;
    let inputs = name.inputs.unwrap_or_else(|| [fields.cbsz, fields.blgp].map(|choice| SMALL_FLOATS[choice as usize]));
    // `neg_lo` makes an integer signed.
    let inputs = [0, 1].map(|index| match inputs[index] {
        Element::Integer { bits, signed } => Element::Integer { bits, signed: signed || bit(fields.neg_lo, index) },
        float => float,
    });
    let (is_gfx11, is_mfma) = (target.has(Features::GFX11), target.has(Features::GFX9));
    let factor = |index: usize| {
        let columns = name.depth >> u32::from(name.is_sparse && index == 0);
        // On gfx11, each 16 lanes hold all of A and B.
        let lanes = if is_gfx11 { 16 } else { target.wave_size() };
        let words = (name.rows * columns * name.blocks * inputs[index].bits()).div_ceil(32 * lanes);
        data_registers(operands[1 + index], words, is_mfma, target)
    };
    let slot = if is_gfx11 { 32 } else { name.output.bits() };
    let words = name.rows * name.rows * name.blocks * slot / (32 * target.wave_size());
    let destination = data_registers(operands[0], words, is_mfma, target)?;
    let ty = match name.output {
        Element::F64 => Ty::F64,
        Element::F32 => Ty::F32,
        Element::F16 => Ty::F16,
        Element::Bf16 => Ty::Bf16,
        _ => Ty::I32,
    };
    let addend = match name.is_sparse {
        true => Operand::Register(destination),
        false => constant(operands[3], ty)?
            .map_or_else(|| data_registers(operands[3], words, is_mfma, target).map(Operand::Register), Ok)?,
    };
    let is_first = is_mfma && !target.has(Features::GFX90A);
    let fits = match addend {
        Operand::Register(c) => {
            let is_misplaced =
                is_mfma && name.inputs.is_some() && words > 4 && c != destination && c.overlaps(destination);
            c.is_accumulator() == destination.is_accumulator() && !is_misplaced
        }
        Operand::Constant(_) => !is_first && !is_gfx11,
    };
    if !fits || is_first && !destination.is_accumulator() {
        return Err(invalid(format!("`{}` and `{}` cannot be the result and the addend", operands[0], operands[3])));
    }
    let scale = |index: usize| {
        let byte = u32::from(bit(fields.op_sel, index)) + 2 * u32::from(bit(fields.op_sel_hi, index));
        registers(operands[4 + index], true, 1, target).map(|register| (register, byte))
    };
    let index_set = if fields.cbsz == 0 { fields.abid | fields.index_key } else { 0 };
    let is_dense = name.inputs.is_some() && !name.is_sparse;
    let is_float = !matches!(name.output, Element::Integer { .. });
    let (class, passes) = class_and_passes(name, inputs, target);
    Ok(Matrix {
        class,
        passes,
        rows: name.rows,
        depth: name.depth,
        blocks: name.blocks,
        inputs,
        output: name.output,
        destination,
        factors: [factor(0)?, factor(1)?],
        addend,
        indices: name
            .is_sparse
            .then(|| registers(operands[3], true, 1, target))
            .transpose()?
            .map(|indices| (indices, index_set)),
        scales: if name.is_scaled { Some([scale(0)?, scale(1)?]) } else { None },
        broadcast: if is_dense { (fields.cbsz, fields.abid) } else { (0, 0) },
        lane_pattern: if is_dense { fields.blgp } else { 0 },
        negated: [0, 1].map(|index| [fields.neg_lo, fields.neg_hi].map(|bits| is_float && bit(bits, index))),
        negates_addend: bit(fields.neg_lo, 2),
        takes_magnitude: bit(fields.neg_hi, 2),
        clamp: fields.clamp,
        half: (is_gfx11 && name.output.bits() == 16).then_some(bit(fields.op_sel, 2).into()),
    })
}
