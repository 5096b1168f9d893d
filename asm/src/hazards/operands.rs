//! The registers of an instruction that a rule is about.

use super::event::Event;
use super::kinds::Is;
use lanesmith_isa::{Action, Operand, Register};

/// Stands in for the register of a rule that has none. The hardware registers are numbered after it.
const PLACEHOLDER: Register = Register::scalar(300);

#[derive(Clone, Copy)]
pub(super) enum Operands {
    /// The rule holds whatever the registers are.
    Any,
    VectorReads,
    VectorWrites,
    VectorReadsAndWrites,
    /// The same, one register at a time.
    VectorWords,
    ScalarReads,
    ScalarWrites,
    /// The scalar sources, and EXEC as the mask of the lanes.
    ScalarReadsAndExec,
    /// The scalar sources but for a carry.
    Constants,
    /// The carry, or the lane mask that selects.
    Mask,
    /// This register, if the instruction writes it.
    Written(Register),
    /// This register, which the instruction reads without naming it.
    Implied(Register),
    LaneSelect,
    StoredData,
    HardwareRegister,
    /// VCC or EXEC, if `vccz` or `execz` is a source.
    ZeroFlags,
    /// C of a matrix instruction.
    Addend,
    /// A and B of a matrix instruction, with their indices and scales.
    Factors,
}

impl Operands {
    pub fn for_each(self, event: &Event, mut visit: impl FnMut(Register)) {
        let mut of_file = |registers: &[Register], is_vector: bool| {
            registers.iter().copied().filter(|register| register.is_vector() == is_vector).for_each(&mut visit);
        };
        match (self, event.instruction, event.action) {
            (Operands::Any, ..) => visit(PLACEHOLDER),
            (Operands::VectorReads, ..) => of_file(&event.reads, true),
            (Operands::VectorWrites, ..) => of_file(&event.writes, true),
            (Operands::VectorReadsAndWrites, ..) => {
                of_file(&event.reads, true);
                of_file(&event.writes, true);
            }
            (Operands::VectorWords, ..) => {
                let named = event.reads.iter().chain(&event.writes).filter(|register| register.is_vector());
                named.flat_map(|register| register.words()).for_each(visit);
            }
            (Operands::Constants, Some(instruction), _) if event.is(Is::CARRY_IN) => {
                instruction.sources.iter().for_each(|source| of_file(source.register().as_slice(), false));
            }
            (Operands::ScalarReads | Operands::Constants, ..) => of_file(&event.reads, false),
            (Operands::ScalarWrites, ..) => of_file(&event.writes, false),
            (Operands::ScalarReadsAndExec, ..) => {
                of_file(&event.reads, false);
                visit(Register::EXEC.spanning(2));
            }
            (Operands::Mask, Some(instruction), _) => {
                instruction.mask_in.and_then(Operand::register).into_iter().for_each(visit);
            }
            (Operands::Written(wanted), ..) => {
                event.writes.iter().copied().filter(|written| written.overlaps(wanted)).for_each(visit);
            }
            (Operands::Implied(register), ..) => visit(register),
            (Operands::LaneSelect, _, Some(Action::ReadLane { lane, .. } | Action::WriteLane { lane, .. })) => {
                lane.register().into_iter().for_each(visit);
            }
            (Operands::StoredData, ..) => event.access.into_iter().flat_map(|access| access.stored()).for_each(visit),
            (Operands::HardwareRegister, _, Some(Action::GetHardware(_, field) | Action::SetHardware(field, _))) => {
                visit(PLACEHOLDER.word(1 + field.id));
            }
            (Operands::ZeroFlags, Some(instruction), _) => {
                let flags = [(Register::VCCZ, Register::VCC), (Register::EXECZ, Register::EXEC)];
                let read = flags.into_iter().filter(|(flag, _)| instruction.reads().any(|read| read == *flag));
                read.for_each(|(_, mask)| visit(mask.spanning(2)));
            }
            (Operands::Addend, _, Some(Action::Matrix(matrix))) => matrix.addend.register().into_iter().for_each(visit),
            (Operands::Factors, _, Some(Action::Matrix(matrix))) => {
                let scales = matrix.scales.into_iter().flatten().map(|(scale, _)| scale);
                let indices = matrix.indices.map(|(indices, _)| indices);
                matrix.factors.into_iter().chain(indices).chain(scales).for_each(visit);
            }
            _ => {}
        }
    }
}
