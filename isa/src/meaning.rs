//! The interface of an opcode's function: its inputs, its outputs, and the float unit around it.

use crate::{Features, Mode, Row, Target};
use lanesmith_bits::{Exact, Float, Format, Rounding, Word};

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
    /// `None` is for the SIMD loops. It gives nominal values in [`Mode::COMPUTE`], but leaves out NaN patterns and the
    /// scaling of `v_div_fmas`.
    pub mode: Option<FloatUnit>,
}

/// How the float unit of one processor treats one opcode in one mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// Whether the search's coarser model applies. It leaves open what no proof of a short program could rest on: the
    /// steps of a division, and each approximation but `v_rcp` and `v_sqrt` on f16 and f32.
    pub coarse: bool,
}

impl FloatUnit {
    /// The unit that the search's SIMD loops assume on every processor.
    pub const COARSE: Self = Self {
        mode: Mode::COMPUTE,
        quiets: true,
        always_scales: false,
        as_measured: false,
        nominal: false,
        coarse: true,
    };

    pub fn coarse(self) -> Self {
        Self { coarse: true, ..self }
    }

    /// Whether `omod` has an effect. Before gfx12 that takes flushed denormals outside IEEE mode.
    pub fn scales(self, row: &Row) -> bool {
        let format = row.result.and_then(crate::Ty::format);
        format.is_some_and(|format| self.always_scales || self.mode.flushes_results(format) && !self.mode.ieee)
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
        matches!(self.mode, Some(unit) if unit.mode.flushes_results(format))
    }

    #[inline(always)]
    pub(crate) fn is_measured(&self) -> bool {
        matches!(self.mode, Some(unit) if unit.as_measured)
    }

    #[inline(always)]
    pub(crate) fn is_nominal(&self) -> bool {
        !matches!(self.mode, Some(unit) if !unit.nominal)
    }

    #[inline(always)]
    pub(crate) fn is_coarse(&self) -> bool {
        matches!(self.mode, Some(unit) if unit.coarse)
    }

    /// A value that no source fixes: the low bits of `free`, or else the likeliest value.
    #[inline(always)]
    pub(crate) fn open(&self, nominal: W) -> W {
        if self.is_nominal() { nominal } else { self.free.low(nominal.width()) }
    }

    #[inline(always)]
    pub(crate) fn rounding(&self, format: Format) -> Rounding {
        if let Some(unit) = self.mode { unit.mode.rounding(format) } else { Rounding::NearestEven }
    }

    /// The mode, if it rounds this format otherwise than the operations of a [`Float`] do.
    #[inline(always)]
    pub(crate) fn unusual(&self, format: Format) -> Option<Mode> {
        let mode = self.mode?.mode;
        if mode.rounding(format) != Rounding::NearestEven || mode.saturates(format) { Some(mode) } else { None }
    }

    /// The same inputs, in this mode.
    #[inline(always)]
    pub(crate) fn under(self, change: impl FnOnce(Mode) -> Mode) -> Self {
        let Some(unit) = self.mode else { return self };
        Self { mode: Some(FloatUnit { mode: change(unit.mode), ..unit }), ..self }
    }

    /// `value` as the float unit reads it.
    #[inline(always)]
    pub(crate) fn operand(&self, value: Float<W>) -> Float<W> {
        let Some(unit) = self.mode else { return value };
        self.flushed_if(unit.mode.flushes_operands(value.format), unit.mode, value)
    }

    /// `value` as the float unit writes it.
    #[inline(always)]
    pub(crate) fn result(&self, value: Float<W>) -> Float<W> {
        let Some(unit) = self.mode else { return value };
        self.flushed_if(unit.mode.flushes_results(value.format), unit.mode, value)
    }

    #[inline(always)]
    fn flushed_if(&self, flushes: bool, mode: Mode, value: Float<W>) -> Float<W> {
        match value.format {
            // No source says which of the two denormal modes it follows, if any.
            Format::Bf16 if mode.flush_f32 || mode.flush_f16_f64 => value.unless(self.free.bit(33), value.flushed()),
            _ if flushes => value.flushed(),
            _ => value,
        }
    }

    #[inline(always)]
    pub(crate) fn sum(&self, a: Float<W>, b: Float<W>) -> Float<W> {
        match self.unusual(a.format) {
            Some(mode) => mode.round(Exact::sum(a, b, mode.rounding(a.format)), a.format),
            None => a.plus(b),
        }
    }

    /// A mode that flushes does so to every tiny result, even one that would round to a normal number (rocjitsu,
    /// `rounding.h`). That holds for the next three functions too.
    #[inline(always)]
    pub(crate) fn product(&self, a: Float<W>, b: Float<W>) -> Float<W> {
        match self.unusual(a.format) {
            Some(mode) => mode.round(Exact::product(a, b), a.format),
            None if self.flushes(a.format) => a.times_flushing(b),
            None => a.times(b),
        }
    }

    #[inline(always)]
    pub(crate) fn fused(&self, a: Float<W>, b: Float<W>, c: Float<W>) -> Float<W> {
        match self.unusual(a.format) {
            Some(mode) => mode.round(Exact::fused(a, b, c, mode.rounding(a.format)), a.format),
            None if self.flushes(a.format) => a.fma_flushing(b, c),
            None => a.fma(b, c),
        }
    }

    #[inline(always)]
    pub(crate) fn scaled(&self, a: Float<W>, exponent: W) -> Float<W> {
        match self.unusual(a.format) {
            Some(mode) => mode.round(Exact::of(a).scaled(exponent), a.format),
            None if self.flushes(a.format) => a.scale_flushing(exponent),
            None => a.scale(exponent),
        }
    }

    #[inline(always)]
    pub(crate) fn converted(&self, a: Float<W>, to: Format) -> Float<W> {
        match self.unusual(to) {
            Some(mode) => mode.round(Exact::of(a), to),
            None if self.flushes(to) => a.convert_flushing(to),
            None => a.convert(to),
        }
    }

    #[inline(always)]
    pub(crate) fn converted_integer(&self, value: W, signed: bool, to: Format) -> Float<W> {
        match self.unusual(to) {
            Some(mode) => mode.round(Exact::integer(value, signed), to),
            None => to.from_int(value, signed),
        }
    }

    /// The result of arithmetic on `operands`, whose NaN pattern comes from `free` at bit `at`.
    #[inline(always)]
    pub(crate) fn computed(&self, result: Float<W>, operands: &[Float<W>], at: u32) -> Float<W> {
        let Some(unit) = self.mode else { return result };
        let wanted = match unit.nominal {
            true => nominal_nan(result, operands),
            false => result.format.of(self.free.field(at, result.format.width())),
        };
        self.result(result).propagating_nan(if unit.quiets { wanted.quieted() } else { wanted }, operands)
    }
}

/// The first NaN among the operands, or else the negative quiet NaN that the manuals' examples show.
fn nominal_nan<W: Word>(result: Float<W>, operands: &[Float<W>]) -> Float<W> {
    let invalid = result.pattern(result.format.nan()).negated();
    operands.iter().rev().fold(invalid, |later, operand| later.unless(operand.is_nan(), operand.nan_in(result.format)))
}
