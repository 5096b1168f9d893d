//! Searches that start from a window of assembly, and the checker that stands behind them.

use lanesmith_bits::{Known, Level, Pool};
use lanesmith_isa::{Cost, CostModel, Line, Register, Statement, Target};
use lanesmith_proofs::{Verdict, check_window};
use lanesmith_synth::{AsmWindow, Limits, Spec, WindowError, search};
use std::time::{Duration, Instant};

const ALL: u32 = u32::MAX;

const fn v(index: u16) -> Register {
    Register::vector(index)
}

fn gfx900() -> Target {
    Target::new("gfx900", "").unwrap()
}

fn read(lines: &[&str]) -> Vec<Line> {
    Line::numbered(lines.iter().map(|text| Statement::read(text, &gfx900()).unwrap()))
}

/// The instructions of the proved result.
fn searched(window: AsmWindow) -> Vec<String> {
    let (pool, target, mut limits) = (Pool::new(Level::Canonical), gfx900(), Limits::with_budget(3_000_000));
    limits.good_enough = Some(1);
    let outcome = search(&Spec::of_window(&pool, window, &target).unwrap(), CostModel::Instructions, &limits).unwrap();
    assert!(matches!(outcome.verdict, Verdict::Proved { .. }), "{:?}", outcome.verdict);
    assert_eq!(outcome.start, Cost::of(window.program, &target));
    outcome.program.iter().map(|line| line.statement.print(&target)).collect()
}

fn checked(window: AsmWindow, replacement: &[&str]) -> Verdict {
    check_window(&window, &gfx900(), &read(replacement), Instant::now() + Duration::from_secs(60))
}

#[test]
fn a_value_is_dropped_only_if_it_is_not_live_out() {
    let program = &read(&["v_lshlrev_b32 v9, 3, v4", "v_add_u32 v7, v9, v5"]);
    let window = AsmWindow { program, live_out: &[(v(7), ALL)], ..AsmWindow::default() };
    assert_eq!(searched(window), ["v_lshl_add_u32 v7, v4, 3, v5"]);
    assert_eq!(searched(AsmWindow { live_out: &[(v(7), ALL), (v(9), ALL)], ..window }).len(), 2);
}

#[test]
fn dead_code_is_removed() {
    let program = &read(&["v_not_b32 v9, v4", "v_mov_b32 v8, v5", "v_not_b32 v7, v8"]);
    assert_eq!(
        searched(AsmWindow { program, live_out: &[(v(7), ALL)], ..AsmWindow::default() }),
        ["v_not_b32_e32 v7, v5"]
    );
}

#[test]
fn known_bits_and_demanded_bits_each_make_a_mask_needless() {
    let program = &read(&["v_and_b32 v1, 0x3ff, v1", "v_sub_u32 v0, v1, v0"]);
    let window = AsmWindow { program, live_out: &[(v(0), ALL)], ..AsmWindow::default() };
    assert_eq!(searched(window).len(), 2);
    assert_eq!(searched(AsmWindow { known: &[(v(1), Known::new(32, 0, 0x3ff))], ..window }).len(), 1);
    assert_eq!(searched(AsmWindow { live_out: &[(v(0), 0x3c3)], ..window }).len(), 1);
}

#[test]
fn lane_masks_and_scc_flow_within_a_window() {
    let program = &read(&[
        "v_cmp_lt_u32 vcc, v1, v2",
        "v_cmp_ne_u32 s[4:5], v1, v2",
        "s_and_b64 vcc, vcc, s[4:5]",
        "v_cndmask_b32 v0, v2, v1, vcc",
    ]);
    let minimum = searched(AsmWindow { program, live_out: &[(v(0), ALL)], ..AsmWindow::default() });
    assert!(minimum.len() == 1 && minimum[0].starts_with("v_min_u32"), "{minimum:?}");
    let (program, live_out) =
        (&read(&["s_cmp_gt_i32 s4, s5", "s_cselect_b32 s6, s4, s5"]), &[(Register::scalar(6), ALL)]);
    let maximum = searched(AsmWindow { program, live_out, ..AsmWindow::default() });
    assert!(maximum.len() == 1 && maximum[0].starts_with("s_max_i32"), "{maximum:?}");
}

#[test]
fn a_constant_gets_a_register_only_if_one_is_free() {
    let program = &read(&["v_and_b32 v0, 0x12345678, v0", "v_and_b32 v1, 0xedcba987, v1", "v_or_b32 v0, v0, v1"]);
    let window = AsmWindow { program, live_out: &[(v(0), ALL)], ..AsmWindow::default() };
    let with_free = searched(AsmWindow { free: &[Register::scalar(17)], ..window });
    assert!(with_free.len() == 2 && with_free[0].starts_with("s_mov_b32 s17,"), "{with_free:?}");
    assert!(searched(window).iter().all(|line| line.starts_with("v_")));
}

#[test]
fn the_checker_demands_live_bits_other_registers_and_scc() {
    let program = &read(&["v_add_u32 v0, v1, v1"]);
    let window = AsmWindow { program, live_out: &[(v(0), ALL)], ..AsmWindow::default() };
    let by_shift = "v_lshlrev_b32 v0, 1, v1";
    for (replacement, strict, lenient) in [
        (&["v_lshl_or_b32 v0, v1, 1, 1"][..], window, AsmWindow { live_out: &[(v(0), !1)], ..window }),
        (&["v_mov_b32 v0, 0"], window, AsmWindow { known: &[(v(1), Known::new(32, 0, 1 << 31))], ..window }),
        (&[by_shift, "v_mov_b32 v1, 0"], window, AsmWindow { free: &[v(1)], ..window }),
        (&["v_add_co_u32 v0, vcc, v1, v1"], window, AsmWindow { free: &[Register::VCC.spanning(2)], ..window }),
        (&[by_shift, "s_cmp_eq_u32 0, 0"], AsmWindow { scc_is_live: true, ..window }, window),
        (&[], window, AsmWindow { live_out: &[], ..window }),
    ] {
        let verdicts = [strict, lenient].map(|window| checked(window, replacement));
        assert!(matches!(verdicts, [Verdict::Refuted(_), Verdict::Proved { .. }]), "{replacement:?}: {verdicts:?}");
    }
    for effect in ["global_store_dword v[2:3], v0, off", "s_mov_b64 exec, 0", "s_endpgm"] {
        assert!(matches!(checked(window, &[by_shift, effect]), Verdict::Unsupported(_)), "{effect}");
    }
}

#[test]
fn a_window_that_a_sequence_cannot_express_is_an_error() {
    let (vcc, exec) = (Register::VCC, Register::EXEC);
    for (lines, error) in [
        (&["global_load_dword v0, v[2:3], off"][..], WindowError::NotAlu(1)),
        (&["v_not_b32 v0, v0", "v_readfirstlane_b32 s0, v0"], WindowError::NotAlu(2)),
        (&["v_mov_b32 v0, exec_lo"], WindowError::SpecialRegister { line: 1, register: exec }),
        (&["v_cndmask_b32 v0, v0, v1, vcc"], WindowError::LiveInCondition(1)),
        (&["v_cmp_eq_u32 s[4:5], v0, v1", "v_mov_b32 v0, s5"], WindowError::MaskAsWord(2)),
        (&["v_cmp_eq_u32 vcc, v0, v1"], WindowError::LiveOutMask(vcc)),
        (&["s_add_u32 s0, s0, s1"], WindowError::LiveOutScc),
    ] {
        let (program, live_out) = (&read(lines), &[(v(0), ALL), (vcc.spanning(2), ALL)]);
        let window = AsmWindow { program, live_out, scc_is_live: true, ..AsmWindow::default() };
        assert_eq!(Spec::of_window(&Pool::new(Level::Canonical), window, &gfx900()).err(), Some(error), "{lines:?}");
    }
}
