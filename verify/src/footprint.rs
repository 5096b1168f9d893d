//! The instructions and registers that a function's code takes. Opaque instructions count too.

use itertools::Itertools;
use lanesmith_isa::{Class, Cost, Flow, HintKind, Item, Register, SourceLine, Statement};
use serde::Serialize;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Footprint {
    pub instructions: i64,
    /// The cycles and bytes are known only if every instruction is modelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<i64>,
    pub vgprs: i64,
    pub sgprs: i64,
    pub spills: i64,
}

/// A function's instructions, for comparing two versions of it.
#[derive(Clone)]
pub(crate) struct Body {
    /// Each instruction and each label among them.
    pub lines: Vec<String>,
    footprint: Footprint,
}

/// The number of instructions that do work, and the registers that they name.
fn work(item: &Item) -> (i64, Vec<Register>) {
    match item {
        Item::Statement(Statement::Hint(hint)) => {
            ((!matches!(hint.kind, HintKind::Delay | HintKind::Clause(_) | HintKind::CodeEnd)).into(), Vec::new())
        }
        Item::Statement(Statement::Wave(wave)) if matches!(wave.flow, Flow::Indirect | Flow::Stop) => (0, Vec::new()),
        Item::Statement(statement) if !statement.is_idle() && !statement.is_exit() => {
            (statement.instructions().len().max(1) as i64, statement.registers().collect())
        }
        Item::Opaque(opaque, _) if !matches!(opaque.flow, Flow::Indirect | Flow::Stop) => {
            let named = opaque.reads.registers.iter().chain(&opaque.writes.registers);
            (1 + i64::from(opaque.class == Class::VectorPair), named.copied().collect())
        }
        _ => (0, Vec::new()),
    }
}

impl Body {
    /// `None` if there is no instruction among the lines.
    pub fn of(lines: &[SourceLine]) -> Option<Self> {
        let (mut texts, mut footprint) = (Vec::new(), Footprint::default());
        for line in lines {
            // The labels at the ends are the function's, and are numbered by its place in the file.
            texts.extend(
                line.label
                    .iter()
                    .filter(|label| !texts.is_empty() && !label.starts_with(".Lfunc_end"))
                    .map(|label| format!("{label}:"))
                    .collect::<Vec<_>>(),
            );
            if !line.is_instruction() {
                continue;
            }
            let (count, registers) = work(&line.item);
            footprint.instructions += count;
            for register in registers.into_iter().filter(|register| {
                register.is_vector() && !register.is_accumulator() || register.index < Register::VCC.index
            }) {
                let used = if register.is_vector() { &mut footprint.vgprs } else { &mut footprint.sgprs };
                *used = (*used).max(i64::from(register.index) + i64::from(register.count));
            }
            let spills_to_lane = matches!(&line.item, Item::Statement(statement) if statement.writes_lane());
            footprint.spills += i64::from(spills_to_lane || line.comment().ends_with("Spill"));
            texts.push(line.code().split_whitespace().join(" "));
        }
        (!texts.is_empty()).then_some(Self { lines: texts, footprint })
    }

    /// Whether the lines differ at most in spaces, commas and the function's number in the names of its blocks.
    pub fn has_same_code(&self, other: &Self) -> bool {
        fn words(line: &str) -> impl Iterator<Item = &str> {
            let words = line.split([' ', ',']).filter(|word| !word.is_empty());
            words.map(|word| {
                word.strip_prefix(".LBB")
                    .map_or(word, |rest| rest.trim_start_matches(|letter: char| letter.is_ascii_digit()))
            })
        }
        self.lines.len() == other.lines.len() && self.lines.iter().zip(&other.lines).all(|(a, b)| words(a).eq(words(b)))
    }

    /// `cost` is that of the code under the model, if it has one.
    pub fn footprint(&self, cost: Option<Cost>) -> Footprint {
        Footprint {
            instructions: cost.map_or(self.footprint.instructions, |cost| cost.instructions.into()),
            cycles: cost.map(|cost| cost.cycles.into()),
            bytes: cost.map(|cost| cost.bytes.into()),
            ..self.footprint
        }
    }
}

impl Footprint {
    pub const COLUMNS: [&str; 6] = ["instructions", "cycles", "bytes", "VGPRs", "SGPRs", "spills"];

    pub fn columns(&self) -> [Option<i64>; 6] {
        [Some(self.instructions), self.cycles, self.bytes, Some(self.vgprs), Some(self.sgprs), Some(self.spills)]
    }

    pub fn since(&self, old: &Self) -> Self {
        let change = |new: Option<i64>, old: Option<i64>| Some(new? - old?);
        Self {
            instructions: self.instructions - old.instructions,
            cycles: change(self.cycles, old.cycles),
            bytes: change(self.bytes, old.bytes),
            vgprs: self.vgprs - old.vgprs,
            sgprs: self.sgprs - old.sgprs,
            spills: self.spills - old.spills,
        }
    }
}
