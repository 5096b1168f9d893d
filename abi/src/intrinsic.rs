//! The ALU intrinsics, each of which has the meaning of one instruction.

use lanesmith_bits::{Format, Term, Word};
use lanesmith_isa::{Features, Form, Machine, Opcode, OpcodeId, Traits, op};

/// The intrinsics that stand for one opcode. The widths of their operands are checked later.
const FIXED: [(&str, OpcodeId); 42] = [
    ("ubfe", op::v_bfe_u32),
    ("sbfe", op::v_bfe_i32),
    ("perm", op::v_perm_b32),
    ("alignbyte", op::v_alignbyte_b32),
    ("lerp", op::v_lerp_u8),
    ("sad.u8", op::v_sad_u8),
    ("sad.hi.u8", op::v_sad_hi_u8),
    ("sad.u16", op::v_sad_u16),
    ("msad.u8", op::v_msad_u8),
    ("qsad.pk.u16.u8", op::v_qsad_pk_u16_u8),
    ("mqsad.pk.u16.u8", op::v_mqsad_pk_u16_u8),
    ("sffbh", op::v_ffbh_i32),
    ("mul.u24", op::v_mul_u32_u24),
    ("mul.i24", op::v_mul_i32_i24),
    ("mulhi.u24", op::v_mul_hi_u32_u24),
    ("mulhi.i24", op::v_mul_hi_i32_i24),
    ("mbcnt.lo", op::v_mbcnt_lo_u32_b32),
    ("mbcnt.hi", op::v_mbcnt_hi_u32_b32),
    ("udot2", op::v_dot2_u32_u16),
    ("sdot2", op::v_dot2_i32_i16),
    ("udot4", op::v_dot4_u32_u8),
    ("sdot4", op::v_dot4_i32_i8),
    ("udot8", op::v_dot8_u32_u4),
    ("sdot8", op::v_dot8_i32_i4),
    ("sudot4", op::v_dot4_i32_iu8),
    ("sudot8", op::v_dot8_i32_iu4),
    ("fdot2", op::v_dot2_f32_f16),
    ("bitop3.i32", op::v_bitop3_b32),
    ("bitop3.i16", op::v_bitop3_b16),
    ("ashr.pk.i8.i32", op::v_ashr_pk_i8_i32),
    ("ashr.pk.u8.i32", op::v_ashr_pk_u8_i32),
    ("cvt.pk.i16", op::v_cvt_pk_i16_i32),
    ("cvt.pk.u16", op::v_cvt_pk_u16_u32),
    ("cvt.pkrtz", op::v_cvt_pkrtz_f16_f32),
    ("cvt.pknorm.i16", op::v_cvt_pknorm_i16_f32),
    ("cvt.pknorm.u16", op::v_cvt_pknorm_u16_f32),
    ("cvt.pk.u8.f32", op::v_cvt_pk_u8_f32),
    ("cvt.off.f32.i4", op::v_cvt_off_f32_i4),
    ("fmul.legacy", op::v_mul_legacy_f32),
    ("fma.legacy", op::v_fma_legacy_f32),
    ("fmad.ftz.f32", op::v_mad_f32),
    ("fmad.ftz.f16", op::v_mad_f16),
];

/// The intrinsics that have an opcode for each float type of their first operand.
const BY_TYPE: [(&str, &[OpcodeId]); 20] = [
    ("fract", &[op::v_fract_f16, op::v_fract_f32, op::v_fract_f64]),
    ("frexp.mant", &[op::v_frexp_mant_f16, op::v_frexp_mant_f32, op::v_frexp_mant_f64]),
    ("frexp.exp.i16", &[op::v_frexp_exp_i16_f16]),
    ("frexp.exp.i32", &[op::v_frexp_exp_i32_f32, op::v_frexp_exp_i32_f64]),
    ("ldexp", &[op::v_ldexp_f16, op::v_ldexp_f32, op::v_ldexp_f64]),
    ("class", &[op::v_cmp_class_f16, op::v_cmp_class_f32, op::v_cmp_class_f64]),
    ("fmed3", &[op::v_med3_f16, op::v_med3_f32]),
    ("rcp", &[op::v_rcp_f16, op::v_rcp_f32, op::v_rcp_f64]),
    ("rsq", &[op::v_rsq_f16, op::v_rsq_f32, op::v_rsq_f64]),
    ("sqrt", &[op::v_sqrt_f16, op::v_sqrt_f32, op::v_sqrt_f64]),
    ("exp2", &[op::v_exp_f16, op::v_exp_f32]),
    ("log", &[op::v_log_f16, op::v_log_f32]),
    ("sin", &[op::v_sin_f16, op::v_sin_f32]),
    ("cos", &[op::v_cos_f16, op::v_cos_f32]),
    ("div.fixup", &[op::v_div_fixup_f16, op::v_div_fixup_f32, op::v_div_fixup_f64]),
    ("trig.preop", &[op::v_trig_preop_f64]),
    ("cubeid", &[op::v_cubeid_f32]),
    ("cubesc", &[op::v_cubesc_f32]),
    ("cubetc", &[op::v_cubetc_f32]),
    ("cubema", &[op::v_cubema_f32]),
];

fn opcode(name: &str, machine: &Machine) -> Option<&'static Opcode> {
    let is_integer_suffix = |rest: &str| matches!(rest, "" | ".i32");
    if let Some((_, id)) = FIXED.iter().find(|(stem, _)| name.strip_prefix(stem).is_some_and(is_integer_suffix)) {
        return Some(id.opcode());
    }
    let (stem, format) = match name.rsplit_once('.') {
        Some((stem, "f16")) => (stem, Format::F16),
        Some((stem, "f32")) => (stem, Format::F32),
        Some((stem, "f64")) => (stem, Format::F64),
        _ => (name, Format::F32),
    };
    let candidates = match stem {
        "fmed3" if machine.target().has(Features::GFX12) => &[op::v_med3_num_f16, op::v_med3_num_f32],
        _ => BY_TYPE.iter().find(|(known, _)| *known == stem)?.1,
    };
    candidates.iter().map(|id| id.opcode()).find(|opcode| opcode.row.sources[0].format() == Some(format))
}

/// The value of the intrinsic. `None` if no instruction has its name and types.
pub fn as_instruction<'p>(
    machine: &mut Machine<'p>,
    name: &str,
    arguments: &[Term<'p>],
    width: u32,
) -> Option<Term<'p>> {
    let (form, operands) = instruction_of(machine, name, arguments, width)?;
    let outputs = machine.compute_intrinsic(&form, &operands);
    Some(if form.opcode.row.result.is_some() { outputs.value.low(width) } else { outputs.flag })
}

/// The instruction and its operands.
pub fn instruction_of<'p>(
    machine: &Machine<'p>,
    name: &str,
    arguments: &[Term<'p>],
    width: u32,
) -> Option<(Form, Vec<Term<'p>>)> {
    // From gfx11 on, the signed dot products are those of mixed signs with both operands signed.
    if let (Some(elements), &[a, b, c, clamp]) = (name.strip_prefix("sdot"), arguments)
        && machine.target().has(Features::GFX11_UP)
        && elements != "2"
    {
        let signed = a.truth(true);
        return instruction_of(machine, &format!("sudot{elements}"), &[signed, a, signed, b, c, clamp], width);
    }
    let opcode = opcode(name, machine)?;
    let (row, mut form) = (&opcode.row, Form::plain(opcode, machine.target()));
    let immediate = |term: Term| term.value().map(|value| value.bits() as u8);
    let operands = match *arguments {
        [first_signed, a, second_signed, b, c, clamp] if row.is(Traits::SIGNEDNESS) => {
            (form.table, form.clamp) =
                (immediate(first_signed)? | immediate(second_signed)? << 1, immediate(clamp)? != 0);
            vec![a, b, c]
        }
        [a, b, c, clamp] if row.is(Traits::DOT_PRODUCT) => {
            form.clamp = immediate(clamp)? != 0;
            vec![a, b, c]
        }
        [a, b, c, table] if row.is(Traits::TRUTH_TABLE) => {
            form.table = immediate(table)?;
            vec![a, b, c]
        }
        [value, classes] if row.result.is_none() && row.sources.len() == 2 => {
            vec![value, classes.resize(row.sources[1].width())]
        }
        _ => arguments.to_vec(),
    };
    let widths = row.sources.iter().map(|ty| ty.width()).chain([row.result.map_or(1, |ty| ty.width())]);
    widths.eq(operands.iter().map(|operand| operand.width()).chain([width])).then_some((form, operands))
}
