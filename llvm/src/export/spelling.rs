//! LLVM 22's name for an instruction, and its list of operands. MIR and TableGen share both, so that llc's
//! verifier tests what the patterns say.

use crate::export::ExportError;
use crate::pseudo::{ABS_OR_NEG_HI, NEG, OP_SEL_0, OP_SEL_1, SEXT, has_halves, stem};
use lanesmith_isa::{Destination, Encoding, Family, Features, Flag, Form, Part, Rest, Row, Target, Traits, Ty, op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Source(usize),
    /// The carry or condition that is read.
    Mask,
    /// The destination's old content.
    Old,
    /// A field with its name and value.
    Field(&'static str, u32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spelling {
    pub name: String,
    /// The operands after the results.
    pub slots: Vec<Slot>,
    /// Whether its 16-bit operands are halves of registers.
    pub names_halves: bool,
}

impl Spelling {
    /// Whether this source is a half register.
    pub fn reads_half(&self, row: &Row, index: usize) -> bool {
        self.names_halves && (row.sources[index].width() == 16 || row.is(Traits::HALF_AMOUNT) && index == 2)
    }
}

const MODIFIERS: [&str; 3] = ["src0_modifiers", "src1_modifiers", "src2_modifiers"];

fn is_float(ty: &Ty) -> bool {
    ty.format().is_some()
}

fn with_modifiers(count: usize, bits: impl Fn(usize) -> Option<u32>) -> Vec<Slot> {
    let both = |index: usize| {
        bits(index).map(|bits| Slot::Field(MODIFIERS[index], bits)).into_iter().chain([Slot::Source(index)])
    };
    (0..count).flat_map(both).collect()
}

fn signs(form: &Form, index: usize) -> u32 {
    let source = form.sources[index];
    NEG * u32::from(source.neg)
        + ABS_OR_NEG_HI * u32::from(source.abs || source.neg_high)
        + SEXT * u32::from(source.sext)
}

fn omod(form: &Form) -> Slot {
    Slot::Field("omod", if form.scale < 0 { 3 } else { form.scale as u32 })
}

fn packed(form: &Form) -> Vec<Slot> {
    let (row, clamp) = (&form.opcode.row, Slot::Field("clamp", form.clamp.into()));
    let bits = |index: usize| {
        let source = form.sources[index];
        let upper = if row.is(Traits::MIXED) { source.part != Part::Whole } else { !source.high_from_low };
        let is_signed = u32::from(form.table) >> index & 1;
        Some(
            signs(form, index)
                + NEG * is_signed
                + OP_SEL_0 * u32::from(source.part == Part::Half(1))
                + OP_SEL_1 * u32::from(upper),
        )
    };
    // These fields repeat the source modifiers, and only the assembler fills them in.
    let repeats: &[_] = match () {
        _ if row.is(Traits::MIXED) => &["op_sel", "op_sel_hi"],
        _ if row.is(Traits::DOT_PRODUCT) && !row.sources[0].is_packed() => &["neg_lo", "neg_hi"],
        _ => &["op_sel", "op_sel_hi", "neg_lo", "neg_hi"],
    };
    let old = (row.is(Traits::MIXED) && row.result != Some(Ty::F32)).then_some(Slot::Old);
    with_modifiers(row.sources.len(), bits)
        .into_iter()
        .chain([clamp])
        .chain(old)
        .chain(repeats.iter().map(|name| Slot::Field(name, 0)))
        .collect()
}

fn sdwa(form: &Form, target: &Target) -> Vec<Slot> {
    let row = &form.opcode.row;
    let select = |part: Part| match part {
        Part::Byte(index) => u32::from(index),
        Part::Half(index) => 4 + u32::from(index),
        Part::Whole => 6,
    };
    let is_whole = form.destination.rest == Rest::Unknown
        || form.destination.rest == Rest::Zero && form.destination == Destination::natural(form.opcode, target);
    let Destination { part, rest } = if is_whole { Destination::default() } else { form.destination };
    let mut slots = with_modifiers(row.sources.len(), |index| (index < 2).then(|| signs(form, index)));
    slots.push(Slot::Field("clamp", form.clamp.into()));
    slots.extend((row.result.iter().any(is_float) || row.packs.is_some()).then(|| omod(form)));
    let unused = [Rest::Zero, Rest::Sign, Rest::Keep].iter().position(|known| *known == rest).unwrap_or(0) as u32;
    slots.extend(
        row.result.iter().flat_map(|_| [Slot::Field("dst_sel", select(part)), Slot::Field("dst_unused", unused)]),
    );
    slots.extend(
        ["src0_sel", "src1_sel"]
            .into_iter()
            .zip(&form.sources[..row.sources.len()])
            .map(|(name, source)| Slot::Field(name, select(source.part))),
    );
    slots
}

fn long(form: &Form, target: &Target, names_halves: bool) -> Vec<Slot> {
    let (row, id) = (&form.opcode.row, form.opcode.id);
    let (float_source, float_result) = (row.sources.iter().any(is_float), row.result.iter().any(is_float));
    let is_widened = row.family == Family::Short && row.result == Some(Ty::I16) && row.sources == [Ty::I16; 2];
    let is_always_selecting = row.is(Traits::OP_SEL) && form.opcode.family(target) == Family::Vop3
        || row.is(Traits::HALF_AMOUNT) && target.has(Features::GFX9_UP)
        || is_widened && (target.has(Features::GFX10) || target.has(Features::GFX11_UP) && row.is(Traits::SATURATES));
    let (selects, is_class) = (is_always_selecting || names_halves, row.result.is_none() && row.is(Traits::NO_CLAMP));
    let bits = |index: usize| {
        let is_high = |part: Part| u32::from(part == Part::Half(1) && !names_halves);
        let halves = OP_SEL_0 * is_high(form.sources[index].part)
            + OP_SEL_1 * is_high(form.destination.part) * u32::from(index == 0);
        let is_bare = is_class && index == 1 && !(has_halves(row) && target.has(Features::GFX11_UP));
        let has_modifiers = float_source || selects || row.is(Traits::SIGN_MODIFIERS) || row.is(Traits::DOT_PRODUCT);
        (has_modifiers && !is_bare).then(|| signs(form, index) + halves)
    };
    let mut slots = with_modifiers(row.sources.len(), bits);
    slots.extend((row.reads == Some(Flag::Mask) && !row.is(Traits::IMPLICIT_VCC)).then_some(Slot::Mask));
    let lacks_clamp =
        row.is(Traits::NO_CLAMP | Traits::TRUTH_TABLE) || matches!(id, op::v_ashr_pk_i8_i32 | op::v_ashr_pk_u8_i32);
    let clamps = float_source || float_result || is_always_selecting || row.is(Traits::SATURATES | Traits::OPEN_CLAMP);
    slots.extend((clamps && !lacks_clamp).then_some(Slot::Field("clamp", form.clamp.into())));

    let scales = float_result || row.packs.is_some() || float_source && row.sources.len() == 1;
    slots.extend((scales && !row.is(Traits::NO_SCALE)).then(|| omod(form)));
    slots.extend(row.is(Traits::TRUTH_TABLE).then_some(Slot::Field("bitop3", form.table.into())));
    slots.extend(selects.then_some(Slot::Field("op_sel", 0)));
    slots
}

pub fn spelling(form: &Form, encoding: Encoding, target: &Target) -> Result<Spelling, ExportError> {
    let (row, name) = (&form.opcode.row, &form.opcode.name);
    form.fits(encoding, target).map_err(ExportError::Unencodable)?;
    if row.is(Traits::SMALL_FLOATS) {
        return Err(ExportError::SmallFloats);
    }
    let is_unreachable = matches!(
        form.opcode.id,
        op::v_mad_u16 | op::v_mad_i16 | op::v_mad_f16 | op::v_fma_legacy_f16 | op::v_div_fixup_legacy_f16
    );
    if is_unreachable && target.has(Features::GFX9) && !target.has(Features::GFX90A) {
        return Err(ExportError::NotInLlvm { opcode: name, processor: target.name() });
    }
    let names_halves = has_halves(row) && target.has(Features::TRUE16);
    let plain = || (0..row.sources.len()).map(Slot::Source).collect::<Vec<_>>();
    let (suffix, slots) = match encoding {
        _ if form.opcode.id == op::v_pk_fmac_f16 && encoding == Encoding::Short => ("_e32", plain()[..2].into()),
        _ if row.is(Traits::TIED) && row.reads == Some(Flag::Scc) => ("", vec![Slot::Source(0)]),
        _ if row.family == Family::ScalarImmediate && row.is(Traits::TIED) => {
            ("", vec![Slot::Source(1), Slot::Source(0)])
        }
        _ if row.is_scalar()
            || row.is(Traits::CROSS_LANE) && row.is(Traits::SCALAR_RESULT)
            || row.immediate.is_some() =>
        {
            ("", plain())
        }
        _ if row.family == Family::Vop3p => ("", packed(form)),
        Encoding::Short => ("_e32", plain()),
        Encoding::Long => ("_e64", long(form, target, names_halves)),
        Encoding::Sdwa => ("_sdwa", sdwa(form, target)),
    };
    Ok(Spelling { name: stem(form.opcode, target) + suffix, slots, names_halves })
}

/// Patterns select the long encoding, and a later pass shrinks it.
pub fn selected(form: &Form, target: &Target) -> Result<Spelling, ExportError> {
    let encoding = [Encoding::Long, Encoding::Short, Encoding::Sdwa]
        .into_iter()
        .find(|&encoding| form.fits(encoding, target).is_ok());
    spelling(form, encoding.ok_or(ExportError::NoEncoding)?, target)
}
