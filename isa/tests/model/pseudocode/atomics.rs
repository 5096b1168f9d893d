//! Each atomic of one address against its pseudocode.

use super::interpreter::Interpreter;
use super::syntax::{Expression, Statement as Step};
use super::value::Value;
use super::{MANUALS, read_manual};
use crate::memory::{LINES, TestWave};
use crate::tools::{Findings, seed};
use lanesmith_bits::{Sampler, ones};
use lanesmith_isa::{AtomicOperation, Features, Register, Space, Statement, Target, Unit};
use std::collections::BTreeMap;
use std::sync::LazyLock;

const SAMPLES: usize = 40;

/// The atomic in its returning form, if it has one. Its address is zero, and its operands start at register 8.
fn returning(name: &str, line: &str, target: &Target) -> Option<(String, Statement)> {
    let statement = Statement::read(line, target).ok()?;
    let access = statement.access().filter(|access| access.parts.len() == 1)?;
    let (atomic, words) = (access.atomic()?, access.size as u8 / 4);
    let file = if access.unit == Unit::Scalar { Register::scalar } else { Register::vector };
    let [result, first, second] = [16, 8, 12].map(|index| file(index).spanning(words));
    let both = first.spanning(words << u8::from(atomic.second.is_some()));
    let policy = match () {
        _ if target.has(Features::GFX12) => "th:TH_ATOMIC_RETURN",
        _ if target.has(Features::GFX940) && access.unit != Unit::Scalar => "sc0",
        _ => "glc",
    };
    let line = match access.unit {
        Unit::Shared => {
            let operands =
                [atomic.result.and(Some(result)), Some(file(0)), Some(first), atomic.second.and(Some(second))];
            format!("{name} {}", Vec::from_iter(operands.iter().flatten().map(Register::to_string)).join(", "))
        }
        Unit::Global => format!("{name} {result}, v[0:1], {both}, off {policy}"),
        Unit::Flat => format!("{name} {result}, v[0:1], {both} {policy}"),
        Unit::Buffer => format!("{name} {both}, off, s[0:3], s4 {policy}"),
        _ => format!("{name} {both}, s[0:{}], 0 {policy}", if access.descriptor.is_some() { 3 } else { 1 }),
    };
    let statement = Statement::read(&line, target).unwrap_or_else(|error| panic!("{line}: {error}"));
    Some((line, statement))
}

/// The new contents of memory and the returned value.
fn by_manual(program: &[Step], [old, data, data2]: [u128; 3]) -> Option<[u128; 2]> {
    let (manual, memory) = (Default::default(), [Step::Array("MEM".into())]);
    let mut machine = Interpreter::new(&manual);
    machine.run(&memory)?;
    for (name, bits) in [("MEM[0]", old), ("DATA", data), ("DATA2", data2), ("ADDR", 0), ("addr", 0)] {
        machine.set(name, Value::unsigned(bits, 128));
    }
    for step in program {
        if !matches!(step, Step::Assign(_, Expression::Call(name, _)) if name.starts_with("Calc")) {
            machine.run(std::slice::from_ref(step))?;
        }
    }
    Some([machine.variables.get("MEM[0]")?.bits, machine.variables.get("RETURN_DATA")?.bits])
}

#[derive(Default)]
pub struct Outcome {
    findings: Findings,
    /// For each mnemonic, the manuals that agree.
    pub agreed: BTreeMap<&'static str, Vec<&'static str>>,
}

pub static ATOMICS: LazyLock<Outcome> = LazyLock::new(|| {
    let (mut outcome, mut sampler) = (Outcome::default(), Sampler::new(seed()));
    for (title, folder, processor) in MANUALS {
        let (manual, (target, lines)) =
            (read_manual(folder), LINES.iter().find(|(target, _)| target.name() == processor).unwrap());
        for (name, line) in lines {
            let (Some(program), Some((line, statement))) = (manual.get(name), returning(name, line, target)) else {
                continue;
            };
            let access = statement.access().unwrap();
            let (atomic, width) = (access.atomic().unwrap(), 8 * access.size);
            let space = if access.unit == Unit::Shared { Space::Shared } else { Space::Global };
            let file = if access.unit == Unit::Scalar { Register::scalar } else { Register::vector };
            let mut agreed = 0;
            for _ in 0..SAMPLES {
                let values = [(); 3].map(|()| sampler.value(width));
                let [old, first, second] = [sampler.pick(&values), values[1], values[2]];
                let data = if space == Space::Shared { first } else { second << width | first };
                let Some(expected) = by_manual(program, [old, data, second]) else { continue };
                let by_model = |flipped: u128| {
                    let mut wave = TestWave::new(*target);
                    wave.flipped = flipped as u64;
                    wave.set(Register::EXEC.spanning(2), 0, 1);
                    wave.set(Register::SHARED_BASE.spanning(2), 0, 1 << 48);
                    wave.set(Register::PRIVATE_BASE.spanning(2), 0, 2 << 48);
                    wave.set(Register::scalar(2).spanning(2), 0, 0x3002_7fac << 32 | 8);
                    wave.set(file(8).spanning(4), 0, data);
                    wave.set(file(12).spanning(2), 0, second);
                    wave.write(space, 0, access.size, old);
                    wave.run(&line);
                    [wave.read(space, 0, access.size), atomic.result.map_or(old, |result| wave.get(result, 0))]
                };
                let (expected, nominal) = (expected.map(|bits| bits & ones(width)), by_model(0));
                // A sum takes its free bits as they are, and a choice flips its result by them.
                let free = if matches!(atomic.operation, AtomicOperation::FloatAdd(_)) {
                    expected[0]
                } else {
                    expected[0] ^ nominal[0]
                };
                match by_model(free) == expected {
                    true => agreed += 1,
                    false => outcome.findings.add(
                        name,
                        format!("{title}: {:x?} gives {expected:x?}, not {nominal:x?}", [old, first, second]),
                    ),
                }
            }
            if agreed == SAMPLES {
                outcome.agreed.entry(name).or_default().push(title);
            }
        }
    }
    outcome
});

#[test]
fn atomics_allow_what_the_pseudocode_gives() {
    println!("{} atomics agree", ATOMICS.agreed.len());
    ATOMICS.findings.assert_none();
    assert!(ATOMICS.agreed.len() >= 340);
}
