//! The cache policy bits of a memory instruction.

use crate::{Features, Target, Unit};

bitflags::bitflags! {
    /// The bits that decide which caches an access goes past, and those that hint at reuse.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Policy: u16 {
        const GLC = 1;
        const DLC = 1 << 1;
        const SC0 = 1 << 2;
        const SC1 = 1 << 3;
        const SLC = 1 << 4;
        const NT = 1 << 5;
        const SCC = 1 << 6;
        /// An access on gfx12 has at most one of the three scopes. Without any, its scope is the compute unit.
        const ENGINE_SCOPE = 1 << 7;
        const DEVICE_SCOPE = 1 << 8;
        const SYSTEM_SCOPE = 1 << 9;
        /// The three bits of gfx12's `th`.
        const TEMPORAL_HINT = 7 << HINT_SHIFT;
    }
}

const HINT_SHIFT: u32 = 10;
/// The hint of a last-use load. At system scope it means a bypass.
const LAST_USE: u16 = 3;

const SPELLINGS: [(&str, Policy); 11] = [
    ("glc", Policy::GLC),
    ("slc", Policy::SLC),
    ("dlc", Policy::DLC),
    ("scc", Policy::SCC),
    ("sc0", Policy::SC0),
    ("nt", Policy::NT),
    ("sc1", Policy::SC1),
    ("scope:SCOPE_CU", Policy::empty()),
    ("scope:SCOPE_SE", Policy::ENGINE_SCOPE),
    ("scope:SCOPE_DEV", Policy::DEVICE_SCOPE),
    ("scope:SCOPE_SYS", Policy::SYSTEM_SCOPE),
];

/// The names of each value of `th`, after the prefix for a load, a store and an atomic.
const HINTS: [(&str, &[&str]); 3] = [
    ("TH_LOAD_", &["RT", "NT", "HT", "LU BYPASS", "NT_RT", "RT_NT", "NT_HT"]),
    ("TH_STORE_", &["RT", "NT", "HT", "WB RT_WB BYPASS", "NT_RT", "RT_NT", "NT_HT", "NT_WB"]),
    ("TH_ATOMIC_", &["RT", "RETURN RT_RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT"]),
];

/// The family of names that an instruction's `th` takes.
#[derive(Clone, Copy)]
pub(crate) enum HintNames {
    Load,
    Store,
    Atomic,
}

impl Policy {
    /// The bits of one modifier, if it is a cache policy that the target has for this unit.
    pub(crate) fn read(modifier: &str, unit: Unit, names: HintNames, target: &Target) -> Option<Self> {
        // `noglc` and its kin say that a bit is clear.
        if let Some(bit) = modifier.strip_prefix("no").filter(|bit| !bit.contains(':') && !bit.starts_with("no")) {
            return Self::read(bit, unit, names, target).map(|_| Self::empty());
        }
        let is_scalar = unit == Unit::Scalar;
        let has_scope_bits = target.has(Features::GFX940) && !is_scalar;
        let (key, value) = modifier.split_once(':').unwrap_or((modifier, ""));
        let exists = match key {
            _ if unit == Unit::Shared => false,
            "glc" | "slc" => !has_scope_bits && !target.has(Features::GFX12) && (key == "glc" || !is_scalar),
            "dlc" => target.has(Features::GFX10 | Features::GFX11),
            "scc" => target.has(Features::GFX90A) && !has_scope_bits && !is_scalar,
            "sc0" | "sc1" | "nt" => has_scope_bits,
            "scope" => target.has(Features::GFX12),
            "th" if target.has(Features::GFX12) => {
                let (prefix, hints) = HINTS[names as usize];
                let name = if value == "TH_DEFAULT" { "RT" } else { value.strip_prefix(prefix)? };
                let hint = hints.iter().position(|names| names.split_whitespace().any(|known| known == name))? as u16;
                return (!is_scalar || hint <= LAST_USE).then(|| Self::from_bits_retain(hint << HINT_SHIFT));
            }
            _ => false,
        };
        SPELLINGS.iter().find(|(name, _)| exists && *name == modifier).map(|(_, bit)| *bit)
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

    /// The value of gfx12's `th`.
    pub fn temporal_hint(self) -> u16 {
        self.bits() >> HINT_SHIFT
    }

    pub fn is_last_use(self) -> bool {
        self.temporal_hint() == LAST_USE && !self.is_system_scope()
    }

    /// Whether an atomic outside LDS with these bits returns the old value.
    pub(crate) fn makes_atomic_return(self) -> bool {
        self.intersects(Self::GLC | Self::SC0) || self.temporal_hint() & 1 != 0
    }

    /// The modifiers as assembly writes them, without `th`.
    pub fn modifiers(self) -> impl Iterator<Item = &'static str> {
        SPELLINGS.into_iter().filter(move |(_, bit)| self.intersects(*bit)).map(|(name, _)| name)
    }
}
