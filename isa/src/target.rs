//! Processors as data, and the choices that `--mattr` and the function add to them.

use crate::mattr::{self, SWITCHES, Switches};
use crate::suggestion::nearest;
use crate::{Assumptions, Features, Mode, TargetError};

macro_rules! features {
    ($($name:ident)|*) => { $crate::Features::empty()$(.union($crate::Features::$name))* };
}

const GFX906: Features = features!(GFX9 | MAD_F32 | FMA_MIX | DEEP_LEARNING | DOT);
const GFX908: Features = GFX906.union(features!(DOT_ACCUMULATE | GFX908));
const GFX942: Features = GFX908.union(features!(GFX90A | GFX940)).difference(Features::MAD_F32);
const RDNA: Features = features!(FMA_MIX | DEEP_LEARNING);
const GFX1010: Features = RDNA.union(features!(GFX10 | MAD_F32));
const GFX1100: Features = RDNA.union(features!(GFX11 | TRUE16));

/// Each row gives the names that share a feature set.
const PROCESSORS: [(&str, Features); 15] = [
    (
        "gfx801 gfx802 gfx803 gfx805 gfx810 carrizo iceland tonga fiji polaris10 polaris11 tongapro stoney",
        features!(GFX8 | MAD_F32),
    ),
    ("gfx9-generic", features!(GFX9 | MAD_F32)),
    ("gfx900 gfx902 gfx909 gfx90c", features!(GFX9 | MAD_F32 | MAD_MIX)),
    ("gfx904", features!(GFX9 | MAD_F32 | FMA_MIX)),
    ("gfx906", GFX906),
    ("gfx908", GFX908),
    ("gfx90a", GFX908.union(Features::GFX90A)),
    ("gfx942 gfx940 gfx941 gfx9-4-generic", GFX942),
    ("gfx950", GFX942.union(Features::GFX950)),
    ("gfx1010 gfx1013 gfx10-1-generic", GFX1010),
    ("gfx1011 gfx1012", GFX1010.union(features!(DOT | DOT_ACCUMULATE))),
    (
        "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic",
        RDNA.union(features!(GFX10 | GFX10_3 | DOT | DOT_ACCUMULATE)),
    ),
    ("gfx1100 gfx1101 gfx1102 gfx1103 gfx11-generic", GFX1100.union(Features::TRANSCENDENTAL_HAZARD)),
    ("gfx1150 gfx1151 gfx1152 gfx1153", GFX1100.union(Features::SCALAR_FLOAT)),
    ("gfx1200 gfx1201 gfx12-generic", RDNA.union(features!(GFX12 | SCALAR_FLOAT))),
];

const XNACK_PROCESSORS: [&str; 2] = ["gfx801", "gfx810"];
const CODE_NAMES: [(&str, &str); 8] = [
    ("carrizo", "gfx801"),
    ("iceland", "gfx802"),
    ("tonga", "gfx802"),
    ("fiji", "gfx803"),
    ("polaris10", "gfx803"),
    ("polaris11", "gfx803"),
    ("tongapro", "gfx805"),
    ("stoney", "gfx810"),
];

const UNMODELLED: [(&str, &str); 3] = [
    (
        "generic generic-hsa gfx600 gfx601 gfx602 gfx700 gfx701 gfx702 gfx703 gfx704 gfx705 tahiti pitcairn verde \
         oland hainan kaveri hawaii kabini mullins bonaire",
        "it is older than gfx8, where the model starts",
    ),
    (
        "r600 r630 rs880 rv670 rv710 rv730 rv770 cedar cypress juniper redwood sumo barts caicos cayman turks",
        "it is an R600 processor, which has another instruction set",
    ),
    (
        "gfx1250 gfx1251",
        "gfx12.5 has other encodings and operand rules than gfx12.0, and no public manual to check against",
    ),
];

/// A processor with its wave size and syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    name: &'static str,
    features: Features,
    pub(crate) switches: Switches,
    #[doc(hidden)]
    pub mode: Mode,
    assumptions: Assumptions,
}

impl Mode {
    /// The settings in a value of the MODE register. Its other bits are ignored.
    pub fn from_register(bits: u32, target: &Target) -> Self {
        Self::decode(bits, target.features)
    }

    /// The value of the MODE register with these settings, and zero outside [`Mode::register_mask`].
    pub fn register(self, target: &Target) -> u32 {
        self.encode(target.features)
    }

    pub fn register_mask(target: &Target) -> u32 {
        Self::bits_on(target.features)
    }
}

impl Target {
    /// `attributes` is a list such as `+wavefrontsize64,-real-true16`. The name may be a target id, such as
    /// `gfx90a:xnack+`. A feature that would change what code means or needs, and is not modelled, is an error.
    pub fn new(name: &str, attributes: &str) -> Result<Self, TargetError> {
        let id = name.to_ascii_lowercase();
        let bare = id.split(':').next().unwrap_or_default();
        let row = PROCESSORS
            .iter()
            .find_map(|(names, features)| Some((names.split(' ').find(|known| *known == bare)?, *features)));
        let Some((name, mut features)) = row else {
            let name = name.to_owned();
            return Err(match UNMODELLED.iter().find(|(names, _)| names.split(' ').any(|known| known == bare)) {
                Some((_, reason)) => TargetError::Unsupported { name, reason },
                None => TargetError::Unknown { hint: nearest(bare, Self::names()), name },
            });
        };
        // A target id puts the sign last.
        let of_id = id.split(':').skip(1).map(|item| match item.strip_suffix(['+', '-']) {
            Some(feature) => format!("{}{feature}", &item[feature.len()..]),
            None => item.to_owned(),
        });
        let mut switches = Switches::empty();
        for item in attributes.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            mattr::apply(item, &mut features, &mut switches)?;
        }
        for item in of_id {
            mattr::apply(&item, &mut features, &mut switches)?;
        }
        if features.intersects(Features::GFX8_9) {
            features.insert(Features::WAVE64);
        }
        let target = Self { name, features, switches, mode: Mode::COMPUTE, assumptions: Assumptions::sourced() };
        Ok(Self { switches: switches - target.idle_switches(), ..target })
    }

    /// gfx900, for reading assembly whose processor is unknown. Instructions that it lacks become opaque.
    #[doc(hidden)]
    pub fn baseline() -> Self {
        Self::new("gfx900", "").expect("gfx900 is modelled")
    }

    /// The assumptions that code and proofs may rest on. A new target allows each that has a source.
    pub fn assumptions(&self) -> Assumptions {
        self.assumptions
    }

    /// The same processor with exactly these assumptions allowed.
    pub fn assuming(self, assumptions: Assumptions) -> Self {
        Self { assumptions, ..self }
    }

    /// The same processor with waves of this size, if it has a choice.
    #[doc(hidden)]
    pub fn with_wave_size(mut self, lanes: u32) -> Self {
        self.features.set(Features::WAVE64, lanes == 64 || self.has(Features::GFX8_9));
        self
    }

    /// The same processor in the syntax that names register halves or in the other, if it has a choice.
    #[doc(hidden)]
    pub fn with_true16(mut self, names_halves: bool) -> Self {
        self.features.set(Features::TRUE16, names_halves && self.has(Features::GFX11_UP));
        self
    }

    /// Every modelled processor, with the other names that llc has for it.
    pub fn names() -> impl Iterator<Item = &'static str> {
        PROCESSORS.iter().flat_map(|(names, _)| names.split(' '))
    }

    /// One target for each distinct set of features, wave size and syntax.
    #[doc(hidden)]
    pub fn representatives() -> Vec<Target> {
        let mut all: Vec<Target> = Vec::new();
        for (names, _) in PROCESSORS {
            let name = names.split(' ').find(|name| *name == "gfx803").or(names.split(' ').next()).unwrap_or(names);
            for attributes in ["", "+wavefrontsize64", "+real-true16", "-real-true16"] {
                all.extend(Target::new(name, attributes).ok().filter(|target| !all.contains(target)));
            }
        }
        all
    }

    /// The processor's name as it was asked for, without features.
    pub fn name(&self) -> &'static str {
        self.name
    }

    #[doc(hidden)]
    pub fn features(&self) -> Features {
        self.features
    }

    /// Whether it has at least one of these.
    #[doc(hidden)]
    pub fn has(&self, any_of: Features) -> bool {
        self.features.intersects(any_of)
    }

    /// The `gfx` name, also of a processor that was asked for by its code name.
    #[doc(hidden)]
    pub fn canonical_name(&self) -> &'static str {
        CODE_NAMES.iter().find(|(code, _)| *code == self.name()).map_or(self.name(), |(_, name)| name)
    }

    pub(crate) fn has_xnack(&self) -> bool {
        self.has(Features::GFX9) || self.is_gfx10_1() || XNACK_PROCESSORS.contains(&self.canonical_name())
    }

    /// The switches that mean nothing on this processor.
    pub(crate) fn idle_switches(&self) -> Switches {
        let idle = [
            (!self.has_xnack(), Switches::XNACK_ON | Switches::XNACK_OFF),
            (!self.has_sramecc(), Switches::SRAMECC_ON | Switches::SRAMECC_OFF),
            (!self.has(Features::GFX10_UP), Switches::CU_MODE),
            (!self.has(Features::GFX90A), Switches::TG_SPLIT),
            (self.has(Features::GFX8) || self.has_architected_scratch(), Switches::FLAT_SCRATCH),
        ];
        idle.into_iter().filter_map(|(is_idle, switches)| is_idle.then_some(switches)).collect()
    }

    #[doc(hidden)]
    pub fn is_gfx10_1(&self) -> bool {
        self.has(Features::GFX10) && !self.has(Features::GFX10_3)
    }

    pub(crate) fn has_sramecc(&self) -> bool {
        self.has(Features::GFX9) && self.has(Features::DOT)
    }

    /// Whether the hardware sets up the address for `scratch_` instructions.
    #[doc(hidden)]
    pub fn has_architected_scratch(&self) -> bool {
        self.has(Features::GFX940 | Features::GFX11_UP)
    }

    /// The lanes of a wave: 32 or 64.
    pub fn wave_size(&self) -> u32 {
        if self.has(Features::WAVE64) { 64 } else { 32 }
    }

    /// How many scalar registers hold a lane mask.
    #[doc(hidden)]
    pub fn mask_registers(&self) -> u8 {
        (self.wave_size() / 32) as u8
    }

    #[doc(hidden)]
    pub fn scalar_registers(&self) -> u16 {
        if self.has(Features::GFX10_UP) { 106 } else { 102 }
    }

    /// The `-mattr` that gives LLVM's tools this wave size, this syntax and these modes.
    pub fn attributes(&self) -> String {
        let wave = self.has(Features::GFX10_UP).then(|| format!("+wavefrontsize{}", self.wave_size()));
        let sign = if self.has(Features::TRUE16) { '+' } else { '-' };
        let syntax = self.has(Features::GFX11_UP).then(|| format!("{sign}real-true16"));
        let switches = SWITCHES.iter().filter(|(_, on, off)| self.switches.intersects(*on | *off));
        let switches =
            switches.map(|(name, on, _)| format!("{}{name}", if self.switches.contains(*on) { '+' } else { '-' }));
        wave.into_iter().chain(syntax).chain(switches).collect::<Vec<_>>().join(",")
    }
}
