//! Arithmetic that flushes each tiny result to zero.
//!
//! A result is tiny if it lies below the least normal number when it is rounded as if the exponent had no limit
//! (IEEE 754, section 7.5). That is every denormal, and a few values that a denormal's coarser rounding carries up to the
//! least normal number. A sum in that range is exact, so for sums [`Float::flushed`] is enough.

use super::Float;
use crate::{FloatOp, Format, Word};

fn doubled<W: Word>(value: Float<W>) -> Float<W> {
    value.scale(value.bits.constant(32, 1))
}

#[inline(always)]
fn is_least_normal<W: Word>(value: Float<W>) -> W {
    value.magnitude().is(1 << value.format.fraction_width())
}

/// Whether rounding carried a tiny result up to the least normal number. `twice` is the same result scaled by two,
/// which is normal and so has full precision.
fn was_carried_up<W: Word>(result: Float<W>, twice: Float<W>) -> W {
    is_least_normal(result) & twice.exponent().ult(twice.exponent().of(2))
}

/// The definition of [`FloatOp::Underflows`].
pub(crate) fn of_fma<W: Word>(a: Float<W>, b: Float<W>, c: Float<W>) -> W {
    was_carried_up(a.fma(b, c), doubled(a).fma(b, doubled(c)))
}

/// [`FloatOp::Underflows`] for a product without an addend.
pub(crate) fn of_product<W: Word>(a: Float<W>, b: Float<W>) -> W {
    was_carried_up(a.times(b), doubled(a).times(b))
}

impl<W: Word> Float<W> {
    #[inline(always)]
    fn flushed_also_if(self, is_tiny: W) -> Self {
        self.unless(is_least_normal(self) & is_tiny, self.pattern(0).with_sign(self.sign())).flushed()
    }

    /// A bf16 as an f32. The hardware computes it in that format, so it counts as tiny where the f32 is flushed.
    fn as_single(self) -> Option<Self> {
        (self.format == Format::Bf16).then(|| Format::F32.of(self.bits.concat(self.bits.of(0))))
    }

    #[inline(always)]
    pub fn times_flushing(self, factor: Self) -> Self {
        self.times(factor).flushed_also_if(match self.format {
            Format::Bf16 => self.vanishes_as_single(factor),
            _ => W::float(FloatOp::Underflows, self.format, [self.bits, factor.bits, self.bits.of(0)]),
        })
    }

    #[inline(never)]
    fn vanishes_as_single(self, factor: Self) -> W {
        let [a, b] = [self, factor].map(|value| value.as_single().unwrap_or(value));
        a.times_flushing(b).is_zero()
    }

    pub fn fma_flushing(self, factor: Self, addend: Self) -> Self {
        self.fma(factor, addend).flushed_also_if(match [self, factor, addend].map(Self::as_single) {
            [Some(a), Some(b), Some(c)] => a.fma_flushing(b, c).is_zero(),
            _ => W::float(FloatOp::Underflows, self.format, [self.bits, factor.bits, addend.bits]),
        })
    }

    pub fn over_flushing(self, divisor: Self) -> Self {
        let quotient = self.over(divisor);
        quotient.flushed_also_if(match self.as_single().zip(divisor.as_single()) {
            Some((a, b)) => a.over_flushing(b).is_zero(),
            None => was_carried_up(quotient, doubled(self).over(divisor)),
        })
    }

    pub fn scale_flushing(self, exponent: W) -> Self {
        let (result, next) = (self.scale(exponent), exponent.smin(exponent.of(0xffff)) + exponent.of(1));
        result.flushed_also_if(was_carried_up(result, self.scale(next)))
    }

    pub fn convert_flushing(self, to: Format) -> Self {
        let (from, result) = (self.format, self.convert(to));
        if to.fraction_width() >= from.fraction_width() || to.bias() > from.bias() {
            return result.flushed();
        }
        let half_step = if to == Format::Bf16 { 0 } else { 1 << (from.fraction_width() - to.fraction_width() - 1) };
        let least_kept = self.pattern(from.power_of_two(1 - to.bias()) - half_step);
        result.flushed_also_if(self.magnitude().ult(least_kept.magnitude()))
    }
}
