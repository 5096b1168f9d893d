//! `hunt`, on llc 22 and on scripts that give it faults.

#[path = "../../benches/hunt/confirm.rs"]
mod confirm;

use crate::support::{Folder, Run};
use serde_json::Value;
use std::os::unix::fs::PermissionsExt;

/// With a compiler that is this script, in which `$ir` is its input.
fn hunt(folder: &Folder, script: &str, options: &str) -> Run {
    folder.write("compiler", format!("#!/bin/sh\nir=$(cat)\n{script}\n"));
    std::fs::set_permissions(folder.path("compiler"), std::fs::Permissions::from_mode(0o755)).unwrap();
    folder.run(&format!("hunt --mcpu gfx900 --llc ./compiler --json -o out --jobs 1 {options}"))
}

const LLC: &str = "echo \"$ir\" | llc-22 \"$@\"";

fn of_kind(run: &Run, kind: &str) -> Vec<Value> {
    run.reports().into_iter().filter(|report| report["kind"] == kind).collect()
}

fn file(folder: &Folder, report: &Value, name: &str) -> String {
    folder.read(&format!("{}/{name}", report["folder"].as_str().unwrap()))
}

fn instructions(ir: &str) -> usize {
    ir.lines().filter(|line| line.starts_with("  %")).count()
}

#[test]
fn real_miscompiles_are_found_and_can_be_repeated() {
    let folder = Folder::new();
    let run = folder.run("hunt --mcpu gfx803 --llc llc-22 --seed 3 --count 1024 --timeout 0.05 --json -o out");
    assert!(
        run.code == 1 && run.errors.contains("1024 functions") && run.errors.contains(" 0 not compiled"),
        "{}",
        run.errors
    );
    let is_confirmed = |report: &Value| {
        report["lli"] == "agrees" && confirm::is_confirmed(&folder.path(report["folder"].as_str().unwrap()), report)
    };
    assert!(of_kind(&run, "wrong").iter().any(is_confirmed), "{}", run.out);
    let missed = &of_kind(&run, "missed")[0];
    assert!(missed["better"]["instructions"].as_u64() < missed["instructions"].as_u64());
    let own = missed["folder"].as_str().unwrap();
    assert_eq!(
        folder.run(&format!("verify {own}/case.ll --mcpu gfx803 --asm {own}/better.s --json")).report()["status"],
        "proved"
    );
}

#[test]
fn finds_of_one_cause_are_reduced_and_merged() {
    let folder = Folder::new();
    let noise = ["xor i32 %a, 12345", "mul i32 %a, %b", "lshr i32 %b, 3", "call i32 @llvm.ctpop.i32(i32 %a)"];
    let function = |(index, noise): (usize, &&str)| {
        format!(
            "define i32 @g{index}(i32 %a, i32 %b) {{\n  %1 = {noise}\n  %2 = call i32 @llvm.bitreverse.i32(i32 %1)\n  %3 = sub i32 %2, %b\n  ret i32 %3\n}}\n"
        )
    };
    folder.write("f.ll", noise.iter().enumerate().map(function).collect::<String>());
    let run = hunt(&folder, &format!("{LLC} | sed s/v_bfrev_b32/v_not_b32/"), "f.ll --count 4 --timeout 5");
    let [find] = &of_kind(&run, "wrong")[..] else { panic!("{}", run.out) };
    assert_eq!((run.code, &find["functions"], instructions(&file(&folder, find, "case.ll"))), (1, &4.into(), 1));
    assert!(
        file(&folder, find, "case.s").contains("v_not_b32") && file(&folder, find, "input.txt").contains("expected")
    );
    assert!(
        file(&folder, find, "report.md").contains("llvm.bitreverse")
            && file(&folder, find, "repeat.sh").contains("--set v0=")
    );
}

#[test]
fn variants_reach_what_the_given_function_does_not() {
    let folder = Folder::new();
    folder.write(
        "f.ll",
        "define i32 @g(i32 %a, i32 %b) {\n  %r = call i32 @llvm.smin.i32(i32 %a, i32 %b)\n  ret i32 %r\n}\n",
    );
    let script = format!("echo \"$ir\" >> {}; {LLC}", folder.path("seen").display());
    let seen = |seed: u32| {
        folder.write("seen", "");
        hunt(&folder, &script, &format!("f.ll --count 60 --seed {seed}"));
        folder.read("seen").split("@f59").next().unwrap().to_owned()
    };
    let first = seen(1);
    assert!(
        ["umin", "smax", "umax"]
            .iter()
            .any(|name| first.contains(&format!("%t0 = call i32 @llvm.{name}.i32(i32 %x0, i32 %x1)\n  ret"))),
        "{first}"
    );
    assert!(first == seen(1) && first != seen(2));
}

#[test]
fn a_crash_or_a_hang_costs_only_its_function() {
    for (fault, reason) in
        [("echo 'LLVM ERROR: no bits' >&2; kill -ABRT $$", "no bits"), ("exec sleep 60", "did not finish")]
    {
        let folder = Folder::new();
        let function = |name: &str| {
            format!("define i32 @{name}(i32 %a) {{\n  %r = call i32 @llvm.{name}.i32(i32 %a)\n  ret i32 %r\n}}\n")
        };
        folder.write("f.ll", function("ctpop") + &function("bswap"));
        let run = hunt(
            &folder,
            &format!("case $ir in *'call i32 @llvm.ctpop'*) {fault};; esac; {LLC}"),
            "f.ll --count 2 --timeout 1",
        );
        assert!(run.code == 3 && run.errors.contains("1 proved, 0 refuted, 1 not compiled"), "{}", run.errors);
        let find = &of_kind(&run, "crash")[0];
        assert!(find["reason"].as_str().unwrap().contains(reason) && file(&folder, find, "case.ll").contains("ctpop"));
    }
}

#[test]
fn a_compiler_that_takes_nothing_is_an_error() {
    let run = hunt(&Folder::new(), "echo 'error: unknown flag' >&2; exit 1", "--count 8");
    assert!(run.code == 2 && run.errors.contains("unknown flag"), "{}", run.errors);
}
