//! What keeps a rule from being a pattern that builds, fires and is safe in the rest of llc.

use super::expr::Expr;
use super::probe::Probe;
use super::source::leaves;
use crate::export::ExportError;
use crate::export::spelling::{Slot, Spelling};
use lanesmith_isa::{Features, Flag, OpcodeId, Target, op};
use lanesmith_patterns::{Dag, Rule, Step, Value};

/// TableGen writes out each order of these operations' operands, which doubles with each.
const MAX_COMMUTATIVE: usize = 7;

/// A larger pattern is that of one expansion, which belongs in the code that expands it.
const MAX_OPERATIONS: usize = 14;

/// The scalar instructions that `SIInstrInfo::moveToVALU` can replace, as it must if a uniform value lies in a VGPR.
#[rustfmt::skip]
const MOVABLE: [OpcodeId; 39] = [
    op::s_mov_b32, op::s_not_b32, op::s_and_b32, op::s_or_b32, op::s_xor_b32, op::s_nand_b32, op::s_nor_b32, op::s_xnor_b32,
    op::s_andn2_b32, op::s_orn2_b32, op::s_not_b64, op::s_and_b64, op::s_or_b64, op::s_xor_b64, op::s_nand_b64, op::s_nor_b64,
    op::s_xnor_b64, op::s_andn2_b64, op::s_orn2_b64, op::s_add_i32, op::s_sub_i32, op::s_mul_i32, op::s_mul_hi_u32,
    op::s_mul_hi_i32, op::s_min_i32, op::s_min_u32, op::s_max_i32, op::s_max_u32, op::s_abs_i32, op::s_lshl_b32, op::s_lshr_b32,
    op::s_ashr_i32, op::s_lshl_b64, op::s_lshr_b64, op::s_ashr_i64, op::s_sext_i32_i8, op::s_sext_i32_i16, op::s_brev_b32,
    op::s_bcnt1_i32_b32,
];

pub fn in_rule(rule: &Rule, target: &Target) -> Result<(), ExportError> {
    let is_value = |dag: &Dag| matches!(dag, Dag::Placeholder(index) if !rule.placeholders[*index].is_constant);
    if rule.conditions.iter().any(|condition| condition.contains(&is_value)) {
        return Err(ExportError::NeedsKnownBits);
    }
    if ![1, 16, 32, 64].contains(&rule.width()) {
        return Err(ExportError::IllegalWidth(rule.width()));
    }
    if rule.lowering(target).is_some_and(|lowering| lowering.view.is_some()) {
        Err(ExportError::OnlyModifiers)
    } else {
        Ok(())
    }
}

pub fn in_dag(probe: &Probe) -> Result<(), ExportError> {
    let has = |wanted: fn(&str) -> bool| probe.tree().iter().any(|&output| wanted(&probe.node(output).operation));
    if has(str::is_empty) {
        return Err(ExportError::DagTruncated);
    } else if let count = probe.tree().into_iter().filter(|&output| !probe.operands(output).is_empty()).count()
        && count > MAX_OPERATIONS
    {
        return Err(ExportError::TooSpecific(count));
    } else if has(|name| name.ends_with("num_ieee")) {
        return Err(ExportError::StricterOnSignallingNans);
    } else if probe.is_selected_by_hand() {
        return Err(ExportError::SelectedByHand(probe.node(probe.root).operation.clone()));
    }
    let is = |output, names: &[&str]| names.contains(&probe.node(output).operation.as_str());
    let is_wide_constant = |&output: &_| probe.node(output).integer().is_some() && probe.node(output).types[0] == "i64";
    if is(probe.root, &["truncate"]) {
        return Err(ExportError::EndsInTruncation);
    } else if probe.tree().into_iter().any(|it| is(it, &["setcc"]) && probe.operands(it).iter().any(is_wide_constant)) {
        return Err(ExportError::ComparesWideConstant);
    }
    // Other code has the words of a 64-bit value in place of the nodes that take it apart.
    let takes_apart =
        |user| ["truncate", "extract_vector_elt", "bitcast"].contains(&probe.node(user).operation.as_str());
    let is_wide = |leaf| probe.dump.type_of(leaf).is_some_and(|ty| ty.store_size() == 8);
    let is_split =
        leaves(probe).into_values().any(|leaf| is_wide(leaf) && probe.users(leaf).into_iter().any(takes_apart));
    if is_split { Err(ExportError::OperandTakenApart) } else { Ok(()) }
}

/// `and` is left out, since it mostly has a constant, which TableGen keeps on the right.
pub fn in_source(source: &Expr, fragment: &str) -> Result<(), ExportError> {
    const NAMES: [&str; 10] = ["add", "mul", "or", "xor", "umin", "umax", "smin", "smax", "fadd", "fmul"];
    let text = source.flat() + fragment;
    let count =
        super::definitions::words(&text).filter(|word| NAMES.contains(&word.trim_end_matches("_oneuse"))).count();
    if count > MAX_COMMUTATIVE { Err(ExportError::TooManyOrders(count)) } else { Ok(()) }
}

/// `is_half` says whether the result is a half register.
pub fn in_step(step: &Step, instruction: &Spelling, is_half: bool, target: &Target) -> Result<(), ExportError> {
    let (row, name, is_sdwa) = (&step.form.opcode.row, instruction.name.clone(), instruction.name.ends_with("_sdwa"));
    let has_hidden_carry = is_sdwa && row.writes.is_some() && (row.result.is_some() || target.has(Features::GFX8));
    let keeps = step.form.keeps_destination() && !is_half && !instruction.slots.contains(&Slot::Old);
    match () {
        _ if row.reads == Some(Flag::Scc) || row.result.is_none() && row.is_scalar() => Err(ExportError::PassesScc),
        _ if row.reads.is_some() && !instruction.slots.contains(&Slot::Mask) || has_hidden_carry => {
            Err(ExportError::ImplicitVcc(name))
        }
        _ if keeps && (is_sdwa || step.old != Value::Undefined) => Err(ExportError::ImplicitOldValue(name)),
        _ if row.is_scalar() && !step.on_masks && !MOVABLE.contains(&step.form.opcode.id) => {
            Err(ExportError::NotMovable(name))
        }
        _ => Ok(()),
    }
}
