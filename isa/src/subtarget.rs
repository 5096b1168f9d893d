//! The limits and errata of a target that code must respect. The sources are LLVM's `AMDGPU.td` and `GCNSubtarget.h`.

use crate::mattr::Switches;
use crate::{Features, Register, Target, Unit};

/// The processors before gfx12 whose vector register file is 1.5 times the usual size.
const LARGE_FILES: [&str; 3] = ["gfx1100", "gfx1101", "gfx1151"];
#[doc(hidden)]
impl Target {
    /// The processor as a code object names it, such as `gfx90a:xnack+`.
    pub fn id(&self) -> String {
        let suffixes = [
            (Switches::SRAMECC_ON, ":sramecc+"),
            (Switches::SRAMECC_OFF, ":sramecc-"),
            (Switches::XNACK_ON, ":xnack+"),
            (Switches::XNACK_OFF, ":xnack-"),
        ];
        let chosen = suffixes.into_iter().filter(|(switch, _)| self.switches.contains(*switch));
        chosen.fold(self.canonical_name().to_owned(), |id, (_, suffix)| id + suffix)
    }

    /// The same target under this triple.
    pub fn on_system(mut self, triple: &str) -> Self {
        self.switches.set(Switches::HSA, triple.split('-').any(|part| part == "amdhsa"));
        self.switches.set(Switches::MESA, triple.split('-').any(|part| part == "mesa3d"));
        self
    }

    /// The same target in the modes that a kernel descriptor sets.
    pub fn with_group_modes(mut self, cu_mode: Option<bool>, splits_groups: Option<bool>) -> Self {
        self.switches.set(Switches::CU_MODE, cu_mode.unwrap_or(self.is_in_cu_mode()));
        self.switches.set(Switches::TG_SPLIT, splits_groups.unwrap_or(self.splits_groups()));
        self
    }

    pub fn is_on_mesa(&self) -> bool {
        self.switches.contains(Switches::MESA)
    }

    /// Whether a work-group stays on one compute unit of a work-group processor.
    pub fn is_in_cu_mode(&self) -> bool {
        self.switches.contains(Switches::CU_MODE)
    }

    /// Whether the waves of a group may run on different compute units, and so have no LDS.
    pub fn splits_groups(&self) -> bool {
        self.switches.contains(Switches::TG_SPLIT)
    }

    /// Whether an access may be issued again after a page fault.
    pub fn may_replay(&self) -> bool {
        !(self.switches | self.idle_switches()).contains(Switches::XNACK_OFF)
    }

    /// With SRAM error correction, a `d16` load writes the whole register.
    pub fn d16_loads_keep_other_half(&self) -> bool {
        !self.has_sramecc() || self.switches.contains(Switches::SRAMECC_OFF)
    }

    /// Whether two 16-bit components of an image or a formatted buffer share a register.
    pub(crate) fn packs_d16(&self) -> bool {
        !self.has(Features::GFX8) || self.canonical_name() == "gfx810"
    }

    /// Whether a function gets its scratch memory as a buffer descriptor.
    pub fn has_scratch_descriptor(&self) -> bool {
        !self.has_architected_scratch() && !self.switches.contains(Switches::FLAT_SCRATCH)
    }

    /// Whether a 64-bit shift misreads an amount in this register if it is the last of the wave's allocation.
    pub fn misreads_shift_amount(&self, amount: Register) -> bool {
        self.has(Features::GFX90A) && !self.has(Features::GFX940) && amount.is_vector() && amount.index % 8 == 7
    }

    /// Some gfx11 processors start a 32-lane wave wrongly with fewer than 16 initialised scalar registers.
    pub fn pads_user_registers(&self) -> bool {
        self.wave_size() == 32 && ["gfx1100", "gfx1102", "gfx11-generic"].contains(&self.name())
    }

    /// The scalar registers that a kernel may take, with those that the hardware keeps above them.
    pub fn fixed_scalar_allocation(&self) -> Option<u16> {
        ["gfx802", "gfx805"].contains(&self.canonical_name()).then_some(96)
    }

    /// The most bytes of LDS that one work-group can have. The source is `getAddressableLocalMemorySize` in LLVM.
    pub fn lds_bytes(&self) -> u32 {
        if self.has(Features::GFX950) { 160 << 10 } else { 64 << 10 }
    }

    /// The most vector registers with which a work-group of this many items still fits its compute unit.
    pub fn vector_registers_for_group(&self, items: u32) -> u16 {
        let (in_wave64, granule) = match () {
            _ if self.has(Features::GFX90A) => (512, 8),
            _ if self.has(Features::GFX8_9) => (256, 4),
            _ if self.has(Features::GFX12) || LARGE_FILES.contains(&self.name()) => (768, 12),
            _ => (512, if self.is_gfx10_1() { 4 } else { 8 }),
        };
        let waves = items.div_ceil(self.wave_size()).div_ceil(if self.is_in_cu_mode() { 2 } else { 4 }).max(1);
        let (total, granule) = (in_wave64 * 64 / self.wave_size(), granule * 64 / self.wave_size());
        (total / waves / granule * granule).min(256) as u16
    }

    /// The alignment that an access of `size` bytes needs. `is_generic` says that a flat address may lie in LDS or
    /// scratch. The source is `allowsMisalignedMemoryAccessesImpl` in LLVM's `SIISelLowering.cpp`.
    pub fn needed_alignment(&self, unit: Unit, size: u32, is_generic: bool) -> u32 {
        let is_unaligned_mode = self.switches.intersects(Switches::UNALIGNED_ON | Switches::HSA)
            && !self.switches.contains(Switches::UNALIGNED_OFF);
        let is_global = matches!(unit, Unit::Global | Unit::Buffer) || unit == Unit::Flat && !is_generic;
        match unit {
            Unit::Scalar => size.min(4),
            // In WGP mode, gfx10.1 misreads a wide LDS access that is not naturally aligned.
            Unit::Shared | Unit::Flat if !is_global && size > 4 && self.is_gfx10_1() && !self.is_in_cu_mode() => {
                size.next_power_of_two()
            }
            _ if is_unaligned_mode && (is_global || self.has(Features::GFX9_UP)) => 1,
            Unit::Shared => size.next_power_of_two(),
            _ => size.min(4),
        }
    }
}
