//! What float code means: denormal modes, opcodes that depart from their pseudocode, and llc's float flags.

use super::*;

const FLUSHING: &str = r#""denormal-fp-math"="preserve-sign,preserve-sign""#;

/// A function of the floats `%x`, `%y` and `%z`, whose instructions ` | ` separates. The last defines `%r`.
fn function(result: &str, attributes: &str, body: &str) -> String {
    let body = body.replace(" | ", "\n");
    format!("define {result} @f(float %x, float %y, float %z) {attributes} {{\n{body}\nret {result} %r\n}}\n")
}

#[test]
fn a_denormal_operand_must_count_as_zero() {
    let is_zero = function("i32", FLUSHING, "%c = fcmp oeq float %x, 0.0 | %r = zext i1 %c to i32");
    let by_class = "s_movk_i32 s4, 0x60 | v_cmp_class_f32 vcc, v0, s4 | v_cndmask_b32 v0, 0, 1, vcc";
    assert_is(&check(&is_zero, "gfx900", by_class, &[]), "refuted", r#""expected":{"v0":"0x00000001"}"#);
    assert_is(&check(&is_zero, "gfx900", "v_cmp_eq_f32 vcc, 0, v0 | v_cndmask_b32 v0, 0, 1, vcc", &[]), "proved", "");
    let least = function("float", FLUSHING, "%r = call float @llvm.minnum.f32(float %x, float %y)");
    assert_is(&check(&least, "gfx803", "v_min_f32 v0, v0, v1", &[]), "refuted", "");
    assert_is(&check(&least, "gfx900", "v_min_f32 v0, v0, v1", &[]), "proved", "");
}

#[test]
fn only_a_tiny_result_may_be_flushed() {
    let halved =
        |bits: u32| function("float", FLUSHING, &format!("%c = bitcast i32 {bits} to float | %r = fmul float %c, 0.5"));
    // Half of the first is tiny, although it rounds to the least normal number. Half of the second is that number.
    for (bits, result, status) in
        [(0xff_ffff, "0", "proved"), (0xff_ffff, "0x800000", "proved"), (0x100_0000, "0", "refuted")]
    {
        assert_is(&check(&halved(bits), "gfx900", &format!("v_mov_b32 v0, {result}"), &[]), status, "");
    }
    let bfloat = format!("define bfloat @f(bfloat %x) {FLUSHING} {{\n %r = fdiv bfloat %x, 2.0\n ret bfloat %r\n}}");
    let code = "v_lshlrev_b32 v0, 16, v0 | v_mul_f32 v0, 0.5, v0 | v_lshrrev_b32 v0, 16, v0";
    assert_is(&check(&bfloat, "gfx900", code, &[]), "proved", "");
}

#[test]
fn a_measured_departure_from_the_pseudocode_refutes_and_elsewhere_proves_nothing() {
    let floor = "%f = call float @llvm.floor.f32(float %x) | %r = call i32 @llvm.fptosi.sat.i32.f32(float %f)";
    let nearest = "%s = fadd float %x, 0.5 | %f = call float @llvm.floor.f32(float %s) | %r = fptosi float %f to i32";
    for (body, code) in [(floor, "v_cvt_floor_i32_f32 v0, v0"), (nearest, "v_cvt_nearest_i32_f32 v0, v0")] {
        assert_is(&check(&function("i32", "", body), "gfx1201", code, &[]), "refuted", "");
        assert_is(&check(&function("i32", "", body), "gfx1100", code, &[]), "unknown", "no evidence");
    }
    let in_range = function("i32", "", "%f = call float @llvm.floor.f32(float %x) | %r = fptosi float %f to i32");
    assert_is(&check(&in_range, "gfx1100", "v_cvt_floor_i32_f32 v0, v0", &[]), "proved", "");
    let narrowed = "%f = call float @llvm.fma.f32(float %x, float %y, float %z) | %r = fptrunc float %f to half";
    let mix =
        |arguments| check(&function("half", "", narrowed), "gfx1100", "v_fma_mixlo_f16 v0, v0, v1, v2", arguments);
    assert_is(&mix(&[]), "unknown", "mix_rounds_twice");
    assert_is(&mix(&["--assume", "mix_rounds_twice"]), "proved", "mix_rounds_twice");
}

#[test]
fn omod_works_in_every_mode_on_gfx12() {
    let (sum, code) = (function("float", "", "%r = fadd nnan float %x, %y"), "v_add_f32_e64 v0, v0, v1 mul:2");
    assert_is(&check(&sum, "gfx1200", code, &[]), "refuted", "");
    assert_is(&check(&sum, "gfx1100", code, &[]), "proved", "");
    let doubled = |mode| function("float", mode, "%s = fadd float %x, %y | %r = fmul nsz float %s, 2.0");
    assert_is(&check(&doubled(FLUSHING), "gfx1200", code, &[]), "proved", "");
    assert_is(&check(&doubled(""), "gfx1200", code, &[]), "refuted", "");
}

#[test]
fn canonicalize_may_be_left_out_only_after_arithmetic() {
    let canonical = |operand: &str| {
        let body = format!("%v = {operand} | %r = call float @llvm.canonicalize.f32(float %v)");
        function("float", r#""amdgpu-ieee"="false""#, &body)
    };
    let least = canonical("call float @llvm.minnum.f32(float %x, float %y)");
    assert_is(&check(&least, "gfx900", "v_min_f32 v0, v0, v1", &[]), "proved", "");
    let negated = canonical("fneg float %x");
    assert_is(&check(&negated, "gfx900", "v_xor_b32 v0, 0x80000000, v0", &[]), "refuted", "");
    assert_is(&check(&negated, "gfx900", "v_mul_f32 v0, -1.0, v0", &[]), "unknown", "no evidence");
}

#[test]
fn the_float_flags_of_a_run_line_count() {
    let with_checks = |flags: &str, source: &str, code: &str| {
        let lines = format!("s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0) | {code} | s_setpc_b64 s[30:31]");
        let lines: String = lines.split(" | ").map(|line| format!("; CHECK-NEXT: {line}\n")).collect();
        let text = format!(
            "; RUN: llc -mtriple=amdgcn -mcpu=gfx900 {flags} < %s | FileCheck %s\n; CHECK-LABEL: f:\n{lines}{source}"
        );
        verify(&Folder::new().file("f.ll", &text), &["--checks"]).remove(0)
    };
    let sum = "%p = fmul float %x, %y | %r = fadd float %p, %z";
    let cases = [
        ("-fp-contract=fast", sum, "v_fma_f32 v0, v0, v1, v2"),
        ("-enable-unsafe-fp-math", sum, "v_fma_f32 v0, v0, v1, v2"),
        ("-denormal-fp-math-f32 preserve-sign", sum, "v_mad_f32 v0, v0, v1, v2"),
        ("-enable-no-signed-zeros-fp-math", "%r = fadd float %x, 0.0", "s_nop 0"),
        ("--enable-no-nans-fp-math=true", "%r = fsub float %x, %x", "v_mov_b32 v0, 0"),
    ];
    for (flag, body, code) in cases {
        assert_is(&with_checks(flag, &function("float", "", body), code), "proved", "");
        assert_ne!(with_checks("", &function("float", "", body), code)["status"], "proved", "{flag}");
    }
    let careful = function("float", r#""no-signed-zeros-fp-math"="false""#, "%r = fadd float %x, 0.0");
    assert_is(&with_checks("-enable-no-signed-zeros-fp-math", &careful, "s_nop 0"), "refuted", "");
    let plain_sum = function("float", "", "%r = fadd float %x, %y");
    assert_is(&with_checks("-fp-contract=fast", &plain_sum, "v_sub_f32 v0, v0, v1"), "refuted", "");
    let file = Folder::new();
    let after_dashes =
        verify(&file.file("f.ll", &function("float", "", sum)), &["--mcpu", "gfx1030", "--", "-fp-contract=fast"]);
    assert_is(&after_dashes[0], "proved", "v_fma");
}

#[test]
fn a_label_without_check_lines_refutes_nothing() {
    let source = function("float", "", "%r = fneg float %x");
    let text =
        format!("; RUN: llc -mtriple=amdgcn -mcpu=gfx900 < %s | FileCheck %s\n; CHECK-LABEL: {{{{^}}}}f:\n{source}");
    assert_is(&verify(&Folder::new().file("f.ll", &text), &["--checks"])[0], "unsupported", "CHECK lines");
}
