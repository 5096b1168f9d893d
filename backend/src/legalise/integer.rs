//! Legalises integer operations in their containers. An operand is extended only if its upper bits can change the
//! result.

use super::demand::chosen;
use super::error::{LegaliseError, Unsupported};
use super::graph::container;
use super::wide::in_halves;
use super::{Legaliser, division};
use lanesmith_bits::{Binary, Op, Term, Ternary, Unary, Word, define};

/// A 64-bit shift by a word or more, as a shift of one word.
fn far_shift(term: Term) -> Option<Term> {
    let Op::Binary(op @ (Binary::Shl | Binary::Lshr | Binary::Ashr)) = term.op() else { return None };
    let (value, amount) = (term.operand(0), term.operand(1));
    (term.width() == 64 && amount.known().ones & 32 != 0).then(|| {
        let rest = amount.low(5).zext(32);
        match op {
            Binary::Shl => value.low(32).shl(rest).concat(rest.of(0)),
            Binary::Lshr => value.high(32).lshr(rest).zext(64),
            _ => value.sign().sext(32).concat(value.high(32).ashr(rest)),
        }
    })
}

impl<'s, 'w> Legaliser<'_, 's, 'w> {
    pub(super) fn integer(&mut self, term: Term<'s>) -> Result<Vec<Term<'w>>, LegaliseError> {
        let (op, operands) = (term.op(), term.operands());
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        if let Some(extremum) = self.lenient_extremum(term)? {
            return Ok(vec![extremum]);
        }
        if let Some([condition, nan, extremum]) = self.propagating_extremum(term)? {
            return Ok(vec![self.by_words(nan, extremum, |a, b| condition.select(a, b))]);
        }
        if let Some(test) = division::remainder_test(term) {
            let (word, by_product) = (self.binary(Binary::Eq, a, b, term)?, self.condition(test)?);
            return Ok(vec![self.add_spelling(word, by_product)]);
        }
        if let Some(expansion) =
            chosen(term, self.fuses).or_else(|| division::by_constant(term)).or_else(|| far_shift(term))
        {
            return self.limbs(expansion);
        }
        if b.width() > 64 {
            return self.limbs(in_halves(term)?);
        }
        if b.width() == 1 {
            return self.logic(term).map(|condition| vec![condition]);
        }
        let (width, size) = (b.width(), container(b.width()));
        let word = match op {
            Op::Unary(op) => self.unary(op, a)?,
            Op::Binary(op) => self.binary(op, a, b, term)?,
            Op::Ternary(Ternary::Select) => {
                let (condition, a, b) = (self.condition(a)?, self.value(operands[1])?, self.value(b)?);
                let selected = self.by_words(a, b, |a, b| condition.select(a, b));
                self.looked_up(term)?.map_or(selected, |lookup| self.add_spelling(selected, lookup))
            }
            Op::Ternary(op) if width == 32 => {
                self.value(a)?.ternary(op, self.value(operands[1])?, self.wired(b.low(5), 32)?)
            }
            Op::Ternary(op) if width == 64 && a == operands[1] => {
                // A shift takes its amount modulo the width, so the two parts of a rotation by zero are the same.
                let (value, amount) = (self.value(a)?, self.value(b)?);
                let amounts = [amount, amount.high(32).concat(amount.low(32).negated())];
                let left = usize::from(op != Ternary::FunnelLeft);
                let parts = self.by_words(value.shl(amounts[left]), value.lshr(amounts[1 - left]), |a, b| a | b);
                self.any_of(vec![value.ternary(op, value, amount), parts])
            }
            Op::Ternary(op) if width == 16 || width == 64 => {
                self.value(a)?.ternary(op, self.value(operands[1])?, self.value(b)?)
            }
            Op::Ternary(op) if width == 8 && a == operands[1] => {
                // In a word of four copies of the byte, a rotation by 8 or more gives the same.
                let (copies, amount) = (self.wired(a.concat(a).concat(a.concat(a)), 32)?, self.wired(b.low(3), 32)?);
                copies.ternary(op, copies, amount).low(8)
            }
            Op::Ternary(op) if width < 16 && width.is_power_of_two() => {
                let (both, amount) =
                    (self.wired(a.concat(operands[1]), 32)?, self.extended(b.low(width.ilog2()), 32, false)?);
                if op == Ternary::FunnelLeft { both.shl(amount).lshr(both.of(width.into())) } else { both.lshr(amount) }
                    .low(size)
            }
            _ => self.by_definition(term)?,
        };
        Ok(vec![word])
    }

    pub(super) fn by_definition(&mut self, term: Term<'s>) -> Result<Term<'w>, LegaliseError> {
        let definition = define(term.op(), &term.operands()).filter(|&definition| definition != term);
        Ok(self.limbs(definition.ok_or(Unsupported::Operation { op: term.op(), width: term.width() })?)?[0])
    }

    fn logic(&mut self, term: Term<'s>) -> Result<Term<'w>, LegaliseError> {
        let operands: Vec<_> =
            term.operands().into_iter().map(|operand| self.condition(operand)).collect::<Result<_, LegaliseError>>()?;
        Ok(match (term.op(), &operands[..]) {
            (Op::Unary(Unary::PopCount | Unary::Reverse), &[a]) => a,
            (Op::Unary(_), &[a]) => !a,
            (Op::Binary(Binary::UMin | Binary::SMax), &[a, b]) => a & b,
            (Op::Binary(Binary::UMax | Binary::SMin | Binary::UAddSat | Binary::SAddSat), &[a, b]) => a | b,
            (Op::Binary(Binary::USubSat | Binary::SSubSat), &[a, b]) => a & !b,
            (Op::Binary(op), &[a, b]) if op.is_bitwise() => a.binary(op, b),
            _ => self.by_definition(term)?,
        })
    }

    fn unary(&mut self, op: Unary, a: Term<'s>) -> Result<Term<'w>, LegaliseError> {
        let (width, wide) = (a.width(), container(a.width()).max(32));
        let spare = self.pool.constant(wide, (wide - width).into());
        let word = match op {
            Unary::Not => return self.value(a).map(|a| self.by_words(a, a, |a, _| !a)),
            Unary::PopCount => self.extended(a, wide, false)?.unary(op),
            Unary::LeadingZeros if width < wide => {
                self.wired(a.concat(a.constant(wide - width, u128::MAX)), wide)?.unary(op)
            }
            Unary::LeadingZeros => self.value(a)?.unary(op),
            Unary::TrailingZeros if width < wide => self.wired(a.truth(true).concat(a), wide)?.unary(op),
            Unary::TrailingZeros => self.value(a)?.unary(op),
            Unary::Reverse if width == container(width) => self.wired(a, wide)?.unary(op).high(width),
            Unary::Reverse => self.wired(a, wide)?.unary(op).lshr(spare),
        };
        Ok(word.low(container(width)))
    }

    fn binary(&mut self, op: Binary, a: Term<'s>, b: Term<'s>, term: Term<'s>) -> Result<Term<'w>, LegaliseError> {
        use Binary::*;
        let (width, size) = (a.width(), container(a.width()));
        let signed = matches!(op, Ashr | SMin | SMax | Slt | SAddSat | SSubSat);
        let fits_word = |term: Term| term.sign_bits() + 32 > width;
        Ok(match op {
            Eq | Ult | Slt | UMin | UMax | SMin | SMax if size == 64 && fits_word(a) && fits_word(b) => {
                let word = self.value(a.low(32))?.binary(op, self.value(b.low(32))?);
                if op.is_comparison() { word } else { word.ashr(word.of(31)).concat(word) }
            }
            And | Or | Xor => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                self.by_words(a, b, |a, b| a.binary(op, b))
            }
            Add | Sub if size == 64 && b.known().zeros() as u32 == u32::MAX => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                a.high(32).binary(op, b.high(32)).concat(a.low(32))
            }
            Add | Sub => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                // A product with a negative power of two has become a negation.
                let negated = |word: Term<'w>| {
                    word.as_binary(Sub).filter(|(zero, _)| op == Add && size == 64 && zero.is_constant(0))
                };
                match (negated(a), negated(b)) {
                    (_, Some((_, subtrahend))) => a - subtrahend,
                    (Some((_, subtrahend)), _) => b - subtrahend,
                    _ => a.binary(op, b),
                }
            }
            Mul if size == 64 => {
                let (a, b) = (self.factor(a)?, self.factor(b)?);
                // InstCombine makes such a product of a negated shift.
                let shift = b.value().map(|factor| factor.negated().bits()).filter(|size| size.is_power_of_two());
                shift.map_or(a * b, |size| a.shl(a.of(size.ilog2().into())).negated())
            }
            Mul => {
                let product = self.value(a)? * self.value(b)?;
                // A product of up to 16 bits can use the cheaper 16-bit multiplier.
                let narrow = (width < 16 && width != 8)
                    .then(|| Ok::<_, LegaliseError>(self.wired(a, 16)? * self.wired(b, 16)?))
                    .transpose()?;
                match narrow {
                    Some(narrow) => self.graph.any_extended(narrow),
                    // Likewise with the 24-bit multiplier, where only so many bits are read.
                    None if size == 32 && self.demand.bits(term) != 0 && self.demand.bits(term) >> 24 == 0 => {
                        let short = |word: Term<'w>| word & word.of(0xff_ffff);
                        let by_short = short(self.value(a)?) * short(self.value(b)?);
                        if by_short == product { product } else { self.any_of(vec![product, by_short]) }
                    }
                    None => product,
                }
            }
            Shl | Lshr | Ashr => {
                // A larger amount gives poison, so a wider shift will do. The scalar unit has no narrow ones.
                let wide = if size == 8 || size == 16 && !term.is_per_lane() { 32 } else { size };
                let amount = match wide.ilog2() {
                    counted if counted <= width => self.wired(b.low(counted), wide)?,
                    _ => self.extended(b, wide, false)?,
                };
                let value = if op == Shl { self.wired(a, wide)? } else { self.extended(a, wide, signed)? };
                value.binary(op, amount).low(size)
            }
            UDiv | URem | SDiv | SRem => return Err(Unsupported::VariableDivisor.into()),
            UAddSat | SAddSat | SSubSat if width < size => {
                let exact = self
                    .extended(a, size, signed)?
                    .binary(if op == SSubSat { Sub } else { Add }, self.extended(b, size, signed)?);
                let max = exact.constant(size, lanesmith_bits::ones(width - u32::from(signed)));
                let (clamped, spare) =
                    (if signed { exact.smax(!max).smin(max) } else { exact.umin(max) }, max.of((size - width).into()));
                let at_top = self.value(a)?.shl(spare).binary(op, self.value(b)?.shl(spare));
                self.add_spelling(clamped, at_top.binary(if signed { Ashr } else { Lshr }, spare))
            }
            UMulHigh | SMulHigh if width < 32 || width < size => self.by_definition(term)?,
            _ => {
                // Sign extension keeps equality and the unsigned order too, and may be there already.
                let by_sign = signed
                    || matches!(op, Eq | Ult | UMin | UMax) && self.is_sign_extended(a)? && self.is_sign_extended(b)?;
                self.extended(a, size, by_sign)?.binary(op, self.extended(b, size, by_sign)?)
            }
        })
    }

    /// An operand of a 64-bit product, spelled as the extension of one word if it is one.
    fn factor(&mut self, term: Term<'s>) -> Result<Term<'w>, LegaliseError> {
        let (low, upper) = (self.value(term.low(32))?, term.width() - 32);
        Ok(match () {
            _ if term.known().leading_zeros() >= upper => low.zext(64),
            _ if term.sign_bits() > upper => low.ashr(low.of(31)).concat(low),
            _ => self.value(term)?,
        })
    }

    fn is_sign_extended(&mut self, term: Term<'s>) -> Result<bool, LegaliseError> {
        let word = self.value(term)?;
        Ok(term.value().is_some() && !term.sign().is_constant(1) || word.sign_bits() > word.width() - term.width())
    }

    /// Applies a bitwise operation or select to each 32-bit word. The scalar unit can also do both words at once.
    pub(super) fn by_words(
        &mut self,
        a: Term<'w>,
        b: Term<'w>,
        operation: impl Fn(Term<'w>, Term<'w>) -> Term<'w>,
    ) -> Term<'w> {
        if a.width() != 64 {
            return operation(a, b);
        }
        let [low, high] = [0, 32].map(|start| operation(a.field(start, 32), b.field(start, 32)));
        let is_new_scalar_work = |word: Term| {
            !word.is_per_lane()
                && word.op() == low.op()
                && word.operands().iter().all(|operand| operand.value().is_none())
                && word > a.max(b)
        };
        if is_new_scalar_work(low) && is_new_scalar_work(high) && !matches!(low.op(), Op::Extract(_) | Op::Constant) {
            let whole = operation(a, b);
            self.add_spelling(low, whole.low(32));
            self.add_spelling(high, whole.high(32));
        }
        high.concat(low)
    }
}
