//! The closed list of hardware behaviours that AMD's pseudocode does not settle, and the source of each.

use crate::suggestion;
use serde::{Deserialize, Serialize};

/// Hardware behaviour that a proof or a rule may rest on, which [`describe`](Self::describe) states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Assumption {
    NanPropagation,
    ClampAfterWholeSum,
    UnsignedPackSaturates,
    NarrowConversionSaturates,
    MadFlushesDenormals,
    MultiplyAddClampsOnce,
    MixRoundsTwice,
    ReciprocalEstimateIsLow,
    DivisionStepsAreExact,
    InvalidRootIsNan,
    DoubleIterationsRoundCorrectly,
    HalfApproximationsRoundCorrectly,
    TranscendentalExpansionsSuffice,
}

impl Assumption {
    #[doc(hidden)]
    pub const ALL: [Assumption; 13] = [
        Assumption::NanPropagation,
        Assumption::ClampAfterWholeSum,
        Assumption::UnsignedPackSaturates,
        Assumption::NarrowConversionSaturates,
        Assumption::MadFlushesDenormals,
        Assumption::MultiplyAddClampsOnce,
        Assumption::MixRoundsTwice,
        Assumption::ReciprocalEstimateIsLow,
        Assumption::DivisionStepsAreExact,
        Assumption::InvalidRootIsNan,
        Assumption::DoubleIterationsRoundCorrectly,
        Assumption::HalfApproximationsRoundCorrectly,
        Assumption::TranscendentalExpansionsSuffice,
    ];

    /// The assumption's name in results and tables, and its statement.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Assumption::NanPropagation => (
                "nan_propagation",
                "a NaN from arithmetic or a conversion has either sign, and no payload or that of a NaN operand; it is quiet in IEEE mode and on gfx12, unless the pseudocode passes it through",
            ),
            Assumption::ClampAfterWholeSum => (
                "clamp_after_whole_sum",
                "`clamp` on a sum of differences or an integer dot product saturates the exact result once",
            ),
            Assumption::UnsignedPackSaturates => ("unsigned_pack_saturates", "`v_cvt_pk_u16_u32` saturates each half"),
            Assumption::NarrowConversionSaturates => (
                "narrow_conversion_saturates",
                "a conversion from a float to 16 bits saturates and turns a NaN into 0, as one to 32 bits does",
            ),
            Assumption::MadFlushesDenormals => (
                "mad_flushes_denormals",
                "an unfused float multiply-add flushes denormal operands, products and results in every mode",
            ),
            Assumption::MultiplyAddClampsOnce => (
                "multiply_add_clamps_once",
                "`clamp` on an integer product or multiply-add saturates the exact result once",
            ),
            Assumption::MixRoundsTwice => (
                "mix_rounds_twice",
                "`v_fma_mixlo_f16` and `v_fma_mixhi_f16` round to f32 and then to f16, as the pseudocode says; AMD's rocjitsu emulator rounds once",
            ),
            Assumption::ReciprocalEstimateIsLow => (
                "reciprocal_estimate_is_low",
                "the product of 2^32 - 512 and `v_rcp_f32` of a converted 32-bit `y`, cut to an integer, is at most 2^32 / `y`; so is the product with 2^64 - 2^42 at most 2^64 / `y` for a 64-bit `y`",
            ),
            Assumption::DivisionStepsAreExact => (
                "division_steps_are_exact",
                "`v_div_scale`, `v_div_fmas` and `v_div_fixup` extend a division that is right on significands to all operands, and `v_rcp_f32` rounds to nearest for the fractions 0x7ffffd and 0x7fffff",
            ),
            Assumption::InvalidRootIsNan => (
                "invalid_root_is_nan",
                "`v_sqrt_f32` and `v_rsq_f32` give a NaN for a NaN, for a negative normal number and for minus infinity",
            ),
            Assumption::DoubleIterationsRoundCorrectly => (
                "double_iterations_round_correctly",
                "llc's iterations on `v_rcp_f64` and `v_rsq_f64` end at the rounded quotient and root",
            ),
            Assumption::HalfApproximationsRoundCorrectly => (
                "half_approximations_round_correctly",
                "`v_rcp_f16` and `v_sqrt_f16` give the rounded result, as llc takes them to; the manuals allow 0.51 units in the last place",
            ),
            Assumption::TranscendentalExpansionsSuffice => (
                "transcendental_expansions_suffice",
                "llc's expansions of `exp`, `exp2`, `exp10`, `log`, `log2`, `log10`, `sin` and `cos` are close enough to those functions even without `afn`",
            ),
        }
    }

    /// The assumption's name in results and tables.
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    /// The source that states the behaviour. `None` if no source does, or if sources disagree.
    pub fn source(self) -> Option<&'static str> {
        Some(match self {
            Assumption::NanPropagation => {
                "`ENABLE_IEEE_MODE` in LLVM's AMDGPUUsage; `fma_f32` and `quiets_nan` in rocjitsu's `fp_mode.h`, and its `rounding.h`"
            }
            Assumption::NarrowConversionSaturates => {
                "LLVM pull requests 186769 and 202680, which select these opcodes for `llvm.fptosi.sat` and `llvm.fptoui.sat`"
            }
            Assumption::MadFlushesDenormals => {
                "`isFMADLegal` and the folding of `FMAD_FTZ` in LLVM's AMDGPU backend; rocjitsu's `gfx10_mad.h`"
            }
            Assumption::MultiplyAddClampsOnce => {
                "`clamp` in LLVM's AMDGPUModifierSyntax; `vop3_integer_mad` in rocjitsu"
            }
            Assumption::ReciprocalEstimateIsLow => {
                "`expandDivRem32` in LLVM's AMDGPUCodeGenPrepare, and `LowerUDIVREM64` in its AMDGPUISelLowering"
            }
            Assumption::DivisionStepsAreExact => {
                "`LowerFDIV16` and `LowerFDIV32` in LLVM's SIISelLowering; rocjitsu's `division.h`"
            }
            Assumption::InvalidRootIsNan => "AMD's pseudocode; `lowerFSQRTF32` in LLVM's SIISelLowering",
            Assumption::DoubleIterationsRoundCorrectly => "`LowerFDIV64` and `lowerFSQRTF64` in LLVM's SIISelLowering",
            Assumption::ClampAfterWholeSum
            | Assumption::UnsignedPackSaturates
            | Assumption::MixRoundsTwice
            | Assumption::HalfApproximationsRoundCorrectly
            | Assumption::TranscendentalExpansionsSuffice => {
                return None;
            }
        })
    }
}

/// A name that is not that of an [`Assumption`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown assumption `{0}`{hint}", hint = self.hint())]
pub struct UnknownAssumption(String);

impl UnknownAssumption {
    /// Names the nearest assumption, or else all of them.
    fn hint(&self) -> String {
        let names = Assumption::ALL.map(Assumption::name);
        let nearest = suggestion(&self.0, names);
        if nearest.is_empty() { format!("; there are {}", names.join(", ")) } else { nearest }
    }
}

impl std::str::FromStr for Assumption {
    type Err = UnknownAssumption;

    fn from_str(name: &str) -> Result<Self, UnknownAssumption> {
        Self::ALL.into_iter().find(|assumption| assumption.name() == name).ok_or_else(|| UnknownAssumption(name.into()))
    }
}

/// A set of assumptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Assumptions(u16);

impl Assumptions {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << Assumption::ALL.len()) - 1);

    /// The assumptions that have a [source](Assumption::source), which a new [`Target`](crate::Target) allows.
    pub fn sourced() -> Self {
        Assumption::ALL.into_iter().filter(|assumption| assumption.source().is_some()).collect()
    }

    pub fn contains(self, assumption: Assumption) -> bool {
        self.0 >> assumption as u16 & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn iter(self) -> impl Iterator<Item = Assumption> {
        Assumption::ALL.into_iter().filter(move |&assumption| self.contains(assumption))
    }
}

impl From<Assumption> for Assumptions {
    fn from(assumption: Assumption) -> Self {
        Self(1 << assumption as u16)
    }
}

impl FromIterator<Assumption> for Assumptions {
    fn from_iter<I: IntoIterator<Item = Assumption>>(assumptions: I) -> Self {
        assumptions.into_iter().fold(Self::NONE, |set, assumption| set | assumption)
    }
}

impl<T: Into<Self>> std::ops::BitOr<T> for Assumptions {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Self>> std::ops::Sub<T> for Assumptions {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

/// The names, with commas between.
impl std::fmt::Display for Assumptions {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.iter().map(Assumption::name).collect::<Vec<_>>().join(", "))
    }
}
