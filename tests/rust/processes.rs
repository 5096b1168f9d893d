//! Signals, locks, closed pipes and hung children. None of them loses a rule or leaves a process running.

use crate::support::Folder;
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const EMIT: &str = "lanesmith synth --mcpu gfx900 --base-only --budget 20000000 --stop-at 1 --emit t.ron";
/// Pairs of operations that fuse into one instruction, which the base rules do not give.
const FUSIONS: [(&str, &str); 4] = [("add", "add"), ("or", "or"), ("and", "or"), ("xor", "add")];

/// A folder with a file for each fusion, from `0.ll` on, and with `slow.ll`.
fn folder() -> Folder {
    let folder = Folder::new();
    for (index, (inner, outer)) in FUSIONS.iter().enumerate() {
        let body = format!("%x = {inner} i32 %a, %b\n %y = {outer} i32 %x, %c\n ret i32 %y");
        folder.write(&format!("{index}.ll"), format!("define i32 @f{index}(i32 %a, i32 %b, i32 %c) {{\n {body}\n}}\n"));
    }
    // The search for this function goes on until it is stopped.
    let slow = "%p = mul i32 %a, %b\n %q = xor i32 %p, %a\n %r = mul i32 %q, %q\n %s = sub i32 %r, %b\n ret i32 %s";
    folder.write("slow.ll", format!("define i32 @slow(i32 %a, i32 %b) {{\n {slow}\n}}\n"));
    folder
}

/// The number of rules in `t.ron`, which must all be proved.
fn rules(folder: &Folder) -> usize {
    let run = folder.run("table check t.ron --json");
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
    run.reports().len()
}

#[test]
fn processes_that_write_one_table_keep_each_others_rules() {
    let folder = folder();
    folder.shell(&format!("{EMIT} 0.ll")).says(0, "rule ");
    // Holding the lock lets every process reach the table before any may write.
    let script = format!(
        "exec 9>>.t.ron.lock; flock 9
         for n in 1 2 3; do {EMIT} $n.ll 9>&- & done; lanesmith table check --stamp t.ron 9>&- &
         sleep 2; grep -c name: t.ron; exec 9>&-; wait; ls -A | grep '^[.]'"
    );
    let run = folder.shell(&script);
    assert!(run.stdout.starts_with("1\n") && !run.stdout.contains(".lock"), "{}", run.stdout);
    assert_eq!(rules(&folder), FUSIONS.len());
}

#[test]
fn a_search_that_is_killed_or_interrupted_keeps_the_rules_that_it_has_shown() {
    for (signal, status, message) in [("KILL", 137, "rule "), ("INT", 0, "stopped: interrupted")] {
        let folder = folder();
        let script = format!(
            "set -m; cat 0.ll slow.ll >both.ll; touch out
             lanesmith synth both.ll --mcpu gfx900 --base-only --timeout 9999 --stop-at 1 --emit t.ron >out &
             until grep -q 'rule ' out; do sleep 0.1; done
             kill -{signal} $!; wait $!; code=$?; cat out; exit $code"
        );
        folder.shell(&script).says(status, message);
        assert_eq!(rules(&folder), 1);
    }
}

#[test]
fn an_interrupted_discovery_shows_its_finds_and_writes_no_shard() {
    let script = "set -m
        lanesmith discover 0.ll slow.ll --mcpu gfx900 --base-only --budget 9999999999999 --jobs 2 --cache cache \
            --shard 1/1 --emit shard.ron 2>&1 &
        until ls cache/*.ron &>/dev/null; do sleep 0.1; done
        kill -INT $!; wait $!; code=$?; ls cache/*.ron shard.ron 2>/dev/null | wc -l; exit $code";
    let run = folder().shell(script);
    run.says(3, "v_add3_u32");
    assert!(run.stdout.ends_with("since the shard is unfinished\n1\n"), "{}", run.stdout);
}

#[test]
fn a_closed_pipe_ends_quietly_unless_a_file_is_still_due() {
    let folder = folder();
    let closed = |command: &str| folder.shell(&format!("mkfifo p; exec 8<>p 9>p 8<&-; rm p; {command}"));
    let run = closed("cat 0.ll slow.ll | lanesmith synth - --mcpu gfx900 --timeout 9999 --stop-at 1 >&9");
    assert_eq!((run.status, run.stderr.as_str()), (141, ""));
    assert_eq!(closed("lanesmith compile absent.ll 2>&9").status, 2);
    assert_eq!(closed(&format!("cat 0.ll 1.ll | {EMIT} - >&9")).status, 0);
    assert_eq!(rules(&folder), 2);
}

#[test]
fn ctrl_c_gives_the_best_proved_code() {
    let folder = Folder::new();
    // The first result shows that the handler is in place.
    let endless = include_str!("../fixtures/endless-search.ll");
    folder.write("in.ll", format!("define i32 @first(i32 %x) {{\nret i32 %x\n}}\n{endless}"));
    let mut command = folder.command("lanesmith");
    command.args("synth in.ll --mcpu gfx900 --timeout 3600 --json --jobs 1".split(' '));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut reports =
        BufReader::new(child.stdout.take().unwrap()).lines().map(|line| line.unwrap().parse::<Value>().unwrap());
    assert_eq!(reports.next().unwrap()["function"], "first");
    folder.shell(&format!("kill -INT {}", child.id())).says(0, "");
    let report = reports.next().unwrap();
    assert!(report["status"] == "proved" && report["stopped"] == "interrupted", "{report}");
    assert!(child.wait().unwrap().success());
}

#[test]
fn regen_gives_the_same_bytes_at_any_thread_count_and_after_a_kill() {
    let folder = Folder::with_recipe();
    let run = folder.run("table regen --recipe recipe.ron --cache first --jobs 2");
    let table = folder.read("table.ron");
    assert!(run.status == 0 && table.matches("Discovered(").count() >= 2, "{}{table}", run.stderr);
    assert_eq!(folder.run("table check table.ron").status, 0);
    let again = "table regen --recipe recipe.ron --cache second --jobs 1 -o again.ron";
    let mut child = folder.command("lanesmith").args(again.split(' ')).stderr(Stdio::null()).spawn().unwrap();
    let entries = || folder.path("second").read_dir().into_iter().flatten().flatten();
    while !entries().any(|entry| entry.path().extension().is_some_and(|extension| extension == "ron")) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let run = folder.run(again);
    assert!(run.status == 0 && !run.stderr.contains(" 0 of them from the cache"), "{}", run.stderr);
    assert_eq!(folder.read("again.ron"), table);
}

/// A folder whose `llc` runs the prologue and then hangs. Its child holds the file `lock` locked for as long as it lives.
fn with_hanging_llc(prologue: &str) -> Folder {
    let folder = Folder::new();
    let lock = folder.path("lock").display().to_string();
    folder.write("llc.sh", format!("#!/bin/sh\n{prologue}\n(flock -s 9; echo >&9; sleep 9999) 9>>{lock} &\nwait\n"));
    folder.shell("install llc.sh llc && cp tests/fixtures/masked-merge.ll f.ll").says(0, "");
    folder
}

#[test]
fn the_children_of_a_hung_llc_end_with_it_and_with_lanesmith() {
    let (folder, verify) = (with_hanging_llc(""), "lanesmith verify f.ll --mcpu gfx900 --llc ./llc --timeout");
    folder.shell(&format!("{verify} 0.1")).says(2, "llc did not finish");
    folder.shell("flock -w 60 lock rm lock").says(0, "");
    let killed =
        format!("{verify} 9999 & until test -s lock; do sleep 0.02; done; kill -KILL $!; flock -w 60 lock true");
    folder.shell(&killed).says(0, "");
}

#[test]
fn a_hunt_ends_at_its_deadline_while_llc_hangs() {
    let folder = with_hanging_llc("grep -q define || exit 0");
    folder.run("hunt --mcpu gfx900 --llc ./llc --timeout 9999 --seconds 0.5").says(3, "0 functions");
    folder.shell("flock -w 60 lock true").says(0, "");
}
