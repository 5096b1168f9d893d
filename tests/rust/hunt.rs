//! `hunt` on seeded random functions, with llc 22 and its real bugs.

#[path = "../../benches/hunt/confirm.rs"]
mod confirm;

use crate::support::Folder;
use serde_json::Value;

#[test]
fn real_miscompiles_are_found_and_can_be_repeated() {
    let folder = Folder::new();
    let run = folder.run("hunt --mcpu gfx803 --llc llc-22 --seed 3 --count 1024 --timeout 0.05 --json -o out");
    run.says(1, "1024 functions");
    run.says(1, " 0 not compiled");
    let reports = run.reports();
    let is_confirmed = |report: &Value| {
        report["lli"] == "agrees" && confirm::is_confirmed(&folder.path(report["folder"].as_str().unwrap()), report)
    };
    assert!(reports.iter().any(|report| report["kind"] == "wrong" && is_confirmed(report)), "{}", run.stdout);
    let missed = reports.iter().find(|report| report["kind"] == "missed").unwrap();
    assert!(missed["better"]["instructions"].as_u64() < missed["instructions"].as_u64());
    let case = missed["folder"].as_str().unwrap();
    let [text, ir] =
        ["report.md", "case.ll"].map(|file| std::fs::read_to_string(folder.path(case).join(file)).unwrap());
    let subject = text.split_once(" for ").unwrap().1.split_once(" on gfx803").unwrap().0;
    assert!(subject.split(", ").all(|operation| ir.contains(operation)), "{text}");
    folder.run(&format!("verify {case}/case.ll --mcpu gfx803 --asm {case}/better.s")).says(0, "proved");
}
