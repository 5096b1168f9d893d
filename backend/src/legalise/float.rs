//! Legalises float operations. In the word graph they flush as the mode says and give any NaN that the IR allows, so
//! the terms that state this explicitly are dropped.

use super::error::{LegaliseError, Unsupported};
use super::graph::container;
use super::scaling::{as_read, may_signal, unflushed, without_arithmetic};
use super::{Legaliser, Source, conversion};
use crate::powers::exact_reciprocal;
use crate::promises::{disjuncts, is_choice, is_lenient_extremum};
use lanesmith_bits::{Binary, FloatOp, Format, Op, Term, Ternary, Word, define, ones};
use lanesmith_isa::Assumption::NarrowConversionSaturates;
use rustc_hash::FxHashMap;

/// The other factor of a product with one, which is how `llvm.canonicalize` is spelled.
fn canonicalised(term: Term, format: Format) -> Option<Term> {
    let is_one = |factor: Term| factor.is_constant(format.power_of_two(0) as i128);
    (term.op() == Op::Float(FloatOp::Mul, format) && is_one(term.operand(1))).then(|| term.operand(0))
}

/// Whether the operation flushes its first operand, for which it is the cheapest way.
fn reads_flushed(term: Term) -> bool {
    term.operands().first().is_some_and(|operand| matches!(operand.op(), Op::Float(FloatOp::Flush, _)))
}

/// The results with no zero changing its sign, so that the choices of `nsz` hide nothing from the rules.
pub(super) fn with_zero_signs_kept<'s>(mut results: Vec<Option<Term<'s>>>) -> Vec<Option<Term<'s>>> {
    let roots: Vec<_> = results.iter().flatten().copied().collect();
    let choices = Term::variables(&roots).into_iter().filter(|&variable| is_choice(variable, "zero sign"));
    let cleared: FxHashMap<_, _> = choices.map(|choice| (choice, choice.truth(false))).collect();
    if !cleared.is_empty() {
        results
            .iter_mut()
            .flatten()
            .zip(Term::substitute(&roots, &cleared))
            .for_each(|(root, substituted)| *root = substituted);
    }
    results
}

impl<'s, 'w> Legaliser<'_, 's, 'w> {
    /// The sign of a conversion's operand in place of the sign of its result, if no other bit is demanded. A conversion
    /// keeps a number's sign and may keep a NaN's, so it can be skipped.
    pub(super) fn sign_before_conversion(&self, bits: Term<'s>) -> Term<'s> {
        let (source, low) = bits.as_field();
        let only_sign = low + 1 == source.width() && self.demand.bits(source) == 1 << low;
        let converted = (only_sign && matches!(source.op(), Op::Float(FloatOp::WithNan, _))).then(|| source.operand(0));
        let sign = converted
            .filter(|inner| matches!(inner.op(), Op::Float(FloatOp::Convert(_), _)))
            .map(|inner| inner.operand(0).sign());
        // Not for the result of a float operation: the conversion no longer shows which NaN that was, and other users
        // may read that NaN's sign.
        sign.filter(|sign| sign.value().is_none() && !matches!(sign.as_field().0.op(), Op::Float(..))).unwrap_or(bits)
    }

    pub(super) fn float(
        &mut self,
        term: Term<'s>,
        op: FloatOp,
        format: Format,
    ) -> Result<Vec<Term<'w>>, LegaliseError> {
        let (a, is_long) = (term.operand(0), term.width().max(term.operand(0).width()) > 64);
        let circuit = || define(term.op(), &term.operands());
        let (mode, is_canonicalize) = (self.target.mode, canonicalised(term, format).is_some());
        let has_flushing_bfloat = format == Format::Bf16 && (mode.flush_f32 || mode.flush_f16_f64);
        let expansion = match op {
            _ if is_long => circuit(),
            FloatOp::Flush => circuit(),
            FloatOp::WithNan if may_signal(term) && !reads_flushed(a) && without_arithmetic(a).is_some() => {
                without_arithmetic(a)
            }
            FloatOp::Mul if is_canonicalize && (has_flushing_bfloat || !self.target.quiets_nans()) => {
                Some(format.of(a).unless(format.of(a).is_nan(), format.of(a).quieted()).bits)
            }
            FloatOp::Mul if is_canonicalize => None,
            FloatOp::ToInt { signed, width: width @ 33.. } => {
                Some(conversion::to_two_words(format.of(a), signed, width.into(), self.saturates))
            }
            FloatOp::FromInt { signed } if a.width() > 32 => Some(conversion::from_two_words(a, signed, format)),
            FloatOp::FromInt { signed } if format == Format::Bf16 => {
                Some(conversion::for_bfloat(a, signed).convert(format).bits)
            }
            FloatOp::Div => Some(
                format.of(a).times(exact_reciprocal(format, term.operand(1)).ok_or(Unsupported::InexactDivision)?).bits,
            ),
            FloatOp::Sqrt => {
                return Err(Unsupported::SquareRoot.into());
            }
            _ if format == Format::Bf16 => self.bfloat(op, &term.operands()),
            _ => None,
        };
        match expansion {
            Some(expansion) => self.limbs(expansion),
            None => self.float_word(term, op, format).map(|word| vec![word]),
        }
    }

    /// A bf16 operation in a wider format, unless rules cover it in this mode.
    fn bfloat(&self, op: FloatOp, operands: &[Term<'s>]) -> Option<Term<'s>> {
        match (self.target.mode.flush_f32, self.target.mode.flush_f16_f64) {
            (false, false) => conversion::in_wider_format(op, operands),
            (true, false) => conversion::keeping_denormals(op, operands),
            (false, true) => conversion::on_upper_halves(op, operands, false),
            (true, true) => {
                let operands: Vec<_> = operands.iter().map(|&operand| unflushed(operand, Format::Bf16)).collect();
                conversion::on_upper_halves(op, &operands, true)
            }
        }
    }

    /// The operand of an operation that flushes it and quiets its NaN, without an earlier flush or canonicalisation.
    fn float_operand(&mut self, operand: Term<'s>, format: Format) -> Result<Term<'w>, LegaliseError> {
        let word = self.value(as_read(operand, format))?;
        Ok(canonicalised(word, format).filter(|_| format != Format::Bf16).unwrap_or(word))
    }

    /// The operand flushed and quiet, on a target that quiets NaNs.
    fn canonical(&mut self, operand: Term<'s>, format: Format) -> Result<Term<'w>, LegaliseError> {
        let word = format.of(self.value(unflushed(operand, format))?);
        let is_canonical = self.is_canonical(word.bits, format, 4);
        Ok(if is_canonical { word } else { word.times(word.pattern(format.power_of_two(0))) }.bits)
    }

    /// Whether a word is flushed and quiet already, as the result of most float operations is.
    fn is_canonical(&self, word: Term<'w>, format: Format, depth: u32) -> bool {
        use FloatOp::*;
        let below = |index: usize| depth > 0 && self.is_canonical(word.operand(index), format, depth - 1);
        let sign = 1 << (word.width() - 1);
        match word.op() {
            Op::Float(Add | Mul | Fma | Min | Max | Scale | Round(_) | FromInt { .. }, result) => result == format,
            Op::Float(Convert(result), from) => result == format && from != Format::Bf16,
            Op::Constant => word
                .value()
                .is_some_and(|bits| !(format.of(bits).is_signalling() | format.of(bits).is_denormal()).is_set()),
            Op::Ternary(Ternary::Select) => below(1) && below(2),
            Op::Binary(Binary::Xor | Binary::Or) => word.operand(1).is_constant(sign) && below(0),
            Op::Binary(Binary::And) => word.operand(1).is_constant(sign - 1) && below(0),
            _ => {
                matches!(self.graph.sources.get(&word), Some(Source::Call(step, _)) if step.form.gives_canonical(format) && !step.keeps_denormals)
            }
        }
    }

    fn float_word(&mut self, term: Term<'s>, op: FloatOp, format: Format) -> Result<Term<'w>, LegaliseError> {
        let a = term.operand(0);
        Ok(match op {
            FloatOp::WithNan => self.with_any_nan(a, format)?,
            FloatOp::Mul if canonicalised(term, format).is_some() => self.canonical(a, format)?,
            FloatOp::Min | FloatOp::Max if self.target.mode.ieee => {
                format.of(self.canonical(a, format)?).run(op, self.canonical(term.operand(1), format)?)
            }
            FloatOp::Scale => format.of(self.float_operand(a, format)?).run(op, self.value(term.operand(1))?),
            FloatOp::FromInt { signed } => {
                let width = if a.width() <= 16 && format == Format::F16 { 16 } else { 32 };
                format.from_int(self.extended(a, width, signed)?, signed).bits
            }
            FloatOp::ToInt { signed, width: 32 }
                if format == Format::F32 && self.packs_conversions && a.is_per_lane() =>
            {
                format.of(self.float_operand(a, format)?).to_int(16, signed).zext(32)
            }
            FloatOp::ToInt { signed, width } => {
                let is_native = format != Format::F16 || self.target.assumptions().contains(NarrowConversionSaturates);
                let (width, wide) = (u32::from(width), if width == 16 && is_native { 16 } else { 32 });
                let whole = format.of(self.float_operand(a, format)?).to_int(wide, signed);
                let max = whole.constant(wide, ones(width - u32::from(signed)));
                let fitted = if signed { whole.smax(!max).smin(max) } else { whole.umin(max) };
                if width == 1 { !fitted.is_zero() } else { fitted.low(container(width)) }
            }
            _ => {
                let operands: Vec<_> = term
                    .operands()
                    .into_iter()
                    .map(|operand| self.float_operand(operand, format))
                    .collect::<Result<_, LegaliseError>>()?;
                let word = Term::apply(term.op(), term.width(), &operands);
                if op == FloatOp::Mul {
                    self.offer_as_scaling(term, word, format)?;
                }
                word
            }
        })
    }

    /// `minnum` and `maxnum`, which may give a NaN for a signalling operand, as those of the word graph may.
    pub(super) fn lenient_extremum(&mut self, term: Term<'s>) -> Result<Option<Term<'w>>, LegaliseError> {
        let Some(extremum) = is_lenient_extremum(term).then(|| term.operand(2)) else { return Ok(None) };
        let Op::Float(_, format) = extremum.op() else { return Ok(None) };
        let mode = self.target.mode;
        if !mode.ieee || format == Format::Bf16 && (mode.flush_f32 || mode.flush_f16_f64) {
            return self.value(extremum).map(Some);
        }
        let [a, b] = [0, 1].map(|index| self.value(unflushed(extremum.operand(index), format)));
        Ok(Some(Term::apply(extremum.op(), extremum.width(), &[a?, b?])))
    }

    /// The condition and the arms of a select that takes an extremum only if no operand is a NaN, as `llvm.maximum`
    /// does. Its operands then need no quieting.
    pub(super) fn propagating_extremum(&mut self, term: Term<'s>) -> Result<Option<[Term<'w>; 3]>, LegaliseError> {
        let (Op::Ternary(Ternary::Select), &[condition, nan, extremum]) = (term.op(), &term.operands()[..]) else {
            return Ok(None);
        };
        let Op::Float(FloatOp::Min | FloatOp::Max, format) = extremum.op() else { return Ok(None) };
        let (excluded, [a, b]) = (disjuncts(condition), [0, 1].map(|index| extremum.operand(index)));
        let is_number = |operand| disjuncts(format.of(operand).is_nan()).iter().all(|nan| excluded.contains(nan));
        if format == Format::Bf16 || !is_number(a) || !is_number(b) {
            return Ok(None);
        }
        let operands = [self.float_operand(a, format)?, self.float_operand(b, format)?];
        Ok(Some([self.condition(condition)?, self.value(nan)?, Term::apply(extremum.op(), term.width(), &operands)]))
    }

    /// A result whose NaN may be that of an operand. For `llvm.maximum` the operands' sum is such a NaN too, and it is
    /// the spelling that leaves a rule the choice of NaN.
    fn with_any_nan(&mut self, result: Term<'s>, format: Format) -> Result<Term<'w>, LegaliseError> {
        let word = self.value(result)?;
        let Some([condition, _, extremum]) = self.propagating_extremum(result)? else { return Ok(word) };
        let Op::Float(..) = extremum.op() else { return Ok(word) };
        let sum = format.of(extremum.operand(0)).plus(format.of(extremum.operand(1))).bits;
        let by_sum = self.by_words(sum, extremum, |a, b| condition.select(a, b));
        for low in (0..word.width()).step_by(32) {
            let [by_sum, by_constant] = [by_sum, word].map(|whole| whole.field(low, word.width().min(32)));
            self.add_spelling(by_sum, by_constant);
        }
        Ok(by_sum)
    }
}
