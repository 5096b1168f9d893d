//! Float operations. In the word graph their NaNs are whatever the IR allows, so the terms that
//! spell out that freedom are dropped.

use super::{Legal, Legaliser};
use lanesmith_bits::{Binary, FloatOp, Format, Op, Role, Term, Ternary, Word, ones};
use rustc_hash::FxHashMap;

/// For each term that compiled code reads, the bits that it may read.
pub(super) fn demanded_bits<'s>(roots: &[Term<'s>]) -> FxHashMap<Term<'s>, u128> {
    let mut demanded: FxHashMap<_, _> = roots.iter().map(|&root| (root, u128::MAX)).collect();
    for term in Term::reachable(roots).into_iter().rev() {
        let read = match term.op() {
            _ if !demanded.contains_key(&term) => continue,
            Op::Extract(low) => ones(term.width()) << low,
            _ => u128::MAX,
        };
        let count = if matches!(term.op(), Op::Float(FloatOp::WithNan, _)) { 1 } else { 3 };
        term.operands().into_iter().take(count).for_each(|operand| *demanded.entry(operand).or_default() |= read);
    }
    demanded
}

fn is_choice(term: Term, name: &str) -> bool {
    term.variable().is_some_and(|variable| variable.role == Role::Choice && variable.name == name)
}

impl<'s, 'w> Legaliser<'s, 'w> {
    /// A conversion keeps the sign, and a NaN may. If nothing else of it is read, it need not be done.
    pub(super) fn plain_sign(&self, bits: Term<'s>) -> Term<'s> {
        let (source, low) = bits.as_field();
        let only_sign = low + 1 == source.width() && self.demanded.get(&source) == Some(&(1 << low));
        let converted = (only_sign && matches!(source.op(), Op::Float(FloatOp::WithNan, _))).then(|| source.operand(0));
        let sign = converted
            .filter(|inner| matches!(inner.op(), Op::Float(FloatOp::Convert(_), _)))
            .map(|inner| inner.operand(0).sign());
        // The conversion no longer shows which NaN its operand was, and others may read that one's sign.
        sign.filter(|sign| sign.value().is_none() && !matches!(sign.as_field().0.op(), Op::Float(..))).unwrap_or(bits)
    }

    pub(super) fn float(&mut self, term: Term<'s>, op: FloatOp, format: Format) -> Legal<Term<'w>> {
        let a = term.operand(0);
        Ok(match op {
            FloatOp::WithNan => match self.lenient_extremum(a)? {
                Some(extremum) => extremum,
                None if matches!(a.op(), Op::Float(..) | Op::Ternary(_)) => self.value(a)?,
                // Nothing computes here, so this is `llvm.canonicalize`, which must quiet a NaN.
                None => self
                    .value(a)
                    .map(|bits| format.of(bits).times(format.of(bits).pattern(format.power_of_two(0))).bits)?,
            },
            FloatOp::Min | FloatOp::Max => {
                let quiet = |bits: Term<'w>| format.of(bits).times(format.of(bits).pattern(format.power_of_two(0)));
                quiet(self.value(a)?).run(op, quiet(self.value(term.operand(1))?).bits)
            }
            FloatOp::FromInt { signed } if a.width() <= 64 => {
                let width = if a.width() <= 16 && format == Format::F16 { 16 } else { a.width().next_multiple_of(32) };
                format.from_int(self.extended(a, width, signed)?, signed).bits
            }
            FloatOp::ToInt { signed, width } if width <= 64 => {
                let (width, wide) = (u32::from(width), u32::from(width).next_multiple_of(32));
                let whole = format.of(self.value(a)?).to_int(wide, signed);
                let most = whole.constant(wide, ones(width - u32::from(signed)));
                let fitted = if signed { whole.smax(!most).smin(most) } else { whole.umin(most) };
                if width == 1 { !fitted.is_zero() } else { fitted.low(super::container(width)) }
            }
            FloatOp::FromInt { .. } | FloatOp::ToInt { .. } => {
                return Err("a conversion between a float and more than 64 bits".into());
            }
            _ => {
                let operands: Vec<_> =
                    term.operands().into_iter().map(|operand| self.value(operand)).collect::<Legal<_>>()?;
                Term::apply(term.op(), term.width(), &operands)
            }
        })
    }

    /// `minnum` and `maxnum`, which may give a NaN for a signalling operand, as those of the word graph may.
    fn lenient_extremum(&mut self, mut term: Term<'s>) -> Legal<Option<Term<'w>>> {
        let is_select = |term: Term| term.op() == Op::Ternary(Ternary::Select);
        if is_select(term) && is_choice(term.operand(0), "flush") {
            term = term.operand(2);
        }
        let signals = is_select(term)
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
