//! Cases that are worked by hand, for what the manuals give in prose or in tables.

use super::concrete::Concrete;
use lanesmith_isa::{Next, Register, Statement, Target};

const OLD: u32 = 999;

/// v0 holds 100 more than the lane's number, v1 holds the number, and v4 holds `OLD`.
fn after(processor: &str, exec: u64, lines: &str) -> Concrete {
    let mut wave = Concrete::new(&Target::new(processor, "+wavefrontsize64").unwrap());
    wave.fill(Register::vector(0), |lane| 100 + lane);
    wave.fill(Register::vector(1), |lane| lane);
    wave.fill(Register::vector(4), |_| OLD);
    wave.set(wave.exec(), exec);
    lines.split(" | ").for_each(|line| _ = wave.run(line).unwrap());
    wave
}

fn result(processor: &str, exec: u64, lines: &str, lanes: [u32; 4]) -> [u32; 4] {
    let wave = after(processor, exec, lines);
    lanes.map(|lane| wave.lane(Register::vector(4), lane))
}

#[test]
fn each_pattern_reads_the_lanes_that_the_manuals_give() {
    let moves = [
        ("gfx900", "quad_perm:[3,0,0,1]", [103, 113, 119, 161]),
        ("gfx900", "row_shl:2", [102, OLD, 118, OLD]),
        ("gfx900", "row_shr:2 bound_ctrl:0", [0, 113, 0, 161]),
        ("gfx1100", "row_shr:2 bound_ctrl:0", [OLD, 113, OLD, 161]),
        ("gfx900", "row_ror:3", [113, 112, 129, 160]),
        ("gfx900", "wave_shl:1", [101, 116, 117, OLD]),
        ("gfx900", "wave_shr:1", [OLD, 114, 115, 162]),
        ("gfx900", "wave_rol:1", [101, 116, 117, 100]),
        ("gfx900", "wave_ror:1", [163, 114, 115, 162]),
        ("gfx900", "row_mirror", [115, 100, 131, 148]),
        ("gfx900", "row_half_mirror bank_mask:0x1", [107, OLD, 123, OLD]),
        ("gfx900", "row_bcast:15 row_mask:0xe", [OLD, OLD, 115, 147]),
        ("gfx900", "row_bcast:31 row_mask:0xc", [OLD, OLD, OLD, 131]),
        ("gfx90a", "row_newbcast:5", [105, 105, 121, 153]),
        ("gfx1030", "row_xmask:6", [106, 109, 122, 157]),
        ("gfx1030", "dpp8:[2,0,0,0,0,0,0,5]", [102, 113, 118, 161]),
    ];
    for (processor, pattern, expected) in moves {
        let line = format!("v_mov_b32 v4, v0 {pattern}");
        assert_eq!(result(processor, u64::MAX, &line, [0, 15, 16, 63]), expected, "{line}");
    }
    let swizzles = [
        ("QUAD_PERM,1,2,3,0", [101, 102, 128, 160]),
        ("SWAP,16", [116, 117, 115, 147]),
        ("REVERSE,8", [107, 106, 124, 156]),
        ("BROADCAST,32,3", [103, 103, 103, 135]),
        ("BITMASK_PERM,\"01pip\"", [110, 111, 113, 145]),
        ("ROTATE,0,1", [101, 102, 100, 132]),
        ("ROTATE,1,2", [130, 131, 129, 161]),
        ("FFT,0", [100, 116, 131, 163]),
        ("FFT,16", [100, 108, 131, 163]),
    ];
    for (pattern, expected) in swizzles {
        let line = format!("ds_swizzle_b32 v4, v0 offset:swizzle({pattern})");
        assert_eq!(result("gfx900", u64::MAX, &line, [0, 1, 31, 63]), expected, "{line}");
    }
}

#[test]
fn an_inactive_source_is_skipped_zero_or_fetched() {
    let (skipped, zero, fetched) = ([OLD, OLD, 103, 102], [0, OLD, 103, 102], [101, OLD, 103, 102]);
    let cases = [
        ("v_mov_b32 v4, v0 row_xmask:1", skipped),
        ("v_mov_b32 v4, v0 row_xmask:1 bound_ctrl:1", zero),
        ("v_mov_b32 v4, v0 row_xmask:1 fi:1", fetched),
        ("v_mov_b32 v4, v0 dpp8:[1,0,3,2,4,5,6,7]", zero),
        ("v_permlane16_b32 v4, v0, 0x2301, 0", skipped),
        ("v_permlane16_b32 v4, v0, 0x2301, 0 op_sel:[0,1]", zero),
        ("v_permlane16_b32 v4, v0, 0x2301, 0 op_sel:[1,0]", fetched),
        ("ds_swizzle_b32 v4, v0 offset:swizzle(SWAP,1)", zero),
    ];
    for (line, expected) in cases {
        assert_eq!(result("gfx1100", !2, line, [0, 1, 2, 3]), expected, "{line}");
    }
}

#[test]
fn dpp_moves_the_second_source_of_a_reversed_integer_opcode() {
    let first = |processor, opcode| result(processor, u64::MAX, &format!("{opcode} v4, v1, v0 row_shl:1"), [0; 4])[0];
    assert_eq!([first("gfx900", "v_subrev_u32"), first("gfx1100", "v_subrev_nc_u32")], [101, 101]);
    assert_eq!([first("gfx1030", "v_lshlrev_b32"), first("gfx1100", "v_lshlrev_b32")], [101, 200]);
}

#[test]
fn a_permute_stays_in_its_half_of_the_wave_only_on_gfx10_and_gfx11() {
    let lines = "v_mov_b32 v2, 4 | ds_bpermute_b32 v4, v2, v0 offset:128";
    for (processor, low) in [("gfx900", 133), ("gfx1030", 101), ("gfx1100", 101), ("gfx1200", 133)] {
        assert_eq!(result(processor, u64::MAX, lines, [0, 31, 32, 63]), [low, low, 133, 133], "{processor}");
    }
}

#[test]
fn an_inactive_lane_has_a_zero_in_a_mask() {
    let vcc = |processor, line| {
        after(processor, 0xff0f, &format!("s_mov_b64 vcc, -1 | {line}")).get(Register::VCC.spanning(2))
    };
    assert_eq!(vcc("gfx900", "v_cmp_gt_u32 vcc, 10, v1"), 0x30f);
    assert_eq!(vcc("gfx900", "v_cmpx_gt_u32 vcc, 10, v1"), 0x30f);
    assert_eq!(vcc("gfx1030", "v_cmpx_gt_u32 10, v1"), u64::MAX);
    assert_eq!(vcc("gfx1100", "v_cmp_ne_u32 vcc, v0, v1 row_shl:1"), 0x7f07);
}

#[test]
fn what_no_source_gives_is_unconstrained() {
    let lines = [
        "v_mov_b32 v4, v0 row_bcast:15",
        "v_add_co_u32 v4, vcc, v0, v1 row_shr:1",
        "v_permlane16_swap_b32 v4, v0",
        "s_mov_b32 s0, src_shared_base",
        "s_getreg_b32 s0, hwreg(HW_REG_HW_ID)",
        "s_memtime s[0:1]",
    ];
    lines.into_iter().for_each(|line| assert!(after("gfx950", !2, line).has_open_value, "{line}"));
}

#[test]
fn the_mode_register_sets_the_float_mode() {
    let doubled = |setting: &str| result("gfx1030", 1, &format!("{setting} | v_add_f32 v4, v0, v0"), [0; 4])[0];
    assert_eq!([doubled("s_denorm_mode 12"), doubled("s_denorm_mode 3")], [0, 200]);
    assert_eq!(doubled("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0"), 0);
    let read = after("gfx1030", 1, "s_round_mode 6 | s_getreg_b32 s0, hwreg(HW_REG_MODE, 1, 5)");
    assert_eq!(read.get(Register::scalar(0)), 0b11011);
}

#[test]
fn an_index_that_cannot_be_followed_is_a_fault() {
    let is_refused =
        |processor, setting, line| after(processor, 1, setting).run(line).is_err_and(|fault| fault.unsupported);
    assert!(is_refused("gfx1030", "s_mov_b32 m0, -1", "v_movrels_b32 v4, v0"));
    assert!(is_refused("gfx1030", "s_mov_b32 m0, 1", "s_movrels_b64 s[4:5], s[0:1]"));
    assert!(is_refused("gfx900", "s_set_gpr_idx_on 255, gpr_idx(DST)", "v_mov_b32 v4, v0"));
    assert!(is_refused("gfx900", "s_set_gpr_idx_on 1, gpr_idx(SRC0)", "v_lshlrev_b32 v4, v0, v1"));
}

#[test]
fn barriers_and_traps_say_how_the_wave_goes_on() {
    let next = |processor, line| after(processor, 1, "s_nop 0").run(line).unwrap();
    assert!(matches!(next("gfx900", "s_barrier"), Next::Barrier { signals: true, waits: true }));
    assert!(matches!(next("gfx1200", "s_barrier_signal -1"), Next::Barrier { signals: true, waits: false }));
    assert!(matches!(next("gfx1200", "s_barrier_wait 0xffff"), Next::Barrier { signals: false, waits: true }));
    assert!(matches!([next("gfx900", "s_trap 2"), next("gfx900", "s_trap 3")], [Next::Trap, Next::Continue]));
}

#[test]
fn the_model_of_one_lane_refuses_special_registers() {
    let target = Target::new("gfx1200", "").unwrap();
    let is_refused = |line| Statement::read(line, &target).unwrap().beyond_one_lane().is_some();
    let lines = [
        "s_mov_b32 s0, scc",
        "s_mov_b64 s[0:1], src_shared_base",
        "s_mov_b64 s[0:1], ttmp[8:9]",
        "s_load_b32 ttmp0, s[0:1], 0",
        "v_readlane_b32 ttmp0, v0, 1",
        "v_dual_mov_b32 v0, ttmp8 :: v_dual_mov_b32 v1, 0",
    ];
    lines.into_iter().for_each(|line| assert!(is_refused(line), "{line}"));
    assert!(!is_refused("s_add_co_u32 s0, ttmp7, ttmp9"));
}
