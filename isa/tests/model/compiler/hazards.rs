//! Our hazard rules against the padding in llc's code.

use super::functions::{Extras, body};
use super::{compile_functions, compile_kernels, is_callable, listing};
use crate::tools::{Findings, label, seed};
use fastrand::Rng;
use lanesmith_asm::{Dataflow, Hazards, first_hazard, first_misplaced};
use lanesmith_isa::{Counter, Fault, Features, Line, Listing, Register, Statement, Target};

const COUNTERS: [Counter; 5] = [Counter::VmVsrc, Counter::SaSdst, Counter::VaSdst, Counter::VaVcc, Counter::VaVdst];

/// The statements with the padding that the rules ask for.
fn padded(statements: impl Iterator<Item = Statement>, mut hazards: Hazards) -> Vec<Line> {
    let mut program = Vec::new();
    for statement in statements {
        let mut padding = hazards.needed_before(&statement);
        loop {
            let line =
                Line { number: program.len() as u32 + 1, statement: padding.clone().unwrap_or(statement.clone()) };
            hazards.advance((&line).into());
            program.push(line);
            if padding.is_none() {
                break;
            }
            padding = hazards.needed_before(&statement);
        }
    }
    program
}

fn is_padding(statement: &Statement) -> bool {
    match statement {
        Statement::Wait(wait) => COUNTERS.into_iter().any(|counter| wait.drains(counter)),
        other => matches!(other, Statement::Nop(_)),
    }
}

/// Whether we would ask for at least `theirs` before `next`.
fn covers(hazards: &Hazards, theirs: &Statement, next: &Statement, target: &Target) -> bool {
    // llc waits for a rewritten mask at once, and we when it is read or the function returns.
    let eventually = target.has(Features::GFX11).then_some(Statement::Return(Register::scalar(30).spanning(2)));
    let ours: Vec<_> = [next].into_iter().chain(&eventually).filter_map(|next| hazards.needed_before(next)).collect();
    let drained =
        |counter: Counter| ours.iter().any(|padding| matches!(padding, Statement::Wait(wait) if wait.drains(counter)));
    match theirs {
        Statement::Nop(states) => matches!(ours[..], [Statement::Nop(padded)] if padded >= *states),
        Statement::Wait(wait) => COUNTERS.into_iter().filter(|&counter| wait.drains(counter)).all(drained),
        _ => true,
    }
}

#[test]
fn we_pad_what_llc_pads_and_accept_its_code() {
    let (mut findings, mut random) = (Findings::default(), Rng::with_seed(seed()));
    let wave64 = "+wavefrontsize64";
    let names =
        ["gfx803", "gfx900", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1150", "gfx1200"];
    for (name, attributes) in names.map(|name| (name, "")).into_iter().chain([("gfx1100", wave64), ("gfx1200", wave64)])
    {
        let target = Target::new(name, attributes).unwrap();
        let extras = Extras { approximations: true, dot_products: target.has(Features::DOT | Features::GFX11_UP) };
        let bodies: Vec<_> = (0..120).map(|_| body(&mut random, extras)).collect();
        let (mut pads, mut caught) = (0, 0);
        let functions = compile_functions(&bodies, &target, false).into_iter().zip((0..).map(is_callable));
        let kernels = compile_kernels(&bodies[..40], &target).into_iter().map(|program| (program, false));
        for (ref program, callee) in functions.chain(kernels) {
            let violation = |program: &[Line]| first_hazard(program, &target, callee);
            let around = |at: usize| listing(&program[at.saturating_sub(6)..program.len().min(at + 2)], &target);
            if let Some(Fault { line: number, reason, .. }) = violation(program) {
                let at = program.iter().position(|line| line.number == number).unwrap();
                findings.add(format!("false alarm on {}", label(&target)), reason + &around(at));
            }
            let mut hazards = Hazards::new(&target, callee);
            for (at, line @ Line { statement, .. }) in program.iter().enumerate() {
                let is_work =
                    |next: &&Statement| !matches!(next, Statement::Wait(_) | Statement::Nop(_) | Statement::Hint(_));
                let next = program[at..].iter().map(|line| &line.statement).find(is_work);
                if is_padding(statement) && next.is_some_and(|next| !covers(&hazards, statement, next, &target)) {
                    findings.add(format!("not covered on {}", label(&target)), around(at));
                }
                pads += usize::from(is_padding(statement));
                hazards.advance(line.into());
            }
            let bare = || program.iter().map(|line| line.statement.clone()).filter(|statement| !is_padding(statement));
            caught += usize::from(violation(&Line::numbered(bare())).is_some());
            if violation(&padded(bare(), Hazards::new(&target, callee))).is_some() {
                findings.add(format!("our padding is not enough on {}", label(&target)), listing(program, &target));
            }
        }
        println!("{}: {pads} paddings; without them {caught} functions are faulted", label(&target));
        assert!(caught > 0 || pads < 20);
    }
    findings.assert_none();
}

#[test]
fn a_missing_wait_or_an_overlap_is_reported_on_its_line() {
    let cases = [
        ("gfx900", "v_cmp_eq_u32 vcc, v0, v1\ns_nop 2\nv_div_fmas_f32 v0, v1, v2, v3", Some(3)),
        ("gfx900", "v_cmp_eq_u32 vcc, v0, v1\ns_nop 3\nv_div_fmas_f32 v0, v1, v2, v3", None),
        ("gfx942", "v_cmp_eq_u32 vcc, v0, v1\nv_cndmask_b32 v0, v0, v1, vcc", Some(2)),
        ("gfx942", "v_pk_add_u16 v0, v0, v1\nv_not_b32 v0, v0", None),
        ("gfx90a", "v_dot4_u32_u8 v0, v1, v2, v0\nv_dot4_u32_u8 v0, v1, v2, v0\nv_swap_b32 v0, v1", Some(3)),
        ("gfx1100", "v_rcp_f32 v0, v0\nv_not_b32 v0, v0", Some(2)),
        ("gfx1150", "v_rcp_f32 v0, v0\nv_not_b32 v0, v0", None),
        ("gfx1100", "v_mad_u64_u32 v[0:1], null, v0, v2, 0", Some(1)),
        ("gfx1030", "v_mad_u64_u32 v[0:1], null, v0, v2, 0", None),
        ("gfx900", "v_readfirstlane_b32 s0, v0\ns_nop 3\nglobal_load_dword v0, v1, s[0:1]", Some(3)),
        ("gfx803", "flat_store_dwordx4 v[0:1], v[2:5]\nv_mov_b32 v4, 0", Some(2)),
        ("gfx1010", "global_load_dword v0, v1, s[0:1]\ns_mov_b32 s0, 0", Some(2)),
        ("gfx1030", "global_load_dword v0, v1, s[0:1]\ns_mov_b32 s0, 0", None),
        ("gfx1200", "s_mov_b32 s0, 5\nv_mov_b32 v0, s0", Some(2)),
    ];
    for (name, text, line) in cases {
        let target = Target::new(name, "").unwrap();
        let program = Listing::read(text, &target).functions.remove(0).program.unwrap();
        let fault = first_hazard(&program, &target, true).or(first_misplaced(&program, 0, &target));
        assert_eq!(fault.map(|fault| fault.line), line, "{name}: {text}");
    }
}
