//! The operands of the instructions that steer a wave: its branches, EXEC, messages and hardware registers.

use crate::{Operand, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    /// The register is SCC, or VCC or EXEC at the size of the wave.
    Zero(Register),
    NonZero(Register),
    /// A flag that a debugger sets.
    Debugged,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    /// `s_swappc_b64`.
    Address(Register),
    /// `s_call_b64`, with a label or an offset.
    Label(String),
}

/// The `saveexec` and `wrexec` instructions. SCC says whether the new EXEC has a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SaveExec {
    pub to: Register,
    pub from: Operand,
    /// The part of EXEC that is as wide as the operands.
    pub exec: Register,
    pub logic: MaskLogic,
    /// Whether `to` gets the new EXEC, as in `wrexec`, rather than the old.
    pub saves_new: bool,
}

/// The new EXEC, from the source and the old EXEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskLogic {
    And,
    Or,
    Xor,
    Nand,
    Nor,
    Xnor,
    AndNotSource,
    OrNotSource,
    AndNotExec,
    OrNotExec,
}

/// The bits of a hardware register that `s_getreg_b32` or `s_setreg_b32` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareField {
    /// The register's number on the processor.
    pub id: u8,
    pub register: HardwareRegister,
    pub low: u8,
    /// From 1 to 32. The field may reach past the top of the register.
    pub width: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HardwareRegister {
    Mode,
    /// This word of [`Register::FLAT_SCRATCH`].
    FlatScratch(u8),
    /// `SH_MEM_BASES`: the top 16 bits of the LDS aperture, above those of the scratch aperture.
    Apertures,
    /// A register whose content is unconstrained.
    Other,
}

impl HardwareField {
    pub(crate) fn of_mode(low: u8, width: u8) -> Self {
        Self { id: 1, register: HardwareRegister::Mode, low, width }
    }

    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.width) << self.low
    }

    /// The registers of the model that hold it.
    pub(crate) fn registers(self) -> Vec<Register> {
        match self.register {
            HardwareRegister::Mode => vec![Register::MODE],
            HardwareRegister::FlatScratch(word) => vec![Register::FLAT_SCRATCH.word(word)],
            HardwareRegister::Apertures => vec![Register::SHARED_BASE.word(1), Register::PRIVATE_BASE.word(1)],
            HardwareRegister::Other => Vec::new(),
        }
    }
}

/// A value that comes from outside the wave, and arrives as a scalar load does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    /// `s_memtime` and `s_memrealtime`.
    Clock,
    /// `s_sendmsg_rtn`, with the message's number.
    Message(u8),
}

/// An instruction that changes no register and no memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idle {
    /// `v_nop`.
    VectorNop,
    /// `v_pipeflush` and `v_clrexcp`.
    VectorControl,
    /// `s_sleep`, or `s_sleep_var` with its operand.
    Sleep(Option<Register>),
    Wakeup,
    /// `s_wait_idle`, which waits for every counter.
    WaitForAll,
    WaitForEvent,
    /// `s_icache_inv`.
    InvalidateCode,
    /// A note for a profiler or a tool. `s_ttracedata` sends M0.
    Trace(Option<Register>),
}
