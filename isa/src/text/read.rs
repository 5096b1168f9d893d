//! Reads one statement.

use super::error::{Parsed, SyntaxError, invalid, unsupported};
use super::modifiers::{self, NamedHalves};
use super::operands::{Source, first_word, integer, register_half, source, split};
use super::{control, wave_alu};
use crate::{
    Encoding, EncodingError, Family, Features, Flag, Form, Instruction, Modifiers, Opcode, Operand, Part, Register,
    Statement, Target, Traits, Ty, op, suggestion,
};
use smallvec::SmallVec;

const UNCONFIRMED: EncodingError = EncodingError::UNCONFIRMED;

impl Statement {
    /// Reads a line without label or comment, and checks it against the operand rules.
    pub fn read(text: &str, target: &Target) -> Result<Statement, SyntaxError> {
        statement(text, target).map_err(|error| with_suggestion(error, target))
    }
}

pub(super) fn statement(text: &str, target: &Target) -> Parsed<Statement> {
    if let Some((first, second)) = text.split_once("::") {
        let pair = [dual_half(first.trim(), target)?, dual_half(second.trim(), target)?];
        pair[0].pairs_with(&pair[1], target).map_err(|error| invalid(error.to_string()))?;
        if let Some(register) = pair.iter().flat_map(Instruction::reads).find(|register| register.is_derived()) {
            return Err(unsupported(format!("the special register `{register}` in a pair")));
        }
        return Ok(Statement::Dual(Box::new(pair)));
    }
    let (mnemonic, operands) = first_word(text);
    let mnemonic = &mnemonic.to_ascii_lowercase();
    match control::read(mnemonic, operands, target).or_else(|| super::matrix::read(mnemonic, operands, target)) {
        Some(statement) => statement,
        None if mnemonic.starts_with("v_swap_b") && target.has(Features::GFX9_UP) => swap(mnemonic, operands),
        None => super::elementwise::read(mnemonic, operands, target)
            .unwrap_or_else(|| wave_alu::read(mnemonic, operands, target, instruction)),
    }
}

/// Adds the nearest mnemonic that the processor has to the error for an unknown one.
pub fn with_suggestion(mut error: SyntaxError, target: &Target) -> SyntaxError {
    if let Some(mnemonic) = error.unknown_mnemonic.take() {
        let present = Opcode::all().iter().filter(|opcode| opcode.exists_on(target));
        error.message += &suggestion(&mnemonic, present.map(|opcode| opcode.spelling(target)));
    }
    error
}

fn lane_mask(text: &str) -> Parsed<Register> {
    text.parse::<Register>().map_err(|error| invalid(error.to_string()))
}

fn dual_half(text: &str, target: &Target) -> Parsed<Instruction> {
    let rest = text.strip_prefix("v_dual_").ok_or_else(|| invalid("each half of a pair starts with `v_dual_`"))?;
    let (name, operands) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    if name.starts_with("dot2acc") && (name.ends_with("bf16") || target.has(Features::GFX12)) {
        return Err(unsupported(format!("`v_dual_{name}`, which exists only as half of a pair")));
    }
    instruction(&format!("v_{name}_e32"), operands, target)
}

fn swap(mnemonic: &str, operands: &str) -> Parsed<Statement> {
    match split(operands).into_iter().map(register_half).collect::<Parsed<Vec<_>>>()?[..] {
        [(a, a_half), (b, b_half)] if [a, b].iter().all(|r| r.is_vector() && !r.is_accumulator() && r.count == 1) => {
            let halves = mnemonic.starts_with("v_swap_b16").then(|| [a_half, b_half].map(|half| half.unwrap_or(0)));
            Ok(Statement::Swap([a, b], halves))
        }
        _ => Err(invalid("a swap takes two vector registers")),
    }
}

fn unknown_mnemonic(name: &str, target: &Target) -> SyntaxError {
    if Opcode::is_spelled_anywhere(name) {
        return invalid(format!("{} does not have `{name}`", target.name()));
    }
    let prefixes = ["s_", "v_", "ds_", "flat_", "global_", "buffer_", "tbuffer_", "scratch_", "image_", "exp"];
    let error = match prefixes.iter().any(|prefix| name.starts_with(prefix)) {
        true => unsupported(format!("the instruction `{name}` is not modelled")),
        false => invalid(format!("`{name}` is not an instruction")),
    };
    SyntaxError { unknown_mnemonic: Some(name.into()), ..error }
}

fn instruction(mnemonic: &str, operands: &str, target: &Target) -> Parsed<Instruction> {
    let suffixes = [("_e32", Encoding::Short), ("_e64", Encoding::Long), ("_sdwa", Encoding::Sdwa)];
    let suffixed =
        suffixes.iter().find_map(|(suffix, encoding)| Some((mnemonic.strip_suffix(suffix)?, Some(*encoding))));
    let (name, suffix) = suffixed.unwrap_or((mnemonic, None));
    let opcode = Opcode::spelled(name, target).ok_or_else(|| unknown_mnemonic(name, target))?;
    let (modifiers, items): (Vec<_>, Vec<_>) = split(operands)
        .into_iter()
        .partition(|item| *item == "clamp" || item.split(['[', '(']).next().is_some_and(|head| head.contains(':')));
    let has = |prefix: &str| modifiers.iter().any(|item| item.starts_with(prefix));
    let selects = has("dst_") || has("src0_") || has("src1_");
    let is_long = has("op_sel") || has("byte_sel");
    let encoding = suffix.or(selects.then_some(Encoding::Sdwa)).or(is_long.then_some(Encoding::Long));
    let opcode = if encoding == Some(Encoding::Sdwa) { opcode.with_sdwa(target) } else { opcode };
    let text = Text { name, items: with_implied_mask(items, opcode, name, target)?, modifiers, target };
    match text.read(opcode, encoding) {
        // SDWA has its own defaults for what is not written.
        Ok(Instruction { encoding: Encoding::Sdwa, .. }) if encoding.is_none() => {
            text.read(opcode, Some(Encoding::Sdwa))
        }
        // The assembler gives `v_pk_fmac_f16` every VOP2 modifier, whatever that may do to a packed value.
        Err(_) if opcode.id == op::v_pk_fmac_f16 && target.has(Features::GFX9) => Err(refused(name, UNCONFIRMED)),
        read => read,
    }
}

fn refused(name: &str, reason: EncodingError) -> SyntaxError {
    SyntaxError { unsupported: reason == UNCONFIRMED, ..invalid(format!("`{name}`: {reason}")) }
}

/// All the operands, with VCC where assembly may or must leave it out.
fn with_implied_mask<'t>(
    mut items: Vec<&'t str>,
    opcode: &Opcode,
    name: &str,
    target: &Target,
) -> Parsed<Vec<&'t str>> {
    let row = &opcode.row;
    let (writes_mask, hidden) = (row.writes == Some(Flag::Mask), row.is(Traits::IMPLICIT_VCC));
    let others = [row.result.is_some(), writes_mask, row.reads == Some(Flag::Mask) && !hidden];
    let expected =
        row.sources.len() - usize::from(row.is(Traits::TIED)) + others.iter().filter(|&&shown| shown).count();
    let vcc = if target.wave_size() == 64 { "vcc" } else { "vcc_lo" };
    if items.len() + 1 == expected && opcode.id == op::v_cndmask_b32 {
        items.push(vcc);
    } else if items.len() + 1 == expected && row.result.is_none() && writes_mask {
        items.insert(0, vcc);
    }
    if items.len() != expected {
        return Err(invalid(format!("`{name}` takes {expected} operands, not {}", items.len())));
    }
    items.extend(hidden.then_some(vcc));
    Ok(items)
}

/// An instruction cut into its words.
struct Text<'t> {
    name: &'t str,
    items: Vec<&'t str>,
    modifiers: Vec<&'t str>,
    target: &'t Target,
}

impl Text<'_> {
    fn read(&self, opcode: &'static Opcode, encoding: Option<Encoding>) -> Parsed<Instruction> {
        let (row, target) = (&opcode.row, self.target);
        let mut form = Form::plain(opcode, target);
        let mut items = self.items.iter().copied();
        let mut next = || items.next().unwrap_or_default();
        let (mut destination, mut named) = (None, NamedHalves::default());
        if let Some(ty) = row.result {
            let (register, half) = register_half(next())?;
            self.check_half(&form, Operand::Register(register), ty, half)?;
            form.destination.part = half.map_or(form.destination.part, Part::Half);
            (destination, named[row.sources.len()]) = (Some(register), half);
        }
        let mask_out = (row.writes == Some(Flag::Mask)).then(|| lane_mask(next())).transpose()?;
        let mut sources = SmallVec::new();
        for (index, half) in named[..row.sources.len() - usize::from(row.is(Traits::TIED))].iter_mut().enumerate() {
            let operand;
            (operand, form.sources[index], *half) = self.source(&form, index, next(), encoding)?;
            sources.push(operand);
        }
        let tied = sources.len();
        sources.extend(destination.filter(|_| row.is(Traits::TIED)).map(Operand::Register));
        let mask_in = (row.reads == Some(Flag::Mask)).then(|| lane_mask(next())).transpose()?;
        modifiers::read(&mut form, &self.modifiers, named, encoding, target)?;
        if row.is(Traits::TIED) && form.destination.part == Part::Half(1) {
            form.sources[tied].part = Part::Half(1);
        }
        for (index, operand) in sources.iter_mut().enumerate() {
            if let (Operand::Constant(bits), Ty::F32, true) =
                (operand, form.constant_type(index), row.is(Traits::MIXED))
            {
                *bits = widened(*bits).ok_or_else(|| refused(self.name, UNCONFIRMED))?;
            }
        }
        let (mask_in, first) = (mask_in.map(Operand::Register), encoding.unwrap_or(Encoding::Short));
        // llc selects halves for a dot product. Such a line is read, though no instruction is ever built that way.
        let selections = form.sources;
        let takes_halves = row.is(Traits::DOT_PRODUCT) && row.family == Family::Vop3p && !target.has(Features::GFX940);
        for (source, ty) in form.sources.iter_mut().zip(row.sources) {
            if ty.is_packed() && takes_halves {
                (source.part, source.high_from_low) = (Part::Whole, false);
            }
        }
        let instruction = Instruction { form, encoding: first, destination, sources, mask_out, mask_in };
        match encoding {
            Some(_) => instruction.check(target).map(|()| instruction),
            None => instruction.encoded(target),
        }
        .map(|checked| Instruction { form: Form { sources: selections, ..checked.form }, ..checked })
        .map_err(|reason| refused(self.name, reason))
    }

    fn source(&self, form: &Form, index: usize, text: &str, encoding: Option<Encoding>) -> Parsed<Source> {
        let (row, unconfirmed) = (&form.opcode.row, || Err(refused(self.name, UNCONFIRMED)));
        if row.family == Family::ScalarImmediate && row.immediate == Some(index) {
            let least = if row.is(Traits::UNSIGNED_IMMEDIATE) { 0 } else { i16::MIN.into() };
            let value = integer(text).filter(|value| (least..=0xffff).contains(value));
            let value = value.ok_or_else(|| invalid(format!("`{text}` is not a 16-bit immediate")))?;
            let bits = if least == 0 { value as u32 } else { value as i16 as u32 };
            return Ok((Operand::Constant(bits.into()), Modifiers::default(), None));
        }
        // The assembler reads a constant of a mixed-precision opcode as an f16 before it sees `op_sel_hi`.
        let ty = if row.is(Traits::MIXED) { Ty::F16 } else { form.constant_type(index) };
        let is_wide = row.is_scalar() || row.result.is_none() && self.target.has(Features::GFX8_TO_10);
        let (mut operand, modifiers, half) = match source(text, ty) {
            // The assembler takes 32 bits for some 16-bit operands beside an f16.
            Err(error) if ty == Ty::I16 && row.sources[0] == Ty::F16 => match source(text, Ty::I32) {
                Ok((Operand::Constant(bits @ 0xffff_8000..0xffff_fff0), modifiers, _)) if is_wide => {
                    (Operand::Constant(bits & 0xffff), modifiers, None)
                }
                Ok(_) => return unconfirmed(),
                Err(_) => return Err(error),
            },
            Err(_) if ty.is_packed() && ty.width() == 64 && source(text, Ty::F64).is_ok() => return unconfirmed(),
            read => read?,
        };
        let names_amount = index == 2 && row.is(Traits::HALF_AMOUNT) && half.is_some();
        let named_type = if names_amount { Ty::I16 } else { form.named_type(index, self.target) };
        self.check_half(form, operand, named_type, half)?;
        let signed = modifiers.neg || modifiers.abs;
        if signed && row.family == Family::Vop3p && !row.is(Traits::MIXED) {
            return Err(invalid("a packed source is negated with `neg_lo` and `neg_hi`"));
        }
        if let Operand::Constant(bits) = &mut operand {
            // Where a 32-bit encoding may be meant, the assembler folds the sign into the constant.
            let short = matches!(form.opcode.family(self.target), Family::Short | Family::Scalar);
            let folded = signed && short && matches!(encoding, None | Some(Encoding::Short));
            // The assembler encodes a float literal of a scalar f16 opcode as an f32.
            let as_single = row.is_scalar() && ty == Ty::F16 && integer(text).is_none() && !ty.is_inline(*bits);
            let wide_amount =
                index == 2 && row.is(Traits::HALF_AMOUNT) && integer(text).is_some_and(|amount| amount > 0xffff);
            // The assembler counts two spellings of one literal, such as -17 and 0xffffffef, as two literals.
            let respelled = |other: &&str| {
                let literal = integer(other).filter(|value| !(-16..=64).contains(value));
                literal.zip(integer(text)).is_some_and(|(a, b)| a != b && a as i32 == b as i32)
            };
            if folded || as_single || wide_amount || !ty.is_inline(*bits) && self.items.iter().any(respelled) {
                return unconfirmed();
            }
            if row.immediate == Some(index) && ty.width() == 16 {
                *bits &= 0xffff;
            }
        }
        Ok((operand, modifiers, half))
    }

    fn check_half(&self, form: &Form, operand: Operand, ty: Ty, half: Option<u8>) -> Parsed<()> {
        match (form.names_halves(self.target) && ty.width() == 16 && operand.is_vector(), half) {
            // The assembler lets some of these through, as if true16 were off.
            (true, None) => Err(unsupported("a 16-bit operand without `.l` or `.h`, which needs -real-true16")),
            (false, Some(_)) => Err(invalid("only a 16-bit operand takes `.l` or `.h`, and only with +real-true16")),
            _ => Ok(()),
        }
    }
}

/// The f32 inline constant that has the encoding of this f16 one.
fn widened(half: u64) -> Option<u64> {
    Ty::F16.inline_constants().zip(Ty::F32.inline_constants()).find(|(bits, _)| *bits == half).map(|(_, single)| single)
}
