//! The ALU intrinsics, each of which means what its instruction means.

use lanesmith_bits::{Term, Word};
use lanesmith_isa::{Features, Form, Machine, Opcode, Traits};

/// Those that are one opcode whatever their type suffix; the widths of the operands are checked.
const FIXED: [(&str, &str); 42] = [
    ("ubfe", "v_bfe_u32"),
    ("sbfe", "v_bfe_i32"),
    ("perm", "v_perm_b32"),
    ("alignbyte", "v_alignbyte_b32"),
    ("lerp", "v_lerp_u8"),
    ("sad.u8", "v_sad_u8"),
    ("sad.hi.u8", "v_sad_hi_u8"),
    ("sad.u16", "v_sad_u16"),
    ("msad.u8", "v_msad_u8"),
    ("qsad.pk.u16.u8", "v_qsad_pk_u16_u8"),
    ("mqsad.pk.u16.u8", "v_mqsad_pk_u16_u8"),
    ("sffbh", "v_ffbh_i32"),
    ("mul.u24", "v_mul_u32_u24"),
    ("mul.i24", "v_mul_i32_i24"),
    ("mulhi.u24", "v_mul_hi_u32_u24"),
    ("mulhi.i24", "v_mul_hi_i32_i24"),
    ("mbcnt.lo", "v_mbcnt_lo_u32_b32"),
    ("mbcnt.hi", "v_mbcnt_hi_u32_b32"),
    ("udot2", "v_dot2_u32_u16"),
    ("sdot2", "v_dot2_i32_i16"),
    ("udot4", "v_dot4_u32_u8"),
    ("sdot4", "v_dot4_i32_i8"),
    ("udot8", "v_dot8_u32_u4"),
    ("sdot8", "v_dot8_i32_i4"),
    ("sudot4", "v_dot4_i32_iu8"),
    ("sudot8", "v_dot8_i32_iu4"),
    ("fdot2", "v_dot2_f32_f16"),
    ("bitop3.i32", "v_bitop3_b32"),
    ("bitop3.i16", "v_bitop3_b16"),
    ("ashr.pk.i8.i32", "v_ashr_pk_i8_i32"),
    ("ashr.pk.u8.i32", "v_ashr_pk_u8_i32"),
    ("cvt.pk.i16", "v_cvt_pk_i16_i32"),
    ("cvt.pk.u16", "v_cvt_pk_u16_u32"),
    ("cvt.pkrtz", "v_cvt_pkrtz_f16_f32"),
    ("cvt.pknorm.i16", "v_cvt_pknorm_i16_f32"),
    ("cvt.pknorm.u16", "v_cvt_pknorm_u16_f32"),
    ("cvt.pk.u8.f32", "v_cvt_pk_u8_f32"),
    ("cvt.off.f32.i4", "v_cvt_off_f32_i4"),
    ("fmul.legacy", "v_mul_legacy_f32"),
    ("fma.legacy", "v_fma_legacy_f32"),
    ("fmad.ftz.f32", "v_mad_f32"),
    ("fmad.ftz.f16", "v_mad_f16"),
];

/// Those whose opcode is `v_`, the name and the float type.
const BY_TYPE: &str = "fract frexp.mant frexp.exp.i16 frexp.exp.i32 ldexp rcp rsq sqrt log sin cos div.fixup trig.preop cubeid cubesc cubetc cubema";

fn opcode(name: &str, machine: &Machine) -> Option<&'static Opcode> {
    let is_integer_suffix = |rest: &str| matches!(rest, "" | ".i32");
    if let Some((_, opcode)) = FIXED.iter().find(|(stem, _)| name.strip_prefix(stem).is_some_and(is_integer_suffix)) {
        return Opcode::named(opcode);
    }
    let (stem, ty) =
        name.rsplit_once('.').filter(|(_, ty)| matches!(*ty, "f16" | "f32" | "f64")).unwrap_or((name, "f32"));
    let stem = match stem {
        "fmed3" if machine.target().has(Features::GFX12) => "med3_num".into(),
        "fmed3" => "med3".into(),
        "class" => "cmp_class".into(),
        "exp2" => "exp".into(),
        _ => BY_TYPE.split(' ').find(|known| *known == stem)?.replace('.', "_"),
    };
    Opcode::named(&format!("v_{stem}_{ty}"))
}

/// The value of the intrinsic. `None` if it is not one of these, or has other types.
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
pub(crate) fn instruction_of<'p>(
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
