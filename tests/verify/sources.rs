//! Where the assembly comes from: llc, RUN lines and CHECK lines.

use super::*;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

const TWO: &str = "define i32 @good(i32 %a) {\n ret i32 %a\n}\ndefine i32 @fatal(i32 %a) {\n ret i32 7\n}\n";

const LIT: &str = "\
; RUN: llc -mtriple=amdgcn -mcpu=gfx900 < %s | FileCheck --check-prefixes=GCN,GFX9 %s
; RUN: llc -mtriple=amdgcn -mcpu=gfx1030 -global-isel < %s \\
; RUN:   | FileCheck -check-prefix GFX10 %s
; RUN: llc -mtriple=amdgcn -mcpu=tahiti < %s | FileCheck %s
; RUN: llc -mtriple=x86_64 < %s | FileCheck %s
; RUN: llc -mtriple=amdgcn -mcpu=gfx900 -stop-after=finalize-isel < %s | FileCheck %s
define i32 @f(i16 %a, i16 %b) {
; GFX9-LABEL: f:
; GFX9:       ; %bb.0:
; GFX9-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; GFX9-NEXT:    v_add_u16_e32 v0, v0, v1
; GFX9-NEXT:    s_setpc_b64 s[30:31]
;
; GFX10-LABEL: f:
; GFX10:       ; %bb.0:
; GFX10-NEXT:    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
; GFX10-NEXT:    v_add_nc_u16 v0, v0, v1
; GFX10-NEXT:    s_setpc_b64 s[30:31]
  %sum = add i16 %a, %b
  %wide = zext i16 %sum to i32
  ret i32 %wide
}
";

fn statuses(results: &[Value]) -> Vec<&str> {
    results.iter().map(|result| result["status"].as_str().unwrap()).collect()
}

/// Runs the command with a script as llc.
fn with_script(script: &str) -> Output {
    let folder = Folder::new();
    let (source, llc) = (folder.file("f.ll", TWO), folder.0.path().join("llc"));
    // Another process writes it: a file that this one has open in any thread cannot be run.
    assert!(
        Command::new("cp")
            .arg(folder.file("script", &format!("#!/bin/sh\n{script}\n")))
            .arg(&llc)
            .status()
            .unwrap()
            .success()
    );
    std::fs::set_permissions(&llc, std::fs::Permissions::from_mode(0o755)).unwrap();
    Command::new(env!("CARGO_BIN_EXE_lanesmith"))
        .args(["verify", "--mcpu", "gfx900", "--timeout", "3"])
        .arg(source)
        .env("LLC", llc)
        .output()
        .unwrap()
}

#[track_caller]
fn assert_says(output: &Output, status: i32, texts: &[&str]) {
    let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    assert!(
        output.status.code() == Some(status) && texts.iter().all(|text| said.contains(text)),
        "{}: {said}",
        output.status
    );
}

#[test]
fn run_lines_give_the_processors_and_others_are_reported() {
    let results = verify(&Folder::new().file("f.ll", LIT), &[]);
    assert_eq!(statuses(&results), ["proved", "proved", "unsupported", "unsupported", "unsupported"]);
    assert_is(&results[2], "unsupported", "older than gfx8");
    assert_is(&results[3], "unsupported", "x86_64");
}

#[test]
fn check_lines_are_checked_in_place_of_llc() {
    let folder = Folder::new();
    let results = verify(&folder.file("f.ll", LIT), &["--checks"]);
    assert_eq!(statuses(&results[..2]), ["proved", "refuted"]);
    assert_eq!(statuses(&verify(&folder.file("f.ll", LIT), &["--checks", "--mcpu", "gfx1030"])), ["refuted"]);
    for pattern in ["GFX9-NEXT:    v_add_u16_e32 v0, {{v[0-9]}}, v1", "GFX9:    v_add_u16_e32 v0, v0, v1"] {
        let loose = folder.file("f.ll", &LIT.replace("GFX9-NEXT:    v_add_u16_e32 v0, v0, v1", pattern));
        assert_is(&verify(&loose, &["--checks"])[0], "unsupported", "line 11");
    }
}

#[test]
fn a_function_on_which_llc_crashes_costs_only_itself() {
    let script =
        "text=$(cat); case $text in *'define i32 @fatal'*) kill -SEGV $$;; esac; echo \"$text\" | llc-22 \"$@\"";
    assert_says(&with_script(script), 3, &["good on gfx900: proved", "fatal on gfx900: unknown", "crashed"]);
}

#[test]
fn an_llc_that_is_missing_broken_or_hanging_is_named() {
    assert_says(&with_script("echo 'error: no such flag' >&2; exit 1"), 2, &["llc failed: error: no such flag"]);
    assert_says(&with_script("exec sleep 60"), 2, &["llc did not finish"]);
    let folder = Folder::new();
    let run = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lanesmith"));
        command.args(["verify", "--mcpu", "gfx900"]).arg(folder.file("f.ll", TWO)).args(arguments);
        command.env_remove("LLC").env("PATH", folder.0.path()).output().unwrap()
    };
    assert_says(&run(&[]), 2, &["no llc on the PATH"]);
    assert_says(&run(&["--llc", "llc-none"]), 2, &["cannot run llc-none"]);
}

#[test]
fn calls_to_always_inlined_functions_are_checked() {
    let source = "define i32 @f(i32 %a) {\n %b = call i32 @twice(i32 %a)\n %c = call i32 @twice(i32 %b)\n ret i32 %c\n}\n\
                  define internal i32 @twice(i32 %x) alwaysinline {\n %y = add i32 %x, %x\n ret i32 %y\n}";
    assert_eq!(statuses(&verify(&Folder::new().file("f.ll", source), &["--mcpu", "gfx900"])), ["proved"; 2]);
}

#[test]
fn the_checks_of_mad_u16_are_proved_until_a_mask_is_taken_out() {
    let Some(file) = shared("cases/lit/mad.u16.ll") else { return };
    assert_eq!(statuses(&verify(&file, &["--checks"])), ["proved"; 40]);
    let text = std::fs::read_to_string(file).unwrap();
    let (before, after) = text.split_at(text.find("; GFX10-LABEL: v_mad_u16_zext:").unwrap());
    let mask = after.lines().find(|line| line.contains("v_and_b32")).unwrap();
    let edited = before.to_owned() + &after.replacen(&format!("{mask}\n"), "", 1);
    let results = verify(&Folder::new().file("f.ll", &edited), &["--checks", "--function", "v_mad_u16_zext"]);
    assert_eq!(statuses(&results), ["proved", "proved", "refuted", "proved", "proved"]);
}
