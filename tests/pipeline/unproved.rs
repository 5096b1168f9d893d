//! A rule without a current stamp is proved before it is used or exported, and refused by name if that fails.

use crate::support::{Folder, asm, masked_merge};

const RIGHT: &str = r#"(name: "right", source: "(or (and $a, #m), (and $b, #n))", when: ["(eq #n, (not #m))"],
    result: ["$r = v_bfi_b32 #m, $a, $b"], proof: (hash: "0000000000000000")),"#;
const WRONG: &str = r#"(name: "wrong", source: "(add (mul $a, $b), $a)", result: ["$r = v_add_u32 $a, $b"],
    proof: (hash: "0000000000000000")),"#;
/// No processor is of two generations, so it has no proof and no counterexample.
const UNDECIDED: &str = r#"(name: "undecided", source: "(add $a, $b)", result: ["$r = v_add_u32 $a, $b"],
    predicates: ["gfx9", "gfx10"], proof: (hash: "0000000000000000")),"#;

fn with_rules(rules: &[&str]) -> Folder {
    let folder = Folder::new();
    folder.write("t.ron", format!("(version: 1, rules: [{}])", rules.concat()));
    folder.write("f.ll", masked_merge(0x1234));
    folder
}

#[test]
fn stale_rules_are_proved_on_load_and_only_those_that_fail_are_named() {
    let compile = "compile f.ll --mcpu gfx1030 --base-only --table t.ron --json";
    let run = with_rules(&[RIGHT, UNDECIDED]).run(compile);
    assert!(asm(&run.report())[0].starts_with("v_bfi_b32") && !run.errors.contains("`right`"), "{}", run.out);
    run.says(0, "rule `undecided` is left out");
    with_rules(&[RIGHT, WRONG]).run(compile).says(2, "rule `wrong` is refused");
}

#[test]
fn a_merge_keeps_an_undecided_rule_without_its_stamp() {
    let folder = with_rules(&[RIGHT, UNDECIDED]);
    folder.run("table merge t.ron -o t.ron").says(3, "undecided on all: unknown");
    let stamps: Vec<_> =
        folder.run("table check t.ron --json").reports().iter().map(|rule| rule["stamp"].clone()).collect();
    assert_eq!(stamps, ["current", "missing"]);
}

#[test]
fn no_format_exports_an_unproved_rule() {
    let folder = with_rules(&[RIGHT, WRONG]);
    for format in ["tablegen", "mir", "lit", "smt2"] {
        let run = folder.run(&format!("table export t.ron --format {format} --mcpu gfx900 --llc llc-22 -o out --json"));
        run.says(1, "rule `wrong` is not exported: it is refuted");
        assert!(run.reports()[0]["status"] != "unsupported" && run.reports()[1]["status"] == "unsupported");
        let text = folder.read("out");
        assert!(text.lines().all(|line| !line.contains("wrong") || line.contains("Not exported")), "{text}");
    }
}

/// The rule makes the upper halves of two registers equal, but a pattern on 16-bit values gives each its own.
#[test]
fn a_pattern_is_proved_with_each_implicit_def_apart() {
    let folder = with_rules(&[r#"(name: "sad", source: "(or (usubsat i16:$a, i16:$b), (usubsat i16:$b, i16:$a))",
        result: ["$t = v_mov_b16 i16:$a.word1 dst:word1 preserve:i16:$b", "$r = v_sad_u32 i16:$a, $t, 0"]),"#]);
    let run = folder.run("table export t.ron --format tablegen --mcpu gfx1100 --llc llc-22");
    run.says(0, "as a pattern, its instructions do not compute llc's DAG");
    assert!(!run.out.contains("IMPLICIT_DEF"), "{}", run.out);
}

#[test]
fn among_many_rules_of_one_shape_each_is_found_and_only_the_duplicate_is_rejected() {
    let rule = |name: String, mask: u32| {
        let result = format!("$r = v_bfi_b32 {mask}, $a, $b");
        format!(r#"(name: "{name}", source: "(or (and $a, {mask}), (and $b, {}))", result: ["{result}"]),"#, !mask)
    };
    let mut rules: Vec<_> = (0..80).map(|index| rule(format!("r{index}"), 0x1234 + 0x10001 * index)).collect();
    rules.push(rule("again".into(), 0x1234));
    let folder = with_rules(&rules.iter().map(String::as_str).collect::<Vec<_>>());
    let reports = folder.run("table check t.ron --stamp --json").reports();
    let rejected: Vec<_> = reports.iter().filter_map(|report| report["rejected"].as_str()).collect();
    assert_eq!(rejected, ["it is a duplicate of `r0`"]);
    let report = folder.run("compile f.ll --mcpu gfx1030 --base-only --table t.ron --json").report();
    assert!(asm(&report)[0].starts_with("v_bfi_b32"), "{report}");
}
