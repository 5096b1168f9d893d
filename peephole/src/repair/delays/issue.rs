//! An instruction as the delay hints see it. The latencies are those of LLVM's scheduling model.

use lanesmith_asm::{Node, Operation};
use lanesmith_isa::{
    Action, Class, Counter, Encoding, Features, Instruction, Movement, Part, Query, Register, Statement, Target, Ty,
    Unit,
};
use smallvec::SmallVec;

const VECTOR_LATENCY: u8 = 5;
const SCALAR_LATENCY: u8 = 2;
const SCALAR_FLOAT_LATENCY: u8 = 4;
const BOTH_HALVES: u8 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pipe {
    Vector,
    Transcendental,
    Scalar,
}

/// Some halves of one register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Halves {
    pub word: Register,
    pub mask: u8,
}

/// Registers that the encoding does not name, such as VCC and SCC, get no hints and are left out. LLVM counts `null`.
#[derive(Default)]
pub(super) struct Issue {
    pub pipe: Option<Pipe>,
    pub reads: SmallVec<[Halves; 6]>,
    /// Each with its latency.
    pub writes: SmallVec<[(Halves, u8); 4]>,
    pub cycles: u8,
    /// Whether the hardware holds it back until every vector result has arrived.
    pub awaits_vectors: bool,
    /// Whether it is held back until every scalar result of the vector unit has arrived.
    pub awaits_scalars: bool,
}

fn halves(register: Register, mask: u8) -> impl Iterator<Item = Halves> {
    register.words().filter(|&word| word != Register::SCC).map(move |word| Halves { word, mask })
}

impl Issue {
    pub fn of(node: Node, target: &Target) -> Self {
        let mut issue = Self { cycles: 1, ..Self::default() };
        match node.operation {
            Operation::Modelled(statement) => issue.describe(statement, target),
            Operation::Opaque(opaque) => {
                issue.add_class(opaque.class, &opaque.reads.registers, &opaque.writes.registers)
            }
        }
        issue.awaits_scalars |=
            issue.pipe == Some(Pipe::Scalar) && !(issue.reads.is_empty() && issue.writes.is_empty());
        issue
    }

    fn describe(&mut self, statement: &Statement, target: &Target) {
        let class = match statement {
            Statement::Alu(_) | Statement::Dual(_) => {
                return statement.instructions().iter().for_each(|half| self.add(half, target));
            }
            Statement::Symbolic(symbolic) => return self.describe(&symbolic.statement, target),
            Statement::Nop(states) => return self.cycles = *states,
            Statement::Wait(wait) => return self.awaits_vectors = wait.drains(Counter::VaVdst),
            Statement::Hint(_) | Statement::End => return,
            Statement::Return(address) => return self.add_class(Class::Scalar, &[*address], &[]),
            Statement::Swap(..) => Class::Vector,
            Statement::Transfer(transfer) => match &transfer.movement {
                Movement::Memory(access) => Class::Memory(access.unit),
                Movement::ReadLane { .. } | Movement::WriteLane { .. } => Class::Vector,
                Movement::ScratchAddress { .. } => Class::Scalar,
            },
            Statement::Wave(wave) => match &wave.action {
                Action::Alu(alu) => {
                    self.add(&alu.instruction, target);
                    // DPP may keep lanes of its destination.
                    let kept = alu.instruction.destination.filter(|_| alu.dpp.is_some());
                    self.reads.extend(kept.into_iter().flat_map(|kept| halves(kept, BOTH_HALVES)));
                    return self.writes.retain(|_| !alu.sets_exec);
                }
                Action::SaveExec(save) => {
                    return self.add_class(Class::Scalar, save.from.register().as_slice(), &[save.to]);
                }
                Action::Query(_, Query::Message(_)) => return self.awaits_vectors = true,
                Action::Branch(_) => return self.awaits_scalars = !wave.action.reads().is_empty(),
                Action::Jump(_) | Action::Call { .. } => Class::Scalar,
                action => action.class(),
            },
        };
        self.add_class(class, &statement.reads(), &statement.writes());
    }

    fn add_class(&mut self, class: Class, reads: &[Register], writes: &[Register]) {
        let (pipe, latency) = match class {
            Class::Vector | Class::VectorPair => (Pipe::Vector, VECTOR_LATENCY),
            Class::Scalar => (Pipe::Scalar, SCALAR_LATENCY),
            Class::Memory(Unit::Scalar) => return self.awaits_scalars = true,
            Class::Memory(_) | Class::Export => return self.awaits_vectors = true,
            Class::Control | Class::Unknown => return,
        };
        self.pipe = Some(pipe);
        self.reads.extend(reads.iter().flat_map(|&read| halves(read, BOTH_HALVES)));
        self.writes.extend(writes.iter().flat_map(|&written| halves(written, BOTH_HALVES)).map(|it| (it, latency)));
    }

    fn add(&mut self, instruction: &Instruction, target: &Target) {
        let (form, row) = (&instruction.form, &instruction.form.opcode.row);
        let vector_latency = VECTOR_LATENCY - 1 + form.opcode.cycles(target) as u8;
        let (pipe, latency) = match row.is_scalar() {
            true if row.involves_floats() => (Pipe::Scalar, SCALAR_FLOAT_LATENCY),
            true => (Pipe::Scalar, SCALAR_LATENCY),
            false if row.is_transcendental() => (Pipe::Transcendental, vector_latency),
            false => (Pipe::Vector, vector_latency),
        };
        self.pipe = Some(pipe);
        let named = |register: Register, part: Part, ty: Ty| {
            let has_halves = target.has(Features::TRUE16) && register.is_vector() && ty.width() == 16;
            halves(register, if has_halves { 1 << u8::from(part == Part::Half(1)) } else { BOTH_HALVES })
        };
        for ((source, modifiers), &ty) in instruction.sources.iter().zip(&form.sources).zip(row.sources) {
            self.reads.extend(source.register().into_iter().flat_map(|read| named(read, modifiers.part, ty)));
        }
        if let Some((written, ty)) = instruction.destination.zip(row.result) {
            self.writes.extend(named(written, form.destination.part, ty).map(|halves| (halves, latency)));
        }
        if instruction.encoding == Encoding::Long {
            let mask_in = instruction.mask_in.and_then(|mask| mask.register());
            self.reads.extend(mask_in.into_iter().flat_map(|read| halves(read, BOTH_HALVES)));
            let latency = if instruction.destination.is_some() { SCALAR_LATENCY } else { latency };
            let mask_out = instruction.mask_out.into_iter().flat_map(|written| halves(written, BOTH_HALVES));
            self.writes.extend(mask_out.map(|halves| (halves, latency)));
        }
    }
}
