//! Processors as data, and the choices that `--mattr` and the function add to them.

use crate::Assumptions;
use crate::mattr::{self, SWITCHES, Switches};

bitflags::bitflags! {
    /// A target has one generation and any number of the rest.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        const GFX8 = 1;
        const GFX9 = 1 << 1;
        const GFX10 = 1 << 2;
        const GFX11 = 1 << 3;
        const GFX12 = 1 << 4;
        const GFX90A = 1 << 5;
        const GFX940 = 1 << 6;
        const GFX950 = 1 << 7;
        const GFX10_3 = 1 << 8;
        const MAD_MIX = 1 << 9;
        const FMA_MIX = 1 << 10;
        /// `v_fmac_f32` and `v_xnor_b32`.
        const DEEP_LEARNING = 1 << 11;
        const MAD_F32 = 1 << 12;
        /// The dot products of gfx906.
        const DOT = 1 << 13;
        /// `v_dot2c_f32_f16` and `v_dot4c_i32_i8`.
        const DOT_ACCUMULATE = 1 << 14;
        const GFX908 = 1 << 15;
        const SCALAR_FLOAT = 1 << 16;
        const TRANSCENDENTAL_HAZARD = 1 << 17;
        const WAVE64 = 1 << 18;
        const TRUE16 = 1 << 19;

        const GFX8_9 = Self::GFX8.bits() | Self::GFX9.bits();
        const GFX11_UP = Self::GFX11.bits() | Self::GFX12.bits();
        const GFX10_UP = Self::GFX10.bits() | Self::GFX11_UP.bits();
        const GFX9_UP = Self::GFX9.bits() | Self::GFX10_UP.bits();
        const GFX8_TO_10 = Self::GFX8_9.bits() | Self::GFX10.bits();
        const GFX8_TO_11 = Self::GFX8_TO_10.bits() | Self::GFX11.bits();
        const ANY = Self::GFX8.bits() | Self::GFX9_UP.bits();
    }
}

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

/// Why a processor's name and features give no [`Target`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    #[error("unknown processor `{name}`{}", hint.map_or(String::new(), |hint| format!("; did you mean `{hint}`?")))]
    Unknown { name: String, hint: Option<&'static str> },
    #[error("{name} is not modelled: {reason}")]
    Unsupported { name: String, reason: &'static str },
    #[error("feature `{0}` must start with + or -")]
    Feature(String),
    #[error("unknown feature `{name}`{}", hint.map_or(String::new(), |hint| format!("; did you mean `{hint}`?")))]
    UnknownFeature { name: String, hint: Option<&'static str> },
    #[error("the feature {0} is not modelled")]
    UnsupportedFeature(String),
}

/// The float settings of the MODE register. Rounding is always to nearest even.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub ieee: bool,
    pub dx10_clamp: bool,
    pub flush_f32: bool,
    pub flush_f16_f64: bool,
}

impl Mode {
    pub const COMPUTE: Mode = Mode { ieee: true, dx10_clamp: true, flush_f32: false, flush_f16_f64: false };
}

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

impl Target {
    /// `attributes` is a list such as `+wavefrontsize64,-real-true16`. The name may be a target id, such as
    /// `gfx90a:xnack+`. A feature that would change what code means or needs, and is not modelled, is an error.
    pub fn new(name: &str, attributes: &str) -> Result<Self, TargetError> {
        let id = name.to_ascii_lowercase();
        let bare = id.split(':').next().unwrap_or_default();
        let row = PROCESSORS
            .iter()
            .find_map(|(names, features)| Some((names.split(' ').find(|own| *own == bare)?, *features)));
        let Some((name, mut features)) = row else {
            let name = name.to_owned();
            return Err(match UNMODELLED.iter().find(|(names, _)| names.split(' ').any(|own| own == bare)) {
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

    /// What code for it and proofs about it may rest on: at first, the assumptions that have a source.
    pub fn assumptions(&self) -> Assumptions {
        self.assumptions
    }

    /// The same processor with exactly these assumptions allowed.
    pub fn assuming(self, assumptions: Assumptions) -> Self {
        Self { assumptions, ..self }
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

    /// As it was asked for, without features.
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

    /// 32 or 64.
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

/// The known name that a mistyped one most likely meant.
pub(crate) fn nearest<'n>(name: &str, known: impl IntoIterator<Item = &'n str>) -> Option<&'n str> {
    // The distance takes quadratic time, and nobody types a name this long.
    const MOST_BYTES: usize = 256;
    let near = known
        .into_iter()
        .filter(|own| name.len() <= MOST_BYTES && own.len().abs_diff(name.len()) <= 1 + name.len() / 4);
    let scored = near.map(|candidate| (strsim::damerau_levenshtein(name, candidate), candidate));
    scored
        .filter(|(distance, _)| *distance <= 1 + name.len() / 4)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// The end of a message about a mistyped name: the nearest known one, or nothing.
pub fn suggestion<'n>(name: &str, known: impl IntoIterator<Item = &'n str>) -> String {
    nearest(name, known).map_or(String::new(), |hint| format!("; did you mean `{hint}`?"))
}
