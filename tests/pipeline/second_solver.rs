//! Bitwuzla on what `table export --format smt2` writes.

use crate::support::Folder;
use std::path::Path;
use std::process::Command;

/// The rule and the answer of each query.
fn answers(folder: &Folder, tables: &str) -> Vec<(String, String)> {
    assert_eq!(folder.run(format!("table export --format smt2 -o rules.smt2 {tables}").trim()).code, 0);
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut solver = Command::new("python3");
    solver.arg(root.join("benches/tools/solve-queries")).arg(folder.path("rules.smt2"));
    let output = solver.env("PYTHONPATH", root.join("target/tools/bitwuzla")).output().unwrap();
    assert!(output.status.success(), "{}\ntry scripts/setup tests", String::from_utf8_lossy(&output.stderr));
    let line = |line: &str| line.rsplit_once('\t').map(|(rule, answer)| (rule.into(), answer.into())).unwrap();
    String::from_utf8(output.stdout).unwrap().lines().map(line).collect()
}

#[test]
fn the_shipped_table_holds_for_another_solver() {
    let folder = Folder::new();
    let (answers, rules) = (answers(&folder, ""), folder.run("table show --json").reports());
    let with = |wanted: &str| answers.iter().filter(|(_, own)| own == wanted).map(|(rule, _)| rule).collect::<Vec<_>>();
    assert!(rules.iter().all(|rule| answers.iter().any(|(name, _)| rule["rule"] == **name)));
    assert!(with("sat").is_empty(), "{:?}", with("sat"));
    // Wide products and chained float operations are beyond plain bit-blasting.
    println!("not decided: {:?}", with("unknown"));
    assert!(with("unsat").len() * 100 >= answers.len() * 90, "{:?}", with("unknown"));
}

#[test]
fn wrong_rules_are_satisfiable_and_a_name_stays_text() {
    let folder = Folder::new();
    folder.write(
        "t.ron",
        r#"(version: 1, rules: [
          (name: "a\")\n(assert false", source: "(or (and $a, #m), (and $b, #n))", result: ["$r = v_bfi_b32 #m, $a, $b"]),
          (name: "upper", source: "(umin i16:$a, i16:$b)", result: ["$r = v_min_u32 $a, $b"]),
          (name: "float", source: "(fadd:f16 i16:$a, i16:$b)", result: ["$r = v_mul_f16 $a, $b"]),
        ])"#,
    );
    let answers = answers(&folder, "t.ron");
    assert!(answers.len() >= 3 && answers.iter().all(|(_, answer)| answer == "sat"), "{answers:?}");
}
