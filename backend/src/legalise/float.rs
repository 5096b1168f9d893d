//! Float operations. In the word graph their NaNs are whatever the IR allows, so the terms that
//! spell out that freedom are dropped.

use super::{Legal, Legaliser, conversion};
use lanesmith_bits::{Binary, FloatOp, Format, Op, Role, Term, Ternary, Word, define, ones};
use lanesmith_isa::Assumption::NarrowConversionSaturates;

const INEXACT_DIVISION: &str = "a float division by anything but a constant power of two";

fn is_choice(term: Term, name: &str) -> bool {
    term.variable().is_some_and(|variable| variable.role == Role::Choice && variable.name == name)
}

impl<'s, 'w> Legaliser<'_, 's, 'w> {
    /// A conversion keeps the sign, and a NaN may. If nothing else of it is read, it need not be done.
    pub(super) fn plain_sign(&self, bits: Term<'s>) -> Term<'s> {
        let (source, low) = bits.as_field();
        let only_sign = low + 1 == source.width() && self.demand.bits(source) == 1 << low;
        let converted = (only_sign && matches!(source.op(), Op::Float(FloatOp::WithNan, _))).then(|| source.operand(0));
        let sign = converted
            .filter(|inner| matches!(inner.op(), Op::Float(FloatOp::Convert(_), _)))
            .map(|inner| inner.operand(0).sign());
        // The conversion no longer shows which NaN its operand was, and others may read that one's sign.
        sign.filter(|sign| sign.value().is_none() && !matches!(sign.as_field().0.op(), Op::Float(..))).unwrap_or(bits)
    }

    pub(super) fn float(&mut self, term: Term<'s>, op: FloatOp, format: Format) -> Legal<Vec<Term<'w>>> {
        let (a, is_long) = (term.operand(0), term.width().max(term.operand(0).width()) > 64);
        let circuit = || define(term.op(), &term.operands());
        let same = match op {
            _ if is_long => circuit(),
            FloatOp::ToInt { signed, width: width @ 33.. } => {
                Some(conversion::to_two_words(format.of(a), signed, width.into(), self.saturates))
            }
            // Through an f32 a longer number would be rounded twice.
            FloatOp::FromInt { .. } if format == Format::Bf16 && a.width() > 24 => circuit(),
            FloatOp::FromInt { signed } if format == Format::Bf16 => {
                Some(Format::F32.from_int(a, signed).convert(format).bits)
            }
            FloatOp::FromInt { signed } if a.width() > 32 => Some(conversion::from_two_words(a, signed, format)),
            FloatOp::Add | FloatOp::Mul | FloatOp::Scale if format == Format::Bf16 => {
                Some(conversion::in_wider_format(op, &term.operands()))
            }
            FloatOp::Div => Some(conversion::by_power_of_two(format.of(a), term.operand(1)).ok_or(INEXACT_DIVISION)?),
            FloatOp::Sqrt => {
                return Err("a square root, which needs an approximate instruction that no proof covers".into());
            }
            _ => None,
        };
        match same {
            Some(same) => self.limbs(same),
            None => self.float_word(term, op, format).map(|word| vec![word]),
        }
    }

    fn float_word(&mut self, term: Term<'s>, op: FloatOp, format: Format) -> Legal<Term<'w>> {
        let a = term.operand(0);
        let quiet = |bits: Term<'w>| format.of(bits).times(format.of(bits).pattern(format.power_of_two(0)));
        Ok(match op {
            FloatOp::WithNan if matches!(a.op(), Op::Float(..) | Op::Ternary(_)) => self.value(a)?,
            // Nothing computes here, so this is `llvm.canonicalize`, which must quiet a NaN.
            FloatOp::WithNan => quiet(self.value(a)?).bits,
            FloatOp::Min | FloatOp::Max => quiet(self.value(a)?).run(op, quiet(self.value(term.operand(1))?).bits),
            FloatOp::FromInt { signed } => {
                let width = if a.width() <= 16 && format == Format::F16 { 16 } else { 32 };
                format.from_int(self.extended(a, width, signed)?, signed).bits
            }
            FloatOp::ToInt { signed, width } => {
                let is_native = format != Format::F16 || self.target.assumptions().contains(NarrowConversionSaturates);
                let (width, wide) = (u32::from(width), if width == 16 && is_native { 16 } else { 32 });
                let whole = format.of(self.value(a)?).to_int(wide, signed);
                let most = whole.constant(wide, ones(width - u32::from(signed)));
                let fitted = if signed { whole.smax(!most).smin(most) } else { whole.umin(most) };
                if width == 1 { !fitted.is_zero() } else { fitted.low(super::container(width)) }
            }
            _ => {
                let operands: Vec<_> =
                    term.operands().into_iter().map(|operand| self.value(operand)).collect::<Legal<_>>()?;
                Term::apply(term.op(), term.width(), &operands)
            }
        })
    }

    /// `minnum` and `maxnum`, which may give a NaN for a signalling operand, as those of the word graph may.
    pub(super) fn lenient_extremum(&mut self, term: Term<'s>) -> Legal<Option<Term<'w>>> {
        let signals = term.op() == Op::Ternary(Ternary::Select)
            && term
                .operand(0)
                .as_binary(Binary::And)
                .is_some_and(|(a, b)| is_choice(a, "signal") || is_choice(b, "signal"));
        if !signals || !matches!(term.operand(2).op(), Op::Float(FloatOp::Min | FloatOp::Max, _)) {
            return Ok(None);
        }
        let extremum = term.operand(2);
        let operands = [self.value(extremum.operand(0))?, self.value(extremum.operand(1))?];
        Ok(Some(Term::apply(extremum.op(), extremum.width(), &operands)))
    }
}
