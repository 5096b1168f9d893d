//! Tests of the unconstrained bits and the float modes, for which no outside source exists to compare with.

use lanesmith_bits::{Level, Pool, Role, Sampler, Term, Word};
use lanesmith_isa::{Listing, Machine, Mode, Register, Statement, Target, Wave};

/// `v0` after the code, and the bits of it that the model leaves open.
fn run(processor: &str, mode: Mode, code: &str, registers: &[u32]) -> (u32, u32) {
    let (pool, mut target) = (Pool::new(Level::Constant), Target::new(processor, "").unwrap());
    target.mode = mode;
    let mut machine = Machine::new(&pool, &target, Wave::full(&pool, &target));
    (0..)
        .zip(registers)
        .for_each(|(index, &value)| machine.set(Register::vector(index), pool.constant(32, value.into())));
    machine.run(Listing::read(code, &target).functions[0].program.as_ref().unwrap()).unwrap();
    let (result, mut sampler) = (machine.read(Register::vector(0)), Sampler::new(0));
    let first = Term::evaluate(&[result], |_| 0)[0].bits();
    let mut choose =
        |variable: Term| if variable.has_role(Role::Unconstrained) { sampler.uniform(variable.width()) } else { 0 };
    let open = (0..64).fold(0, |open, _| open | first ^ Term::evaluate(&[result], &mut choose)[0].bits());
    ((first & !open) as u32, open as u32)
}

#[test]
fn the_upper_half_of_a_16_bit_result_follows_the_generation() {
    let cases = [
        ("gfx803", "v_mad_u16 v0, v1, v1, v1", (6, 0)),
        ("gfx900", "v_mad_u16 v0, v1, v1, v1", (0xabcd_0006, 0)),
        ("gfx900", "v_mad_legacy_u16 v0, v1, v1, v1", (6, 0)),
        ("gfx900", "v_add_u16 v0, v1, v1", (4, 0)),
        ("gfx900", "v_madak_f16 v0, 0, v1, 0x3c00", (0x3c00, 0xffff_0000)),
        ("gfx1030", "v_add_nc_u16 v0, v1, v1", (0xabcd_0004, 0)),
        ("gfx1100", "v_add_nc_u16 v0.h, v1.l, v1.l", (0x0004_1234, 0)),
    ];
    for (processor, code, expected) in cases {
        assert_eq!(run(processor, Mode::COMPUTE, code, &[0xabcd_1234, 2]), expected, "{processor}: {code}");
    }
}

#[test]
fn denormals_and_output_modifiers_follow_the_mode() {
    let flushing = Mode { flush_f32: true, ..Mode::COMPUTE };
    let cases = [
        ("gfx900", Mode::COMPUTE, "v_max_f32 v0, v0, v0", 1),
        ("gfx900", flushing, "v_max_f32 v0, v0, v0", 0),
        ("gfx803", flushing, "v_max_f32 v0, v0, v0", 1),
        ("gfx803", flushing, "v_mul_f32 v0, 1.0, v0", 0),
        ("gfx900", flushing, "v_add_f32 v0, 1.0, 1.0 mul:2", 0x4000_0000),
        ("gfx900", Mode { ieee: false, ..flushing }, "v_add_f32 v0, 1.0, 1.0 mul:2", 0x4080_0000),
        ("gfx1200", Mode::COMPUTE, "v_add_f32 v0, 1.0, 1.0 mul:2", 0x4080_0000),
        ("gfx1200", Mode::COMPUTE, "v_mul_f32 v0, 1.0, v0 mul:4 clamp", 0),
        ("gfx900", Mode::COMPUTE, "v_mov_b32 v1, 0xffffff\nv_mul_f32 v0, 0.5, v1", 0x80_0000),
        ("gfx900", flushing, "v_mov_b32 v1, 0xffffff\nv_mul_f32 v0, 0.5, v1", 0),
        ("gfx1100", Mode::COMPUTE, "v_med3_f32 v0, 0x80000000, 0, 0x80000000", 0x8000_0000),
        ("gfx1200", Mode::COMPUTE, "v_cvt_floor_i32_f32 v0, 0xffc00000", 0x8000_0000),
        ("gfx1200", Mode::COMPUTE, "v_cvt_nearest_i32_f32 v0, 0x3effffff", 0),
        ("gfx1200", Mode::COMPUTE, "v_cvt_nearest_i32_f32 v0, -0.5", 0),
    ];
    for (processor, mode, code, expected) in cases {
        assert_eq!(run(processor, mode, code, &[1]), (expected, 0), "{processor}: {code} in {mode:?}");
    }
}

#[test]
fn approximations_and_unconfirmed_modifiers_are_never_exact() {
    let open = |code| run("gfx900", Mode::COMPUTE, code, &[0x4040_0000; 4]).1;
    for code in ["v_rcp_f32 v0, v0", "v_rsq_f32 v0, v0", "v_log_f32 v0, v0"] {
        assert!((1..32).contains(&open(code)), "{code}");
    }
    for code in ["v_sin_f32 v0, v0", "v_pk_add_u16 v0, v0, v1 neg_lo:[0,1]", "v_addc_co_u32 v0, vcc, v0, v1, vcc clamp"]
    {
        assert_eq!(open(code), u32::MAX, "{code}");
    }
    assert_eq!(run("gfx906", Mode::COMPUTE, "v_dot2_u32_u16 v0, 4, v0, v1 op_sel_hi:[0,1,1]", &[1, 2]).1, u32::MAX);
    let flag_and_sign = "v_div_scale_f64 v[0:1], vcc, v[0:1], v[0:1], v[2:3]
        v_cndmask_b32 v0, 0, 1, vcc\nv_lshrrev_b32 v1, 31, v1\nv_xor_b32 v0, v0, v1";
    assert_eq!(open(flag_and_sign), 1);
}

#[test]
fn mangled_lines_are_read_without_a_panic() {
    let lines = [
        "v_pk_fma_f16 v0, 0x3c00, v[1], s2 op_sel:[1,0,1] op_sel_hi:[0,1,1] neg_lo:[1,0,0] clamp",
        "v_add_f32_sdwa v0, -|v1|, sext(s2) mul:2 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_3",
        "v_dual_mov_b32 v0, 1.0 :: v_dual_fmaak_f32 v1, v2, v3, 0x40",
        "v_mad_u64_u32 v[254:255], s[4:5], v0, neg(-1), 0xffffffff",
        "v_fma_f16 v0.h, v1.l, -v2.h, 0.15915494 op_sel:[0,1,0,1]",
    ];
    let (mut random, targets, mut read) =
        (fastrand::Rng::with_seed(crate::tools::seed()), Target::representatives(), 0);
    let alphabet: Vec<char> = lines.concat().chars().chain(['é', '\u{a0}', '9']).collect();
    for _ in 0..30_000 {
        let mut text: Vec<char> = lines[random.usize(..lines.len())].chars().collect();
        for _ in 0..random.u8(1..4) {
            let (at, new) = (random.usize(..text.len()), alphabet[random.usize(..alphabet.len())]);
            text.splice(at..at + random.usize(..2), random.bool().then_some(new));
        }
        let target = &targets[random.usize(..targets.len())];
        if let Ok(statement) = Statement::read(&String::from_iter(text), target) {
            assert_eq!(Statement::read(&statement.print(target), target), Ok(statement));
            read += 1;
        }
    }
    assert!(read > 300);
}
