//! What a function's code takes up. It is read from the text, so that code beyond the model has one too.

use lanesmith_isa::{Cost, Register};
use serde::Serialize;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Footprint {
    pub instructions: i64,
    /// These two need the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<i64>,
    pub vgprs: i64,
    pub sgprs: i64,
    pub spills: i64,
}

/// Without its comment, and with plain spaces.
pub fn bare(line: &str) -> String {
    let code = line.split(';').next().and_then(|code| code.split("//").next()).unwrap_or_default();
    code.replace(',', ", ").split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Footprint {
    pub const COLUMNS: [&str; 6] = ["instructions", "cycles", "bytes", "VGPRs", "SGPRs", "spills"];

    pub fn of(lines: &[&str], cost: Option<Cost>) -> Self {
        const FREE: [&str; 7] = ["s_wait", "s_nop", "s_delay_alu", "s_clause", "s_setpc_b64", "s_endpgm", "s_code_end"];
        let work: Vec<_> = lines
            .iter()
            .map(|line| bare(line))
            .filter(|code| !FREE.iter().any(|free| code.starts_with(free)))
            .collect();
        let words = work.iter().flat_map(|code| code.split([' ', ',', '|', '(', ')', '-', '.']));
        let registers: Vec<_> = words.filter_map(|word| word.parse::<Register>().ok()).collect();
        let count = |is_vector: bool| {
            let own = registers
                .iter()
                .filter(|own| own.is_vector() == is_vector && (is_vector || own.index < Register::VCC.index));
            own.map(|own| i64::from(own.index) + i64::from(own.count)).max().unwrap_or(0)
        };
        let is_spill = |line: &&&str| line.ends_with("Spill") || line.starts_with("v_writelane_b32");
        let counted = work.iter().map(|code| 1 + code.matches("::").count() as i64).sum();
        Self {
            instructions: cost.map_or(counted, |cost| cost.instructions.into()),
            cycles: cost.map(|cost| cost.cycles.into()),
            bytes: cost.map(|cost| cost.bytes.into()),
            vgprs: count(true),
            sgprs: count(false),
            spills: lines.iter().filter(is_spill).count() as i64,
        }
    }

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
