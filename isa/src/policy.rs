//! The cache policy bits of a memory instruction.

use crate::{Features, Target, Unit};

bitflags::bitflags! {
    /// The bits that decide which caches an access goes past. The bits that only hint at reuse are not kept.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Policy: u8 {
        const GLC = 1;
        const DLC = 1 << 1;
        const SC0 = 1 << 2;
        const SC1 = 1 << 3;
        const SYSTEM_SCOPE = 1 << 4;
    }
}

const SPELLINGS: [(&str, Policy); 5] = [
    ("glc", Policy::GLC),
    ("dlc", Policy::DLC),
    ("sc0", Policy::SC0),
    ("sc1", Policy::SC1),
    ("scope:SCOPE_SYS", Policy::SYSTEM_SCOPE),
];

impl Policy {
    /// The bits of one modifier, if it is a cache policy that the target has for this unit.
    pub(crate) fn read(modifier: &str, unit: Unit, target: &Target) -> Option<Self> {
        let has_scope_bits = target.has(Features::GFX940) && unit != Unit::Scalar;
        let exists = match modifier.split(':').next()? {
            _ if unit == Unit::Shared => false,
            "glc" | "slc" => !has_scope_bits && !target.has(Features::GFX12),
            "dlc" => target.has(Features::GFX10 | Features::GFX11),
            "sc0" | "sc1" | "nt" => has_scope_bits,
            "th" | "scope" | "nv" => target.has(Features::GFX12),
            _ => false,
        };
        exists.then(|| SPELLINGS.iter().find(|(name, _)| *name == modifier).map_or(Self::empty(), |(_, bit)| *bit))
    }

    /// The bits that take a volatile access past the caches, by the memory model in LLVM's `AMDGPUUsage`.
    pub fn of_volatile(store: bool, target: &Target) -> Self {
        match store {
            _ if target.has(Features::GFX12) => Self::SYSTEM_SCOPE,
            _ if target.has(Features::GFX940) => Self::SC0 | Self::SC1,
            true if target.has(Features::GFX11) => Self::DLC,
            true => Self::empty(),
            false if target.has(Features::GFX10_UP) => Self::GLC | Self::DLC,
            false => Self::GLC,
        }
    }

    pub fn is_system_scope(self) -> bool {
        self.contains(Self::SYSTEM_SCOPE)
    }

    /// The modifiers as assembly writes them.
    pub fn modifiers(self) -> impl Iterator<Item = &'static str> {
        SPELLINGS.into_iter().filter(move |(_, bit)| self.contains(*bit)).map(|(name, _)| name)
    }
}
