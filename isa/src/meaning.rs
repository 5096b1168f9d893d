//! The interface of an opcode's function: its inputs, its outputs, and the float unit around it.

use crate::{Features, Mode, Row, Target};
use lanesmith_bits::{Float, Format, Word};

/// The inputs of an opcode's function. Sources have the width of their type, with modifiers applied.
#[derive(Clone, Copy)]
pub struct Inputs<W> {
    pub sources: [W; 3],
    /// SCC, or this lane's bit of the mask.
    pub flag: W,
    /// 64 bits that supply the unconstrained part of a result.
    pub free: W,
    pub clamp: bool,
    /// A comparison's predicate, a truth table, or which sources are signed.
    pub parameter: u8,
    /// `None` leaves out flushing and NaN patterns, for a search that proves its candidates later.
    pub mode: Option<FloatUnit>,
}

/// How the float unit of one processor treats one opcode in one mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatUnit {
    /// The mode as far as the opcode obeys it.
    pub mode: Mode,
    /// Whether arithmetic quiets a signalling NaN.
    pub quiets: bool,
    /// Whether `omod` works in every mode.
    pub always_scales: bool,
    /// Whether the opcode is known to depart from its pseudocode here, where elsewhere it only may.
    pub as_measured: bool,
    /// Whether an open result takes its nominal value, as an emulator wants, in place of `Inputs::free`.
    pub nominal: bool,
}

impl FloatUnit {
    /// Whether `omod` has an effect. Before gfx12 that takes flushed denormals outside IEEE mode.
    pub fn scales(self, row: &Row) -> bool {
        let format = row.result.and_then(crate::Ty::format);
        format.is_some_and(|format| self.always_scales || self.mode.flushes(format) && !self.mode.ieee)
    }
}

impl Mode {
    /// LLVM's attribute for f32 speaks of no other format, so a bf16 goes with the rest.
    pub fn flushes(self, format: Format) -> bool {
        if format == Format::F32 { self.flush_f32 } else { self.flush_f16_f64 }
    }
}

#[doc(hidden)]
impl Target {
    /// Outside IEEE mode a signalling NaN passes through arithmetic, except on gfx12 (rocjitsu, `quiets_nan`).
    pub fn quiets_nans(&self) -> bool {
        self.mode.ieee || self.has(Features::GFX12)
    }
}

#[derive(Clone, Copy)]
pub struct Outputs<W> {
    pub value: W,
    pub flag: W,
}

/// An opcode's one function. A comparison returns just its flag.
pub trait Meaning {
    const NAME: &'static str;
    const ROW: Row;
    fn of<W: Word>(inputs: Inputs<W>) -> Outputs<W>;
}

/// Receives each meaning as a type, so that another crate can compile it for another value domain.
pub trait Visitor {
    fn visit<M: Meaning>(&mut self);
}

impl<W: Word> From<W> for Outputs<W> {
    #[inline(always)]
    fn from(value: W) -> Self {
        Self { value, flag: value }
    }
}

impl<W: Word> From<Float<W>> for Outputs<W> {
    #[inline(always)]
    fn from(value: Float<W>) -> Self {
        value.bits.into()
    }
}

impl<W: Word> From<(W, W)> for Outputs<W> {
    #[inline(always)]
    fn from((value, flag): (W, W)) -> Self {
        Self { value, flag }
    }
}

impl<W: Word> Inputs<W> {
    #[inline(always)]
    fn flushes(&self, format: Format) -> bool {
        self.mode.is_some_and(|unit| unit.mode.flushes(format))
    }

    #[inline(always)]
    pub(crate) fn is_measured(&self) -> bool {
        self.mode.is_some_and(|unit| unit.as_measured)
    }

    /// `value` as the float unit reads or writes it.
    #[inline(always)]
    pub(crate) fn in_mode(&self, value: Float<W>) -> Float<W> {
        match value.format {
            // No source says which of the two denormal modes it follows, if any.
            Format::Bf16 if self.flushes(Format::F32) || self.flushes(Format::F16) => {
                value.unless(self.free.bit(33), value.flushed())
            }
            format if self.flushes(format) => value.flushed(),
            _ => value,
        }
    }

    /// A mode that flushes does so to every tiny result, even one that would round to a normal number (rocjitsu,
    /// `rounding.h`). That holds for the next three functions too.
    #[inline(always)]
    pub(crate) fn product(&self, a: Float<W>, b: Float<W>) -> Float<W> {
        if self.flushes(a.format) { a.times_flushing(b) } else { a.times(b) }
    }

    #[inline(always)]
    pub(crate) fn fused(&self, a: Float<W>, b: Float<W>, c: Float<W>) -> Float<W> {
        if self.flushes(a.format) { a.fma_flushing(b, c) } else { a.fma(b, c) }
    }

    #[inline(always)]
    pub(crate) fn scaled(&self, a: Float<W>, exponent: W) -> Float<W> {
        if self.flushes(a.format) { a.scale_flushing(exponent) } else { a.scale(exponent) }
    }

    #[inline(always)]
    pub(crate) fn converted(&self, a: Float<W>, to: Format) -> Float<W> {
        if self.flushes(to) { a.convert_flushing(to) } else { a.convert(to) }
    }

    /// The result of arithmetic on `operands`, whose NaN pattern comes from `free` at bit `at`.
    #[inline(always)]
    pub(crate) fn computed(&self, result: Float<W>, operands: &[Float<W>], at: u32) -> Float<W> {
        let Some(unit) = self.mode else { return result };
        let wanted = result.format.of(self.free.field(at, result.format.width()));
        self.in_mode(result).propagating_nan(if unit.quiets { wanted.quieted() } else { wanted }, operands)
    }
}
