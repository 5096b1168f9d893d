//! Sorts instructions into the kinds that the hazard rules tell apart.

use lanesmith_isa::{
    AccessKind, Action, AtomicOperation, Class, Conversion, ElementOperation, Elementwise, Encoding, ExactKind, Family,
    Flow, HardwareField, Idle, Instruction, MatrixClass, MemoryAccess, Opaque, Operand, Part, Query, Register, Rest,
    Traits, Unit, op,
};

/// The bit of the mode register that makes the wave skip vector instructions.
const VSKIP: u8 = 28;
const TRAP_STATUS: u8 = 3;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Is: u64 {
        const VALU = 1;
        /// Any instruction of the scalar unit but a wait, a no-op or a hint.
        const SALU = 1 << 1;
        const SMEM = 1 << 2;
        const VMEM = 1 << 3;
        const DS = 1 << 4;
        const EXPORT = 1 << 5;
        const LDS_DIRECT = 1 << 6;
        /// An instruction whose registers are only bounded, and which may be a wait or a no-op.
        const UNKNOWN = 1 << 7;

        const TRANSCENDENTAL = 1 << 8;
        const DOT = 1 << 9;
        const PACKED = 1 << 10;
        /// SDWA or `op_sel` moves the result within its register.
        const PART_WRITE = 1 << 11;
        const DIV_FMAS = 1 << 12;
        const CARRY_IN = 1 << 13;
        const FMA_F64 = 1 << 14;
        const READ_LANE = 1 << 15;
        const WRITE_LANE = 1 << 16;
        const FLAT = 1 << 17;
        /// A flat, global or scratch access.
        const FLAT_ENCODING = 1 << 18;
        const STORE = 1 << 19;
        /// A store of more than 64 bits, whose data is read late.
        const WIDE_STORE = 1 << 20;
        /// The same to a buffer with a register as its scalar offset, which is not of the kind above.
        const WIDE_STORE_WITH_OFFSET = 1 << 21;
        /// A return, a call, or a jump to an address in registers.
        const LEAVES = 1 << 22;
        /// An instruction that is not a vector ALU one, and reads EXEC.
        const EXEC_READ = 1 << 23;
        /// The kinds that the model of one lane can run.
        const ONE_LANE = (1 << 24) - 1 - Self::EXPORT.bits() - Self::LDS_DIRECT.bits();

        /// A branch, a message or anything else without an operand in registers.
        const SOPP = 1 << 24;
        const BRANCH = 1 << 25;
        const CALL = 1 << 26;
        const JUMP = 1 << 27;
        const TRAP_RETURN = 1 << 28;
        /// A message, `s_ttracedata` or GDS, which send M0 out of the wave.
        const SENDS_M0 = 1 << 29;
        /// A scalar relative move, an interpolation, an `addtid` access or a load to LDS.
        const INDEXES_BY_M0 = 1 << 30;
        const GET_HARDWARE = 1 << 31;
        const SET_HARDWARE = 1 << 32;
        const SET_VSKIP = 1 << 33;
        const SET_TRAP_STATUS = 1 << 34;
        const DENORM_MODE = 1 << 35;
        const WAIT_FOR_ALL = 1 << 36;
        const SAVE_EXEC = 1 << 37;
        const VALU_EXEC_WRITE = 1 << 38;
        const CMPX = 1 << 39;
        /// It has `vccz` or `execz` as a source.
        const ZERO_FLAG_READ = 1 << 40;
        const DPP = 1 << 41;
        const PERMLANE = 1 << 42;
        const VECTOR_NOP = 1 << 43;
        const MFMA = 1 << 44;
        const DGEMM = 1 << 45;
        const WMMA = 1 << 46;
        const ACCUMULATOR_READ = 1 << 47;
        const ACCUMULATOR_WRITE = 1 << 48;
        const FLOAT_ATOMIC = 1 << 49;
        /// An image instruction of 16 bytes or more.
        const LONG_IMAGE = 1 << 50;
        /// A buffer access with bit 1 or 2 of its offset set.
        const ODD_OFFSET = 1 << 51;
        const DS_NOP = 1 << 52;
        /// A packed instruction whose first source has its bit of `op_sel_hi` set.
        const HIGH_SELECT = 1 << 53;

        /// The accesses that each lane makes.
        const LANE_MEMORY = Self::VMEM.bits() | Self::DS.bits() | Self::EXPORT.bits();
    }
}

impl Is {
    pub fn when(self, holds: bool) -> Self {
        if holds { self } else { Is::empty() }
    }

    fn of_class(class: Class) -> Self {
        match class {
            Class::Scalar | Class::Control => Is::SALU,
            Class::Vector | Class::VectorPair => Is::VALU,
            Class::Memory(Unit::Scalar) => Is::SMEM,
            Class::Memory(Unit::Shared) => Is::DS,
            Class::Memory(Unit::Buffer) => Is::VMEM,
            Class::Memory(unit) => Is::VMEM | Is::FLAT_ENCODING | Is::FLAT.when(unit == Unit::Flat),
            Class::Export => Is::EXPORT,
            Class::Unknown => Is::empty(),
        }
    }

    pub fn of_instruction(instruction: &Instruction) -> Self {
        let opcode = instruction.form.opcode;
        let (row, written) = (&opcode.row, instruction.form.destination);
        if row.is_scalar() {
            return Is::SALU;
        }
        let writes_part = match instruction.encoding {
            // A 16-bit result that is padded with zeros is written as a whole register.
            Encoding::Sdwa if written.part == Part::Half(0) && written.rest != Rest::Sign => {
                written.rest == Rest::Keep || row.result.is_some_and(|ty| ty.width() > 16)
            }
            Encoding::Sdwa => written.part != Part::Whole,
            _ => written.part == Part::Half(1) && row.family != Family::Vop3p,
        };
        let first = instruction.form.sources[0];
        let selects_high = if row.is(Traits::MIXED) { first.part != Part::Whole } else { !first.high_from_low };
        Is::VALU
            | Is::HIGH_SELECT.when(row.family == Family::Vop3p && selects_high)
            | Is::TRANSCENDENTAL.when(row.is_transcendental())
            | Is::DOT.when(row.is(Traits::DOT_PRODUCT))
            | Is::PACKED.when(row.family == Family::Vop3p)
            | Is::PART_WRITE.when(writes_part)
            | Is::DIV_FMAS.when(row.is(Traits::IMPLICIT_VCC))
            | Is::CARRY_IN.when(instruction.mask_in.is_some() && instruction.mask_out.is_some())
            | Is::FMA_F64.when(opcode.id == op::v_fma_f64 || opcode.id == op::v_fmac_f64)
            | Is::READ_LANE.when(row.traits.contains(Traits::CROSS_LANE | Traits::SCALAR_RESULT))
    }

    pub fn of_access(access: &MemoryAccess) -> Self {
        use AtomicOperation::{FloatAdd, FloatCompareSwap, FloatMax, FloatMin};
        let (is_buffer, words) = (access.unit == Unit::Buffer, access.stored().map(|data| data.count).sum::<u8>());
        let is_scalar = |addend: &Operand| addend.register().is_some() && !addend.is_vector();
        let wide =
            if is_buffer && access.addends.iter().any(is_scalar) { Is::WIDE_STORE_WITH_OFFSET } else { Is::WIDE_STORE };
        let (goes_to_lds, offset) = match access.kind {
            AccessKind::ToLds { offset } => (true, offset),
            _ => (false, access.parts.first().map_or(0, |(_, offset)| *offset)),
        };
        let operation = access.atomic().map(|atomic| atomic.operation);
        let is_on_floats = matches!(operation, Some(FloatAdd(_) | FloatMin | FloatMax | FloatCompareSwap));
        Is::of_class(Class::Memory(access.unit))
            | Is::STORE.when(access.store || goes_to_lds)
            | wide.when(words > 2 && access.unit.is_vector_memory())
            | Is::ODD_OFFSET.when(is_buffer && offset & 6 != 0)
            | Is::INDEXES_BY_M0.when(goes_to_lds || access.kind == AccessKind::ByLane && access.unit == Unit::Shared)
            | Is::FLOAT_ATOMIC.when(is_on_floats && access.unit.is_vector_memory())
    }

    pub fn of_action(action: &Action) -> Self {
        let special = match action {
            Action::Message { .. } => return Is::SALU | Is::SOPP | Is::SENDS_M0,
            Action::Query(_, Query::Message(_)) => return Is::SALU,
            Action::Alu(alu) => {
                let reads_flag = alu.instruction.reads().any(|read| matches!(read, Register::VCCZ | Register::EXECZ));
                Is::of_instruction(&alu.instruction)
                    | Is::DPP.when(alu.dpp.is_some())
                    | Is::CMPX.when(alu.sets_exec)
                    | Is::ZERO_FLAG_READ.when(reads_flag && alu.instruction.is_vector())
            }
            Action::Elementwise(elementwise) => Is::PART_WRITE.when(moves_result(elementwise)),
            Action::Branch(_) => Is::SOPP | Is::BRANCH,
            Action::Jump(_) => Is::LEAVES | Is::JUMP,
            Action::Call { .. } => Is::LEAVES | Is::CALL,
            Action::Idle(Idle::VectorNop) => Is::VECTOR_NOP,
            Action::Idle(Idle::VectorControl) => Is::empty(),
            Action::Idle(Idle::WaitForAll) => Is::SOPP | Is::WAIT_FOR_ALL,
            Action::Idle(Idle::Trace(Some(_))) => Is::SOPP | Is::SENDS_M0,
            Action::Idle(_) | Action::End | Action::Trap(_) | Action::Halt(_) | Action::Barrier { .. } => Is::SOPP,
            Action::SetFloatMode(field, _) => Is::SOPP | Is::DENORM_MODE.when(field.low != 0),
            Action::SaveExec(_) => Is::SAVE_EXEC,
            Action::ReadLane { .. } => Is::READ_LANE,
            Action::WriteLane { .. } => Is::WRITE_LANE,
            Action::Permute(permute) => Is::PERMLANE.when(!permute.uses_lds()),
            Action::MoveAccumulator { to, .. } if to.is_accumulator() => Is::ACCUMULATOR_WRITE,
            Action::MoveAccumulator { .. } => Is::ACCUMULATOR_READ,
            Action::MoveRelative(relative) => Is::INDEXES_BY_M0.when(!relative.to.is_vector()),
            Action::GetHardware(..) => Is::GET_HARDWARE,
            Action::SetHardware(field, value) => {
                Is::SET_HARDWARE
                    | Is::SET_VSKIP.when(sets_vskip(*field, *value))
                    | Is::SET_TRAP_STATUS.when(field.id == TRAP_STATUS)
            }
            Action::Matrix(matrix) if matrix.class == MatrixClass::Wmma => Is::WMMA,
            Action::Matrix(matrix) => Is::MFMA | Is::DGEMM.when(matrix.class == MatrixClass::Dgemm),
            _ => Is::empty(),
        };
        Is::of_class(action.class()) | special
    }

    pub fn of_opaque(opaque: &Opaque) -> Self {
        let class = Is::of_class(opaque.class);
        let Some(exact) = &opaque.exact else {
            // `s_rfe_b64` is the one jump through registers that has no meaning.
            return class | Is::UNKNOWN | Is::TRAP_RETURN.when(opaque.flow == Flow::Indirect);
        };
        let stores = Is::STORE.when(opaque.writes.registers.is_empty());
        match exact.kind {
            ExactKind::LdsDirect => Is::LDS_DIRECT,
            ExactKind::Image | ExactKind::Sample | ExactKind::RayIntersection => {
                class | stores | Is::LONG_IMAGE.when(exact.bytes >= 16)
            }
            ExactKind::Interpolation => class | Is::INDEXES_BY_M0.when(exact.bytes == 4),
            ExactKind::GlobalDataShare => class | Is::SENDS_M0,
            _ if class == Is::DS => class | Is::DS_NOP.when(opaque.counters.is_empty()),
            _ => class | stores | Is::INDEXES_BY_M0.when(opaque.reads.registers.contains(&Register::M0)),
        }
    }
}

/// LLVM also pads after a stochastic conversion to fp4 that writes the lowest byte, since AMD found that to need it.
fn moves_result(elementwise: &Elementwise) -> bool {
    let rounds_to_fp4 = matches!(elementwise.opcode.operation,
        ElementOperation::Convert { to, kind, .. } if to.width() == 4 && kind.contains(Conversion::STOCHASTIC));
    elementwise.result_offset != 0 || rounds_to_fp4
}

/// A wider field that comes from a register is taken to leave the bit as it was.
fn sets_vskip(field: HardwareField, value: Operand) -> bool {
    let sets = matches!(value, Operand::Constant(bits) if bits << field.low >> VSKIP & 1 != 0);
    field.id == 1 && field.mask() >> VSKIP & 1 != 0 && (field.width == 1 || sets)
}
