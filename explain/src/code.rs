//! Our code for a function with the rules that gave it, and the cost of each line.

use lanesmith_backend::{Backend, Platform};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Cost, Line, Target};
use lanesmith_proofs::{Verdict, check_code};
use lanesmith_verify::read_back;
use serde::Serialize;
use std::time::{Duration, Instant};

#[derive(Serialize)]
pub struct Costed {
    pub asm: String,
    pub cycles: u32,
    pub bytes: u32,
}

pub type Listing = Vec<Costed>;

/// A rule that fired, with the opcodes that it gave.
#[derive(Serialize)]
pub struct Fired {
    pub rule: String,
    pub opcodes: Vec<String>,
}

#[derive(Default)]
pub struct Selection {
    pub listing: Listing,
    pub rules: Vec<Fired>,
}

/// The statements that have a cost.
pub fn listing(program: &[Line], target: &Target) -> Listing {
    let costs = program.iter().map(|line| (&line.statement, line.statement.cost(target)));
    let costed = |(statement, cost): (&lanesmith_isa::Statement, Cost)| Costed {
        asm: statement.print(target),
        cycles: cost.cycles,
        bytes: cost.bytes,
    };
    costs.filter(|(_, cost)| *cost != Cost::default()).map(costed).collect()
}

pub fn select(
    function: &Function,
    target: &Target,
    backend: &Backend,
    platform: &Platform,
    timeout: Duration,
) -> Result<(Selection, Vec<Line>, Verdict), Problem> {
    let code = backend.compile_for(function, target, platform)?;
    let verdict = read_back(&code, target, |text| check_code(function, target, text, Instant::now() + timeout));
    let verdict = verdict.unwrap_or_else(Ok)?;
    let mut rules =
        Vec::from_iter(code.expansions.iter().map(|name| Fired { rule: name.clone(), opcodes: Vec::new() }));
    for (opcode, rule) in &code.rules {
        let known = rules.iter().position(|fired| fired.rule == *rule).unwrap_or(rules.len());
        rules.extend((known == rules.len()).then(|| Fired { rule: rule.clone(), opcodes: Vec::new() }));
        rules[known].opcodes.push(opcode.spelling(target).into());
    }
    Ok((Selection { listing: listing(&code.program, target), rules }, code.program, verdict))
}
