//! Integer operations in containers: each operand is extended only if its upper bits can matter.

use super::{Legal, Legaliser, container, division};
use lanesmith_bits::{Binary, Op, Role, Term, Ternary, Unary, Word, define};

impl<'s, 'w> Legaliser<'s, 'w> {
    pub(super) fn integer(&mut self, term: Term<'s>) -> Legal<Vec<Term<'w>>> {
        let (op, operands) = (term.op(), term.operands());
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        if let Some(same) = self.chosen(term).or_else(|| division::by_constant(term)) {
            return self.limbs(same);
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
                by_words(a, b, |a, b| condition.select(a, b))
            }
            Op::Ternary(op) if width == 32 => {
                self.value(a)?.ternary(op, self.value(operands[1])?, self.wired(b.low(5), 32)?)
            }
            Op::Ternary(op) if width <= 16 && width.is_power_of_two() => {
                let (both, amount) =
                    (self.wired(a.concat(operands[1]), 32)?, self.extended(b.low(width.ilog2()), 32, false)?);
                if op == Ternary::FunnelLeft { both.shl(amount).lshr(both.of(width.into())) } else { both.lshr(amount) }
                    .low(size)
            }
            _ => self.defined(term)?,
        };
        Ok(vec![word])
    }

    /// A term of any width as an operation's result.
    fn limbs(&mut self, term: Term<'s>) -> Legal<Vec<Term<'w>>> {
        match term.width() {
            1 => Ok(vec![self.condition(term)?]),
            ..=64 => Ok(vec![self.value(term)?]),
            width => Ok(vec![self.value(term.low(64))?, self.wired(term.high(width - 64), 64)?]),
        }
    }

    pub(super) fn defined(&mut self, term: Term<'s>) -> Legal<Term<'w>> {
        let definition = define(term.op(), &term.operands()).filter(|&definition| definition != term);
        Ok(self.limbs(definition.ok_or_else(|| format!("the operation {:?} on {} bits", term.op(), term.width()))?)?[0])
    }

    /// The arm that the backend takes of a select on one of the IR's choices.
    fn chosen(&self, term: Term<'s>) -> Option<Term<'s>> {
        let condition = term.operands().first().copied().filter(|_| term.op() == Op::Ternary(Ternary::Select))?;
        let choice = condition.variable().filter(|variable| variable.role == Role::Choice)?;
        Some(term.operand(if choice.name == "fuse" { 1 } else { 2 }))
    }

    fn logic(&mut self, term: Term<'s>) -> Legal<Term<'w>> {
        let operands: Vec<_> =
            term.operands().into_iter().map(|operand| self.condition(operand)).collect::<Legal<_>>()?;
        Ok(match (term.op(), &operands[..]) {
            (Op::Unary(Unary::PopCount | Unary::Reverse), &[a]) => a,
            (Op::Unary(_), &[a]) => !a,
            (Op::Binary(Binary::UMin | Binary::SMax), &[a, b]) => a & b,
            (Op::Binary(Binary::UMax | Binary::SMin | Binary::UAddSat | Binary::SAddSat), &[a, b]) => a | b,
            (Op::Binary(Binary::USubSat | Binary::SSubSat), &[a, b]) => a & !b,
            (Op::Binary(op), &[a, b]) if op.is_bitwise() => a.binary(op, b),
            _ => self.defined(term)?,
        })
    }

    fn unary(&mut self, op: Unary, a: Term<'s>) -> Legal<Term<'w>> {
        let (width, wide) = (a.width(), container(a.width()).max(32));
        let spare = self.pool.constant(wide, (wide - width).into());
        let word = match op {
            Unary::Not => return self.value(a).map(|a| by_words(a, a, |a, _| !a)),
            Unary::PopCount => self.extended(a, wide, false)?.unary(op),
            Unary::LeadingZeros => self.extended(a, wide, false)?.unary(op) - spare,
            Unary::TrailingZeros if width < wide => self.wired(a.truth(true).concat(a), wide)?.unary(op),
            Unary::TrailingZeros => self.value(a)?.unary(op),
            Unary::Reverse => self.wired(a, wide)?.unary(op).lshr(spare),
        };
        Ok(word.low(container(width)))
    }

    fn binary(&mut self, op: Binary, a: Term<'s>, b: Term<'s>, term: Term<'s>) -> Legal<Term<'w>> {
        use Binary::*;
        let (width, size) = (a.width(), container(a.width()));
        let signed = matches!(op, Ashr | SMin | SMax | Slt | SAddSat | SSubSat);
        let fits_word = |term: Term| term.sign_bits() + 32 > width;
        Ok(match op {
            Eq | Ult | Slt | UMin | UMax | SMin | SMax if size == 64 && fits_word(a) && fits_word(b) => {
                let word = self.value(a.low(32))?.binary(op, self.value(b.low(32))?);
                if op.is_comparison() { word } else { word.ashr(word.of(31)).concat(word) }
            }
            And | Or | Xor => by_words(self.value(a)?, self.value(b)?, |a, b| a.binary(op, b)),
            Add | Sub => self.value(a)?.binary(op, self.value(b)?),
            Mul if size == 64 => self.factor(a)? * self.factor(b)?,
            Mul => {
                let product = self.value(a)? * self.value(b)?;
                // A product of up to 16 bits can use the cheaper 16-bit multiplier.
                let narrow =
                    (width < 16).then(|| Ok::<_, String>(self.wired(a, 16)? * self.wired(b, 16)?)).transpose()?;
                narrow.map_or(product, |narrow| self.graph.any_extended(narrow))
            }
            Shl | Lshr | Ashr => {
                let counted = b.low(width.next_power_of_two().ilog2());
                let amount = if width.next_power_of_two() == size {
                    self.wired(counted, size)?
                } else {
                    self.extended(counted, size, false)?
                };
                if op == Shl { self.value(a)? } else { self.extended(a, size, signed)? }.binary(op, amount)
            }
            UDiv | URem | SDiv | SRem => return Err("a division by a variable".into()),
            UAddSat | SAddSat | SSubSat if width < size => {
                let exact = self
                    .extended(a, size, signed)?
                    .binary(if op == SSubSat { Sub } else { Add }, self.extended(b, size, signed)?);
                let most = exact.constant(size, lanesmith_bits::ones(width - u32::from(signed)));
                if signed { exact.smax(!most).smin(most) } else { exact.umin(most) }
            }
            UMulHigh | SMulHigh if width < 32 || width < size => self.defined(term)?,
            _ => {
                // Sign extension keeps equality and the unsigned order too, and may be there already.
                let by_sign = signed
                    || matches!(op, Eq | Ult | UMin | UMax) && self.is_sign_extended(a)? && self.is_sign_extended(b)?;
                self.extended(a, size, by_sign)?.binary(op, self.extended(b, size, by_sign)?)
            }
        })
    }

    /// An operand of a 64-bit product, spelled as the extension of one word if it is that.
    fn factor(&mut self, term: Term<'s>) -> Legal<Term<'w>> {
        let (low, upper) = (self.value(term.low(32))?, term.width() - 32);
        Ok(match () {
            _ if term.known().leading_zeros() >= upper => low.zext(64),
            _ if term.sign_bits() > upper => low.ashr(low.of(31)).concat(low),
            _ => self.value(term)?,
        })
    }

    fn is_sign_extended(&mut self, term: Term<'s>) -> Legal<bool> {
        let word = self.value(term)?;
        Ok(term.value().is_some() && !term.sign().is_constant(1) || word.sign_bits() > word.width() - term.width())
    }
}

/// An operation that treats all bits alike, on each 32-bit word of its operands.
fn by_words<'w>(a: Term<'w>, b: Term<'w>, operation: impl Fn(Term<'w>, Term<'w>) -> Term<'w>) -> Term<'w> {
    if a.width() == 64 {
        operation(a.high(32), b.high(32)).concat(operation(a.low(32), b.low(32)))
    } else {
        operation(a, b)
    }
}

/// An operation on more than 64 bits, as operations on at most 64.
fn in_halves(term: Term) -> Legal<Term> {
    use Binary::*;
    let operands = term.operands();
    let (a, b) = (operands[operands.len().saturating_sub(2)], operands[operands.len() - 1]);
    let (width, upper) = (b.width(), b.width() - 64);
    let ([a0, b0], [a1, b1]) = ([a, b].map(|x| x.low(64)), [a, b].map(|x| x.high(upper)));
    Ok(match term.op() {
        Op::Unary(Unary::Not) => (!a1).concat(!a0),
        Op::Unary(Unary::Reverse) => a0.unary(Unary::Reverse).concat(a1.unary(Unary::Reverse)),
        Op::Unary(op) => {
            let (low, high) = (a0.unary(op).low(8), a1.unary(op).resize(8));
            let count = match op {
                Unary::PopCount => low + high,
                Unary::LeadingZeros => high + a1.is_zero().select(low, low.of(0)),
                _ => low + a0.is_zero().select(high, low.of(0)),
            };
            count.zext(width)
        }
        Op::Ternary(Ternary::Select) => operands[0].select(a1, b1).concat(operands[0].select(a0, b0)),
        Op::Binary(op @ (And | Or | Xor)) => a1.binary(op, b1).concat(a0.binary(op, b0)),
        Op::Binary(Add) => (a1 + b1 + a0.add_overflows(b0, false).zext(upper)).concat(a0 + b0),
        Op::Binary(Sub) => (a1 - b1 - a0.ult(b0).zext(upper)).concat(a0 - b0),
        Op::Binary(Mul) => {
            (a0.binary(UMulHigh, b0).low(upper) + a1 * b0.low(upper) + a0.low(upper) * b1).concat(a0 * b0)
        }
        Op::Binary(Eq) => a1.equals(b1) & a0.equals(b0),
        Op::Binary(op @ (Ult | Slt)) => a1.binary(op, b1) | a1.equals(b1) & a0.ult(b0),
        Op::Binary(op @ (Shl | Lshr | Ashr)) => {
            let (high, amount, far) = (a1.extend(64, op == Ashr), b0, b0.bit(6));
            let (low, high) = if op == Shl {
                (
                    far.select(a0.of(0), a0.shl(amount)),
                    far.select(a0.shl(amount), high.ternary(Ternary::FunnelLeft, a0, amount)),
                )
            } else {
                let (moved, fill) =
                    (high.binary(op, amount), if op == Ashr { high.sign().sext(64) } else { high.of(0) });
                (far.select(moved, high.ternary(Ternary::FunnelRight, a0, amount)), far.select(fill, moved))
            };
            high.low(upper).concat(low)
        }
        // The canonical form would turn a select on the whole back into the extremum.
        Op::Binary(op @ (UMin | UMax | SMin | SMax)) => {
            let (below, least) = (a.less(b, matches!(op, SMin | SMax)), matches!(op, UMin | SMin));
            let pick = |x, y| if least { below.select(x, y) } else { below.select(y, x) };
            pick(a1, b1).concat(pick(a0, b0))
        }
        op => define(op, &operands).ok_or_else(|| format!("the operation {op:?} on {width} bits"))?,
    })
}
