//! `verify --against`.

use crate::support::Folder;

const FUNCTIONS: &str = "define i32 @same(i32 %a) {\n  %r = xor i32 %a, -1\n  ret i32 %r\n}
define i32 @\"sum|of\"(i32 %a, i32 %b, i32 %c) {\n  %t = add i32 %a, %b\n  %r = add i32 %t, %c\n  ret i32 %r\n}\n";

fn listing(sum: &str) -> String {
    let function = |name: &str, code: &str| {
        format!(
            "{name}:\n s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)\n {}\n s_setpc_b64 s[30:31]\n",
            code.replace(" | ", "\n ")
        )
    };
    function("same", "v_not_b32_e32 v0, v0") + &function("\"sum|of\"", sum)
}

const LONG: &str = "v_add_u32_e32 v5, v0, v1 | v_add_u32_e32 v5, v5, v2 | v_mov_b32_e32 v0, v5";
const WRONG: &str = "v_add_u32_e32 v0, v0, v1";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("f.ll", FUNCTIONS);
    folder.write("long.s", listing(LONG));
    folder.write("wrong.s", listing(WRONG));
    folder
}

#[test]
fn only_changed_functions_are_reported_with_their_changes() {
    let report = folder().run("verify f.ll --mcpu gfx900 --llc llc-22 --against long.s --json").report();
    assert_eq!((&report["function"], &report["summary"]), (&"sum|of".into(), &"still right, two shorter".into()));
    let change =
        serde_json::json!({ "instructions": -2, "cycles": -2, "bytes": -4, "vgprs": -3, "sgprs": 0, "spills": 0 });
    assert_eq!((&report["change"], &report["old"]["status"]), (&change, &"proved".into()));
}

#[test]
fn wrong_code_on_either_side_is_named() {
    let run = folder().run("verify f.ll --mcpu gfx900 --asm wrong.s --against long.s");
    assert!(
        run.code == 1 && run.out.contains("wrong on this input: %a = 0x") && run.out.contains("1 unchanged"),
        "{}",
        run.out
    );
    let run = folder().run("verify f.ll --mcpu gfx900 --asm long.s --against wrong.s --markdown");
    let row = "| sum\\|of | gfx900 | proved | 3 (+2) | 3 (+2) | 12 (+8) | 6 (+4) | 0 | 0 | was wrong, now right, two longer |";
    assert!(run.code == 0 && run.out.lines().any(|line| line == row), "{}", run.out);
}

#[test]
fn a_stale_check_line_is_set_against_llc() {
    let (folder, mut test) = (Folder::new(), String::new());
    for processor in ["gfx803", "gfx900"] {
        test += &format!(
            "; RUN: llc -mtriple=amdgcn -mcpu={processor} < %s | FileCheck -check-prefix={} %s\n",
            processor.to_uppercase()
        );
    }
    test += "define i32 @f(i32 %a, i32 %b, i32 %c) {\n";
    for (prefix, code) in [
        ("GFX803", "v_or_b32_e32 v0, v0, v1 | v_or_b32_e32 v0, v0, v2"),
        ("GFX900", "v_or_b32_e32 v0, v0, v1 | v_or_b32_e32 v0, v0, v2"),
    ] {
        test += &format!("; {prefix}-LABEL: f:\n; {prefix}:       ; %bb.0:\n");
        let lines = format!("s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0) | {code} | s_setpc_b64 s[30:31]");
        test.extend(lines.split(" | ").map(|line| format!("; {prefix}-NEXT:    {line}\n")));
    }
    folder.write("t.ll", test + "  %t = or i32 %a, %b\n  %r = or i32 %t, %c\n  ret i32 %r\n}\n");
    let report = folder.run("verify t.ll --llc llc-22 --against t.ll --json").report();
    assert_eq!((&report["mcpu"], &report["summary"]), (&"gfx900".into(), &"still right, one shorter".into()));
    assert_eq!(folder.run("verify t.ll --checks --against t.ll").out, "No code changed (2 compared).\n");
}

#[test]
fn spills_are_counted_in_code_beyond_the_model() {
    let folder = folder();
    folder.write("spills.s", listing("buffer_store_dword v40, off, s[0:3], s32 ; 4-byte Folded Spill | v_writelane_b32 v40, s30, 0 | s_cbranch_scc1 .L1"));
    let run = folder.run("verify f.ll --mcpu gfx900 --asm spills.s --against long.s --json");
    let report = &run.reports()[0];
    assert_eq!((run.code, &report["change"]["spills"], &report["vgprs"]), (3, &2.into(), &41.into()), "{report}");
}

#[test]
fn llc_19_is_set_against_llc_22() {
    let run = Folder::new()
        .run("verify examples/mission/copysign.ll --mcpu gfx1100 --llc llc-22 --against llc-19 --timeout 300 --json");
    let reports = run.reports();
    assert!(
        reports.iter().any(|report| report["change"]["instructions"].as_i64() < Some(0)),
        "{}{}",
        run.out,
        run.errors
    );
    let wrong: Vec<_> =
        reports.iter().filter(|report| !report["summary"].as_str().unwrap().starts_with("still right")).collect();
    // llc 22 takes the sign of a double from bit 47 here.
    assert!(
        matches!(wrong[..], [own] if own["function"] == "v2f16_from_v2f64" && own["old"]["status"] != "refuted"),
        "{}",
        run.out
    );
}

#[test]
fn an_old_side_that_is_missing_is_an_error() {
    for (old, message) in [("absent.s", "cannot read absent.s"), ("llc-0", "cannot run llc-0")] {
        let run = folder().run(&format!("verify f.ll --mcpu gfx900 --asm long.s --against {old}"));
        assert!(run.code == 2 && run.errors.contains(message), "{}", run.errors);
    }
}
