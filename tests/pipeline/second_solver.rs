//! Bitwuzla on our proofs, and on what `table export --format smt2` writes.

#[path = "../../benches/replay/replay.rs"]
mod replay;

use crate::support::Folder;
use lanesmith_backend::Backend;
use lanesmith_isa::{CostModel, Listing, Target};
use lanesmith_patterns::Table;
use lanesmith_proofs::{Code, code_queries};
use replay::Tally;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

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

/// `cargo bench --bench replay` does all of them.
#[test]
fn a_sample_of_the_proofs_of_the_table_and_of_libclc_holds_for_another_solver() {
    let (table, target) = (Table::shipped(false), Target::new("gfx900", "").unwrap());
    let functions = replay::sample(replay::libclc(), 20, 0);
    let of_functions = replay::of_functions(&functions, &Backend::new(&table, CostModel::Cycles), &target);
    for proofs in [replay::of_rules(&replay::sample(table.rules.clone(), 60, 0)), of_functions] {
        let Tally { confirmed, undecided, satisfiable } = replay::replay(&proofs, 0.3);
        // Wide products and chained float operations are beyond plain bit-blasting.
        assert!(satisfiable.is_empty() && confirmed.len() > 2 * undecided.len(), "{satisfiable:?} {undecided:?}");
    }
}

#[test]
fn the_queries_of_wrong_code_are_satisfiable() {
    let module =
        lanesmith_ir::Module::read("define i32 @f(i32 %a) {\n %r = add nuw i32 %a, %a\n ret i32 %r\n}").unwrap();
    let (function, target) = (module.definitions[0].function.as_ref().unwrap(), Target::new("gfx900", "").unwrap());
    let proof = |text: &str| {
        let program = Listing::read(text, &target).functions.remove(0).program.unwrap();
        let code = Code { program: &program, is_whole: false, environment: Default::default() };
        let queries = code_queries(function, &target, &code, Instant::now() + Duration::from_secs(60)).unwrap();
        replay::Proof { name: text.into(), queries }
    };
    // The first is right only because an overflow is poison.
    let (right, wrong) = ("v_add_u32 v0, v0, v0 clamp", "v_lshlrev_b32 v0, 2, v0");
    let tally = replay::replay(&[proof(right), proof(wrong)], 60.0);
    assert!(tally.confirmed == [right] && tally.satisfiable == [wrong], "{tally:?}");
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
    let answers = answers(&folder, "t.ron --allow-unproved");
    assert!(answers.len() >= 3 && answers.iter().all(|(_, answer)| answer == "sat"), "{answers:?}");
}
