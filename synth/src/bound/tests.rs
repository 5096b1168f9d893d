//! Tries the bounds on problems that short programs solve, without the search that would find these programs first.

use super::verdict::Verdict;
use super::{Bound, pair, single};
use crate::column::EXAMPLES;
use crate::examples::{Block, Example, Oracle};
use crate::limits::{Clock, Limits};
use crate::spec::Spec;
use itertools::{Itertools, iproduct};
use lanesmith_backend::{Backend, Frame};
use lanesmith_bits::{Bv, Level, Pool, Sampler, Word};
use lanesmith_ir::Module;
use lanesmith_isa::{Cost, CostModel, Form, Modifiers, Opcode, Signals, Target};
use lanesmith_patterns::{Sequence, Step, Table, Value};
use lanesmith_search_bench::catalogue::{Entry, catalogue, is_exact};
use lanesmith_search_bench::draw::{Draw, Program};
use lanesmith_search_bench::kind::Kind;
use lanesmith_search_bench::planted::spelled_in_ir;

/// Most random problems are settled within this budget, and the rest are left open.
const BRIEF: u64 = 300_000_000;

/// A function's frame and examples, and the bounds' verdicts on it.
struct Trial<'a> {
    frame: &'a Frame,
    examples: Vec<&'a Example>,
    /// Gives the verdict on programs of one instruction, or of up to two, with these opcodes.
    verdict: &'a dyn Fn(usize, &[&'static Opcode]) -> Verdict,
}

/// Runs `work` on a function's trial. `None` if the function needs no instruction, or the backend cannot compile it.
fn on_trial<T>(
    text: &str,
    target: &Target,
    backend: &Backend,
    budget: u64,
    work: impl FnOnce(Trial) -> T,
) -> Option<T> {
    let module = Module::read(text).unwrap();
    let (function, limits) = (module.definitions[0].function.as_ref().unwrap(), Limits::with_budget(budget));
    let (pool, clock) = (Pool::new(Level::Canonical), Clock::new(&limits));
    let spec = Spec::of_function(&pool, function, target, backend, clock.deadline(1.0)).ok()?;
    let (frame, mut oracle) = (spec.frame.clone(), Oracle::new(&spec));
    let blocks: Vec<_> = oracle.sample(4 * EXAMPLES, clock.deadline(1.0)).chunks(EXAMPLES).map(Block::new).collect();
    let changed = Some(Bound::new(&frame, &blocks).changed).filter(|changed| !changed.is_empty())?;
    let verdict = |length: usize, opcodes: &[&'static Opcode]| match length {
        1 => single::search(opcodes, &frame, &changed, &oracle, &blocks, &clock, 1.0),
        _ => pair::search(opcodes, &frame, changed[0], &oracle, &blocks, &clock, 0.7),
    };
    Some(work(Trial {
        frame: &frame,
        examples: blocks.iter().flat_map(|block| &block.examples).collect(),
        verdict: &verdict,
    }))
}

fn with_backend(test: impl FnOnce(&Backend)) {
    test(&Backend::new(&Table::shipped(true), CostModel::Instructions));
}

fn targets<const N: usize>(names: [&str; N]) -> [Target; N] {
    names.map(|name| Target::new(name, "").unwrap())
}

/// Checks that no planted program is ruled out. Gives the share of the problems for which the bound found a program.
fn plant(length: usize, usual_count: usize) -> f64 {
    let count = std::env::var("LANESMITH_PLANTED").map_or(usual_count, |count| count.parse().unwrap());
    let mut found = 0;
    with_backend(|backend| {
        for target in targets(["gfx803", "gfx900", "gfx1100"]) {
            let mut draw = Draw::new(&target, backend, 11);
            for program in (0..count).map(|_| draw.program(length)) {
                let opcodes = program.sequence.steps.iter().map(|step| step.form.opcode);
                let opcodes =
                    opcodes.flat_map(|opcode| [Some(opcode), opcode.swapped()]).flatten().unique().collect_vec();
                let opcodes = opcodes.into_iter().filter(|opcode| opcode.exists_on(&target)).collect_vec();
                let verdict = spelled_in_ir("f", &program, &target).and_then(|ir| {
                    on_trial(&ir.to_string(), &target, backend, if length == 1 { u64::MAX } else { BRIEF }, |trial| {
                        (trial.verdict)(length, &opcodes)
                    })
                });
                assert!(!matches!(verdict, Some(Verdict::RuledOut)), "{:?} on {}", program.assembly, target.name());
                found += u32::from(matches!(verdict, Some(Verdict::Passes(_))));
            }
        }
    });
    f64::from(found) / (3 * count) as f64
}

#[test]
fn a_planted_instruction_is_never_ruled_out() {
    let found = plant(1, 150);
    assert!(found > 0.6, "only {found} were found");
}

#[test]
fn a_planted_pair_is_never_ruled_out() {
    let found = plant(2, 8);
    assert!(found > 0.3, "only {found} were found");
}

#[test]
fn literals_swaps_and_pairs_count_only_where_the_processor_has_them() {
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
    with_backend(|backend| {
        for (text, mcpu, is_ruled_out) in cases {
            let verdict = on_trial(text, &targets([mcpu])[0], backend, 100 * BRIEF, |trial| {
                (trial.verdict)(1, &Vec::from_iter(Opcode::all()))
            });
            assert_eq!(
                verdict.map(|verdict| matches!(verdict, Verdict::RuledOut)),
                Some(is_ruled_out),
                "{mcpu}: {text}"
            );
        }
    });
}

/// Each case needs something of the first instruction, or of the registers, that the planted programs leave out.
#[test]
fn moved_constants_register_pairs_and_scalars_are_not_overlooked() {
    let cases = [
        (
            "i32 %a, i32 %b",
            "%x = and i32 %a, 19088743 | %y = and i32 %b, -19088744 | %r = or i32 %x, %y",
            "v_bfi_b32 s_mov_b32",
        ),
        ("i32 %a, i32 %b", "%x = xor i32 %a, 305419896 | %r = add i32 %x, 19088743", "v_xor_b32 v_add_u32"),
        (
            "i64 %a, i32 %b",
            "%n = zext i32 %b to i64 | %x = shl i64 %a, %n | %y = lshr i64 %x, 32 | %r = trunc i64 %y to i32",
            "v_lshlrev_b64 v_mov_b32",
        ),
        ("i32 %a, i32 inreg %b", "%x = mul i32 %b, 1234567 | %r = sub i32 %x, %a", "s_mul_i32 v_sub_u32"),
        (
            "i32 %a, i32 %b",
            "%c = icmp eq i32 %b, 305419896 | %r = select i1 %c, i32 %a, i32 7",
            "v_cmp_eq_u32 v_cndmask_b32",
        ),
    ];
    with_backend(|backend| {
        for (parameters, body, names) in cases {
            let text = format!("define i32 @f({parameters}) {{\n{}\nret i32 %r\n}}", body.replace(" | ", "\n"));
            let opcodes = names.split(' ').map(|name| Opcode::named(name).unwrap()).collect_vec();
            let verdict =
                on_trial(&text, &targets(["gfx900"])[0], backend, 100 * BRIEF, |trial| (trial.verdict)(2, &opcodes));
            assert!(matches!(verdict, Some(Verdict::Passes(_))), "{body}: {verdict:?}");
        }
    });
}

/// Every step of these two-source opcodes on these operands, with at most one modifier.
fn all_steps(entries: &[Entry], operands: &[Value], target: &Target) -> Vec<Step> {
    let mut steps = Vec::new();
    for (entry, &a, &b) in iproduct!(entries, operands, operands) {
        let plain = Step::new(entry.variants[0], &[a, b]);
        let plain = Step { old: if plain.form.keeps_destination() { a } else { Value::Undefined }, ..plain };
        let with_view = |index: usize, view: Modifiers| {
            let mut step = plain;
            step.form.sources[index] = view;
            step
        };
        steps.push(plain);
        steps.extend((0..2).flat_map(|index| entry.views[index].iter().map(move |&view| with_view(index, view))));
        let written = |&destination| Step { form: Form { destination, ..plain.form }, old: a, ..plain };
        steps.extend(entry.destinations.iter().map(written));
    }
    steps.retain(|step| is_exact(&step.form, target));
    steps
}

fn run(step: &Step, example: &Example, earlier: u32, target: &Target) -> u32 {
    let read = |value: Value| match value {
        Value::Input(index) => Bv::new(32, example.inputs[index as usize].into()),
        Value::Constant(bits) => Bv::new(32, bits.into()),
        _ => Bv::new(32, earlier.into()),
    };
    let (sources, zero) = (step.sources.map(|[word, _]| read(word)), Bv::new(64, 0));
    step.form
        .evaluate(
            Signals { sources, flag: zero.bit(0), old: read(step.old), free: zero },
            step.form.opcode.mode(target).coarse(),
        )
        .value
        .bits() as u32
}

/// The goals have one to three instructions, so that both answers occur for both lengths.
#[test]
fn pruning_agrees_with_plain_enumeration() {
    let (mut sampler, mut answers) = (Sampler::new(13), Vec::new());
    let leaves = [Value::Input(0), Value::Input(1), Value::Constant(5)];
    with_backend(|backend| {
        for (target, round) in iproduct!(targets(["gfx900", "gfx1100"]), 0..12) {
            let mut entries = catalogue(&target);
            entries.retain(|entry| {
                entry.views.len() == 2
                    && !entry.is_float
                    && entry.opcode.row.result.is_some()
                    && entry.opcode.row.reads.is_none()
            });
            let entries = [(); 2].map(|()| entries.swap_remove(sampler.below(entries.len() as u32) as usize));
            let steps_after =
                |index: u32| all_steps(&entries, &[&leaves[..], &[Value::Word(index, 0)]].concat(), &target);
            let (firsts, lasts) = (all_steps(&entries, &leaves, &target), steps_after(0));
            let mut sequence = Sequence::default();
            sequence.outputs = vec![sequence.push(sampler.pick(&firsts))];
            for index in 0..round % 3 {
                let users = steps_after(index).into_iter().filter(|step| step.uses().contains(&Value::Word(index, 0)));
                sequence.outputs = vec![sequence.push(sampler.pick(&users.collect_vec()))];
            }
            let text = spelled_in_ir(
                "f",
                &Program { kind: Kind::Vector, sequence, arguments: 2, lines: Vec::new(), assembly: Vec::new() },
                &target,
            )
            .unwrap()
            .to_string();
            on_trial(&text, &target, backend, BRIEF, |Trial { frame, examples, verdict }| {
                let is_right = |steps: &[&Step]| {
                    let result = |example| steps.iter().fold(0, |earlier, step| run(step, example, earlier, &target));
                    examples.iter().all(|example| (result(example) ^ example.outputs[0].0) & example.outputs[0].1 == 0)
                };
                let length = |steps: &[&Step]| {
                    let outputs = vec![Value::Word(steps.len() as u32 - 1, 0)];
                    let program =
                        frame.finish(&Sequence { steps: steps.iter().map(|&&step| step).collect(), outputs }.pruned());
                    program.map_or(usize::MAX, |program| Cost::of(&program, &target).instructions as usize)
                };
                let fits = |steps: &[&Step]| is_right(steps) && length(steps) <= steps.len();
                let has_single = firsts.iter().any(|only| fits(&[only]));
                let has_pair = has_single || iproduct!(&firsts, &lasts).any(|(first, last)| fits(&[first, last]));
                for (length, exists) in [(1, has_single), (2, has_pair)] {
                    let is_ruled_out =
                        matches!(verdict(length, &entries.each_ref().map(|entry| entry.opcode)), Verdict::RuledOut);
                    assert!(!(exists && is_ruled_out), "{length} on {}:\n{text}", target.name());
                    answers.push((length, exists, is_ruled_out));
                }
            });
        }
    });
    let counts = answers.into_iter().counts();
    for answer in [(1, true, false), (1, false, true), (2, true, false), (2, false, true)] {
        assert!(counts.get(&answer).is_some_and(|&count| count >= 3), "{counts:?}");
    }
}
