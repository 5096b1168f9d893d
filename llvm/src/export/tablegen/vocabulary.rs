//! The names of LLVM's records: those of the user's tree, or without one those that LLVM 21 and 22 share.

use crate::export::ExportError;
use crate::export::spelling::{Slot, Spelling};
use crate::pseudo;
use crate::records::{Record, Records};
use itertools::Itertools;

/// The nodes whose names in TableGen differ from those in a dump.
#[rustfmt::skip]
const RENAMED: [(&str, &str); 14] = [
    ("zero_extend", "zext"), ("sign_extend", "sext"), ("any_extend", "anyext"), ("truncate", "trunc"),
    ("bitcast", "bitconvert"), ("sign_extend_inreg", "sext_inreg"), ("BUILD_VECTOR", "build_vector"),
    ("extract_vector_elt", "extractelt"), ("insert_vector_elt", "insertelt"), ("fp_round", "fpround"),
    ("fp_extend", "fpextend"), ("fp16_to_fp", "f16_to_fp"), ("fp_to_fp16", "fp_to_f16"), ("FP_TO_FP16", "AMDGPUfp_to_f16"),
];

/// The operations that have a fragment for a node with one use.
pub const WITH_ONE_USE: [&str; 13] =
    ["add", "sub", "and", "or", "xor", "shl", "srl", "smin", "smax", "umin", "umax", "not", "select"];

/// One operand of an instruction.
pub struct Operand {
    pub name: String,
    pub slot: Slot,
    /// Whether a pattern leaves it to its default.
    pub is_implied: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Vocabulary<'r> {
    pub records: Option<&'r Records>,
}

impl<'r> Vocabulary<'r> {
    pub fn record(&self, name: &str) -> Result<String, ExportError> {
        match self.records {
            Some(records) if records.get(name).is_none() => Err(ExportError::NotInTree(name.into())),
            _ => Ok(name.into()),
        }
    }

    /// The operator for a node of a dump.
    pub fn node(&self, dumped: &str) -> Result<String, ExportError> {
        let is_of_target = dumped.starts_with(char::is_uppercase) && dumped != "BUILD_VECTOR";
        let usual = match (RENAMED.iter().find(|(known, _)| *known == dumped), dumped.strip_prefix("llvm.")) {
            (Some((_, renamed)), _) => (*renamed).to_owned(),
            (_, Some(intrinsic)) => format!("int_{}", intrinsic.replace('.', "_")),
            _ if is_of_target => format!("AMDGPU{}", dumped.to_lowercase()),
            _ => dumped.into(),
        };
        let opcode = format!("{}::{}", if is_of_target { "AMDGPUISD" } else { "ISD" }, dumped.to_uppercase());
        let by_opcode = |records: &Records| {
            records
                .instances("SDNode")
                .filter(|node| node.get("Opcode").text() == opcode)
                .map(|node| node.name.clone())
                .min()
        };
        self.record(&usual).or_else(|absence| self.records.and_then(by_opcode).ok_or(absence))
    }

    /// The operator that also asks for one use.
    pub fn with_one_use(&self, operator: &str, operands: usize) -> String {
        let name = format!("{operator}_oneuse");
        match self.records.map_or(WITH_ONE_USE.contains(&operator), |records| records.get(&name).is_some()) {
            true => name,
            false => {
                format!("{}<{operator}>", ["HasOneUseUnaryOp", "HasOneUseBinOp", "HasOneUseTernaryOp"][operands - 1])
            }
        }
    }

    /// The tree's pseudo instruction for an operation, whose suffixes may differ from LLVM 22's.
    fn pseudo(records: &'r Records, name: &str) -> Option<&'r Record> {
        let form =
            |name: &str| ["_e32", "_sdwa", "_t16", "_fake16", "_opsel", "_gfx11"].map(|suffix| name.contains(suffix));
        let stem = name.split('_').take(2).join("_");
        let is_alike = |other: &&Record| {
            other.name.starts_with(&stem)
                && form(&other.name) == form(name)
                && pseudo::operation(&other.name) == pseudo::operation(name)
        };
        records.get(name).or_else(|| records.instances("Instruction").filter(is_alike).exactly_one().ok())
    }

    /// An instruction's name and operands.
    pub fn instruction(&self, spelling: &Spelling, sources: usize) -> Result<(String, Vec<Operand>), ExportError> {
        let name_of = |slot: &Slot| match *slot {
            Slot::Source(index) => format!("src{index}"),
            Slot::Mask => format!("src{sources}"),
            Slot::Old => "vdst_in".into(),
            Slot::Field(name, _) => name.into(),
        };
        let mut ours = spelling
            .slots
            .iter()
            .map(|slot| Operand { name: name_of(slot), slot: *slot, is_implied: false })
            .collect_vec();
        let Some(records) = self.records else { return Ok((spelling.name.clone(), ours)) };
        let absent = |name: &str| ExportError::NotInTree(name.into());
        let record = Self::pseudo(records, &spelling.name).ok_or_else(|| absent(&spelling.name))?;
        let mismatch =
            |operand: &str| ExportError::OtherOperands { instruction: record.name.clone(), operand: operand.into() };
        let mut operands = Vec::new();
        for formal in record.get("InOperandList").arguments() {
            let name = formal.name.clone().unwrap_or_default();
            let default = records.of(&formal.value).and_then(|class| class.get("DefaultOps").arguments().first());
            let default = default.map(|cast| cast.value.arguments().first().unwrap_or(cast).value.integer());
            let slot = match ours.iter().position(|operand| operand.name == name) {
                Some(index) => ours.remove(index).slot,
                None if default == Some(Some(0)) || name.ends_with("_modifiers") => Slot::Field("", 0),
                None => return Err(mismatch(&name)),
            };
            operands.push((
                Operand { name, slot, is_implied: default == Some(Some(0)) && matches!(slot, Slot::Field(_, 0)) },
                default.is_some(),
            ));
        }
        if let Some(left) = ours.iter().find(|operand| !matches!(operand.slot, Slot::Field(_, 0))) {
            return Err(mismatch(&left.name));
        }
        // TableGen takes no value for an operand with a default, except among the last, which it fills in order.
        let fixed = operands.iter().rposition(|(_, has_default)| !has_default).unwrap_or(0);
        let given = operands.iter().rposition(|(operand, _)| !operand.is_implied).unwrap_or(0);
        for (index, (operand, has_default)) in operands.iter_mut().enumerate() {
            if index < fixed && *has_default && !operand.is_implied {
                return Err(mismatch(&operand.name));
            }
            operand.is_implied &= index < fixed || index > given;
        }
        Ok((record.name.clone(), operands.into_iter().map(|(operand, _)| operand).collect()))
    }
}
