//! Code that poison, `undef` and flags allow, and similar code that they do not.

use super::far_deadline;
use lanesmith_ir::Module;
use lanesmith_isa::{Listing, Target};
use lanesmith_proofs::{Verdict, check_function};

/// Each row: the type of `%a`, `%b`, `%c` and `%r`; the body; right code; wrong code. ` | ` separates lines.
const ROWS: [(&str, &str, &str, &str); 17] = [
    ("i32", "%r = add nuw i32 %a, %b", "v_add_u32 v0, v0, v1 clamp", "v_add_i32 v0, v0, v1 clamp"),
    ("i32", "%r = add nsw i32 %a, %b", "v_add_i32 v0, v0, v1 clamp", "v_add_u32 v0, v0, v1 clamp"),
    ("i32", "%r = or disjoint i32 %a, %b", "v_add_u32 v0, v0, v1", "v_sub_u32 v0, v0, v1"),
    ("i32", "%r = sdiv exact i32 %a, 4", "v_ashrrev_i32 v0, 2, v0", "v_lshrrev_b32 v0, 2, v0"),
    ("i32", "%r = shl i32 %a, %b", "v_lshlrev_b32 v0, v1, v0", "v_and_b32 v1, 15, v1 | v_lshlrev_b32 v0, v1, v0"),
    (
        "i32",
        "%t = icmp samesign ult i32 %a, %b | %r = select i1 %t, i32 %a, i32 %b",
        "v_min_i32 v0, v0, v1",
        "v_max_i32 v0, v0, v1",
    ),
    ("i32", "%r = call i32 @llvm.ctlz.i32(i32 %a, i1 true)", "v_ffbh_u32 v0, v0", "v_ffbh_i32 v0, v0"),
    ("i32", "%r = and i32 undef, 255", "v_lshrrev_b32 v0, 24, v1", "v_lshrrev_b32 v0, 23, v1"),
    ("i32", "%u = and i32 undef, 1 | %r = add i32 %u, %u", "v_mov_b32 v0, 1", "v_mov_b32 v0, 3"),
    ("i32", "%u = and i32 undef, 1 | %f = freeze i32 %u | %r = add i32 %f, %f", "v_mov_b32 v0, 2", "v_mov_b32 v0, 1"),
    (
        "i32",
        "%p = shl i32 1, %a | %f = freeze i32 %p | %r = and i32 %f, 255",
        "v_lshlrev_b32 v0, v0, 1 | v_and_b32 v0, 0xff, v0",
        "v_lshlrev_b32 v0, v0, 1",
    ),
    (
        "i32",
        "%p = shl i32 1, 40 | %t = icmp eq i32 %a, 0 | %r = select i1 %t, i32 %p, i32 %b",
        "v_mov_b32 v0, v1",
        "v_mov_b32 v0, v2",
    ),
    ("i16", "%r = lshr i16 %a, 4", "v_bfe_u32 v0, v0, 4, 12", "v_lshrrev_b32 v0, 4, v0"),
    ("float", "%r = fadd nsz float %a, 0.0", "s_nop 0", "v_and_b32 v0, 0x7fffffff, v0"),
    ("float", "%r = fneg float %a", "v_xor_b32 v0, 0x80000000, v0", "v_sub_f32 v0, 0, v0"),
    (
        "float",
        "%r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)",
        "v_mul_f32 v0, v0, v1 | v_add_f32 v0, v0, v2",
        "v_fma_f32 v0, v0, v2, v1",
    ),
    (
        "float",
        "%t = fcmp nnan nsz olt float %a, %b | %r = select nsz i1 %t, float %a, float %b",
        "v_min_f32 v0, v0, v1",
        "v_max_f32 v0, v0, v1",
    ),
];

fn verdict(ty: &str, body: &str, code: &str) -> Verdict {
    let text = format!("define {ty} @f({ty} %a, {ty} %b, {ty} %c) {{\n{}\nret {ty} %r\n}}", body.replace(" | ", "\n"));
    let (module, target) = (Module::read(&text).unwrap(), Target::new("gfx900", "").unwrap());
    let program = Listing::read(&code.replace(" | ", "\n"), &target).functions.remove(0).program.unwrap();
    check_function(module.definitions[0].function.as_ref().unwrap(), &target, &program, far_deadline()).unwrap()
}

#[test]
fn freedoms_allow_the_right_code_and_not_the_wrong() {
    for (ty, body, right, wrong) in ROWS {
        let verdicts = (verdict(ty, body, right), verdict(ty, body, wrong));
        assert!(matches!(verdicts, (Verdict::Proved { .. }, Verdict::Refuted(_))), "{body}: {verdicts:?}");
    }
}

#[test]
fn a_function_that_is_always_undefined_is_not_proved() {
    for divisor in ["0", "undef", "poison"] {
        let verdict = verdict("i32", &format!("%r = udiv i32 %a, {divisor}"), "s_nop 0");
        assert_eq!(verdict, Verdict::Unknown("the function is undefined on every input".into()), "{divisor}");
    }
}

#[test]
fn open_ended_flags_and_approximations_refute_nothing() {
    let inexact = verdict("float", "%r = fdiv arcp float %a, %b", "v_rcp_f32 v1, v1 | v_mul_f32 v0, v0, v1");
    assert!(matches!(inexact, Verdict::Unknown(_)), "{inexact:?}");
    let approximate = verdict("float", "%r = fdiv float 1.0, %a", "v_rcp_f32 v0, v0");
    assert!(!matches!(approximate, Verdict::Proved { .. }), "{approximate:?}");
}
