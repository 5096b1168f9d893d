//! The backend under flags, float modes and the other settings of the matrix.

use crate::random::{self, matrix};
use crate::support::{Folder, PROCESSORS, asm};
use serde_json::Value;

const FLUSHING: &str = r#""denormal-fp-math"="preserve-sign,preserve-sign""#;
const FLUSHING_F32: &str = r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#;

fn compiled(source: &str, options: &str) -> Vec<Value> {
    let folder = Folder::new();
    folder.write("f.ll", source);
    folder.run(&format!("compile f.ll --verify --json {options}")).reports()
}

#[test]
fn a_flag_that_adds_freedom_makes_no_code_longer_and_no_proof_fail() {
    // Fused, these need a register for a constant, and the product besides.
    let literals =
        "define float @literals(float %x) {\n %p = fmul float %x, 3.0\n %r = fadd float %p, 5.0\n ret float %r\n}\n";
    // The seeds that are left out give functions whose proofs take seconds, with flags or without.
    for (processor, seeds) in [("gfx900", [0, 1, 2, 4, 5, 7, 9, 10]), ("gfx1100", [11, 14, 16, 17, 18, 19, 20, 21])] {
        let functions =
            seeds.into_iter().flat_map(|seed| [random::floats::function(seed), random::integers::function(100 + seed)]);
        let variants = |(index, function): (usize, String)| {
            let freed = matrix::FREEDOMS.map(|(flags, attributes)| matrix::with_freedom(&function, flags, attributes));
            (0..).zip(freed).map(move |(variant, text)| matrix::renamed(&text, 100 * index + variant))
        };
        let source: String = functions.chain([literals.into()]).enumerate().flat_map(variants).collect();
        for reports in compiled(&source, &format!("--mcpu {processor} --timeout 300")).chunks(matrix::FREEDOMS.len()) {
            for report in reports {
                assert_eq!(report["status"], "proved", "{report}");
                assert!(
                    report["instructions"].as_u64() <= reports[0]["instructions"].as_u64(),
                    "{report}\n{}",
                    reports[0]
                );
            }
        }
    }
}

#[test]
fn a_slice_of_the_matrix_is_not_refuted() {
    let (functions, targets): (Vec<_>, _) = ((0..60).map(random::function).collect(), matrix::targets(&PROCESSORS));
    let mut reports = Vec::new();
    for (index, (processor, features)) in targets.iter().enumerate() {
        let source = matrix::module(&functions, (index, targets.len()), 1499);
        reports.extend(compiled(&source, &format!("--mcpu {processor} --mattr {features} --timeout 0.2")));
    }
    reports.iter().for_each(|report| assert_ne!(report["status"], "refuted", "{report}"));
    assert!(reports.iter().filter(|report| report["status"] == "proved").count() > 35);
}

#[test]
fn canonicalize_quiets_and_flushes_in_every_mode() {
    let modes = ["", FLUSHING, FLUSHING_F32, r#""amdgpu-ieee"="false""#, r#""no-signed-zeros-fp-math"="true""#];
    let operands = ["bitcast T %x to T", "select i1 %c, T %x, T %y", "call T @llvm.minnum(T %x, T %y)"];
    let mut source = String::new();
    for (index, (mode, operand, ty)) in itertools::iproduct!(modes, operands, ["half", "bfloat", "float"]).enumerate() {
        let body = format!("%v = {operand}\n %r = call T @llvm.canonicalize(T %v)\n ret T %r");
        source += &format!("define T @f{index}(T %x, T %y, i1 %c) {mode} {{\n {body}\n}}\n").replace('T', ty);
    }
    for processor in ["gfx803", "gfx1200"] {
        for report in compiled(&source, &format!("--mcpu {processor} --timeout 300")) {
            assert_eq!(report["status"], "proved", "{report}");
        }
    }
}

#[test]
fn signed_zeros_cost_nothing() {
    let source = r#"define float @f(float %a, float %b, float %c) "no-signed-zeros-fp-math"="true" {
        %r = call fast float @llvm.fmuladd.f32(float %a, float %b, float %c)
        ret float %r
    }"#;
    let report = compiled(source, "--mcpu gfx1100").remove(0);
    assert_eq!((asm(&report), report["method"].as_str()), (vec!["v_fma_f32 v0, v0, v1, v2"], Some("rewrite")));
}

#[test]
fn a_bfloat_follows_the_general_denormal_mode() {
    let function = |name: &str, mode: &str, body: &str| {
        format!("define bfloat @{name}(bfloat %x) {mode} {{\n %r = {body}\n ret bfloat %r\n}}\n")
    };
    let mixed = format!(r#"{FLUSHING} "denormal-fp-math-f32"="ieee""#);
    let bodies = [
        "fmul bfloat %x, 0.5",
        "fadd bfloat %x, %x",
        "call bfloat @llvm.ceil(bfloat %x)",
        "call bfloat @llvm.maxnum(bfloat %x, bfloat 0.0)",
    ];
    let cases = itertools::iproduct!([FLUSHING, FLUSHING_F32, &mixed], bodies).enumerate();
    let source: String = cases.map(|(index, (mode, body))| function(&format!("f{index}"), mode, body)).collect();
    for report in compiled(&source, "--mcpu gfx900 --timeout 300") {
        assert_eq!(report["status"], "proved", "{report}");
    }
}

#[test]
fn a_float_mode_that_is_not_modelled_is_refused_by_name() {
    let modes = [
        (r#""denormal-fp-math"="dynamic""#, "dynamic"),
        (r#""denormal-fp-math-f32"="positive-zero""#, "positive-zero"),
        (r#""denormal-fp-math"="ieee,preserve-sign""#, "ieee,preserve-sign"),
        ("denormal_fpenv(preservesign)", "denormal_fpenv"),
        ("strictfp", "strictfp"),
    ];
    for (mode, name) in modes {
        let function = |op: &str| format!("define float @{op:.4}(float %x) {mode} {{\n %r = {op}\n ret float %r\n}}\n");
        let reports = compiled(&(function("fadd float %x, 1.0") + &function("fneg float %x")), "--mcpu gfx900");
        assert!(
            reports[0]["status"] == "unsupported" && reports[0]["reason"].to_string().contains(name),
            "{}",
            reports[0]
        );
        assert_eq!(reports[1]["status"], "proved");
    }
}
