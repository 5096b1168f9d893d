//! Reads one statement.

use super::operands::{integer, register_half, source, split};
use super::{Parsed, control, invalid, unsupported};
use crate::{
    Destination, Encoding, Family, Features, Flag, Form, Instruction, Opcode, Operand, Part, Register, Rest, Statement,
    Target, Traits, Ty, nearest,
};

impl Statement {
    /// Reads a line without label or comment, and checks it against the operand rules.
    pub fn read(text: &str, target: &Target) -> Parsed<Statement> {
        if let Some((first, second)) = text.split_once("::") {
            let pair = [dual_half(first.trim(), target)?, dual_half(second.trim(), target)?];
            pair[0].pairs_with(&pair[1], target).map_err(invalid)?;
            return Ok(Statement::Dual(Box::new(pair)));
        }
        let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (mnemonic, operands) = (&mnemonic.to_ascii_lowercase(), operands.trim());
        match control::read(mnemonic, operands, target) {
            Some(statement) => statement,
            None if mnemonic.starts_with("v_swap_b") && target.has(Features::GFX9_UP) => swap(mnemonic, operands),
            None => instruction(mnemonic, operands, target).map(Statement::Alu),
        }
    }
}

fn dual_half(text: &str, target: &Target) -> Parsed<Instruction> {
    let rest = text.strip_prefix("v_dual_").ok_or_else(|| invalid("each half of a pair starts with `v_dual_`"))?;
    let (name, operands) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    instruction(&format!("v_{name}_e32"), operands, target)
}

fn swap(mnemonic: &str, operands: &str) -> Parsed<Statement> {
    match split(operands).into_iter().map(register_half).collect::<Parsed<Vec<_>>>()?[..] {
        [(a, a_half), (b, b_half)] if [a, b].iter().all(|r| r.is_vector() && r.count == 1) => {
            let halves = mnemonic.starts_with("v_swap_b16").then(|| [a_half, b_half].map(|half| half.unwrap_or(0)));
            Ok(Statement::Swap([a, b], halves))
        }
        _ => Err(invalid("a swap takes two vector registers")),
    }
}

fn unknown_mnemonic(name: &str, target: &Target) -> super::SyntaxError {
    if Opcode::is_spelled_anywhere(name) {
        return invalid(format!("{} does not have `{name}`", target.name()));
    }
    let known = Opcode::all().iter().filter(|opcode| opcode.exists_on(target)).map(|opcode| opcode.spelling(target));
    let hint = nearest(name, known).map_or(String::new(), |hint| format!("; did you mean `{hint}`?"));
    let prefixes = ["s_", "v_", "ds_", "flat_", "global_", "buffer_", "tbuffer_", "scratch_", "image_", "exp"];
    match prefixes.iter().any(|prefix| name.starts_with(prefix)) {
        true => unsupported(format!("the instruction `{name}` is not modelled{hint}")),
        false => invalid(format!("`{name}` is not an instruction{hint}")),
    }
}

fn instruction(mnemonic: &str, operands: &str, target: &Target) -> Parsed<Instruction> {
    let suffixes = [("_e32", Encoding::Short), ("_e64", Encoding::Long), ("_sdwa", Encoding::Sdwa)];
    let suffixed =
        suffixes.iter().find_map(|(suffix, encoding)| Some((mnemonic.strip_suffix(suffix)?, Some(*encoding))));
    let (name, mut encoding) = suffixed.unwrap_or((mnemonic, None));
    let opcode = Opcode::spelled(name, target).ok_or_else(|| unknown_mnemonic(name, target))?;
    let row = &opcode.row;
    let (modifiers, mut items): (Vec<_>, Vec<_>) = split(operands)
        .into_iter()
        .partition(|item| *item == "clamp" || item.split(['[', '(']).next().is_some_and(|head| head.contains(':')));
    let (writes_mask, reads_mask) = (row.writes == Some(Flag::Mask), row.reads == Some(Flag::Mask));
    let shown = row.sources.len() - usize::from(row.is(Traits::TIED));
    let expected = shown + [row.result.is_some(), writes_mask, reads_mask].iter().filter(|&&present| present).count();
    let vcc = if target.wave_size() == 64 { "vcc" } else { "vcc_lo" };
    if items.len() + 1 == expected && (row.is(Traits::IMPLICIT_VCC) || name == "v_cndmask_b32") {
        items.push(vcc);
    } else if items.len() + 1 == expected && row.result.is_none() && writes_mask {
        items.insert(0, vcc);
    }
    if items.len() != expected {
        return Err(invalid(format!("`{name}` takes {expected} operands, not {}", items.len())));
    }
    let mut form = Form::plain(opcode, target);
    let named_halves = form.names_halves(target);
    let check_half = |register: Option<Register>, ty: Ty, half: Option<u8>| match (
        named_halves && ty.width() == 16 && register.is_some_and(Register::is_vector),
        half,
    ) {
        (true, None) => Err(invalid("a 16-bit operand needs `.l` or `.h` with +real-true16")),
        (false, Some(_)) => Err(invalid("only a 16-bit operand takes `.l` or `.h`, and only with +real-true16")),
        _ => Ok(()),
    };
    let mut items = items.into_iter();
    let mut next = || items.next().unwrap_or_default();
    let mut destination = None;
    if let Some(ty) = row.result {
        let (register, half) = register_half(next())?;
        check_half(Some(register), ty, half)?;
        form.destination.part = half.map_or(form.destination.part, Part::Half);
        destination = Some(register);
    }
    let mask_out = writes_mask.then(|| register_half(next())).transpose()?.map(|(register, _)| register);
    let mut sources = smallvec::SmallVec::new();
    for (index, &ty) in row.sources[..shown].iter().enumerate() {
        let (operand, modifiers, half) = source(next(), ty)?;
        check_half(operand.register(), ty, half)?;
        form.sources[index] = modifiers;
        sources.push(match operand {
            Operand::Constant(bits @ 0x8000..=0xffff)
                if row.family == Family::ScalarImmediate && !row.is(Traits::UNSIGNED_IMMEDIATE) =>
            {
                Operand::Constant(bits | 0xffff_0000)
            }
            other => other,
        });
    }
    sources.extend(destination.filter(|_| row.is(Traits::TIED)).map(Operand::Register));
    let mask_in = reads_mask.then(|| source(next(), Ty::I32)).transpose()?.map(|(operand, ..)| operand);
    if modifiers.iter().any(|item| ["dst_", "src0_", "src1_"].iter().any(|prefix| item.starts_with(prefix))) {
        encoding = encoding.or(Some(Encoding::Sdwa));
    }
    read_modifiers(&mut form, &modifiers, encoding == Some(Encoding::Sdwa), target)?;
    if row.is(Traits::TIED) && form.destination.part == Part::Half(1) {
        form.sources[shown].part = Part::Half(1);
    }
    let instruction =
        Instruction { form, encoding: encoding.unwrap_or(Encoding::Short), destination, sources, mask_out, mask_in };
    match encoding {
        Some(_) => instruction.check(target).map(|()| instruction),
        None => instruction.encoded(target),
    }
    .map_err(|reason| invalid(format!("`{mnemonic}`: {reason}")))
}

pub(super) const PART_NAMES: [&str; 7] = ["DWORD", "WORD_0", "WORD_1", "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3"];
pub(super) const REST_NAMES: [(&str, Rest); 3] =
    [("UNUSED_PAD", Rest::Zero), ("UNUSED_SEXT", Rest::Sign), ("UNUSED_PRESERVE", Rest::Keep)];
pub(super) const SCALE_NAMES: [(&str, i8); 5] = [("mul:2", 1), ("mul:4", 2), ("div:2", -1), ("mul:1", 0), ("div:1", 0)];

fn read_modifiers(form: &mut Form, items: &[&str], sdwa: bool, target: &Target) -> Parsed<()> {
    let row = &form.opcode.row;
    let (count, mixed, packed) = (row.sources.len(), row.is(Traits::MIXED), row.family == Family::Vop3p);
    let mut written = Destination { part: Part::Whole, rest: Rest::Keep };
    let (mut low_halves, mut high_halves) = (0, if mixed { 0 } else { u8::MAX });
    for &item in items {
        let (key, value) = item.split_once(':').unwrap_or((item, ""));
        let malformed = || invalid(format!("`{item}` is not a modifier of this instruction"));
        let part = || {
            PART_NAMES
                .iter()
                .position(|name| *name == value)
                .map(|index| Part::ALL[index])
                .filter(|_| sdwa)
                .ok_or_else(malformed)
        };
        let bits = || {
            let digits =
                value.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).ok_or_else(malformed)?.split(',');
            let bit = |(digit, index): (&str, u8)| {
                ["0", "1"]
                    .iter()
                    .position(|known| *known == digit.trim())
                    .filter(|_| index < 4)
                    .map(|bit| (bit as u8) << index)
            };
            digits.zip(0..).map(bit).sum::<Option<u8>>().ok_or_else(malformed)
        };
        match key {
            "clamp" => form.clamp = true,
            "mul" | "div" => form.scale = SCALE_NAMES.iter().find(|(name, _)| *name == item).ok_or_else(malformed)?.1,
            "bitop3" => form.table = integer(value).and_then(|table| table.try_into().ok()).ok_or_else(malformed)?,
            "dst_sel" if row.result.is_some() => written.part = part()?,
            "dst_unused" if sdwa => {
                written.rest = REST_NAMES.iter().find(|(name, _)| *name == value).ok_or_else(malformed)?.1
            }
            "src0_sel" => form.sources[0].part = part()?,
            "src1_sel" if count > 1 => form.sources[1].part = part()?,
            "op_sel" if !sdwa && !row.is_scalar() => low_halves = bits()?,
            "op_sel_hi" if packed => high_halves = bits()?,
            "neg_lo" if row.is(Traits::SIGNEDNESS) => form.table = bits()?,
            "neg_lo" | "neg_hi" if packed => {
                let bits = bits()?;
                for (index, source) in form.sources[..count].iter_mut().enumerate() {
                    let flag = if key == "neg_lo" {
                        &mut source.neg
                    } else if mixed {
                        &mut source.abs
                    } else {
                        &mut source.neg_high
                    };
                    *flag |= bits >> index & 1 != 0;
                }
            }
            _ if ["quad_perm", "row_", "wave_", "dpp8", "bank_mask", "bound_ctrl"]
                .iter()
                .any(|dpp| key.starts_with(dpp)) =>
            {
                return Err(unsupported("DPP, which reads other lanes"));
            }
            _ => return Err(malformed()),
        }
    }
    for (index, (source, ty)) in form.sources.iter_mut().zip(row.sources).enumerate() {
        let (low, high) = (low_halves >> index & 1, high_halves >> index & 1 != 0);
        source.high_from_low = ty.is_packed() && !high;
        source.part = match source.part {
            _ if mixed => {
                if high {
                    Part::Half(low)
                } else {
                    Part::Whole
                }
            }
            _ if low == 1 => Part::Half(1),
            Part::Half(0) if ty.width() == 16 => Part::Whole,
            part => part,
        };
    }
    if !packed && low_halves >> count & 1 != 0 {
        form.destination.part = Part::Half(1);
    }
    if sdwa && written.part != Part::Whole {
        form.destination = written;
    } else if sdwa && form.destination.rest == Rest::Keep && target.has(Features::GFX10) {
        form.destination.rest = Rest::Unknown;
    }
    Ok(())
}
