//! The registers that each instruction reads and writes, and how the checker treats it.

use crate::values::may_keep_destination;
use lanesmith_asm::Operation;
use lanesmith_isa::{
    AccessKind, Action, Class, Counter, Flow, Idle, Instruction, MemoryAccess, Opaque, Register, Statement, Target,
    Traits, Unnamed,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A wait, a no-op, a hint or a jump.
    Idle,
    /// Arithmetic within a lane, moves, and logic on lane masks and EXEC.
    Alu,
    /// Its results are known only as a function of its operands, so it may move but not change.
    Function,
    /// It must happen in both functions, in the same order and on equal operands.
    Event,
    Branch,
}

/// EXEC is left out where it only masks the lanes, and so is MODE where it is only obeyed.
#[derive(Clone, Debug)]
pub struct Footprint {
    pub role: Role,
    /// With each destination that may keep some of its bits or of its active lanes.
    pub reads: Vec<Register>,
    pub writes: Vec<Register>,
    /// The index among `reads` of the data of a narrow store, and the bits that are stored.
    pub narrow: Option<(usize, u32)>,
    /// Whether it may read and write inactive lanes.
    pub crosses_lanes: bool,
    /// Whether it may read and write any register, as a call does.
    pub is_unbounded: bool,
}

/// Whether a step of the value graph gives all that the instruction does.
fn is_plain(instruction: &Instruction, target: &Target) -> bool {
    !instruction.form.opcode.row.is(Traits::CROSS_LANE | Traits::SCALAR_RESULT)
        && instruction.addend_with_spoilt_top(target).is_none()
        && instruction.reads().all(|read| !read.is_derived() && read.word(0) != Register::SCC)
}

impl Footprint {
    fn new(role: Role, mut reads: Vec<Register>, mut writes: Vec<Register>) -> Self {
        reads.retain(|register| !register.is_null());
        writes.retain(|register| !register.is_null());
        Self { role, reads, writes, narrow: None, crosses_lanes: false, is_unbounded: false }
    }

    pub(crate) fn of(operation: Operation, target: &Target) -> Self {
        match operation {
            Operation::Modelled(statement) => Self::of_statement(statement, target),
            Operation::Opaque(opaque) => Self::of_opaque(opaque),
        }
    }

    /// That of code which is not known.
    pub fn everything() -> Self {
        Self::new(Role::Event, Vec::new(), Vec::new()).unbounded()
    }

    /// The same instruction as an event that may touch anything.
    pub(crate) fn unbounded(self) -> Self {
        Self { role: Role::Event, crosses_lanes: true, is_unbounded: true, ..self }
    }

    fn keeping_destinations(mut self) -> Self {
        self.reads.extend(self.writes.iter().filter(|register| register.is_vector()));
        self
    }

    fn across_lanes(self) -> Self {
        Self { crosses_lanes: true, ..self.keeping_destinations() }
    }

    fn of_statement(statement: &Statement, target: &Target) -> Self {
        let (mut reads, mut writes) = (statement.reads(), statement.writes());
        let inner = statement.action().and_then(Action::instruction);
        for instruction in statement.instructions().iter().chain(inner) {
            reads.extend(instruction.reads_scc().then_some(Register::SCC));
            reads.extend(instruction.destination.filter(|_| may_keep_destination(&instruction.form)));
            writes.extend((instruction.writes_scc() && inner.is_none()).then_some(Register::SCC));
        }
        let with = |role| Self::new(role, reads, writes);
        match statement {
            Statement::Alu(_) | Statement::Dual(_) => match statement.instructions() {
                halves if halves.iter().all(|half| is_plain(half, target)) => with(Role::Alu),
                halves if halves[0].form.opcode.row.is(Traits::SCALAR_RESULT) => with(Role::Function).across_lanes(),
                _ => with(Role::Function),
            },
            Statement::Swap(_, halves) => with(if halves.is_none() { Role::Alu } else { Role::Function }),
            Statement::Transfer(_) => match statement.access() {
                Some(access) => with(Role::Event).of_access(access, target),
                None => with(Role::Function).across_lanes(),
            },
            Statement::Wave(wave) => with(Role::Event).of_action(&wave.action, &wave.flow, target),
            // `s_wait_event` and its like wait for something that is not followed.
            Statement::Wait(wait) if wait.counts.iter().any(|(counter, _)| *counter == Counter::Other) => {
                with(Role::Event)
            }
            Statement::Wait(_) | Statement::Nop(_) | Statement::Hint(_) => with(Role::Idle),
            Statement::Symbolic(_) | Statement::End => with(Role::Event),
            Statement::Return(_) => with(Role::Event).unbounded(),
        }
    }

    fn of_access(mut self, access: &MemoryAccess, target: &Target) -> Self {
        if access.store && access.kind == AccessKind::Plain && access.size < 4 && access.parts.len() == 1 {
            let bits = (1 << (8 * access.size)) - 1;
            self.narrow = Some((self.reads.len() - 1, bits << (16 * access.half.unwrap_or(0))));
        }
        self.reads.extend(access.implied_reads(target));
        match access.kind {
            AccessKind::Transposed(_) => self.across_lanes(),
            AccessKind::Plain if access.half.is_some() => self.keeping_destinations(),
            AccessKind::Plain | AccessKind::Atomic(_) => self,
            _ => self.keeping_destinations(),
        }
    }

    fn of_action(self, action: &Action, flow: &Flow, target: &Target) -> Self {
        let with = |role| Self { role, ..self.clone() };
        match action {
            Action::Branch(_) => with(if matches!(flow, Flow::Jump(_)) { Role::Idle } else { Role::Branch }),
            Action::Idle(Idle::VectorNop) => with(Role::Idle),
            Action::SaveExec(save)
                if save.exec.count == target.mask_registers() && !is_special(save.from.register()) =>
            {
                with(Role::Alu)
            }
            Action::MoveAccumulator { from, .. } if !is_special(from.register()) => with(Role::Alu),
            Action::Alu(alu) if alu.instruction.reads().any(|read| read == Register::POPS_EXITING_WAVE) => {
                self.across_lanes()
            }
            Action::Alu(alu) if alu.dpp.is_none() && is_plain(&alu.instruction, target) => with(Role::Alu),
            Action::Alu(alu) if alu.dpp.is_some_and(|dpp| !dpp.fetch.reads_inactive) => {
                with(Role::Function).keeping_destinations()
            }
            Action::Elementwise(_) => with(Role::Function).keeping_destinations(),
            Action::Permute(_) if matches!(action.class(), Class::Memory(_)) => self.across_lanes(),
            Action::Alu(_) | Action::Permute(_) | Action::Matrix(_) => with(Role::Function).across_lanes(),
            Action::ReadLane { .. } | Action::WriteLane { .. } => with(Role::Function).across_lanes(),
            Action::GetAddress(_) | Action::Barrier { .. } | Action::Message { .. } | Action::Query(..) => self,
            Action::Idle(_) | Action::GetHardware(..) => self,
            // A field is only a part of its register.
            Action::SetHardware(..) | Action::SetFloatMode(..) => {
                Self { reads: [&self.reads[..], &self.writes].concat(), ..self }
            }
            _ => self.unbounded(),
        }
    }

    fn of_opaque(opaque: &Opaque) -> Self {
        let unnamed = opaque.reads.unnamed | opaque.writes.unnamed;
        let mut writes = opaque.writes.registers.clone();
        writes.extend(opaque.writes.unnamed.contains(Unnamed::SCC).then_some(Register::SCC));
        let scc = unnamed.contains(Unnamed::SCC).then_some(Register::SCC);
        // A register that may be written may also be kept.
        let reads = opaque.reads.registers.iter().chain(&writes).copied().chain(scc).chain([Register::M0]).collect();
        let footprint = Self { crosses_lanes: true, ..Self::new(Role::Event, reads, writes) };
        let is_bounded = !unnamed.intersects(Unnamed::ANY_VECTOR | Unnamed::ANY_SCALAR | Unnamed::ACCUMULATORS)
            && !opaque.writes.unnamed.contains(Unnamed::HARDWARE)
            && !footprint.reads.iter().any(|register| register.is_derived());
        if is_bounded { footprint } else { footprint.unbounded() }
    }
}

fn is_special(source: Option<Register>) -> bool {
    source.is_some_and(|register| register.is_derived() || register.word(0) == Register::SCC)
}
