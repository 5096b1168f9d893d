//! The conversions and sums on arrays: llc's code for their intrinsics, on values from the formats' tables.

use crate::tools::run_for;
use lanesmith_bits::{Level, Pool};
use lanesmith_isa::{Line, Register, Statement, SymbolicWave, Target, WaveState};

const KEEPS_DENORMALS: u32 = 0x3f0;
const SATURATES: u32 = KEEPS_DENORMALS | 1 << 23;

/// The first `count` vector registers of lane 0 after the lines. `None` stands for an unconstrained one.
fn run<'t>(
    target: &Target,
    mode: u32,
    lines: impl Iterator<Item = &'t str>,
    inputs: &[u32],
    count: usize,
) -> Vec<Option<u32>> {
    let pool = Pool::new(Level::Folded);
    let mut wave = SymbolicWave::new(&pool, target, mode, ());
    (0..2).for_each(|word| wave.set_scalar(Register::EXEC.word(word), pool.constant(32, (1 - word).into())));
    for (index, &bits) in (0..).zip(inputs) {
        wave.set_vector(Register::vector(index), 0, pool.constant(32, bits.into()));
    }
    for text in lines {
        let statement = Statement::read(text, target).unwrap_or_else(|error| panic!("{text}: {error}"));
        wave.run(&Line { number: 1, statement }, pool.constant(64, 0)).unwrap();
    }
    (0..count as u16)
        .map(|index| wave.vector(Register::vector(index), 0).value().map(|value| value.bits() as u32))
        .collect()
}

#[test]
fn llcs_code_for_the_intrinsics_converts_the_elements_that_they_select() {
    let (one, two, four, minus_three) = (0x3f80_0000, 0x4000_0000, 0x4080_0000, 0xc040_0000);
    // The name, the result's type, the operands with `%` for each argument, and the values.
    type Case<'c> = (&'c str, &'c str, &'c str, &'c [u32], &'c [u32]);
    #[rustfmt::skip]
    let ocp: &[Case] = &[
        ("f32.fp8", "float", "i32 %, i32 1", &[0x7e_3800], &[one]),
        ("f32.bf8", "float", "i32 %, i32 2", &[0x7c_3800], &[0x7f80_0000]),
        ("pk.f32.fp8", "<2 x float>", "i32 %, i1 1", &[0xc438_0000], &[one, minus_three]),
        ("pk.fp8.f32", "i32", "float %, float %, i32 %, i1 1", &[one, minus_three, 0x1111_2222], &[0xc438_2222]),
        ("sr.bf8.f32", "i32", "float %, i32 %, i32 %, i32 1", &[two, u32::MAX, 0x1122_3344], &[0x1122_4044]),
    ];
    #[rustfmt::skip]
    let fnuz: &[Case] = &[
        ("f32.fp8", "float", "i32 %, i32 0", &[0x40], &[one]),
        ("pk.f32.bf8", "<2 x float>", "i32 %, i1 1", &[0xc640_0000], &[one, minus_three]),
        ("pk.fp8.f32", "i32", "float %, float %, i32 %, i1 0", &[0x8000_0000, 0x7f80_0000, 0x1111_2222], &[0x1111_8000]),
    ];
    let halves: Vec<u32> = (0..16).map(|index| if index == 2 { 0x4400_4000 } else { 0 }).chain([two]).collect();
    let singles: Vec<u32> = (0..32)
        .map(|index| {
            if index == 2 {
                two
            } else if index == 18 {
                four
            } else {
                0
            }
        })
        .chain([two])
        .collect();
    let (packed, widened) = ([0x0800_0000, 4, 0, 0, 0, 0, two], [0, 0, 0, 0, two, four, 0]);
    #[rustfmt::skip]
    let scaled: &[Case] = &[
        ("scalef32.f32.fp8", "float", "i32 %, float %, i32 1", &[0x3800, four], &[four]),
        ("scalef32.f16.bf8", "<2 x half>", "<2 x half> %, i32 %, float %, i32 2, i1 1", &[0x1234, 0x3c_0000, two], &[0x4000_1234]),
        ("scalef32.pk.f32.fp4", "<2 x float>", "i32 %, float %, i32 3", &[0xb100_0000, two], &[one, minus_three]),
        ("scalef32.pk.fp4.f32", "i32", "i32 %, float %, float %, float %, i32 2", &[7, one, minus_three, two], &[0xb1_0007]),
        ("scalef32.pk.fp8.f16", "<2 x i16>", "<2 x i16> %, <2 x half> %, float %, i1 1", &[7, 0x4400_4000, two], &[0x4038_0007]),
        // llc 22 does not copy the old value to the destination that it picks, so `v4` starts with it too.
        ("scalef32.sr.pk.fp4.bf16", "i32", "i32 %, <2 x bfloat> %, i32 %, float %, i32 1", &[7, 0xc040_3f80, 5, two, 7], &[0xb107]),
        ("scalef32.pk32.fp6.f16", "<6 x i32>", "<32 x half> %, float %", &halves, &packed[..6]),
        ("scalef32.2xpk16.fp6.f32", "<6 x i32>", "<16 x float> %, <16 x float> %, float %", &singles, &packed[..6]),
        ("scalef32.pk32.f32.fp6", "<32 x float>", "<6 x i32> %, float %", &packed, &widened),
        ("sr.f16.f32", "<2 x half>", "<2 x half> %, float %, i32 %, i1 1", &[7, two, u32::MAX], &[0x4000_0007]),
    ];
    for (processor, cases) in [("gfx1200", ocp), ("gfx950", &[ocp, scaled].concat()), ("gfx942", fnuz)] {
        let target = Target::new(processor, "").unwrap();
        let function = |(index, (name, result, operands, ..)): (usize, &Case)| {
            let numbered =
                operands.split(", ").enumerate().map(|(at, operand)| operand.replace('%', &format!("%a{at}")));
            let operands: Vec<_> = numbered.collect();
            let arguments: Vec<_> = operands.iter().filter(|operand| operand.contains('%')).cloned().collect();
            format!(
                "define amdgpu_cs void @f{index}({}) {{\n%r = call {result} @llvm.amdgcn.cvt.{name}({})\n\
                 call void asm \"; result\", \"{{{}}}\"({result} %r)\nunreachable\n}}\n",
                arguments.join(", "),
                operands.join(", "),
                ["<2 x float>", "<6 x i32>", "<32 x float>"]
                    .iter()
                    .zip(["v[0:1]", "v[0:5]", "v[0:31]"])
                    .find(|(ty, _)| *ty == result)
                    .map_or("v0", |found| found.1),
            )
        };
        let output = run_for(&target, "llc-22", &[], &cases.iter().enumerate().map(function).collect::<String>());
        let bodies: Vec<_> = output.text.split("; result").collect();
        assert_eq!(bodies.len(), cases.len() + 1, "{}", output.errors);
        for ((name, .., inputs, expected), body) in cases.iter().zip(bodies) {
            let lines = body.lines().map(str::trim).filter(|line| line.starts_with("v_"));
            let found = run(&target, KEEPS_DENORMALS, lines, inputs, expected.len());
            assert_eq!(found, Vec::from_iter(expected.iter().copied().map(Some)), "{name} on {processor}");
        }
    }
}

#[test]
fn special_values_are_fixed_only_where_a_source_says() {
    let (pack, round) = ("v_cvt_pk_fp8_f32 v0, v1, v1", "v_cvt_sr_fp8_f32 v0, v1, v2");
    let (infinity, above_largest) = (0x7f80_0000, 450_f32.to_bits());
    // The processor, the mode, the line, the first registers, and `v0` afterwards.
    type Case<'c> = (&'c str, u32, &'c str, &'c [u32], Option<u32>);
    let cases: [Case; 14] = [
        ("gfx1200", KEEPS_DENORMALS, pack, &[0, 1000_f32.to_bits()], Some(0x7f7f)),
        ("gfx1200", SATURATES, pack, &[0, 1000_f32.to_bits()], Some(0x7e7e)),
        ("gfx1200", SATURATES, pack, &[0, infinity], Some(0x7f7f)),
        ("gfx950", SATURATES, pack, &[0, infinity], Some(0x7e7e)),
        ("gfx1200", KEEPS_DENORMALS, pack, &[0, above_largest], Some(0x7e7e)),
        ("gfx950", KEEPS_DENORMALS, pack, &[0, above_largest], None),
        ("gfx1200", KEEPS_DENORMALS, round, &[0, 0x3f80_0001, u32::MAX], Some(0x39)),
        ("gfx942", KEEPS_DENORMALS, round, &[0, 0x3f80_0001, u32::MAX], None),
        ("gfx1200", KEEPS_DENORMALS, "v_cvt_f32_fp8 v0, v0", &[0x7f], Some(0xffc0_0000)),
        ("gfx942", KEEPS_DENORMALS, "v_cvt_f32_fp8 v0, v0", &[0x40], None),
        ("gfx950", KEEPS_DENORMALS, "v_cvt_scalef32_f32_fp8 v0, v0, v1", &[0x38, 0], None),
        ("gfx1200", KEEPS_DENORMALS, "v_dot4_f32_fp8_bf8 v0, v0, v0, v0", &[0], None),
        (
            "gfx900",
            KEEPS_DENORMALS,
            "v_mqsad_u32_u8 v[0:3], v[4:5], v6, v[8:11]",
            &[0, 0, 0, 0, 0x0905, 0, 0x0100, 0, 100],
            Some(108),
        ),
        ("gfx900", KEEPS_DENORMALS, "v_mqsad_u32_u8 v[0:3], v[4:5], v6, v[0:3]", &[0; 7], None),
    ];
    for (processor, mode, line, inputs, expected) in cases {
        let target = Target::new(processor, "").unwrap();
        assert_eq!(
            run(&target, mode, [line].into_iter(), inputs, 1),
            [expected],
            "{line} on {processor}, of {inputs:x?}"
        );
    }
}
