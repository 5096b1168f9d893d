//! An instruction as the hazard rules see it.

use crate::graph::Operation;
use lanesmith_isa::{
    Action, Class, Encoding, Family, Flow, Instruction, MemoryAccess, Movement, Part, Register, Rest, Statement,
    Traits, Unit,
};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Scalar,
    Vector,
    Memory(Unit),
    /// A branch inside the function, which reads its condition as the scalar unit does.
    Branch,
    /// A return or a call, after which any register may be read.
    Return,
}

impl Kind {
    fn of(class: Class, flow: &Flow) -> Self {
        match (class, flow) {
            (Class::Scalar, _) => Kind::Scalar,
            (Class::Vector | Class::VectorPair | Class::Unknown, _) => Kind::Vector,
            (Class::Memory(unit), _) => Kind::Memory(unit),
            (Class::Export, _) => Kind::Memory(Unit::Shared),
            (Class::Control, Flow::Call | Flow::Indirect) => Kind::Return,
            (Class::Control, _) => Kind::Branch,
        }
    }
}

/// Whether a hazard is known to exist, or only padded by llc.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Confirmed,
    Suspected,
}

#[derive(Clone, PartialEq)]
pub(super) struct Event {
    pub kind: Kind,
    pub reads: SmallVec<[Register; 4]>,
    pub writes: SmallVec<[Register; 2]>,
    /// `v_readfirstlane_b32` or `v_readlane_b32`.
    pub reads_one_lane: bool,
    /// The data of a store of more than 64 bits, which is read late.
    pub late_data: Option<Register>,
    /// The ALU instruction, unless it is a pair, a swap, a transfer or opaque.
    pub alone: Option<Instruction>,
    pub is_opaque: bool,
}

impl Event {
    /// `None` for a wait, a no-op, a hint or the end of the wave.
    pub fn of(operation: Operation) -> Option<Self> {
        let bare = |kind, reads: &[Register], writes: &[Register]| Self {
            kind,
            reads: reads.into(),
            writes: writes.into(),
            reads_one_lane: false,
            late_data: None,
            alone: None,
            is_opaque: false,
        };
        let statement = match operation {
            Operation::Modelled(statement) => statement,
            Operation::Opaque(opaque) => {
                let event =
                    bare(Kind::of(opaque.class, &opaque.flow), &opaque.reads.registers, &opaque.writes.registers);
                return Some(Self { is_opaque: true, ..event });
            }
        };
        let halves = statement.instructions();
        Some(match statement {
            Statement::Swap(registers, _) => bare(Kind::Vector, registers, registers),
            Statement::Return(address) => bare(Kind::Return, &[*address], &[]),
            Statement::Wave(wave) => Self {
                reads_one_lane: matches!(wave.action, Action::ReadLane { .. }),
                alone: wave.action.instruction().cloned(),
                ..bare(Kind::of(wave.action.class(), &wave.flow), &wave.action.reads(), &wave.action.writes())
            },
            Statement::Transfer(transfer) => {
                let event = |kind| bare(kind, &transfer.reads(), &transfer.writes());
                match &transfer.movement {
                    Movement::Memory(access) => {
                        Self { late_data: late_data(access), ..event(Kind::Memory(access.unit)) }
                    }
                    Movement::ReadLane { .. } => Self { reads_one_lane: true, ..event(Kind::Vector) },
                    Movement::WriteLane { .. } => event(Kind::Vector),
                    Movement::ScratchAddress { .. } => event(Kind::Scalar),
                }
            }
            _ => {
                let first = halves.first()?;
                let merges = first.encoding == Encoding::Sdwa && first.form.destination.rest == Rest::Keep;
                Self {
                    kind: if first.is_vector() { Kind::Vector } else { Kind::Scalar },
                    reads: halves
                        .iter()
                        .flat_map(Instruction::reads)
                        .chain(first.destination.filter(|_| merges))
                        .collect(),
                    writes: halves.iter().flat_map(Instruction::writes).collect(),
                    reads_one_lane: first.form.opcode.row.traits.contains(Traits::CROSS_LANE | Traits::SCALAR_RESULT),
                    late_data: None,
                    alone: (halves.len() == 1).then(|| first.clone()),
                    is_opaque: false,
                }
            }
        })
    }

    fn holds(&self, of_instruction: impl FnOnce(&Instruction) -> bool) -> bool {
        self.alone.as_ref().is_some_and(of_instruction)
    }

    pub fn is(&self, any_of: Traits) -> bool {
        self.holds(|instruction| instruction.form.opcode.row.is(any_of))
    }

    pub fn is_transcendental(&self) -> bool {
        self.holds(|instruction| instruction.form.opcode.row.is_transcendental())
    }

    /// Whether SDWA or `op_sel` selects the part of the destination.
    pub fn writes_part(&self) -> bool {
        self.holds(|instruction| match (instruction.encoding, instruction.form.destination) {
            // A 16-bit result that is padded with zeros is written as a whole register.
            (Encoding::Sdwa, written) if written.part == Part::Half(0) && written.rest != Rest::Sign => {
                written.rest == Rest::Keep || instruction.form.opcode.row.result.is_some_and(|ty| ty.width() > 16)
            }
            (Encoding::Sdwa, written) => written.part != Part::Whole,
            (_, written) => written.part == Part::Half(1) && !self.is_packed(),
        })
    }

    pub fn is_packed(&self) -> bool {
        self.holds(|instruction| instruction.form.opcode.row.family == Family::Vop3p)
    }

    pub fn is_vector_memory(&self) -> bool {
        matches!(self.kind, Kind::Memory(unit) if unit.is_vector_memory())
    }

    pub fn overwrites_data_of(&self, earlier: &Event) -> bool {
        overlap(&self.writes, earlier.late_data.as_slice(), true)
    }

    pub fn overwrites_scalar_read_by(&self, earlier: &Event) -> bool {
        overlap(&self.writes, &earlier.reads, false)
    }

    pub fn writes_vcc(&self) -> bool {
        self.writes.iter().any(|written| written.overlaps(Register::VCC.spanning(2)))
    }

    pub fn reads_vector_of(&self, earlier: &Event) -> bool {
        overlap(&self.reads, &earlier.writes, true)
    }

    /// Whether the instruction reads only the half of a register that the earlier 16-bit result left alone.
    pub fn reads_other_half_of(&self, earlier: &Event) -> bool {
        let (Some(instruction), Some(other)) = (&self.alone, &earlier.alone) else { return false };
        let Part::Half(written) = other.form.destination.part else { return false };
        let misses =
            |index: usize| match (instruction.form.sources[index].part, instruction.form.opcode.row.sources[index]) {
                (Part::Half(half), ty) => half != written && !ty.is_packed(),
                (_, ty) => written == 1 && ty.width() == 16,
            };
        let reads = |index: &usize| overlap(instruction.sources[*index].register().as_slice(), &earlier.writes, true);
        (0..instruction.sources.len()).filter(reads).all(misses)
    }

    pub fn reads_scalar_of(&self, earlier: &Event) -> bool {
        overlap(&self.reads, &earlier.writes, false)
    }

    pub fn touches_vector_of(&self, earlier: &Event) -> bool {
        self.reads_vector_of(earlier) || overlap(&self.writes, &earlier.writes, true)
    }

    /// Whether the instruction has the same opcode, and reads the earlier result at most as its last source.
    pub fn only_accumulates(&self, earlier: &Event) -> bool {
        self.holds(|instruction| {
            let factors: Vec<_> = instruction.sources.iter().take(2).filter_map(|source| source.register()).collect();
            earlier.holds(|other| other.form.opcode == instruction.form.opcode)
                && !overlap(&factors, &earlier.writes, true)
        })
    }
}

fn late_data(access: &MemoryAccess) -> Option<Register> {
    let has_scalar_offset = access.addends.iter().any(|addend| addend.register().is_some() && !addend.is_vector());
    let exempt = matches!(access.unit, Unit::Scalar | Unit::Shared) || access.unit == Unit::Buffer && has_scalar_offset;
    let words = access.stored().map(|data| data.count).sum();
    access.stored().next().map(|data| data.spanning(words)).filter(|_| words > 2 && !exempt)
}

fn overlap(some: &[Register], others: &[Register], vector: bool) -> bool {
    some.iter().any(|one| one.is_vector() == vector && others.iter().any(|other| one.overlaps(*other)))
}
