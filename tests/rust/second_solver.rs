//! Bitwuzla repeats the checker's proofs, which only the library can turn into queries.

#[path = "../../benches/replay/replay.rs"]
mod replay;

use lanesmith_backend::Backend;
use lanesmith_isa::{CostModel, Listing, Target};
use lanesmith_patterns::Table;
use lanesmith_proofs::{Code, code_queries};
use replay::Tally;
use std::time::{Duration, Instant};

/// `cargo bench --bench replay` replays every proof.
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
    // The saturating add is right only because an overflow is poison.
    let (right, wrong) = ("v_add_u32 v0, v0, v0 clamp", "v_lshlrev_b32 v0, 2, v0");
    let tally = replay::replay(&[proof(right), proof(wrong)], 60.0);
    assert!(tally.confirmed == [right] && tally.satisfiable == [wrong], "{tally:?}");
}
