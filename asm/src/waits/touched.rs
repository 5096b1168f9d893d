//! The halves of registers that an instruction reads and writes, which decide whether it must wait for a load.

use crate::graph::Operation;
use lanesmith_isa::{AccessKind, Action, Class, Instruction, Operand, Part, Register, Statement};

/// A register, and which of its halves as a mask.
pub(super) type Halves = (Register, u8);
pub(super) const BOTH: u8 = 3;

pub(super) fn whole(registers: &[Register]) -> Vec<Halves> {
    registers.iter().map(|&register| (register, BOTH)).collect()
}

/// The halves that are read, and the registers that are written at once. A load writes later, so it has none of those.
pub(super) fn touched(operation: Operation) -> (Vec<Halves>, Vec<Halves>) {
    let statement = match operation {
        Operation::Modelled(statement) => statement,
        Operation::Opaque(opaque) if matches!(opaque.class, Class::Memory(_)) => {
            return (whole(&opaque.reads.registers), Vec::new());
        }
        Operation::Opaque(opaque) => return (whole(&opaque.reads.registers), whole(&opaque.writes.registers)),
    };
    if let Some(access) = statement.access() {
        let mut read = whole(&statement.reads());
        if let Some(data) =
            read.last_mut().filter(|_| access.store && access.size <= 2 && access.kind == AccessKind::Plain)
        {
            data.1 = 1 << access.half.unwrap_or(0);
        }
        return (read, Vec::new());
    }
    if let Some(action) = statement.action() {
        let written = if matches!(action.class(), Class::Memory(_)) { Vec::new() } else { whole(&action.writes()) };
        let read = match action {
            Action::Alu(alu) if alu.instruction.reads().all(|read| !read.is_derived()) => halves_read(&alu.instruction),
            _ => whole(&action.reads()),
        };
        return (read, written);
    }
    let read = match statement {
        Statement::Swap(..) | Statement::Transfer(_) => whole(&statement.reads()),
        _ => statement.instructions().iter().flat_map(halves_read).collect(),
    };
    let scc = statement.instructions().iter().any(Instruction::writes_scc).then_some((Register::SCC, BOTH));
    (read, statement.writes().into_iter().map(|register| (register, BOTH)).chain(scc).collect())
}

fn halves_read(instruction: &Instruction) -> Vec<Halves> {
    let form = &instruction.form;
    let sources = instruction.sources.iter().zip(form.opcode.row.sources).zip(form.sources);
    let named = sources.filter_map(|((operand, ty), modifiers)| {
        let (low, width) = modifiers.part.span();
        let halves = match modifiers.part {
            _ if ty.is_packed() => BOTH,
            Part::Whole if ty.width() == 16 => 1,
            _ => u8::from(low < 16) | u8::from(low + width > 16) << 1,
        };
        Some((operand.register()?, halves))
    });
    let flag = instruction.mask_in.and_then(Operand::register).or(instruction.reads_scc().then_some(Register::SCC));
    named.chain(flag.map(|flag| (flag, BOTH))).collect()
}
