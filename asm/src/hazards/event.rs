//! An instruction as the hazard rules see it.

use super::kinds::Is;
use crate::graph::{Node, Operation};
use lanesmith_isa::{
    Action, Counter, Encoding, Instruction, Matrix, MemoryAccess, Movement, Opaque, Register, Rest, Statement,
};
use smallvec::SmallVec;

#[derive(Default)]
pub(super) struct Event<'a> {
    pub line: u32,
    pub kinds: Is,
    /// The wait states that it puts between its neighbours.
    pub states: u8,
    /// EXEC is left out where it only masks the lanes.
    pub reads: SmallVec<[Register; 6]>,
    pub writes: SmallVec<[Register; 3]>,
    /// The counts that it waits for.
    pub waits: &'a [(Counter, u32)],
    /// The ALU instruction, unless it is one of a pair.
    pub instruction: Option<&'a Instruction>,
    pub access: Option<&'a MemoryAccess>,
    pub action: Option<&'a Action>,
}

impl<'a> Event<'a> {
    pub fn of(node: Node<'a>) -> Self {
        let mut event = Self { line: node.line, states: 1, ..Self::default() };
        match node.operation {
            Operation::Modelled(statement) => event.describe(statement),
            Operation::Opaque(opaque) => event.describe_opaque(opaque),
        }
        let names_exec =
            |registers: &[Register]| registers.iter().any(|named| named.overlaps(Register::EXEC.spanning(2)));
        event.kinds |= match event.is(Is::VALU) {
            true => Is::VALU_EXEC_WRITE.when(names_exec(&event.writes)),
            false => Is::EXEC_READ.when(event.is(Is::LANE_MEMORY) || names_exec(&event.reads)),
        };
        event
    }

    fn describe(&mut self, statement: &'a Statement) {
        match statement {
            Statement::Alu(instruction) => {
                (self.kinds, self.instruction) = (Is::of_instruction(instruction), Some(instruction));
                let merges = instruction.encoding == Encoding::Sdwa && instruction.form.destination.rest == Rest::Keep;
                self.reads.extend(instruction.reads().chain(instruction.destination.filter(|_| merges)));
                self.writes.extend(instruction.writes());
            }
            Statement::Dual(pair) => {
                self.kinds = Is::VALU;
                self.reads.extend(pair.iter().flat_map(Instruction::reads));
                self.writes.extend(pair.iter().flat_map(Instruction::writes));
            }
            Statement::Swap(both, _) => {
                (self.kinds, self.reads, self.writes) = (Is::VALU, both[..].into(), both[..].into())
            }
            Statement::Transfer(transfer) => {
                (self.reads, self.writes) = (transfer.reads().into(), transfer.writes().into());
                self.access = statement.access();
                self.kinds = match &transfer.movement {
                    Movement::Memory(access) => Is::of_access(access),
                    Movement::ReadLane { .. } => Is::VALU | Is::READ_LANE,
                    Movement::WriteLane { .. } => Is::VALU | Is::WRITE_LANE,
                    Movement::ScratchAddress { .. } => Is::SALU,
                };
            }
            Statement::Wave(wave) => {
                let action = &wave.action;
                (self.kinds, self.reads, self.writes) =
                    (Is::of_action(action), action.reads().into(), action.writes().into());
                (self.action, self.instruction) = (Some(action), action.instruction());
            }
            Statement::Symbolic(symbolic) => self.describe(&symbolic.statement),
            Statement::Return(address) => (self.kinds, self.reads) = (Is::SALU | Is::LEAVES, [*address][..].into()),
            Statement::Wait(wait) => self.waits = &wait.counts,
            Statement::Nop(states) => self.states = *states,
            Statement::Hint(_) | Statement::End => {}
        }
    }

    fn describe_opaque(&mut self, opaque: &'a Opaque) {
        self.kinds = Is::of_opaque(opaque);
        // The bounds of an unknown instruction always hold M0.
        let is_implicit =
            |read: &Register| *read == Register::EXEC.spanning(2) || *read == Register::M0 && !opaque.is_exact();
        self.reads.extend(opaque.reads.registers.iter().copied().filter(|read| !is_implicit(read)));
        self.writes.extend_from_slice(&opaque.writes.registers);
        self.waits = opaque.exact.as_ref().map_or(&[], |exact| &exact.waits);
    }

    /// Whether it is of at least one of these kinds.
    pub fn is(&self, any_of: Is) -> bool {
        self.kinds.intersects(any_of)
    }

    pub fn drains(&self, counter: Counter) -> bool {
        self.waits.contains(&(counter, 0)) || self.is(Is::WAIT_FOR_ALL)
    }

    pub fn matrix(&self) -> Option<&'a Matrix> {
        if let Some(Action::Matrix(matrix)) = self.action { Some(matrix) } else { None }
    }
}
