//! `table export` to LLVM's formats, checked by LLVM's tools.

use crate::support::{Folder, Run};

const TABLEGEN: &str = "-gen-dag-isel -I /usr/include/llvm-22 r.td -o r.inc";

#[track_caller]
fn assert_done(run: &Run) {
    assert_eq!(run.code, 0, "{:.4000}{:.4000}", run.errors, run.out);
}

fn count(run: &Run, status: &str) -> usize {
    run.reports().iter().filter(|report| report["status"] == status).count()
}

/// Flags for every sixth built-in rule, or with `LANESMITH_ALL_RULES` set for all, which takes minutes.
fn sample() -> String {
    let rules = Folder::new().run("table show --json").reports();
    let sampled = rules.iter().step_by(6).filter(|_| std::env::var_os("LANESMITH_ALL_RULES").is_none());
    sampled.map(|rule| format!(" --rule {}", rule["rule"].as_str().unwrap())).collect()
}

fn table(rules: &[(&str, &str, &str, &str)]) -> Folder {
    let rule = |(name, source, when, result): &(&str, &str, &str, &str)| {
        format!("(name: {name:?}, source: {source:?}, when: [{when}], result: [{result}]),\n")
    };
    let folder = Folder::new();
    folder.write("t.ron", format!("(version: 1, rules: [{}])", rules.iter().map(rule).collect::<String>()));
    folder
}

#[test]
fn most_shipped_rules_that_llc_lacks_become_patterns_that_tablegen_accepts() {
    for processor in ["gfx900", "gfx1100"] {
        let folder = Folder::new();
        let run = folder
            .run(&format!("table export --format tablegen --mcpu {processor} --llc llc-22 -o r.td --json{}", sample()));
        let (exported, listed, text) = (count(&run, "exported"), count(&run, "unsupported"), folder.read("r.td"));
        assert!(count(&run, "left_out") > 0 && exported > 2 * listed, "{}", run.errors);
        assert_eq!(text.matches("\n// Not exported, ").count(), listed);
        assert_done(&folder.program("llvm-tblgen-22", TABLEGEN));
    }
}

#[test]
fn a_pattern_has_llc_s_dag_with_guards_predicates_and_transforms() {
    let folder = table(&[
        (
            "ones",
            "(or (shl $a, #n), #m)",
            r#""(ult (sub #n, 1), 31)", "(eq #m, (not (shl -1, #n)))""#,
            r#""$r = v_alignbit_b32 $a, -1, (sub 32, #n)""#,
        ),
        (
            "field",
            "(add (and (srl $a, #n), #m), $b)",
            r#""(eq #n, 5)""#,
            r#""$t = v_lshrrev_b32 #n, $a", "$u = v_and_b32 #m, $t", "$r = v_add_u32 $u, $b""#,
        ),
        (
            "twice",
            "(xor (bitreverse (xor (bitreverse $a), #k)), #m)",
            "",
            r#""$r = v_xor_b32 (xor (bitreverse #k), #m), $a""#,
        ),
        ("wrong", "(add (mul $a, $b), $a)", "", r#""$r = v_add_u32 $a, $b""#),
    ]);
    let run = folder.run("table export t.ron --format tablegen --llc llc-22 -o r.td --json");
    let (text, statuses): (_, Vec<_>) =
        (folder.read("r.td"), run.reports().iter().map(|own| own["status"].clone()).collect());
    assert_eq!(statuses, ["exported", "left_out", "exported", "unsupported"], "{text}");
    for part in [
        "(i32 (or (i32 (HasOneUseBinOp<shl> node:$src0, node:$imm1)), node:$imm2))",
        "N->isDivergent()",
        "IntImmLeaf<i32",
        "getTargetConstant((Imm1.reverseBits() ^ Imm2)",
        "getTargetConstant((APInt(32, 0x20) - Imm1)",
        "let SubtargetPredicate = isGFX8Only in",
        "(V_ALIGNBIT_B32_e64 i32:$src0, (i32 -1),",
        "//   define i32 @ones(i32 %src0) {",
        "Not exported, wrong: it is not proved",
    ] {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
    assert_done(&folder.program("llvm-tblgen-22", TABLEGEN));
}

#[test]
fn llc_accepts_the_mir_and_its_assembly_is_proved() {
    let folder = Folder::new();
    for (options, start) in [("", ""), (" --mcpu gfx1100", " -start-before=si-insert-waitcnts")] {
        let run = folder.run(&format!("table export --format mir -o r.mir --json{options}{}", sample()));
        assert!(count(&run, "unsupported") * 50 < count(&run, "exported"), "{}", run.out);
        assert_done(
            &folder
                .program("llc-22", &format!("-mtriple=amdgcn -mcpu=gfx1100 -verify-machineinstrs{start} r.mir -o r.s")),
        );
        let checked = folder.run("verify r.mir --asm r.s --timeout 2 --json");
        let odd: Vec<_> = checked.reports().into_iter().filter(|own| own["status"] != "proved").collect();
        assert_eq!(checked.reports().len(), count(&run, "exported"));
        // A few conversions leave a NaN's bits open in more ways than the checker can match up.
        assert!(
            odd.iter().all(|own| own["status"] == "unknown") && odd.len() * 50 < count(&run, "exported"),
            "{odd:?}"
        );
    }
}

#[test]
fn filecheck_passes_each_run_line_on_our_output() {
    let folder = Folder::new();
    let run = folder.run(&format!("table export --format lit -o r.ll --json{}", sample()));
    assert!(count(&run, "unsupported") * 50 < count(&run, "exported"), "{}", run.out);
    let text = folder.read("r.ll");
    assert_eq!(text.matches("-LABEL: ").count(), count(&run, "exported"));
    for line in text.lines().filter_map(|line| line.strip_prefix("; RUN: llc ")) {
        let (flags, prefix) = line.strip_suffix(" %s").unwrap().split_once(" < %s | FileCheck ").unwrap();
        folder.write("r.s", folder.run(&format!("compile r.ll {flags}")).out);
        assert_done(&folder.program("FileCheck-22", &format!("{prefix} --input-file=r.s r.ll")));
    }
    assert_done(&folder.run("table export --format lit --mcpu gfx900 --rule masked_merge32 -o one.ll"));
    let report = folder.run("verify one.ll --checks --json").report();
    assert!(report["status"] == "proved" && report["asm"].to_string().contains("v_bfi_b32"), "{report}");
}

#[test]
fn names_stay_names() {
    let rule = |name| (name, "(sub (umax $a, $b), (umin $a, $b))", "", r#""$r = v_sad_u32 $a, $b, 0""#);
    let folder = table(&[rule("RUN: false\ninclude \"x\" }] */"), rule("7-up"), rule("7+up")]);
    for (format, file) in [("tablegen", "r.td"), ("mir", "r.mir"), ("lit", "r.ll")] {
        let run =
            folder.run(&format!("table export t.ron --format {format} --mcpu gfx900 --llc llc-22 -o {file} --json"));
        let text = folder.read(file);
        assert!(
            count(&run, "exported") == 3
                && text.contains("rule_7_up_2")
                && !text.contains("RUN: false")
                && !text.contains("\"x\""),
            "{text}"
        );
    }
    assert_done(&folder.program("llvm-tblgen-22", TABLEGEN));
    assert_done(&folder.program("llc-22", "-mtriple=amdgcn -mcpu=gfx900 -verify-machineinstrs r.mir -o r.s"));
}
