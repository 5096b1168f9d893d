//! The closed list of hardware behaviours that the model takes on trust.

use serde::{Deserialize, Serialize};

/// Hardware behaviour without evidence, which [`describe`](Self::describe) states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Assumption {
    NanPropagation,
    ClampAfterWholeSum,
    UnsignedPackSaturates,
    NarrowConversionSaturates,
    MadFlushesDenormals,
}

impl Assumption {
    #[doc(hidden)]
    pub const ALL: [Assumption; 5] = [
        Assumption::NanPropagation,
        Assumption::ClampAfterWholeSum,
        Assumption::UnsignedPackSaturates,
        Assumption::NarrowConversionSaturates,
        Assumption::MadFlushesDenormals,
    ];

    /// Its name in results and tables, and what it says.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Assumption::NanPropagation => (
                "nan_propagation",
                "a NaN from arithmetic or a conversion is quiet (unless the pseudocode passes it through), has either sign, and has no payload or that of a NaN operand",
            ),
            Assumption::ClampAfterWholeSum => (
                "clamp_after_whole_sum",
                "`clamp` on an integer multiply-add, sum of differences or dot product saturates the exact result once",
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
        }
    }
}
