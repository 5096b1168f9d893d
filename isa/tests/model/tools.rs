//! Runs LLVM's programs, and what else the comparisons share.

use lanesmith_isa::{Flag, Form, Instruction, Opcode, Operand, Register, Target, Traits};
use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

pub struct Output {
    pub text: String,
    pub errors: String,
}

pub fn run(program: &str, arguments: &[&str], input: &str) -> Output {
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {program} ({error}); `scripts/setup tests` installs it"));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    });
    let [text, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.code().is_some(), "{program} {arguments:?} crashed:\n{errors:.3000}");
    Output { text, errors }
}

/// Runs one of LLVM's programs for a processor.
pub fn run_for(target: &Target, program: &str, arguments: &[&str], input: &str) -> Output {
    let triple = if program == "llvm-mc-22" { "-triple=amdgcn-amd-amdpal" } else { "-mtriple=amdgcn-amd-amdpal" };
    let (processor, attributes) = (format!("-mcpu={}", target.name()), format!("-mattr={}", target.attributes()));
    run(program, &[&[triple, &processor, &attributes], arguments].concat(), input)
}

pub fn label(target: &Target) -> String {
    format!("{} {}", target.name(), target.attributes()).trim().to_owned()
}

/// `LANESMITH_SEED` makes the random tests try other cases.
pub fn seed() -> u64 {
    std::env::var("LANESMITH_SEED").map_or(0, |seed| seed.parse().expect("LANESMITH_SEED is a number"))
}

/// The opcode without modifiers, on registers that do not overlap, if the processor has it.
pub fn plain_instruction(opcode: &'static Opcode, target: &Target) -> Option<Instruction> {
    let row = &opcode.row;
    let register = |scalar: bool, index: u16, count| {
        if scalar { Register::scalar(index) } else { Register::vector(index) }.spanning(count)
    };
    let writes_scalar = row.is_scalar() || row.is(Traits::SCALAR_RESULT);
    let destination = row.result.map(|ty| register(writes_scalar, 8, ty.registers()));
    let source = |index: usize| match destination {
        _ if row.immediate == Some(index) => Operand::Constant(0x1234),
        Some(tied) if row.is(Traits::TIED) && index + 1 == row.sources.len() => Operand::Register(tied),
        _ => {
            let scalar = writes_scalar && !row.is(Traits::CROSS_LANE);
            Operand::Register(register(scalar, 2 * index as u16, row.sources[index].registers()))
        }
    };
    let vcc = Register::VCC.spanning(target.mask_registers());
    let instruction = Instruction {
        form: Form::plain(opcode, target),
        encoding: lanesmith_isa::Encoding::Short,
        destination,
        sources: (0..row.sources.len()).map(source).collect(),
        mask_out: (row.writes == Some(Flag::Mask)).then_some(vcc),
        mask_in: (row.reads == Some(Flag::Mask)).then_some(Operand::Register(vcc)),
    };
    let encoded = || instruction.encoded(target).unwrap_or_else(|why| panic!("{opcode:?} on {}: {why}", label(target)));
    opcode.exists_on(target).then(encoded)
}

/// Disagreements by kind, since one wrong rule shows on thousands of cases.
#[derive(Default)]
pub struct Findings(BTreeMap<String, Vec<String>>);

impl Findings {
    pub fn add(&mut self, kind: impl Into<String>, case: String) {
        self.0.entry(kind.into()).or_default().push(case);
    }

    pub fn assert_none(&self) {
        let shown = std::env::var("LANESMITH_CASES").ok().and_then(|count| count.parse().ok()).unwrap_or(5);
        for (kind, cases) in &self.0 {
            println!("{kind} ({} cases)", cases.len());
            cases.iter().step_by(cases.len().div_ceil(shown)).for_each(|case| println!("    {case}"));
        }
        assert!(self.0.is_empty(), "{} kinds of disagreement", self.0.len());
    }
}
