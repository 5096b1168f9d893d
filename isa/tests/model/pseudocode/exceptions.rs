//! The inputs on which the pseudocode is loose or wrong, and why the model differs from it.

use super::Case;
use super::value::Value;
use lanesmith_bits::{Format, Word};

pub struct Exception {
    /// Parts of the names of the opcodes.
    names: &'static [&'static str],
    pub reason: &'static str,
    applies: fn(&Case) -> bool,
}

impl Exception {
    pub(super) fn covers(&self, case: &Case) -> bool {
        self.names.iter().any(|name| case.form.opcode.name.contains(name)) && (self.applies)(case)
    }
}

fn first(case: &Case) -> Value {
    Value::pattern(case.signals.sources[0].bits(), case.form.opcode.row.sources[0].format().unwrap())
}

pub const EXCEPTIONS: &[Exception] = &[
    Exception {
        names: &["fract"],
        reason: "For a tiny negative number the pseudocode rounds up to 1.0. LLVM selects the opcode for a fraction that is capped below 1.0.",
        applies: |case| (-0.001..0.0).contains(&first(case).real()),
    },
    Exception {
        names: &["cvt_flr", "cvt_rpi"],
        reason: "gfx12 saturates a NaN by its sign, and does not round the sum with 0.5. AMD's rocjitsu emulator has measured both.",
        applies: |case| {
            let value = first(case).real();
            value.is_nan() || case.form.opcode.name.contains("rpi") && f64::from(value as f32 + 0.5) != value + 0.5
        },
    },
    Exception {
        names: &["med3_f", "med3_num"],
        reason: "The pseudocode takes the two zeros for equal. AMD's rocjitsu emulator has measured that RDNA orders them.",
        applies: |case| {
            let format = case.form.opcode.row.sources[0].format().unwrap();
            case.signals.sources.iter().filter(|source| Value::pattern(source.bits(), format).real() == 0.0).count() > 1
        },
    },
    Exception {
        names: &["ldexp"],
        reason: "The pseudocode rounds the power of two before it multiplies, so it overflows or underflows too early.",
        applies: |case| {
            let exponent = case.signals.sources[1].low(case.form.opcode.row.sources[1].width()).signed();
            exponent.abs() > first(case).format().unwrap().bias()
        },
    },
    Exception {
        names: &["frexp_exp"],
        reason: "The pseudocode reads the exponent field of a zero or a denormal. LLVM uses the opcode for `frexp`, which normalises.",
        applies: |case| first(case).exponent() == 0,
    },
    Exception {
        names: &["rndne"],
        reason: "The pseudocode adds 0.5 and rounds that sum, which loses the sign of a zero and is off by one at the edges. LLVM selects the opcode for `roundeven`.",
        applies: |case| {
            let (magnitude, fraction) = (first(case).real().abs(), first(case).format().unwrap().fraction_width());
            magnitude <= 0.5 || magnitude >= (1u64 << fraction) as f64
        },
    },
    Exception {
        names: &["mad_f16", "mac_f16", "mad_legacy_f16", "madmk_f16", "madak_f16"],
        reason: "The pseudocode leaves out denormal modes. LLVM selects these opcodes only where denormals are flushed.",
        applies: |case| {
            let [a, b, c] = case.signals.sources.map(|source| Value::pattern(source.bits(), Format::F16).real());
            let product = Value::float(a * b, Format::F16).real();
            [a, b, c, product, product + c].iter().any(|value| *value != 0.0 && value.abs() < 2f64.powi(-14))
        },
    },
    Exception {
        names: &["div_fmas", "div_scale"],
        reason: "The pseudocode's two scales do not cancel, and it leaves a result unwritten. AMD's rocjitsu emulator has measured both steps on gfx11 and gfx12, and llc's division is correctly rounded with those.",
        applies: |case| case.form.opcode.row.writes.is_some() || case.signals.flag.is_set(),
    },
    Exception {
        names: &["div_fixup_f32", "div_fixup_f64"],
        reason: "The pseudocode looks for an overflow in the divisor, where AMD's rocjitsu emulator looks in the quotient.",
        applies: |case| first(case).real().is_nan(),
    },
];
