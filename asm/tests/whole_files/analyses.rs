//! Waits and hazards across branches and around loops.

use super::read;
use lanesmith_asm::{Dataflow, Hazards, InFlight, faults};
use lanesmith_isa::Target;

/// The lines of the faults in the first function.
fn faulty_lines<S: Dataflow>(processor: &str, text: &str, entry: fn(&Target, bool) -> S) -> Vec<u32> {
    let file = read(processor, text);
    let found = faults(&file.graph(&file.functions[0]), entry(&file.listing.target, false));
    found.into_iter().map(|fault| fault.line).collect()
}

#[test]
fn a_wait_must_lie_on_both_sides_of_a_diamond() {
    let diamond = |left: &str, right: &str| {
        let text = format!(
            "global_load_dword v0, v[8:9], off | s_cbranch_scc0 .La | {left} | s_branch .Lb | .La: {right} \
             | .Lb: v_not_b32 v1, v0"
        );
        faulty_lines("gfx900", &text, InFlight::new)
    };
    let (wait, other) = ("s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)");
    assert_eq!(diamond(wait, wait), []);
    assert_eq!(diamond(wait, other), [6]);
    assert_eq!(diamond(other, wait), [6]);
}

#[test]
fn a_count_holds_for_the_path_with_the_fewest_later_accesses() {
    let after = |count: u32| {
        let text = format!(
            "global_load_dword v0, v[8:9], off | global_load_dword v1, v[8:9], off | s_cbranch_scc0 .La \
             | global_load_dword v2, v[8:9], off | .La: s_waitcnt vmcnt({count}) | v_not_b32 v3, v0"
        );
        faulty_lines("gfx900", &text, InFlight::new)
    };
    assert_eq!(after(1), []);
    assert_eq!(after(2), [6]);
}

#[test]
fn a_load_at_the_end_of_a_loop_reaches_its_start() {
    let looped = |first: &str| {
        let text = format!(
            ".La: {first} | v_not_b32 v1, v0 | global_load_dword v0, v[8:9], off | global_store_dword v[8:9], v1, off \
             | s_cbranch_scc0 .La | s_endpgm"
        );
        faulty_lines("gfx900", &text, InFlight::new)
    };
    assert_eq!(looped("s_waitcnt vmcnt(1)"), []);
    assert_eq!(looped("s_waitcnt vmcnt(2)"), [2]);
}

#[test]
fn a_scalar_load_must_not_meet_itself_around_a_loop() {
    assert_eq!(faulty_lines("gfx900", ".La: s_load_dword s0, s[2:3], 0 | s_branch .La", InFlight::new), [1]);
    assert_eq!(faulty_lines("gfx900", ".La: ds_read_b32 v0, v1 | s_branch .La", InFlight::new), []);
}

#[test]
fn an_unknown_access_is_counted_but_its_faults_are_uncertain() {
    let atomic = "global_load_dword v0, v[8:9], off | global_atomic_new v1, v[8:9], v2, off glc | s_waitcnt vmcnt(1)";
    let file = read("gfx900", &format!("{atomic} | v_not_b32 v3, v0 | v_not_b32 v3, v1"));
    let found = faults(&file.graph(&file.functions[0]), InFlight::new(&file.listing.target, false));
    assert_eq!(found.iter().map(|fault| (fault.line, fault.unsupported)).collect::<Vec<_>>(), [(5, true)]);
}

#[test]
fn code_that_no_path_reaches_has_no_fault() {
    assert_eq!(faulty_lines("gfx900", "ds_read_b32 v0, v1 | s_endpgm | v_not_b32 v1, v0", InFlight::new), []);
}

#[test]
fn wait_states_count_along_the_shortest_path() {
    let skipping = |before: u32| {
        let text = format!(
            "v_readfirstlane_b32 s0, v0 | s_nop {before} | s_cbranch_scc0 .La | s_nop 7 | .La: global_load_dword v0, v1, s[0:1]"
        );
        faulty_lines("gfx900", &text, Hazards::new)
    };
    assert_eq!(skipping(3), []);
    assert_eq!(skipping(2), [5]);
}

#[test]
fn hazards_follow_the_back_edge() {
    let cases = [
        ("gfx942", ".La: v_cndmask_b32 v0, v0, v1, vcc | v_cmp_eq_u32 vcc, v0, v1 | s_branch .La", vec![1]),
        ("gfx942", ".La: v_cndmask_b32 v0, v0, v1, vcc | v_cmp_eq_u32 vcc, v0, v1 | s_nop 0 | s_branch .La", vec![]),
        ("gfx1100", ".La: v_not_b32 v1, v0 | v_rcp_f32 v0, v2 | s_branch .La", vec![1]),
        (
            "gfx1100",
            ".La: v_not_b32 v1, v0 | v_rcp_f32 v0, v2 | v_rcp_f32 v3, v2 | v_rcp_f32 v4, v2 | s_branch .La",
            vec![],
        ),
        // Only the second round has read the register before it is rewritten.
        ("gfx1200", ".La: s_mov_b32 s0, 5 | v_mov_b32 v0, s0 | s_cbranch_scc0 .La", vec![2]),
        ("gfx1200", "s_mov_b32 s0, 5 | v_mov_b32 v0, s0", vec![]),
    ];
    for (processor, text, lines) in cases {
        assert_eq!(faulty_lines(processor, text, Hazards::new), lines, "{processor}: {text}");
    }
}

#[test]
fn a_soft_clause_runs_through_a_label_but_not_a_branch() {
    let (first, second) = ("s_load_dword s0, s[2:3], 0", "s_load_dword s2, s[4:5], 0");
    let through = format!("s_cbranch_scc0 .La | {first} | .La: {second}");
    assert_eq!(faulty_lines("gfx900", &through, Hazards::new), [3]);
    assert_eq!(faulty_lines("gfx900", &format!("{first} | s_branch .La | .La: {second}"), Hazards::new), []);
}

#[test]
fn a_long_run_of_accesses_keeps_a_small_state() {
    let text =
        "global_load_dword v0, v[8:9], off | global_store_dword v[8:9], v1, off | ".repeat(5000) + "v_not_b32 v1, v0";
    let file = read("gfx1030", &text);
    let mut state = InFlight::new(&file.listing.target, false);
    file.graph(&file.functions[0]).nodes.into_iter().for_each(|node| state.advance(node));
    assert!(format!("{state:?}").matches("Pending").count() < 200);
    assert_eq!(faulty_lines("gfx1030", &text, InFlight::new), [10_001]);
}
