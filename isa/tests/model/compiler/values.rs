//! llc's code, run in the model, must give what `lli` computes, whatever the model leaves open.

use super::functions::{Extras, body};
use super::{compile_functions, is_callable, listing, scalar_arguments};
use crate::tools::{Findings, run, seed};
use fastrand::Rng;
use lanesmith_bits::{Level, Pool, Role, Sampler, Term, Word};
use lanesmith_isa::{Encoding, Features, Instruction, Line, Machine, Register, Target, Wave};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

const PROCESSORS: [&str; 8] = ["gfx803", "gfx900", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200"];
const FUNCTIONS: usize = 160;
const INPUTS: usize = 24;

/// Whether the code has the shape of one of the bugs of llc 22 that `docs/model.md` shows.
fn is_known_bug(body: &str, program: &[Line], target: &Target, global_isel: bool) -> bool {
    let instructions = || program.iter().flat_map(|line| line.statement.instructions());
    let drops_sext = |instruction: &Instruction| {
        let mut sources = instruction.form.sources.iter().zip(instruction.form.opcode.row.sources);
        instruction.encoding == Encoding::Sdwa
            && sources.any(|(source, ty)| ty.format().is_some() && source.part.span().1 < ty.width())
    };
    let drops_clamp = |instruction: &Instruction| {
        instruction.form.opcode.name.ends_with("_co_u32") && !instruction.literals().is_empty()
    };
    let has_scalar_argument =
        |instruction: &Instruction| instruction.reads().any(|read| !read.is_vector() && read.index < 4);
    let has_halves = body.contains("<2 x half>") || body.contains("<2 x i16>");
    body.contains("sext") && instructions().any(drops_sext)
        || target.has(Features::GFX8) && body.contains(".sat(i32") && instructions().any(drops_clamp)
        || global_isel && target.has(Features::TRUE16) && has_halves && instructions().any(has_scalar_argument)
}

#[derive(Default)]
pub struct Outcome {
    findings: Findings,
    programs: usize,
    miscompiled: usize,
    /// The opcodes of the programs that agreed.
    pub opcodes: BTreeSet<&'static str>,
}

/// The result of each function on each input.
fn interpret(bodies: &[String], inputs: &[[u32; 4]]) -> Vec<u32> {
    let mut module = String::from("@format = constant [4 x i8] c\"%u\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n");
    let (parameters, mut calls) = ("i32 %a0, i32 %a1, i32 %a2, i32 %a3", String::new());
    for (index, body) in bodies.iter().enumerate() {
        let print = "call i32 (ptr, ...) @printf(ptr @format, i32 %result)";
        writeln!(module, "define void @f{index}({parameters}) {{\n{body}  {print}\n  ret void\n}}").unwrap();
        writeln!(calls, "  call void @f{index}({parameters})").unwrap();
    }
    writeln!(module, "define void @all({parameters}) {{\n{calls}  ret void\n}}\ndefine i32 @main() {{").unwrap();
    for [a, b, c, d] in inputs {
        writeln!(module, "  call void @all(i32 {a}, i32 {b}, i32 {c}, i32 {d})").unwrap();
    }
    let output = run("lli-22", &[], &(module + "  ret i32 0\n}\n"));
    let results: Vec<u32> = output.text.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(results.len(), bodies.len() * inputs.len(), "{:.2000}", output.errors);
    results
}

fn run_in_model(index: usize, program: &[Line], target: &Target, inputs: &[[u32; 4]]) -> Vec<u32> {
    let mut target = *target;
    target.mode.ieee = is_callable(index) && !target.has(Features::GFX12);
    let pool = Pool::new(Level::Constant);
    let mut machine = Machine::new(&pool, &target, Wave::full(&pool, &target));
    let arguments = [0, 1, 2, 3].map(|argument| pool.variable(format!("a{argument}"), 32, Role::Input));
    // The same undefined contents in every lane, so that a mask is known in all its bits.
    (0..64).for_each(|index| {
        machine.set(Register::vector(index), pool.variable("undefined", 32, Role::UndefinedContents))
    });
    let scalars = (0..scalar_arguments(index)).map(Register::scalar);
    scalars
        .chain((0..).map(Register::vector))
        .zip(arguments)
        .for_each(|(register, value)| machine.set(register, value));
    machine.run(program).unwrap_or_else(|fault| panic!("{fault}{}", listing(program, &target)));
    let (result, mut open) = (machine.read(Register::vector(0)), Sampler::new(seed()));
    let evaluate = |input: &[u32; 4]| {
        let value = |variable: Term| match arguments.iter().position(|argument| argument.index() == variable.index()) {
            Some(argument) => input[argument].into(),
            None => open.uniform(variable.width()),
        };
        Term::evaluate(&[result], value)[0].bits() as u32
    };
    inputs.iter().map(evaluate).collect()
}

pub static OUTCOME: LazyLock<Outcome> = LazyLock::new(|| {
    let (mut random, mut sampler, mut outcome) = (Rng::with_seed(seed()), Sampler::new(seed()), Outcome::default());
    let extras = Extras { approximations: false, dot_products: false };
    let bodies: Vec<_> = (0..FUNCTIONS).map(|_| body(&mut random, extras)).collect();
    let inputs: Vec<_> = (0..INPUTS).map(|_| [(); 4].map(|()| sampler.value(32) as u32)).collect();
    let expected = interpret(&bodies, &inputs);
    for (name, global_isel) in PROCESSORS.into_iter().flat_map(|name| [(name, false), (name, true)]) {
        let target = Target::new(name, "").unwrap();
        for (index, program) in
            compile_functions(&bodies, &target, global_isel).iter().enumerate().filter(|(_, code)| !code.is_empty())
        {
            let actual = run_in_model(index, program, &target, &inputs);
            let expected = |input: usize| expected[input * FUNCTIONS + index];
            match (0..INPUTS).find(|&input| actual[input] != expected(input)) {
                Some(_) if is_known_bug(&bodies[index], program, &target, global_isel) => outcome.miscompiled += 1,
                Some(at) => outcome.findings.add(
                    format!("function {index}\n{}", bodies[index]),
                    format!(
                        "{name}, GlobalISel {global_isel}: {:x?} gives {:#x}, not {:#x}{}",
                        inputs[at],
                        actual[at],
                        expected(at),
                        listing(program, &target)
                    ),
                ),
                None => {
                    outcome.programs += 1;
                    let instructions = program.iter().flat_map(|line| line.statement.instructions());
                    outcome.opcodes.extend(instructions.map(|instruction| instruction.form.opcode.name.as_str()));
                }
            }
        }
    }
    outcome
});

#[test]
fn compiled_code_gives_what_lli_computes() {
    println!(
        "{} programs with {} opcodes agree; llc miscompiles {}",
        OUTCOME.programs,
        OUTCOME.opcodes.len(),
        OUTCOME.miscompiled
    );
    OUTCOME.findings.assert_none();
    assert!(OUTCOME.programs > FUNCTIONS * PROCESSORS.len() * 39 / 20);
}
