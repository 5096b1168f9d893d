use crate::support::{Folder, asm, masked_merge};

const MERGE: &str = "(or (and $a, #m), (and $b, #n))";

const FIND: &str =
    "synth examples/mission/copysign.ll --function v2f16 --mcpu gfx900 --base-only --budget 1000000000 --emit t.ron";

const LARGER: &str = "define <2 x half> @f(<2 x i16> %a, <2 x i16> %b, <2 x half> %sign, <2 x half> %c) {
  %sum = add <2 x i16> %a, %b
  %mag = bitcast <2 x i16> %sum to <2 x half>
  %signed = call <2 x half> @llvm.copysign.v2f16(<2 x half> %mag, <2 x half> %sign)
  %r = fmul <2 x half> %signed, %c
  ret <2 x half> %r
}
define i32 @g(i32 %a, i32 %b, i32 %c) {
  %sum = add i32 %a, %b
  %x = and i32 -2147450880, %c
  %y = and i32 %sum, 2147450879
  %merged = or i32 %x, %y
  %r = mul i32 %merged, %a
  ret i32 %r
}";

#[test]
fn an_emitted_rule_is_used_alone_and_inside_larger_functions() {
    let folder = Folder::new();
    assert_eq!(folder.run(FIND).code, 0);
    assert!(folder.read("t.ron").contains("Discovered(\"v2f16\")"));
    folder.write("larger.ll", LARGER);
    for input in [
        "examples/mission/copysign.ll --function v2f16",
        "examples/mission/copysign.ll --function masks",
        "larger.ll --function f",
        "larger.ll --function g",
    ] {
        let [without, with] = ["", " --table t.ron"].map(|table| {
            folder.run(&format!("compile {input} --mcpu gfx900 --base-only --verify --json{table}")).report()
        });
        let uses_it = |report| asm(report).iter().any(|line| line.starts_with("v_bfi_b32"));
        assert!(
            uses_it(&with) && !uses_it(&without) && with["instructions"].as_u64() < without["instructions"].as_u64(),
            "{with}\n{without}"
        );
    }
}

#[test]
fn emitting_adds_to_a_table_and_repeats_nothing() {
    let folder = Folder::new();
    folder.run(FIND);
    let first = folder.read("t.ron");
    folder.run(FIND);
    assert_eq!(folder.read("t.ron"), first);
    folder.run(
        "synth examples/mission/bytes.ll --function average --mcpu gfx900 --base-only --budget 1000000000 --emit t.ron",
    );
    let run = folder.run("table check t.ron --json");
    assert_eq!((run.code, run.reports().len()), (0, 2));
    let report = folder.run("compile examples/mission/bytes.ll --function average --mcpu gfx1100 --base-only --table t.ron --verify --json").report();
    assert_eq!(report["instructions"], 1);
}

#[test]
fn the_copysign_find_becomes_any_masked_merge() {
    let folder = Folder::new();
    folder.run(FIND);
    for mask in [0x00ff_f00f, 0x1234_5678, 0x3f] {
        folder.write("f.ll", masked_merge(mask));
        let report = folder.run("compile f.ll --mcpu gfx1030 --base-only --table t.ron --verify --json").report();
        assert!(report["instructions"] == 1 && asm(&report)[0].starts_with("v_bfi_b32"), "{report}");
    }
}

#[test]
fn a_changed_rule_is_refuted_and_refused() {
    let folder = Folder::new();
    folder.write("t.ron", table(MERGE, "\"(eq #n, (not #m))\"", "$r = v_bfi_b32 #m, $a, $b"));
    assert_eq!(folder.run("table check t.ron --stamp").code, 0);
    folder.write("t.ron", folder.read("t.ron").replace("#m, $a, $b", "#m, $b, $a"));
    let run = folder.run("table check t.ron --json");
    let report = &run.reports()[0];
    assert!(run.code == 1 && report["status"] == "refuted" && report["stamp"] == "stale", "{report}");
    let word = |part: &str, name: &str| {
        u32::from_str_radix(&report["counterexample"][part][name].as_str().unwrap()[2..], 16).unwrap()
    };
    let [a, b, m] = ["$a", "$b", "#m"].map(|name| word("inputs", name));
    assert_eq!((word("expected", "$r"), word("actual", "$r")), (a & m | b & !m, b & m | a & !m));
    folder.write("f.ll", masked_merge(0x1234_5678));
    let compile = "compile f.ll --mcpu gfx900 --base-only --table t.ron";
    assert_eq!(folder.run(compile).code, 2);
    assert_eq!(folder.run(&format!("{compile} --allow-unproved --verify")).code, 1);
}

#[test]
fn a_refuted_rule_comes_with_a_precondition_as_weak_as_the_known_one() {
    let folder = Folder::new();
    let cases = [
        (MERGE, "$r = v_bfi_b32 #m, $a, $b", "(eq #n, (not #m))"),
        ("(mul $a, $b)", "$r = v_mul_u32_u24 $a, $b", "(ult (or $a, $b), 0x1000000)"),
        (
            "(and (srl $a, #n), #m)",
            "$r = v_bfe_u32 $a, #n, (ctpop #m)",
            "(and (eq (and #m, (add #m, 1)), 0), (slt 0, #m))",
        ),
        (
            "(sra (shl $a, #m), #n)",
            "$r = v_bfe_i32 $a, (sub #n, #m), (sub 32, #n)",
            "(and (ult (sub #m, 1), #n), (ult #n, 32))",
        ),
        ("(add (shl $a, #m), $b)", "$r = v_lshl_or_b32 $a, #m, $b", "(eq (srl $b, #m), 0)"),
    ];
    for (source, result, known) in cases {
        folder.write("t.ron", table(source, "", result));
        let report = folder.run("table check t.ron --json").reports().remove(0);
        assert!(report["status"] == "refuted" && report["counterexample"].is_object(), "{report}");
        let found = report["precondition"].as_array().unwrap_or_else(|| panic!("{report}"));
        let when = found.iter().map(|condition| condition.to_string()).collect::<Vec<_>>().join(", ");
        folder.write("t.ron", table(source, &when, result));
        assert_eq!(folder.run("table check t.ron --json").reports()[0]["status"], "proved", "{when}");
        // Nothing meets the known condition and fails one that was found.
        for condition in found.iter().map(|condition| condition.as_str().unwrap()) {
            folder.write("t.ron", table(source, &format!("\"{known}\", \"(not {condition})\""), result));
            let report = folder.run("table check t.ron --json").reports().remove(0);
            assert_eq!(report["reason"], "its conditions never hold", "{source} needs no {condition}");
        }
    }
    folder.write("t.ron", table("(add $a, $b)", "", "$r = v_not_b32 $a"));
    assert!(folder.run("table check t.ron").out.contains("no precondition that makes it hold was found"));
}

#[test]
fn duplicate_shadowed_and_dearer_rules_are_rejected() {
    let folder = Folder::new();
    folder.write(
        "t.ron",
        r#"(version: 1, rules: [
          (name: "special", source: "(add (xor $a, 5), $c)", result: ["$r = v_xad_u32 $a, 5, $c"]),
          (name: "general", source: "(add (xor $a, $b), $c)", result: ["$r = v_xad_u32 $a, $b, $c"]),
          (name: "renamed", source: "(add $z, (xor $x, $y))", result: ["$r = v_xad_u32 $x, $y, $z"]),
          (name: "dearer", source: "(add $a, $b)", result: ["$t = v_sub_u32 0, $b", "$r = v_sub_u32 $a, $t"]),
          (name: "scalar", source: "(and $a, (not $b))", result: ["$r = s_andn2_b32 $a, $b"]),
        ])"#,
    );
    let run = folder.run("table check t.ron --json");
    let expected = [Some("shadowed by `general`"), None, Some("duplicate of `general`"), Some("no cheaper"), None];
    assert_eq!((run.code, run.reports().len()), (1, expected.len()));
    for (report, expected) in run.reports().iter().zip(expected) {
        let why = report["rejected"].as_str();
        assert!(why.is_some() == expected.is_some() && why.unwrap_or("").contains(expected.unwrap_or("")), "{report}");
    }
}

#[test]
fn merging_tables_proves_them_and_drops_repeats() {
    let folder = Folder::new();
    let right = table(MERGE, "\"(eq #n, (not #m))\"", "$r = v_bfi_b32 #m, $a, $b");
    folder.write("a.ron", &right);
    folder.write("b.ron", right.replace("mine", "yours"));
    assert_eq!(folder.run("table merge a.ron b.ron a.ron -o m.ron").code, 0);
    assert_eq!(folder.run("table check m.ron --json").report()["stamp"], "current");
    folder.write("b.ron", table(MERGE, "", "$r = v_bfi_b32 #m, $a, $b"));
    assert!(folder.run("table merge a.ron b.ron").errors.contains("another rule called `mine`"));
    assert!(folder.run("table merge b.ron -o wrong.ron").code == 1 && !folder.path("wrong.ron").exists());
}

#[test]
fn every_shipped_rule_is_proved_and_its_stamp_is_current() {
    let run = Folder::new().run("table check --json --timeout 300");
    let doubtful: Vec<_> = run
        .reports()
        .into_iter()
        .filter(|report| report["status"] != "proved" || report["stamp"] != "current")
        .collect();
    assert!(
        doubtful.is_empty(),
        "run `lanesmith table check --stamp patterns/tables/*.ron`: {:#?}",
        &doubtful[..doubtful.len().min(5)]
    );
    assert!(run.reports().len() > 400);
    // Any change to the backend may make a rule needless, which harms nothing until the next `table regen`.
    let rejected = run.reports().into_iter().filter(|report| report["rejected"].is_string());
    let rejected: Vec<_> = rejected.map(|report| format!("{}: {}", report["rule"], report["rejected"])).collect();
    assert!(rejected.len() * 50 < run.reports().len(), "{rejected:#?}");
}

fn table(source: &str, when: &str, result: &str) -> String {
    format!(
        "(version: 1, rules: [(\n name: \"mine\",\n source: \"{source}\",\n when: [{when}],\n result: [\"{result}\"],\n)])"
    )
}

#[test]
fn a_written_rule_is_judged_for_all_constants_modes_and_upper_bits() {
    let folder = Folder::new();
    let cases = [
        ("(or (and $a, #m), (and $b, #n))", "\"(eq #n, (not #m))\"", "$r = v_bfi_b32 #m, $a, $b", "proved"),
        ("(or (and $a, #m), (and $b, #n))", "", "$r = v_bfi_b32 #m, $a, $b", "refuted"),
        ("(add $a, #m)", "\"(ult #m, 0)\"", "$r = v_not_b32 $a", "unknown"),
        ("(umin i16:$a, i16:$b)", "", "$r = v_min_u32 $a, $b", "refuted"),
        // Only gfx8 and gfx9 zero the upper half.
        ("(zext:i32 (add i16:$a, i16:$b))", "", "$r = v_add_u16 $a, $b", "refuted"),
        ("(srl $a, 24)", "", "$r = $a.byte2", "refuted"),
        // A mode that flushes denormals tells them apart.
        ("(xor $a, 0x80000000)", "\"(not (isnan:f32 $a))\"", "$r = v_mul_f32 0xbf800000, $a", "refuted"),
    ];
    for (source, when, result, status) in cases {
        folder.write("t.ron", table(source, when, result));
        let run = folder.run("table check t.ron --stamp --json");
        assert_eq!(run.reports()[0]["status"], status, "{source} as {result}");
        assert_eq!(folder.read("t.ron").contains("proof"), status == "proved");
    }
}

#[test]
fn a_broken_table_is_exit_2_with_its_line_and_cause() {
    let folder = Folder::new();
    let cases = [
        (
            table("(addd $a, $b)", "", "$r = v_add_u32 $a, $b"),
            "t.ron:3:11: rule `mine`: `addd` is not an operation; did you mean `add`?",
        ),
        (table("(add $a, i16:$b)", "", "$r = v_add_u32 $a, $b"), "`add` takes i32, i32"),
        (table("(add $a, $b)", "", "$r = v_ad_u32 $a, $b"), "t.ron:5:12: rule `mine`: `v_ad_u32` is not an opcode"),
        (table("(add $a, $b)", "", "$r = v_add_u32 $a, $c"), "`c` is neither in the source pattern"),
        (table("(add $a, $b)", "", "$t = v_add_u32 $a, $b"), "must define `$r`"),
        ("(version: 7, rules: [], more: 1)".into(), "format version 7, and this lanesmith reads version 1"),
        ("(version: 1, rules: [".into(), "t.ron:1"),
    ];
    for (text, message) in cases {
        folder.write("t.ron", text);
        let run = folder.run("table check t.ron");
        assert!(run.code == 2 && run.errors.contains(message), "{message}: {}", run.errors);
    }
}

#[test]
fn a_table_of_format_1_opens_whole() {
    let folder = Folder::new();
    folder.write("t.ron", include_str!("../fixtures/table-v1.ron"));
    let (shown, checked) = (folder.run("table show t.ron --json").reports(), folder.run("table check t.ron --json"));
    assert_eq!(shown.len(), include_str!("../fixtures/table-v1.ron").matches("name:").count());
    assert!(checked.reports().iter().all(|report| report["status"] == "proved"));
    assert!(
        shown.iter().any(|rule| rule["origin"] == "discovered")
            && shown.iter().all(|rule| rule["proof"]["hash"].is_string())
    );
}
