//! Stand-ins for the records of the AMDGPU backend that patterns name, so that TableGen can check a file without
//! the backend's own sources.

use crate::export::spelling::{Slot, Spelling};
use itertools::Itertools;
use lanesmith_isa::Flag;
use lanesmith_patterns::Step;
use std::collections::BTreeMap;

/// The definitions that a file needs before its patterns, by name.
#[derive(Default)]
pub struct Prelude {
    stand_ins: BTreeMap<String, String>,
    /// The records that the AMDGPU backend does not have.
    additions: BTreeMap<String, String>,
}

impl Prelude {
    pub fn absorb(&mut self, other: Prelude) {
        self.stand_ins.extend(other.stand_ins);
        self.additions.extend(other.additions);
    }

    pub fn predicate(&mut self, name: &str) {
        self.stand_ins.insert(name.into(), format!("Predicate<\"{name}\">;"));
    }

    /// Defines a predicate on the function's float mode, and gives its name.
    pub fn mode(&mut self, condition: &str) -> String {
        let words =
            condition.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !["", "DenormalMode"].contains(word));
        let name = format!("Mode_{}", words.map(|word| word.trim_start_matches("get")).join("_"));
        let test = format!("MF->getInfo<SIMachineFunctionInfo>()->getMode().{condition}");
        self.additions.insert(name.clone(), format!("Predicate<\"{test}\"> {{\n  let RecomputePerFunction = 1;\n}}"));
        name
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
        let operand = |slot: &Slot| match *slot {
            Slot::Source(index) if spelling.reads_half(row, index) => format!("VGPR_16:$src{index}"),
            Slot::Source(index) => format!("{}:$src{index}", class(sources, row.sources[index])),
            Slot::Mask => "SReg_1:$src2".into(),
            Slot::Old => "VGPR_32:$vdst_in".into(),
            Slot::Field(name, _) => format!("{}:${name}", if name == "clamp" { "i1imm" } else { "i32imm" }),
        };
        let definition =
            format!("StandInInst<(outs {results}), (ins {})>;", spelling.slots.iter().map(operand).join(", "));
        self.stand_ins.insert(spelling.name.clone(), definition);
    }

    pub fn write(&self) -> String {
        let list = |all: &BTreeMap<String, String>| {
            all.iter().map(|(name, text)| format!("def {name} : {text}\n")).collect::<String>()
        };
        format!(
            "\n// Stand-ins for the backend's own records. Inside LLVM, define IN_AMDGPU_BACKEND or cut this part out.\n\
             #ifndef IN_AMDGPU_BACKEND\n{}{}#endif // IN_AMDGPU_BACKEND\n{}",
            include_str!("prelude.td"),
            list(&self.stand_ins),
            list(&self.additions),
        )
    }
}
