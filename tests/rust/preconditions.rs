//! The preconditions that `table check` infers for a refuted rule. The solver chooses their form, so each is fed back
//! to the checker and not compared as text.

use crate::support::Folder;

fn table(source: &str, when: &str, result: &str) -> String {
    format!(
        "(version: 1, rules: [(\n name: \"mine\",\n source: \"{source}\",\n when: [{when}],\n result: [\"{result}\"],\n)])"
    )
}

#[test]
fn a_refuted_rule_comes_with_a_precondition_as_weak_as_the_known_one() {
    let folder = Folder::new();
    let cases = [
        ("(or (and $a, #m), (and $b, #n))", "$r = v_bfi_b32 #m, $a, $b", "(eq #n, (not #m))"),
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
        // The known precondition implies each inferred one.
        for condition in found.iter().map(|condition| condition.as_str().unwrap()) {
            folder.write("t.ron", table(source, &format!("\"{known}\", \"(not {condition})\""), result));
            let report = folder.run("table check t.ron --json").reports().remove(0);
            assert_eq!(report["reason"], "its conditions never hold", "{source} needs no {condition}");
        }
    }
}
