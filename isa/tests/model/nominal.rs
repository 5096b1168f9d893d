//! The nominal values, the documented bounds and the unusual modes, against the host's arithmetic.

use crate::tools::{Findings, label, run_for, seed};
use lanesmith_bits::{Bv, Format, Rounding, Sampler, Word};
use lanesmith_isa::{FloatUnit, Mode, OpcodeId, Operand, Register, Signals, Statement, Target, op};
use std::collections::HashMap;
use std::f64::consts::TAU;

fn evaluate(id: OpcodeId, target: &Target, operands: &[u128], free: Option<u128>) -> u128 {
    let form = id.form(target);
    let source = |index: usize| {
        let index = index.min(operands.len() - 1);
        Bv::new(form.opcode.row.sources[index].width().max(32), operands[index])
    };
    let (zero, unit) = (Bv::new(64, 0), FloatUnit { nominal: free.is_none(), ..form.opcode.mode(target) });
    let signals =
        Signals { sources: [0, 1, 2].map(source), flag: zero.bit(0), old: zero, free: Bv::new(64, free.unwrap_or(0)) };
    form.evaluate(signals, unit).value.bits()
}

fn real(format: Format, bits: u128) -> f64 {
    let value = format.of(Bv::new(format.width(), bits));
    f64::from_bits(if format == Format::F64 { value } else { value.convert(Format::F64) }.bits.bits() as u64)
}

#[test]
fn approximations_are_nominally_the_rounded_function_and_within_their_bounds() {
    type Function = fn(f64) -> f64;
    // Folding the angle exactly keeps the host accurate near the zeros.
    let sine: Function = |turns| {
        let angle = turns - turns.round();
        (TAU * if angle.abs() > 0.25 { 0.5_f64.copysign(angle) - angle } else { angle }).sin()
    };
    let functions: [(Function, [OpcodeId; 2]); 7] = [
        (f64::recip, [op::v_rcp_f16, op::v_rcp_f32]),
        (f64::sqrt, [op::v_sqrt_f16, op::v_sqrt_f32]),
        (|x| x.sqrt().recip(), [op::v_rsq_f16, op::v_rsq_f32]),
        (f64::exp2, [op::v_exp_f16, op::v_exp_f32]),
        (f64::log2, [op::v_log_f16, op::v_log_f32]),
        (sine, [op::v_sin_f16, op::v_sin_f32]),
        (|turns| (TAU * (0.25 - (turns - turns.round()).abs())).sin(), [op::v_cos_f16, op::v_cos_f32]),
    ];
    let (target, mut sampler) = (Target::baseline(), Sampler::new(seed()));
    for (place, (function, ids)) in functions.into_iter().enumerate() {
        for (id, format) in ids.into_iter().zip([Format::F16, Format::F32]) {
            let flushed = |x: f64| {
                if place < 5 && format == Format::F32 && (x as f32).is_subnormal() { 0.0_f64.copysign(x) } else { x }
            };
            for round in 0..1000 {
                let moderate = format.encode((sampler.uniform(32) as f64 / 2e9 - 1.0) * [2.0, 130.0][round / 2 % 2]);
                let operand = if round % 2 == 0 { sampler.value(format.width()) } else { moderate };
                let (found, exact) =
                    (evaluate(id, &target, &[operand], None), function(flushed(real(format, operand))));
                let allowed =
                    [1.0 - 1e-10, 1.0 + 1e-10].map(|error| real(format, format.encode(flushed(exact * error))));
                let (value, case) = (real(format, found), format!("{:?} of {operand:#x}: {found:#x}", id.opcode()));
                assert!(allowed.contains(&value) || value.is_nan() && exact.is_nan(), "{case}, not {allowed:?}");
                let is_allowed = |free| evaluate(id, &target, &[operand], Some(free)) as u16 == found as u16;
                assert!(is_allowed(0) || is_allowed(found), "{case} is outside the bound");
            }
        }
    }
}

#[test]
fn nominal_values_follow_their_sources() {
    let cases: [(OpcodeId, &[u128], u128); 16] = [
        (op::v_log_f32, &[0xbf80_0000], 0xffc0_0000),
        (op::v_rsq_f32, &[0x8000_0000], 0xff80_0000),
        (op::v_rcp_f32, &[0x7f80_0001], 0x7fc0_0001),
        (op::v_sin_f32, &[0x8000_0000], 0x8000_0000),
        (op::v_sin_f32, &[0xff7f_ffff], 0),
        (op::v_cos_f32, &[0x3e80_0000], 0),
        (op::v_cos_f16, &[0x7c00], 0xfe00),
        (op::v_div_fixup_f32, &[0, 0, 0], 0xffc0_0000),
        (op::v_cvt_pknorm_i16_f32, &[0x3f00_0000, 0xc000_0000], 0x8001_4000),
        (op::v_cvt_pk_u8_f32, &[0x4020_0000, 1, 0xffff_ffff], 0xffff_02ff),
        (op::v_dot2_f32_f16, &[0x4000_3c00, 0x4400_4200, 0x3f80_0000], 0x4140_0000),
        (op::s_bfe_i32, &[0x8000_0000, 0x20_0004], 0xf800_0000),
        (op::v_lshl_add_u64, &[1, 7, 1], 129),
        // The first two segments of 2 over pi, and one past its last stored bit.
        (op::v_trig_preop_f64, &[0, 0], 0x3fe4_5f30_6dc9_c882),
        (op::v_trig_preop_f64, &[0, 1], 0x3c94_a7f0_9d5f_47d4),
        (op::v_trig_preop_f64, &[0x7fe0 << 48, 31], 0),
    ];
    for (id, operands, expected) in cases {
        let found = evaluate(id, &Target::new("gfx942", "").unwrap(), operands, None);
        assert_eq!(found, expected, "{:?} of {operands:x?} gives {found:#x}", id.opcode());
    }
}

#[test]
fn results_follow_the_fields_of_the_mode_register() {
    const UP: u32 = 0xf5;
    const DOWN: u32 = 0xfa;
    let cases: [(u32, OpcodeId, &[u128], u128); 14] = [
        (UP, op::v_add_f32, &[0x3f80_0000, 1], 0x3f80_0001),
        (0xf4, op::v_add_f32, &[0x3f80_0000, 1], 0x3f80_0000),
        (DOWN, op::v_sub_f32, &[0x3f80_0000, 0x3f80_0000], 0x8000_0000),
        (DOWN, op::v_mul_f32, &[0x7f00_0000, 0x7f00_0000], 0x7f7f_ffff),
        (UP, op::v_fma_f64, &[1, 1, 0], 1),
        (DOWN, op::v_cvt_f32_u32, &[0xffff_ffff], 0x4f7f_ffff),
        (0xf4, op::v_cvt_f16_f32, &[0x3f80_0001], 0x3c01),
        (0xc5, op::v_mul_f32, &[0x0080_0000, 0x3f00_0000], 0),
        // Only the results are flushed, and then only the operands.
        (0xd0, op::v_mul_f32, &[0x0040_0000, 0x4000_0000], 0x0080_0000),
        (0xd0, op::v_mul_f32, &[0x0080_0000, 0x3f00_0000], 0),
        (0xe0, op::v_mul_f32, &[0x0040_0000, 0x4000_0000], 0),
        (0xe0, op::v_mul_f32, &[0x0080_0000, 0x3f00_0000], 0x0040_0000),
        (0x80_00f0, op::v_add_f16, &[0x7bff, 0x7bff], 0x7bff),
        (0x80_00f0, op::v_add_f16, &[0x7c00, 0x7bff], 0x7c00),
    ];
    let mut target = Target::baseline();
    for (register, id, operands, expected) in cases {
        target.mode = Mode::from_register(register, &target);
        assert_eq!(target.mode.register(&target), register);
        for free in [None, Some(0), Some(u64::MAX.into())] {
            assert_eq!(evaluate(id, &target, operands, free), expected, "{:?} in {register:#x}", id.opcode());
        }
    }
    target.mode = Mode { rounding_f32: Rounding::Up, ..Mode::COMPUTE };
    assert_eq!(evaluate(op::v_mad_f32, &target, &[0; 3], Some(7)), 7, "no source says how it rounds");
}

/// The result in `v0` of code whose arguments start there. The model's own choice for `v_rcp` is moved by `error`.
fn divide(code: &[Statement], target: &Target, width: u32, operands: [u128; 2], error: i128) -> u128 {
    let mut words = HashMap::new();
    let write = |words: &mut HashMap<_, _>, to: Register, value: Bv| {
        words.extend(to.words().zip(0..).map(|(word, at)| (word, value.resize(128).field(32 * at, 32))));
    };
    let count = (width / 32) as u8;
    write(&mut words, Register::vector(0).spanning(2 * count), Bv::new(128, operands[1] << width | operands[0]));
    let read = |words: &HashMap<Register, Bv>, from: Register| {
        from.words().map(|word| words[&word]).reduce(|low, high| high.concat(low)).unwrap()
    };
    for instruction in code.iter().flat_map(Statement::instructions) {
        let (form, zero) = (instruction.form, Bv::new(64, 0));
        let value = |operand: Operand| match operand {
            Operand::Register(register) => read(&words, register),
            Operand::Constant(bits) => Bv::new(width, bits.into()),
        };
        let sources = [0, 1, 2].map(|index| value(instruction.sources[index.min(instruction.sources.len() - 1)]));
        let flag = instruction.mask_in.map_or(zero, value).bit(0);
        let unit = FloatUnit { nominal: true, ..form.opcode.mode(target) };
        let mut outputs = form.evaluate(Signals { sources, flag, old: zero, free: zero }, unit);
        if form.opcode.row.is_approximate()
            && real(form.opcode.row.sources[0].format().unwrap(), outputs.value.bits()).is_normal()
        {
            outputs.value = outputs.value + outputs.value.of(error);
        }
        write(&mut words, instruction.destination.unwrap(), outputs.value);
        instruction.mask_out.into_iter().for_each(|mask| write(&mut words, mask, outputs.flag));
    }
    read(&words, Register::vector(0).spanning(count)).bits()
}

#[test]
fn llcs_expansion_of_a_division_is_correctly_rounded() {
    let (mut findings, mut sampler) = (Findings::default(), Sampler::new(seed()));
    for (processor, ty, format) in [("gfx900", "float", Format::F32), ("gfx1100", "double", Format::F64)] {
        let (target, width) = (Target::new(processor, "").unwrap(), format.width());
        let ir = format!("define {ty} @f({ty} %a, {ty} %b) {{\n%r = fdiv {ty} %a, %b\nret {ty} %r\n}}");
        let text = run_for(&target, "llc-22", &[], &ir).text;
        let lines = text.lines().map(str::trim).filter(|line| line.starts_with("v_"));
        let code: Vec<_> = lines.map(|line| Statement::read(line, &target).unwrap()).collect();
        assert!(code.len() > 8, "{text}");
        for round in 0..6000 {
            let [a, mut b] =
                [(); 2].map(|()| if round % 3 == 0 { sampler.value(width) } else { sampler.uniform(width) });
            if round % 3 == 1 {
                // The quotient lies near an end of the range.
                let end = [-format.bias() - sampler.uniform(6) as i128, format.bias()][round % 2];
                let exponent = format.of(Bv::new(width, a)).exponent();
                b = Bv::new(width, b).with_field(format.fraction_width(), exponent - exponent.of(end)).bits();
            }
            let expected = format.of(Bv::new(width, a)).over(format.of(Bv::new(width, b)));
            // Newton's method mends any error within the bound, unless all of the divisor's digits are ones.
            let converges = !format.of(Bv::new(width, b)).fraction().is(-1).is_set();
            let error =
                if format == Format::F64 && round % 5 == 0 && converges { sampler.uniform(29) as i128 } else { 0 };
            let found = divide(&code, &target, width, [a, b], error);
            if found != expected.bits.bits() && !(expected.is_nan().is_set() && real(format, found).is_nan()) {
                findings.add(label(&target), format!("{a:#x} / {b:#x} gives {found:#x}, not {:?}", expected.bits));
            }
        }
    }
    findings.assert_none();
}
