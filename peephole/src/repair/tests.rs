//! Each case is a listing whose first column says what happens to the line. The edit deletes `-` and inserts `+`, and
//! the repair must delete `<` and insert `>`.

use super::repair;
use crate::edited::{Edited, Origin};
use lanesmith_equivalence::{Context, Function};
use lanesmith_isa::{SourceLine, Target};

/// The repaired text, and the expected one.
fn run(cpu: &str, case: &str, ending: &str) -> (Result<String, usize>, String) {
    let target = Target::new(cpu, "").unwrap();
    let (mut original, mut edited, mut expected) = (Vec::new(), Edited::default(), String::new());
    for marked in case.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let mark = marked.chars().next().filter(|mark| "-+<>".contains(*mark));
        let text = format!("  {}{ending}", marked.trim_start_matches(['-', '+', '<', '>', ' ']));
        let line = SourceLine::read(&text, 0, &target);
        if !matches!(mark, Some('-' | '>')) {
            edited.lines.push(line.clone());
            edited.origins.push(Origin { index: original.len(), is_new: mark == Some('+') });
        }
        original.extend((!matches!(mark, Some('+' | '>'))).then_some(line));
        expected.extend((!matches!(mark, Some('-' | '<'))).then_some(text));
    }
    let context = Context { target, knows_mode: true, is_kernel: true, is_compiled: true, has_second_entry: false };
    let repaired = repair(&Function::new(&original, 10, context), edited).map(|repaired| {
        assert!(repaired.origins.is_sorted_by_key(|origin| origin.index));
        for (line, origin) in repaired.lines.iter().zip(&repaired.origins) {
            assert!(origin.is_new || line.to_string() == original[origin.index].to_string());
        }
        repaired.lines.iter().map(SourceLine::to_string).collect()
    });
    (repaired, expected)
}

#[track_caller]
fn check(cpu: &str, case: &str) {
    for ending in ["\n", "\r\n"] {
        let (repaired, expected) = run(cpu, &format!("{case}\ns_endpgm"), ending);
        assert_eq!(repaired, Ok(expected));
    }
}

#[test]
fn a_deleted_wait_state_is_made_up_for() {
    check(
        "gfx942",
        "v_readfirstlane_b32 s0, v0
        - v_mov_b32 v5, 0
        v_mov_b32 v6, 0
        > s_nop 0
        v_and_b32 v1, s0, v1",
    );
}

#[test]
fn a_neighbouring_no_op_is_lengthened_and_keeps_its_comment() {
    check(
        "gfx942",
        "v_readfirstlane_b32 s0, v0
        < s_nop 0 ; for s0
        > s_nop 1 ; for s0
        - v_mov_b32 v5, 0
        v_and_b32 v1, s0, v1",
    );
}

#[test]
fn a_hazard_along_a_back_edge_is_padded_after_the_label() {
    check(
        "gfx942",
        "s_nop 0
        .Lloop:
        > s_nop 0
        v_and_b32 v1, s0, v1
        v_readfirstlane_b32 s0, v0
        - v_mov_b32 v5, 0
        s_cbranch_scc0 .Lloop",
    );
}

#[test]
fn a_soft_clause_is_still_broken() {
    check(
        "gfx942",
        "global_load_dword v0, v[2:3], off
        - v_mov_b32 v5, 0
        > s_nop 0
        global_load_dword v2, v[6:7], off",
    );
}

#[test]
fn only_padding_that_the_edit_made_needless_goes() {
    check(
        "gfx942",
        "s_nop 3
        - v_cmp_eq_u32 vcc, v0, v1
        < s_nop 1
        - v_cndmask_b32 v0, v0, v1, vcc
        + v_mov_b32 v0, v1
        v_readfirstlane_b32 s0, v7
        + v_mov_b32 v5, 0
        < s_nop 1
        > s_nop 0
        v_and_b32 v1, s0, v1",
    );
}

#[test]
fn a_doubtful_hazard_is_padded_only_if_it_is_new() {
    check(
        "gfx942",
        "v_pk_add_f16 v0, v1, v2
        v_not_b32 v3, v0
        v_pk_add_f16 v4, v1, v2
        - v_mov_b32 v5, 0
        > s_nop 0
        v_not_b32 v6, v4",
    );
}

#[test]
fn inline_assembly_is_padded_from_outside() {
    check(
        "gfx942",
        "v_readfirstlane_b32 s0, v0
        - v_mov_b32 v5, 0
        > s_nop 0
        ;;#ASMSTART
        v_mov_b32 v6, 0
        v_and_b32 v1, s0, v1
        v_readfirstlane_b32 s1, v0
        v_and_b32 v1, s1, v1
        ;;#ASMEND
        - v_readfirstlane_b32 s2, v0
        ;;#ASMSTART
        s_nop 1
        ;;#ASMEND
        v_and_b32 v1, s2, v1",
    );
}

#[test]
fn a_wait_that_belongs_inside_an_address_sequence_is_a_failure() {
    let case = "+ v_mov_b32 v0, s4
        s_getpc_b64 s[4:5]
        s_add_co_u32 s4, s4, table@rel32@lo+4
        s_add_co_ci_u32 s5, s5, table@rel32@hi+12
        s_endpgm";
    assert_eq!(run("gfx1201", case, "\n").0, Err(1));
}

#[test]
fn waits_are_merged_and_spelled_like_their_neighbours() {
    for (one, both) in [("depctr_va_vcc(0)", "depctr_sa_sdst(0) depctr_va_vcc(0)"), ("0xfffd", "0xfffc")] {
        let case = |edit, old, new| {
            format!(
                "v_cndmask_b32 v0, v0, v1, vcc_lo
                {edit} v_mov_b32 v2, s0
                s_mov_b32 s0, 1
                v_cmp_eq_u32 vcc_lo, v0, v1
                < s_wait_alu {old}
                > s_wait_alu {new}
                v_cndmask_b32_e64 v0, s0, v1, vcc_lo"
            )
        };
        check("gfx1201", &case('+', one, both));
        check("gfx1201", &case('-', both, one));
    }
}

#[test]
fn a_vector_instruction_still_follows_a_write_of_exec() {
    check(
        "gfx1100",
        "v_cmpx_eq_u32 v5, v1
        - v_mov_b32 v7, 0
        > v_mov_b32_e32 v3, v3
        v_permlane16_b32 v4, v3, s0, s1",
    );
}

#[test]
fn hints_follow_their_dependences() {
    check(
        "gfx1100",
        "v_not_b32 v0, v0
        - v_not_b32 v1, v1
        < s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_1) | instid1(SALU_CYCLE_1)
        > s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_2) | instid1(SALU_CYCLE_1)
        v_not_b32 v2, v0
        + v_not_b32 v3, v9
        s_not_b32 s0, s0
        s_not_b32 s1, s0",
    );
}

#[test]
fn the_hint_of_a_deleted_instruction_goes_and_a_new_dependence_gets_one() {
    check(
        "gfx1100",
        "v_not_b32 v0, v0
        < s_delay_alu instid0(VALU_DEP_1)
        - v_not_b32 v1, v0
        global_store_b32 v[4:5], v0, off
        v_sqrt_f32 v2, v2
        v_not_b32 v3, v3
        > s_waitcnt_depctr depctr_va_vdst(0)
        + v_not_b32 v6, v2
        > s_delay_alu instid0(VALU_DEP_1)
        + v_not_b32 v7, v6",
    );
}

#[test]
fn one_instruction_can_wait_for_two_pipes() {
    check(
        "gfx1201",
        "v_sqrt_f32 v2, v2
        + v_not_b32 v3, v3
        < s_delay_alu instid0(TRANS32_DEP_1)
        > s_delay_alu instid0(TRANS32_DEP_1) | instid1(VALU_DEP_1)
        v_and_b32 v6, v2, v3",
    );
}

#[test]
fn hints_that_no_edit_bears_on_stay_even_if_they_are_odd() {
    check(
        "gfx1100",
        "v_not_b32 v0, v0
        v_not_b32 v1, v0
        s_delay_alu 0x92
        v_not_b32 v2, v8
        v_not_b32 v3, v8
        - v_not_b32 v4, v8
        v_not_b32 v5, v8
        s_delay_alu instid0( VALU_DEP_1 )
        v_not_b32 v6, v5",
    );
}

#[test]
fn a_function_without_hints_gets_none() {
    check("gfx1100", "v_not_b32 v0, v0\n+ v_not_b32 v1, v0");
}
