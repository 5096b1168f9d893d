//! The bound is tried on problems that one instruction solves, without the search that would find it first.

use super::{Bound, single};
use crate::examples::{Block, EXAMPLES, Oracle};
use crate::limits::{Clock, Limits};
use lanesmith_abi::Contract;
use lanesmith_backend::Backend;
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::Module;
use lanesmith_isa::{CostModel, Opcode, Target};
use lanesmith_patterns::Table;
use lanesmith_search_bench::{draw::Draw, planted::spelled_in_ir};

/// `None` if the function needs no instruction, or the backend cannot compile it.
fn rules_out_one_instruction(
    text: &str,
    opcodes: &[&'static Opcode],
    target: &Target,
    backend: &Backend,
) -> Option<bool> {
    let module = Module::read(text).unwrap();
    let (function, limits) = (module.definitions[0].function.as_ref().unwrap(), Limits::with_budget(u64::MAX));
    let (source, words, clock) = (Pool::new(Level::Canonical), Pool::new(Level::Folded), Clock::new(&limits));
    let contract = Contract::new(&source, function, target).unwrap();
    let (frame, mut oracle) = (backend.select(function, &contract, &words).ok()?.frame, Oracle::new(&contract));
    let blocks: Vec<_> = oracle.sample(4 * EXAMPLES, clock.deadline(1.0)).chunks(EXAMPLES).map(Block::new).collect();
    let changed = Some(Bound::new(&frame, &blocks).changed).filter(|changed| !changed.is_empty())?;
    Some(matches!(single::search(opcodes, &frame, &changed, &oracle, &blocks, &clock), single::Verdict::RuledOut))
}

#[test]
fn a_planted_instruction_is_never_ruled_out() {
    let table = Table::shipped(true);
    let (backend, mut tried) = (Backend::new(&table, CostModel::Instructions), 0);
    let count = std::env::var("LANESMITH_PLANTED").map_or(150, |count| count.parse().unwrap());
    for target in ["gfx803", "gfx900", "gfx1100"].map(|name| Target::new(name, "").unwrap()) {
        let mut draw = Draw::new(&target, &backend, 11);
        for program in (0..count).map(|_| draw.program(1)) {
            let opcode = program.sequence.steps[0].form.opcode;
            let own: Vec<_> = [opcode].into_iter().chain(opcode.swapped()).collect();
            let verdict = spelled_in_ir("f", &program, &target)
                .and_then(|text| rules_out_one_instruction(&text, &own, &target, &backend));
            assert_ne!(verdict, Some(true), "{:?} on {}", program.assembly, target.name());
            tried += u32::from(verdict.is_some());
        }
    }
    assert!(tried >= 2 * count);
}

#[test]
fn literals_swaps_and_pairs_count_only_where_the_processor_has_them() {
    let table = Table::shipped(true);
    let backend = Backend::new(&table, CostModel::Instructions);
    let merge = "define i32 @f(i32 %a, i32 %b) {\n%x = and i32 %a, 19088743\n%y = and i32 %b, -19088744\n%r = or i32 %x, %y\nret i32 %r\n}";
    let swap = "define <2 x i32> @f(<2 x i32> %a) {\n%r = shufflevector <2 x i32> %a, <2 x i32> %a, <2 x i32> <i32 1, i32 0>\nret <2 x i32> %r\n}";
    let sum = "define i64 @f(i64 %a, i64 %b) {\n%r = add i64 %a, %b\nret i64 %r\n}";
    let cases = [
        (merge, "gfx900", true),
        (merge, "gfx1030", false),
        (swap, "gfx900", false),
        (sum, "gfx900", true),
        (sum, "gfx942", false),
    ];
    for (text, mcpu, is_ruled_out) in cases {
        assert_eq!(
            rules_out_one_instruction(text, &Vec::from_iter(Opcode::all()), &Target::new(mcpu, "").unwrap(), &backend),
            Some(is_ruled_out),
            "{mcpu}: {text}"
        );
    }
}
