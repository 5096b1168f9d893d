//! The instructions that only a whole wave can run. The checker follows one lane, and so refuses them.

use crate::{
    Callee, Class, Condition, Dpp, Elementwise, Features, Flow, HardwareField, Idle, IndexMode, Instruction, Matrix,
    Operand, Permute, Query, Register, RelativeMove, SaveExec, Target, Unit, Unnamed,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaveInstruction {
    /// The instruction as the reader saw it. Only the printer looks at this.
    pub(crate) text: String,
    /// The size of its encoding.
    pub bytes: u32,
    pub flow: Flow,
    pub action: Action,
}

impl WaveInstruction {
    /// One word that an analysis puts in the place of an instruction. It has no text.
    pub fn stand_in(action: Action, flow: Flow) -> Self {
        Self { text: String::new(), bytes: 4, flow, action }
    }

    /// The write to MODE that has `float` denormals flushed or kept, and leaves the rest of the target's mode.
    pub fn flushing_f32(flushes: bool, target: &Target) -> Self {
        let (single, others) = (if flushes { 0 } else { 3 }, if target.mode.flush_f16_f64 { 0 } else { 3 << 2 });
        let (text, bytes, action) = match target.has(Features::GFX10_UP) {
            true => {
                let bits = single | others;
                (format!("s_denorm_mode {bits}"), 4, Action::SetFloatMode(HardwareField::of_mode(4, 4), bits))
            }
            false => (
                format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), {single}"),
                8,
                Action::SetHardware(HardwareField::of_mode(4, 2), Operand::Constant(single.into())),
            ),
        };
        Self { text, bytes, flow: Flow::Next, action }
    }

    /// The target of a branch or of `s_call_b64`: a label, or a 16-bit signed count of words from the next instruction.
    pub fn label(&self) -> Option<&str> {
        match (&self.flow, &self.action) {
            (Flow::Jump(label) | Flow::Branch(label), _) | (_, Action::Call { callee: Callee::Label(label), .. }) => {
                Some(label)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// To the label of the instruction's [`Flow`].
    Branch(Condition),
    /// `s_getpc_b64`.
    GetAddress(Register),
    /// `s_setpc_b64` of anything but the return address.
    Jump(Register),
    Call {
        link: Register,
        callee: Callee,
    },
    /// `s_endpgm_saved` and `s_endpgm_ordered_ps_done`.
    End,
    /// `s_trap`, with its number.
    Trap(u16),
    /// `s_sethalt`, and whether it halts the wave.
    Halt(bool),
    /// The work-group's barrier. `s_barrier_signal_isfirst` also sets SCC.
    Barrier {
        signals: bool,
        waits: bool,
        sets_scc: bool,
    },
    /// `s_sendmsg` and `s_sendmsghalt`, with the message's number.
    Message {
        id: u8,
        halts: bool,
    },
    Query(Register, Query),
    Idle(Idle),
    SaveExec(SaveExec),
    Alu(WaveAlu),
    /// `v_readlane_b32` of a lane that is not a plain constant.
    ReadLane {
        to: Register,
        from: Register,
        lane: Operand,
    },
    WriteLane {
        to: Register,
        from: Operand,
        lane: Operand,
    },
    Permute(Permute),
    /// `v_accvgpr_read_b32`, `v_accvgpr_write_b32` and `v_accvgpr_mov_b32`.
    MoveAccumulator {
        to: Register,
        from: Operand,
    },
    MoveRelative(RelativeMove),
    SetIndexMode(IndexMode),
    /// `s_getreg_b32`.
    GetHardware(Register, HardwareField),
    /// `s_setreg_b32` and `s_setreg_imm32_b32`.
    SetHardware(HardwareField, Operand),
    /// `s_round_mode` and `s_denorm_mode`, with the new bits.
    SetFloatMode(HardwareField, u8),
    Matrix(Box<Matrix>),
    Elementwise(Box<Elementwise>),
}

/// An ALU instruction with DPP, a `v_cmpx`, or one with a source that is [derived](Register::is_derived).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaveAlu {
    /// A `v_cmpx` has the opcode of its `v_cmp`, and from gfx10 on has EXEC as its `mask_out`.
    pub instruction: Instruction,
    pub dpp: Option<Dpp>,
    /// Whether it is a `v_cmpx`.
    pub sets_exec: bool,
    /// The registers of a lane mask in this wave.
    pub mask_registers: u8,
}

impl WaveAlu {
    fn reads(&self) -> Vec<Register> {
        let named = self.instruction.reads().filter_map(|register| register.origin(self.mask_registers));
        named.chain(self.instruction.reads_scc().then_some(Register::SCC)).collect()
    }

    fn writes(&self) -> Vec<Register> {
        let exec = Some(Register::EXEC.spanning(self.mask_registers));
        let implicit = exec.filter(|_| self.sets_exec && self.instruction.mask_out != exec);
        let scc = self.instruction.writes_scc().then_some(Register::SCC);
        self.instruction.writes().chain(implicit).chain(scc).collect()
    }
}

/// The registers among the operands, without `null`.
fn registers<const N: usize>(operands: [Option<Register>; N]) -> Vec<Register> {
    operands.into_iter().flatten().filter(|register| !register.is_null()).collect()
}

impl Action {
    /// The registers that it reads, implicit ones too. EXEC is left out where it only masks the lanes, and so is a
    /// destination that keeps some of its lanes or bits. See also [`unnamed`](Self::unnamed).
    pub fn reads(&self) -> Vec<Register> {
        match self {
            Action::Branch(Condition::Zero(from) | Condition::NonZero(from))
            | Action::Jump(from)
            | Action::Call { callee: Callee::Address(from), .. } => registers([Some(*from)]),
            Action::Message { .. } => vec![Register::M0],
            Action::Idle(Idle::Sleep(from) | Idle::Trace(from)) => registers([*from]),
            Action::SaveExec(save) => registers([save.from.register(), Some(save.exec)]),
            Action::Alu(alu) => alu.reads(),
            Action::Matrix(matrix) => matrix.reads(),
            Action::Elementwise(instruction) => instruction.reads(),
            Action::ReadLane { from, lane, .. } => registers([Some(*from), lane.register()]),
            Action::WriteLane { from, lane, .. } => registers([from.register(), lane.register()]),
            Action::Permute(permute) => permute.reads(),
            Action::MoveAccumulator { from, .. } | Action::SetHardware(_, from) => registers([from.register()]),
            Action::MoveRelative(RelativeMove { to, from, swaps, .. }) => {
                registers([from.register(), swaps.then_some(*to), Some(Register::M0)])
            }
            Action::SetIndexMode(mode) => registers([mode.index.and_then(Operand::register)]),
            Action::GetHardware(_, field) => field.registers(),
            Action::Branch(_) | Action::GetAddress(_) | Action::Call { .. } | Action::End | Action::Trap(_) => {
                Vec::new()
            }
            Action::Halt(_) | Action::Barrier { .. } | Action::Query(..) | Action::Idle(_) => Vec::new(),
            Action::SetFloatMode(..) => Vec::new(),
        }
    }

    /// The registers that it writes, implicit ones too.
    pub fn writes(&self) -> Vec<Register> {
        match self {
            Action::GetAddress(to)
            | Action::Call { link: to, .. }
            | Action::Query(to, _)
            | Action::ReadLane { to, .. }
            | Action::WriteLane { to, .. }
            | Action::MoveAccumulator { to, .. }
            | Action::GetHardware(to, _) => registers([Some(*to)]),
            Action::Barrier { sets_scc, .. } => registers([sets_scc.then_some(Register::SCC)]),
            Action::SaveExec(save) => registers([save.to, save.exec, Register::SCC].map(Some)),
            Action::Alu(alu) => alu.writes(),
            Action::Matrix(matrix) => vec![matrix.destination],
            Action::Elementwise(instruction) => vec![instruction.destination],
            Action::Permute(permute) => permute.writes(),
            Action::MoveRelative(RelativeMove { to, from, swaps, .. }) => {
                registers([Some(*to), from.register().filter(|_| *swaps)])
            }
            Action::SetIndexMode(mode) => {
                registers([mode.sets_m0().then_some(Register::M0), mode.enable.map(|_| Register::MODE)])
            }
            Action::SetHardware(field, _) | Action::SetFloatMode(field, _) => field.registers(),
            Action::Branch(_) | Action::Jump(_) | Action::End | Action::Trap(_) | Action::Halt(_) => Vec::new(),
            Action::Message { .. } | Action::Idle(_) => Vec::new(),
        }
    }

    /// The register files of which a relative move may read, and write, any register from its operand up. The start of
    /// the index mode answers for the instructions that run in it.
    pub fn unnamed(&self) -> (Unnamed, Unnamed) {
        if let Action::SetIndexMode(IndexMode { enable: Some(true), .. }) = self {
            return (Unnamed::ANY_VECTOR, Unnamed::ANY_VECTOR);
        }
        let Action::MoveRelative(relative) = self else { return Default::default() };
        let file = if relative.to.is_vector() { Unnamed::ANY_VECTOR } else { Unnamed::ANY_SCALAR };
        let if_indexed = |index: Option<_>| index.map_or(Unnamed::empty(), |_| file);
        (if_indexed(relative.from_index), if_indexed(relative.to_index))
    }

    /// The ALU instruction inside DPP, `v_cmpx` and the like.
    pub fn instruction(&self) -> Option<&Instruction> {
        if let Action::Alu(alu) = self { Some(&alu.instruction) } else { None }
    }

    /// The part of the processor that runs it. A memory class also gives the counter that it raises.
    pub fn class(&self) -> Class {
        match self {
            Action::Branch(_) | Action::Jump(_) | Action::Call { .. } | Action::End => Class::Control,
            Action::Message { .. } | Action::Query(..) => Class::Memory(Unit::Scalar),
            Action::Permute(permute) if permute.uses_lds() => Class::Memory(Unit::Shared),
            Action::Alu(alu) if !alu.instruction.is_vector() => Class::Scalar,
            Action::MoveRelative(relative) if !relative.to.is_vector() => Class::Scalar,
            Action::Alu(_) | Action::MoveRelative(_) | Action::MoveAccumulator { .. } => Class::Vector,
            Action::ReadLane { .. } | Action::WriteLane { .. } | Action::Permute(_) => Class::Vector,
            Action::Idle(Idle::VectorNop | Idle::VectorControl) | Action::Matrix(_) => Class::Vector,
            Action::Elementwise(_) => Class::Vector,
            Action::GetAddress(_) | Action::Trap(_) | Action::Halt(_) | Action::Barrier { .. } => Class::Scalar,
            Action::Idle(_) | Action::SaveExec(_) | Action::SetIndexMode(_) => Class::Scalar,
            Action::GetHardware(..) | Action::SetHardware(..) | Action::SetFloatMode(..) => Class::Scalar,
        }
    }

    /// A phrase for a message that refuses it, such as "a branch".
    pub fn describe(&self) -> &'static str {
        match self {
            Action::Branch(_) => "a branch",
            Action::GetAddress(_) | Action::Call { .. } => "a call",
            Action::Jump(_) => "a jump to anywhere but the return address",
            Action::End => "a special end of the wave",
            Action::Trap(_) | Action::Halt(_) => "a trap",
            Action::Barrier { .. } => "a barrier",
            Action::Message { .. } | Action::Query(_, Query::Message(_)) => "a message",
            Action::Query(_, Query::Clock) => "a read of the clock",
            Action::Idle(_) => "an instruction without a result",
            Action::Alu(WaveAlu { dpp: Some(_), .. }) => "DPP, which reads other lanes",
            Action::SaveExec(_) | Action::Alu(WaveAlu { sets_exec: true, .. }) => {
                "a write to EXEC, which is control flow"
            }
            Action::Alu(_) => "a special register",
            Action::ReadLane { .. } | Action::WriteLane { .. } => "a lane that is not a constant",
            Action::Matrix(_) => "a matrix instruction",
            Action::Elementwise(_) => "an operation on small floats or long operands",
            Action::Permute(_) => "a move between lanes",
            Action::MoveAccumulator { .. } => "an accumulation register",
            Action::MoveRelative(_) | Action::SetIndexMode(_) => "a register that M0 selects",
            Action::GetHardware(..) | Action::SetHardware(..) => "a hardware register",
            Action::SetFloatMode(..) => "a change of the float mode",
        }
    }
}
