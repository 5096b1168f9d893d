//! Reads the ALU instructions that need a whole wave: DPP, `v_cmpx`, and those with a derived source.

use super::error::{Parsed, invalid, unsupported};
use super::operands::{integer, split};
use crate::{
    Action, Dpp, DppControl, Encoding, Family, Features, Fetch, Flow, Instruction, Modifiers, Opcode, Register,
    Statement, Target, Traits, Ty, WaveAlu, WaveInstruction, op,
};
use std::ops::RangeInclusive;

/// Reads an instruction without DPP from its mnemonic and operands.
type PlainReader = fn(&str, &str, &Target) -> Parsed<Instruction>;

/// Each DPP control that takes a number, with its processors and its range.
type NumberedControl = (&'static str, Features, RangeInclusive<i64>, fn(i8) -> DppControl);
const NUMBERED_CONTROLS: [NumberedControl; 12] = [
    ("row_shl", Features::ANY, 1..=15, DppControl::RowShift),
    ("row_shr", Features::ANY, 1..=15, |lanes| DppControl::RowShift(-lanes)),
    ("row_ror", Features::ANY, 1..=15, |lanes| DppControl::RowRotate(-lanes)),
    ("wave_shl", Features::GFX8_9, 1..=1, DppControl::WaveShift),
    ("wave_shr", Features::GFX8_9, 1..=1, |lanes| DppControl::WaveShift(-lanes)),
    ("wave_rol", Features::GFX8_9, 1..=1, DppControl::WaveRotate),
    ("wave_ror", Features::GFX8_9, 1..=1, |lanes| DppControl::WaveRotate(-lanes)),
    ("row_bcast", Features::GFX8_9, 15..=15, |_| DppControl::Broadcast(16)),
    ("row_bcast", Features::GFX8_9, 31..=31, |_| DppControl::Broadcast(32)),
    ("row_share", Features::GFX10_UP, 0..=15, |place| DppControl::RowShare(place as u8)),
    ("row_newbcast", Features::GFX90A, 0..=15, |place| DppControl::RowShare(place as u8)),
    ("row_xmask", Features::GFX10_UP, 0..=15, |bits| DppControl::RowXor(bits as u8)),
];
const DPP_PREFIXES: [&str; 7] = ["quad_perm:", "row_", "wave_", "dpp8:", "bank_mask:", "bound_ctrl:", "fi:"];

fn is_dpp_modifier(item: &str) -> bool {
    DPP_PREFIXES.iter().any(|prefix| item.starts_with(prefix)) && (item.contains(':') || item.ends_with("_mirror"))
}

/// Reads any ALU instruction, and gives a plain statement if one lane can run it.
pub(super) fn read(mnemonic: &str, operands: &str, target: &Target, plain: PlainReader) -> Parsed<Statement> {
    let sets_exec = mnemonic.starts_with("v_cmpx_");
    let has_dpp = mnemonic.ends_with("_dpp")
        || DPP_PREFIXES.iter().any(|prefix| operands.contains(prefix))
            && split(operands).into_iter().any(is_dpp_modifier);
    let inner = |mnemonic: &str, operands: &str| match sets_exec {
        true => compare_to_exec(mnemonic, operands, target, plain),
        false => plain(mnemonic, operands, target),
    };
    let (mut instruction, dpp) = match has_dpp {
        true => with_dpp(mnemonic, operands, target, inner).map(|(instruction, dpp)| (instruction, Some(dpp)))?,
        false => (inner(mnemonic, operands)?, None),
    };
    if !sets_exec && !has_dpp && !instruction.reads().any(Register::is_derived) {
        return Ok(Statement::Alu(instruction));
    }
    let mask_registers = target.mask_registers();
    if sets_exec && target.has(Features::GFX10_UP) {
        instruction.mask_out = Some(Register::EXEC.spanning(mask_registers));
    }
    Ok(Statement::Wave(Box::new(WaveInstruction {
        text: format!("{mnemonic} {operands}"),
        bytes: instruction.bytes() + 4 * u32::from(has_dpp),
        flow: Flow::Next,
        action: Action::Alu(WaveAlu { instruction, dpp, sets_exec, mask_registers }),
    })))
}

/// The `v_cmp` that has the operands of this `v_cmpx`.
fn compare_to_exec(mnemonic: &str, operands: &str, target: &Target, plain: PlainReader) -> Parsed<Instruction> {
    let is_modifier =
        |item: &str| item == "clamp" || item.split(['[', '(']).next().is_some_and(|key| key.contains(':'));
    let names_mask = split(operands).into_iter().filter(|item| !is_modifier(item)).count() > 2;
    let compare = plain(&mnemonic.replacen("v_cmpx_", "v_cmp_", 1), operands, target).map_err(|mut error| {
        error.message = error.message.replace("`v_cmp_", "`v_cmpx_");
        error
    })?;
    match (target.has(Features::GFX10_UP), names_mask) {
        (true, true) => Err(invalid(format!("`{mnemonic}` takes 2 operands"))),
        (false, false) if compare.encoding != Encoding::Short => {
            Err(unsupported(format!("`{mnemonic}` without its mask")))
        }
        _ => Ok(compare),
    }
}

fn with_dpp(
    mnemonic: &str,
    operands: &str,
    target: &Target,
    inner: impl Fn(&str, &str) -> Parsed<Instruction>,
) -> Parsed<(Instruction, Dpp)> {
    let (modifiers, others): (Vec<_>, Vec<_>) = split(operands).into_iter().partition(|item| is_dpp_modifier(item));
    let long_name = mnemonic.strip_suffix("_e64_dpp");
    let name = long_name.or(mnemonic.strip_suffix("_dpp")).unwrap_or(mnemonic);
    if Opcode::spelled(name, target).is_some_and(|opcode| opcode.row.is(Traits::SMALL_FLOATS)) {
        return Err(unsupported("DPP on a conversion of small floats"));
    }
    let (mut dpp, operands) = (dpp(&modifiers, target)?, others.join(", "));
    let asks_for_short = long_name.is_none() && name != mnemonic;
    // Only the 64-bit encoding has `neg` and `abs` without DPP.
    let mut instruction = inner(&format!("{name}_e64"), &operands)
        .or_else(|error| inner(&format!("{name}_e32"), &operands).map_err(|_| error))?;
    let mut short = Instruction { encoding: Encoding::Short, ..instruction.clone() };
    if !matches!(dpp.control, DppControl::Octet(_)) {
        short.form.sources = short.form.sources.map(|source| Modifiers { neg: false, abs: false, ..source });
    }
    if long_name.is_none() && !operands.contains("op_sel") && short.check(target).is_ok() {
        instruction.encoding = Encoding::Short;
    } else if instruction.encoding == Encoding::Short || !target.has(Features::GFX11_UP) || asks_for_short {
        return Err(invalid(format!("`{name}` has no DPP form with these operands")));
    }
    let row = &instruction.form.opcode.row;
    let widens = row.result.is_some_and(|ty| ty.width() > 32) && row.sources.iter().all(|ty| ty.width() <= 32);
    if widens && !target.has(Features::GFX90A) {
        return Err(unsupported("DPP with a 64-bit result"));
    }
    check_dpp(&instruction, &dpp, target).map_err(|reason| invalid(format!("`{name}`: {reason}")))?;
    dpp.source = moved_source(&instruction, target);
    match instruction.sources[dpp.source].is_vector() {
        true => Ok((instruction, dpp)),
        false => Err(unsupported("DPP on a reversed opcode whose second source is a scalar")),
    }
}

/// The hardware exchanges the sources of these opcodes before DPP, though the manuals do not say so (LLVM pull request
/// 216835).
fn moved_source(instruction: &Instruction, target: &Target) -> usize {
    match instruction.form.opcode.id {
        op::v_subrev_u16 | op::v_subrev_u32 | op::v_subrev_co_u32 | op::v_subbrev_co_u32 => 1,
        op::v_lshlrev_b16
        | op::v_lshrrev_b16
        | op::v_ashrrev_i16
        | op::v_lshlrev_b32
        | op::v_lshrrev_b32
        | op::v_ashrrev_i32 => target.has(Features::GFX8_TO_10).into(),
        _ => 0,
    }
}

fn check_dpp(instruction: &Instruction, dpp: &Dpp, target: &Target) -> Result<(), &'static str> {
    let (opcode, row) = (instruction.form.opcode, &instruction.form.opcode.row);
    let is_wide = row.sources.iter().chain(&row.result).any(|ty| ty.width() > 32);
    let is_lacking = match opcode.id {
        op::v_mul_lo_u32 | op::v_mul_hi_u32 | op::v_mul_hi_i32 => true,
        op::v_fma_legacy_f32 | op::v_fmac_legacy_f32 | op::v_mac_legacy_f32 | op::v_div_fixup_f32 => true,
        op::v_pk_fmac_f16 => target.has(Features::GFX11_UP),
        _ if is_wide => !target.has(Features::GFX90A) || row.result.is_none(),
        _ if row.family == Family::Vop3p => {
            !(row.is(Traits::MIXED) || row.is(Traits::DOT_PRODUCT) && row.result == Some(Ty::F32))
        }
        _ if row.result.is_none() => !target.has(Features::GFX11_UP),
        _ => row.immediate.is_some() || row.is(Traits::SCALAR_RESULT | Traits::IMPLICIT_VCC | Traits::OPEN_FLAG),
    };
    // The processors with scalar floats are also those that take a scalar as the second source.
    let vector_sources = if target.has(Features::SCALAR_FLOAT) { 1 } else { 2 };
    match () {
        _ if is_lacking || row.is_scalar() => Err("the instruction has no DPP form"),
        _ if is_wide && !matches!(dpp.control, DppControl::RowShare(_)) => Err("64-bit DPP takes only `row_newbcast`"),
        _ if !instruction.literals().is_empty() => Err("DPP has no literal"),
        _ if !instruction.sources.iter().take(vector_sources).all(|source| source.is_vector()) => {
            Err("DPP needs a vector register there")
        }
        _ => Ok(()),
    }
}

fn dpp(modifiers: &[&str], target: &Target) -> Parsed<Dpp> {
    let Some((first, others)) = modifiers.split_first() else { return Err(invalid("DPP needs a pattern of lanes")) };
    let control = control(first, target)?;
    let is_octet = matches!(control, DppControl::Octet(_));
    let fetch = Fetch { reads_inactive: false, fills_zero: is_octet };
    let mut dpp = Dpp { source: 0, control, row_mask: 15, bank_mask: 15, fetch };
    for (position, item) in others.iter().enumerate() {
        let (key, value) = item.split_once(':').unwrap_or((item, ""));
        let value = integer(value).ok_or_else(|| unsupported(format!("the modifier `{item}`")))?;
        match (key, value) {
            _ if others[..position].iter().any(|earlier| earlier.starts_with(key)) => {
                return Err(invalid(format!("`{key}` is given twice")));
            }
            ("row_mask", 0..16) if !is_octet => dpp.row_mask = value as u8,
            ("bank_mask", 0..16) if !is_octet => dpp.bank_mask = value as u8,
            // Before gfx11 the assembler sets the bit for `bound_ctrl:0` too.
            ("bound_ctrl", 0 | 1) if !is_octet => dpp.fetch.fills_zero = value == 1 || !target.has(Features::GFX11_UP),
            ("fi", 0 | 1) if target.has(Features::GFX10_UP) => dpp.fetch.reads_inactive = value == 1,
            _ => return Err(invalid(format!("`{item}` is not a modifier of this instruction"))),
        }
    }
    Ok(dpp)
}

fn control(item: &str, target: &Target) -> Parsed<DppControl> {
    let (key, value) = item.split_once(':').unwrap_or((item, ""));
    let control = match (key, value) {
        ("row_mirror", "") => Some(DppControl::RowXor(15)),
        ("row_half_mirror", "") => Some(DppControl::RowXor(7)),
        ("quad_perm", _) => places(value).map(DppControl::Quad),
        ("dpp8", _) if target.has(Features::GFX10_UP) => places(value).map(DppControl::Octet),
        _ => integer(value).and_then(|number| {
            let fits =
                |(name, on, range, _): &NumberedControl| *name == key && target.has(*on) && range.contains(&number);
            NUMBERED_CONTROLS.into_iter().find(fits).map(|(.., control)| control(number as i8))
        }),
    };
    control.ok_or_else(|| invalid(format!("`{item}` is not a DPP pattern of {}", target.name())))
}

/// A list of `N` places in a group of `N` lanes.
fn places<const N: usize>(text: &str) -> Option<[u8; N]> {
    let place =
        |text: &str| integer(text.trim()).filter(|place| (0..N as i64).contains(place)).map(|place| place as u8);
    text.strip_prefix('[')?.strip_suffix(']')?.split(',').map(place).collect::<Option<Vec<_>>>()?.try_into().ok()
}
