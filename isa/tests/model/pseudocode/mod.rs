//! Each opcode's meaning against the pseudocode of AMD's manuals, as the tinygrad package ships it.
//!
//! The pseudocode's result must be one that the model allows.

mod atomics;
mod exceptions;
mod interpreter;
mod syntax;
mod value;
pub mod wave;

use crate::tools::{Findings, seed};
pub use atomics::ATOMICS;
pub use exceptions::EXCEPTIONS;
use interpreter::{Interpreter, Manual};
use lanesmith_bits::{Bv, Sampler, Word};
use lanesmith_isa::{Family, Features, Flag, Form, Opcode, Part, Signals, Target, Traits};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use value::Value;

/// Each manual with its folder and a processor that it describes.
const MANUALS: [(&str, &str, &str); 3] =
    [("RDNA3", "rdna3", "gfx1100"), ("RDNA4", "rdna4", "gfx1200"), ("CDNA4", "cdna", "gfx950")];
const SAMPLES: usize = 400;

fn read_manual(folder: &str) -> Manual {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/tools/pseudocode/tinygrad/runtime/autogen/amd");
    let path = format!("{root}/{folder}/str_pcode.py");
    let text =
        std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}; run `scripts/setup tests`"));
    let mut manual = Manual::default();
    for (key, quoted) in text.lines().filter_map(|line| line.split_once("Op.")?.1.split_once(": ")) {
        let name = key.trim_end_matches("_E32").trim_end_matches("_E64").to_lowercase();
        let code = quoted[1..quoted.len() - 2].replace("\\n", "\n").replace("\\'", "'");
        if let Some(program) = syntax::parse(&code) {
            manual.entry(name).or_insert(program);
        }
    }
    manual
}

pub struct Case {
    form: Form,
    target: Target,
    signals: Signals<Bv>,
}

impl Case {
    fn random(opcode: &'static Opcode, mut target: Target, sampler: &mut Sampler) -> Self {
        let (row, mut form) = (&opcode.row, Form::plain(opcode, &target));
        target.mode.ieee = sampler.below(2) == 0 && !target.has(Features::GFX12);
        let (zero, mut sources) = (Bv::new(32, 0), [Bv::new(32, 0); 3]);
        // Zeros of both signs seldom meet by chance.
        let only_zeros = sampler.below(16) == 0;
        for (index, ty) in row.sources.iter().enumerate() {
            let element = ty.width() / if ty.is_packed() { 2 } else { 1 };
            let mut value = || match only_zeros && ty.format().is_some() {
                true => Bv::new(element, sampler.uniform(1) << (element - 1)),
                false => Bv::new(element, sampler.value(element)),
            };
            sources[index] = if element == 16 || ty.is_packed() { value().concat(value()) } else { value() };
            if row.immediate == Some(index) && row.family == Family::ScalarImmediate {
                sources[index] = sources[index].low(16).extend(32, !row.is(Traits::UNSIGNED_IMMEDIATE));
            }
            if row.is(Traits::MIXED) {
                form.sources[index].part = sampler.pick(&Part::ALL[..3]);
            }
        }
        if row.is(Traits::TRUTH_TABLE | Traits::SIGNEDNESS) {
            form.table = sampler.uniform(if row.is(Traits::SIGNEDNESS) { 2 } else { 8 }) as u8;
        }
        let old = if row.is(Traits::TIED) { sources[row.sources.len() - 1] } else { Bv::new(32, sampler.uniform(32)) };
        Self {
            form,
            target,
            signals: Signals { sources, flag: Bv::new(1, sampler.uniform(1)), old, free: zero.zext(64) },
        }
    }

    /// The destination and the flag.
    fn by_manual(&self, manual: &Manual) -> Option<(u128, bool)> {
        let (row, mut machine) = (&self.form.opcode.row, Interpreter::new(manual));
        let mut set = |name: &str, bits: u128, width| machine.set(name, Value::unsigned(bits, width));
        let (mut names, flag) = (["S0", "S1", "S2"].into_iter(), self.signals.flag.bits());
        for (index, source) in self.signals.sources[..row.sources.len()].iter().enumerate() {
            let immediate = if row.family == Family::ScalarImmediate { "SIMM16" } else { "SIMM32" };
            if row.immediate == Some(index) {
                set(immediate, source.bits(), 64);
            }
            // Two of the manuals count a 16-bit immediate among the sources.
            if row.immediate != Some(index) || row.family == Family::ScalarImmediate {
                set(names.next()?, source.bits(), 64);
            }
        }
        let each = |chosen: fn(Part) -> bool| {
            (0..3).map(|index| u128::from(chosen(self.form.sources[index].part)) << index).sum()
        };
        let table = u128::from(self.form.table);
        set("OPSEL", each(|part| part == Part::Half(1)), 4);
        set("OPSEL_HI", each(|part| part != Part::Whole), 3);
        for (name, bits) in [("NEG", table), ("INST.NEG", table), ("INST.ABS", table >> 3), ("INST.OMOD", table >> 6)] {
            set(name, bits, 3);
        }
        set("D0", self.signals.old.bits(), 64);
        set("VCC", flag, 64);
        set("SCC", flag, 1);
        set("WAVE_MODE.IEEE", self.target.mode.ieee.into(), 1);
        machine.run(&manual[self.form.opcode.spelling(&self.target)])?;
        let get = |name: &str| machine.variables.get(name).map(|value| value.bits);
        let written = match row.writes {
            Some(Flag::Mask) if row.result.is_none() => get("D0"),
            Some(Flag::Mask) => get("D1").or(get("VCC")),
            Some(Flag::Scc) => get("SCC"),
            None => get("SCC").filter(|&scc| scc == flag).and(get("VCC")),
        };
        Some((get("D0")?, written.map_or(flag == 0, |bits| bits & 1 == 1)))
    }

    fn model_allows(&self, (value, flag): (u128, bool)) -> bool {
        let (row, old) = (&self.form.opcode.row, self.signals.old.bits());
        let result_mask = if row.is(Traits::WRITES_HIGH) {
            0xffff_0000
        } else {
            row.result.map_or(0, |ty| lanesmith_bits::ones(ty.width()))
        };
        // Bits that the pseudocode leaves alone are no evidence that hardware keeps them.
        let compared = if result_mask != 0 && (value ^ old) & 0xffff_ffff & !result_mask != 0 {
            result_mask | 0xffff_ffff
        } else {
            result_mask
        };
        let spread = value & 0xffff | value >> 16 << 32;
        let choices = [
            0,
            1,
            2,
            3,
            value,
            value >> 16,
            spread,
            1 << 32,
            1 << 32 | 1,
            1 << 32 | 2,
            2 << 32,
            2 << 32 | 1,
            2 << 32 | 2,
            3 << 32,
        ];
        // These move an approximation by one unit.
        let steps = [1 << 14, 1 << 15, 1 << 30, 1 << 31];
        choices.into_iter().chain(steps).any(|free| {
            let signals = Signals { free: Bv::new(64, free), ..self.signals };
            let outputs = self.form.evaluate(signals, self.form.opcode.mode(&self.target));
            let written = if row.writes.is_some() { outputs.flag } else { signals.flag };
            (outputs.value.bits() ^ value) & compared == 0 && written.is_set() == flag
        })
    }
}

#[derive(Default)]
pub struct Outcome {
    findings: Findings,
    /// For each opcode, the manuals that define its result on a good part of the samples, and agree.
    pub agreed: BTreeMap<&'static str, Vec<&'static str>>,
    /// For each opcode, the places in `EXCEPTIONS` that excused a difference.
    pub excused: BTreeMap<&'static str, BTreeSet<usize>>,
    /// Opcodes that a manual has in a form that the interpreter cannot follow.
    undefined: BTreeSet<&'static str>,
}

pub static OUTCOME: LazyLock<Outcome> = LazyLock::new(|| {
    let (mut outcome, mut sampler) = (Outcome::default(), Sampler::new(seed()));
    for (title, folder, processor) in MANUALS {
        let (manual, target) = (read_manual(folder), Target::new(processor, "").unwrap());
        let listed = |opcode: &&Opcode| opcode.exists_on(&target) && manual.contains_key(opcode.spelling(&target));
        let comparable =
            |opcode: &&'static Opcode| !opcode.row.is(Traits::CROSS_LANE) && !crate::domains::is_unconstrained(opcode);
        for opcode in Opcode::all().iter().filter(listed).filter(comparable) {
            let mut agreed = 0;
            for _ in 0..SAMPLES {
                let case = Case::random(opcode, target, &mut sampler);
                let Some(expected) = case.by_manual(&manual) else { continue };
                if case.model_allows(expected) {
                    agreed += 1;
                } else if let Some(exception) = EXCEPTIONS.iter().position(|exception| exception.covers(&case)) {
                    outcome.excused.entry(&opcode.name).or_default().insert(exception);
                } else {
                    let (sources, ours) =
                        (case.signals.sources, case.form.evaluate(case.signals, opcode.mode(&target)));
                    let ieee = case.target.mode.ieee;
                    let text = format!(
                        "{title}, IEEE {ieee}: {sources:?} gives {expected:x?}, not {:?}",
                        (ours.value, ours.flag)
                    );
                    outcome.findings.add(&opcode.name, text);
                }
            }
            if agreed >= SAMPLES / 40 {
                outcome.agreed.entry(&opcode.name).or_default().push(title);
            } else {
                outcome.undefined.insert(&opcode.name);
            }
        }
    }
    outcome
});

#[test]
fn meanings_allow_what_the_pseudocode_gives() {
    println!(
        "{} of {} opcodes agree; too little is defined of {:?}",
        OUTCOME.agreed.len(),
        Opcode::all().len(),
        OUTCOME.undefined
    );
    OUTCOME.findings.assert_none();
    assert!(OUTCOME.agreed.len() >= 580);
}
