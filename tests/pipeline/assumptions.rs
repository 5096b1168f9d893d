//! `--assume` and `--strict` in the backend, the search and the check of a table.

use crate::support::{Folder, asm};
use serde_json::json;

const SATURATING_PAIR: &str = "define <2 x i16> @f(<2 x i32> %x) {
  %m = call <2 x i32> @llvm.umin.v2i32(<2 x i32> %x, <2 x i32> splat (i32 65535))
  %r = trunc <2 x i32> %m to <2 x i16>
  ret <2 x i16> %r
}";

#[test]
fn an_assumption_without_a_source_is_off_until_it_is_named() {
    let folder = Folder::new();
    folder.write("f.ll", SATURATING_PAIR);
    for command in ["compile f.ll --mcpu gfx900 --json", "synth f.ll --mcpu gfx900 --json --budget 20000"] {
        let plain = folder.run(command).report();
        assert!(plain["assumptions"] == json!([]) && asm(&plain).len() > 1, "{plain}");
        let assumed = folder.run(&format!("{command} --assume unsigned_pack_saturates")).report();
        assert_eq!(asm(&assumed), ["v_cvt_pk_u16_u32 v0, v0, v1"]);
        assert_eq!(assumed["assumptions"], json!(["unsigned_pack_saturates"]));
    }
    folder.write("f.s", "v_cvt_pk_u16_u32 v0, v0, v1");
    folder.run("verify f.ll --mcpu gfx900 --asm f.s").says(3, "--assume unsigned_pack_saturates");
    folder.run("verify f.ll --mcpu gfx900 --asm f.s --assume unsigned_pack_saturates").says(0, "proved");
    folder.run("table check --rule saturate_u16").says(3, "--assume unsigned_pack_saturates");
    folder.run("compile f.ll --assume unsigned_pack_saturate").says(2, "did you mean `unsigned_pack_saturates`?");
}

#[test]
fn strict_code_is_longer_and_assumes_nothing() {
    let folder = Folder::new();
    let bodies = [
        ("float", "float", "fadd float %x, %y"),
        ("double", "double", "fmul double %x, %y"),
        ("<2 x half>", "<2 x half>", "fsub <2 x half> %x, %y"),
        ("i16", "half", "call i16 @llvm.fptosi.sat.i16.f16(half %x)"),
    ];
    for (result, ty, body) in bodies {
        folder.write("f.ll", format!("define {result} @f({ty} %x, {ty} %y) {{\n %r = {body}\n ret {result} %r\n}}"));
        folder.run("compile f.ll --mcpu gfx1100").says(0, ", assuming n");
        let strict = folder.run("compile f.ll --mcpu gfx1100 --strict --verify --timeout 300 --json").report();
        assert!(strict["assumptions"] == json!([]) && asm(&strict).len() > 1, "{strict}");
    }
}

#[test]
fn an_intrinsic_needs_no_assumption_about_its_instruction() {
    let folder = Folder::new();
    let dot = "call i32 @llvm.amdgcn.sdot4(i32 %a, i32 %b, i32 %c, i1 true)";
    folder.write("f.ll", format!("define i32 @f(i32 %a, i32 %b, i32 %c) {{\n %r = {dot}\n ret i32 %r\n}}"));
    for processor in ["gfx906", "gfx1100"] {
        let report = folder.run(&format!("compile f.ll --mcpu {processor} --strict --verify --json")).report();
        assert_eq!((asm(&report).len(), &report["assumptions"]), (1, &json!([])));
    }
}
