//! The value that each atomic leaves in memory.

use crate::wave::state::Space;
use crate::{AtomicOperation, Features, Target};
use lanesmith_bits::{Float, Format, Word};

/// One lane's atomic in one memory.
pub struct AtomicUpdate<W> {
    pub operation: AtomicOperation,
    pub operand: W,
    /// The second operand, if there is one.
    pub second: W,
    /// As many unconstrained bits as the operand has, which are nominally zero. Only floats use them.
    pub free: W,
    pub space: Space,
    pub target: Target,
}

impl<W: Word> AtomicUpdate<W> {
    #[inline]
    pub fn apply(&self, old: W) -> W {
        let Self { operand, second, .. } = *self;
        let (zero, one) = (old.of(0), old.of(1));
        match self.operation {
            AtomicOperation::Swap => operand,
            AtomicOperation::CompareSwap => old.equals(second).select(operand, old),
            AtomicOperation::Add => old + operand,
            AtomicOperation::Subtract => old - operand,
            AtomicOperation::ReverseSubtract => operand - old,
            AtomicOperation::SubtractClamped => old.ult(operand).select(zero, old - operand),
            AtomicOperation::SubtractIfFits => old.ult(operand).select(old, old - operand),
            AtomicOperation::Increment => old.ult(operand).select(old + one, zero),
            AtomicOperation::Decrement => (old.is_zero() | operand.ult(old)).select(operand, old - one),
            AtomicOperation::Wrap => old.ult(operand).select(old + second, old - operand),
            AtomicOperation::SignedMin => old.smin(operand),
            AtomicOperation::SignedMax => old.smax(operand),
            AtomicOperation::UnsignedMin => old.umin(operand),
            AtomicOperation::UnsignedMax => old.umax(operand),
            AtomicOperation::And => old & operand,
            AtomicOperation::Or => old | operand,
            AtomicOperation::Xor => old ^ operand,
            AtomicOperation::MaskOr => old & !operand | second,
            AtomicOperation::SwapMarked => {
                let word = |low| operand.bit(low + 31).select(operand.field(low, 31).zext(32), old.field(low, 32));
                word(32).concat(word(0))
            }
            AtomicOperation::FloatAdd(format) if format.width() == 16 => {
                self.sum(format, old, 16).concat(self.sum(format, old, 0))
            }
            AtomicOperation::FloatAdd(format) => self.sum(format, old, 0),
            AtomicOperation::FloatMin | AtomicOperation::FloatMax | AtomicOperation::FloatCompareSwap => {
                self.choice(old)
            }
        }
    }

    /// Whether f32 denormals are flushed, by `shouldExpandAtomicRMWInIR` in LLVM. `by_mode` is what the mode says.
    fn flushes_f32(&self, by_mode: bool) -> bool {
        match self.space {
            Space::Shared => by_mode,
            Space::Global => !self.target.has(Features::GFX940 | Features::GFX11_UP),
        }
    }

    /// The sum of the elements at bit `low`. Any NaN may stand for a NaN.
    fn sum(&self, format: Format, old: W, low: u32) -> W {
        let [a, b, free] = [old, self.operand, self.free].map(|bits| format.of(bits.field(low, format.width())));
        let flushed = |value: Float<W>, by_mode: bool| {
            if format == Format::F32 && self.flushes_f32(by_mode) { value.flushed() } else { value }
        };
        let (mode, nan) = (self.target.mode, format.of(free.bits | free.pattern(format.nan()).bits));
        let [a, b] = [a, b].map(|operand| flushed(operand, mode.flushes_operands(format)));
        flushed(a.plus(b), mode.flushes_results(format)).with_nan(nan).bits
    }

    /// The result of an operation that keeps one of its operands.
    fn choice(&self, old: W) -> W {
        let format = if old.width() == 64 { Format::F64 } else { Format::F32 };
        let [old, new, compared] = [old, self.operand, self.second].map(|bits| format.of(bits));
        let may_flush = match format {
            Format::F32 => self.flushes_f32(self.target.mode.flush_f32),
            _ => self.space == Space::Shared && self.target.mode.flush_f16_f64,
        };
        let mut is_open = old.bits.truth(may_flush) & (old.is_denormal() | new.is_denormal() | compared.is_denormal());
        let kept = match self.operation {
            AtomicOperation::FloatCompareSwap => old.unless(old.equals(compared), new),
            _ => {
                let (lower, upper) = if self.operation == AtomicOperation::FloatMin { (new, old) } else { (old, new) };
                let are_zeros = old.is_zero() & new.is_zero() & (old.sign() ^ new.sign());
                // Before gfx12 the pseudocode compares plainly, while LLVM takes these for `minnum` and `maxnum`.
                is_open = is_open
                    | old.bits.truth(!self.target.has(Features::GFX12)) & (old.is_nan() | new.is_nan() | are_zeros);
                let wins = lower.less(upper) | are_zeros & lower.sign() | old.is_nan();
                old.unless(wins, new.unless(new.is_nan(), new.quieted()))
            }
        };
        is_open.select(kept.bits ^ self.free, kept.bits)
    }
}
