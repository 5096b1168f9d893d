//! Stand-ins for the records of the AMDGPU backend that patterns name, so that TableGen can check a file without
//! the backend's own sources.

use super::definitions::words;
use super::expr::{COLUMNS, filled};
use super::predicates::{condition, names};
use super::vocabulary::WITH_ONE_USE;
use crate::export::spelling::{Slot, Spelling};
use itertools::Itertools;
use lanesmith_isa::Flag;
use lanesmith_patterns::Step;
use std::collections::{BTreeMap, HashSet};

/// The definitions that a file needs before its patterns, by name.
#[derive(Default)]
pub struct Prelude {
    stand_ins: BTreeMap<String, String>,
}

fn predicate(name: &str) -> String {
    let lines =
        filled(&condition(name), "  \"", "  \"", COLUMNS - 4).lines().map(|line| format!("{line} \"")).join("\n");
    format!("Predicate<\n{lines}>;")
}

impl Prelude {
    pub fn absorb(&mut self, other: Prelude) {
        self.stand_ins.extend(other.stand_ins);
    }

    pub fn node(&mut self, record: &str, opcode: &str, operands: usize) {
        self.stand_ins
            .insert(record.into(), format!("SDNode<\"AMDGPUISD::{opcode}\", SDTypeProfile<1, {operands}, []>>;"));
    }

    pub fn instruction(&mut self, spelling: &Spelling, step: &Step) {
        let row = &step.form.opcode.row;
        // Scalar logic works on lane masks as well as on words, so its operands have no one class here.
        let is_logic = row.is_scalar() && row.is(lanesmith_isa::Traits::BITWISE);
        let class = |names: [&'static str; 2], ty: lanesmith_isa::Ty| {
            if is_logic { "unknown" } else { names[usize::from(ty.registers()) - 1] }
        };
        let (results, sources) = if row.is_scalar() {
            (["SReg_32", "SReg_64"], ["SReg_32", "SReg_64"])
        } else {
            (["VGPR_32", "VReg_64"], ["VS_32", "VS_64"])
        };
        let is_half = |ty: lanesmith_isa::Ty| spelling.names_halves && ty.width() == 16;
        let result = row.result.map(|ty| format!("{}:$dst", if is_half(ty) { "VGPR_16" } else { class(results, ty) }));
        let names_mask = row.writes == Some(Flag::Mask) && (row.result.is_none() || !spelling.name.ends_with("_sdwa"));
        let results = result.into_iter().chain(names_mask.then(|| "SReg_1:$sdst".into())).join(", ");
        let implicit = if row.writes == Some(Flag::Scc) { ", [SCC]" } else { "" };
        let operand = |slot: &Slot| match *slot {
            Slot::Source(index) if spelling.reads_half(row, index) => format!("VGPR_16:$src{index}"),
            Slot::Source(index) => format!("{}:$src{index}", class(sources, row.sources[index])),
            Slot::Mask => "SReg_1:$src2".into(),
            Slot::Old => "VGPR_32:$vdst_in".into(),
            Slot::Field(name, _) => format!("{}:${name}", if name == "clamp" { "i1imm" } else { "i32imm" }),
        };
        let definition = format!(
            "StandInInst<(outs {results}), (ins {}){implicit}>;",
            spelling.slots.iter().map(operand).join(", ")
        );
        self.stand_ins.insert(spelling.name.clone(), definition);
    }

    /// The stand-ins that these patterns name.
    pub fn write(&self, patterns: &str) -> String {
        let used: HashSet<_> = words(patterns).collect();
        let guard = |name| match name {
            "not" => "HasOneUseUnaryOp",
            "select" => "HasOneUseTernaryOp",
            _ => "HasOneUseBinOp",
        };
        let guards = WITH_ONE_USE.map(|name| (format!("{name}_oneuse"), format!("{}<{name}>;", guard(name))));
        let definition = |(name, text): (&String, &String)| match text.contains('\n') {
            true => format!("def {name} : {text}\n"),
            false => filled(&format!("def {name} : {text}"), "", "  ", COLUMNS),
        };
        let predicates: Vec<_> = names().map(|name| (name.to_owned(), predicate(name))).collect();
        let all: BTreeMap<_, _> =
            guards.iter().chain(&predicates).map(|(name, text)| (name, text)).chain(&self.stand_ins).collect();
        format!(
            "\n// Stand-ins for the backend's own records. Inside LLVM, define\n// IN_AMDGPU_BACKEND or cut this part out.\n\
             #ifndef IN_AMDGPU_BACKEND\n{}{}#endif // IN_AMDGPU_BACKEND\n",
            include_str!("prelude.td"),
            all.into_iter().filter(|(name, _)| used.contains(name.as_str())).map(definition).join(""),
        )
    }
}
