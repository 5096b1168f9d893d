//! The registers beyond the general ones: the trap handler's temporaries, and the operands that can only be read.

use crate::{Features, Register, Target};

impl Register {
    /// The first of 16. From gfx12 on, bits 25 to 29 of `ttmp8` hold the wave's id in its group.
    pub const TTMP: Register = Register::scalar(128);
    pub const XNACK_MASK: Register = Register::scalar(110);
    /// The pairs that hold the last flat addresses of LDS and of scratch.
    pub const SHARED_LIMIT: Register = Register::scalar(208);
    pub const PRIVATE_LIMIT: Register = Register::scalar(210);
    pub const POPS_EXITING_WAVE: Register = Register::scalar(239);
    pub const VCCZ: Register = Register::scalar(251);
    pub const EXECZ: Register = Register::scalar(252);

    /// The operands that can only be read, each with the processors that have it and its widest use in words.
    pub(crate) const READ_ONLY: [(&'static str, Register, Features); 8] = [
        ("src_shared_base", Self::SHARED_BASE.spanning(2), Features::GFX9_UP),
        ("src_shared_limit", Self::SHARED_LIMIT.spanning(2), Features::GFX9_UP),
        ("src_private_base", Self::PRIVATE_BASE.spanning(2), Features::GFX9_UP),
        ("src_private_limit", Self::PRIVATE_LIMIT.spanning(2), Features::GFX9_UP),
        ("src_pops_exiting_wave_id", Self::POPS_EXITING_WAVE, Features::GFX9.union(Features::GFX10)),
        ("src_vccz", Self::VCCZ, Features::GFX8_TO_10),
        ("src_execz", Self::EXECZ, Features::GFX8_TO_10),
        ("src_scc", Self::SCC, Features::ANY),
    ];

    pub fn is_trap_temporary(self) -> bool {
        self.overlaps(Self::TTMP.spanning(16))
    }

    /// Whether a wave computes the operand, and does not hold it. Half of an aperture counts too, since LLVM's
    /// `getSegmentAperture` says that it reads wrongly.
    pub fn is_derived(self) -> bool {
        match self.word(0) {
            Self::SHARED_BASE | Self::PRIVATE_BASE => self.count == 1,
            Self::SHARED_LIMIT | Self::PRIVATE_LIMIT | Self::POPS_EXITING_WAVE | Self::VCCZ | Self::EXECZ => true,
            _ => false,
        }
    }

    /// The registers that hold what the operand reads, if any do.
    pub(crate) fn origin(self, mask_registers: u8) -> Option<Register> {
        match self.word(0) {
            Self::VCCZ => Some(Self::VCC.spanning(mask_registers)),
            Self::EXECZ => Some(Self::EXEC.spanning(mask_registers)),
            Self::SHARED_LIMIT => Some(Self::SHARED_BASE.spanning(2)),
            Self::PRIVATE_LIMIT => Some(Self::PRIVATE_BASE.spanning(2)),
            Self::POPS_EXITING_WAVE => None,
            _ => Some(self),
        }
    }

    /// Whether the model of one lane lacks it.
    pub fn is_beyond_one_lane(self) -> bool {
        let is_special = self.index >= Self::TTMP.index || self.overlaps(Self::XNACK_MASK.spanning(2));
        self.is_accumulator() || !self.is_vector() && is_special && ![Self::GROUP_X, Self::GROUP_YZ].contains(&self)
    }

    /// Whether the processor has this scalar register.
    pub(crate) fn exists_on(self, target: &Target) -> bool {
        let end = self.index + u16::from(self.count);
        match Self::READ_ONLY.iter().find(|(_, known, _)| known.index == self.index) {
            Some((.., on)) => target.has(*on),
            None if self.is_trap_temporary() => {
                end <= Self::TTMP.index + if target.has(Features::GFX8) { 12 } else { 16 }
            }
            None if self.overlaps(Self::XNACK_MASK.spanning(2)) => target.has(Features::GFX8_9) && target.has_xnack(),
            None if self.overlaps(Self::FLAT_SCRATCH.spanning(2)) => target.has(Features::GFX8_9),
            None => end <= target.scalar_registers() || Self::NAMED.iter().any(|(_, named)| *named == self),
        }
    }
}
