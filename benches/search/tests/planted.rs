//! Checks that each problem computes what its planted program computes.

use lanesmith_backend::Backend;
use lanesmith_bits::{Level, Pool, Sampler, Term};
use lanesmith_isa::{CostModel, Target};
use lanesmith_patterns::Table;
use lanesmith_search_bench::draw::{Draw, Program};
use lanesmith_search_bench::kind::Kind;
use lanesmith_search_bench::lanesmith::Answer;
use lanesmith_search_bench::{meaning, planted};

fn assert_agrees(ir: &lanesmith_ir::Procedure, program: &Program, target: &Target) {
    let pool = Pool::new(Level::Constant);
    let arguments = meaning::arguments(&pool, program.arguments);
    let read = meaning::of_ir(ir, &arguments, target).unwrap();
    let terms = [meaning::result(&program.sequence, &arguments, target), read.bits, read.poison];
    let mut sampler = Sampler::new(7).near(&terms);
    for _ in 0..64 {
        let values = Term::evaluate(&terms, |_| sampler.value(32));
        assert!(values[0] == values[1] && !values[2].is_set(), "{values:?} from {:?} and\n{ir}", program.assembly);
    }
}

#[test]
fn printed_ir_agrees_with_the_program() {
    let table = Table::shipped(true);
    let backend = Backend::new(&table, CostModel::Instructions);
    for mcpu in ["gfx803", "gfx900", "gfx950", "gfx1100"] {
        let target = Target::new(mcpu, "").unwrap();
        let mut draw = Draw::new(&target, &backend, 5);
        for length in [1, 2, 3, 6].repeat(12) {
            let program = draw.program(length);
            assert_eq!(program.assembly.iter().flat_map(|line| line.split("::")).count(), length);
            assert_agrees(&planted::spelled_in_ir("f", &program, &target).unwrap(), &program, &target);
        }
    }
}

#[test]
fn kept_problems_survive_opt_and_follow_from_the_seed() {
    let target = Target::new("gfx900", "").unwrap();
    let draw = |seed| planted::problems(&target, 2, 10, seed).unwrap();
    let problems = draw(5);
    assert_eq!(problems.len(), 10);
    for problem in &problems {
        assert!(problem.llc > 2 && problem.base_rules.is_none_or(|count| count > 2));
        assert_agrees(&problem.ir, &problem.program, &target);
    }
    assert_eq!(planted::module(&problems), planted::module(&draw(5)));
    assert_ne!(planted::module(&problems), planted::module(&draw(6)));
}

#[test]
fn mixed_problems_have_each_kind_and_the_planted_length() {
    let problems = planted::mixed_problems(&Target::new("gfx900", "").unwrap(), 3, 4, 5).unwrap();
    assert_eq!(problems.iter().map(|problem| problem.program.kind).collect::<Vec<_>>(), Kind::MIXED);
    assert!(problems.iter().all(|problem| problem.length() == 3 && problem.llc > 3));
}

#[test]
fn only_proved_programs_are_found_and_every_claim_is_seen() {
    let answer = |json| serde_json::from_str::<Answer>(json).unwrap();
    let unproved = answer(r#"{"status": "unknown", "instructions": 2, "lower_bound": 1}"#);
    assert_eq!((unproved.reaches(2), unproved.claimed_least()), (false, 1));
    let minimal = answer(r#"{"status": "proved", "instructions": 3, "minimal": true}"#);
    assert_eq!((minimal.reaches(2), minimal.reaches(3), minimal.claimed_least()), (false, true, 3));
}
